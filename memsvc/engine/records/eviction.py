"""When a record will be evicted, if nobody uses it."""

from memsvc.decay.policy import Policy
from memsvc.v1.record_pb2 import Record


def evicted_at(record: Record, policy: Policy, now: int) -> int | None:
    """Takes each step of fading as soon as a pass could. `None` is never."""
    fading = Record()
    fading.CopyFrom(record)
    while (step := policy.next_step(fading)) and (due := policy.due(fading)) is not None:
        if step.level is None:
            return due
        fading.level, fading.faded_us = step.level, max(due, now)
    return None
