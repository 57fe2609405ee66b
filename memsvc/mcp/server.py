"""The MCP server that both transports run. It lists its tools without loading the engine."""

import asyncio
import logging
from collections.abc import Callable
from concurrent.futures import Executor
from importlib.metadata import version
from typing import Any

from mcp import MCPError, types
from mcp.server import Server, ServerRequestContext

from memsvc.api.context import CallContext, Cancellable
from memsvc.config import Settings
from memsvc.errors import MemsvcError
from memsvc.mcp.arguments import read_arguments
from memsvc.mcp.catalog import BRIEF, BRIEF_PROMPT, BRIEF_RESOURCE, INSTRUCTIONS, ToolSpec, catalog
from memsvc.mcp.connection import Connection, Namespaces
from memsvc.text.framing import framed

log = logging.getLogger(__name__)

Context = ServerRequestContext[Any, Any]
Arguments = dict[str, Any]


def build_server(
    settings: Settings,
    namespaces: Callable[[Context], Namespaces],
    connect: Callable[[Context, CallContext], Connection],
    pool: Executor,
    is_closing: Callable[[], bool] = lambda: False,
) -> Server[Any]:
    """Build the MCP server. `connect` runs in the pool for each call, and may block or raise.

    The SDK cancels a handler when its client does, and also when the transport closes. Only the
    first stops the call's work.
    """

    def tools(context: Context) -> dict[str, ToolSpec]:
        return catalog(namespaces(context), allow_bulk_forget=settings.allow_bulk_forget)

    async def list_tools(context: Context, _: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[tool.listing() for tool in tools(context).values()])

    async def call_tool(
        context: Context, params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        if params.name not in (known := tools(context)):
            raise MCPError(types.INVALID_PARAMS, f"no such tool; use {', '.join(known)}")
        text, is_error = await called(context, known[params.name], params.arguments or {})
        # Text only: some clients show the model a structured copy too, which breaks the budget.
        return types.CallToolResult(content=[_content(text)], is_error=is_error)

    async def list_resources(_: Context, __: object) -> types.ListResourcesResult:
        return types.ListResourcesResult(resources=[BRIEF_RESOURCE])

    async def list_resource_templates(_: Context, __: object) -> types.ListResourceTemplatesResult:
        return types.ListResourceTemplatesResult(resource_templates=[])

    async def read_resource(
        context: Context, params: types.ReadResourceRequestParams
    ) -> types.ReadResourceResult:
        if params.uri != BRIEF_RESOURCE.uri:
            message = f"no such resource; use {BRIEF_RESOURCE.uri}"
            raise MCPError(types.INVALID_PARAMS, message, {"uri": params.uri})
        text = await briefing(context)
        content = types.TextResourceContents(uri=params.uri, mime_type="text/plain", text=text)
        return types.ReadResourceResult(contents=[content])

    async def list_prompts(_: Context, __: object) -> types.ListPromptsResult:
        return types.ListPromptsResult(prompts=[BRIEF_PROMPT])

    async def get_prompt(
        context: Context, params: types.GetPromptRequestParams
    ) -> types.GetPromptResult:
        if params.name != BRIEF_PROMPT.name:
            raise MCPError(types.INVALID_PARAMS, f"no such prompt; use {BRIEF_PROMPT.name}")
        message = types.PromptMessage(role="user", content=_content(await briefing(context)))
        return types.GetPromptResult(messages=[message])

    async def briefing(context: Context) -> str:
        text, is_error = await called(context, BRIEF, {})
        if is_error:
            raise MCPError(types.INTERNAL_ERROR, text)
        return framed(text)

    async def called(context: Context, tool: ToolSpec, given: Arguments) -> tuple[str, bool]:
        """Run a tool in the pool. Returns the result's text, and whether it is an error."""
        call = Cancellable()
        try:
            return await asyncio.wrap_future(pool.submit(run, context, call, tool, given))
        except asyncio.CancelledError:
            if not is_closing():
                call.cancel()
            raise

    def run(
        context: Context, call: CallContext, tool: ToolSpec, given: Arguments
    ) -> tuple[str, bool]:
        try:
            arguments = read_arguments(tool, given)
            connection = connect(context, call)
            from memsvc.mcp.tools import TOOLS  # imports numpy, so not before the handshake

            return TOOLS[tool.name](connection, arguments), False
        except MemsvcError as error:
            return f"{error.code}: {error}", True
        except Exception:
            log.exception("%s failed", tool.name)
            return f"{MemsvcError.code}: the server's log says where", True

    server: Server[Any] = Server(
        "memsvc",
        version=version("memsvc"),
        instructions=INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
        on_list_resources=list_resources,
        on_list_resource_templates=list_resource_templates,
        on_read_resource=read_resource,
        on_list_prompts=list_prompts,
        on_get_prompt=get_prompt,
    )
    server.middleware.clear()  # the SDK's spans may quote a caller; the gateway makes its own
    return server


def _content(text: str) -> types.TextContent:
    return types.TextContent(type="text", text=text.encode(errors="replace").decode())
