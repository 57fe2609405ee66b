"""Writing and following a namespace's change log."""

import secrets
from collections.abc import Iterable
from dataclasses import dataclass, field

from memsvc.storage.base import Batch, Head, Storage
from memsvc.v1.record_pb2 import Change


def new_batch(
    head: Head,
    keep: int,
    *,
    changed: Iterable[int] = (),
    touched: Iterable[int] = (),
    reset: bool = False,
) -> Batch:
    """An empty commit on top of `head`."""
    stamp = secrets.randbits(63)
    change = Change(parent=head.stamp, stamp=stamp, changed=changed, touched=touched, reset=reset)
    return Batch(stamp, change.SerializeToString(), keep)


@dataclass
class Changes:
    """The memories that commits affected, up to `head`."""

    head: Head
    changed: set[int] = field(default_factory=set)
    touched: set[int] = field(default_factory=set)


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
    return found if found.head.revision >= latest.revision and found.head != known else None
