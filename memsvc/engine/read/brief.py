"""The Brief RPC: what an agent should know before it has a question."""

from collections.abc import Iterator

from memsvc.api.context import CallContext
from memsvc.engine import filters
from memsvc.engine.core import Core
from memsvc.engine.read.briefing import Briefing
from memsvc.engine.read.handler import NOTHING_FITS, NOTHING_STORED
from memsvc.engine.read.params import SECOND_BATCH, Budget, batches
from memsvc.engine.records.masking import mask
from memsvc.engine.records.to_proto import add_conflicts, fill_memory
from memsvc.storage.base import EMPTY
from memsvc.v1.memory_pb2 import BriefRequest, BriefResponse, RecallStats

ONLY_TALK = "no memory is a statement, stored on purpose or from a recent session; use Recall"


def brief(core: Core, request: BriefRequest, call: CallContext) -> Iterator[BriefResponse]:
    view = core.acknowledged_view(core.namespace(request.namespace))
    scope, budget = filters.recall_scope(request, view.now), Budget.of(core, request)
    stats = RecallStats(tokenizer=budget.counter.name)
    if view.head == EMPTY:
        stats.note = NOTHING_STORED
        yield BriefResponse(stats=stats)
        return
    briefing = Briefing(view, scope, budget, call)
    with call.stage("pack"):
        lines = briefing.lines()
    stats.returned, stats.did_not_fit = len(lines), briefing.left_out()
    stats.candidates, stats.deduplicated = len(lines) + stats.did_not_fit, briefing.repeats
    stats.token_count = sum(line.tokens + budget.overhead for line in lines)
    if not lines and stats.did_not_fit:
        stats.note = NOTHING_FITS
    elif not lines:
        has_talk = view.search.select(scope, limit=1)
        stats.note = ONLY_TALK if has_talk else filters.why_nothing_passes(scope)
    sizes = [line.record.ByteSize() + len(line.text.encode()) for line in lines]
    for batch in batches(sizes, SECOND_BATCH):
        call.check()
        message = BriefResponse()
        for line in lines[batch]:
            memory = message.memories.add()
            fill_memory(memory, line.record)
            memory.text, memory.tokens, memory.shortened = line.text, line.tokens, line.shortened
            memory.section = line.section
            mask(memory, line.record, budget.counter.count)
            add_conflicts(memory, line.record, briefing.reader.linked)
        if batch.stop == len(lines):
            message.stats.CopyFrom(stats)
        yield message
