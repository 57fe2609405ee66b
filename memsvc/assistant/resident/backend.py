"""RPCs through the resident process: the backend of `memsvc mcp --resident`."""

from collections.abc import Callable
from typing import Any

from memsvc.api.context import CallContext
from memsvc.api.rpcs import RPCS
from memsvc.assistant.resident.calls import call_of, reply_in
from memsvc.assistant.resident.client import CALL_SECONDS, ask
from memsvc.config import Settings
from memsvc.mcp.backend import Backend, Send
from memsvc.setting_sources import Sources


class ResidentBackend(Backend):
    """A backend that sends each call to the resident process, starting it if needed."""

    def __init__(self, settings: Settings, read_sources: Callable[[], Sources]) -> None:
        super().__init__(settings)
        self._read_sources = read_sources  # called for each RPC, since the config file may change

    def _load(self) -> None:
        ask(self._read_sources(), {"op": "start"}, CALL_SECONDS)

    def _open(self) -> Send:
        return self._call

    def _call(self, name: str, request: Any, call: CallContext) -> Any:
        rpc = RPCS[name]
        message = {"op": "call", **call_of(rpc, request)}
        return reply_in(rpc, ask(self._read_sources(), message, CALL_SECONDS, call.check))
