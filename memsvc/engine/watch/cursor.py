"""Reads events from a change log, from a watcher's position, which a resume token encodes."""

import re
from dataclasses import dataclass
from typing import NamedTuple, Self

from memsvc.errors import InvalidArgument, OutOfRange
from memsvc.storage.base import EMPTY, Head, Storage
from memsvc.storage.changelog import lineage
from memsvc.v1.record_pb2 import (
    CHANGE_TYPE_CLEARED,
    CHANGE_TYPE_UNSPECIFIED,
    Change,
    ChangeType,
)

PAGE = 64  # the most commits, and the most events, that are read at a time
_TOKEN = re.compile(r"([0-9]{1,18})-([0-7][0-9a-f]{15})(?:-([0-9]{1,9}))?")
_REMEDY = "start a new watch, then read the namespace again"


class Position(NamedTuple):
    """A point in the log: just after commit `head`, or if `sent` is set, partway through it.

    `sent` is then the number of the commit's events that were already sent.
    """

    head: Head
    sent: int = 0

    @classmethod
    def parse(cls, token: str) -> Self:
        if not (parts := _TOKEN.fullmatch(token)):
            raise InvalidArgument("resume_token: is not one that a watch gave; pass it unchanged")
        return cls(Head(int(parts[1]), int(parts[2], 16)), int(parts[3] or 0))

    def is_behind(self, head: Head) -> bool:
        return bool(self.sent) or self.head.revision < head.revision

    @property
    def token(self) -> str:
        whole = f"{self.head.revision}-{self.head.stamp:016x}"
        return f"{whole}-{self.sent}" if self.sent else whole


@dataclass(frozen=True)
class LoggedEvent:
    """One event of the change log. Its type is unspecified if the log is of format 1 or 2."""

    type: ChangeType
    id: int
    made_us: int
    position: Position  # the position just after this event
    filters_left: int = 0  # see `Change.filters_left`


class Page(NamedTuple):
    events: list[LoggedEvent]
    end: Position


def position_before(storage: Storage, namespace: str, revision: int) -> Position:
    head = storage.head(namespace)
    if revision == head.revision + 1:
        return Position(head)
    if revision > head.revision:
        raise OutOfRange(
            f"start_revision: the namespace is only at revision {head.revision}, so it may have "
            f"been removed or restored; {_REMEDY}"
        )
    entries = storage.log(namespace, revision - 1, 1)
    if not entries or entries[0][0] != revision:
        raise _out_of_reach(revision)
    return Position(Head(revision - 1, Change.FromString(entries[0][1]).parent))


def page_after(storage: Storage, namespace: str, position: Position, head: Head) -> Page:
    """The next events. Raises `OutOfRange` if the log cannot tell what followed `position`."""
    if position == Position(head):
        return Page([], position)
    try:
        return _page_in_log(storage, namespace, position)
    except OutOfRange:
        if page := _page_after_removal(storage, namespace, position):
            return page
        raise


def _page_in_log(storage: Storage, namespace: str, position: Position) -> Page:
    after = position.head.revision - 1 if position.sent else position.head.revision
    if not (entries := storage.log(namespace, max(after, 0), PAGE)):
        raise _out_of_reach(after + 1)
    events: list[LoggedEvent] = []
    for revision, entry in entries:
        change = Change.FromString(entry)
        commit = Head(revision, change.stamp)
        if _clears(change):
            position = Position(commit)
            events += _cleared(position, change.made_us).events
        elif _leads_on(position, commit, change):
            more, position = _events_of(change, commit, position.sent, PAGE - len(events))
            events += more
        else:
            raise _out_of_reach(revision if change.reset else after + 1)
        if len(events) == PAGE:
            break
    return Page(events, position)


def _page_after_removal(storage: Storage, namespace: str, position: Position) -> Page | None:
    """Return a page with one CLEARED event if the namespace was removed after `position`.

    Removing a namespace also removes its log. Returns None if the log was merely trimmed, or if the
    new log no longer has all the writes made since the removal.
    """
    if not (entries := storage.log(namespace, 0, 1)):
        return _cleared(Position(EMPTY))
    [(revision, entry)] = entries
    oldest = Change.FromString(entry)
    if not oldest.made_us or lineage(oldest.stamp) == lineage(position.head.stamp):
        return None
    if _clears(oldest):
        return _cleared(Position(Head(revision, oldest.stamp)), oldest.made_us)
    return _cleared(Position(EMPTY)) if revision == 1 else None


def _clears(change: Change) -> bool:
    return CHANGE_TYPE_CLEARED in change.event_types[:1]


def _cleared(end: Position, made_us: int = 0) -> Page:
    return Page([LoggedEvent(CHANGE_TYPE_CLEARED, 0, made_us, end)], end)


def _leads_on(position: Position, commit: Head, change: Change) -> bool:
    if position.sent:
        return commit == position.head
    return change.parent == position.head.stamp and not change.reset


def _events_of(change: Change, commit: Head, start: int, most: int) -> Page:
    ids = change.event_ids if change.made_us else change.changed
    stop = min(start + most, len(ids))

    def after(sent: int) -> Position:
        return Position(commit, sent if sent < len(ids) else 0)

    events = []
    for place in range(start, stop):
        kind = change.event_types[place] if change.made_us else CHANGE_TYPE_UNSPECIFIED
        left = change.filters_left.get(ids[place], 0)
        events.append(LoggedEvent(kind, ids[place], change.made_us, after(place + 1), left))
    return Page(events, after(stop))


def _out_of_reach(revision: int) -> OutOfRange:
    return OutOfRange(
        f"the change log no longer reaches back to revision {revision}: it was trimmed, or the "
        f"namespace was restored or reindexed; {_REMEDY}"
    )
