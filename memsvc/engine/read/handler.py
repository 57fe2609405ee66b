"""The Recall handler: validates the request, and streams what its pipelines select."""

import math
from collections.abc import Iterator, Sequence

from memsvc.api import records
from memsvc.api.context import CallContext
from memsvc.engine import filters
from memsvc.engine.core import Core
from memsvc.engine.read.joint import Hit, JointRecall, candidates_of
from memsvc.engine.read.namespaces import Namespaces
from memsvc.engine.read.params import SECOND_BATCH, RecallParams, batches
from memsvc.engine.records.masking import mask, talks_of
from memsvc.engine.records.to_proto import add_conflicts, fill_memory
from memsvc.ranking.ranking import shares
from memsvc.ranking.relevance import USED
from memsvc.v1.memory_pb2 import Explanation, RecallRequest, RecallResponse, RecallStats

# A memory that scores below this fraction of the best only fills the budget, and does not count as
# used.
USED_SCORE = 0.001

NOTHING_STORED = "the namespace holds no memories"
NOTHING_RELEVANT = "no memory reaches min_relevance"
NOTHING_FITS = "memories matched, but did not fit the budget; raise max_tokens"


def recall(core: Core, request: RecallRequest, call: CallContext) -> Iterator[RecallResponse]:
    home, views, denied = Namespaces.of(core, request, call)
    params = RecallParams.of(core, request, home.now)
    stats = RecallStats(tokenizer=params.budget.counter.name, denied_namespaces=denied)
    if not views:
        stats.note = NOTHING_STORED
        yield RecallResponse(stats=stats)
        return

    joint = JointRecall(core, views, params, call)
    best = joint.take_best()
    has_begun = bool(best) and not request.oldest_first
    if has_begun:
        yield _message(core, joint, best, request)
    with call.stage("pack"):
        rest = joint.take_rest()
    if request.oldest_first:
        rest = sorted(best + rest, key=_time)
    sizes = [h.candidate.record.ByteSize() + len(h.candidate.brackets.encode()) for h in rest]
    *earlier, last = batches(sizes, SECOND_BATCH if has_begun else 1)
    for batch in earlier:
        yield _message(core, joint, rest[batch], request)
        call.check()
    message = _message(core, joint, rest[last], request)
    _count(stats, joint)
    message.stats.CopyFrom(stats)
    yield message


def _time(hit: Hit) -> tuple[int, str]:
    """The sort key for `oldest_first`: `occurred_at`, then the id, which grows with each write."""
    return records.last_occurred(hit.candidate.record), hit.candidate.id


def _message(
    core: Core, joint: JointRecall, batch: Sequence[Hit], request: RecallRequest
) -> RecallResponse:
    linked = {}
    for source in joint.sources:
        view, own = source.view, candidates_of(source, batch)
        live = view.live(other for each in own for other in each.conflicts)
        if (as_of := joint.params.scope.as_of) is not None:
            live = {i: other for i, other in live.items() if records.first_occurred(other) <= as_of}
        linked[source] = live
        if not joint.params.peek:
            used = candidates_of(source, list(filter(_is_used, batch)))
            core.usage.add(view.namespace, [each.id for each in used])
    talks = talks_of(hit.candidate.record for hit in batch) if request.mask_secrets else {}
    message = RecallResponse()
    for hit in batch:
        candidate, memory = hit.candidate, message.memories.add()
        fill_memory(memory, candidate.record)
        memory.relevance, memory.tokens = candidate.relevance, candidate.tokens
        if request.also_read:
            memory.namespace = hit.source.view.namespace
        if candidate.shortened or candidate.brackets:
            memory.text, memory.shortened = candidate.text + candidate.brackets, candidate.shortened
        if candidate.conflicts:
            add_conflicts(memory, candidate.record, linked[hit.source])
        if request.mask_secrets:
            mask(memory, candidate.record, talks, joint.params.budget.counter.count)
        if request.explain:
            memory.explanation.CopyFrom(_explanation(hit))
    return message


def _is_used(hit: Hit) -> bool:
    return hit.candidate.relevance >= USED and hit.score >= USED_SCORE


def _explanation(hit: Hit) -> Explanation:
    candidate, score, ranking = hit.candidate, hit.score, hit.ranking
    if math.isinf(candidate.lift):  # search missed it, so its whole score comes from a link
        return Explanation(
            score=score, signals={candidate.lifted_by: score}, lent_by=candidate.lent_by
        )
    parts = {name: float(part[candidate.place]) for name, part in ranking.parts.items()}
    parts |= {"diversity": -candidate.crowding, candidate.lifted_by: candidate.lift}
    points = {name: part for name, part in parts.items() if part}
    return Explanation(
        score=score, signals=shares(parts, score), points=points, lent_by=candidate.lent_by
    )


def _count(stats: RecallStats, joint: JointRecall) -> None:
    """Fill in the stats of a finished recall, with a note on the reason if it returned nothing."""
    stats.returned, stats.token_count = len(joint.taken), joint.token_count
    stats.deduplicated, stats.below_min_relevance = joint.copies, joint.too_weak
    left_out, relevant = joint.crowded_out, 0
    for pipeline in (source.pipeline for source in joint.sources):
        ranked, order = len(pipeline.ranking.ids), pipeline.candidates.order
        brought = {each.place for each in pipeline.taken}.difference(order.tolist())
        stats.candidates += ranked
        stats.deduplicated += pipeline.repeats
        stats.below_min_relevance += ranked - len(order) - len(brought)
        left_out += pipeline.did_not_fit
        relevant += len(order)
    if stats.returned < joint.params.budget.most:
        stats.did_not_fit = left_out
    if not stats.candidates:
        stats.note = filters.why_nothing_passes(joint.params.scope)
    elif not stats.returned:
        stats.note = NOTHING_FITS if relevant else NOTHING_RELEVANT
