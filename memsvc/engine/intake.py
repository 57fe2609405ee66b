"""Screens each request for secrets before its handler sees it, and reports them in the reply.

A write is redacted. In any other request, a name that holds a secret is replaced by the alias that
a write would have stored it under, so lookups still match. The messages of a conversation are
screened by their handlers, which know the earlier messages.
"""

import copy
from collections.abc import Iterable, Iterator
from typing import Any

from memsvc.api.context import CallContext
from memsvc.api.rpcs import RPCS
from memsvc.engine import screening
from memsvc.engine.core import Core
from memsvc.engine.sessions import stored as sessions
from memsvc.errors import InvalidArgument
from memsvc.storage.base import EMPTY
from memsvc.text import secrets
from memsvc.text.secrets.screen import Screen, means_to_keep, verdict
from memsvc.v1 import memory_pb2 as pb

WRITES = ("Store", "Update", "Remember", "CreateSession", "AppendMessages", "RecordEpisode")


class Intake:
    """Screens one call. `request` is the screened request; `report` adds findings to the reply."""

    def __init__(self, core: Core, rpc: str, request: Any, call: CallContext) -> None:
        self._core, self._rpc, self._call = core, rpc, call
        settings = core.settings
        self._policy = screening.capture_policy(settings) if rpc == "Remember" else settings.secrets
        self._entries: list[Screen] = []
        self._screen = self._new_screen()
        if RPCS[rpc].client_streams:
            self.request: Any = self._imports(request)
        elif RPCS[rpc].manages_keys:
            self.request = self._checked_key(request)
        else:
            self.request = copy.copy(request)
            self._redact(self.request)

    def report(self, reply: Any) -> None:
        own = self._screen
        if self._rpc == "Store":
            for result, screen in zip(reply.results, self._entries, strict=True):
                if kinds := _distinct(screen.found, own.found):
                    result.secrets.extend(kinds)
                    result.redacted = not (screen if screen.found else own).keeps
                    result.reason += f"; warning: {verdict(kinds, is_redacted=result.redacted)}"
        elif own.found and hasattr(reply, "secrets"):
            reply.secrets[:] = _distinct(reply.secrets, own.found)
        if self._rpc == "Update":  # clients return only the reply's memory, so report there too
            for kind in own.found:
                reply.memory.secrets.add(id=reply.memory.id, kind=kind, redacted=not own.keeps)

    def _redact(self, request: Any) -> None:
        screen = self._screen
        self._redact_namespace(request)
        if self._rpc == "Store":
            for place, entry in enumerate(request.entries):
                self._entries.append(self._new_screen())
                self._entries[-1].entry(entry)
                self._entries[-1].require(f"entries[{place}]")
            if all(map(means_to_keep, request.entries)):
                screen.keep_on_purpose()
        elif self._rpc == "Update" and means_to_keep(request):
            screen.keep_on_purpose()
        elif self._rpc == "RecordEpisode":
            screen.fields(request.episode)
        screen.fields(request, are_filters=self._rpc not in WRITES)
        if self._rpc in WRITES:
            screen.require("request")

    def _redact_namespace(self, request: Any) -> None:
        for field in ("namespace", "namespace_prefix"):
            if name := getattr(request, field, ""):
                setattr(request, field, self._screen.name("namespace", name))
        if others := getattr(request, "also_read", None):
            others[:] = [self._screen.name("namespace", each) for each in others]

    def _imports(self, requests: Iterable[pb.ImportRequest]) -> Iterator[pb.ImportRequest]:
        """Yield the screened Import requests. Items are never redacted, but may be refused."""
        for request in map(copy.copy, requests):
            self._redact_namespace(request)
            self._screen.require("namespace")
            for place, item in enumerate(request.items if self._screen.refuses else ()):
                screening.refuse_item(item, f"items[{place}]", self._call.check)
            yield request

    def _checked_key(self, request: Any) -> Any:
        """Refuse a new API key whose name or namespaces hold a secret, since both are listed."""
        if self._rpc == "CreateApiKey" and not self._screen.keeps:
            if secrets.find(request.name):
                raise InvalidArgument("name: holds a secret; say only what the key is for")
            if any(map(secrets.find, request.namespaces)):
                raise InvalidArgument("namespaces: holds a secret; give a prefix without it")
        return request

    def _new_screen(self) -> Screen:
        return Screen(self._policy, self._call.check, self._holds)

    def _holds(self, sort: str, *name: str) -> bool:
        if sort == "namespace":
            storage, [start] = self._core.storage, name
            is_prefix = any(each.startswith(start) for each in storage.namespaces(start, 1))
            return is_prefix or storage.head(start) != EMPTY
        view = self._core.view(self._core.namespace(self.request.namespace))
        is_session = sort == "session" and sessions.find(view, *name) is not None
        return is_session or screening.holds(view, sort, *name)


def _distinct(*kinds: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(kind for some in kinds for kind in some))
