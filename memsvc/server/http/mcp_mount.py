"""MCP over HTTP, loaded at first use, because the SDK takes over a second to import."""

import asyncio
import importlib
from collections.abc import AsyncIterator
from concurrent.futures import Executor
from contextlib import asynccontextmanager, closing

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from memsvc.errors import MemsvcError
from memsvc.mcp.surrogates import marked
from memsvc.server.gateway import Gateway, presentable
from memsvc.server.http.caller import HttpCaller
from memsvc.server.http.mcp_cancellation import CallsInProgress, Envelope, with_session_id
from memsvc.server.http.rest import error_response, read_body


class LazyMcpApp:
    """The ASGI app for `/mcp`. It checks the key and body size, then calls the SDK, loaded lazily.

    It adds `caller` to the scope, through which a tool call notices that the client has gone.
    """

    def __init__(self, gateway: Gateway, pool: Executor) -> None:
        self._gateway = gateway
        self._pool = pool
        self._calls = CallsInProgress()
        self._wanted = asyncio.Event()
        self._loaded = asyncio.Event()
        self._app: ASGIApp

    @asynccontextmanager
    async def lifespan(self, _: object) -> AsyncIterator[None]:
        task = asyncio.create_task(self._run())
        yield
        task.cancel()
        await asyncio.wait([task])

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        with closing(HttpCaller("mcp", scope, receive, send)) as caller:
            try:
                loop = asyncio.get_running_loop()
                body, envelope = await loop.run_in_executor(self._pool, self._read, caller)
            except MemsvcError as error:
                return await error_response(presentable(error))(scope, receive, send)
            unread: list[Message] = [{"type": "http.request", "body": marked(body)}]

            async def replay() -> Message:
                return unread.pop() if unread else await receive()

            if envelope.method == "initialize":
                send = with_session_id(send)
            with self._calls.tracking(caller, envelope):
                self._wanted.set()
                await self._loaded.wait()
                return await self._app({**scope, "caller": caller}, replay, send)

    def _read(self, caller: HttpCaller) -> tuple[bytes, Envelope]:
        with self._gateway.receiving(caller):
            body = read_body(caller)
        return body, Envelope.of(body)

    async def _run(self) -> None:
        await self._wanted.wait()
        try:
            module = await asyncio.to_thread(importlib.import_module, "memsvc.server.http.mcp_app")
            async with module.mcp_app(self._gateway, self._pool) as self._app:
                self._loaded.set()
                await asyncio.Event().wait()
        except Exception as error:
            self._app = error_response(presentable(error))
            self._loaded.set()
