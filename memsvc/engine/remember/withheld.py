"""What Remember withholds, so that nothing comes back that was forgotten or is about to be."""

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

MOST_REQUESTS = 5  # the last of one call, whose candidates are sought


class Asking(NamedTuple):
    """The requests to forget among a call's messages, each named by its place."""

    requests: tuple[int, ...]  # the new ones
    places: frozenset[int]  # of any request, and of all that answers it
    last_id: str  # for the ledger, if the last message is among those


def asking(said: Sequence[Said], new: Sequence[int], last_id: str) -> Asking:
    """`last_id` is the ledger's, which tells whether the call before ended with a request.

    A request is answered until a person says more than yes or no, or than "The first one" to an
    assistant's "Which do you mean?".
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
    """The memories that these requests may mean. "Forget that" means the last exchange."""
    found: dict[str, ForgetMatch] = {}
    for request in reversed(requests[-MOST_REQUESTS:]):
        if subject := subject_of(request):
            meant = matches.described(core, view, subject, Scope(view.now, history=True), call)
        else:
            meant = list(map(matches.match_of, _last_exchange(view, session_id, request.speaker)))
        found |= {match.id: match for match in meant}
    return list(found.values())[: matches.MOST]


def recent_words(view: ReadView, session_id: str) -> str:
    """What the memories of a session's last turns still hold."""
    held = view.records(turns.newest_ids(view, session_id)).values()
    return "\n".join(records.words_of(each) for record in held for each in record.wordings)


def quotable(turn: Turn | None, before: Turn | None, held: str) -> Turn | None:
    """An earlier call's turn, without what `turn` would quote of it and no memory holds."""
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
    """All the pieces of a speaker's last turn, and what an assistant answered."""

    def is_own(record: Record) -> bool:
        return speaker in records.sources_of(record)

    newest = list(view.records(turns.newest_ids(view, session_id)).values())
    later = list(takewhile(lambda each: not is_own(each), newest))
    own = list(takewhile(is_own, newest[len(later) :]))
    if sum(len(records.text_of(each)) for each in own) <= PIECE:  # too short for one split turn
        del own[1:]
    answers = takewhile(lambda each: turns.turn_of(each).is_assistant, reversed(later))
    return [*reversed(own), *answers] if own else []
