"""A bound on the calls in progress, shared fairly among API keys and namespaces.

One tenant may use every place while no other wants one. On a full server a new call is read in a
small lobby. If its tenant has fewer places than another, it takes that of the other's newest call.
"""

import math
import threading
import time
from collections import Counter
from collections.abc import Callable

from memsvc.errors import Cancelled, MemsvcError, ResourceExhausted, Unavailable

# On a full server, a call that has waited this long for its own client gives way to a new one.
# Longer than a message takes on a poor link, and short enough for a client's retries to outlast.
PATIENCE_SECONDS = 2.0
SPARE_THREADS = 8  # of each port, to refuse calls while all places are taken
LOBBY = SPARE_THREADS // 2  # the others refuse calls
LOBBY_SECONDS = 0.1  # the wait for a full lobby, which a flood of refused calls passes through


class Slot:
    """The place of one call. `hang_up` breaks off that call's connection from another thread."""

    def __init__(self, hang_up: Callable[[], None]) -> None:
        self.hang_up = hang_up
        self.idle_since = math.inf
        self.key_id: str | None = None
        self.namespace: str | None = None  # until its request is read
        self._stopped: tuple[type[MemsvcError], str] | None = None

    def idle(self) -> None:
        """The call now waits for its client to send or to read."""
        self.idle_since = time.monotonic()

    def busy(self) -> None:
        self.idle_since = math.inf

    def stop(self, kind: type[MemsvcError], message: str) -> None:
        """Make the call fail at its next `check`."""
        self._stopped = kind, message

    def check(self) -> None:
        if self._stopped:
            kind, message = self._stopped
            raise kind(message)


class Admission:
    def __init__(self, limit: int, noun: str = "calls") -> None:
        """`limit` is the setting `max_<noun>`."""
        self._limit, self._noun = limit, noun
        self._slots: list[Slot] = []  # oldest first
        self._lobby: list[Slot] = []  # calls that are being read, or that have lost their place
        self._changed = threading.Condition()
        self._closed = False

    def __len__(self) -> int:
        return len(self._slots)

    def enter(self, slot: Slot) -> None:
        """Take a place, or one in the lobby until `confirm`. Refuse the call if both are full."""
        with self._changed:
            has_room = self._changed.wait_for(
                lambda: _make_room(self._slots, self._limit) or _make_room(self._lobby, LOBBY),
                LOBBY_SECONDS,
            )
            if self._closed:
                raise Unavailable("the server is stopping; try again")
            if not has_room:
                raise ResourceExhausted(self._refusal())
            (self._slots if len(self._slots) < self._limit else self._lobby).append(slot)

    def confirm(self, slot: Slot) -> None:
        """With its key and namespace known, give a call in the lobby a place, or refuse it."""
        with self._changed:
            slot.check()
            if slot not in self._lobby:
                return
            if len(self._slots) >= self._limit:
                if (greediest := self._greediest(slot)) is slot:
                    raise ResourceExhausted(self._refusal())
                greediest.stop(ResourceExhausted, self._refusal(", and this one gave way"))
                self._slots.remove(greediest)
                self._lobby.append(greediest)  # it holds a thread until it notices
            self._lobby.remove(slot)
            self._slots.append(slot)
            self._changed.notify_all()

    def leave(self, slot: Slot) -> None:
        with self._changed:
            for places in (self._slots, self._lobby):
                if slot in places:
                    places.remove(slot)
            self._changed.notify_all()

    def dismiss(self) -> None:
        """Refuse new calls, and make those in progress fail at their next check."""
        with self._changed:
            self._closed = True
            for slot in (*self._slots, *self._lobby):
                slot.stop(Unavailable, "the server is stopping; try again")

    def close(self, grace_seconds: float) -> None:
        """Refuse new calls, wait for those in progress, and hang up on what remains."""
        with self._changed:
            self._closed = True
            self._changed.wait_for(lambda: not self._slots and not self._lobby, grace_seconds)
            self.dismiss()
            for slot in (*self._slots, *self._lobby):
                slot.hang_up()

    def _greediest(self, newcomer: Slot) -> Slot:
        """The newest call of the key that would have the most, in its busiest namespace."""
        slots = [newcomer, *reversed(self._slots)]
        keys = Counter(slot.key_id for slot in slots)
        namespaces = Counter(slot.namespace for slot in slots)
        return max(slots, key=lambda slot: (keys[slot.key_id], namespaces[slot.namespace]))

    def _refusal(self, detail: str = "") -> str:
        return (
            f"the server is at its limit of {self._limit} {self._noun} at once{detail}; "
            f"try again shortly, or raise the setting max_{self._noun}"
        )


def _make_room(places: list[Slot], limit: int) -> bool:
    """Whether one is free, if need be by hanging up on a call that has stalled."""
    if len(places) >= limit:
        idlest = min(places, key=lambda slot: slot.idle_since)
        if time.monotonic() - idlest.idle_since >= PATIENCE_SECONDS:
            places.remove(idlest)
            idlest.stop(Cancelled, "the call was cancelled while it waited for its client")
            idlest.hang_up()
    return len(places) < limit
