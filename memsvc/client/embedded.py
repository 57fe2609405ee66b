"""The clients' transport to an engine in this process."""

import asyncio
from collections.abc import AsyncGenerator, Generator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from memsvc.api.context import CallContext, Cancellable
from memsvc.api.rpcs import Rpc
from memsvc.engine import Engine


class Embedded:
    """Calls the engine on the caller's thread. Nothing can get lost, so nothing is retried."""

    retries = False

    def __init__(self, engine: Engine, *, owned: bool) -> None:
        self._engine = engine
        self._owned = owned
        engine.follow_up_remembers()

    def unary(self, rpc: Rpc, request: Any, call: CallContext | None = None) -> Any:
        return self._engine.call(rpc.name, request, call or CallContext())

    def stream(
        self, rpc: Rpc, request: Any, call: CallContext | None = None
    ) -> Generator[Any, None, None]:
        yield from self._engine.call(rpc.name, request, call or CallContext())

    def close(self) -> None:
        if self._owned:
            self._engine.close()


class AsyncEmbedded:
    """Keeps the engine's work off the event loop, and stops it when the task is cancelled."""

    retries = False

    def __init__(self, engine: Engine, *, owned: bool) -> None:
        self._blocking = Embedded(engine, owned=owned)

    async def unary(self, rpc: Rpc, request: Any) -> Any:
        call = Cancellable()
        try:
            return await asyncio.to_thread(self._blocking.unary, rpc, request, call)
        finally:
            call.cancel()

    async def stream(self, rpc: Rpc, request: Any) -> AsyncGenerator[Any, None]:
        call = Cancellable()
        replies = self._blocking.stream(rpc, request, call)
        # Use one thread, so that `close` queues behind a `next` that is still running.
        thread = ThreadPoolExecutor(1, "memsvc-stream")
        try:
            while (
                reply := await asyncio.wrap_future(thread.submit(next, replies, None))
            ) is not None:
                yield reply
        finally:
            call.cancel()
            thread.submit(replies.close)
            thread.shutdown(wait=False)

    async def close(self) -> None:
        await asyncio.to_thread(self._blocking.close)
