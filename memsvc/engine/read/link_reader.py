"""Loads the records of a briefing, and the records that they are linked to."""

from dataclasses import replace

from memsvc.api import records
from memsvc.engine.read import loader
from memsvc.engine.txn.read_view import ReadView
from memsvc.index.search import Scope
from memsvc.v1.record_pb2 import Record


class LinkReader:
    def __init__(self, view: ReadView, scope: Scope) -> None:
        self._view, self._scope = view, scope
        self._followed: set[str] = set()
        self._in_scope: set[str] = set()  # the ids in `linked` that pass the request's filters
        self.linked: dict[str, Record] = {}  # the current memories that links lead to

    def overruling(self, record: Record) -> list[Record]:
        """The memories in scope that contradict the record and take precedence over it."""
        conflicts = self.reachable(record.conflicts_with[:])
        return [each for each in conflicts if records.overrules(each, record)]

    def reachable(self, ids: list[str]) -> list[Record]:
        """The records with these ids that `follow` has loaded and that are in scope."""
        return [self.linked[each] for each in ids if each in self._in_scope]

    def follow(self, found: list[Record]) -> None:
        """Load into `linked` the current memories that these records are linked to."""
        others = {
            other
            for each in found
            for other in (
                *each.conflicts_with[:],
                *each.covered_by[:],
                *each.probably_covers[:],
                each.question_id,
                each.rejected_by,
            )
            if other
        }
        if not (new := others - self._followed):
            return
        self._followed |= new
        search, numbers = self._view.search, list(map(records.id_number, new))
        current = search.select(Scope(self._scope.now, only_ids=numbers, as_of=self._scope.as_of))
        self.linked |= {each.id: each for each in self.read(list(map(records.id_text, current)))}
        in_scope = search.select(replace(self._scope, only_ids=numbers))
        self._in_scope |= self.linked.keys() & map(records.id_text, in_scope)

    def read(self, ids: list[str]) -> list[Record]:
        found, as_of = list(self._view.records(ids).values()), self._scope.as_of
        if as_of is None:
            return found
        return [then for now in found if (then := loader.as_it_was(now, as_of))]
