"""The store or server behind `memsvc mcp`. It is opened lazily, so as not to delay the
handshake."""

import logging
import threading
from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial
from typing import TYPE_CHECKING, Any

from memsvc.api.context import CallContext
from memsvc.client import call_while, connect_as_set
from memsvc.config import Settings
from memsvc.errors import MemsvcError, Unavailable
from memsvc.mcp.connection import Connection, Namespaces

if TYPE_CHECKING:
    from memsvc.engine import Engine

log = logging.getLogger(__name__)

Send = Callable[[str, Any, CallContext], Any]  # as `Engine.call`


class Backend:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._lock = threading.Lock()
        self._parts = ExitStack()
        self.engine: Engine | None = None
        self._send: Send | None = None
        self._closed = False

    def connect(self, call: CallContext | None = None) -> Connection:
        """Return a connection whose requests are cancelled when `call` is.

        Opening the store is tried on each call until it works, so a repaired store needs no
        restart.
        """
        context = call or CallContext()
        with self._lock:
            if self._closed:
                raise Unavailable("the server is stopping")
            try:
                self._send = self._send or self._open()
            except MemsvcError as error:
                raise type(error)(f"the memory store cannot be opened: {error}") from None
            send = self._send
        return Connection(
            lambda rpc, request: send(rpc, request, context), Namespaces.of(self._settings)
        )

    def warm_up(self) -> None:
        try:
            self._load()
        except MemsvcError as error:
            log.warning("%s; the next tool call tries again", error)

    def flush(self) -> None:
        """Save the pending counts of which memories were recalled."""
        if self.engine:
            self.engine.core.usage.flush()

    def close(self) -> None:
        self._closed = True
        self._parts.close()

    def _load(self) -> None:
        self.connect()
        if self.engine:
            self.engine.warm_up()

    def _open(self) -> Send:
        settings = self._settings
        if settings.server:
            return partial(call_while, self._parts.enter_context(connect_as_set(settings)))

        from memsvc.engine import Engine
        from memsvc.engine.maintenance.decay import Decayer
        from memsvc.engine.review.background import Reviewer

        with ExitStack() as parts:
            engine = parts.enter_context(Engine(settings))
            parts.enter_context(closing(Decayer(engine.core))).start()
            parts.enter_context(closing(Reviewer(engine.core))).start()
            self._parts.push(parts.pop_all())
        self.engine = engine
        return engine.call
