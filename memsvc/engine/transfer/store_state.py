"""Exports and restores what belongs to no namespace: the store's decay policy and tombstones."""

from collections.abc import Iterator

from memsvc.engine import stored_policy, tombstones
from memsvc.engine.core import Core
from memsvc.errors import InvalidArgument
from memsvc.storage import meta
from memsvc.storage.base import Table
from memsvc.v1.record_pb2 import DecayPolicy, Item, StoreState


def items(core: Core) -> Iterator[Item]:
    """Yield the store's state as one item, or nothing if it has none."""
    state = StoreState(
        policy=stored_policy.read(core.storage), tombstones=tombstones.exported(core)
    )
    if state.policy.ListFields() or state.tombstones:
        yield Item(store=state)


def check(state: StoreState, at: str) -> None:
    stored_policy.check(state.policy, f"{at}.policy")
    if len(state.tombstones) % tombstones.PAIR_BYTES:
        raise InvalidArgument(f"{at}.tombstones: is not as memsvc writes it; export it again")


def restore(core: Core, state: StoreState) -> bool:
    """Add the state to the store's own. Returns whether anything changed.

    Only an empty store takes the policy, since it could evict memories that are already there.
    Values that are already set stay.
    """

    def filled(stored: bytes) -> bytes:
        policy = DecayPolicy()
        policy.MergeFrom(state.policy)
        policy.MergeFromString(stored)
        return policy.SerializeToString()

    views = map(core.view, core.storage.all_namespaces())
    is_empty = all(view.is_empty(Table.RECORDS, Table.SESSIONS) for view in views)
    took_policy = is_empty and meta.update(core.storage, stored_policy.KEY, filled)
    return tombstones.restore(core, state.tombstones) or took_policy
