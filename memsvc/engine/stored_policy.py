"""Reads and writes the stored decay policy, and the time that decay trusts after a clock jump."""

import logging
import math
import struct

from memsvc.api.records import SECOND
from memsvc.config import Settings
from memsvc.decay.policy import FIELDS, Policy, TrustedTime, effective
from memsvc.engine.txn.write_txn import WriteTxn
from memsvc.errors import InvalidArgument
from memsvc.storage import meta
from memsvc.storage.base import SYSTEM, Storage, Table
from memsvc.v1.record_pb2 import DecayPolicy

log = logging.getLogger(__name__)

KEY = b"policy"
_TIME_KEY = b"trusted time"
_TIME = struct.Struct(">qq")
_TIME_KEPT_TO = 3600 * SECOND  # precision of the stored time, so a round of passes writes it once


def read(storage: Storage, namespace: str = SYSTEM) -> DecayPolicy:
    """The policy values that were set for a namespace, or by default for the whole store."""
    return DecayPolicy.FromString(meta.read(storage, KEY, namespace))


def of(storage: Storage, namespace: str, *unrecorded: DecayPolicy) -> Policy:
    return Policy.of(effective(read(storage), *unrecorded, read(storage, namespace)))


def given(settings: Settings) -> DecayPolicy:
    """The decay policy values that were set explicitly in `settings`."""
    return DecayPolicy(**settings.model_dump(include=set(FIELDS), exclude_unset=True))


def record_settings(storage: Storage, settings: Settings) -> None:
    """Save the explicit decay settings as the store's policy. Defaults overwrite nothing."""
    explicit = given(settings)

    def merged(stored: bytes) -> bytes:
        policy = DecayPolicy.FromString(stored)
        policy.MergeFrom(explicit)
        return policy.SerializeToString()

    if explicit.ListFields() and meta.update(storage, KEY, merged):
        values = ", ".join(f"{field.name}={value}" for field, value in explicit.ListFields())
        log.warning("the store's decay policy now has %s, for every process that opens it", values)


def would_change(storage: Storage, settings: Settings) -> bool:
    """Whether `record_settings` has anything to record."""
    stored = dict(read(storage).ListFields())
    return any(stored.get(field) != value for field, value in given(settings).ListFields())


def for_export(storage: Storage, namespace: str) -> DecayPolicy:
    policy = read(storage)
    policy.MergeFrom(read(storage, namespace))
    policy.ClearField("decay_interval_seconds")
    return policy


def restore(txn: WriteTxn, exported: DecayPolicy) -> bool:
    """Give the namespace an export's policy values, where they differ from what it inherits.

    Values that are already set for the namespace stay. Returns whether any was added.
    """
    storage, namespace = txn.view.storage, txn.view.namespace
    inherited = effective(read(storage))
    policy = DecayPolicy(
        **{
            f.name: value
            for f, value in exported.ListFields()
            if value != getattr(inherited, f.name)
        }
    )
    policy.ClearField("decay_interval_seconds")
    policy.MergeFrom(own := read(storage, namespace))
    write(txn, policy)
    return policy != own


def write(txn: WriteTxn, policy: DecayPolicy) -> None:
    txn.write(Table.META, KEY, policy.SerializeToString() or None)


def check(policy: DecayPolicy, at: str) -> None:
    for field, value in policy.ListFields():
        if not 0 <= value < math.inf:
            raise InvalidArgument(f"{at}.{field.name}: is {value}; give a number, 0 or more")
    if policy.HasField("history_days") and not policy.history_days:
        raise InvalidArgument(f"{at}.history_days: is 0; give a number of days above 0")


def start_clock(storage: Storage, now: int) -> None:
    meta.update(storage, _TIME_KEY, lambda stored: stored or _TIME.pack(now, 0))


def trusted_time(storage: Storage, now: int, *, record: bool) -> int:
    """Return the time by which decay decides what to delete: normally `now`.

    A wrong clock must not delete memories. So if the clock has jumped far ahead, this returns the
    time of the last decay pass before the jump, until the new time has held for a day. With
    `record`, the result is also written to the store for later passes.
    """

    def advanced(stored: bytes) -> TrustedTime:
        return TrustedTime(*_TIME.unpack(stored)).at(now) if stored else TrustedTime(now)

    def kept(stored: bytes) -> bytes:
        new, old = advanced(stored), TrustedTime(*_TIME.unpack(stored or bytes(_TIME.size)))
        is_near = abs(new.trusted - old.trusted) < _TIME_KEPT_TO and new.jumped_to == old.jumped_to
        return stored if is_near else _TIME.pack(*new)

    if record:
        meta.update(storage, _TIME_KEY, kept)
    return advanced(meta.read(storage, _TIME_KEY)).trusted
