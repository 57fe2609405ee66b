"""An RPC of the contract as a request to the resident process, and as its answer."""

import copy
import uuid
from base64 import b64decode, b64encode
from collections.abc import Callable
from typing import Any

from google.protobuf.message import Message

from memsvc.api.rpcs import RPCS
from memsvc.assistant.resident.client import Json


def request_of(name: str, request: Any) -> Json:
    if hasattr(request, "request_id") and not getattr(request, "dry_run", False):
        request = copy.copy(request)
        request.request_id = request.request_id or uuid.uuid4().hex  # it may be sent again
    return {"op": "call", "rpc": name, "request": _packed(request)}


def answer_to(request: Json, send: Callable[[str, Any], Any]) -> Json:
    rpc = RPCS[request["rpc"]]
    reply = send(rpc.name, rpc.request.FromString(b64decode(request["request"])))
    return {"replies": list(map(_packed, reply if rpc.server_streams else [reply]))}


def reply_in(name: str, answer: Json) -> Any:
    """As `Engine.call` gives it."""
    rpc = RPCS[name]
    replies = (rpc.response.FromString(b64decode(each)) for each in answer["replies"])
    return replies if rpc.server_streams else next(replies)


def _packed(message: Message) -> str:
    return b64encode(message.SerializeToString()).decode()
