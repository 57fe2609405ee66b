"""Each way to call memsvc, with a method for each feature that it offers.

Each runs in a worker, on a copy of the store. A method returns something true if it got a reply
that is not empty. REST and MCP are called without an SDK, whose time would not be memsvc's.
"""

import asyncio
import http.client
import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from typing import Any

import psutil

import memsvc
from bench import harness
from bench.texts import Exchange
from bench.worker import Subject
from memsvc.integrations.service import Service
from memsvc.integrations.user_memory import MIN_RESULTS, PROFILE_SHARE, Said, UserMemory
from testkit.server import Server, serve

MEMSVC = [sys.executable, "-m", "memsvc"]
NAMESPACE = "default"
LONG_NOTES, SAMPLE = "long-notes", "sample"  # the store's other namespaces
SESSION = "chat"
TEN, BUDGET, SMALL_BUDGET, PAGE = 10, 2000, 500, 50
GRAPH = ("memories",)  # the namespace of LangGraph's items
QUIET_SECONDS, PATIENCE_SECONDS, LOADING_SECONDS = 0.04, 5, 120


class Interface(Subject):
    def processes(self) -> list[psutil.Process]:
        return [psutil.Process(), *psutil.Process().children(recursive=True)]

    def settle(self, seconds: float = PATIENCE_SECONDS) -> None:
        """Wait for work in the background, which would slow whoever is timed next."""
        processes, deadline, before = self.processes(), time.monotonic() + seconds, None
        while time.monotonic() < deadline:
            used = [each.cpu_times()[:2] for each in processes]
            if used == before:
                return
            before = used
            time.sleep(QUIET_SECONDS)


def _messages(exchange: Exchange) -> list[dict[str, str]]:
    said, answer = exchange
    return [{"role": "user", "content": said}, {"role": "assistant", "content": answer}]


def _new_name() -> str:
    return os.urandom(8).hex()


class Embedded(Interface):
    def __init__(self, stack: ExitStack, folder: Path) -> None:
        super().__init__(stack, folder)
        self.client = stack.enter_context(self._open())
        self._sample = list(self.client.export(namespace=SAMPLE))

    def _open(self) -> memsvc.Client:
        return memsvc.open(self.folder)

    def store(self, texts: list[str]) -> int:
        return len(self.client.store(texts).results)

    def remember(self, exchange: Exchange) -> int:
        return self.client.remember(_messages(exchange), session_id=_new_name()).ByteSize()

    def recall_first(self, query: str) -> bool:
        self._unread = self.client.recall(query, max_tokens=BUDGET)
        return bool(next(iter(self._unread)))

    def recall_ten(self, query: str) -> int:
        return len(list(self.client.recall(query, max_results=TEN)))

    def recall(self, query: str) -> int:
        return len(list(self.client.recall(query, max_tokens=BUDGET)))

    def recall_long(self, query: str) -> int:
        return len(list(self.client.recall(query, max_tokens=SMALL_BUDGET, namespace=LONG_NOTES)))

    def read_rest(self) -> None:
        list(self._unread)

    def brief(self) -> int:
        return len(list(self.client.brief()))

    def page(self) -> int:
        return len(list(islice(self.client.list(page_size=PAGE), PAGE)))

    def get(self, id: str) -> str:
        return self.client.get(id).id

    def stats(self) -> int:
        return self.client.stats().total_memories

    def update(self, id: str, text: str) -> str:
        return self.client.update(id, text=text).id

    def forget(self, id: str) -> int:
        return self.client.forget(id).removed

    def append(self, exchange: Exchange) -> int:
        return self.client.append_messages(SESSION, _messages(exchange)).ByteSize()

    def view(self, query: str) -> int:
        return self.client.view_session(SESSION, max_tokens=BUDGET, query=query).ByteSize()

    def export(self, namespace: str) -> int:
        return len(list(self.client.export(namespace=namespace)))

    def import_sample(self) -> int:
        return self.client.import_(self._sample, namespace=_new_name()).imported

    def before_rewind(self, exchange: Exchange) -> None:
        self._session_id = _new_name()
        self.client.remember(_messages(exchange), session_id=self._session_id)

    def rewind(self, exchange: Exchange) -> int:
        return self.client.rewind(_messages(exchange), session_id=self._session_id).ByteSize()

    def before_watch(self) -> None:
        self._watched, self._tag = next(iter(self.client.list(namespace=SAMPLE))).id, _new_name()
        self._events = self.client.watch(namespace=SAMPLE, tags=self._tag)

    def watch(self) -> str:
        with self._events:
            self.client.update(self._watched, tags=[self._tag], namespace=SAMPLE)
            return next(self._events).id


class Grpc(Embedded):
    def _open(self) -> memsvc.Client:
        return memsvc.connect(_served(self).grpc)


def _served(interface: Interface) -> Server:
    server = interface.stack.enter_context(serve(interface.folder))
    with memsvc.connect(server.grpc) as client:
        harness.settle(client)
    return server


def _poster(interface: Interface) -> Callable[[str, bytes], bytes]:
    """Starts a server, and posts to it on one connection."""
    address = _served(interface).http
    connection = interface.stack.enter_context(closing(http.client.HTTPConnection(address)))
    headers = {"Content-Type": "application/json", "Accept": "application/json"}

    def send(path: str, body: bytes) -> http.client.HTTPResponse:
        connection.request("POST", path, body, headers)
        return connection.getresponse()

    def post(path: str, body: bytes) -> bytes:
        try:
            reply = send(path, body)
        except ConnectionError:  # the server closes a connection that is idle
            connection.close()
            reply = send(path, body)
        content = reply.read()
        if reply.status != 200:
            raise RuntimeError(f"{path}: {reply.status} {content.decode()}")
        return content

    return post


class Rest(Interface):
    def __init__(self, stack: ExitStack, folder: Path) -> None:
        super().__init__(stack, folder)
        self._post = _poster(self)
        self._sample = self._post(f"/v1/memory/export?namespace={SAMPLE}", b"")

    def _call(self, route: str, **fields: object) -> Any:
        return json.loads(self._post(f"/v1/{route}", json.dumps(fields).encode()))

    def _found(self, route: str, **fields: object) -> int:
        return len(self._call(f"memory/{route}", **fields)["memories"])

    def store(self, texts: list[str]) -> Any:
        return self._call("memory/store", entries=[{"text": each} for each in texts])

    def remember(self, exchange: Exchange) -> Any:
        return self._call("memory/remember", messages=_messages(exchange), session_id=_new_name())

    def recall_ten(self, query: str) -> int:
        return self._found("recall", query=query, max_results=TEN)

    def recall(self, query: str) -> int:
        return self._found("recall", query=query, max_tokens=BUDGET)

    def recall_long(self, query: str) -> int:
        return self._found("recall", query=query, max_tokens=SMALL_BUDGET, namespace=LONG_NOTES)

    def brief(self) -> int:
        return self._found("brief")

    def page(self) -> int:
        return self._found("list", page_size=PAGE)

    def get(self, id: str) -> Any:
        return self._call("memory/get", id=id)

    def stats(self) -> Any:
        return self._call("memory/stats")

    def update(self, id: str, text: str) -> Any:
        return self._call("memory/update", id=id, text=text, update_mask="text")

    def forget(self, id: str) -> int:
        return self._call("memory/forget", ids=[id])["removed"]

    def append(self, exchange: Exchange) -> Any:
        return self._call("sessions/append", session_id=SESSION, messages=_messages(exchange))

    def view(self, query: str) -> Any:
        return self._call("sessions/view", session_id=SESSION, max_tokens=BUDGET, query=query)

    def export(self, namespace: str) -> int:
        return len(self._post(f"/v1/memory/export?namespace={namespace}", b""))

    def import_sample(self) -> int:
        reply = self._post(f"/v1/memory/import?namespace={_new_name()}", self._sample)
        return json.loads(reply)["imported"]


class _Mcp(Interface):
    def _exchange(self, request: bytes) -> bytes:
        raise NotImplementedError

    def _ask(self, method: str, **params: object) -> Any:
        request = {"jsonrpc": "2.0", "id": _new_name(), "method": method, "params": params}
        return json.loads(self._exchange(json.dumps(request).encode()))["result"]

    def _tool(self, name: str, **arguments: object) -> str:
        result = self._ask("tools/call", name=f"memory_{name}", arguments=arguments)
        if result.get("isError"):
            raise RuntimeError(result["content"])
        return result["content"][0]["text"]

    def store(self, texts: list[str]) -> str:
        return self._tool("store", entries=[{"text": each} for each in texts])

    def recall_ten(self, query: str) -> str:
        return self._tool("recall", query=query, max_results=TEN)

    def recall(self, query: str) -> str:
        return self._tool("recall", query=query, max_tokens=BUDGET)

    def brief(self) -> str:
        return self._tool("brief")

    def page(self) -> str:
        return self._tool("list", page_size=PAGE)

    def get(self, id: str) -> str:
        return self._tool("get", id=id)

    def stats(self) -> str:
        return self._tool("stats")

    def update(self, id: str, text: str) -> str:
        return self._tool("update", id=id, text=text)

    def forget(self, id: str) -> str:
        return self._tool("forget", ids=[id])


class McpHttp(_Mcp):
    def __init__(self, stack: ExitStack, folder: Path) -> None:
        super().__init__(stack, folder)
        self._post = _poster(self)

    def _exchange(self, request: bytes) -> bytes:
        return self._post("/mcp", request)


class McpStdio(_Mcp):
    def __init__(self, stack: ExitStack, folder: Path) -> None:
        super().__init__(stack, folder)
        command, pipe = [*MEMSVC, "mcp", "--store", str(folder)], subprocess.PIPE
        process: Any = subprocess.Popen(command, stdin=pipe, stdout=pipe)
        self._process: Any = stack.enter_context(process)
        me = {"name": "bench", "version": "1"}
        self._ask("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=me)
        self._process.stdin.write(b'{"jsonrpc": "2.0", "method": "notifications/initialized"}\n')

    def _exchange(self, request: bytes) -> bytes:
        self._process.stdin.write(request + b"\n")
        self._process.stdin.flush()
        return self._process.stdout.readline()


class _Commands(Interface):
    """Each call is a new process."""

    def __init__(self, stack: ExitStack, folder: Path) -> None:
        super().__init__(stack, folder)
        self._resident: list[psutil.Process] = []
        self._env = os.environ | {
            **self._target(),
            "MEMSVC_NAMESPACE": NAMESPACE,
            "MEMSVC_SOCKET_FOLDER": str(folder.parent / "sockets"),
            "XDG_STATE_HOME": str(folder.parent / "state"),
        }

    def _target(self) -> dict[str, str]:
        return {"MEMSVC_STORE": str(self.folder)}

    def _run(self, *args: object, stdin: str = "") -> str:
        command = [*MEMSVC, *map(str, args)]
        done = subprocess.run(command, input=stdin, env=self._env, text=True, capture_output=True)
        if done.returncode or done.stderr.startswith("memsvc hook:"):  # a hook exits with 0
            raise RuntimeError(done.stderr)
        return done.stdout + done.stderr

    def _hook(self, event: str, **fields: str) -> str:
        payload = {"hook_event_name": event, "session_id": _new_name(), **fields}
        return self._run("hook", stdin=json.dumps(payload))

    def _start_resident(self) -> None:
        deadline = time.monotonic() + LOADING_SECONDS
        self.stack.callback(self._run, "stop")
        with suppress(RuntimeError):  # on a busy machine it gives up, and the process starts anyway
            self._hook("SessionStart", source="startup")
        while True:
            status = json.loads(self._run("status", "--json"))
            if status["running"] and "loading" not in status["models"].values():
                break
            if time.monotonic() > deadline:
                raise RuntimeError(f"the resident process is not ready: {status}")
            time.sleep(0.5)
        self._resident = [psutil.Process(status["pid"])]

    def processes(self) -> list[psutil.Process]:
        return [*super().processes(), *self._resident]


class Hook(_Commands):
    def __init__(self, stack: ExitStack, folder: Path) -> None:
        super().__init__(stack, folder)
        self._start_resident()

    def remember(self, exchange: Exchange) -> bool:
        """The answer alone: the user's words came with the prompt. It prints nothing."""
        return not self._hook("Stop", last_assistant_message=exchange[1])

    def recall(self, query: str) -> str:
        return self._hook("UserPromptSubmit", prompt=query)

    def brief(self) -> str:
        return self._hook("SessionStart", source="startup")


class Cli(_Commands):
    def __init__(self, stack: ExitStack, folder: Path) -> None:
        super().__init__(stack, folder)
        self._sample = folder.with_suffix(".jsonl")
        self._run("export", self._sample, "--namespace", SAMPLE)

    def help(self) -> str:
        return self._run("--help")

    def store(self, texts: list[str]) -> str:
        if len(texts) == 1:
            return self._run("store", "--", texts[0])
        lines = (json.dumps({"text": each}) for each in texts)
        return self._run("import", "--format", "json", "-", stdin="\n".join(lines))

    def recall_ten(self, query: str) -> str:
        return self._run("recall", "--max-results", TEN, "--", query)

    def recall(self, query: str) -> str:
        return self._run("recall", "--max-tokens", BUDGET, "--", query)

    def brief(self) -> str:
        return self._run("brief")

    def page(self) -> str:
        return self._run("list", "--limit", PAGE)

    def get(self, id: str) -> str:
        return self._run("get", id)

    def stats(self) -> str:
        return self._run("stats")

    def update(self, id: str, text: str) -> str:
        return self._run("update", "--", id, text)

    def forget(self, id: str) -> str:
        return self._run("forget", id)

    def export(self, namespace: str) -> int:
        return len(self._run("export", "--namespace", namespace))

    def import_sample(self) -> str:
        return self._run("import", self._sample, "--namespace", _new_name())


class CliServer(Cli):
    def _target(self) -> dict[str, str]:
        return {"MEMSVC_SERVER": _served(self).grpc}


class CliResident(Cli):
    def __init__(self, stack: ExitStack, folder: Path) -> None:
        super().__init__(stack, folder)
        self._start_resident()


class Agents(Interface):
    """What the adapters of the OpenAI Agents SDK, Google ADK and Pydantic AI share, embedded."""

    def __init__(self, stack: ExitStack, folder: Path) -> None:
        super().__init__(stack, folder)
        self._await = stack.enter_context(asyncio.Runner()).run
        client = memsvc.open_async(folder)
        stack.callback(lambda: self._await(client.close()))
        service = Service(client, timeout=600, required=True)
        self._memory = UserMemory(service, BUDGET, MIN_RESULTS, PROFILE_SHARE)

    def remember(self, exchange: Exchange) -> bool:
        now = datetime.now(UTC)
        said = [Said(each["role"], each["content"], now) for each in _messages(exchange)]
        self._await(self._memory.remember(NAMESPACE, _new_name(), said))
        return True

    def recall(self, query: str) -> str:
        return self._await(self._memory.context(NAMESPACE, query, SESSION, [query]))


def graph_store(client: memsvc.Client) -> Any:
    from memsvc.integrations.langgraph import MemsvcStore

    return MemsvcStore(client, index={"fields": ["text"]})


class LangGraph(Interface):
    """Embedded. Its store has the same texts as items, each under the id of its memory."""

    def __init__(self, stack: ExitStack, folder: Path) -> None:
        super().__init__(stack, folder)
        self._store = graph_store(stack.enter_context(memsvc.open(folder)))

    def store(self, texts: list[str]) -> int:
        from langgraph.store.base import PutOp

        return len(self._store.batch([PutOp(GRAPH, _new_name(), {"text": t}) for t in texts]))

    def recall_ten(self, query: str) -> int:
        return len(self._store.search(GRAPH, query=query, limit=TEN))

    def page(self) -> int:
        return len(self._store.search(GRAPH, limit=PAGE))

    def get(self, id: str) -> bool:
        return bool(self._store.get(GRAPH, id))

    def update(self, id: str, text: str) -> bool:
        self._store.put(GRAPH, id, {"text": text})
        return True

    def forget(self, id: str) -> bool:
        self._store.delete(GRAPH, id)
        return True
