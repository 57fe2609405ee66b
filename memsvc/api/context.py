"""The context of a call: cancellation, access and tracing, as the engine sees them."""

from collections.abc import Iterator
from contextlib import contextmanager


class CallContext:
    """A call that is never given up and that nobody watches. Adapters override what they offer."""

    def check(self) -> None:
        """Raise `Cancelled` or `DeadlineExceeded` if the caller no longer waits."""

    def may_read(self, namespace: str) -> bool:
        """Whether a listing may show this namespace to the caller."""
        return True

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        """Mark one step of the work, for metrics and traces. Never held across a `yield`."""
        self.check()
        yield
