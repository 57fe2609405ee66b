"""Sessions for conversations that come without a `session_id`.

A request continues an earlier one if it starts with all of that one's messages. So each such
session has a second ledger, named after the hash of its messages so far, which holds its name.
A third is named after its opening: once a Forget has taken words of the conversation, any request
that opens alike belongs to it, so that those words do not come back.
"""

import os
from collections.abc import Sequence
from itertools import accumulate

from memsvc.capture.noise import is_courtesy
from memsvc.engine.remember import ledger
from memsvc.engine.remember.messages import Said
from memsvc.engine.txn.write_txn import WriteTxn
from memsvc.v1.memory_pb2 import RememberRequest

PREFIX = "conversation-"
DISTINCTIVE = 2  # turns of a person: two chats that share fewer may do so by chance


def session_of(txn: WriteTxn, request: RememberRequest, said: Sequence[Said]) -> str:
    """The session that these messages continue, or a new one."""
    labels = ledger.mark_of(sorted(request.tags), sorted(request.metadata.items()))
    hashes = accumulate((each.mark for each in said), ledger.mark_of, initial=labels)
    heads = [f"\0{each.hex()}" for each in hashes][1:]
    earlier = heads if _is_distinctive(said) else heads[:-1]
    pairs = zip(earlier, ledger.last_ids(txn.view, earlier), strict=True)
    head, name = next((pair for pair in reversed(list(pairs)) if pair[1]), ("", ""))
    opening = [f"\1{heads[at]}" for at in _told(said)[:1]]
    if not name:
        name = _forgotten_among(txn, [*heads[-1:], *opening]) or os.urandom(8).hex()
    if opening and ledger.last_ids(txn.view, opening) != [name]:
        ledger.write(txn, opening[0], ledger.Ledger([], name))
    if heads and head != heads[-1]:
        if head:
            ledger.delete(txn, head)
        ledger.write(txn, heads[-1], ledger.Ledger([], name))
    return PREFIX + name


def _forgotten_among(txn: WriteTxn, heads: Sequence[str]) -> str:
    """The name of the first of these sessions that a Forget has taken words of, if any."""
    for name in filter(None, ledger.last_ids(txn.view, heads)):
        if ledger.FORGOTTEN in ledger.read(txn.view, PREFIX + name).marks:
            return name
    return ""


def _is_distinctive(said: Sequence[Said]) -> bool:
    """Whether a request with just these messages can only be the same conversation, sent again."""
    if any(each.message.HasField("occurred_at") for each in said):
        return True
    return len(_told(said)) >= DISTINCTIVE


def _told(said: Sequence[Said]) -> list[int]:
    """The places of the turns of a person that are more than courtesies."""
    turns = enumerate(each.turn for each in said)
    return [at for at, turn in turns if not (turn.is_assistant or is_courtesy(turn.text))]
