"""A command's client of the resident process, which spares it the loading of engine and models.

It is only a shortcut. Whatever the process refuses, fails at or leaves unanswered, the command does
itself. A write has the same request id both times, so it is done once.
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
    """`None` unless a process runs that answers as `open_store`'s client would.

    With `folder`, the client is in the namespace of that project.
    """
    answer = ask_if_running(sources, {"op": "command", "folder": folder, "dry_run": dry_run})
    if not answer or "namespace" not in answer:
        return None
    return Client(_Shortcut(sources, open_store), answer["namespace"])


class _Shortcut:
    """The transport. Once it has had to open the store, it stays with that."""

    retries = True

    def __init__(self, sources: Sources, open_store: Opener) -> None:
        self._sources, self._open_store = sources, open_store
        self._parts = ExitStack()
        self._own: Client | None = None

    def unary(self, rpc: Rpc, request: Any, call: object = None) -> Any:
        # The process sends a stream whole, so it is not for one that is long or shows progress.
        if not (self._own or rpc.is_bulk):
            answer = ask_if_running(self._sources, {"op": "command", **call_of(rpc, request)})
            if answer and "replies" in answer:
                return reply_in(rpc, answer)
        self._own = self._own or self._parts.enter_context(self._open_store())
        return self._own.call(rpc.name, request)

    stream = unary

    def close(self) -> None:
        self._parts.close()
