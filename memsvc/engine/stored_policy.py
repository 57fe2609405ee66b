"""The decay policy as the store holds it, and the time that decay may trust."""

import logging
import struct

from memsvc.api.records import SECOND
from memsvc.config import Settings
from memsvc.decay.clock import TrustedTime
from memsvc.decay.policy import FIELDS, Policy, effective
from memsvc.storage import meta
from memsvc.storage.base import SYSTEM, Storage
from memsvc.v1.memory_pb2 import DecayPolicy

log = logging.getLogger(__name__)

KEY = b"policy"
_TIME_KEY = b"trusted time"
_TIME = struct.Struct(">qq")
_TIME_KEPT_TO = 3600 * SECOND  # so that a round over many namespaces writes it once


def read(storage: Storage, namespace: str = SYSTEM) -> DecayPolicy:
    """The values that are set for the store, or for one namespace."""
    return DecayPolicy.FromString(meta.read(storage, KEY, namespace))


def of(storage: Storage, namespace: str) -> Policy:
    return Policy.of(effective(read(storage), read(storage, namespace)))


def record_settings(storage: Storage, settings: Settings) -> None:
    """Make the settings that were given explicitly the store's. Defaults overrule nothing."""
    given = {name: getattr(settings, name) for name in FIELDS if name in settings.model_fields_set}

    def merged(stored: bytes) -> bytes:
        policy = DecayPolicy.FromString(stored)
        policy.MergeFrom(DecayPolicy(**given))
        return policy.SerializeToString()

    if given and meta.update(storage, KEY, merged):
        values = ", ".join(f"{name}={value}" for name, value in given.items())
        log.warning("the store's decay policy now has %s, for every process that opens it", values)


def start_clock(storage: Storage, now: int) -> None:
    meta.update(storage, _TIME_KEY, lambda stored: stored or _TIME.pack(now, 0))


def trusted_time(storage: Storage, now: int, *, record: bool) -> int:
    """`now`, unless the clock has jumped since the last pass: then the time of that pass."""

    def advanced(stored: bytes) -> TrustedTime:
        return TrustedTime(*_TIME.unpack(stored)).at(now) if stored else TrustedTime(now)

    def kept(stored: bytes) -> bytes:
        new, old = advanced(stored), TrustedTime(*_TIME.unpack(stored or bytes(_TIME.size)))
        is_near = abs(new.trusted - old.trusted) < _TIME_KEPT_TO and new.jumped_to == old.jumped_to
        return stored if is_near else _TIME.pack(*new)

    if record:
        meta.update(storage, _TIME_KEY, kept)
    return advanced(meta.read(storage, _TIME_KEY)).trusted
