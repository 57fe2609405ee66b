"""Redacts the messages of a Remember, and keeps what the session's later ones need for that."""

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
    """The `state` of the session's `Conversation`."""
    return b"".join(ledger.read(view, ledger.of_secrets(session_id)).marks)


def write_state(txn: WriteTxn, session_id: str, state: bytes, earlier: bytes) -> None:
    if state or earlier:
        ledger.write(txn, ledger.of_secrets(session_id), ledger.Ledger([state], ""))


def redacted(spoken: Sequence[Said], screen: Screen, known: Collection[bytes] = ()) -> list[Said]:
    """The messages without their secrets. One with a `known` mark is read only if it is needed.

    A message that had a secret gets the mark of its redacted words, since a PIN could be looked up
    in that of the words as they came.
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
        # Where a redaction has changed a paste, no sentence can be told to be the speaker's own.
        is_lost = any(paste not in text for paste in each.turn.pasted)
        turn = replace(each.turn, text=text, pasted=(text,) if is_lost else each.turn.pasted)
        mark = each.mark
        if not (is_known or screen.keeps):  # the kind of a secret may differ when it is sent again
            unnamed = replace(turn, text=secrets.MARK.sub("\0", text))
            mark = mark_for(unnamed, validation.moment(each.message, "occurred_at"), seen)
        said[at] = replace(each, turn=turn, mark=mark, secrets=tuple(screen.found))
    return said
