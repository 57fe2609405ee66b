"""Assigns a session to a conversation that comes without a `session_id`.

A request continues an earlier one if it starts with all of that request's messages. To detect this,
an extra ledger maps the hash of the messages so far to the session's name. Another maps the hash of
the conversation's opening to it: after a Forget in the conversation, any request with the same
opening joins that session, so that the forgotten text is not stored again.
"""

import os
from collections.abc import Sequence
from itertools import accumulate

from memsvc.capture.noise import is_courtesy
from memsvc.engine.remember import ledger
from memsvc.engine.remember.messages import Said
from memsvc.engine.txn.write_txn import WriteTxn
from memsvc.text.content_hash import mark_of
from memsvc.v1.memory_pb2 import RememberRequest

PREFIX = "conversation-"
DISTINCTIVE = 2  # turns by a person; two chats may share fewer by chance


def session_of(txn: WriteTxn, request: RememberRequest, said: Sequence[Said]) -> str:
    """Return the id of the session that these messages continue, or a new id.

    This also writes the ledgers by which the conversation's next request will be recognized.
    """
    labels = mark_of(sorted(request.tags), sorted(request.metadata.items()))
    hashes = accumulate((each.mark for each in said), mark_of, initial=labels)
    heads = [f"\0{each.hex()}" for each in hashes][1:]
    earlier = heads if _is_distinctive(said) else heads[:-1]
    pairs = zip(earlier, ledger.last_ids(txn.view, earlier), strict=True)
    head, name = next((pair for pair in reversed(list(pairs)) if pair[1]), ("", ""))
    opening = [f"\1{heads[at]}" for at in _substantial_turns(said)[:1]]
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
    """Look up the sessions under these hashes, and return the first that has had text forgotten.

    The result is the session's name without `PREFIX`, or "" if there is none.
    """
    for name in filter(None, ledger.last_ids(txn.view, heads)):
        if ledger.FORGOTTEN in ledger.read(txn.view, PREFIX + name).marks:
            return name
    return ""


def _is_distinctive(said: Sequence[Said]) -> bool:
    """True if another request with exactly these messages must be the same conversation."""
    if any(each.message.HasField("occurred_at") for each in said):
        return True
    return len(_substantial_turns(said)) >= DISTINCTIVE


def _substantial_turns(said: Sequence[Said]) -> list[int]:
    """The indices of the messages in which a person says more than a courtesy."""
    turns = enumerate(each.turn for each in said)
    return [at for at, turn in turns if not (turn.is_assistant or is_courtesy(turn.text))]
