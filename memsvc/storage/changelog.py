"""Writes and follows a namespace's change log, which has one entry for each commit.

An entry lists the ids of the memories that changed. A commit is named by its stamp, a random
number, and each entry also has the stamp of the commit before, so that a reader notices a gap.
"""

import secrets
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from memsvc.storage.base import EMPTY, Batch, Head, Storage
from memsvc.v1.record_pb2 import Change, ChangeType

_RANDOM_BITS = 47  # the low bits of a stamp; the 16 above them are its lineage


class Event(NamedTuple):
    """The change to one memory that is reported to watchers."""

    type: ChangeType
    filters_left: int = 0


def lineage(stamp: int) -> int:
    """Return the high bits of a commit's stamp, which every commit inherits from its parent.

    A namespace that is removed and created again gets a new random lineage.
    """
    return stamp >> _RANDOM_BITS


def new_batch(
    head: Head,
    keep: int,
    *,
    changed: Iterable[int] = (),
    touched: Iterable[int] = (),
    usage: Mapping[int, int] | None = None,
    reset: bool = False,
    only_uses: bool = False,
    events: Mapping[int, Event] | None = None,
    made_us: int = 0,
) -> Batch:
    """Start a batch for the commit after `head`. It has a new stamp and a log entry, but no writes.

    The log will keep its last `keep` entries. The keyword arguments fill the entry: see `Change` in
    record.proto. `events` maps memory ids to what watchers are told. They are reported only if
    `made_us`, the time of the commit, is set.
    """
    line = secrets.randbits(63 - _RANDOM_BITS) if head == EMPTY else lineage(head.stamp)
    stamp = line << _RANDOM_BITS | secrets.randbits(_RANDOM_BITS)
    change = Change(parent=head.stamp, stamp=stamp, changed=changed, touched=touched, reset=reset)
    change.only_uses, change.made_us = only_uses, made_us
    for number, event in (events or {}).items():
        change.event_ids.append(number)
        change.event_types.append(event.type)
        if event.filters_left:
            change.filters_left[number] = event.filters_left
    change.usage.update(usage or {})
    return Batch(stamp, change.SerializeToString(), keep)


@dataclass
class Changes:
    """The ids of the memories that a run of commits affected. `head` is the last of the commits."""

    head: Head
    changed: set[int] = field(default_factory=set)
    touched: set[int] = field(default_factory=set)
    # For memories whose latest change was a touch.
    usage: dict[int, int] = field(default_factory=dict)
    only_uses: bool = True


def changes_since(storage: Storage, namespace: str, known: Head) -> Changes | None:
    """Return the changes after the commit `known`.

    Returns `None` if the log does not lead on from that commit, as when it was trimmed or the
    namespace was reset. The reader must then reload.
    """
    if (latest := storage.head(namespace)) == known:
        return Changes(known)
    found = Changes(known)
    for revision, entry in storage.log(namespace, known.revision):
        change = Change.FromString(entry)
        if change.reset or change.parent != found.head.stamp:
            return None
        found.head = Head(revision, change.stamp)
        found.changed.update(change.changed)
        found.touched.update(change.touched)
        found.usage.update(change.usage)
        for number in change.changed if found.usage else ():
            found.usage.pop(number, None)
        found.only_uses &= change.only_uses
    return found if found.head.revision >= latest.revision and found.head != known else None


def rebased(storage: Storage, namespace: str, batch: Batch, base: Head) -> Batch | None:
    """Return a copy of `batch`, which was built to follow `base`, that follows the latest commit.

    That is safe only if the commits since `base` did nothing but count uses of memories that the
    batch leaves alone. Otherwise this returns `None`. Call it with the namespace's other writers
    locked out.
    """
    ours, theirs = Change.FromString(batch.entry), changes_since(storage, namespace, base)
    if ours.reset or batch.drop or theirs is None or not theirs.only_uses:
        return None
    if (theirs.changed | theirs.touched) & {*ours.changed, *ours.touched}:
        return None
    ours.parent = theirs.head.stamp
    return replace(batch, entry=ours.SerializeToString())
