"""The Recall handler: validates the request, and streams what the pipeline selects."""

import math
from collections.abc import Iterator, Sequence

from memsvc.api import records
from memsvc.api.context import CallContext
from memsvc.engine import filters
from memsvc.engine.core import Core
from memsvc.engine.read.params import SECOND_BATCH, RecallParams, batches
from memsvc.engine.read.pipeline import RecallPipeline
from memsvc.engine.records.masking import mask
from memsvc.engine.records.to_proto import add_conflicts, fill_memory
from memsvc.engine.txn.read_view import ReadView
from memsvc.ranking.ordering import Candidate
from memsvc.ranking.ranking import shares
from memsvc.ranking.relevance import USED
from memsvc.storage.base import EMPTY
from memsvc.v1.memory_pb2 import Explanation, RecallRequest, RecallResponse, RecallStats

USED_SCORE = 0.001  # a memory that ranks this far below the best was sent only to fill the budget

NOTHING_STORED = "the namespace holds no memories"
NOTHING_RELEVANT = "no memory reaches min_relevance"
NOTHING_FITS = "memories matched, but did not fit the budget; raise max_tokens"


def recall(core: Core, request: RecallRequest, call: CallContext) -> Iterator[RecallResponse]:
    view = core.acknowledged_view(core.namespace(request.namespace))
    params = RecallParams.of(core, request, view.now)
    if view.head == EMPTY:
        yield RecallResponse(
            stats=RecallStats(tokenizer=params.budget.counter.name, note=NOTHING_STORED)
        )
        return

    pipeline = RecallPipeline(core, view, params, call)
    if best := pipeline.take_best():
        yield _message(core, view, pipeline, best, request)
    with call.stage("pack"):
        rest = pipeline.take_rest()
    sizes = [each.record.ByteSize() + len(each.brackets.encode()) for each in rest]
    *earlier, last = batches(sizes, SECOND_BATCH if best else 1)
    for batch in earlier:
        yield _message(core, view, pipeline, rest[batch], request)
        call.check()
    message = _message(core, view, pipeline, rest[last], request)
    message.stats.CopyFrom(_stats(pipeline, params))
    yield message


def _message(
    core: Core,
    view: ReadView,
    pipeline: RecallPipeline,
    batch: Sequence[Candidate],
    request: RecallRequest,
) -> RecallResponse:
    linked = view.live(other for each in batch for other in each.conflicts)
    if (as_of := pipeline.params.scope.as_of) is not None:
        linked = {i: other for i, other in linked.items() if records.first_occurred(other) <= as_of}
    message = RecallResponse()
    memories, used = message.memories, []
    for candidate in batch:
        memory = memories.add()
        fill_memory(memory, candidate.record)
        memory.relevance, memory.tokens = candidate.relevance, candidate.tokens
        if candidate.shortened or candidate.brackets:
            memory.text, memory.shortened = candidate.text + candidate.brackets, candidate.shortened
        if candidate.conflicts:
            add_conflicts(memory, candidate.record, linked)
        if request.mask_secrets:
            mask(memory, candidate.record, pipeline.params.budget.counter.count)
        if request.explain:
            memory.explanation.CopyFrom(_explanation(pipeline, candidate))
        if candidate.relevance >= USED and pipeline.relative_score(candidate) >= USED_SCORE:
            used.append(candidate.id)
    if not pipeline.params.peek:
        core.usage.add(view.namespace, used)
    return message


def _explanation(pipeline: RecallPipeline, candidate: Candidate) -> Explanation:
    score = pipeline.relative_score(candidate)
    if math.isinf(candidate.lift):  # search missed it, so its link is all that speaks for it
        return Explanation(score=score, signals={candidate.lifted_by: score})
    parts = {name: float(part[candidate.place]) for name, part in pipeline.ranking.parts.items()}
    parts |= {"diversity": -candidate.crowding, candidate.lifted_by: candidate.lift}
    return Explanation(score=score, signals=shares(parts, score))


def _stats(pipeline: RecallPipeline, params: RecallParams) -> RecallStats:
    ranking, order, budget = pipeline.ranking, pipeline.candidates.order, params.budget
    ranked, relevant, returned = len(ranking.ids), len(order), len(pipeline.taken)
    note = NOTHING_FITS if relevant else NOTHING_RELEVANT
    brought = {each.place for each in pipeline.taken}.difference(order.tolist())
    return RecallStats(
        candidates=ranked,
        deduplicated=pipeline.repeats,
        returned=returned,
        token_count=budget.tokens - pipeline.room,
        tokenizer=budget.counter.name,
        did_not_fit=max(relevant - pipeline.folded - returned, 0) if returned < budget.most else 0,
        below_min_relevance=ranked - relevant - len(brought),
        note="" if returned else note if ranked else filters.why_nothing_passes(params.scope),
    )
