"""Opens the resident process's store and loads its models, retrying until both succeed."""

import logging
import os
import threading
from collections.abc import Callable
from contextlib import suppress

from memsvc.config import OFF, Settings
from memsvc.errors import cause_of
from memsvc.mcp.backend import Backend
from memsvc.models.download import is_local
from memsvc.scheduling import Loop
from memsvc.storage import LMDB_DATA, location

log = logging.getLogger(__name__)

STORE_RETRY_SECONDS = 2.0
MODEL_RETRY_SECONDS = 60.0
POLL_SECONDS = 0.02


class Loader:
    def __init__(self, settings: Settings, note: Callable[[str], None]) -> None:
        self.backend = Backend(settings)
        self.opened = threading.Event()
        self.ready = threading.Event()  # set once the models are loaded
        self.problem: str | None = None
        self._settings, self._note = settings, note
        self._inode: int | None = None
        self._loop = Loop("memsvc-load", self._load, STORE_RETRY_SECONDS)

    def start(self) -> None:
        self._loop.start(at_once=True)

    def close(self) -> None:
        self._loop.closed.set()  # without waiting for a download
        self.backend.close()

    @property
    def needs_download(self) -> bool:
        settings = self._settings
        return not (self.ready.is_set() or settings.server or is_local(settings.embedder))

    @property
    def is_loading(self) -> bool:
        return bool({"loading", "downloading"} & {*self.models().values()})

    @property
    def has_lost_store(self) -> bool:
        """True if the open store's file was deleted or replaced, so that writes to it would be
        lost."""
        return self._inode is not None and self._inode != self._store_inode()

    @property
    def is_store_deleted(self) -> bool:
        return self._inode is not None and self._store_inode() is None

    def stands_in_for(self, settings: Settings) -> bool:
        """True if the store is ready, and a command with these settings would see it the same
        way."""
        engine = self.backend.engine
        if not (engine and self.ready.is_set()) or self.has_lost_store:
            return False
        from memsvc.engine import stored_policy

        is_private = settings.store.strip().lower().startswith("memory:")
        return not (is_private or stored_policy.would_change(engine.storage, settings))

    def await_embedder(self) -> bool:
        """Wait for the embedder to load from disk. Returns False if it needs a download or has
        failed."""
        if self.needs_download:
            return False
        self.backend.connect()
        while not self.ready.wait(POLL_SECONDS):
            if self.opened.is_set() and self.problem:
                return False
        return True

    def models(self) -> dict[str, str]:
        if self._settings.server:
            return dict.fromkeys(("embedder", "entailment"), "on the server")
        if self.ready.is_set():
            embedder = "ready"
        elif self.problem:
            embedder = f"unavailable: {self.problem}" if self.opened.is_set() else "not loaded yet"
        else:
            embedder = "downloading" if self.needs_download else "loading"
        unopened = OFF if self._settings.entailment == OFF else "not loaded yet"
        engine = self.backend.engine
        return {
            "embedder": embedder,
            "entailment": engine.core.entailment.status if engine else unopened,
        }

    def _load(self) -> float:
        """Try once to open the store and load the models. Returns the seconds until the next
        attempt."""
        try:
            self.backend.connect()
            self._inode = self._inode or self._store_inode()
            self.problem = None
            self.opened.set()
            if self.backend.engine:
                self.backend.engine.warm_up()
            self.ready.set()
            self._loop.closed.set()
        except Exception as error:
            if not self._loop.closed.is_set() and (cause := cause_of(error)) != self.problem:
                log.warning("%s", cause)
                self._note(cause)
                self.problem = cause
        return MODEL_RETRY_SECONDS if self.opened.is_set() else STORE_RETRY_SECONDS

    def _store_inode(self) -> int | None:
        if not self._settings.server and (path := location(self._settings.store)):
            with suppress(OSError):
                return os.stat(path / LMDB_DATA if path.is_dir() else path).st_ino
        return None
