"""Guards against a clock that jumps ahead, which would otherwise expire and evict for good."""

from typing import NamedTuple, Self

from memsvc.api.records import DAY

LONGEST_STEP = 7 * DAY  # between two passes; more is a jump, or a machine that was switched off
CONFIRMED_AFTER = DAY


class TrustedTime(NamedTuple):
    """The latest time that may destroy anything, and a later one that awaits confirmation."""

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
