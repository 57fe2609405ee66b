"""The writes that failed in an outage, kept to be sent again in order."""

import asyncio
import logging
from collections import deque
from collections.abc import Callable, Coroutine
from typing import Any
from weakref import WeakKeyDictionary

from memsvc.client import AsyncClient
from memsvc.errors import Cancelled, DeadlineExceeded, MemsvcError, ResourceExhausted, Unavailable

Write = Callable[[], Coroutine[Any, Any, None]]

MOST_UNSENT = 1000  # later ones are not kept
TRANSIENT = (Unavailable, DeadlineExceeded, ResourceExhausted, Cancelled)

log = logging.getLogger("memsvc.integrations")


class Unsent:
    def __init__(self) -> None:
        self._writes: deque[Write] = deque()
        self._sending = asyncio.Lock()

    def keep(self, write: Write) -> None:
        if len(self._writes) < MOST_UNSENT:
            self._writes.append(write)

    async def send(self) -> None:
        """Send what is kept. Raises if the outage has not ended."""
        while self._writes:
            async with self._sending:
                if self._writes:  # unless another task has sent them meanwhile
                    await self._send_oldest()

    async def _send_oldest(self) -> None:
        try:
            await self._writes[0]()
        except TRANSIENT:
            raise
        except MemsvcError as error:  # its caller has gone, and the present one is not at fault
            log.warning("a write that had waited was refused: %s", error)
        self._writes.popleft()


_of_client: WeakKeyDictionary[AsyncClient, Unsent] = WeakKeyDictionary()


def unsent_of(client: AsyncClient) -> Unsent:
    """Return the client's unsent writes. An adapter cannot hold them: it may last only one turn."""
    return _of_client.setdefault(client, Unsent())
