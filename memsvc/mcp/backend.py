"""The store or the service behind `memsvc mcp`, opened after the handshake has been let through."""

import logging
import threading
from collections.abc import Callable
from contextlib import ExitStack, closing
from typing import TYPE_CHECKING, Any

from memsvc.client import connect_as_set
from memsvc.config import Settings
from memsvc.errors import MemsvcError, Unavailable
from memsvc.mcp.connection import Connection, Namespaces

if TYPE_CHECKING:
    from memsvc.engine import Engine

log = logging.getLogger(__name__)


class Backend:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._lock = threading.Lock()
        self._parts = ExitStack()
        self.engine: Engine | None = None
        self._send: Callable[[str, Any], Any] | None = None
        self._closed = False

    def connect(self) -> Connection:
        """Opens it if need be, so that a store which was mended works without a restart."""
        with self._lock:
            if self._closed:
                raise Unavailable("the server is stopping")
            try:
                self._send = self._send or self._open()
            except MemsvcError as error:
                raise type(error)(f"the memory store cannot be opened: {error}") from None
            return Connection(self._send, Namespaces.of(self._settings))

    def warm_up(self) -> None:
        try:
            self._load()
        except MemsvcError as error:
            log.warning("%s; the next tool call tries again", error)

    def flush(self) -> None:
        """Write down which memories were recalled."""
        if self.engine:
            self.engine.core.usage.flush()

    def close(self) -> None:
        self._closed = True
        self._parts.close()

    def _load(self) -> None:
        self.connect()
        if self.engine:
            self.engine.warm_up()

    def _open(self) -> Callable[[str, Any], Any]:
        settings = self._settings
        if settings.server:
            return self._parts.enter_context(connect_as_set(settings)).call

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
