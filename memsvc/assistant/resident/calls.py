"""Encodes RPC requests and replies as JSON for the resident process's socket."""

from base64 import b64decode, b64encode
from collections.abc import Callable
from functools import partial
from typing import Any

from google.protobuf.message import Message

from memsvc.api.messages import with_request_id
from memsvc.api.rpcs import RPCS, Rpc
from memsvc.assistant.resident.client import Json


def call_of(rpc: Rpc, request: Any) -> Json:
    """Encode an RPC call. A write gets a request id, so that it is safe to send again."""
    packed = [*map(_packed, request)] if rpc.client_streams else _packed(with_request_id(request))
    return {"rpc": rpc.name, "request": packed}


def answer_to(call: Json, send: Callable[[str, Any], Any]) -> Json:
    rpc = RPCS[call["rpc"]]
    packed, unpacked = call["request"], partial(_unpacked, rpc.request)
    reply = send(rpc.name, map(unpacked, packed) if rpc.client_streams else unpacked(packed))
    return {"replies": list(map(_packed, reply if rpc.server_streams else [reply]))}


def reply_in(rpc: Rpc, answer: Json) -> Any:
    """Decode an answer into the reply, or a generator of replies, as `Engine.call` returns."""
    replies = (_unpacked(rpc.response, each) for each in answer["replies"])
    return replies if rpc.server_streams else next(replies)


def _packed(message: Message) -> str:
    return b64encode(message.SerializeToString()).decode()


def _unpacked(kind: type[Message], packed: str) -> Message:
    return kind.FromString(b64decode(packed))
