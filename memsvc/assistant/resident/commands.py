"""Lets a CLI command use a running resident process, to avoid loading the engine and models.

If the process refuses, fails or does not answer, the command opens the store itself. A write has
the same request id both times, so it is applied once.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from typing import Any

from memsvc.api.rpcs import Rpc
from memsvc.assistant.resident.calls import call_of, reply_in
from memsvc.assistant.resident.client import ask_if_running
from memsvc.client import Client
from memsvc.setting_sources import Sources

Opener = Callable[[], AbstractContextManager[Client]]


def resident_client(
    sources: Sources, open_store: Opener, *, folder: str | None, dry_run: bool
) -> Client | None:
    """Return a client of the resident process, or `None` if none runs with equivalent settings.

    With `folder`, the client uses that project's namespace.
    """
    answer = ask_if_running(sources, {"op": "command", "folder": folder, "dry_run": dry_run})
    if not answer or "namespace" not in answer:
        return None
    return Client(_Shortcut(sources, open_store), answer["namespace"])


class _Shortcut:
    """A transport that tries the resident process, and after one miss uses the store directly."""

    retries = True

    def __init__(self, sources: Sources, open_store: Opener) -> None:
        self._sources, self._open_store = sources, open_store
        self._parts = ExitStack()
        self._own: Client | None = None

    def unary(self, rpc: Rpc, request: Any, call: object = None) -> Any:
        # Bulk RPCs skip the process, which buffers a whole stream and so would hide progress.
        if not (self._own or rpc.is_bulk):
            answer = ask_if_running(self._sources, {"op": "command", **call_of(rpc, request)})
            if answer and "replies" in answer:
                return reply_in(rpc, answer)
        self._own = self._own or self._parts.enter_context(self._open_store())
        return self._own.call(rpc.name, request)

    stream = unary

    def close(self) -> None:
        self._parts.close()
