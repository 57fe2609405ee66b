"""Tombstones: when a whole namespace, session or source was last forgotten.

Remember and Store use them to drop what was still waiting in a sender's queue at that time. Each
is a hash and a time. All are in one store-wide row, since a forgotten namespace keeps no data.
"""

from collections.abc import Callable
from contextlib import suppress
from itertools import accumulate, product

from memsvc.api.filters import forgets_waiting
from memsvc.engine.core import Core
from memsvc.errors import ResourceExhausted
from memsvc.storage import meta
from memsvc.text.content_hash import mark_of
from memsvc.v1.memory_pb2 import ForgetRequest

MOST = 1000
_KEY = b"tombstones"
_BYTES = 8  # the size of each hash and time
PAIR_BYTES = 2 * _BYTES


def record(core: Core, request: ForgetRequest, namespace: str) -> None:
    """Store a tombstone if the request forgets a whole namespace, session or source.

    If the request has a `namespace_prefix`, pass that as `namespace`.
    """
    if request.dry_run or not forgets_waiting(request):
        return
    is_prefix = request.HasField("namespace_prefix")
    mark = mark_of(namespace, is_prefix, request.session_id, request.source)

    def added(row: bytes) -> bytes:
        times = {each: at for each, at in _times(row).items() if each != mark} | {mark: core.now()}
        return _row([*times.items()])

    with suppress(ResourceExhausted):  # a full store must still be able to forget
        meta.update(core.storage, _KEY, added)


def since(core: Core, moment: int, namespace: str, session_id: str) -> Callable[[str], bool]:
    """A predicate on a speaker: were their words in this session forgotten after `moment`?"""
    times = _times(meta.read(core.storage, _KEY))
    prefixes = accumulate(namespace.split("/"), "{}/{}".format)
    names = [(namespace, False), *((prefix, True) for prefix in prefixes)]

    def is_forgotten(speaker: str) -> bool:
        scopes = product(names, ("", session_id), ("", speaker))
        marks = (mark_of(*name, session, source) for name, session, source in scopes)
        return any(times[mark] > moment for mark in marks if mark in times)

    return is_forgotten


def exported(core: Core) -> bytes:
    return meta.read(core.storage, _KEY)


def restore(core: Core, exported: bytes) -> bool:
    """Merge exported tombstones with the store's, keeping the latest. True if any was added."""

    def merged(row: bytes) -> bytes:
        times = _times(row)
        later = {mark: at for mark, at in _times(exported).items() if at > times.get(mark, 0)}
        return _row(sorted((times | later).items(), key=lambda pair: pair[1]))

    return meta.update(core.storage, _KEY, merged)


def _row(times: list[tuple[bytes, int]]) -> bytes:
    return b"".join(mark + at.to_bytes(_BYTES) for mark, at in times[-MOST:])


def _times(row: bytes) -> dict[bytes, int]:
    pairs = (row[at : at + PAIR_BYTES] for at in range(0, len(row), PAIR_BYTES))
    return {pair[:_BYTES]: int.from_bytes(pair[_BYTES:]) for pair in pairs}
