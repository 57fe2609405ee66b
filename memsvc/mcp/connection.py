"""A tool's connection: a function that sends RPCs, and the namespaces that it may use."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from memsvc.api import limits
from memsvc.api.json_requests import to_message
from memsvc.api.rpcs import RPCS
from memsvc.config import Settings


@dataclass(frozen=True)
class Namespaces:
    own: str  # empty for the default
    also_read: Sequence[str] = ()
    also_write: Sequence[str] = ()

    @classmethod
    def of(cls, settings: Settings) -> "Namespaces":
        return cls(settings.namespace, settings.also_read, settings.also_write)

    @property
    def home(self) -> str:
        return self.own or limits.DEFAULT_NAMESPACE

    @property
    def readable(self) -> list[str]:
        """The namespaces that may be read, the home namespace first."""
        return list(filter(None, dict.fromkeys([self.home, *self.also_read, *self.also_write])))

    @property
    def writable(self) -> list[str]:
        return list(filter(None, dict.fromkeys([self.home, *self.also_write])))


@dataclass(frozen=True)
class Connection:
    send: Callable[[str, Any], Any]  # as `Engine.call`
    namespaces: Namespaces

    @property
    def others(self) -> list[str]:
        return self.namespaces.readable[1:]

    def other(self, namespace: str) -> str:
        """Return the namespace if it is one of the additional ones, or "" for the home
        namespace."""
        return namespace if namespace in self.others else ""

    def request(self, rpc: str, fields: Mapping[str, Any]) -> Any:
        """Build an RPC's request, by default in the home namespace. A given one is already
        checked."""
        namespace = fields.get("namespace") or self.namespaces.own
        return to_message(RPCS[rpc].request, {}, {**fields, "namespace": namespace})

    def call(self, rpc: str, fields: Mapping[str, Any]) -> Any:
        return self.send(rpc, self.request(rpc, fields))


def filled(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Drop the empty arguments. Some models send every argument, with empty values for unused
    ones."""
    return {name: value for name, value in arguments.items() if value not in (None, "", [], {})}
