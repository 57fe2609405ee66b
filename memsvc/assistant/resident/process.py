"""The resident process: answers each connection on a thread, until it is idle or told to stop."""

import logging
import os
import select
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any, Self

from memsvc.api.context import CallContext
from memsvc.assistant.hooks.project import with_project
from memsvc.assistant.paths import Place
from memsvc.assistant.resident import held, problems
from memsvc.assistant.resident.calls import answer_to
from memsvc.assistant.resident.client import Json, encoded, is_readable, received
from memsvc.assistant.resident.events import Events
from memsvc.assistant.resident.following import follow
from memsvc.assistant.resident.loader import Loader
from memsvc.assistant.resident.outbox import Outbox
from memsvc.atomic import locked
from memsvc.config import STRICTNESS, Settings, validated
from memsvc.errors import Cancelled, InvalidArgument, MemsvcError, cause_of
from memsvc.setting_sources import Sources

log = logging.getLogger(__name__)

TICK_SECONDS = 0.25
READ_SECONDS = 30.0
# How long an exit waits for calls in progress, for the outbox, and for the store to close.
CALLS_SECONDS, FLUSH_SECONDS, CLOSE_SECONDS = 10.0, 30.0, 10.0

Reply = Callable[[Json], bool]  # returns whether the caller was still connected

# Settings taken from each caller. All others come from the caller that started the process.
OF_EACH_CALLER = {
    *("namespace", "also_read", "also_write", "personal", "project", "allow_bulk_forget"),
    *("resident", "socket_folder", "store", "briefing_tokens", "prompt_tokens"),
}
OF_THE_CONNECTION = {"tls", "tls_ca"}


@dataclass(frozen=True)
class CallerSettings:
    """One caller's settings, for comparing with those of the caller that started the process."""

    sources: Sources
    settings: Settings

    @classmethod
    def of(cls, request: Json) -> Self:
        sources = Sources(*request["sources"])
        return cls(sources, validated(sources))

    def differences(self, starter: Self) -> set[str]:
        """Return the names of the process-wide settings in which this caller differs from
        `starter`."""
        theirs = dict(starter.settings)
        return {name for name, value in self.settings if value != theirs[name]} - OF_EACH_CALLER

    def overrules(self, starter: Self, *, is_broken: bool) -> bool:
        """True if the process should be replaced by one with this caller's settings.

        The settings must differ, and the config file was edited, the process is broken, or it is
        less safe than the caller asks. If any difference sufficed, two callers would keep replacing
        each other.
        """
        differences, mine, theirs = self.differences(starter), self.sources, starter.sources
        is_edited = mine.path == theirs.path and mine.file != theirs.file
        asked, given = (STRICTNESS.index(each.settings.secrets) for each in (self, starter))
        is_less_safe = given < asked or bool(differences & OF_THE_CONNECTION)
        return bool(differences) and (is_edited or is_broken or is_less_safe)


class UntilHangUp(CallContext):
    """The context of a call that is cancelled when its caller closes the connection."""

    def __init__(self, connection: socket.socket) -> None:
        self._connection = connection

    def check(self) -> None:
        if is_readable(self._connection):  # after the request, readable means closed
            raise Cancelled("the caller has left")


class Resident:
    def __init__(self, start: Json) -> None:
        """`start` is what `client.py` writes to the process's stdin."""
        self.starter = CallerSettings.of(start)
        self.is_leaving = False  # not an Event, which is unsafe to set in a signal handler
        self._installed, self._inode = start["installed"], start["inode"]
        self._listener = socket.socket(fileno=start["listener"])
        self._listener.set_inheritable(False)
        self._place = Place.of(self.starter.sources.merged)
        self._version = version("memsvc")
        note = partial(problems.note, place=self._place)
        self._loader = Loader(self.starter.settings, note)
        self._outbox = Outbox(self._place, self._loader, note)
        self._events = Events(self._loader, self._outbox, self._place.sessions)
        self._calls: set[threading.Thread] = set()
        self._last_call = time.monotonic()
        self._overridden: set[str] = set()

    def serve(self) -> None:
        """Serve until it is time to exit. Threads loading a model may remain, so exit right
        after."""
        log.info("started", extra={"fields": {"pid": os.getpid(), "version": self._version}})
        self._loader.start()
        self._outbox.start()
        while not self._should_leave():
            self._accept(TICK_SECONDS)
        self._withdraw()
        while self._accept(0):  # serve callers that connected before the socket was removed
            pass
        self._listener.close()
        deadline = time.monotonic() + CALLS_SECONDS
        for call in self._calls.copy():
            call.join(max(deadline - time.monotonic(), 0))
        self._outbox.flush(0 if self._loader.has_lost_store else FLUSH_SECONDS)
        (closing := threading.Thread(target=self._close, daemon=True)).start()
        closing.join(CLOSE_SECONDS)
        log.info("stopped")

    def _close(self) -> None:
        self._outbox.close()
        self._events.note_rules()
        self._loader.close()

    def _should_leave(self) -> bool:
        if self.is_leaving or not self._has_socket() or self._loader.has_lost_store:
            return True
        limit = self.starter.settings.idle_exit_seconds
        is_idle = 0 < limit < time.monotonic() - self._last_call and not self._calls
        return is_idle and not (self._loader.is_loading or self._outbox.is_busy)

    def _has_socket(self) -> bool:
        try:
            return bool(self._place.socket.stat().st_ino == self._inode)
        except OSError:
            return False

    def _withdraw(self) -> None:
        """Remove the socket and begin to exit. The next caller starts a new process."""
        with suppress(OSError), locked(self._place.socket.parent):
            if self._has_socket():
                self._place.socket.unlink()
                self._place.pid_file.unlink()
        self.is_leaving = True

    def _accept(self, seconds: float) -> bool:
        if not select.select([self._listener], [], [], seconds)[0]:
            return False
        connection, _ = self._listener.accept()
        self._calls.add(call := threading.Thread(target=self._talk, args=[connection], daemon=True))
        call.start()
        return True

    def _talk(self, connection: socket.socket) -> None:
        def reply(answer: Json) -> bool:
            with suppress(OSError):
                connection.sendall(encoded(answer))
                return True
            return False

        try:
            connection.settimeout(READ_SECONDS)
            match request := received(connection):
                case {"op": "status"}:
                    reply(self._status())
                case {"op": "stop"}:
                    # Keep the socket open until exit, which the caller waits for.
                    os.dup(connection.fileno())
                    self._withdraw()
                    reply({})
                case dict({"op": "command"}):
                    reply(self._command(request, UntilHangUp(connection)))
                case dict():
                    self._work(request, reply, UntilHangUp(connection))
        except MemsvcError as error:
            reply({"error": error.code, "message": str(error)})
        except Exception as error:
            log.exception("a call failed")
            cause = f"{cause_of(error)}; see {self._place.log}"
            reply({"error": MemsvcError.code, "message": cause})
        finally:
            connection.close()
            self._calls.discard(threading.current_thread())

    def _work(self, request: Json, reply: Reply, call: CallContext) -> None:
        try:
            is_stale = request["installed"] > self._installed or self._loader.has_lost_store
            if is_stale and self._make_way(reply):
                return
            # After that check: a newer release may have new settings.
            caller = CallerSettings.of(request)
            is_broken = bool(self._loader.problem)
            if caller.overrules(self.starter, is_broken=is_broken) and self._make_way(reply):
                return
            self._overridden |= caller.differences(self.starter)
            match request["op"]:
                case "hook":
                    self._follow(request, caller.settings)
                    self._release_held(request, caller.settings)
                    self._events.handle(request, caller.settings, reply)
                case "call":
                    reply(answer_to(request, self._loader.backend.connect(call).send))
                case _:
                    reply({})
        finally:
            self._last_call = time.monotonic()

    def _command(self, request: Json, call: CallContext) -> Json:
        """Answer a CLI command: run its RPC or, if it sent none, return its namespace.

        An empty answer tells the command to open the store itself.
        """
        if request["installed"] != self._installed:
            return {}
        caller = CallerSettings.of(request)
        if caller.differences(self.starter) or not self._loader.stands_in_for(caller.settings):
            return {}
        self._last_call = time.monotonic()
        settings, send = caller.settings, self._loader.backend.connect(call).send
        if "rpc" in request:
            answer = answer_to(request, send)
            self._loader.backend.flush()  # as a command does when it closes the store
            return answer
        if folder := request["folder"]:
            follow(settings, folder, None if request["dry_run"] else send)
            settings = with_project(settings, folder)
        return {"namespace": settings.namespace}

    def _release_held(self, request: Json, settings: Settings) -> None:
        """Handle the events that this hook had to keep while its settings file was wrong."""
        for event in held.release(Path(request["held"]), self._place):
            with suppress(InvalidArgument):  # a retry would not help
                self._events.handle(event, settings, lambda _: False)

    def _follow(self, event: Json, settings: Settings) -> None:
        """Record the project's namespace, and move its memories if the hook waits for the store
        anyway."""

        def send(rpc: str, request: Any) -> Any:
            return self._loader.backend.connect().send(rpc, request)

        may_move = event["takes_context"] and not self._loader.needs_download
        follow(settings, event["folder"], send if may_move else None)

    def _make_way(self, reply: Reply) -> bool:
        """Begin to exit, and tell the caller to start a new process. Returns False if it has
        left."""
        self._withdraw()
        return reply({"replace": True})

    def _status(self) -> Json:
        return {
            "pid": os.getpid(),
            "version": self._version,
            "models": self._loader.models(),
            "pending": len(self._outbox),
            "problem": self._loader.problem or self._outbox.problem,
            "overridden_settings": sorted(self._overridden),
        }
