"""The context of a call: cancellation, access and tracing, as the engine sees them."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from memsvc.api.keys import Key
from memsvc.errors import Cancelled

POLL_SECONDS = 0.05  # how often a waiting call checks for cancellation


class CallContext:
    """The default context of a call: never cancelled, unrestricted and untraced. Servers extend
    it."""

    def check(self) -> None:
        """Raise `Cancelled` or `DeadlineExceeded` if the caller no longer waits."""

    def may_read(self, namespace: str) -> bool:
        """True if the caller's API key covers this namespace, or no key is needed."""
        return True

    def api_key(self) -> Key | None:
        """Authenticate again and return the caller's API key, or `None` if it needs none."""
        return None

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        """Mark one step of the work, for metrics and traces. Do not `yield` inside the block."""
        self.check()
        yield


class Cancellable(CallContext):
    """The context of a call that another thread may cancel."""

    def __init__(self) -> None:
        self.cancelled = threading.Event()
        self._hang_up: Callable[[], object] = lambda: None

    def cancel(self) -> None:
        self.cancelled.set()
        self._hang_up()

    def on_cancel(self, hang_up: Callable[[], object]) -> None:
        """Have `hang_up` called on cancellation, for a transport that blocks and so cannot
        `check`."""
        self._hang_up = hang_up
        if self.cancelled.is_set():
            hang_up()

    def check(self) -> None:
        if self.cancelled.is_set():
            raise Cancelled("the call was cancelled")


class UntilClosed(CallContext):
    """The context of background work, which is cancelled when its store closes."""

    def __init__(self, closed: threading.Event) -> None:
        self.closed = closed

    def check(self) -> None:
        if self.closed.is_set():
            raise Cancelled("the store is closing")
