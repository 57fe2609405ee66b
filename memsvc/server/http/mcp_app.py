"""MCP over streamable HTTP. It keeps no sessions: each request brings its key and namespace."""

from collections.abc import AsyncIterator
from concurrent.futures import Executor
from contextlib import asynccontextmanager
from functools import partial
from urllib.parse import parse_qs

from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.server.transport_security import TransportSecuritySettings
from starlette.types import ASGIApp, Receive, Scope, Send

from memsvc.api.context import CallContext
from memsvc.config import Settings
from memsvc.errors import InvalidArgument
from memsvc.mcp.connection import Connection, Namespaces
from memsvc.mcp.server import Context, build_server
from memsvc.server.gateway import Gateway
from memsvc.server.http.rest import BODY_BYTES, error_response


@asynccontextmanager
async def mcp_app(gateway: Gateway, pool: Executor) -> AsyncIterator[ASGIApp]:
    settings = gateway.engine.settings

    def namespaces(context: Context) -> Namespaces:
        assert context.request
        return _namespaces(context.request.scope, settings)

    def connect(context: Context, _: CallContext) -> Connection:
        """Connect a tool call to the gateway. Cancellation comes through the HTTP caller."""
        assert context.request
        send = partial(gateway.call, caller=context.request.scope["caller"])
        return Connection(send, namespaces(context))

    async def app(scope: Scope, receive: Receive, send: Send) -> None:
        try:
            _namespaces(scope, settings)
        except InvalidArgument as error:
            return await error_response(error)(scope, receive, send)
        return await manager.handle_request(scope, receive, send)

    manager = StreamableHTTPSessionManager(
        build_server(settings, namespaces, connect, pool),
        json_response=True,
        stateless=True,
        # Our own middleware checks Host and Origin, and caps bodies, for the whole port.
        security_settings=TransportSecuritySettings(enable_dns_rebinding_protection=False),
        max_request_body_size=BODY_BYTES,
    )
    async with manager.run():
        yield app


def _namespaces(scope: Scope, settings: Settings) -> Namespaces:
    """Read the namespaces from the URL's query string, falling back on the settings.

    An unknown, empty or doubled parameter is an error, so that a typo never selects the default.
    """
    try:
        query = parse_qs(scope["query_string"].decode(), keep_blank_values=True, errors="strict")
    except ValueError:
        raise InvalidArgument("the query string is not valid UTF-8") from None
    if query.keys() - {"namespace", "also_read", "also_write"}:
        raise InvalidArgument(
            "the URL of /mcp takes only the parameters namespace, also_read and also_write"
        )
    for name, values in query.items():
        if not all(values):
            raise InvalidArgument(f"{name}: is empty in the URL; give it a value or leave it out")
    namespace, *more = query.get("namespace", [settings.namespace])
    if more:
        raise InvalidArgument("namespace: given twice in the URL; name the others in also_read")
    also_read = query.get("also_read", settings.also_read)
    return Namespaces(namespace, also_read, query.get("also_write", settings.also_write))
