"""The Brief RPC: what an agent should know before it has a question."""

import math
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from memsvc.api import records
from memsvc.api.context import CallContext
from memsvc.capture.noise import is_passing
from memsvc.engine import filters
from memsvc.engine.core import Core
from memsvc.engine.read import loader
from memsvc.engine.read.budget import SECOND_BATCH, Budget, batches
from memsvc.engine.read.candidates import LINKS_FOLLOWED
from memsvc.engine.read.handler import NOTHING_FITS, NOTHING_STORED
from memsvc.engine.records import links
from memsvc.engine.records.to_proto import add_conflicts, fill_memory
from memsvc.engine.txn.read_view import ReadView
from memsvc.index.documents import Facet, facet
from memsvc.index.search import Scope
from memsvc.ranking import passages
from memsvc.ranking.ordering import are_copies, is_hidden_by
from memsvc.storage.base import EMPTY
from memsvc.text.cues import Cue, cues_in
from memsvc.v1.memory_pb2 import BriefRequest, BriefResponse, RecallStats
from memsvc.v1.record_pb2 import LEVEL_FULL, Record

LONGEST = 300  # tokens: of a longer memory that is not pinned, the opening is enough
FEWEST_TOKENS = 6  # of most memories, which bounds how many ids are worth fetching
PAGE = 24  # records that are read at a time
SPARE = 100  # more ids are fetched, for the repeats and for those that do not fit
FULL = 40  # tokens: with less room, the first memory that does not fit ends a section
SLACK = 0.2  # of the most recent, at most, are given up for a stable start


class Section(NamedTuple):
    share: float  # of the room that the sections before it have left
    narrow: Callable[[Scope], Scope]
    most_used: bool = False
    whole: bool = False  # it takes no memory that would have to be cut


class Run(NamedTuple):
    """Sections that are sorted together."""

    order: Callable[[Record], Any]
    sections: tuple[Section, ...]


def _having(*wanted: Any) -> Callable[[Scope], Scope]:
    return lambda scope: filters.having(scope, facet(*wanted))


# What changes least comes first, and each run is in an order that a new memory or a use upsets
# little. So two briefings share a long prefix.
PINNED = Run(
    lambda record: record.id,
    (Section(1, _having(Facet.PINNED), whole=True), Section(0.75, _having(Facet.PINNED))),
)
KEYED = Run(lambda record: (record.key, record.id), (Section(0.5, _having(Facet.KEY_PREFIX, "")),))
USED = Run(
    lambda record: record.id,
    (Section(0.4, lambda scope: replace(scope, level=LEVEL_FULL), most_used=True),),
)
RECENT = Run(
    records.recency,
    (
        Section(0.7, lambda scope: filters.lacking(scope, facet(Facet.CAPTURED))),
        Section(0.7, lambda s: _having(Facet.CAPTURED)(_having(Facet.CUE, Cue.LASTING)(s))),
        Section(1, lambda scope: scope),
    ),
)


@dataclass
class _Chosen:
    record: Record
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
        chosen = [each for run in (PINNED, KEYED, USED) for each in briefing.take(run)]
        chosen += briefing.anchored(briefing.take(RECENT))
    for batch in batches([each.record.ByteSize() for each in chosen], SECOND_BATCH):
        call.check()
        message = BriefResponse()
        for each in chosen[batch]:
            memory = message.memories.add()
            fill_memory(memory, each.record)
            memory.text, memory.tokens = each.text, each.tokens
            memory.shortened = len(each.text) < len(records.text_of(each.record))
            add_conflicts(memory, each.record, briefing.linked)
        if batch.stop == len(chosen):
            message.stats.CopyFrom(briefing.stats())
        yield message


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

    def take(self, run: Run) -> list[_Chosen]:
        chosen = [each for section in run.sections for each in self._fill(section)]
        return sorted(chosen, key=lambda each: run.order(each.record))

    def anchored(self, recent: list[_Chosen]) -> list[_Chosen]:
        """If each new memory pushed the oldest out, the first line would differ every time.

        So a full run starts at the lowest hash among its oldest, which stays that for a while.
        """
        captured = [each for each in recent if records.is_captured(each.record)]
        talk = [each for each in captured if Cue.LASTING not in cues_in(each.text)]
        sliding = talk or captured or recent
        oldest = sliding[: int(SLACK * len(sliding))] if self._missed - self._settled else []
        hashes = [zlib.crc32(each.record.id.encode()) for each in oldest]
        dropped = oldest[: hashes.index(min(hashes))] if hashes and self._slots else []
        self._room += sum(each.tokens + self._budget.overhead for each in dropped)
        self._slots += len(dropped)
        ids = {each.record.id for each in dropped}
        return [each for each in recent if each.record.id not in ids]

    def _fill(self, section: Section) -> list[_Chosen]:
        """The newest or most used of a section that fit its share."""
        room, slots = int(section.share * self._room), math.ceil(section.share * self._slots)
        limit = min(room // (FEWEST_TOKENS + self._budget.overhead), 2 * slots) + SPARE
        found = self._view.search.newest(
            section.narrow(self._scope), limit + len(self._settled), most_used=section.most_used
        )
        chosen: list[_Chosen] = []
        for record in self._current(list(map(records.id_text, found))):
            if len(chosen) == slots:
                break
            if fitted := self._fitted(record, room, whole=section.whole):
                chosen.append(fitted)
                room -= (cost := fitted.tokens + self._budget.overhead)
                self._room -= cost
                self._settled.add(record.id)
                self._by_text.setdefault(records.text_of(record), []).append(record)
                continue
            self._missed.add(record.id)
            if chosen and room < FULL + self._budget.overhead and not record.pinned:
                break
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

    def _standing_for(self, record: Record, depth: int = 0) -> Iterator[Record]:
        if record.id in self._settled or depth > LINKS_FOLLOWED:
            return
        self._follow([record])
        conflicts = (self.linked[i] for i in record.conflicts_with[:] if i in self._in_scope)
        later = [each for each in conflicts if records.is_later(each, record)]
        covers = [self.linked[each] for each in record.covered_by[:] if each in self._in_scope]
        text, captured = records.text_of(record), records.is_captured(record)
        is_copy = any(are_copies(record, each) for each in self._by_text.get(text, ()))
        self._repeats += bool(covers or is_copy)
        is_hidden = later and is_hidden_by(
            text,
            pinned=record.pinned,
            captured=captured,
            later_captured=all(map(records.is_captured, later)),
        )
        if covers or is_copy or is_hidden or (captured and is_passing(text)):
            self._settled.add(record.id)
        elif record.pinned or not links.is_bare_answer(record):
            yield record
        elif record.question_id in self._in_scope:
            yield from self._standing_for(self.linked[record.question_id], depth + 1)
            if record.question_id in self._settled:
                yield record
        for other in covers + later:
            yield from self._standing_for(other, depth + 1)

    def _follow(self, found: list[Record]) -> None:
        others = {each for r in found for each in (*r.conflicts_with[:], *r.covered_by[:])}
        others |= {record.question_id for record in found} - {""}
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
        return [then for now in found if (then := loader.as_it_was(now, as_of))]

    def _fitted(self, record: Record, room: int, *, whole: bool) -> _Chosen | None:
        """As it is, or if it is long its opening sentences."""
        count, room = self._budget.counter.count, room - self._budget.overhead
        aim = room if record.pinned and not whole else min(room, LONGEST)
        full = records.text_of(record)
        text = full[: max(aim, LONGEST) * passages.CHARACTERS_A_TOKEN]
        tokens, is_all = count(text), len(text) == len(full)
        if tokens > aim or not is_all:
            if whole or (is_all and tokens <= LONGEST):
                return None  # a short memory may mean something else without its end
            spans = passages.sentences(text)[: None if is_all else -1]
            text = passages.passage(text, spans, 0, count, aim) if spans else ""
            tokens = count(text)
        is_sent = text and tokens <= aim
        return _Chosen(record, text, max(tokens, 1)) if is_sent else None
