"""RPCs through the resident process: the backend of `memsvc mcp --resident`, and its other end."""

from base64 import b64decode, b64encode
from collections.abc import Callable
from functools import partial
from typing import Any

from google.protobuf.message import Message

from memsvc.api.context import CallContext
from memsvc.api.messages import with_request_id
from memsvc.api.rpcs import RPCS
from memsvc.assistant.resident.client import Json, ask
from memsvc.config import Settings
from memsvc.mcp.backend import Backend, Send
from memsvc.setting_sources import Sources

CALL_SECONDS = 600.0  # the first call may wait for a model's download


class ResidentBackend(Backend):
    """Holds no connection: each call finds the resident process, or starts it."""

    def __init__(self, settings: Settings, read_sources: Callable[[], Sources]) -> None:
        super().__init__(settings)
        self._read_sources = read_sources  # at each call, as a hook does: the file may change

    def _load(self) -> None:
        ask(self._read_sources(), {"op": "start"}, CALL_SECONDS)

    def _open(self) -> Send:
        return self._call

    def _call(self, name: str, request: Any, call: CallContext) -> Any:
        rpc = RPCS[name]
        packed = (
            [*map(_packed, request)] if rpc.client_streams else _packed(with_request_id(request))
        )
        message = {"op": "call", "rpc": name, "request": packed}
        answer = ask(self._read_sources(), message, CALL_SECONDS, call.check)
        replies = (_unpacked(rpc.response, each) for each in answer["replies"])
        return replies if rpc.server_streams else next(replies)


def answer_to(request: Json, send: Callable[[str, Any], Any]) -> Json:
    rpc = RPCS[request["rpc"]]
    packed, unpacked = request["request"], partial(_unpacked, rpc.request)
    reply = send(rpc.name, map(unpacked, packed) if rpc.client_streams else unpacked(packed))
    return {"replies": list(map(_packed, reply if rpc.server_streams else [reply]))}


def _packed(message: Message) -> str:
    return b64encode(message.SerializeToString()).decode()


def _unpacked(kind: type[Message], packed: str) -> Message:
    return kind.FromString(b64decode(packed))
