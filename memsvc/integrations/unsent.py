"""The writes that failed in an outage, kept to be sent again in order."""

import asyncio
import logging
from collections import deque
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any
from weakref import WeakKeyDictionary

from memsvc.client import AsyncClient
from memsvc.errors import TRANSIENT, MemsvcError

Write = Callable[[], Coroutine[Any, Any, None]]

MOST_UNSENT = 1000  # later ones are not kept

log = logging.getLogger("memsvc.integrations")


class Unsent:
    """One client's queue of failed writes, in memory and oldest first."""

    def __init__(self) -> None:
        self._writes: deque[Write] = deque()
        self._sending = asyncio.Lock()

    def keep(self, write: Write) -> None:
        if len(self._writes) < MOST_UNSENT:
            self._writes.append(write)

    async def send_and_run(self, write: Write) -> None:
        """Send what is kept, and then run a new write. Raises only the new write's errors.

        A kept write may fail for good, as when an extractor raises on its text. So that it does not
        block the others, it is dropped if it fails both before and after the new write succeeds.
        """
        with suppress(*TRANSIENT):
            await self.send()
        failed = self._writes[0] if self._writes else None
        await write()
        with suppress(*TRANSIENT):
            await self.send(last_chance=failed)

    async def send(self, last_chance: Write | None = None) -> None:
        """Send what is kept. Raises if the outage has not ended.

        The write `last_chance` is dropped whatever its error.
        """
        while self._writes:
            async with self._sending:
                if self._writes:  # unless another task has sent them meanwhile
                    await self._send_oldest(last_chance)

    async def _send_oldest(self, last_chance: Write | None) -> None:
        write = self._writes[0]
        try:
            await write()
        except MemsvcError as error:
            if isinstance(error, TRANSIENT) and write is not last_chance:
                raise
            # Its caller has gone, and the present one is not at fault.
            log.warning("a write that had waited was refused: %s", error)
        self._writes.popleft()


_of_client: WeakKeyDictionary[AsyncClient, Unsent] = WeakKeyDictionary()


def unsent_of(client: AsyncClient) -> Unsent:
    """Return the client's unsent writes. An adapter cannot hold them: it may last only one turn."""
    return _of_client.setdefault(client, Unsent())
