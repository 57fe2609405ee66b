"""Oversized requests, overload, slow clients and callers that give up."""

import gc
import http.client
import json
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import grpc
import httpx
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc

import memsvc
from memsvc import errors
from memsvc.api import limits
from memsvc.api.rpcs import RPCS
from memsvc.server import admission
from memsvc.v1.memory_pb2 import Entry, ExportRequest, ExportResponse, StatsResponse
from memsvc.v1.record_pb2 import Item
from testkit.waiting import eventually

FIVE_MIB = [Entry(text="x" * limits.TEXT_BYTES)] * 20


def refusal(server, packed, rpc="Store"):
    with grpc.insecure_channel(server.grpc) as channel, pytest.raises(grpc.RpcError) as caught:
        channel.unary_unary(RPCS[rpc].path)(packed)
    return caught.value.code(), caught.value.details()


def open_post(server, path, headers):
    connection = http.client.HTTPConnection(server.http, timeout=30)
    connection.putrequest("POST", path)
    for name, value in headers.items():
        connection.putheader(name, value)
    connection.endheaders()
    return closing(connection)


@pytest.mark.parametrize("rpc", ["Store", "Import"])
def test_a_grpc_request_over_the_limit_gets_the_remedy(server, rpc):
    fields = {"entries": FIVE_MIB} if rpc == "Store" else {"items": [Item(vector=bytes(5 << 20))]}
    code, details = refusal(server, RPCS[rpc].request(**fields).SerializeToString(), rpc)
    assert code is grpc.StatusCode.INVALID_ARGUMENT
    assert "4 MiB; send it in smaller parts" in details


def test_a_grpc_request_far_over_the_limit_is_not_read(server):
    assert refusal(server, bytes(9 << 20))[0] is grpc.StatusCode.RESOURCE_EXHAUSTED


def test_a_grpc_request_that_is_not_utf8_is_invalid(server):
    assert refusal(server, b"\x0a\x01\xff")[0] is grpc.StatusCode.INVALID_ARGUMENT


def test_a_json_request_over_the_limit_gets_the_remedy(server):
    body = {"entries": [{"text": entry.text} for entry in FIVE_MIB]}
    response = server.web.post("/v1/memory/store", json=body)
    assert response.status_code == 400
    assert "4 MiB; send it in smaller parts" in response.text


@pytest.mark.parametrize("path", ["/v1/memory/store", "/mcp"])
def test_a_body_that_is_declared_too_large_is_refused_unread(server, path):
    with open_post(server, path, {"content-length": 1 << 40}) as connection:
        assert "4 MiB" in json.load(connection.getresponse())["error"]["message"]


@pytest.mark.parametrize(("route", "mebibytes"), [("store", 9), ("import", 33)])
def test_a_body_that_never_ends_is_cut_off(server, route, mebibytes):
    with open_post(server, f"/v1/memory/{route}", {"transfer-encoding": "chunked"}) as connection:
        for _ in range(mebibytes):
            connection.send(b"100000\r\n" + b" " * (1 << 20) + b"\r\n")
        assert "4 MiB" in json.load(connection.getresponse())["error"]["message"]


def test_a_failed_call_frees_its_request_without_a_collection(server, protocol, monkeypatch):
    held = []

    def fail(_name, _request, call):
        held.append(weakref.ref(call))
        raise errors.InvalidArgument("no")

    monkeypatch.setattr(server.engine, "call", fail)
    gc.disable()
    try:
        with pytest.raises(errors.InvalidArgument):
            server.client(protocol).stats()
        eventually(lambda: held[0]() is None, seconds=5)
    finally:
        gc.enable()


def test_grpc_buffers_little_of_a_call_that_is_not_read(server, monkeypatch):
    release, sent = threading.Event(), []

    def chunks():
        while not release.is_set():
            sent.append(128 << 10)
            yield bytes(sent[-1])

    with grpc.insecure_channel(server.grpc) as channel:
        for _ in range(3):  # traffic is what widens a window
            channel.unary_unary(RPCS["Store"].path).future(bytes(4 << 20)).exception()
        monkeypatch.setattr(server.engine, "call", lambda *_: release.wait(30) and StatsResponse())
        call = channel.stream_unary(RPCS["Import"].path).future(chunks())
        with pytest.raises(grpc.FutureTimeoutError):
            call.result(timeout=0.5)
        buffered = sum(sent)
        release.set()
        call.exception()
    assert buffered < 1 << 20


def healthy(server):
    with grpc.insecure_channel(server.grpc) as channel:
        reply = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest())
    return reply.status == reply.SERVING and server.web.get("/readyz").status_code == 200


def test_calls_past_the_limit_are_refused_and_health_is_not(start, monkeypatch):
    server = start(max_calls=2)
    clients = [server.client("grpc"), server.client("rest")]
    release = threading.Event()
    monkeypatch.setattr(admission, "PATIENCE_SECONDS", 1000)
    monkeypatch.setattr(server.engine, "call", lambda *_: release.wait(30) and StatsResponse())
    with ThreadPoolExecutor(2) as pool:
        held = [pool.submit(client.stats) for client in clients]
        server.wait_for_calls(2)
        for client in clients * 20:
            with pytest.raises(errors.ResourceExhausted, match="max_calls"):
                client.stats()
        assert server.web.get("/v1/memory/stats").headers["retry-after"] == "1"
        assert healthy(server)
        release.set()
    assert [call.result() for call in held] == [StatsResponse()] * 2
    assert clients[0].stats() == StatsResponse()


def answers(client):
    try:
        return client.stats() is not None
    except errors.ResourceExhausted:
        return False


@pytest.fixture
def impatient(start, monkeypatch):
    monkeypatch.setattr(admission, "PATIENCE_SECONDS", 0.1)
    return start(max_calls=1)


def test_a_reader_that_stalls_gives_way(impatient, protocol, monkeypatch):
    server, real, closed = impatient, impatient.engine.call, threading.Event()

    def endless():
        try:
            while True:
                yield ExportResponse(items=[Item(vector=bytes(1 << 20))])
        finally:
            closed.set()

    monkeypatch.setattr(
        server.engine,
        "call",
        lambda name, *rest: endless() if name == "Export" else real(name, *rest),
    )
    with closing(server.client(protocol).call("Export", ExportRequest())) as stalled:
        next(stalled)
        other = server.client(protocol)
        eventually(lambda: answers(other))
        assert closed.wait(30)


def test_a_sender_that_stalls_gives_way(impatient):
    with open_post(impatient, "/v1/memory/store", {"content-length": 100}) as connection:
        impatient.wait_for_calls(1)
        other = impatient.client("grpc")
        eventually(lambda: answers(other))
        assert json.load(connection.getresponse())["error"]["code"] == "CANCELLED"


@pytest.fixture
def stopped_by(server, monkeypatch):
    """Makes the engine work until `CallContext.check` stops it, and collects what that raised."""
    raised = []

    def work(_name, _request, call):
        try:
            eventually(call.check)
        except errors.MemsvcError as error:
            raised.append(type(error))
            raise

    monkeypatch.setattr(server.engine, "call", work)
    return raised


def test_a_deadline_stops_the_work(server, stopped_by):
    with memsvc.connect(server.grpc, timeout=1) as client, pytest.raises(errors.DeadlineExceeded):
        client.stats()
    server.wait_for_calls(0)
    # The client's own cancellation may arrive a moment before the server's clock runs out.
    assert stopped_by in ([errors.DeadlineExceeded], [errors.Cancelled])


def test_cancelling_a_stream_stops_the_work(server, stopped_by):
    with grpc.insecure_channel(server.grpc) as channel:
        call = channel.unary_stream(RPCS["Recall"].path)(b"")
        server.wait_for_calls(1)
        with pytest.raises(grpc.FutureTimeoutError):
            call.result(timeout=0.2)
        call.cancel()
        server.wait_for_calls(0)
    assert stopped_by == [errors.Cancelled]


def test_hanging_up_stops_the_work(server, stopped_by):
    with pytest.raises(httpx.ReadTimeout):
        server.web.get(RPCS["Stats"].route, timeout=0.5)
    eventually(lambda: stopped_by == [errors.Cancelled])
    server.wait_for_calls(0)
