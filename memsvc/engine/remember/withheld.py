"""What Remember withholds, so that nothing comes back that was forgotten or is about to be."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from memsvc.api import records
from memsvc.api.context import CallContext
from memsvc.capture.forgetting import asks_to_forget, subject_of
from memsvc.capture.turns import MOST_PIECES, Turn, question_answered
from memsvc.engine import matches
from memsvc.engine.core import Core
from memsvc.engine.remember.messages import Said
from memsvc.engine.txn.read_view import ReadView
from memsvc.index.documents import Facet, facet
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


def asking(said: Sequence[Said], new: Sequence[int], follows_request: bool) -> Asking:
    """`follows_request` if the call before ended with one, or with its answer.

    A request is answered until a person says more than yes or no, as to "Shall I delete it?".
    """
    start = max(new[0] - 1, 0) if new else len(said)
    while 0 < start < len(said) and _may_answer(said[start].turn):
        start -= 1
    requests, places, is_asked = set(), set(), follows_request
    for at in range(start, len(said)):
        if not said[at].is_notice and asks_to_forget(said[at].turn):
            requests.add(at)
        is_asked = at in requests or (is_asked and _may_answer(said[at].turn))
        if is_asked:
            places.add(at)
    return Asking(tuple(at for at in new if at in requests), frozenset(places))


def candidates(
    core: Core, view: ReadView, requests: Sequence[Turn], session_id: str, call: CallContext
) -> list[ForgetMatch]:
    """The memories that these requests may mean. "Forget that" means its speaker's last turn."""
    found: dict[str, ForgetMatch] = {}
    for request in reversed(requests[-MOST_REQUESTS:]):
        if subject := subject_of(request):
            meant = matches.described(core, view, subject, Scope(view.now, history=True), call)
        else:
            own = _newest_turns(view, session_id, 1, [facet(Facet.SOURCE, request.speaker)])
            meant = list(map(matches.match_of, own))
        found |= {match.id: match for match in meant}
    return list(found.values())[: matches.MOST]


def recent_words(view: ReadView, session_id: str) -> str:
    """What the memories of a session's last turns still hold."""
    held = _newest_turns(view, session_id, 2 * MOST_PIECES)
    return "\n".join(records.words_of(each) for record in held for each in record.wordings)


def quotable(turn: Turn | None, before: Turn | None, held: str) -> Turn | None:
    """An earlier call's turn, without what `turn` would quote of it and no memory holds."""
    if not (turn and before):
        return before
    if all(each in held for each in sentences(question_answered(turn, before))):
        return before
    left = [each for each in sentences(before.text[-LONGEST_QUOTE:]) if each in held]
    return replace(before, text=" ".join(left)) if left else None


def _may_answer(turn: Turn) -> bool:
    return turn.is_assistant or (is_bare(turn.text) and is_yes_or_no(turn.text))


def _newest_turns(view: ReadView, session_id: str, count: int, *facets: list[int]) -> list[Record]:
    scope = Scope(view.now, [[facet(Facet.SESSION, session_id)], *facets], [facet(Facet.EXCERPT)])
    return list(view.records(map(records.id_text, view.search.newest(scope, count))).values())
