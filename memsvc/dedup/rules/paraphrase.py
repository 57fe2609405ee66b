"""Guards for a free rewrite, where too many words changed for the others to line up.

Only a model can say that such a pair means the same. These guards decide whether it may be asked:
everything that it is known to overlook must be equal on both sides.
"""

from collections.abc import Sequence
from itertools import combinations, pairwise

from memsvc.dedup.english.lexicon import stems
from memsvc.dedup.english.vocabulary import Kind
from memsvc.dedup.english.word import Word
from memsvc.dedup.rules.alignment import Alignment
from memsvc.dedup.rules.guards import (
    veto_by_place,
    veto_frame,
    veto_spelling,
    veto_tense,
    veto_unmatched,
)

# A few changed words are an edit, and an edit is usually made on purpose. In a short text, the
# model also has too little to go on: it takes "teaches piano" for "takes piano lessons".
FEWEST_NEW_WORDS = 2
NEW_SHARE = 0.3
FEWEST_CHANGES = 4  # new, reframed and moved words together
LENGTHS = range(4, 17)
# It is good, though, at telling padding ("keeps track of") from an added detail.
MOST_PADDING = 2
PADDED_LENGTHS = range(3, 10)

# Grammar that comes and goes in a rewrite.
_GLUE = frozenset({"when", "being", "it", "we", "something", "anything", "so", "because"})
_DENIALS = frozenset({"not", "without", "nobody", "nothing", "none"})
_DIRECTED = frozenset({"from", "to", "by"})
# Most verbs change a fact ("tries to track", "had it fixed"), and the model lets them pass.
_PADDING_VERBS = stems("go keep give suffer use make")
_NEVER_PADDING = stems("live work stay")
_INDIRECT = stems("try help get attempt pretend hope")


def is_free_rewrite(alignment: Alignment) -> bool:
    a, b = alignment.a, alignment.b
    only_a, only_b = [a[i] for i in alignment.only_a], [b[j] for j in alignment.only_b]
    if not (_is_thorough(alignment) or _is_padded(alignment, only_a, only_b)):
        return False
    if any(word.key in _INDIRECT for word in only_a + only_b):
        return False
    if sum(w.key in _DENIALS for w in only_a) != sum(w.key in _DENIALS for w in only_b):
        return False
    if (
        veto_unmatched(_content(only_a), _content(only_b), derivations=True)
        or veto_by_place(a, alignment.only_a)
        or veto_by_place(b, alignment.only_b)
        or veto_tense(alignment)
    ):
        return False
    return all(_keeps_its_part(alignment, i, j) for i, j in alignment.partners.items()) and not any(
        _traded(alignment, *two) for two in combinations(alignment.partners.items(), 2)
    )


def _is_thorough(alignment: Alignment) -> bool:
    a, b = alignment.a, alignment.b
    if len(a) not in LENGTHS or len(b) not in LENGTHS:
        return False
    new_words = len(alignment.only_a) + len(alignment.only_b)
    reframed = sum(_frame(a[i]) != _frame(b[j]) for i, j in alignment.partners.items())
    moved = sum(j > k for j, k in pairwise(alignment.partners.values()))
    is_recast = [word.lead for word in a] != [word.lead for word in b]
    new_share = new_words / max(len(a), len(b))
    is_much = new_words >= FEWEST_NEW_WORDS and new_share >= NEW_SHARE
    return is_recast and is_much and new_words + reframed + moved >= FEWEST_CHANGES


def _frame(word: Word) -> tuple[str, bool, str]:
    return word.link, word.follows_be, word.token.lower


def _is_padded(alignment: Alignment, only_a: list[Word], only_b: list[Word]) -> bool:
    none, padding = sorted(
        ([w for w in side if w.key != "we"] for side in (only_a, only_b)), key=len
    )
    if none or not 0 < len(padding) <= MOST_PADDING:
        return False
    fits = len(alignment.a) in PADDED_LENGTHS and len(alignment.b) in PADDED_LENGTHS
    return fits and all(map(_may_pad, padding)) and not _has_new_head(alignment)


def _has_new_head(alignment: Alignment) -> bool:
    """Whether "a job" became "a job offer", which is another thing."""
    return any(
        at > 0 and text[at - 1].is_indefinite and not text[at].lead and at - 1 not in places
        for text, places in ((alignment.a, alignment.only_a), (alignment.b, alignment.only_b))
        for at in places
    )


def _may_pad(word: Word) -> bool:
    is_verb = bool(word.token.form) or word.key == "have"
    return word.key in _PADDING_VERBS or not (is_verb or word.key in _NEVER_PADDING)


def _content(words: Sequence[Word]) -> list[Word]:
    return [word for word in words if word.key not in _GLUE and word.key not in _DENIALS]


def _keeps_its_part(alignment: Alignment, i: int, j: int) -> bool:
    x, y = alignment.a[i], alignment.b[j]
    if x.token.text != y.token.text and veto_spelling(alignment, i, j):
        return False
    if alignment.follows_on(i) and veto_frame(alignment, i, j):
        return False
    if x.link != y.link and ({x.link, y.link} <= _DIRECTED or x.kind is Kind.NUMBER):
        return False
    if x.follows_be != y.follows_be and x.is_indefinite and y.is_indefinite:
        return "as" in (x.link, y.link)  # "is a doctor" and "has a doctor"
    return x.kind not in (Kind.NEGATION, Kind.NUMBER) or _same_neighbour(alignment, i, j)


def _same_neighbour(alignment: Alignment, i: int, j: int) -> bool:
    """Whether a number or a "not" still stands by something that it stood by."""
    return any(alignment.partners.get(i + step) == j + step for step in (-1, 1))


def _traded(alignment: Alignment, first: tuple[int, int], second: tuple[int, int]) -> bool:
    """Whether two shared words changed order in a way that may have exchanged their roles."""
    (i, j), (k, m) = first, second
    if j < m:
        return False
    x, y = alignment.a[i], alignment.a[k]
    if _is_party(x) and _is_party(y) and not (x.kind is y.kind is Kind.NAME and k == i + 1):
        return True
    return _takes_place(alignment, i, m) and _takes_place(alignment, k, j)


def _is_party(word: Word) -> bool:
    return word.is_name or word.kind in (Kind.LITERAL, Kind.PERSON) or word.key == "user"


def _takes_place(alignment: Alignment, i: int, j: int) -> bool:
    """Whether place `i` of one text and place `j` of the other have the same surroundings."""
    x, y = alignment.a[i], alignment.b[j]
    if (x.link and x.link == y.link) or (x.opens_sentence and y.opens_sentence):
        return True
    is_last = i + 1 == len(alignment.a) and j + 1 == len(alignment.b)
    return is_last or _same_neighbour(alignment, i, j)
