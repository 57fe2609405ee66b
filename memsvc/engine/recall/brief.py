"""The Brief RPC: what an agent should know before it has a question."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from memsvc.api import records
from memsvc.api.context import CallContext
from memsvc.engine import filters
from memsvc.engine.core import Core
from memsvc.engine.recall import loader
from memsvc.engine.recall.budget import SECOND_BATCH, Budget, batches
from memsvc.engine.recall.handler import NOTHING_FITS, NOTHING_STORED
from memsvc.engine.recall.loader import LoadedRecord
from memsvc.engine.records import links
from memsvc.engine.records.to_proto import add_conflicts
from memsvc.engine.txn.read_view import ReadView
from memsvc.index.documents import Facet, facet
from memsvc.index.search import Scope
from memsvc.recall import passages
from memsvc.recall.ordering import are_copies
from memsvc.storage.base import EMPTY
from memsvc.text.cues import is_only_question
from memsvc.v1.memory_pb2 import BriefRequest, BriefResponse, RecallStats
from memsvc.v1.record_pb2 import LEVEL_FULL, Record

LONGEST = 300  # tokens: of a longer memory that is not pinned, the opening is enough
FEWEST_TOKENS = 6  # of most memories, which bounds how many ids are worth fetching
PAGE = 24  # records that are read at a time
MISSES = 8  # memories that do not fit, after which a section is full


class Section(NamedTuple):
    share: float  # of the room that the sections before it have left
    narrow: Callable[[Scope], Scope]
    order: Callable[[Record], Any]
    most_used: bool = False
    joins: bool = False  # it is sorted together with the section before


# Those that change least come first, and each is in an order that a new memory or a use upsets
# little. So two briefings share a long prefix.
SECTIONS = (
    Section(1, lambda scope: filters.having(scope, facet(Facet.PINNED)), lambda r: r.id),
    Section(0.5, lambda s: filters.having(s, facet(Facet.KEY_PREFIX, "")), lambda r: (r.key, r.id)),
    Section(0.4, lambda scope: replace(scope, level=LEVEL_FULL), lambda r: r.id, most_used=True),
    Section(0.7, lambda scope: filters.lacking(scope, facet(Facet.CAPTURED)), records.recency),
    Section(1, lambda scope: scope, records.recency, joins=True),
)


@dataclass
class _Chosen:
    loaded: LoadedRecord
    text: str
    tokens: int


def brief(core: Core, request: BriefRequest, call: CallContext) -> Iterator[BriefResponse]:
    view = core.acknowledged_view(core.namespace(request.namespace))
    scope, budget = filters.recall_scope(request, view.now), Budget.of(core, request)
    if view.head == EMPTY:
        yield BriefResponse(stats=RecallStats(tokenizer=budget.counter.name, note=NOTHING_STORED))
        return
    briefing = _Briefing(view, scope, budget, call)
    with call.stage("pack"):
        runs: list[list[_Chosen]] = []
        for section in SECTIONS:
            run = briefing.fill(section) + (runs.pop() if section.joins else [])
            runs.append(sorted(run, key=lambda each: section.order(each.loaded.record)))
    chosen = [each for run in runs for each in run]
    for batch in batches([each.loaded.size for each in chosen], SECOND_BATCH):
        call.check()
        message = BriefResponse()
        for each in chosen[batch]:
            memory = message.memories.add()
            memory.CopyFrom(each.loaded.memory())
            memory.text, memory.tokens = each.text, each.tokens
            memory.shortened = len(each.text) < len(each.loaded.text)
            add_conflicts(memory, each.loaded.record, briefing.linked)
        if batch.stop == len(chosen):
            message.stats.CopyFrom(briefing.stats())
        yield message


def _tells_nothing(record: Record) -> bool:
    is_question = records.is_captured(record) and is_only_question(records.text_of(record))
    return is_question or links.is_bare_answer(record)


class _Briefing:
    def __init__(self, view: ReadView, scope: Scope, budget: Budget, call: CallContext) -> None:
        self._view, self._scope, self._budget, self._call = view, scope, budget, call
        self._room, self._slots = budget.tokens, budget.most
        self._settled: set[str] = set()  # chosen, or stood in for
        self._missed: set[str] = set()
        self._by_text: dict[str, list[Record]] = {}
        self._repeats = 0
        self._followed: set[str] = set()
        self.linked: dict[str, Record] = {}  # the current memories that links lead to
        self._in_scope: set[str] = set()  # of those

    def fill(self, section: Section) -> list[_Chosen]:
        """The newest or most used of a section that fit its share."""
        room, slots = int(section.share * self._room), math.ceil(section.share * self._slots)
        limit = min(room // (FEWEST_TOKENS + self._budget.overhead), 2 * slots) + PAGE
        scope = section.narrow(self._scope)
        found = self._view.search.newest(
            scope, limit + len(self._settled), most_used=section.most_used
        )
        chosen: list[_Chosen] = []
        misses = 0
        for record in self._current(list(map(records.id_text, found))):
            if len(chosen) == slots or misses == MISSES:
                break
            if fitted := self._fitted(record, room):
                chosen.append(fitted)
                room -= (cost := fitted.tokens + self._budget.overhead)
                self._room -= cost
                self._settled.add(record.id)
                self._by_text.setdefault(records.text_of(record), []).append(record)
            else:
                misses += not record.pinned
                self._missed.add(record.id)
        self._slots -= len(chosen)
        return chosen

    def stats(self) -> RecallStats:
        returned, missed = self._budget.most - self._slots, len(self._missed - self._settled)
        note = NOTHING_FITS if missed else filters.why_nothing_passes(self._scope)
        return RecallStats(
            candidates=len(self._settled | self._missed),
            deduplicated=self._repeats,
            returned=returned,
            token_count=self._budget.tokens - self._room,
            tokenizer=self._budget.counter.name,
            did_not_fit=missed,
            note="" if returned else note,
        )

    def _current(self, ids: list[str]) -> Iterator[Record]:
        """These memories, with each repeat and each outdated fact replaced by what now holds."""
        ids = [each for each in ids if each not in self._settled]
        for start in range(0, len(ids), PAGE):
            self._call.check()
            self._follow(page := self._read(ids[start : start + PAGE]))
            for record in page:
                yield from self._standing_for(record)

    def _standing_for(self, record: Record) -> Iterator[Record]:
        if record.id in self._settled:
            return
        self._follow([record])
        conflicts = filter(None, map(self.linked.get, record.conflicts_with[:]))
        later = [each for each in conflicts if records.is_later(each, record)]
        covers = [self.linked[each] for each in record.covered_by[:] if each in self._in_scope]
        copies = self._by_text.get(records.text_of(record), ())
        is_copy = any(are_copies(record, each) for each in copies)
        self._repeats += bool(covers or is_copy)
        is_aside = not record.pinned and _tells_nothing(record)
        # A link may be wrong, so it never hides what is pinned: that comes marked instead.
        if (record.pinned or not later) and not (covers or is_copy or is_aside):
            yield record
        else:
            self._settled.add(record.id)
        for other in covers + later:
            if other.id in self._in_scope:
                yield from self._standing_for(other)

    def _follow(self, found: list[Record]) -> None:
        others = {each for r in found for each in (*r.conflicts_with[:], *r.covered_by[:])}
        if not (new := others - self._followed):
            return
        self._followed |= new
        search, numbers = self._view.search, list(map(records.id_number, new))
        current = search.select(Scope(self._scope.now, only_ids=numbers, as_of=self._scope.as_of))
        self.linked |= {each.id: each for each in self._read(list(map(records.id_text, current)))}
        in_scope = search.select(replace(self._scope, only_ids=numbers))
        self._in_scope |= self.linked.keys() & map(records.id_text, in_scope)

    def _read(self, ids: list[str]) -> list[Record]:
        found, as_of = list(self._view.records(ids).values()), self._scope.as_of
        if as_of is None:
            return found
        return [then.record for now in found if (then := loader.as_it_was(now, as_of))]

    def _fitted(self, record: Record, room: int) -> _Chosen | None:
        """Whole, or else its opening sentences."""
        count, room = self._budget.counter.count, room - self._budget.overhead
        aim = room if record.pinned else min(room, LONGEST)
        whole = records.text_of(record)
        text = whole[: max(aim, 1) * passages.CHARACTERS_A_TOKEN]
        if (tokens := count(text)) > aim or len(text) < len(whole):
            if tokens <= LONGEST and len(text) == len(whole) and not record.pinned:
                return None  # a short memory may mean something else without its end
            spans = passages.sentences(text)[: None if len(text) == len(whole) else -1]
            text = passages.passage(text, spans, 0, count, aim) if spans else ""
            tokens = count(text)
        is_sent = text and tokens <= aim
        return _Chosen(loader.of(record, tokens=tokens), text, max(tokens, 1)) if is_sent else None
