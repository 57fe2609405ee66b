"""Serves one RPC over REST. A worker thread does all the work, so parsing never blocks the loop."""

import asyncio
import json
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Executor
from contextlib import closing, suppress
from itertools import chain

from google.protobuf.message import Message
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from memsvc.api import limits
from memsvc.api.json_requests import parse_body, parse_query, to_message
from memsvc.api.messages import to_json
from memsvc.api.rpcs import Rpc
from memsvc.errors import (
    Cancelled,
    InvalidArgument,
    MemsvcError,
    ResourceExhausted,
    Unauthenticated,
)
from memsvc.server.gateway import Gateway, presentable
from memsvc.server.http.caller import HttpCaller
from memsvc.v1.memory_pb2 import WatchRequest, WatchResponse

JSON = "application/json"
JSON_LINES = "application/x-ndjson"
EVENTS = "text/event-stream"
BODY_BYTES = 2 * limits.MESSAGE_BYTES  # JSON escapes double the size of Chinese text
LINE_BYTES = 8 * limits.MESSAGE_BYTES  # enough for any line of an export
ERROR_HEADERS = {
    Unauthenticated.code: {"www-authenticate": "Bearer"},
    ResourceExhausted.code: {"retry-after": "1"},
}


class RestEndpoint:
    """The ASGI application for one RPC's route."""

    def __init__(self, rpc: Rpc, gateway: Gateway, pool: Executor) -> None:
        self._rpc = rpc
        self._gateway = gateway
        self._pool = pool

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        with closing(HttpCaller("rest", scope, receive, send)) as caller:
            loop = asyncio.get_running_loop()
            response = await loop.run_in_executor(self._pool, self._serve, caller)
        if response:
            await response(scope, receive, send)

    def _serve(self, caller: HttpCaller) -> Response | None:
        """Serve the call. Returns the response to send, or `None` if it was already streamed."""
        rpc, wants_events = self._rpc, EVENTS in caller.headers.get("accept", "")
        try:
            with closing(self._gateway.exchange(rpc, _requests(rpc, caller), caller)) as replies:
                if rpc.replies_in_lines:
                    _stream(caller, replies, JSON_LINES, _line, b"%b\n")
                elif rpc.is_endless or (rpc.server_streams and wants_events):
                    _stream(caller, replies, EVENTS, _event, b"event: error\ndata: %b\n\n")
                    if rpc.is_endless:  # a watch normally ends in an error, so finish the body
                        with suppress(Cancelled):
                            caller.write(b"", last=True)
                else:
                    whole = next(replies)
                    for reply in replies:
                        whole.MergeFrom(reply)
                    return Response(_encode(whole), media_type=JSON)
        except Exception as error:
            return error_response(presentable(error))
        return None


def error_response(error: MemsvcError, status: int | None = None) -> Response:
    headers = ERROR_HEADERS.get(error.code)
    return Response(_encode_error(error), status or error.http_status, headers, JSON)


def read_body(caller: HttpCaller) -> bytes:
    declared = caller.headers.get("content-length", "")
    _check_size(int(declared) if declared.isdecimal() else 0, BODY_BYTES)
    return _join(caller.chunks())


def _stream(
    caller: HttpCaller,
    replies: Generator[Message, None, None],
    content_type: str,
    frame: Callable[[Message], bytes],
    error_frame: bytes,
) -> None:
    first = next(replies, None)  # an error up to here still gets its HTTP status
    with suppress(Cancelled):
        caller.start(content_type)
        try:
            for reply in chain([] if first is None else [first], replies):
                caller.write(frame(reply))
        except MemsvcError as error:
            # The body is left unfinished, so that no client takes half an export for a whole one.
            caller.write(error_frame % _encode_error(error))
        else:
            caller.write(b"", last=True)


def _line(reply: Message) -> bytes:
    return b"%b\n" % _encode(reply)


def _event(reply: Message) -> bytes:
    """Encode a reply as a server-sent event. A watch's resume token becomes the event's id.

    A browser that reconnects sends that id back as `Last-Event-ID`.
    """
    data = b"data: %b\n\n" % _encode(reply)
    if isinstance(reply, WatchResponse):
        return b"id: %b\n%b" % (reply.resume_token.encode(), data)
    return data


def _encode(message: Message) -> bytes:
    return json.dumps(to_json(message), ensure_ascii=False, separators=(",", ":")).encode()


def _encode_error(error: MemsvcError) -> bytes:
    return json.dumps({"error": {"code": error.code, "message": str(error)}}).encode()


def _requests(rpc: Rpc, caller: HttpCaller) -> Iterator[Message]:
    query = parse_query(rpc.request, caller.query)
    if not rpc.client_streams:
        request = to_message(rpc.request, query, parse_body(read_body(caller)))
        if isinstance(request, WatchRequest) and (token := caller.headers.get("last-event-id")):
            request.start_revision, request.resume_token = 0, token  # overrides the original URL
        yield request
        return
    for number, body in enumerate(_documents(caller.chunks()), 1):
        try:
            yield to_message(rpc.request, query, parse_body(body))
        except InvalidArgument as error:
            raise InvalidArgument(f"message {number}: {error}") from None


def _documents(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """Split a request stream into JSON documents: one per line, or one that spans all the lines."""
    lines = filter(bytes.strip, _lines(chunks))
    for line in lines:
        yield line if line.rstrip().endswith(b"}") else _join(chain([line], lines))


def _lines(chunks: Iterator[bytes]) -> Iterator[bytes]:
    line = bytearray()
    for chunk in chunks:
        *ends, rest = chunk.split(b"\n")
        for end in ends:
            yield bytes(line + end + b"\n")
            line.clear()
        line += rest
        _check_size(len(line), LINE_BYTES)
    yield bytes(line)


def _join(chunks: Iterable[bytes]) -> bytes:
    body = bytearray()
    for chunk in chunks:
        body += chunk
        _check_size(len(body), BODY_BYTES)
    return bytes(body)


def _check_size(size: int, limit: int) -> None:
    if size > limit:
        raise InvalidArgument("request: is over the limit of 4 MiB; send it in smaller parts")
