"""`notifications/cancelled` over HTTP, which the SDK ignores on a server without sessions.

Clients of the 2025 protocol cancel a call by posting its request id. Each client numbers its own
requests, so each gets a random session id at the handshake. The server stores nothing under it.
Later clients close the connection instead, which `HttpCaller` notices.
"""

import json
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from starlette.datastructures import MutableHeaders
from starlette.types import Message, Send

from memsvc.server.gateway import Caller

SESSION_HEADER = "mcp-session-id"
CANCELLED = "notifications/cancelled"


class Envelope(NamedTuple):
    """The method and id of a JSON-RPC request. For a cancellation, the id is that of its target."""

    method: str = ""
    request_id: str | int | None = None

    @classmethod
    def of(cls, body: bytes) -> "Envelope":
        """Parse a body. Anything but a request or a cancellation gives an empty envelope."""
        try:
            message = json.loads(body)
        except (ValueError, RecursionError):
            return cls()
        match message:
            case {"method": str(method), "id": str() | int() as request_id}:
                return cls(method, request_id)
            case {"method": str(method), "params": {"requestId": str() | int() as request_id}}:
                if method == CANCELLED:
                    return cls(method, request_id)
        return cls()


class CallsInProgress:
    """The MCP requests in progress, kept so that they can be cancelled. For the event loop only."""

    def __init__(self) -> None:
        self._callers: dict[tuple[str, str, str | int], Caller] = {}

    @contextmanager
    def tracking(self, caller: Caller, envelope: Envelope) -> Iterator[None]:
        """Register a request while it is answered. For a cancellation, hang up on its target
        instead."""
        session = caller.headers.get(SESSION_HEADER)
        if not session or envelope.request_id is None:
            yield
            return
        key = (caller.secret, session, envelope.request_id)
        if envelope.method != CANCELLED:
            self._callers[key] = caller
        elif key in self._callers:
            self._callers[key].hang_up()
        try:
            yield
        finally:
            self._callers.pop(key, None)


def with_session_id(send: Send) -> Send:
    """Wrap an ASGI `send` so that the response carries a new, random MCP session id."""

    async def sending(message: Message) -> None:
        if message["type"] == "http.response.start":
            MutableHeaders(scope=message)[SESSION_HEADER] = secrets.token_hex(16)
        await send(message)

    return sending
