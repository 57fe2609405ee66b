"""The Recall handler: validates the request, and streams what the pipeline selects."""

import math
from collections.abc import Iterator, Sequence

from memsvc.api import limits, records, validation
from memsvc.api.context import CallContext
from memsvc.engine import filters
from memsvc.engine.core import Core
from memsvc.engine.recall.pipeline import RecallParams, RecallPipeline
from memsvc.engine.records.to_proto import add_conflicts
from memsvc.engine.txn.read_view import ReadView
from memsvc.recall.ordering import Candidate
from memsvc.recall.ranking import shares
from memsvc.recall.relevance import CLEAR
from memsvc.storage.base import EMPTY
from memsvc.v1.memory_pb2 import Explanation, RecallRequest, RecallResponse, RecallStats

# A gRPC message costs as much as ranking a dozen memories, so batches grow fast.
SECOND_BATCH = 16
BATCH_GROWTH = 4
MEMORY_EXTRA_BYTES = 1200  # the most that a memory with its explanation adds to its record's size

USED_SCORE = 0.001  # a memory that ranks this far below the best was sent only to fill the budget

NOTHING_STORED = "the namespace holds no memories"
NOTHING_IN_SCOPE = "no live memory passes the filters"
NOTHING_RELEVANT = "no memory reaches min_relevance"
NOTHING_FITS = "memories matched, but did not fit the budget; raise max_tokens"


def recall(core: Core, request: RecallRequest, call: CallContext) -> Iterator[RecallResponse]:
    view = core.acknowledged_view(core.namespace(request.namespace))
    params = _params(core, request, view.now)
    if view.head == EMPTY:
        yield RecallResponse(stats=RecallStats(tokenizer=params.counter.name, note=NOTHING_STORED))
        return

    pipeline = RecallPipeline(core, view, params, call)
    if best := pipeline.take_best():
        yield _message(core, view, pipeline, best, request.explain)
    with pipeline.turn(), call.stage("pack"):
        *batches, last = _batches(pipeline, pipeline.take_rest(), SECOND_BATCH if best else 1)
    for batch in batches:
        yield _message(core, view, pipeline, batch, request.explain)
        call.check()
    message = _message(core, view, pipeline, last, request.explain)
    message.stats.CopyFrom(_stats(pipeline, params))
    yield message


def _params(core: Core, request: RecallRequest, now: int) -> RecallParams:
    validation.text("query", request.query, limits.QUERY_BYTES)
    validation.between("max_tokens", request.max_tokens, 0, limits.BUDGET)
    validation.between("overhead_per_memory", request.overhead_per_memory, 0, limits.BUDGET)
    validation.between("max_results", request.max_results, 0, limits.INT32_MAX)
    validation.between("recency_weight", request.recency_weight, 0, 1)
    validation.between("min_relevance", request.min_relevance, 0, 1)
    has_weight = request.HasField("recency_weight")
    return RecallParams(
        text=request.query,
        scope=filters.recall_scope(request, now),
        budget=request.max_tokens or limits.DEFAULT_BUDGET,
        overhead=request.overhead_per_memory,
        most=request.max_results or limits.BUDGET,
        counter=core.counters.get(request.tokenizer),
        recency_weight=request.recency_weight if has_weight else limits.DEFAULT_RECENCY_WEIGHT,
        min_relevance=request.min_relevance,
    )


def _batches(
    pipeline: RecallPipeline, chosen: Sequence[Candidate], most: int
) -> list[list[Candidate]]:
    """At least one, for the stats to travel in."""
    batches: list[list[Candidate]] = [[]]
    filled = 0
    for candidate in chosen:
        size = pipeline.loaded[candidate.id].size + MEMORY_EXTRA_BYTES
        if batches[-1] and (len(batches[-1]) >= most or filled + size > limits.MESSAGE_BYTES):
            batches.append([])
            filled, most = 0, max(most * BATCH_GROWTH, SECOND_BATCH)
        batches[-1].append(candidate)
        filled += size
    return batches


def _message(
    core: Core, view: ReadView, pipeline: RecallPipeline, batch: Sequence[Candidate], explain: bool
) -> RecallResponse:
    linked = view.live(other for each in batch for other in each.conflicts)
    if (as_of := pipeline.params.scope.as_of) is not None:
        linked = {i: other for i, other in linked.items() if records.first_occurred(other) <= as_of}
    message = RecallResponse()
    memories, used = message.memories, []
    for candidate in batch:
        memory = memories.add()
        memory.CopyFrom(pipeline.loaded[candidate.id].memory())
        memory.relevance, memory.tokens = candidate.relevance, candidate.tokens
        if candidate.shortened:
            memory.text, memory.shortened = candidate.text, True
        if candidate.conflicts:
            add_conflicts(memory, candidate.record, linked)
        if explain:
            memory.explanation.CopyFrom(_explanation(pipeline, candidate))
        if candidate.relevance >= CLEAR and pipeline.relative_score(candidate) >= USED_SCORE:
            used.append(candidate.id)
    core.usage.add(view.namespace, used)
    return message


def _explanation(pipeline: RecallPipeline, candidate: Candidate) -> Explanation:
    score = pipeline.relative_score(candidate)
    if math.isinf(candidate.lift):  # search missed it, so its link is all that speaks for it
        return Explanation(score=score, signals={"conflict": score})
    parts = {name: float(part[candidate.place]) for name, part in pipeline.ranking.parts.items()}
    parts |= {"diversity": -candidate.crowding, "conflict": candidate.lift}
    return Explanation(score=score, signals=shares(parts, score))


def _stats(pipeline: RecallPipeline, params: RecallParams) -> RecallStats:
    ranked, relevant = len(pipeline.ranking.pool.ids), len(pipeline.ranking.order)
    returned = len(pipeline.taken)
    note = NOTHING_FITS if relevant else NOTHING_RELEVANT if ranked else NOTHING_IN_SCOPE
    return RecallStats(
        candidates=ranked,
        deduplicated=pipeline.repeats,
        returned=returned,
        token_count=params.budget - pipeline.room,
        tokenizer=params.counter.name,
        did_not_fit=max(relevant - pipeline.folded - returned, 0) if returned < params.most else 0,
        note="" if returned else note,
    )
