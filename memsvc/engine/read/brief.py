"""The Brief RPC: what an agent should know before it has a question."""

from collections.abc import Iterator

from memsvc.api import limits, records
from memsvc.api.context import CallContext
from memsvc.engine import filters
from memsvc.engine.core import Core
from memsvc.engine.read.handler import NOTHING_FITS, NOTHING_STORED
from memsvc.engine.read.joint_briefing import cost_of, parts_of
from memsvc.engine.read.namespaces import Namespaces
from memsvc.engine.read.params import SECOND_BATCH, Budget, batches
from memsvc.engine.records.masking import mask, talks_of
from memsvc.engine.records.to_proto import add_conflicts, fill_memory
from memsvc.v1.memory_pb2 import BriefRequest, BriefResponse, RecallStats

ONLY_TALK = "no memory is a statement, stored on purpose or from a recent session; use Recall"


def brief(core: Core, request: BriefRequest, call: CallContext) -> Iterator[BriefResponse]:
    home, views, denied = Namespaces.of(core, request, call)
    scope, budget = filters.recall_scope(request, home.now), Budget.of(core, request)
    stats = RecallStats(tokenizer=budget.counter.name, denied_namespaces=denied)
    if not views:
        stats.note = NOTHING_STORED
        yield BriefResponse(stats=stats)
        return
    with call.stage("pack"):
        parts = parts_of(views, home, scope, budget, call)
    lines = [(part, line) for part in parts for line in part.lines]
    lines.sort(key=lambda pair: pair[1].section)
    for part in parts:
        stats.did_not_fit += part.briefing.left_out()
        stats.deduplicated += part.briefing.repeats
        stats.token_count += cost_of(part.lines, budget)
    stats.returned, stats.candidates = len(lines), len(lines) + stats.did_not_fit
    if not lines and stats.did_not_fit:
        stats.note = NOTHING_FITS
    elif not lines:
        has_talk = any(view.search.select(scope, limit=1) for view in views)
        stats.note = ONLY_TALK if has_talk else filters.why_nothing_passes(scope)
    sizes = [line.record.ByteSize() + len(line.text.encode()) for _, line in lines]
    talks = talks_of(line.record for _, line in lines)
    for batch in batches(sizes, SECOND_BATCH):
        call.check()
        message = BriefResponse()
        for part, line in lines[batch]:
            memory = message.memories.add()
            fill_memory(memory, line.record)
            memory.text, memory.tokens, memory.shortened = line.text, line.tokens, line.shortened
            memory.section = line.section
            memory.turn_ids.extend(records.turn_ids(line.record)[: limits.STATEMENT_LINKS])
            if request.also_read:
                memory.namespace = part.namespace
            mask(memory, line.record, talks, budget.counter.count)
            add_conflicts(memory, line.record, part.briefing.reader.linked)
        if batch.stop == len(lines):
            message.stats.CopyFrom(stats)
        yield message
