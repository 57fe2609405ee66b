"""Antonyms and look-alikes: pairs of words that a model mistakes for synonyms."""

from memsvc.dedup.english.lexicon import CONTRASTS
from memsvc.dedup.english.vocabulary import words
from memsvc.dedup.english.word import Word

_ROOT_LETTERS = 4  # words that share this many letters at one end are taken to have one root
_REVERSING = words("un in im il ir dis non de anti mis a")
_OPPOSED_STARTS = (
    "in im ex out de en, up down, over under, on off, pre post, hyper hypo, a de, inter intra"
)
_OPPOSED = [
    (start, other)
    for group in map(words, _OPPOSED_STARTS.split(","))
    for start in group
    for other in group - {start}
]


def are_opposites(x: Word, y: Word) -> bool:
    """Whether two words share a line of contrasts.txt, or differ by a prefix such as "un"."""
    if x.key == y.key:
        return False
    if CONTRASTS.get(x.key, frozenset()) & CONTRASTS.get(y.key, frozenset()):
        return True
    short, long = sorted((x.token.lower, y.token.lower), key=len)
    if len(short) < _ROOT_LETTERS or short[-_ROOT_LETTERS:] != long[-_ROOT_LETTERS:]:
        return False
    if long.endswith(short) and long.removesuffix(short) in _REVERSING:
        return True
    return any(
        short.startswith(start) and long == other + short[len(start) :] for start, other in _OPPOSED
    )


def look_alike(x: Word, y: Word) -> bool:
    """Whether two words start or end alike, as "employer" and "employee" do."""
    letters = min(_ROOT_LETTERS, len(x.key), len(y.key))
    return x.key[:letters] == y.key[:letters] or x.key[-letters:] == y.key[-letters:]
