"""The texts that a Forget erases, for a person to read before they confirm it."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from memsvc.api import records
from memsvc.engine.txn.write_txn import WriteTxn
from memsvc.patterns.sentences import sentences
from memsvc.text.secrets.masks import masked
from memsvc.v1.record_pb2 import Record

MOST = 200
CHARACTERS = 400_000  # of all, shared equally


class Erased(NamedTuple):
    words: str
    whole: str  # the text that had them, which may be what gives a secret away


def of(txn: WriteTxn, before: Iterable[Record]) -> list[Erased]:
    """Return the text that the transaction has erased from some records.

    `before` has those records as they were before the transaction.
    """
    return [each for old in before for each in _lost(old, txn.get(old.id))]


def shown(erased: Sequence[Erased]) -> Iterator[str]:
    """Yield the first `MOST` texts, masked, and cut if they are too long for one reply."""
    texts = [masked(*each) for each in erased[:MOST]]
    for text in texts:
        share = CHARACTERS // len(texts)
        yield text if len(text) <= share else f"{text[: share - 1]}…"


def _lost(before: Record, after: Record | None) -> Iterator[Erased]:
    had, has = _texts(before), _texts(after) if after else []
    shortened = [text for text in has if text not in had]  # copies that a passage was cut from
    for text in had:
        if text in has:
            continue
        cut = (each for each in sentences(text) if all(each not in left for left in shortened))
        yield Erased(" ".join(cut) if shortened else text, text)


def _texts(record: Record) -> list[str]:
    texts = [*map(records.words_of, record.wordings), *(edit.text for edit in record.edits)]
    return [text for text in dict.fromkeys(texts) if text]
