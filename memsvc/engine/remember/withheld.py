"""Keeps Remember from storing requests to forget, and from quoting text that was forgotten."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile
from typing import NamedTuple

from memsvc.api import records
from memsvc.api.context import CallContext
from memsvc.capture.forgetting import asks_back, asks_to_forget, subject_of
from memsvc.capture.turns import PIECE, Turn, question_answered
from memsvc.engine import matches
from memsvc.engine.core import Core
from memsvc.engine.records import turns
from memsvc.engine.remember import ledger
from memsvc.engine.remember.messages import Said
from memsvc.engine.txn.read_view import ReadView
from memsvc.index.search import Scope
from memsvc.patterns.sentences import sentences
from memsvc.text.cues import is_bare, is_yes_or_no
from memsvc.text.excerpts import LONGEST_QUOTE
from memsvc.v1.memory_pb2 import ForgetMatch
from memsvc.v1.record_pb2 import Record

MOST_REQUESTS = 5  # candidates are sought for at most this many of a call's requests, the last ones


class Asking(NamedTuple):
    """The requests to forget among a call's messages, as indices into the messages."""

    requests: tuple[int, ...]  # the requests that are new in this call
    places: frozenset[int]  # all requests and the replies to them, which are not stored
    last_id: str  # the ledger's marker if the last message is in `places`, or else ""


def asking(said: Sequence[Said], new: Sequence[int], last_id: str) -> Asking:
    """Find the requests to forget among the messages, and the exchanges that follow them.

    An exchange lasts while the person says only yes or no, or gives a bare answer ("The first one")
    to the assistant's question ("Which do you mean?"). The ledger's `last_id` tells whether the
    previous call ended within one.
    """
    start = max(new[0] - 1, 0) if new else len(said)
    while 0 < start < len(said) and _may_answer(said[start].turn, ledger.AFTER_FORGET_QUESTION):
        start -= 1
    requests, places = set(), set()
    for at in range(start, len(said)):
        turn = said[at].turn
        if not said[at].is_notice and asks_to_forget(turn):
            requests.add(at)
        if at in requests or _may_answer(turn, last_id):
            places.add(at)
            is_question = turn.is_assistant and asks_back(turn.text)
            last_id = ledger.AFTER_FORGET_QUESTION if is_question else ledger.AFTER_FORGET
        else:
            last_id = ""
    return Asking(tuple(at for at in new if at in requests), frozenset(places), last_id)


def candidates(
    core: Core, view: ReadView, requests: Sequence[Turn], session_id: str, call: CallContext
) -> list[ForgetMatch]:
    """Return the memories that these requests to forget may refer to.

    A request that names nothing, such as "Forget that", refers to the speaker's last turn and the
    assistant's answer to it.
    """
    found: dict[str, ForgetMatch] = {}
    for request in reversed(requests[-MOST_REQUESTS:]):
        if subject := subject_of(request):
            meant = matches.described(core, view, subject, Scope(view.now, history=True), call)
        else:
            meant = list(map(matches.match_of, _last_exchange(view, session_id, request.speaker)))
        found |= {match.id: match for match in meant}
    return list(found.values())[: matches.MOST]


def recent_words(view: ReadView, session_id: str) -> str:
    """The text that is still stored for a session's last turns, joined by newlines."""
    held = view.records(turns.newest_ids(view, session_id)).values()
    return "\n".join(records.words_of(each) for record in held for each in record.wordings)


def quotable(turn: Turn | None, before: Turn | None, held: str) -> Turn | None:
    """Return the previous turn, `before`, as far as the reply `turn` may still quote it.

    A short reply is stored with the question that it answers, which must not bring back forgotten
    text. `held` is the session's text that is still stored. If the reply would quote a sentence
    that is not in it, only the sentences that are in it are kept. Returns None if there are none.
    """
    if not (turn and before):
        return before
    if all(each in held for each in sentences(question_answered(turn, before))):
        return before
    left = [each for each in sentences(before.text[-LONGEST_QUOTE:]) if each in held]
    return replace(before, text=" ".join(left)) if left else None


def _may_answer(turn: Turn, last_id: str) -> bool:
    if last_id == ledger.AFTER_FORGET_QUESTION:
        return turn.is_assistant or is_bare(turn.text)
    is_assent = is_bare(turn.text) and is_yes_or_no(turn.text)
    return last_id == ledger.AFTER_FORGET and (turn.is_assistant or is_assent)


def _last_exchange(view: ReadView, session_id: str, speaker: str) -> list[Record]:
    """The records of the speaker's last turn, and of the assistant's answer to it."""

    def is_own(record: Record) -> bool:
        return speaker in records.sources_of(record)

    newest = list(view.records(turns.newest_ids(view, session_id)).values())
    later = list(takewhile(lambda each: not is_own(each), newest))
    own = list(takewhile(is_own, newest[len(later) :]))
    # Short, so these are separate turns, not pieces of one.
    if sum(len(records.text_of(each)) for each in own) <= PIECE:
        del own[1:]
    answers = takewhile(lambda each: turns.turn_of(each).is_assistant, reversed(later))
    return [*reversed(own), *answers] if own else []
