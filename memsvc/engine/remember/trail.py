"""The trail of a conversation: its last messages in order, by which Rewind finds their sightings.

It is kept as a second ledger of the session, and holds hashes, times and ids.
"""

import struct
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from memsvc.api import records
from memsvc.engine.remember import ledger
from memsvc.engine.remember.messages import Said
from memsvc.engine.txn.read_view import ReadView
from memsvc.engine.txn.write_txn import WriteTxn
from memsvc.text import secrets

MOST_STEPS = 200
MATCHED = 2  # messages before a prompt that place it in the trail, since "OK" alone is anywhere
_PACKED = struct.Struct("<8s8sqq8s8s??6x")  # a multiple of a ledger's eight bytes


class Made(NamedTuple):
    """What Remember made of one message."""

    times: Sequence[int]  # of its sightings
    turn_ids: Sequence[str]


class Step(NamedTuple):
    """One message."""

    digest: bytes
    mark: bytes  # in the ledger
    first_us: int  # the times of its sightings; `last_us` is the smaller if it has none
    last_us: int
    first_id: bytes  # of the pieces of its turn, which tell it from a message of the same time
    last_id: bytes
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


def extend(txn: WriteTxn, session_id: str, said: Sequence[Said], new: Mapping[int, Made]) -> None:
    """Add the new messages of a request, by their places, so that the trail ends as it does.

    In a trimmed history a second "Thanks" is not new. Without a step of its own, Rewind would take
    the next history for a return to the first.
    """
    steps, ending = read(txn.view, session_id), list(map(digest_of, said[-MATCHED:]))
    for repeated in range(len(ending) + 1):
        places = sorted({*new, *range(len(said) - repeated, len(said))})
        added = [_step(said[at], new.get(at), at == places[-1]) for at in places]
        if [step.digest for step in (steps + added)[-len(ending) :]] == ending:
            break
    if added:
        write(txn, session_id, steps + added)


def _step(said: Said, made: Made | None, ends_request: bool) -> Step:
    """A repeat has made nothing, and has no mark."""
    times, turn_ids = made or Made([], [])
    ids = [records.id_key(each) for each in turn_ids if each]
    return Step(
        digest_of(said),
        said.mark if made else b"",
        min(times, default=0),
        max(times, default=-1),
        min(ids, default=b""),
        max(ids, default=b""),
        said.turn.is_assistant,
        ends_request,
    )
