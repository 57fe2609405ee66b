"""The trail of a conversation: its last messages in order, by which Rewind finds their sightings.

It is kept as a second ledger of the session, and holds hashes and times.
"""

import struct
from collections.abc import Sequence
from typing import NamedTuple

from memsvc.engine.remember import ledger
from memsvc.engine.remember.messages import Said
from memsvc.engine.txn.read_view import ReadView
from memsvc.engine.txn.write_txn import WriteTxn
from memsvc.text import secrets

MOST_STEPS = 200
_PACKED = struct.Struct("<8s8sqq??6x")  # a multiple of a ledger's eight bytes


class Step(NamedTuple):
    """One message."""

    digest: bytes
    mark: bytes  # in the ledger
    first_us: int  # the times of its sightings; `last_us` is the smaller if it has none
    last_us: int
    is_assistant: bool
    ended_request: bool


def digest_of(said: Said) -> bytes:
    """Of a redacted message's speaker and words, whatever its time and the kinds of its secrets."""
    return ledger.mark_of(said.turn.speaker, secrets.MARK.sub("\0", said.turn.text))


def read(view: ReadView, session_id: str) -> list[Step]:
    packed = b"".join(ledger.read(view, ledger.of_trail(session_id)).marks)
    return list(map(Step._make, _PACKED.iter_unpack(packed)))


def write(txn: WriteTxn, session_id: str, steps: Sequence[Step]) -> None:
    packed = [_PACKED.pack(*step) for step in steps[-MOST_STEPS:]]
    ledger.write(txn, ledger.of_trail(session_id), ledger.Ledger(packed, ""))


def extend(txn: WriteTxn, session_id: str, new: Sequence[tuple[Said, Sequence[int]]]) -> None:
    """Add the new messages of a request, each with the times of its sightings."""
    steps = read(txn.view, session_id)
    for at, (said, times) in enumerate(new, 1):
        span = min(times, default=0), max(times, default=-1)
        steps.append(
            Step(digest_of(said), said.mark, *span, said.turn.is_assistant, at == len(new))
        )
    write(txn, session_id, steps)
