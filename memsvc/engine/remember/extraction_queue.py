"""The queue of turns from which an LLM, the extractor's endpoint, is yet to pick statements.

Each turn is a row of the table META, and a row holds no text. Its key is a time, the turn's id and
a hash of its session. Its value has a hash of each sentence that the speaker wrote rather than
pasted, because the stored turn does not show which those are.
"""

from collections.abc import Iterable
from typing import NamedTuple

from memsvc.api import records
from memsvc.capture.own_words import own_spans
from memsvc.capture.turns import Turn
from memsvc.engine.txn.write_txn import WriteTxn
from memsvc.storage.base import Storage, Table
from memsvc.text.content_hash import mark_of

_PREFIX = b"extract/"
_BYTES = 8  # the size of each time, id and hash
AT_ONCE = 16


class Waiting(NamedTuple):
    """One queued turn, as its row's key and value."""

    key: bytes
    sentences: bytes

    @property
    def since(self) -> int:
        return int.from_bytes(self.key[-3 * _BYTES : -2 * _BYTES])

    @property
    def turn_id(self) -> str:
        return self.key[-2 * _BYTES : -_BYTES].hex()

    def is_of(self, session_id: str) -> bool:
        return self.key.endswith(mark_of(session_id))

    def has(self, sentence: str) -> bool:
        return mark_of(sentence) in self.sentences

    def is_queued(self, txn: WriteTxn) -> bool:
        return txn.view.read(Table.META, [self.key])[0] is not None

    def remove(self, txn: WriteTxn) -> None:
        txn.write(Table.META, self.key, None)


def add(txn: WriteTxn, session_id: str, turn: Turn, piece_ids: Iterable[str]) -> None:
    if own := b"".join(mark_of(turn.text[start:end]) for start, end in own_spans(turn)):
        for each in piece_ids:
            key = _PREFIX + txn.now.to_bytes(_BYTES) + records.id_key(each) + mark_of(session_id)
            txn.write(Table.META, key, own)


def oldest(storage: Storage, namespace: str) -> list[Waiting]:
    page = next(storage.pages(namespace, Table.META, _PREFIX, AT_ONCE), [])
    return [Waiting(*row) for row in page]
