"""The MCP server that both transports run. It lists its tools without loading the engine."""

import asyncio
import logging
from collections.abc import Callable
from concurrent.futures import Executor
from importlib.metadata import version
from typing import Any

from mcp import MCPError, types
from mcp.server import Server, ServerRequestContext

from memsvc.config import Settings
from memsvc.errors import MemsvcError
from memsvc.server.mcp.arguments import read_arguments
from memsvc.server.mcp.catalog import INSTRUCTIONS, catalog
from memsvc.server.mcp.connection import Connection

log = logging.getLogger(__name__)

Context = ServerRequestContext[Any, Any]


def build_server(
    settings: Settings, connect: Callable[[Context], Connection], pool: Executor
) -> Server[Any]:
    """`connect` runs in the pool, for each call, and may block or raise."""
    tools = catalog(allow_bulk_forget=settings.allow_bulk_forget)

    async def list_tools(_: Context, __: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=list(tools.values()))

    async def call_tool(
        context: Context, params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        if params.name not in tools:
            raise MCPError(types.INVALID_PARAMS, f"no such tool; use {', '.join(tools)}")
        return await asyncio.wrap_future(pool.submit(run, context, params))

    def run(context: Context, params: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            arguments = read_arguments(tools[params.name], params.arguments or {})
            connection = connect(context)
            from memsvc.server.mcp.tools import TOOLS  # brings numpy, so not before the handshake

            return _result(TOOLS[params.name](connection, arguments), is_error=False)
        except MemsvcError as error:
            return _result(f"{error.code}: {error}", is_error=True)
        except Exception:
            log.exception("%s failed", params.name)
            return _result(f"{MemsvcError.code}: the server's log says where", is_error=True)

    server: Server[Any] = Server(
        "memsvc",
        version=version("memsvc"),
        instructions=INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )
    server.middleware.clear()  # the SDK's spans may quote a caller; the gateway makes its own
    return server


def _result(text: str, *, is_error: bool) -> types.CallToolResult:
    """Text only: some clients show the model a structured copy too, which breaks the budget."""
    content = types.TextContent(type="text", text=text.encode(errors="replace").decode())
    return types.CallToolResult(content=[content], is_error=is_error)
