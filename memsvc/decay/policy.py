"""When a memory decays, and when it goes."""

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

# Each tripling of a memory's uses adds its spans once more. One or two uses may be chance.
USES_BASE = 3
MAX_SLOWDOWN = 5  # what was popular once must still go in the end
CAPTURED_SPANS = 0.5  # of each span, for a captured turn that is no statement
UNFADING_KINDS = (KIND_RULE, KIND_USER)

LONGEST_STEP = 7 * DAY  # between two passes; more is a jump, or a machine that was switched off
CONFIRMED_AFTER = DAY


class Step(NamedTuple):
    level: Level | None  # None evicts
    unused: int  # microseconds


@dataclass(frozen=True)
class Policy:
    steps: tuple[Step, ...]  # those that are on, from the top down
    history: int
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
        """The step that awaits the record, if any does."""
        is_kept = record.kind in UNFADING_KINDS and not record.may_fade
        if record.pinned or record.key or record.replaced_by or is_kept or is_synced(record):
            return None
        for step in self.steps:
            if step.level is None or step.level > record.level:
                return step
        return None

    def due(self, record: Record) -> int | None:
        """When the record takes its next step if nobody uses it. `None` is never."""
        step = self.next_step(record)
        if step is None:
            return None
        slowdown = min(max(math.log(record.uses + 1, USES_BASE), 1), MAX_SLOWDOWN)
        pace = CAPTURED_SPANS if is_talk(record) else 1
        due = record.referenced_us + int(step.unused * slowdown * pace)
        if record.level > LEVEL_FULL:
            # It stays for its level's whole span, so a long pause costs one level and no more.
            place = self.steps.index(step)
            span = step.unused - (self.steps[place - 1].unused if place else 0)
            due = max(due, record.faded_us + max(int(span * pace), 1))
        return due if due < END_OF_TIME else None

    def is_due(self, record: Record, now: int) -> bool:
        due = self.due(record)
        return due is not None and due <= now

    def evicted_at(self, record: Record, now: int) -> int | None:
        """When it goes if nobody uses it, each step as soon as a pass could. `None` is never."""
        fading = Record()
        fading.CopyFrom(record)
        while (step := self.next_step(fading)) and (due := self.due(fading)) is not None:
            if step.level is None:
                return due
            fading.level, fading.faded_us = step.level, max(due, now)
        return None

    def is_spent(self, record: Record, now: int) -> bool:
        """Whether it has expired, or has been history for long enough."""
        if is_expired(record, now):
            return True
        # `replaced_us` is the writer's word and may lie years back, so memsvc's clock counts too.
        since = max(record.replaced_us, record.referenced_us)
        is_old = bool(record.replaced_by) and since + self.history <= now
        return is_old and not is_synced(record)  # or the next sync would take it for new


def effective(*layers: DecayPolicy) -> DecayPolicy:
    """The defaults, overridden by each layer in turn."""
    policy = DecayPolicy(**_DEFAULTS)
    for layer in layers:
        policy.MergeFrom(layer)
    return policy


def _span(days: float) -> int:
    return round(min(days * DAY, END_OF_TIME))


class TrustedTime(NamedTuple):
    """The latest time that may destroy anything, and a later one that awaits confirmation.

    It guards against a clock that jumps ahead, which would expire and evict for good.
    """

    trusted: int
    jumped_to: int = 0

    def at(self, now: int) -> Self:
        """A jump is believed once the clock has gone on from there for a day."""
        trusted, jumped_to = self
        if jumped_to and now >= jumped_to + CONFIRMED_AFTER:
            trusted, jumped_to = jumped_to, 0
        if now <= trusted + LONGEST_STEP:
            return type(self)(now)
        return type(self)(trusted, min(jumped_to or now, now))
