"""The trail of a conversation: its last messages in order, as hashes, times and record ids.

Rewind uses it to find the sightings that a message produced. It is stored as an extra ledger of the
session.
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
from memsvc.text.content_hash import mark_of

MOST_STEPS = 200
MATCHED = 2  # messages that must match to locate a point in the trail; one "OK" could be anywhere
_PACKED = struct.Struct("<8s8sqq8s8s??6x")  # a Step, padded to a multiple of a mark's 8 bytes


class Made(NamedTuple):
    """The sightings and records that Remember wrote for one message."""

    times: Sequence[int]  # when its sightings occurred
    turn_ids: Sequence[str]


class Step(NamedTuple):
    """One message in the trail."""

    digest: bytes
    mark: bytes  # its hash in the session's ledger
    first_us: int  # its sightings' times span first_us to last_us; an empty range if it has none
    last_us: int
    first_id: bytes  # its records' ids span first_id to last_id; tells apart messages of one time
    last_id: bytes
    is_assistant: bool
    ended_request: bool


def digest_of(said: Said) -> bytes:
    """A hash of a redacted message's speaker and text, ignoring its time and redaction marks."""
    return mark_of(said.turn.speaker, secrets.MARK.sub("\0", said.turn.text))


def read(view: ReadView, session_id: str) -> list[Step]:
    return parse(b"".join(ledger.read(view, session_id, ledger.TRAIL).marks))


def parse(packed: bytes) -> list[Step]:
    return list(map(Step._make, _PACKED.iter_unpack(packed)))


def write(txn: WriteTxn, session_id: str, steps: Sequence[Step]) -> None:
    packed = [_PACKED.pack(*step) for step in steps[-MOST_STEPS:]]
    ledger.write(txn, session_id, ledger.Ledger(packed, ""), ledger.TRAIL)


def extend(txn: WriteTxn, session_id: str, said: Sequence[Said], new: Mapping[int, Made]) -> None:
    """Append a request's new messages to the trail. `new` is keyed by index in `said`.

    The request's last messages are appended even if they are not new, when the trail would
    otherwise end differently from the request. A second "Thanks" in a trimmed history looks like
    the first, and without a step for it, Rewind would think that the conversation had gone back to
    the first.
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
    """The trail's step for a message. `made` is None for a message that was not new."""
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
