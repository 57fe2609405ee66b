"""The decay policy: when an unused memory fades to the next level, and when it is removed."""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

from memsvc.api.records import DAY, END_OF_TIME, is_expired, is_synced, is_talk
from memsvc.config import Settings
from memsvc.v1.record_pb2 import (
    KIND_RULE,
    KIND_USER,
    LEVEL_FULL,
    LEVEL_KEYWORDS,
    LEVEL_SUMMARY,
    DecayPolicy,
    Level,
    Record,
)

FIELDS = tuple(DecayPolicy.DESCRIPTOR.fields_by_name)  # each is a setting too
_DEFAULTS = {name: Settings.model_fields[name].default for name in FIELDS}

# Use slows decay by a factor of log3(uses + 1): 8 uses double the times, and 26 triple them. One or
# two uses may be chance, and change nothing.
USES_BASE = 3
MAX_SLOWDOWN = 5  # so that a memory that was once popular is still evicted in the end
CAPTURED_SPANS = 0.5  # a captured turn that is no statement fades in this share of the time
UNFADING_KINDS = (KIND_RULE, KIND_USER)

LONGEST_STEP = 7 * DAY  # if more time passes between two decay passes, the clock may be wrong
CONFIRMED_AFTER = DAY  # such a jump is trusted once the clock has run on for this long


class Step(NamedTuple):
    """One step of decay: the level that a memory drops to after being unused for some time."""

    level: Level | None  # None evicts
    unused: int  # microseconds


@dataclass(frozen=True)
class Policy:
    steps: tuple[Step, ...]  # the enabled steps, in the order in which they happen
    history: int  # microseconds for which a replaced record is kept
    keep_originals: bool

    @classmethod
    def of(cls, policy: DecayPolicy) -> Self:
        days: dict[Level | None, float] = {
            LEVEL_SUMMARY: policy.summary_after_days,
            LEVEL_KEYWORDS: policy.keywords_after_days,
            None: policy.evict_after_days,
        }
        steps = tuple(Step(level, _span(count)) for level, count in days.items() if count)
        return cls(steps, _span(policy.history_days), policy.keep_originals)

    def next_step(self, record: Record) -> Step | None:
        """Return the record's next step of decay, or `None` if it will not fade further."""
        is_kept = record.kind in UNFADING_KINDS and not record.may_fade
        if record.pinned or record.key or record.replaced_by or is_kept or is_synced(record):
            return None
        for step in self.steps:
            if step.level is None or step.level > record.level:
                return step
        return None

    def due(self, record: Record) -> int | None:
        """Return when the record takes its next step if nobody uses it, or `None` for never."""
        step = self.next_step(record)
        if step is None:
            return None
        slowdown = min(max(math.log(record.uses + 1, USES_BASE), 1), MAX_SLOWDOWN)
        pace = CAPTURED_SPANS if is_talk(record) else 1
        due = record.referenced_us + int(step.unused * slowdown * pace)
        if record.level > LEVEL_FULL:
            # A record stays at each level for that level's whole duration. So a store that was
            # closed for years fades by one level, and is not evicted all at once.
            place = self.steps.index(step)
            span = step.unused - (self.steps[place - 1].unused if place else 0)
            due = max(due, record.faded_us + max(int(span * pace), 1))
        return due if due < END_OF_TIME else None

    def is_due(self, record: Record, now: int) -> bool:
        due = self.due(record)
        return due is not None and due <= now

    def evicted_at(self, record: Record, now: int) -> int | None:
        """Return the earliest time when the record is evicted if unused, or `None` for never."""
        fading = Record()
        fading.CopyFrom(record)
        while (step := self.next_step(fading)) and (due := self.due(fading)) is not None:
            if step.level is None:
                return due
            fading.level, fading.faded_us = step.level, max(due, now)
        return None

    def is_spent(self, record: Record, now: int) -> bool:
        """Whether a record is due for removal: it has expired, or was replaced long enough ago."""
        if is_expired(record, now):
            return True
        # The writer supplies `replaced_us`, which may be backdated by years. So the time of the
        # last write or use counts too.
        since = max(record.replaced_us, record.referenced_us)
        is_old = bool(record.replaced_by) and since + self.history <= now
        return is_old and not is_synced(record)  # a sync would import it again


def effective(*layers: DecayPolicy) -> DecayPolicy:
    """Return the default policy, overridden by each of the layers in turn."""
    policy = DecayPolicy(**_DEFAULTS)
    for layer in layers:
        policy.MergeFrom(layer)
    return policy


def _span(days: float) -> int:
    return round(min(days * DAY, END_OF_TIME))


class TrustedTime(NamedTuple):
    """Guards against a clock that jumps ahead, which would expire and evict memories for good.

    `trusted` is the latest time by which anything may be deleted. `jumped_to` is a much later clock
    reading that is not yet confirmed, or 0.
    """

    trusted: int
    jumped_to: int = 0

    def at(self, now: int) -> Self:
        """Return the state after reading the clock as `now`. A jump is trusted a day later."""
        trusted, jumped_to = self
        if jumped_to and now >= jumped_to + CONFIRMED_AFTER:
            trusted, jumped_to = jumped_to, 0
        if now <= trusted + LONGEST_STEP:
            return type(self)(now)
        return type(self)(trusted, min(jumped_to or now, now))
