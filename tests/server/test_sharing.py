"""A full server is shared among tenants, a retry waits its turn, and a stop ends long writes."""

import json
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection

import pytest

import memsvc
from memsvc import errors
from memsvc.api import limits
from memsvc.server import admission
from memsvc.server.gateway import Caller
from memsvc.v1.memory_pb2 import Entry, StoreRequest
from testkit.waiting import eventually
from tests.server.harness import http_client
from tests.support import serve

MCP_STORE = {"name": "memory_store", "arguments": {"text": "a fact"}}


class Owner(Caller):
    uid = os.geteuid()


class Held:
    """Keeps each Store at work until it is stopped or released, and counts those that began."""

    def __init__(self, engine):
        self.begun, self.release = [], threading.Event()
        self._call, engine.call = engine.call, self._held

    def _held(self, rpc, request, call=None):
        if rpc == "Store":
            self.begun.append(request)
            eventually(lambda: call.check() or self.release.is_set(), 120)
        return self._call(rpc, request, call)


@pytest.fixture
def server(start, monkeypatch):
    monkeypatch.setattr(admission, "PATIENCE_SECONDS", 1000)
    return start(max_calls=4)


@pytest.fixture
def held(server):
    return Held(server.engine)


@pytest.fixture
def pool(held):
    with ThreadPoolExecutor(8) as threads:
        yield threads
        held.release.set()


def begin(pool, held, client, **options):
    before = len(held.begun)
    call = pool.submit(client.store, "a fact", **options)
    eventually(lambda: len(held.begun) > before)
    return call


@pytest.mark.parametrize("tenants", ["namespaces", "keys", "many keys in one namespace"])
def test_the_newest_call_of_a_greedy_tenant_gives_way(server, held, pool, protocol, tenants):
    if tenants == "namespaces":
        greedy, other = [server.client(protocol, "a")] * 4, server.client(protocol, "b")
    elif tenants == "keys":
        key = server.key("write", "*")
        greedy = [server.client(protocol, name, key) for name in "acde"]
        other = server.client(protocol, "b", server.key("write", "*"))
    else:
        greedy = [server.client(protocol, "a", server.key("write", "*")) for _ in range(4)]
        other = server.client(protocol, "b", server.key("write", "*"))
    calls = [begin(pool, held, client) for client in greedy]
    with pytest.raises(errors.ResourceExhausted, match="limit of 4 calls at once;"):
        greedy[0].stats()

    assert other.stats().total_memories == 0
    with pytest.raises(errors.ResourceExhausted, match="gave way"):
        calls.pop().result()
    held.release.set()
    assert all(call.result().results for call in calls)


def test_equal_tenants_displace_nobody(server, held, pool):
    calls = [begin(pool, held, server.client("grpc", name)) for name in "abcd"]
    for name in "ae":
        with pytest.raises(errors.ResourceExhausted):
            server.client("grpc", name).stats()
    held.release.set()
    assert all(call.result().stored for call in calls)


def test_a_retry_waits_for_its_twin_and_gets_its_reply(server, held, pool, protocol):
    client = server.client(protocol)
    first = begin(pool, held, client, request_id="once")
    retry = pool.submit(client.store, "a fact", request_id="once")
    server.wait_for_calls(2)
    elsewhere = begin(pool, held, server.client(protocol, "other"), request_id="once")
    with memsvc.connect(server.grpc, timeout=0.5) as hasty, pytest.raises(errors.DeadlineExceeded):
        hasty.store("a fact", request_id="once")
    server.wait_for_calls(3)
    assert len(held.begun) == 2
    held.release.set()
    assert retry.result() == first.result() != elsewhere.result()
    assert client.stats().writes_folded == 0


def test_a_retry_takes_over_from_a_twin_that_is_given_up(server, held, pool):
    class Leaving(Owner):
        gone = False

        def check(self):
            if self.gone:
                raise errors.Cancelled("gone")

    request, caller = StoreRequest(request_id="once", entries=[Entry(text="a")]), Leaving("", {})
    first = pool.submit(server.gateway.call, "Store", request, caller)
    eventually(lambda: held.begun)
    retry = pool.submit(server.client("grpc").call, "Store", request)
    server.wait_for_calls(2)
    caller.gone = True
    assert isinstance(first.exception(), errors.Cancelled)
    held.release.set()
    assert retry.result().stored == 1


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("/v1/memory/store", {"entries": [{"text": "a fact"}]}),
        ("/mcp", {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": MCP_STORE}),
    ],
)
def test_closing_an_http_connection_ends_its_write(server, held, path, body):
    headers = {"accept": "application/json, text/event-stream", "content-type": "application/json"}
    with closing(HTTPConnection(server.http)) as connection:
        connection.request("POST", path, json.dumps(body), headers)
        eventually(lambda: held.begun)
    eventually(lambda: server.metric("memsvc_calls_total", rpc="Store", code="CANCELLED"))


def test_a_stop_ends_a_call_whose_connection_cannot_be_broken(server, held, pool):
    request = StoreRequest(entries=[Entry(text="a fact")])
    call = pool.submit(server.gateway.call, "Store", request, Owner("mcp", {}))
    eventually(lambda: held.begun)
    server.gateway.admission.close(0)
    assert isinstance(call.exception(), errors.Unavailable)


def test_a_deadline_and_sigterm_end_the_largest_write(tmp_path):
    """The write is ten minutes of work for a core."""
    counts = (range(log << 16, (log + 1) << 16) for log in range(15))
    logs = [".".join(",".join(f"{n:x}" for n in each))[: limits.TEXT_BYTES] for each in counts]
    short_grace = "import memsvc.server.lifecycle as server; server.GRACE_SECONDS = 0.5"
    (tmp_path / "sitecustomize.py").write_text(short_grace)
    env = {"PYTHONPATH": str(tmp_path)}
    with (
        ThreadPoolExecutor(1) as threads,
        serve(tmp_path / "store", "--entailment", "off", env=env) as server,
        memsvc.connect(server.grpc, timeout=1) as hasty,
        memsvc.connect(server.grpc) as client,
        http_client(server.http) as web,
    ):
        with pytest.raises(errors.DeadlineExceeded):
            hasty.store(logs)
        eventually(lambda: "memsvc_calls_in_progress 0" in web.get("/metrics").text, 60)
        assert client.stats().revision == 0

        call = threads.submit(client.store, logs)
        eventually(lambda: "memsvc_calls_in_progress 1" in web.get("/metrics").text)
        server.process.terminate()
        assert server.process.wait(60) == 0
        assert isinstance(call.exception(), errors.Unavailable | errors.Cancelled)


def test_the_longest_run_of_joined_letters_is_stored_within_the_default_deadline(server):
    """Any step that is quadratic in it takes hours."""
    run = "".join(f"a{joiner}" * (limits.TEXT_BYTES // 8) for joiner in "-_.=")
    assert server.client("grpc").store(run).stored == 1
