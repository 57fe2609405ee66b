"""MCP over stdio, until the client closes stdin or sends a signal."""

import io
import os
import signal
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import BinaryIO, TextIO, cast

import anyio
from mcp.server.stdio import stdio_server

from memsvc.config import Settings
from memsvc.mcp.backend import Backend
from memsvc.mcp.connection import Namespaces
from memsvc.mcp.server import build_server
from memsvc.mcp.surrogates import marked

CALLS_AT_ONCE = 8
CLOSE_SECONDS = 3.0  # clients kill a server about four seconds after they close its stdin
STOP_SIGNALS = (
    signal.SIGTERM,
    signal.SIGINT,
    *([signal.SIGHUP] if hasattr(signal, "SIGHUP") else []),
)


class _Lines(io.TextIOWrapper):
    has_ended = False

    def readline(self, size: int = -1) -> str:  # type: ignore[override]
        line = cast(BinaryIO, self.buffer).readline(size)
        self.has_ended = not line
        return marked(line).decode(errors="replace")


def serve_stdio(settings: Settings, backend: Backend, wire: TextIO) -> None:
    """Serve MCP, writing to `wire`. Threads blocked on stdin or a model may remain, so exit
    after."""
    pool = ThreadPoolExecutor(CALLS_AT_ONCE, "memsvc-mcp")
    lines = _Lines(_take_stdin(), "utf-8")
    server = build_server(
        settings,
        lambda _: Namespaces.of(settings),
        lambda _, call: backend.connect(call),
        pool,
        is_closing=lambda: lines.has_ended,
    )

    async def talk() -> None:
        async with stdio_server(anyio.wrap_file(lines), anyio.wrap_file(wire)) as wires:
            _start(backend.warm_up)
            await server.run(wires[0], wires[1], server.create_initialization_options())

    def close() -> None:
        backend.flush()  # first, in case a call in progress outlasts the time to close
        pool.shutdown(cancel_futures=True)
        backend.close()

    # The SDK's read of stdin cannot be cancelled, so it runs on a thread that can be left behind.
    with suppress(KeyboardInterrupt):
        for each in STOP_SIGNALS:
            signal.signal(each, signal.default_int_handler)
        _start(lambda: anyio.run(talk)).join()
    for each in STOP_SIGNALS:
        signal.signal(each, signal.SIG_IGN)
    _start(close).join(CLOSE_SECONDS)


def _take_stdin() -> BinaryIO:
    """Return a private copy of stdin, and point the real one at the null device.

    On Windows, loading numpy looks at stdin, and hangs for as long as a thread is reading it.
    """
    wire = os.dup(sys.stdin.fileno())
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), sys.stdin.fileno())
    return os.fdopen(wire, "rb", closefd=False)


def _start(work: Callable[[], None]) -> threading.Thread:
    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    return thread
