"""Writing and following a namespace's change log."""

import secrets
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from memsvc.storage.base import EMPTY, Batch, Head, Storage
from memsvc.v1.record_pb2 import Change, ChangeType

_RANDOM_BITS = 47  # of a stamp; the 16 above them are its lineage


class Event(NamedTuple):
    """What watchers are told of one memory."""

    type: ChangeType
    filters_left: int = 0


def lineage(stamp: int) -> int:
    """What a commit has in common with its parent, and not with a removed namespace of its name."""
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
    """An empty commit on top of `head`. Its `events`, by memory, count only with `made_us`."""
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
    """The memories that commits affected, up to `head`."""

    head: Head
    changed: set[int] = field(default_factory=set)
    touched: set[int] = field(default_factory=set)
    usage: dict[int, int] = field(default_factory=dict)  # of those that were last only touched
    only_uses: bool = True


def changes_since(storage: Storage, namespace: str, known: Head) -> Changes | None:
    """What happened after `known`, or `None` if the log cannot tell and the reader must reload."""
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
    """`batch` on top of the commits since `base`, if those only counted uses of other memories.

    Call it with the namespace's other writers locked out.
    """
    ours, theirs = Change.FromString(batch.entry), changes_since(storage, namespace, base)
    if ours.reset or batch.drop or theirs is None or not theirs.only_uses:
        return None
    if (theirs.changed | theirs.touched) & {*ours.changed, *ours.touched}:
        return None
    ours.parent = theirs.head.stamp
    return replace(batch, entry=ours.SerializeToString())
