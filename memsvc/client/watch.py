"""Watch iterators: they yield events one by one, and resume after a lost connection."""

import asyncio
import logging
import threading
from collections import deque
from collections.abc import AsyncGenerator, Callable, Generator
from typing import Self

from memsvc.api.context import Cancellable
from memsvc.errors import Cancelled, MemsvcError, ResourceExhausted, Unavailable
from memsvc.v1.memory_pb2 import WatchEvent, WatchRequest, WatchResponse

log = logging.getLogger(__name__)

RESUME_SECONDS = 0.5
# The errors to resume after. Cancelled is one: a full server cancels a watch that has stalled.
_BREAKS = (Unavailable, ResourceExhausted, Cancelled)


class _Progress:
    """The state of a watch: its buffered events, and the token to resume from."""

    def __init__(self, request: WatchRequest, *, resumes: bool) -> None:
        self._request = request  # kept up to date, for resuming
        self._resumes = resumes
        self._events: deque[WatchEvent] = deque()
        self._has_begun = self._is_broken = self._is_closed = False
        self.resume_token = request.resume_token
        """Pass this to a new watch to continue after the last event that this one yielded."""

    def _take(self, reply: WatchResponse) -> None:
        self._has_begun, self._is_broken = True, False
        self._request.start_revision, self._request.resume_token = 0, reply.resume_token
        self._events.extend(reply.events)
        if not self._events:
            self.resume_token = reply.resume_token

    def _give(self) -> WatchEvent:
        event = self._events.popleft()
        self.resume_token = event.resume_token if self._events else self._request.resume_token
        return event

    def _broke(self, error: MemsvcError) -> None:
        """Handle a broken stream: raise the error, unless the watch can resume."""
        if not (self._resumes and self._has_begun and isinstance(error, _BREAKS)):
            self._is_closed = True
            raise error
        if not self._is_broken:
            log.warning("the watch broke off, and will resume: %s", error)
        self._is_broken = True


class Watch(_Progress):
    """An endless iterator of events. Any thread may close it, which ends the loop.

    Give its `resume_token` to a new watch to continue after the last event that it yielded.
    """

    def __init__(
        self,
        send: Callable[[WatchRequest, Cancellable], Generator[WatchResponse, None, None]],
        request: WatchRequest,
        *,
        resumes: bool,
    ) -> None:
        super().__init__(request, resumes=resumes)
        self._send, self._call = send, Cancellable()
        self._reading = threading.Lock()
        self._replies = send(request, self._call)
        self._receive()  # start now, so that no later write is missed

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> WatchEvent:
        with self._reading:
            while not self._is_closed:
                if self._events:
                    return self._give()
                self._receive()
            self._replies.close()
        raise StopIteration

    def close(self) -> None:
        self._is_closed = True
        self._call.cancel()
        if self._reading.acquire(blocking=False):  # otherwise the reading thread closes it
            self._replies.close()
            self._reading.release()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _receive(self) -> None:
        try:
            if (reply := next(self._replies, None)) is None:
                raise Cancelled("the watch was interrupted")
            self._take(reply)
        except MemsvcError as error:
            if not self._is_closed:
                self._broke(error)
                if not self._call.cancelled.wait(RESUME_SECONDS):
                    self._replies = self._send(self._request, self._call)


class AsyncWatch(_Progress):
    """`Watch` for `async for`. It begins with `async with`, or else with the first read."""

    def __init__(
        self,
        send: Callable[[WatchRequest], AsyncGenerator[WatchResponse, None]],
        request: WatchRequest,
        *,
        resumes: bool,
    ) -> None:
        super().__init__(request, resumes=resumes)
        self._send = send
        self._replies = send(request)
        self._receiving: asyncio.Task[None] | None = None

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> WatchEvent:
        while not self._is_closed:
            if self._events:
                return self._give()
            await self._received()
        raise StopAsyncIteration

    async def aclose(self) -> None:
        self._is_closed = True
        if receiving := self._receiving:
            receiving.cancel()
            await asyncio.gather(receiving, return_exceptions=True)
        await self._replies.aclose()

    async def __aenter__(self) -> Self:
        try:
            await self._received()
        except BaseException:
            await self.aclose()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    async def _received(self) -> None:
        """Wait for the next reply. If the wait is cancelled, the stream stays open for the next
        one."""
        self._receiving = receiving = self._receiving or asyncio.create_task(self._receive())
        await asyncio.wait([receiving])
        self._receiving = None
        if not receiving.cancelled():
            receiving.result()

    async def _receive(self) -> None:
        try:
            if (reply := await anext(self._replies, None)) is None:
                raise Cancelled("the watch was interrupted")
            self._take(reply)
        except MemsvcError as error:
            self._broke(error)
            await asyncio.sleep(RESUME_SECONDS)
            self._replies = self._send(self._request)
