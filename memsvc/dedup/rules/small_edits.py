"""Vetoes for two texts that share most of their words, where a model overlooks the difference."""

import re
from collections import Counter
from collections.abc import Sequence
from difflib import SequenceMatcher
from enum import Enum, auto
from functools import lru_cache

from memsvc.dedup.english.lexicon import stems
from memsvc.dedup.english.parser import Parse
from memsvc.dedup.english.tokenizer import STOP
from memsvc.dedup.english.vocabulary import Kind
from memsvc.dedup.english.word import Word, is_instruction, is_past
from memsvc.dedup.rules import guards
from memsvc.dedup.rules.alignment import Alignment
from memsvc.dedup.rules.antonyms import are_opposites
from memsvc.dedup.rules.rewrites import reports_change
from memsvc.dedup.rules.veto import Veto

# Of the words of two texts, the share that both have in the same order.
EDIT_SHARE = 0.6
LABEL_EDIT_SHARE = 0.8

# The same in any order, which for texts this long is no accident.
SHUFFLE_SHARE, LONG_WORDS = 0.72, 12
FEW_WORDS = 4  # that only one of them has
# Matching in order is cubic in the repeats of a word. Past this, any order counts.
MOST_EQUAL_PAIRS = 5000

_OURSELVES = stems("project codebase team")
_REQUIRING = stems("must should need require")
_IDLE_PARTICIPLES = stems("set named called")
_THE_USER = frozenset({"user", "he", "she"})
_PARTICLES = frozenset({"up", "down", "off", "out", "over", "away"})
_WORDS = re.compile(r"\w+")


class Distance(Enum):
    """How far apart two wordings are, which sets how much is left to the model."""

    EDIT = auto()  # one is the other with a few words changed, added or moved
    RECAST = auto()  # nearly the same content words, in another sentence
    REWRITE = auto()


@lru_cache(maxsize=16)
def distance(a: Parse, b: Parse, alignment: Alignment) -> Distance:
    ours, theirs = _WORDS.findall(a.body.lower()), _WORDS.findall(b.body.lower())
    if a.is_label != b.is_label and min(len(ours), len(theirs)) < LONG_WORDS:
        # "Label: value" has no grammar to compare.
        is_edit = _share_in_order(ours, theirs) >= LABEL_EDIT_SHARE
        return Distance.EDIT if is_edit else Distance.REWRITE
    fewer, more = sorted((len(alignment.only_a), len(alignment.only_b)))
    is_extension = not fewer and alignment.is_in_order
    if is_extension or more + fewer <= len(alignment.partners) / 4:
        return Distance.EDIT
    share = _share(ours, theirs)  # in any order, so at least that in the same order
    if len(ours) + len(theirs) >= 2 * LONG_WORDS and share >= SHUFFLE_SHARE:
        return Distance.EDIT
    if share >= EDIT_SHARE and _share_in_order(ours, theirs) >= EDIT_SHARE:
        return Distance.EDIT
    return Distance.RECAST if fewer + more <= FEW_WORDS else Distance.REWRITE


def _share(a: list[str], b: list[str]) -> float:
    return 2 * (Counter(a) & Counter(b)).total() / (len(a) + len(b)) if a or b else 1


def _share_in_order(a: list[str], b: list[str]) -> float:
    counts = Counter(b)
    if sum(counts[word] for word in a) > MOST_EQUAL_PAIRS:
        return _share(a, b)
    return SequenceMatcher(None, a, b, autojunk=False).ratio()


def has_same_words(alignment: Alignment) -> bool:
    """But for punctuation, articles and contractions. No veto is looked for."""
    return not alignment.rephrased and _spelt_out(alignment.a) == _spelt_out(alignment.b)


def veto_edit(alignment: Alignment) -> Veto | None:
    """Any difference but a harmless order, or ordinary words that stand in for each other."""
    mirrored = alignment.mirrored()
    places_a, places_b = telling_places(alignment), telling_places(mirrored)
    only_a, only_b = [alignment.a[i] for i in places_a], [alignment.b[j] for j in places_b]
    return (
        guards.veto_unmatched(only_a, only_b)
        or guards.veto_by_place(alignment.a, places_a)
        or guards.veto_by_place(alignment.b, places_b)
        or guards.veto_tense(alignment)
        or guards.veto_matched(alignment)
        or _veto_gaps(alignment, _gaps(alignment, places_a), _gaps(mirrored, places_b))
    )


def veto_recast(a: Parse, b: Parse, alignment: Alignment) -> Veto | None:
    """The few differences that a model also overlooks when the sentence around them is another."""
    only_a = [alignment.a[i] for i in alignment.only_a]
    only_b = [alignment.b[j] for j in alignment.only_b]
    is_one_sided = not (only_a and only_b)  # so nothing can stand in for a word
    for word in only_a + only_b:
        if is_one_sided and word.kind in (Kind.NEGATION, Kind.MODALITY, Kind.CONDITION):
            return guards.VETO_OF[word.kind]
    if any(are_opposites(x, y) for x in only_a for y in only_b):
        return Veto.OPPOSITES
    for i, j in alignment.partners.items():
        x, y = alignment.a[i], alignment.b[j]
        if x.kind is Kind.NUMBER and "for" in (x.link, y.link) and x.link != y.link:
            return Veto.RELATION
    if reports_change(a) or reports_change(b):
        return None
    is_dated = is_past(alignment.a) or is_past(alignment.b)
    return guards.veto_tense(alignment) if is_one_sided or is_dated else None


def _gaps(alignment: Alignment, places: list[int]) -> dict[int, Word]:
    """The first unmatched word after each count of matched ones."""
    return {sum(i < at for i in alignment.partners): alignment.a[at] for at in reversed(places)}


def _veto_gaps(alignment: Alignment, a: dict[int, Word], b: dict[int, Word]) -> Veto | None:
    """A model may weigh words that stand in for each other, but not an added detail."""
    if a.keys() != b.keys():
        return Veto.DETAIL
    # "Is afraid of dogs" and "scares dogs" give the subject opposite parts.
    is_turned = any(
        a[gap].follows_be != b[gap].follows_be and not (a[gap].passive or b[gap].passive)
        for gap in a
    )
    return Veto.ROLES if a and (is_turned or not alignment.is_in_order) else None


def _spelt_out(words: Sequence[Word]) -> list[tuple[str, str, str]]:
    return [(word.key, word.token.form, word.link) for word in words]


def telling_places(alignment: Alignment) -> list[int]:
    """Where the first text has words of its own, but for those that add nothing."""
    return [i for i in alignment.only_a if not is_idle(alignment, i)]


def is_idle(alignment: Alignment, i: int) -> bool:
    word, others = alignment.a[i], [alignment.b[j] for j in alignment.only_b]
    if word.key in _PARTICLES:  # "put off" is one verb
        return (
            i - 1 in alignment.only_a
            and alignment.a[i - 1].kind is Kind.WORD
            and not word.lead
            and bool(others)
        )
    if word.key in _THE_USER:  # notes call the user "she", or leave "the user's" out
        keys = {word.key, *(other.key for other in others)}
        is_owner = word.token.owns or word.token.lower in ("his", "her")
        is_nobody_else = keys >= {"user"} and len(keys & _THE_USER) == 2
        is_alone = is_owner and not any(other.is_someone or other.token.owns for other in others)
        return (is_nobody_else and len(others) == 1) or is_alone
    if word.key == "we":
        return all(other.kind is Kind.WORD for other in others)
    if word.kind is Kind.PRONOUN:
        return not others and word.token.lower in ("its", "their")
    if word.key in _OURSELVES:
        is_owner = i == 0 and word.token.owns and not others and word.key != "team"
        return is_owner or any(other.key == "we" for other in others)
    if word.key in ("must", "should"):
        return not others and _gives_an_order(alignment.b)
    if word.key == "all":
        return i == 0 and not others and _is_general(alignment.b)
    if word.key == "any":
        return any(earlier.kind is Kind.NEGATION for earlier in alignment.a[:i])
    if word.key == "have":
        return _only_carries(alignment, i)
    return (
        word.key in _IDLE_PARTICIPLES and (word.passive or word.token.form == "ed") and not others
    )


def _is_general(words: Sequence[Word]) -> bool:
    """ "Visitors must sign in" speaks of all visitors, but "visitors come by bus" may not."""
    verb = next((at for at, word in enumerate(words) if word.key in _REQUIRING), 0)
    is_bare_plural = verb > 0 and words[verb - 1].token.form == "s" and words[0].lead == (STOP,)
    return is_bare_plural and not any(word.kind is Kind.NEGATION for word in words)


def _gives_an_order(words: Sequence[Word]) -> bool:
    return words[0].token.lower in ("not", "never", "always") or is_instruction(words)


def _only_carries(alignment: Alignment, have: int) -> bool:
    """ "Ana has a bike" beside "Ana's bike", or "has a fear of" beside "is afraid of"."""
    owner = alignment.partners.get(have - 1)
    if owner is None or owner + 1 == len(alignment.b):
        return False
    then = alignment.b[owner + 1]
    if alignment.b[owner].token.owns:
        return True
    nouns = [alignment.a[i] for i, j in alignment.partners.items() if j == owner + 1]
    return (
        any(noun.token.lower != then.token.lower for noun in nouns)
        and not then.is_indefinite
        and not then.passive
    )
