"""Whether a longer text only adds to a shorter one.

An entailment model says that "the user's sister lives in Oslo" and "logging is off in staging"
imply their shorter forms, and a merge would then lose a fact. So an addition must be of a kind
that describes, and must stand where it cannot narrow, condition, attribute, date or retract.
"""

from collections.abc import Iterator, Sequence
from itertools import groupby

from memsvc.text.alike import is_idle, telling_words
from memsvc.text.meaning.guards import are_opposites, veto_matched
from memsvc.text.meaning.lexicon import is_listed, stems
from memsvc.text.meaning.pairing import Pairing
from memsvc.text.meaning.reading import Tense, Word
from memsvc.text.meaning.tokens import PAUSE, STOP
from memsvc.text.meaning.vocabulary import ARTICLES, MONTHS, Kind, words

# A note buried in a much longer one is harder to find and costs more of a budget to recall.
MOST_ADDED_WORDS = 16

_UNDERMINING = stems("""say said claim tell think believe suspect guess assume rumour rumor hear
    report allege supposed doubt unsure unclear unconfirmed unverified unknown joke kidding dream
    pretend imagine theory paper fiction story wish hope false untrue wrong incorrect mistake myth
    lie outdated obsolete stale deny dispute retract revert undo undone reverse cancel withdraw
    abandon scrap stop quit change switch move replace supersede ignore disregard correction
    former previous old earlier past later future once fake toy imaginary pretend mock dummy
    fictional potential prospective possible hypothetical would-be ex planned proposed pending
    subject exception optional default temporary sell sold die died dead late lost gone left
    fail failed refund expire""") | {"used to", "according to", "roll back", "call off", "give up"}
_SETTINGS = stems("""staging production prod dev development test testing sandbox ci local mobile
    desktop windows linux macos mac android ios safari firefox chrome debug release beta preview
    free premium enterprise trial guest admin new some certain work home holiday vacation
    emergency case mode region environment branch""")
_HARMLESS = frozenset({"mostly", "because", "so", "all", "up", "out", "under", "over", "within"})
_DESCRIBING = ("with", "by", "from", "to", "as", "about", "of")
_RELATIVES = words("which who where")
_GENERAL = (Kind.NEGATION, Kind.MODALITY, Kind.CONDITION)
_NAMING = stems("named called")
_VALUES = (Kind.NUMBER, Kind.NAME, Kind.LITERAL)


def only_adds(pairing: Pairing) -> bool:
    """Whether the second text has every word of the first, and more that leaves it standing."""
    if telling_words(pairing) or not 0 < len(pairing.only_b) <= MOST_ADDED_WORDS:
        return False
    longer = pairing.mirrored()
    runs = [run for run in _runs(pairing.only_b) if not all(is_idle(longer, j) for j in run)]
    if not runs or len(pairing.partners) < 2:
        return False
    if any(_undermines(pairing.b[j], pairing.a) for run in runs for j in run):
        return False
    return all(_describes(pairing.b, run, pairing.a) for run in runs) and not veto_matched(pairing)


def _runs(places: list[int]) -> Iterator[range]:
    for _, group in groupby(enumerate(places), lambda item: item[1] - item[0]):
        run = [place for _, place in group]
        yield range(run[0], run[-1] + 1)


def _undermines(word: Word, shorter: Sequence[Word]) -> bool:
    if word.key == "without":
        return all(word.sentence != other.sentence for other in shorter) is False
    if word.kind in _GENERAL or word.key in _UNDERMINING:
        return True
    if word.kind in (Kind.QUANTITY, Kind.RELATION):
        return word.key not in _HARMLESS
    if word.key in ("until", "since", "ago", "temporarily", "originally", "being", "then"):
        return True
    if word.kind is Kind.LITERAL and (word.key.startswith("-") or not word.key.isascii()):
        return not word.key[0].isalpha()
    return word.kind is Kind.WORD and any(are_opposites(word, other) for other in shorter)


def _describes(text: Sequence[Word], run: range, shorter: Sequence[Word]) -> bool:
    added, first = text[run.start : run.stop], text[run.start]
    following = text[run.stop] if run.stop < len(text) else None
    if first.opens_sentence and (following is None or following.opens_sentence):
        # A later "it" would come to mean something else.
        keeps_reference = following is None or following.kind not in (Kind.PRONOUN, Kind.PERSON)
        return keeps_reference and run.start > 0 and _is_statement(added)
    if run.start == 0 or first.opens_sentence:
        return False

    before = text[run.start - 1]
    sentence = [word for word in shorter if word.sentence == first.sentence]
    if following is not None and not following.lead:
        return _is_attribute(added, following)
    if following is not None and following.follows_be or following and not _is_edge(following):
        is_apposition = PAUSE in first.lead and PAUSE in following.lead and not first.link
        if is_apposition or first.key in _NAMING:
            return added[-1].kind in _VALUES or not _RELATIVES.isdisjoint(first.lead)
        return False
    if not _RELATIVES.isdisjoint(first.lead):
        return PAUSE in first.lead
    if first.key in ("because", "so") or first.key in _NAMING:
        return True
    if "and" in first.lead:
        return not any(word.kind in _GENERAL for word in sentence) or len(added) > 2
    if any(word.kind in _GENERAL for word in sentence):
        return False  # whatever is added to a ban or a rule makes it cover less
    if first.link or first.kind in (Kind.TIME, Kind.RELATION) or first.key == "all":
        return _is_circumstance(added, sentence)
    if first.lead and PAUSE in first.lead:
        return not any(word.key in _SETTINGS or word.kind is Kind.TIME for word in added[:1])
    is_version = first.kind is Kind.NUMBER and before.kind is Kind.NAME and len(added) == 1
    return is_version


def _is_edge(word: Word) -> bool:
    """Whether what comes before this word can end a phrase of the predicate."""
    return bool(word.link) or STOP in word.lead or "and" in word.lead


def _is_statement(added: Sequence[Word]) -> bool:
    """A fragment such as "In staging." or "Last year." qualifies the sentence before it."""
    return len(added) > 1 and not added[0].link and added[0].kind is not Kind.TIME


def _is_attribute(added: Sequence[Word], noun: Word) -> bool:
    """ "A lakeside cabin" is a cabin; "access logs" are only some of the logs."""
    return (
        not {"a", "an"}.isdisjoint(added[0].lead)
        and not any(w.lead or w.token.owns for w in added[1:])
        and not added[0].token.owns
    )


def _is_circumstance(added: Sequence[Word], sentence: Sequence[Word]) -> bool:
    """Where, when and how describe one event, but they limit a habit or a state."""
    first = added[0]
    is_event = any(
        w.tense is not Tense.PRESENT or (w.follows_be and w.token.form == "ing") for w in sentence
    )
    if any(word.key in _SETTINGS for word in added):
        return False
    if any(_is_time(word) for word in added):
        is_scheduled = any(word.kind is Kind.TIME for word in sentence)
        return is_event or is_scheduled
    if is_event or first.link in _DESCRIBING:
        return True
    return first.link != "for"


def _is_time(word: Word) -> bool:
    is_year = word.kind is Kind.NUMBER and len(word.key) == 4 and word.link == "in"
    return word.kind is Kind.TIME or is_year or word.key in ("am", "pm") or ":" in word.key
