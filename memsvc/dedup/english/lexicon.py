"""Looks up English words: their stems, their classes, and the words that they contrast with."""

import re
import threading
from collections import defaultdict
from collections.abc import Iterable, Iterator
from importlib.resources import files

import Stemmer

from memsvc.dedup.english import vocabulary
from memsvc.dedup.english.vocabulary import Kind
from memsvc.text.common_words import EVERYDAY

_BRITISH = re.compile(
    r"(?<=\w{3})(?:our(?=s?$|ite|ed$|ing$)|is(?=e[ds]?$|ing$|ation)|(?<=[tb])re(?=s?$))"
)
_AMERICAN = {"our": "or", "is": "iz", "re": "er"}
_stemmer = Stemmer.Stemmer("english", 0)
_stemmer_lock = threading.Lock()


def _rows(table: str, separator: str | None) -> Iterator[list[str]]:
    for row in table.split(","):
        yield [" ".join(wording.split()) for wording in row.split(separator)]


PAST_FORMS = {form: base for base, *forms in _rows(vocabulary.IRREGULAR, None) for form in forms}
UNITS = {wording: row[0] for row in _rows(vocabulary.UNITS, "=") for wording in row}
CLOSED: dict[str, tuple[Kind, str]] = {
    wording: (kind, row[0])
    for kind, table in vocabulary.CLOSED.items()
    for row in _rows(table, "=")
    for wording in row
}
NUMBERS = {
    **{word: str(value) for value, word in enumerate(vocabulary.CARDINALS.split())},
    **{word: str(10 * value) for value, word in enumerate(vocabulary.TENS.split(), 2)},
    **{word: f"{value}th" for value, word in enumerate(vocabulary.ORDINALS.split(), 1)},
    **{word: word for word in vocabulary.MAGNITUDES},
}


def american(word: str) -> str:
    """Return a word with a British ending in American spelling: "colour" gives "color"."""
    return _BRITISH.sub(lambda ending: _AMERICAN[ending[0]], word)


def stem(word: str) -> str:
    """Return the stem of a lower-case word. Irregular and British forms get the same stem."""
    base = PAST_FORMS.get(word) or vocabulary.IRREGULAR_S.get(word, word)
    with _stemmer_lock:
        return str(_stemmer.stemWord(american(base)))


def stems(text: str) -> frozenset[str]:
    return frozenset(map(stem, text.split()))


def _lines(name: str) -> list[str]:
    lines = (files(__package__) / name).read_text("utf-8").splitlines()
    return [line for line in lines if line and not line.startswith("#")]


def _groups(name: str) -> dict[str, frozenset[int]]:
    """Read a word list, and map each stemmed word or phrase to the numbers of its lines."""
    lines: dict[str, set[int]] = defaultdict(set)
    for number, line in enumerate(_lines(name)):
        for entry in line.split(","):
            # Prepositions are not stemmed, or "built using" would equal "the build uses".
            keys = [word if word in vocabulary.LINKS else stem(word) for word in entry.split()]
            lines[" ".join(keys)].add(number)
    return {entry: frozenset(numbers) for entry, numbers in lines.items()}


CONTRASTS = _groups("contrasts.txt")
_EVERYDAY = frozenset(map(stem, EVERYDAY))
DESCRIPTIONS = frozenset(word for line in _lines("descriptions.txt") for word in line.split())


def _by_first_word(entries: Iterable[str]) -> dict[str, list[tuple[str, ...]]]:
    """Group the entries of several words by their first word, the longest phrase first."""
    starts: dict[str, list[tuple[str, ...]]] = defaultdict(list)
    for entry in entries:
        if len(parts := tuple(entry.split())) > 1:
            starts[parts[0]].append(parts)
    return {first: sorted(found, key=len, reverse=True) for first, found in starts.items()}


CLOSED_PHRASES = _by_first_word(CLOSED)


def is_listed(key: str) -> bool:
    """Whether a stem is known to be an ordinary English word."""
    return key in CONTRASTS or key in _EVERYDAY
