"""The Rewind RPC: removes the memories of messages that were edited or regenerated in a chat."""

import copy
from collections.abc import Sequence
from functools import partial

from memsvc.api import limits, records, validation
from memsvc.api.context import CallContext
from memsvc.engine import screening
from memsvc.engine.core import Core
from memsvc.engine.embeddings import Embeddings
from memsvc.engine.filters import having
from memsvc.engine.records import edits, history
from memsvc.engine.remember import ledger, redaction, trail
from memsvc.engine.remember.messages import Said, spoken
from memsvc.engine.remember.trail import MATCHED, Step
from memsvc.engine.txn.write_txn import WriteTxn
from memsvc.engine.write.erasure import Eraser
from memsvc.errors import InvalidArgument
from memsvc.index.documents import Facet, facet
from memsvc.index.search import Scope
from memsvc.text.secrets.screen import Screen
from memsvc.v1.memory_pb2 import RememberRequest, RewindRequest, RewindResponse
from memsvc.v1.record_pb2 import Witness


def rewind(core: Core, request: RewindRequest, call: CallContext) -> RewindResponse:
    namespace, session_id = core.namespace(request.namespace), request.session_id
    validation.text("session_id", session_id, limits.NAME_BYTES)
    if bool(request.messages) == bool(request.history):
        raise InvalidArgument("messages: give either these, or history")
    given = request.messages or request.history
    validation.count("messages" if request.messages else "history", given, limits.MESSAGES)

    def holds(sort: str, *name: str) -> bool:
        return screening.holds(core.view(namespace), sort, *name)

    screen = Screen(screening.capture_policy(core.settings), call.check, holds)
    said = redaction.redacted(spoken(RememberRequest(messages=given), screen, call), screen)
    find = _named if request.messages else _left_behind
    embeddings = Embeddings(core, call)

    def decide(txn: WriteTxn) -> RewindResponse:
        steps = trail.read(txn.view, session_id)
        places = find(steps, said)
        gone = [steps[at] for at in places]
        kept = [step for at, step in enumerate(steps) if at not in places]
        if gone:
            trail.write(txn, session_id, kept)
            _unmark(txn, session_id, gone)
            _erase(txn, session_id, gone, kept, embeddings)
        return RewindResponse(rewound=len(gone), total_memories=txn.total_memories())

    view = core.view(namespace)
    if not find(trail.read(view, session_id), said):  # the usual case: nothing to write
        return RewindResponse(total_memories=view.search.count(view.now))
    return core.mutate(namespace, request, RewindResponse, decide, call)


def _named(steps: Sequence[Step], messages: Sequence[Said]) -> set[int]:
    """The indices of these messages in the trail. An undated one matches its latest occurrence."""
    places: set[int] = set()
    for said in messages:
        digest, is_timed = trail.digest_of(said), said.message.HasField("occurred_at")
        alike = (at for at, step in enumerate(steps) if step.digest == digest and at not in places)
        places.update([at for at in alike if not is_timed or steps[at].mark == said.mark][-1:])
    return places


def _left_behind(steps: Sequence[Step], messages: Sequence[Said]) -> set[int]:
    """The indices of the trail's messages that the given history has abandoned.

    The history ends with a prompt. If the trail is A B C D and the history is A B E, then C and D
    were abandoned. The branch must start where an earlier request ended, so that few-shot examples
    which open every request are not taken for a branch. If the last prompt is just sent again, its
    earlier answer was abandoned.
    """
    if not messages or messages[-1].turn.is_assistant:
        return set()
    *before, prompt = map(trail.digest_of, messages[-MATCHED - 1 :])
    digests = [step.digest for step in steps]
    fitting = [at for at in range(len(steps) + 1) if digests[:at][-MATCHED:] == before]
    if start := max((at for at in fitting if at and steps[at - 1].ended_request), default=0):
        is_asked_again = digests[start : start + 1] == [prompt]
        return set(range(start + 1 if is_asked_again else start, len(steps)))
    prompts = [at for at, step in enumerate(steps) if not step.is_assistant]
    if prompts and prompts[-1] in fitting and digests[prompts[-1]] == prompt:
        return set(range(prompts[-1] + 1, len(steps)))
    return set()


def _is_rewound(gone: Sequence[Step], kept: Sequence[Step], memory_id: str, moment: int) -> bool:
    """True if the memory's sighting at `moment` came from a message that is being removed.

    `gone` has the trail's steps for those messages, and `kept` the others. A sighting that could
    have come from either is kept.
    """
    gone, kept = ([s for s in each if s.first_us <= moment <= s.last_us] for each in (gone, kept))
    if kept:
        key = records.id_key(memory_id)
        gone, kept = ([s for s in each if s.first_id <= key <= s.last_id] for each in (gone, kept))
    return bool(gone) and not kept


def _unmark(txn: WriteTxn, session_id: str, gone: Sequence[Step]) -> None:
    """Remove these messages from the ledger, so that Remember stores them if they come again.

    After a Forget in the session they stay, since they may hold forgotten text.
    """
    had, marks = ledger.read(txn.view, session_id), {step.mark for step in gone}
    if ledger.FORGOTTEN not in had.marks:
        ledger.write(txn, session_id, had._replace(marks=[m for m in had.marks if m not in marks]))


def _erase(
    txn: WriteTxn,
    session_id: str,
    gone: Sequence[Step],
    kept: Sequence[Step],
    embeddings: Embeddings,
) -> None:
    """Remove the session's captured sightings of these messages, and the copies of their words."""

    def is_meant(memory_id: str, sighting: Witness) -> bool:
        is_own = sighting.captured and sighting.session_id == session_id
        return is_own and _is_rewound(gone, kept, memory_id, sighting.last_us)

    def goes(memory_id: str, sighting: Witness) -> bool:
        is_first_gone = _is_rewound(gone, kept, memory_id, sighting.first_us)
        return is_first_gone and is_meant(memory_id, sighting)

    eraser = Eraser(txn, embeddings)
    unpinned = Scope(txn.now, without=[facet(Facet.PINNED)], history=True)
    for record in txn.select(having(unpinned, facet(Facet.SESSION, session_id))):
        if any(is_meant(record.id, each) for each in records.all_sightings(record)):
            earlier = copy.copy(record)
            for each in records.all_sightings(earlier):
                # Only the sighting's latest write is rewound, so keep its first.
                if is_meant(record.id, each) and not goes(record.id, each):
                    each.last_us, each.count = each.first_us, max(each.count - 1, 1)
            eraser.keep_only(record, edits.without(earlier, partial(goes, record.id)))
    eraser.erase_copies(unpinned)
    history.close_gaps(txn, {i: old for i, old in eraser.before.items() if txn.get(i) is None})
    txn.erased.update(eraser.before)
