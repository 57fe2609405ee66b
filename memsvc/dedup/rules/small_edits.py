"""Vetoes for two texts that share most of their words, where a model overlooks the difference."""

import re
from bisect import bisect
from collections import Counter
from collections.abc import Sequence
from difflib import SequenceMatcher
from enum import Enum, auto
from functools import lru_cache

from memsvc.dedup.english.parser import Parse
from memsvc.dedup.english.vocabulary import Kind
from memsvc.dedup.english.word import Word, is_past
from memsvc.dedup.rules import guards
from memsvc.dedup.rules.alignment import Alignment
from memsvc.dedup.rules.antonyms import are_opposites
from memsvc.dedup.rules.rewrites import reports_change
from memsvc.dedup.rules.veto import Veto

# The share of their words that two texts must have in the same order: to be an edit, to be an edit
# if only one has the form "Label: value", and to be siblings.
EDIT_SHARE = 0.6
LABEL_EDIT_SHARE = 0.8
SIBLING_SHARE = 0.5

# Texts that average LONG_WORDS words are also an edit if they have this share in any order.
SHUFFLE_SHARE, LONG_WORDS = 0.72, 12
FEW_WORDS = 4  # the most unmatched words in a recast
# Matching in order is cubic in the repeats of a word. With more pairs of equal words than this,
# order is ignored.
MOST_EQUAL_PAIRS = 5000

_PARTICLES = ("up", "down", "off", "out")
_WORDS = re.compile(r"\w+")
_WORDS_AND_COLONS = re.compile(r"\w+(?:[.:,]\d+)*|[:=]")


class Distance(Enum):
    """How much two wordings differ. The more they do, the fewer vetoes apply."""

    EDIT = auto()  # one is the other with a few words changed, added or moved
    RECAST = auto()  # nearly the same content words, in a differently built sentence
    REWRITE = auto()  # mostly different words


@lru_cache(maxsize=16)
def distance(a: Parse, b: Parse, alignment: Alignment) -> Distance:
    ours, theirs = _WORDS.findall(a.body.lower()), _WORDS.findall(b.body.lower())
    if a.is_label != b.is_label and min(len(ours), len(theirs)) < LONG_WORDS:
        # "Label: value" has no grammar to compare.
        is_edit = _share_in_order(ours, theirs) >= LABEL_EDIT_SHARE
        return Distance.EDIT if is_edit else Distance.REWRITE
    fewer, more = sorted((len(alignment.only_a), len(alignment.only_b)))
    if "we" in a.keys ^ b.keys and fewer + more == 1 and not alignment.is_in_order:
        return Distance.RECAST  # "logs are kept", "we keep logs"
    is_extension = not fewer and alignment.is_in_order
    if is_extension or more + fewer <= len(alignment.partners) / 4:
        return Distance.EDIT
    share = _share(ours, theirs)  # a cheap upper bound on the share in order
    if len(ours) + len(theirs) >= 2 * LONG_WORDS and share >= SHUFFLE_SHARE:
        return Distance.EDIT
    if share >= EDIT_SHARE and _share_in_order(ours, theirs) >= EDIT_SHARE:
        return Distance.EDIT
    return Distance.RECAST if fewer + more <= FEW_WORDS else Distance.REWRITE


def _share(a: list[str], b: list[str]) -> float:
    """Return the share of their words that two lists have in common, in any order."""
    return 2 * (Counter(a) & Counter(b)).total() / (len(a) + len(b)) if a or b else 1


def _share_in_order(a: list[str], b: list[str]) -> float:
    matcher = _matcher(a, b)
    return matcher.ratio() if matcher else _share(a, b)


def _matcher(a: list[str], b: list[str]) -> "SequenceMatcher[str] | None":
    counts = Counter(b)
    if sum(counts[word] for word in a) > MOST_EQUAL_PAIRS:
        return None
    return SequenceMatcher(None, a, b, autojunk=False)


def differ_in_two_places(a: Parse, b: Parse) -> bool:
    """Whether one text is the other with words replaced in two or more separate places.

    That is typical of siblings, which are facts of one form about different subjects: "Logs of
    billing are kept for 10 days", "Logs of pricing are kept for 24 days".
    """
    matcher = _matcher(*(_WORDS_AND_COLONS.findall(text.body.lower()) for text in (a, b)))
    if matcher is None or reports_change(a) != reports_change(b):
        return False
    steps = [step[0] for step in matcher.get_opcodes() if step[0] != "equal"]
    return len(steps) > 1 and set(steps) == {"replace"} and matcher.ratio() >= SIBLING_SHARE


def has_same_words(alignment: Alignment) -> bool:
    """Whether the texts differ only in punctuation, articles and contractions."""
    return not alignment.rephrased and _spelt_out(alignment.a) == _spelt_out(alignment.b)


def veto_edit(alignment: Alignment) -> Veto | None:
    """Return the veto against merging two nearly equal texts, or `None`.

    Only a harmless change of order, or ordinary words in place of others, passes without a veto.
    """
    only_a, only_b = _own_words(alignment), _own_words(alignment.mirrored())
    return (
        guards.veto_unmatched(only_a, only_b)
        or guards.veto_by_place(alignment.a, alignment.only_a)
        or guards.veto_by_place(alignment.b, alignment.only_b)
        or guards.veto_tense(alignment)
        or guards.veto_matched(alignment)
        or _veto_gaps(alignment, _gaps(alignment), _gaps(alignment.mirrored()))
    )


def _own_words(alignment: Alignment) -> list[Word]:
    """Return the unmatched words of the first text, without the particle of an unmatched verb."""
    words, places = alignment.a, alignment.only_a
    return [words[i] for i in places if words[i].key not in _PARTICLES or i - 1 not in places]


def veto_recast(a: Parse, b: Parse, alignment: Alignment) -> Veto | None:
    """Return the veto against merging two sentences built differently from nearly the same words.

    It checks only what the model overlooks in such a pair: an added negation, modal or condition,
    opposites, "for" before a number, and tense.
    """
    only_a = [alignment.a[i] for i in alignment.only_a]
    only_b = [alignment.b[j] for j in alignment.only_b]
    is_one_sided = not (only_a and only_b)  # so no synonym can replace an added word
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


def _gaps(alignment: Alignment) -> dict[int, Word]:
    """Return the first word of each run of unmatched words in text `a`, keyed by its position.

    A position is the number of matched words before the run. So a run and the words that replace it
    in the other text have the same position.
    """
    matched = list(alignment.partners)  # ascending
    return {bisect(matched, at): alignment.a[at] for at in reversed(alignment.only_a)}


def _veto_gaps(alignment: Alignment, a: dict[int, Word], b: dict[int, Word]) -> Veto | None:
    """Return a veto if words were added rather than replaced, or if a replacement changes roles."""
    if a.keys() != b.keys():
        return Veto.DETAIL
    # "Is afraid of dogs" and "scares dogs" give the subject opposite roles.
    is_turned = any(
        a[gap].follows_be != b[gap].follows_be and not (a[gap].passive or b[gap].passive)
        for gap in a
    )
    return Veto.ROLES if a and (is_turned or not alignment.is_in_order) else None


def _spelt_out(words: Sequence[Word]) -> list[tuple[str, str, str]]:
    return [(word.key, word.token.form, word.link) for word in words]
