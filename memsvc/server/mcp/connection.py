"""What a tool works on: a way to the engine, and the namespaces that it may use."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from memsvc.api import limits
from memsvc.api.rpcs import RPCS
from memsvc.server.http.json_requests import to_message


@dataclass(frozen=True)
class Connection:
    send: Callable[[str, Any], Any]  # as `Engine.call`
    namespace: str
    also_read: Sequence[str]

    @property
    def home(self) -> str:
        return self.namespace or limits.DEFAULT_NAMESPACE

    @property
    def others(self) -> list[str]:
        return [name for name in dict.fromkeys(self.also_read) if name and name != self.home]

    def request(self, rpc: str, fields: Mapping[str, Any]) -> Any:
        return to_message(RPCS[rpc].request, {}, {**fields, "namespace": self.namespace})

    def call(self, rpc: str, fields: Mapping[str, Any]) -> Any:
        return self.send(rpc, self.request(rpc, fields))


def filled(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Some models send every argument, with an empty value for those that they do not mean."""
    return {name: value for name, value in arguments.items() if value not in (None, "", [], {})}
