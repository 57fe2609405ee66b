"""Tells whether a longer text only adds harmless detail to a shorter one.

An entailment model says that "logging is off in staging" implies "logging is off", and a merge
would then lose a fact. So the added words must only describe. They must not narrow the fact, set a
condition, attribute it to someone, date it or retract it.
"""

from collections.abc import Iterator, Sequence
from itertools import groupby

from memsvc.dedup.english.lexicon import DESCRIPTIONS, stems
from memsvc.dedup.english.tokenizer import PAUSE
from memsvc.dedup.english.vocabulary import ARTICLES, Kind, words
from memsvc.dedup.english.word import Tense, Word, is_instruction
from memsvc.dedup.rules.alignment import Alignment
from memsvc.dedup.rules.antonyms import are_opposites
from memsvc.dedup.rules.guards import veto_matched
from memsvc.dedup.rules.rewrites import SCOPES

# A note buried in a much longer one is harder to find and costs more of a budget to recall.
MOST_ADDED_WORDS = 16

_ATTRIBUTING = """say claim tell think believe suspect guess assume rumor hear allege supposed doubt
    unsure unclear unconfirmed unverified opinion"""
_UNREAL = """joke kidding dream pretend imagine theory fiction fictional story game simulation wish
    hope fake toy imaginary mock dummy potential prospective hypothetical aspiring planned proposed
    counterfeit replica stuffed pending subject permitting exception optional default temporary"""
_RETRACTING = """false untrue wrong incorrect mistake myth lie outdated obsolete stale deny dispute
    retract revert undo undone reverse cancel withdraw abandon scrap stop quit change switch move
    replace supersede ignore disregard correction former previous ex retired past later future
    sell die dead late lose gone leave fail refund break"""
_UNDERMINING = stems(f"{_ATTRIBUTING} {_UNREAL} {_RETRACTING}") | {
    *("roll back", "call off", "give up", "put off", "used to"),
    *("until", "since", "ago", "temporarily", "originally", "being", "then", "again"),
}
# Words that limit where a fact applies. Those beyond SCOPES have other senses too, so they count
# only within an added phrase.
_SCOPES = SCOPES | stems("""test testing ci windows mac debug release free paid holiday vacation
    emergency case mode region environment branch""")
_HARMLESS = frozenset({"mostly", "because", "so", "all", "up", "out", "under", "over"})
_PARTICLES = words("up out")
_STORING = stems("store keep save cache track record log")
_CORRECTING = words("but actually")
_RELATIVES = words("which who where")
_QUALIFYING = (Kind.NEGATION, Kind.MODALITY, Kind.CONDITION)
_NAMING = stems("named called")
_VALUES = (Kind.NUMBER, Kind.NAME, Kind.LITERAL)


def only_adds(alignment: Alignment) -> bool:
    """Whether text `b` has every word of text `a`, in order, and adds only harmless detail."""
    if not 0 < len(alignment.only_b) <= MOST_ADDED_WORDS or len(alignment.partners) < 2:
        return False
    if alignment.only_a or not alignment.is_in_order:
        return False
    if any(_undermines(alignment.b[j], alignment.a) for j in alignment.only_b):
        return False
    runs = _runs(alignment.only_b)
    return all(_describes(alignment.b, run, alignment.a) for run in runs) and not veto_matched(
        alignment
    )


def _runs(places: list[int]) -> Iterator[range]:
    """Group ascending indexes into ranges of consecutive ones."""
    for _, group in groupby(enumerate(places), lambda item: item[1] - item[0]):
        run = [place for _, place in group]
        yield range(run[0], run[-1] + 1)


def _undermines(word: Word, shorter: Sequence[Word]) -> bool:
    """Whether an added word may deny, weaken or retract what the shorter text says."""
    if word.key == "without":
        return word.sentence <= shorter[-1].sentence
    if (
        word.kind in _QUALIFYING
        or word.key in _UNDERMINING
        or not _CORRECTING.isdisjoint(word.lead)
    ):
        return True
    if word.token.lower == "per":
        return True
    if word.kind in (Kind.QUANTITY, Kind.RELATION):
        return word.key not in _HARMLESS and not (word.key == "usually" and PAUSE in word.lead)
    if word.kind is Kind.LITERAL:
        return not (word.key[0].isalnum() or word.key[0] in "/#@~.")  # a flag or an emoji
    return word.kind is Kind.WORD and any(are_opposites(word, other) for other in shorter)


def _describes(text: Sequence[Word], run: range, shorter: Sequence[Word]) -> bool:
    """Whether the added words `text[run]` only describe, given their place in the sentence."""
    added, first = text[run.start : run.stop], text[run.start]
    following = text[run.stop] if run.stop < len(text) else None
    if first.opens_sentence:
        return run.start > 0 and _is_new_sentence(added, following)
    if first.token.hyphenated and text[run.start - 1].token.hyphenated:
        return False
    if following and "and" in following.lead and following.is_verb and first.is_verb:
        return not first.link and run.start > 0 and len(added) > 1  # "runs on Go and is hosted in"
    if following and not following.lead:
        return _is_attribute(text, run)
    if following and (following.follows_auxiliary or not _ends_a_phrase(following)):
        return _is_aside(added, following)

    before = text[run.start - 1]
    sentence = [word for word in shorter if word.sentence == first.sentence]
    if not _RELATIVES.isdisjoint(first.lead):
        return PAUSE in first.lead
    if first.key in ("because", "so") or first.key in _NAMING:
        return True
    is_rule = is_instruction(sentence) or any(word.kind in _QUALIFYING for word in sentence)
    if "and" in first.lead:
        return not is_rule or len(added) > 2
    if not sentence or is_rule or any(word.key in _SCOPES for word in added):
        return False  # whatever is added to a ban or an instruction makes it cover less
    if first.key in _PARTICLES or (first.kind is Kind.RELATION and len(added) == 1):
        return False  # "passed out" and "fell over" have verbs of their own
    if first.link or first.kind in (Kind.TIME, Kind.RELATION) or first.key == "all":
        return _is_circumstance(added, before, sentence)
    if PAUSE in first.lead:
        return len(added) > 1 or first.kind in _VALUES or not ARTICLES.isdisjoint(first.lead)
    is_version = first.kind is Kind.NUMBER and before.kind is Kind.NAME and len(added) == 1
    return is_version or (first.token.form == "ed" and len(added) > 1 and bool(added[1].link))


def _ends_a_phrase(following: Word) -> bool:
    return bool(following.link) or following.opens_sentence or "and" in following.lead


def _is_new_sentence(added: Sequence[Word], following: Word | None) -> bool:
    """Whether the added words are a full sentence that no pronoun follows.

    A pronoun that followed might now refer to something in the added sentence.
    """
    if following and (
        not following.opens_sentence or following.kind in (Kind.PRONOUN, Kind.PERSON)
    ):
        return False
    return len(added) > 1 and not added[0].link and added[0].kind is not Kind.TIME


def _is_aside(added: Sequence[Word], following: Word) -> bool:
    """Whether the added words are an aside: "named Rex", or a name or clause between commas."""
    first = added[0]
    if first.key in _NAMING or (PAUSE in first.lead and PAUSE in following.lead and not first.link):
        return (
            added[-1].kind in _VALUES
            or not _RELATIVES.isdisjoint(first.lead)
            or first.is_indefinite
        )
    return False


def _is_attribute(text: Sequence[Word], run: range) -> bool:
    """Whether the added words only describe one thing, as "wooden" does in "a wooden cabin".

    Words that pick out a subset do not, such as "access" in "access logs".
    """
    if not all(_only_describes(text, at) for at in run):
        return False
    start = run.start if text[run.start].lead else run.start - 1
    phrase = text[start : run.stop]
    is_one_phrase = not any(word.lead for word in phrase[1:]) and not any(
        word.token.owns for word in phrase
    )
    return phrase[0].is_indefinite and not phrase[0].opens_sentence and is_one_phrase


def _only_describes(text: Sequence[Word], at: int) -> bool:
    """Whether a modifier is known to leave its noun the same thing, unlike "hot" in "hot dog"."""
    word = text[at]
    is_measure = word.kind in (Kind.NUMBER, Kind.UNIT) or text[at - 1].kind is Kind.NUMBER
    return (
        is_measure
        or word.kind in _VALUES
        or word.token.hyphenated
        or word.token.lower in DESCRIPTIONS
    )


def _is_circumstance(added: Sequence[Word], before: Word, sentence: Sequence[Word]) -> bool:
    """Whether the added words tell where, when or how, without narrowing the fact.

    They may describe one event or thing, as in "bought a bike in Oslo". They may not limit a habit,
    as in "drinks coffee on Mondays".
    """
    first = added[0]
    is_under_way = any(
        word.tense is Tense.FUTURE or (word.follows_be and word.token.form == "ing")
        for word in sentence
    )
    if first.key == "while" and len(added) > 1 and added[1].token.form == "ing":
        return any(word.tense is Tense.PAST and not word.follows_be for word in sentence)
    if any(_is_time(word) for word in added):
        is_scheduled = any(word.kind is Kind.TIME for word in sentence)
        return (is_under_way or is_scheduled) and first.key != "all"
    if first.link == "for" and first.kind is Kind.NUMBER:
        return False
    if is_under_way:
        return True
    if any(word.tense is Tense.PAST for word in sentence):
        # "The tests passed on Ana's machine" says less than "the tests passed".
        is_bare = before.tense is Tense.PAST and not before.passive
        return not is_bare or first.link not in ("in", "on", "at", "for")
    if first.link in ("for", "as") or first.key == "all":
        return False
    if first.kind is Kind.RELATION:
        return not any(word.kind is Kind.NUMBER for word in added[:2])
    is_named = any(word.kind in (Kind.NAME, Kind.LITERAL) for word in added)
    if "using" in first.lead or (first.link == "by" and first.kind is not Kind.NUMBER):
        return True
    if before.follows_be and before.kind is not Kind.NAME:
        # "Access is granted" reads otherwise with "to managers"; "with Vault" only says how.
        return is_named and (first.link == "with" or (before.passive and first.link == "in"))
    is_one_thing = any(word.is_indefinite for word in sentence[-3:]) or before.kind is Kind.NAME
    is_one_place = sentence[0].is_someone and not ARTICLES.isdisjoint(first.lead)
    return (
        is_one_thing
        or is_one_place
        or first.link == "about"
        or (is_named and first.link == "in" and any(word.key in _STORING for word in sentence))
        or (is_named and first.link in ("with", "at"))
    )


def _is_time(word: Word) -> bool:
    is_year = word.kind is Kind.NUMBER and len(word.key) == 4 and word.link == "in"
    return word.kind is Kind.TIME or is_year or word.key in ("am", "pm") or ":" in word.key
