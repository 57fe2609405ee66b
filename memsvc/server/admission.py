"""Admission control: limits concurrent calls, and shares the limit among API keys and namespaces.

One tenant may use every slot while no other needs one. On a full server, a new call enters a small
lobby, where its request is read to learn its tenant. If another tenant has more slots, that
tenant's newest call is stopped to make room. Otherwise the new call is refused.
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
SPARE_THREADS = 8  # per port, for refusing calls while all slots are taken
LOBBY = SPARE_THREADS // 2  # calls in the lobby; the other spare threads refuse calls
LOBBY_SECONDS = 0.1  # how long a call waits to enter a full lobby, which empties quickly


class Slot:
    """The admission state of one call. `hang_up` breaks off the call from another thread."""

    def __init__(self, hang_up: Callable[[], None]) -> None:
        self.hang_up = hang_up
        self.idle_since = math.inf
        self.key_id: str | None = None
        self.namespace: str | None = None  # None until the request has been read
        self._stopped: tuple[type[MemsvcError], str] | None = None

    def idle(self) -> None:
        """Mark the call as waiting for its client to send or to read."""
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
        """`noun` names what is limited in errors, which point to the setting `max_<noun>`."""
        self._limit, self._noun = limit, noun
        self._slots: list[Slot] = []  # oldest first
        # Calls whose request is being read, or that have lost their slot.
        self._lobby: list[Slot] = []
        self._changed = threading.Condition()
        self._closed = False

    def __len__(self) -> int:
        return len(self._slots)

    def enter(self, slot: Slot) -> None:
        """Admit a call, or hold it in the lobby until `confirm`. Refuse it if the lobby is full
        too."""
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
        """Admit or refuse a call in the lobby, now that its key and namespace are known."""
        with self._changed:
            slot.check()
            if slot not in self._lobby:
                return
            if len(self._slots) >= self._limit:
                if (greediest := self._greediest(slot)) is slot:
                    raise ResourceExhausted(self._refusal())
                greediest.stop(ResourceExhausted, self._refusal(", and this one gave way"))
                self._slots.remove(greediest)
                self._lobby.append(greediest)  # it holds a thread until it notices the stop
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
        """Choose the call to refuse: the newest in the busiest namespace of the key with most
        calls."""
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
    """True if `places` has room. If it is full, a call stalled on its client is first dropped."""
    if len(places) >= limit:
        idlest = min(places, key=lambda slot: slot.idle_since)
        if time.monotonic() - idlest.idle_since >= PATIENCE_SECONDS:
            places.remove(idlest)
            idlest.stop(Cancelled, "the call was cancelled while it waited for its client")
            idlest.hang_up()
    return len(places) < limit
