"""Recall: checks the request, and streams what `Selection` takes."""

from collections.abc import Iterator, Sequence

from memsvc.api import limits, validation
from memsvc.api.context import Call
from memsvc.engine import filters
from memsvc.engine.core import Core
from memsvc.engine.recall.pipeline import Selection, Wish
from memsvc.engine.txn.read_view import View
from memsvc.recall.ordering import Candidate
from memsvc.recall.ranking import shares
from memsvc.recall.relevance import CLEAR
from memsvc.storage.base import EMPTY
from memsvc.v1.memory_pb2 import Explanation, RecallRequest, RecallResponse, RecallStats

# A gRPC message costs as much as ranking a dozen memories, so batches grow fast.
SECOND_BATCH = 16
BATCH_GROWTH = 4
MEMORY_EXTRA_BYTES = 1000  # the most that a memory with its explanation adds to its record's size

USED_SCORE = 0.001  # a memory that ranks this far below the best was sent only to fill the budget

NOTHING_STORED = "the namespace holds no memories"
NOTHING_IN_SCOPE = "no live memory passes the filters"
NOTHING_RELEVANT = "no memory reaches min_relevance"
NOTHING_FITS = "memories matched, but did not fit the budget; raise max_tokens"


def recall(core: Core, request: RecallRequest, call: Call) -> Iterator[RecallResponse]:
    view = core.acknowledged_view(core.namespace(request.namespace))
    wish = _wish(core, request, view.now)
    if view.head == EMPTY:
        yield RecallResponse(stats=RecallStats(tokenizer=wish.counter.name, note=NOTHING_STORED))
        return

    selection = Selection(core, view, wish, call)
    if best := selection.take_best():
        yield _message(core, view, selection, best, request.explain)
    with selection.turn(), call.stage("pack"):
        *batches, last = _batches(selection, selection.take_rest(), SECOND_BATCH if best else 1)
    for batch in batches:
        yield _message(core, view, selection, batch, request.explain)
        call.check()
    message = _message(core, view, selection, last, request.explain)
    message.stats.CopyFrom(_stats(selection, wish))
    yield message


def _wish(core: Core, request: RecallRequest, now: int) -> Wish:
    validation.text("query", request.query, limits.QUERY_BYTES)
    validation.between("max_tokens", request.max_tokens, 0, limits.BUDGET)
    validation.between("overhead_per_memory", request.overhead_per_memory, 0, limits.BUDGET)
    validation.between("max_results", request.max_results, 0, limits.INT32_MAX)
    validation.between("recency_weight", request.recency_weight, 0, 1)
    validation.between("min_relevance", request.min_relevance, 0, 1)
    has_weight = request.HasField("recency_weight")
    return Wish(
        text=request.query,
        scope=filters.recall_scope(request, now),
        budget=request.max_tokens or limits.DEFAULT_BUDGET,
        overhead=request.overhead_per_memory,
        most=request.max_results or limits.BUDGET,
        counter=core.counters.get(request.tokenizer),
        recency_weight=request.recency_weight if has_weight else limits.DEFAULT_RECENCY_WEIGHT,
        min_relevance=request.min_relevance,
    )


def _batches(selection: Selection, chosen: Sequence[Candidate], most: int) -> list[list[Candidate]]:
    """At least one, for the stats to travel in."""
    batches: list[list[Candidate]] = [[]]
    filled = 0
    for candidate in chosen:
        size = selection.loaded[candidate.id].size + MEMORY_EXTRA_BYTES
        if batches[-1] and (len(batches[-1]) >= most or filled + size > limits.MESSAGE_BYTES):
            batches.append([])
            filled, most = 0, max(most * BATCH_GROWTH, SECOND_BATCH)
        batches[-1].append(candidate)
        filled += size
    return batches


def _message(
    core: Core, view: View, selection: Selection, batch: Sequence[Candidate], explain: bool
) -> RecallResponse:
    live = view.live_ids(rival for each in batch for rival in each.rivals)
    message = RecallResponse()
    memories, used = message.memories, []
    for candidate in batch:
        memory = memories.add()
        memory.CopyFrom(selection.loaded[candidate.id].memory())
        memory.relevance, memory.tokens = candidate.relevance, candidate.tokens
        if candidate.shortened:
            memory.text, memory.shortened = candidate.text, True
        if candidate.rivals:
            memory.conflicts_with.extend(rival for rival in candidate.rivals if rival in live)
        if explain:
            memory.explanation.CopyFrom(_explanation(selection, candidate))
        if candidate.relevance >= CLEAR and selection.score(candidate) >= USED_SCORE:
            used.append(candidate.id)
    core.references.add(view.namespace, used)
    return message


def _explanation(selection: Selection, candidate: Candidate) -> Explanation:
    parts = {name: float(part[candidate.place]) for name, part in selection.ranking.parts.items()}
    parts |= {"diversity": -candidate.crowding, "conflict": candidate.lift}
    score = selection.score(candidate)
    return Explanation(score=score, signals=shares(parts, score))


def _stats(selection: Selection, wish: Wish) -> RecallStats:
    ranked, relevant = len(selection.ranking.pool.ids), len(selection.ranking.order)
    returned = len(selection.taken)
    note = NOTHING_FITS if relevant else NOTHING_RELEVANT if ranked else NOTHING_IN_SCOPE
    return RecallStats(
        candidates=ranked,
        deduplicated=selection.repeats,
        returned=returned,
        token_count=wish.budget - selection.room,
        tokenizer=wish.counter.name,
        did_not_fit=max(relevant - selection.folded - returned, 0) if returned < wish.most else 0,
        note="" if returned else note,
    )
