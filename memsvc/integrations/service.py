"""What the agent adapters share: a namespace for each user, timeouts, and tolerance of outages."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Iterator
from contextlib import contextmanager
from typing import TypeVar
from urllib.parse import quote

from memsvc.api import limits
from memsvc.client import AsyncClient
from memsvc.errors import TRANSIENT, DeadlineExceeded, InvalidArgument, MemsvcError
from memsvc.integrations.unsent import Write, log, unsent_of

T = TypeVar("T")

TIMEOUT = 5.0
# The errors that count as an outage. Any other, such as a wrong API key, is the caller's to fix.
OUTAGES = (*TRANSIENT, MemsvcError)

_running: set[asyncio.Task[None]] = set()  # the event loop holds its tasks only weakly


class Service:
    """Makes an adapter's calls with a timeout. Unless `required`, an outage is only logged."""

    def __init__(self, client: AsyncClient, timeout: float, required: bool) -> None:
        if not isinstance(client, AsyncClient):
            raise InvalidArgument(
                "client: must come from memsvc.open_async or memsvc.connect_async"
            )
        if not (isinstance(timeout, int | float) and timeout > 0):
            raise InvalidArgument("timeout: must be a positive number of seconds")
        self.client, self._timeout, self._required = client, timeout, required
        self._writes: set[asyncio.Task[None]] = set()
        self._unsent = unsent_of(client)

    @contextmanager
    def optional(self, what: str) -> Iterator[None]:
        """Log an outage in the block as a warning and go on, unless the service is `required`."""
        try:
            yield
        except MemsvcError as error:
            if self._required or type(error) not in OUTAGES:
                raise
            log.warning("going on without %s: %s", what, error)

    async def timed(self, call: Awaitable[T]) -> T:
        try:
            return await asyncio.wait_for(call, self._timeout)
        except TimeoutError:
            raise DeadlineExceeded(f"memsvc gave no answer in {self._timeout:g} s") from None

    async def read(self, stream: AsyncIterator[T], most: int | None = None) -> list[T]:
        async def collect() -> list[T]:
            found: list[T] = []
            async for each in stream:
                found.append(each)
                if len(found) == most:
                    break
            return found

        return await self.timed(collect())

    async def write(self, what: str, writing: Write) -> None:
        """Run a write, waiting up to the timeout. A slower one continues in the background.

        One that meets an outage is kept and sent again later, so it must be safe to repeat.
        """

        async def write_or_keep() -> None:
            try:
                await self._unsent.send_and_run(writing)
            except TRANSIENT:
                if not self._required:
                    self._unsent.keep(writing)
                raise

        def report(task: asyncio.Task[None]) -> None:
            if error := "it was cancelled" if task.cancelled() else task.exception():
                log.warning("%s failed after the agent had gone on: %s", what, error)

        task = asyncio.create_task(write_or_keep())
        for tasks in (_running, self._writes):
            tasks.add(task)
            task.add_done_callback(tasks.discard)
        try:
            with self.optional(f"waiting for {what}"):
                await self.timed(asyncio.shield(task))
        finally:
            if not task.done():
                task.add_done_callback(report)

    async def settle(self) -> None:
        """Finish all earlier writes, so that a removal that follows cannot overtake them."""
        if self._writes:
            await self.timed(asyncio.wait(self._writes))
        await self.catch_up()

    async def catch_up(self) -> None:
        """Send the writes that were kept during an outage. Raises if it has not ended."""
        await self.timed(self._unsent.send())


def namespace_of(root: str, *ids: str, field: str = "user_id") -> str:
    """Return `root/id/...`. Each id is percent-encoded, so none can pose as another or a
    wildcard."""
    if not all(isinstance(each, str) and each.strip() for each in ids):
        raise InvalidArgument(
            f"{field}: must be a string that is not empty; those without one would share a memory"
        )
    escaped = (quote(each, safe="@", errors="surrogatepass") for each in ids)
    name = "/".join([root or limits.DEFAULT_NAMESPACE, *escaped])
    if len(name.encode()) > limits.NAME_BYTES:
        raise InvalidArgument(
            f"{field}: makes a namespace of over {limits.NAME_BYTES} bytes; give a hash of it"
        )
    return name
