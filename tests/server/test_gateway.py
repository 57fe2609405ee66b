"""Errors, health, metrics, logs and traces."""

import json
import logging
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer

import grpc
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2 as otlp
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2_grpc as otlp_grpc

from memsvc import errors
from memsvc.api.rpcs import RPCS
from memsvc.server import readiness
from memsvc.server.telemetry.logs import JsonFormatter
from memsvc.server.telemetry.tracing import Tracer, open_tracer
from memsvc.v1.memory_pb2 import RecallRequest
from testkit.waiting import eventually
from tests.server.harness import served

TRACE, PARENT = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"


def failing(error):
    def fail(*_):
        raise error

    return fail


def test_a_foreign_exception_s_text_reaches_neither_caller_nor_log(
    server, protocol, monkeypatch, caplog
):
    monkeypatch.setattr(server.engine, "call", failing(KeyError("quokka")))
    client = server.client(protocol)
    for call in (client.stats, lambda: client.recall("anything")):
        with pytest.raises(errors.MemsvcError, match=r"^internal error") as caught:
            call()
        assert (caught.value.code, "quokka" in str(caught.value)) == ("INTERNAL", False)
    lines = [JsonFormatter().format(record) for record in caplog.records]
    assert json.loads(lines[0])["exception"] == "KeyError"
    assert json.loads(lines[0])["stack"][-1].endswith(" fail")
    assert "quokka" not in "".join(lines)


def test_another_library_s_message_stays_out_of_the_log():
    record = logging.LogRecord("mcp.server", logging.ERROR, "a.py", 7, "bad: quokka", None, None)
    assert json.loads(JsonFormatter().format(record))["message"] == "a.py:7"


@pytest.mark.parametrize("kind", errors.MemsvcError.__subclasses__())
def test_each_error_keeps_its_kind_however_long(server, monkeypatch, kind):
    monkeypatch.setattr(server.engine, "call", failing(kind("\ud800" + "字" * 20_000)))
    response = server.web.get("/v1/memory/stats")
    assert (response.status_code, response.json()["error"]["code"]) == (kind.http_status, kind.code)
    with grpc.insecure_channel(server.grpc) as channel, pytest.raises(grpc.RpcError) as caught:
        channel.unary_unary(RPCS["Stats"].path)(b"")
    assert caught.value.code().name == kind.code
    assert caught.value.details().endswith("字…")


def test_readiness_follows_the_store_and_liveness_does_not(start, monkeypatch):
    monkeypatch.setattr(readiness, "POLL_SECONDS", 0.01)
    server, status = start(), health_pb2.HealthCheckResponse
    with grpc.insecure_channel(server.grpc) as channel:
        asked = health_pb2.HealthCheckRequest(service="memsvc.v1.MemoryService")
        watch = health_pb2_grpc.HealthStub(channel).Watch(asked, timeout=30)
        assert next(watch).status == status.SERVING
        with monkeypatch.context() as away:
            for name in ("head", "read"):
                away.setattr(server.engine.storage, name, failing(errors.Unavailable("away")))
            assert next(watch).status == status.NOT_SERVING
            assert server.web.get("/readyz").status_code == 503
            assert server.web.get("/healthz").status_code == 200
        assert next(watch).status == status.SERVING
        assert server.web.get("/readyz").status_code == 200


def test_metrics_count_what_happened(start):
    server = start(allow_simulated_time=True)
    client, later = server.client("grpc"), datetime.now(UTC) + timedelta(days=45)
    client.store(["The kiln fires on Fridays", "The kiln fires on Fridays", "The vet is Dr Okoro"])
    stats = client.recall("kiln").stats
    client.decay(now=later, dry_run=True)
    faded = client.decay(now=later).summarized
    server.web.get("/v1/memory/get?id=0123456789abcdef")
    server.wait_for_calls(0)

    assert server.metric("memsvc_calls_total", rpc="Store", protocol="grpc", code="OK") == 1
    assert server.metric("memsvc_errors_total", rpc="Get", code="NOT_FOUND") == 1
    assert server.metric("memsvc_call_seconds_count", rpc="Recall") == 1
    assert server.metric("memsvc_stage_seconds_count", rpc="Recall") >= 3
    assert server.metric("memsvc_dedup_outcomes_total", outcome="stored") == 2
    assert server.metric("memsvc_dedup_outcomes_total", outcome="duplicate") == 1
    assert server.metric("memsvc_recall_tokens_total") == stats.token_count > 0
    assert server.metric("memsvc_decay_memories_total", step="summarized") == faded == 2
    page = server.web.get("/metrics").text
    assert "memsvc_cache_" in page
    assert "memsvc_index" in page


def test_callers_cannot_add_series(server):
    def series(names):
        for name in names:
            server.web.get(f"/v1/memory/stats?namespace={name}")
            server.web.get(f"/{name}")
        return len(server.web.get("/metrics").text.splitlines())

    assert series("a") == series("bcdef")


def test_tracing_is_off_unless_it_is_set_up(monkeypatch):
    assert type(open_tracer()) is Tracer
    monkeypatch.setenv("OTEL_TRACES_EXPORTER", "carrier-pigeon")
    with pytest.raises(errors.InvalidArgument, match="OTEL_TRACES_EXPORTER"):
        open_tracer()
    monkeypatch.setenv("OTEL_SDK_DISABLED", "true")
    assert type(open_tracer()) is Tracer


@contextmanager
def http_receiver(received):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["content-length"]))
            received.append(otlp.ExportTraceServiceRequest.FromString(body))
            self.send_response(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as receiver:
        threading.Thread(target=receiver.serve_forever, args=[0.01]).start()
        try:
            yield receiver.server_port
        finally:
            receiver.shutdown()


@contextmanager
def grpc_receiver(received):
    class Service(otlp_grpc.TraceServiceServicer):
        def Export(self, request, _):
            received.append(request)
            return otlp.ExportTraceServiceResponse()

    receiver = grpc.server(ThreadPoolExecutor(1))
    otlp_grpc.add_TraceServiceServicer_to_server(Service(), receiver)
    port = receiver.add_insecure_port("127.0.0.1:0")
    receiver.start()
    try:
        yield port
    finally:
        receiver.stop(0).wait()


@pytest.mark.parametrize(
    ("wire", "receiver"), [("http/protobuf", http_receiver), ("grpc", grpc_receiver)]
)
def test_traces_continue_the_caller_s_with_a_span_a_stage(embedder, monkeypatch, wire, receiver):
    received = []
    with receiver(received) as port:
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", f"http://127.0.0.1:{port}")
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_PROTOCOL", wire)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        with served(embedder) as server, grpc.insecure_channel(server.grpc) as channel:
            secret = server.key("admin", "*")
            headers = {"traceparent": f"00-{TRACE}-{PARENT}-01", "x-api-key": secret}
            note = {"entries": [{"text": "The quokka is asleep", "key": "quokka"}]}
            server.web.post("/v1/memory/store", json=note, headers=headers)
            server.web.get("/v1/memory/get?quokka=1", headers=headers)
            request = RecallRequest(query="quokka").SerializeToString()
            list(channel.unary_stream(RPCS["Recall"].path)(request, metadata=[*headers.items()]))
        eventually(lambda: received)

    resources = [resource for export in received for resource in export.resource_spans]
    spans = [span for each in resources for scope in each.scope_spans for span in scope.spans]
    calls = {s.name.partition("/")[2]: s for s in spans if s.parent_span_id.hex() == PARENT}
    assert {span.trace_id.hex() for span in spans} == {TRACE}
    assert calls.keys() == {"Store", "Get", "Recall"}
    assert len({s.name for s in spans if s.parent_span_id == calls["Recall"].span_id}) >= 3
    assert 'string_value: "memsvc"' in str(resources[0].resource)
    assert "quokka" not in str(received)
    assert secret not in str(received)
