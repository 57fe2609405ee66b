"""The official SDK's client, made blocking, and a real `memsvc mcp` to point it at."""

import json
import os
import re
import subprocess
import sys
from contextlib import ExitStack, asynccontextmanager, contextmanager

import httpx2
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client

COMMAND = [sys.executable, "-m", "memsvc", "mcp"]
TOOLS = ["memory_store", "memory_recall", "memory_forget", "memory_update", "memory_stats"]
TOOLS += ["memory_brief", "memory_get", "memory_list"]


class Session:
    def __init__(self, portal, client):
        self.portal, self.client = portal, client

    def tools(self):
        return {tool.name: tool for tool in self.portal.call(self.client.list_tools).tools}

    def call(self, tool, /, **arguments):
        return self._text(tool, arguments, is_error=False)

    def refusal(self, tool, /, **arguments):
        return self._text(tool, arguments, is_error=True)

    def store(self, text, **fields):
        """The memory's id."""
        return re.search(r"id=(\w+)", self.call("store", text=text, **fields))[1]

    def total(self):
        return int(re.search(r"total_memories: (\d+)", self.call("stats"))[1])

    def _text(self, tool, arguments, is_error):
        result = self.portal.call(self.client.call_tool, f"memory_{tool}", arguments)
        [content] = result.content
        assert result.is_error == is_error, content.text
        assert result.structured_content is None
        return content.text


@contextmanager
def session(transport, **options):
    with ExitStack() as stack:
        portal = stack.enter_context(start_blocking_portal())
        client = Client(transport, read_timeout_seconds=120, **options)
        yield Session(portal, stack.enter_context(portal.wrap_async_context_manager(client)))


def over_stdio(*flags, env=None, command=COMMAND, **options):
    program, *args = map(str, [*command, *flags])
    # The SDK passes on few variables by itself.
    parameters = StdioServerParameters(command=program, args=args, env=os.environ | (env or {}))
    return session(stdio_client(parameters, sys.__stderr__), **options)


@contextmanager
def bare_process(*flags, env=None, command=COMMAND):
    """Without the SDK, which would pass over a line that is not JSON-RPC."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([*command, *flags], env=os.environ | (env or {}), **pipes) as process:

        def ask(method, **params):
            request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
            print(json.dumps(request), file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())["result"]

        try:
            me = {"name": "test", "version": "1"}
            ask("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=me)
            ready = {"jsonrpc": "2.0", "method": "notifications/initialized"}
            print(json.dumps(ready), file=process.stdin, flush=True)
            yield process, ask
        finally:
            process.kill()


def over_http(address, query="", key="", **options):
    @asynccontextmanager
    async def transport():
        headers = {"authorization": f"Bearer {key}"} if key else {}
        async with (
            httpx2.AsyncClient(headers=headers, trust_env=False, verify=False, timeout=120) as http,
            streamable_http_client(f"http://{address}/mcp?{query}", http_client=http) as streams,
        ):
            yield streams

    return session(transport(), **options)
