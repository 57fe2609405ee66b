"""Look words up: their stem, their class and what they exclude."""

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
    return _BRITISH.sub(lambda ending: _AMERICAN[ending[0]], word)


def stem(word: str) -> str:
    """The key under which the forms of a lower-case word meet."""
    base = PAST_FORMS.get(word) or vocabulary.IRREGULAR_S.get(word, word)
    with _stemmer_lock:
        return str(_stemmer.stemWord(american(base)))


def stems(text: str) -> frozenset[str]:
    return frozenset(map(stem, text.split()))


def _lines(name: str) -> list[str]:
    lines = (files(__package__) / name).read_text("utf-8").splitlines()
    return [line for line in lines if line and not line.startswith("#")]


def _groups(name: str) -> dict[str, frozenset[int]]:
    """For each stemmed word or phrase of a word list, the lines that it is on."""
    lines: dict[str, set[int]] = defaultdict(set)
    for number, line in enumerate(_lines(name)):
        for entry in line.split(","):
            # A link keeps its spelling, or "built using" would also be "the build uses".
            keys = [word if word in vocabulary.LINKS else stem(word) for word in entry.split()]
            lines[" ".join(keys)].add(number)
    return {entry: frozenset(numbers) for entry, numbers in lines.items()}


CONTRASTS = _groups("contrasts.txt")
_EVERYDAY = frozenset(map(stem, EVERYDAY))
DESCRIPTIONS = frozenset(word for line in _lines("descriptions.txt") for word in line.split())


def _by_first_word(entries: Iterable[str]) -> dict[str, list[tuple[str, ...]]]:
    """The phrases among the entries, longest first."""
    starts: dict[str, list[tuple[str, ...]]] = defaultdict(list)
    for entry in entries:
        if len(parts := tuple(entry.split())) > 1:
            starts[parts[0]].append(parts)
    return {first: sorted(found, key=len, reverse=True) for first, found in starts.items()}


CLOSED_PHRASES = _by_first_word(CLOSED)


def is_listed(key: str) -> bool:
    """Whether a stem is known to be an ordinary English word."""
    return key in CONTRASTS or key in _EVERYDAY
