"""Chooses the memories of a briefing, within a token budget.

Pinned and keyed memories are chosen first. Rules, facts about the user and other facts then share
the remaining tokens in rounds, each in order of firmness (how surely and how often a memory was
said). The last turns of the previous session get what is left.
"""

import copy
import math
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from memsvc.api import records
from memsvc.api.context import CallContext
from memsvc.api.records import FIRM
from memsvc.capture.classifier import chance_of_rule
from memsvc.capture.noise import is_passing
from memsvc.decay import levels
from memsvc.engine.filters import having, lacking
from memsvc.engine.read.candidates import LINKS_FOLLOWED
from memsvc.engine.read.link_reader import LinkReader
from memsvc.engine.read.params import Budget
from memsvc.engine.records import links
from memsvc.engine.txn.read_view import ReadView
from memsvc.index.documents import Facet, facet, is_filed_rule, kind_facet, usage_of
from memsvc.index.search import Scope
from memsvc.ranking import passages
from memsvc.ranking.brackets import bracketed, probable_texts
from memsvc.ranking.ordering import are_copies
from memsvc.text.excerpts import remainder, shared_sentences, unquoted, without_quoted
from memsvc.v1.memory_pb2 import (
    SECTION_FACTS,
    SECTION_HANDOFF,
    SECTION_PINNED,
    SECTION_RULES,
    SECTION_USER,
    Section,
)
from memsvc.v1.record_pb2 import KIND_FACT, KIND_FIX, KIND_NONE, KIND_RULE, KIND_USER, Record

SECTIONS = {
    KIND_RULE: SECTION_RULES,
    KIND_USER: SECTION_USER,
    KIND_FACT: SECTION_FACTS,
    KIND_FIX: SECTION_FACTS,
}
# Each round is (section, minimum firmness, share of the remaining tokens that it may use). The
# shares keep one section from crowding out another's firm memories. Rules come before facts,
# because a recall can still find a fact when it is needed.
ROUNDS = (
    (SECTION_RULES, FIRM, 0.6),
    (SECTION_USER, FIRM, 0.6),
    (SECTION_FACTS, FIRM, 0.35),
    (SECTION_RULES, FIRM, 0.6),
    (SECTION_USER, FIRM, 0.6),
    (SECTION_RULES, 0, 0.7),
    (SECTION_USER, 0, 0.5),
    (SECTION_FACTS, 0, 0.7),
    (SECTION_RULES, 0, 1),
    (SECTION_USER, 0, 1),
    (SECTION_FACTS, 0, 1),
)
# Before the rounds, the newest memories that a caller stored get this share of the tokens left.
NEWEST_NOTES, NEWEST_SHARE = 3, 0.15
DOUBTFUL = 50  # statements less firm than this are often wrong, and are left out of briefings
OUTDATED = 0.5  # multiplies the firmness of a memory that a later one contradicts
FIXES = 0.5  # multiplies the firmness of a captured fix, which a recall finds when its error recurs

LONGEST = 300  # tokens; a longer memory is cut to its opening sentences, unless it is pinned
USUAL_TOKENS = 16  # in a typical line; used to estimate how many records to read
SPARE = 30  # extra records to read, since some will be repeats or will not fit
FULL = 40  # With fewer tokens left than this, the first memory that does not fit ends the round.
MOST_FILED = 500  # this many of the newest rules from imported files are read, whatever the budget
MOST_COUNTED = 100_000  # the limit when counting the memories that were left out
# Drop up to 20% of a full section's least firm memories, so that its first lines stay the same for
# prompt caches.
SLACK = 0.2

HANDOFF_TURNS, HANDOFF_TOKENS = 3, 120  # how many last turns are shown, and the tokens for each
HANDOFF_LIFE = 30 * records.DAY

_PINNED, _KEYED, _CAPTURED = facet(Facet.PINNED), facet(Facet.KEY_PREFIX, ""), facet(Facet.CAPTURED)
_FILED_RULE = facet(Facet.FILED_RULE)

Weight = tuple[float, int]  # a memory's firmness, then its usage


class Line(NamedTuple):
    """One memory in a briefing: its section, and its text as shown, which may be shortened."""

    section: Section
    record: Record
    text: str
    tokens: int
    shortened: bool


class Briefing:
    """Chooses one namespace's lines for a briefing. Call `lines` once."""

    def __init__(
        self, view: ReadView, scope: Scope, budget: Budget, call: CallContext, said: list[Record]
    ) -> None:
        """`said` has the memories that other namespaces already contribute to the briefing.

        Copies of those are left out here, unless either copy is in a conflict.
        """
        self._view, self._scope, self._budget, self._call = view, scope, budget, call
        self._room = budget.tokens
        self._count = cache(budget.counter.count)  # a memory may be tried in several rounds
        self._lines: dict[str, Line] = {}
        self._settled: set[str] = set()  # ids that are chosen, or that need no line of their own
        self._missed: set[str] = set()  # ids that did not fit when they were tried
        self._has_unread = False  # a search hit its limit, so more records may exist
        self._by_text: dict[str, list[Record]] = {}
        self._elsewhere: dict[str, list[Record]] = {}  # other namespaces' memories, by text
        for record in (each for each in said if not each.conflicts_with):
            self._elsewhere.setdefault(records.text_of(record), []).append(record)
        self._tiers: dict[tuple[Section, bool], list[tuple[Record, Weight]]] = {}
        self.reader = LinkReader(view, scope)
        self.repeats = 0

    def lines(self) -> list[Line]:
        """Choose the lines, and return them in order of section.

        Within a section they are oldest first, so that a new memory leaves the earlier lines
        unchanged for prompt caches.
        """
        pinned = self._newest(having(self._scope, _PINNED))
        self._fill(SECTION_PINNED, pinned, 1, whole=True)
        self._fill(SECTION_PINNED, pinned, 0.75)
        self._fill(SECTION_PINNED, self._newest(having(self._scope, _KEYED)), 0.5)
        self._fill(SECTION_FACTS, self._newest_notes(), NEWEST_SHARE)
        for section, least, share in ROUNDS:
            self._fill(section, self._firmest(section, least), share)
        self._fill(SECTION_PINNED, self._newest(having(self._scope, _PINNED, _KEYED)), 1)
        self._fill(SECTION_HANDOFF, self._last_turns(), 1)
        for section in (SECTION_RULES, SECTION_USER, SECTION_FACTS):
            self._stabilize_start(section)
        return sorted(map(self._quoting_once, self._lines.values()), key=self._sort_key)

    def left_out(self) -> int:
        """The number of memories that did not fit. Plain conversation turns are not counted."""
        if not (self._has_unread or self._missed - self._settled):
            return 0
        select, settled = self._view.search.select, list(map(records.id_number, self._settled))
        scope = replace(self._scope, exclude_ids=[*self._scope.exclude_ids, *settled])
        scopes = having(scope, *map(kind_facet, SECTIONS)), _plain_notes(scope)
        return sum(len(select(each, limit=MOST_COUNTED)) for each in scopes)

    def _sort_key(self, line: Line) -> tuple[object, ...]:
        record = line.record
        if line.section == SECTION_HANDOFF:
            return line.section, records.last_said(record)
        key = "" if record.pinned else record.key
        return line.section, bool(self.reader.overruling(record)), key, record.id

    # Finding candidates

    def _newest(self, scope: Scope, *, most_used: bool = False, least: int = 0) -> list[Record]:
        """Read the newest records in `scope`, or with `most_used` the most used ones.

        Records that already have a line, or need none, are skipped. It reads about as many as could
        fill the remaining tokens, and at least `least`.
        """
        fitting = self._room // (USUAL_TOKENS + self._budget.overhead)
        limit = max(min(fitting, 2 * self._budget.most) + SPARE, least) + len(self._settled)
        ids = list(
            map(records.id_text, self._view.search.newest(scope, limit, most_used=most_used))
        )
        if len(ids) == limit:
            self._has_unread = True
        self._call.check()
        found = self.reader.read([each for each in ids if each not in self._settled])
        self.reader.follow(found)
        return found

    def _newest_notes(self) -> list[Record]:
        """The last few memories that a caller stored, other than pinned or keyed ones.

        They are chosen early, since they have had no time to gain weight by use or repetition.
        """
        scope = lacking(self._scope, _PINNED, _KEYED, _CAPTURED, _FILED_RULE)
        return self.reader.read(
            list(map(records.id_text, self._view.search.newest(scope, NEWEST_NOTES)))
        )

    def _firmest(self, section: Section, least: float) -> Iterator[Record]:
        """Yield the section's memories whose firmness is at least `least`, the firmest first."""
        for is_firm in (True,) if least else (True, False):
            while True:
                if (section, is_firm) not in self._tiers:
                    self._tiers[section, is_firm] = self._tier(section, is_firm)
                tier = self._tiers[section, is_firm]
                yield from (record for record, (firmness, _) in tier if firmness >= least)
                if not (tier and self._has_unread and all(r.id in self._settled for r, _ in tier)):
                    break
                del self._tiers[section, is_firm]  # all the records read were used: read more

    def _tier(self, section: Section, is_firm: bool) -> list[tuple[Record, Weight]]:
        """Read one of a section's two tiers of memories, and return each record with its weight.

        With `is_firm` these are the memories whose firmness reaches `records.FIRM`, and without it
        the rest. A weight, from `_weight`, is an adjusted firmness and then the usage. The heaviest
        come first, and among equals the newest.
        """
        scope = lacking(self._scope, _PINNED, _KEYED)
        scope = (having if is_firm else lacking)(scope, facet(Facet.FIRM))
        scopes = [having(scope, *(kind_facet(k) for k, its in SECTIONS.items() if its == section))]
        if section == SECTION_FACTS and is_firm:
            scopes.append(_plain_notes(scope))
        found = {
            record.id: record
            for each in scopes
            for most_used in (False, True)
            for record in self._newest(lacking(each, _FILED_RULE), most_used=most_used)
        }
        if section == SECTION_RULES:
            filed = self._newest(having(scope, _FILED_RULE), least=MOST_FILED)
            found |= {record.id: record for record in filed}
        weighed = [(each, self._weight(each)) for each in found.values() if not _is_doubtful(each)]
        weighed.sort(key=lambda pair: (pair[1], records.last_occurred(pair[0])), reverse=True)
        return weighed

    def _weight(self, record: Record) -> Weight:
        firmness = records.firmness(record)
        if is_filed_rule(record):
            # A rules file also has lines that merely describe. A line that reads like a rule lands
            # just above FIRM, and any other just below.
            firmness = FIRM + chance_of_rule(records.text_of(record)) - 0.5
        if record.kind == KIND_FIX and records.is_captured(record):
            firmness *= FIXES
        if record.conflicts_with and self.reader.overruling(record):
            firmness *= OUTDATED
        return firmness, usage_of(record)

    def _last_turns(self) -> list[Record]:
        """The last few plain turns of the latest session, newest first, for the handoff section.

        Turns older than HANDOFF_LIFE are left out, as is small talk such as "It worked."
        """
        now = self._scope.now if self._scope.as_of is None else self._scope.as_of
        scope = lacking(having(self._scope, _CAPTURED), facet(Facet.EXCERPT))
        ids = self._view.search.newest(scope, 4 * HANDOFF_TURNS)
        newest = self.reader.read(list(map(records.id_text, ids)))
        found = [record for record in newest if not records.is_participants(record)]
        sessions = [
            max(records.dating_sightings(r), key=lambda s: s.last_us).session_id for r in found
        ]
        last = [
            record
            for record, session in zip(found, sessions, strict=True)
            if session == sessions[0] and records.last_occurred(record) > now - HANDOFF_LIFE
            if not (records.is_talk(record) and is_passing(records.text_of(record)))
        ]
        return list(filter(records.is_talk, last[:HANDOFF_TURNS]))

    # Choosing

    def _fill(
        self, section: Section, found: Iterable[Record], share: float, *, whole: bool = False
    ) -> None:
        """Add lines for the records in `found`, in order, using up to `share` of the tokens left.

        With `whole`, a memory that would have to be cut is skipped.
        """
        room, may_cut = (
            int(share * self._room),
            not whole and (share == 1 or section == SECTION_PINNED),
        )
        slots, taken = math.ceil(share * (self._budget.most - len(self._lines))), 0
        for record in (each for first in found for each in self._to_show_for(first)):
            line = self._fitted(section, record, room, whole, may_cut) if taken < slots else None
            if line:
                room -= (cost := line.tokens + self._budget.overhead)
                self._room -= cost
                taken += 1
                self._lines[record.id] = line
                self._settled.update((record.id, *record.covers[:]))
                self._by_text.setdefault(records.text_of(record), []).append(record)
                continue
            if not records.is_talk(record):
                self._missed.add(record.id)
            is_full = taken and room < FULL + self._budget.overhead and not record.pinned
            if is_full or taken == slots or room <= self._budget.overhead:
                break

    def _to_show_for(self, record: Record, depth: int = 0) -> Iterator[Record]:
        """Yield the records to show when `record` is chosen, in order.

        The memories that overrule it come first. Then comes the record itself, or the record that
        covers it. A bare answer follows its question. Nothing is yielded for a record that the
        briefing already says, or that a person has corrected.
        """
        if record.id in self._settled or depth > LINKS_FOLLOWED:
            return
        if records.is_dismissed(record):
            self._settled.update((record.id, *record.covers[:]))
            return
        self.reader.follow([record])
        covers = self.reader.reachable(record.covered_by[:])
        for other in covers + self.reader.overruling(record):
            yield from self._to_show_for(other, depth + 1)
        if record.id in self._settled:
            self.repeats += 1
        elif covers:
            return
        elif self._is_said(record) or records.rejected_by(record) in self.reader.linked:
            self._settled.add(record.id)
        elif record.pinned or not links.is_bare_answer(record):
            yield record
        elif self.reader.reachable([record.question_id]):
            yield from self._to_show_for(self.reader.linked[record.question_id], depth + 1)
            if record.question_id in self._settled:
                yield record

    def _is_said(self, record: Record) -> bool:
        """True if the briefing has a copy of the record, or a turn that contains its text."""
        text = records.text_of(record)
        elsewhere = [] if record.conflicts_with else self._elsewhere.get(text, [])
        if any(are_copies(record, each) for each in self._by_text.get(text, []) + elsewhere):
            self.repeats += 1
            return True
        turns = (self._lines[each] for each in records.turn_ids(record) if each in self._lines)
        return any(s in turn.text for turn in turns for s in shared_sentences(record, turn.record))

    def _fitted(
        self, section: Section, record: Record, room: int, whole: bool, may_cut: bool
    ) -> Line | None:
        """The record's line within `room` tokens, or None if it does not fit.

        A long memory is cut to its opening sentences, unless `whole`. With `may_cut`, the bracketed
        wordings after its text are dropped if they do not fit.
        """
        if records.has_kind(record) and levels.can_restore(record):
            levels.restore(record := copy.copy(record))
        is_pinned = record.pinned or record.key
        section = SECTION_PINNED if is_pinned else SECTIONS.get(record.kind, section)
        count, room = self._count, room - self._budget.overhead
        longest = HANDOFF_TOKENS if section == SECTION_HANDOFF else LONGEST
        aim = room if record.pinned and not whole else min(room, longest)
        covered = self.reader.reachable(record.probably_covers[:])
        own = records.text_of(record)
        given = self._without_statements(record) if record.statement_ids else own
        brackets = bracketed(probable_texts(record, covered, {}))
        is_cramped = brackets and may_cut and count(given + brackets) > aim
        full = given if is_cramped else given + brackets
        text = full[: max(aim, longest) * passages.CHARACTERS_A_TOKEN]
        tokens, is_all = count(text), len(text) == len(full)
        if tokens > aim or not is_all:
            if whole or (is_all and tokens <= longest):
                return None  # never cut a short memory: that could change its meaning
            spans = passages.sentences(text)[: None if is_all else -1]
            text = passages.passage(text, spans, 0, count, aim) if spans else ""
            tokens = count(text)
        if not text or tokens > aim:
            return None
        return Line(section, record, text, max(tokens, 1), text != own + brackets)

    def _without_statements(self, turn: Record) -> str:
        """Return a turn's text without the sentences that were stored as separate statements.

        If the turn was pinned or stored on purpose, or has a kind itself, only the statements that
        are already in the briefing are cut out.
        """
        ids = [each for each in turn.statement_ids if records.is_talk(turn) or each in self._lines]
        return remainder(turn, self._view.records(ids).values())

    def _quoting_once(self, line: Line) -> Line:
        """The line, without the sentences of its quoted question that another line already has."""
        if line.section != SECTION_HANDOFF:
            return line
        others = (each for each in self._lines.values() if each is not line)
        said = "\n".join(unquoted(each.text, _speaker(each.record)) for each in others)
        text = without_quoted(line.text, _speaker(line.record), said)
        if text == line.text:
            return line
        return line._replace(text=text, tokens=self._count(text), shortened=True)

    def _stabilize_start(self, section: Section) -> None:
        """Drop a few of a full section's oldest lines, so that its first line seldom changes.

        Otherwise each new memory would push out the oldest line and invalidate prompt caches. The
        lines at risk are those with the same weight as the best memory that did not fit. Among the
        oldest 20% of them, the one whose id has the lowest hash is kept, and the older ones are
        dropped. Later briefings choose the same line, until it is pushed out or a line with a lower
        hash enters the 20%.
        """
        missed = next((r for r in self._firmest(section, 0) if r.id not in self._settled), None)
        if missed is None or len(self._lines) == self._budget.most:
            return
        lines = (line.record for line in self._lines.values() if line.section == section)
        least = self._weight(missed)
        sliding = sorted(each.id for each in lines if self._weight(each) == least)
        hashes = [zlib.crc32(each.encode()) for each in sliding[: int(SLACK * len(sliding))]]
        for memory_id in sliding[: hashes.index(min(hashes))] if hashes else ():
            del self._lines[memory_id]
            self._settled.discard(memory_id)


def _speaker(record: Record) -> str:
    return record.wordings[0].witnesses[0].source


def _is_doubtful(record: Record) -> bool:
    return records.firmness(record) < DOUBTFUL


def _plain_notes(scope: Scope) -> Scope:
    """Narrow a scope to the memories that a caller stored and that have no kind."""
    return lacking(having(scope, kind_facet(KIND_NONE)), _CAPTURED)
