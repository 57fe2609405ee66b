"""A cancelled call stops and writes nothing, on each way from a client to the engine."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

import memsvc
from testkit.hook_user import user_in
from tests.mcp.harness import bare_process, over_http, over_stdio
from tests.mcp.held import HANDLERS, Held

STORE = {"name": "memory_store", "arguments": {"text": "Kiln 4 is gas-fired"}}
CALL = {"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": STORE}


@pytest.fixture
def held(tmp_path, monkeypatch):
    held = Held(tmp_path)
    monkeypatch.setitem(HANDLERS, "Store", held.store)
    yield held
    held.let_go()


def check_that_a_cancelled_store_stops(tools, held):
    call = tools.portal.start_task_soon(tools.client.call_tool, *STORE.values())
    held.wait_until("begun")
    call.cancel()
    held.wait_until("ended")
    assert tools.total() == 0


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_over_http(server, namespace, held, mode):
    with over_http(server.http, f"namespace={namespace}", mode=mode) as tools:
        check_that_a_cancelled_store_stops(tools, held)


def test_over_stdio(held):
    with over_stdio("--store", "memory://", "--entailment", "off", env=held.env()) as tools:
        check_that_a_cancelled_store_stops(tools, held)


def test_through_a_running_service(server, namespace, held):
    with over_stdio("--server", server.grpc, "--namespace", namespace) as tools:
        check_that_a_cancelled_store_stops(tools, held)


def test_through_the_resident_process(tmp_path, held):
    with (
        user_in(tmp_path, entailment="off") as user,
        over_stdio("--resident", env=user.env | held.env()) as tools,
    ):
        check_that_a_cancelled_store_stops(tools, held)
        assert user.processes()


def test_a_client_does_not_cancel_another_s_request_of_the_same_id(server, namespace, held):
    def post(message, **headers):
        headers["accept"] = "application/json, text/event-stream"
        return server.web.post(f"/mcp?namespace={namespace}", json=message, headers=headers)

    def session():
        me = {"name": "test", "version": "1"}
        params = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": me}
        answer = post({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": params})
        return {"mcp-session-id": answer.headers["mcp-session-id"]}

    cancel = {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 2}}
    with ThreadPoolExecutor(1) as pool:
        stored = pool.submit(post, CALL, **session())
        held.wait_until("begun")
        statuses = [post(cancel, **other).status_code for other in (session(), {})]
        held.let_go()
    assert statuses == [202, 202]
    assert "stored: 1" in stored.result().json()["result"]["content"][0]["text"]


def test_the_end_of_stdin_cancels_nothing(tmp_path, held):
    flags = ["--store", tmp_path / "store", "--entailment", "off"]
    with bare_process(*flags, env=held.env()) as (process, _):
        print(json.dumps(CALL), file=process.stdin, flush=True)
        held.wait_until("begun")
        process.stdin.close()
        assert "Connection closed" in process.stdout.readline()
        held.let_go()
        assert process.wait(120) == 0
    with memsvc.open(tmp_path / "store", entailment="off") as memory:
        assert memory.stats().total_memories == 1
