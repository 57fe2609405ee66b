"""An HTTP request as a worker thread sees it: blocking reads and writes, and a way to hang up."""

import asyncio
from collections.abc import Callable, Coroutine, Iterator
from concurrent.futures import CancelledError, Future
from typing import Any, TypeVar

from starlette.datastructures import Headers
from starlette.types import Message, Receive, Scope, Send

from memsvc.errors import Cancelled
from memsvc.server.gateway import Caller

T = TypeVar("T")


class HttpCaller(Caller):
    """An HTTP request with blocking I/O. Create and close it on the event loop; use it on one
    thread."""

    def __init__(self, protocol: str, scope: Scope, receive: Receive, send: Send) -> None:
        super().__init__(protocol, dict(Headers(scope=scope)))
        self.query: bytes = scope["query_string"]
        self._uid: int | None = scope["state"].get("uid")
        self._receive = receive
        self._send = send
        self._loop = asyncio.get_running_loop()
        self._gone = False
        self._pending: Future[Any] | None = None
        self._watcher: asyncio.Task[None] | None = None

    @property
    def uid(self) -> int | None:
        return self._uid

    def check(self) -> None:
        if self._gone:
            raise Cancelled("the call was cancelled")

    def hang_up(self) -> None:
        self._gone = True
        if pending := self._pending:
            pending.cancel()

    def close(self) -> None:
        self.hang_up()
        if self._watcher:
            self._watcher.cancel()

    def chunks(self) -> Iterator[bytes]:
        more = True
        while more:
            message = self._await(self._next_chunk)
            self.check()
            more = message.get("more_body", False)
            yield message.get("body", b"")

    def start(self, content_type: str) -> None:
        # x-accel-buffering keeps nginx from buffering a stream.
        headers = [(b"content-type", content_type.encode()), (b"x-accel-buffering", b"no")]
        self._write({"type": "http.response.start", "status": 200, "headers": headers})

    def write(self, body: bytes, *, last: bool = False) -> None:
        self._write({"type": "http.response.body", "body": body, "more_body": not last})

    def _write(self, message: Message) -> None:
        async def send() -> None:
            await self._send(message)

        self._await(send)

    async def _next_chunk(self) -> Message:
        message = await self._receive()
        if message["type"] == "http.disconnect":
            self._gone = True
        elif not message.get("more_body"):
            self._watcher = asyncio.create_task(self._watch())
        return message

    async def _watch(self) -> None:
        await self._receive()  # after the body, only a disconnect can come
        self._gone = True

    def _await(self, step: Callable[[], Coroutine[Any, Any, T]]) -> T:
        self.check()
        self._pending = pending = asyncio.run_coroutine_threadsafe(step(), self._loop)
        if self._gone:
            pending.cancel()
        try:
            return pending.result()
        except CancelledError:
            raise Cancelled("the call was cancelled while it waited for its client") from None
