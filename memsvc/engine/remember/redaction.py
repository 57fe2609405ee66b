"""Redacts the secrets in a Remember's messages, and keeps state for the session's later calls."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace

from memsvc.api import validation
from memsvc.capture.turns import SHORT_REPLY
from memsvc.engine.remember import ledger
from memsvc.engine.remember.messages import Said, mark_for
from memsvc.engine.txn.read_view import ReadView
from memsvc.engine.txn.write_txn import WriteTxn
from memsvc.text import secrets
from memsvc.text.secrets.replies import Asked
from memsvc.text.secrets.screen import Screen


def read_state(view: ReadView, session_id: str) -> bytes:
    """The saved state of the session's secret scanner: see `secrets.conversation.Conversation`."""
    return b"".join(ledger.read(view, session_id, ledger.SECRETS).marks)


def write_state(txn: WriteTxn, session_id: str, state: bytes, earlier: bytes) -> None:
    if state or earlier:
        ledger.write(txn, session_id, ledger.Ledger([state], ""), ledger.SECRETS)


def redacted(spoken: Sequence[Said], screen: Screen, known: Collection[bytes] = ()) -> list[Said]:
    """The messages with their secrets redacted.

    A message whose mark is in `known` was processed before, and is scanned only as context for a
    new one. A redacted message gets a mark made from its redacted text, since a short secret such
    as a PIN could be recovered from a hash of the original.
    """
    said, seen, is_new = list(spoken), Counter[bytes](), False
    for at, each in enumerate(spoken):
        is_known = each.mark in known
        is_new = not is_known or (is_new and len(each.turn.text) <= SHORT_REPLY)
        is_answered = at + 1 < len(spoken) and spoken[at + 1].mark not in known
        if each.is_notice:
            continue
        if not (is_new or is_answered):
            screen.conversation.asked = Asked.NOTHING
            continue
        screen.found = []
        text = screen.turn(each.turn.text)
        if not screen.found:
            continue
        # If a redaction changed pasted text, the paste can no longer be located. So treat the whole
        # turn as pasted.
        is_lost = any(paste not in text for paste in each.turn.pasted)
        turn = replace(each.turn, text=text, pasted=(text,) if is_lost else each.turn.pasted)
        mark = each.mark
        # Hash the text without the kinds of its secrets, which may be detected differently when the
        # message is sent again.
        if not (is_known or screen.keeps):
            unnamed = replace(turn, text=secrets.MARK.sub("\0", text))
            mark = mark_for(unnamed, validation.moment(each.message, "occurred_at"), seen)
        said[at] = replace(each, turn=turn, mark=mark, secrets=tuple(screen.found))
    return said
