"""A bound on the calls in progress, and so on the threads and the memory that they hold."""

import math
import threading
import time
from collections.abc import Callable

from memsvc.errors import ResourceExhausted, Unavailable

# On a full server, a call that has waited this long for its own client gives way to a new one.
# Longer than a message takes on a poor link, and short enough for a client's retries to outlast.
PATIENCE_SECONDS = 2.0


class Slot:
    """The place of one call. `hang_up` ends that call from another thread."""

    def __init__(self, hang_up: Callable[[], None]) -> None:
        self.hang_up = hang_up
        self.idle_since = math.inf

    def idle(self) -> None:
        """The call now waits for its client to send or to read."""
        self.idle_since = time.monotonic()

    def busy(self) -> None:
        self.idle_since = math.inf


class Admission:
    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._slots: set[Slot] = set()
        self._changed = threading.Condition()
        self._closed = False

    def __len__(self) -> int:
        return len(self._slots)

    def enter(self, slot: Slot) -> None:
        """Take a place or refuse at once; nothing queues."""
        with self._changed:
            if self._closed:
                raise Unavailable("the server is stopping; try again")
            if len(self._slots) >= self._limit:
                self._make_room()
            self._slots.add(slot)

    def leave(self, slot: Slot) -> None:
        with self._changed:
            self._slots.discard(slot)
            self._changed.notify_all()

    def close(self, grace_seconds: float) -> None:
        """Refuse new calls, wait for those in progress, and hang up on what remains."""
        with self._changed:
            self._closed = True
            self._changed.wait_for(lambda: not self._slots, grace_seconds)
            for slot in self._slots:
                slot.hang_up()

    def _make_room(self) -> None:
        idlest = min(self._slots, key=lambda slot: slot.idle_since)
        if time.monotonic() - idlest.idle_since < PATIENCE_SECONDS:
            raise ResourceExhausted(
                f"the server is at its limit of {self._limit} calls at once; "
                "try again shortly, or raise the setting max_calls"
            )
        self._slots.remove(idlest)
        idlest.hang_up()
