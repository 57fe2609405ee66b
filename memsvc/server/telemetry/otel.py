"""Traces through OpenTelemetry. Spans hold names and codes, and never an exception's text."""

import sys
from collections.abc import Mapping

from opentelemetry import propagate, trace
from opentelemetry.sdk.resources import SERVICE_NAME, OTELResourceDetector, Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor, ConsoleSpanExporter, SpanExporter

from memsvc.api.rpcs import Rpc
from memsvc.errors import InvalidArgument
from memsvc.server.telemetry.tracing import Span, Tracer, otlp_variable

OTLP_GRPC_PORT = ":4317"
# The semantic conventions count only these as a server's errors. The others are the caller's.
SERVER_FAULTS = ("DEADLINE_EXCEEDED", "INTERNAL", "UNAVAILABLE")


class OtelTracer(Tracer):
    """An OpenTelemetry tracer. Its provider is not global, so other libraries cannot trace user
    data."""

    def __init__(self, exporters: str) -> None:
        resource = Resource.create({SERVICE_NAME: "memsvc"}).merge(OTELResourceDetector().detect())
        self._provider = TracerProvider(resource=resource, shutdown_on_exit=False)
        for name in exporters.split(","):
            self._provider.add_span_processor(BatchSpanProcessor(_exporter(name.strip())))
        self._tracer = self._provider.get_tracer("memsvc")

    def start(self, rpc: Rpc, protocol: str, headers: Mapping[str, str]) -> Span:
        method = f"{rpc.service}/{rpc.name}"
        span = self._tracer.start_span(
            method,
            context=propagate.extract(headers),
            kind=trace.SpanKind.SERVER,
            attributes={"rpc.system.name": protocol, "rpc.method": method},
        )
        return _OtelSpan(self._tracer, span)

    def close(self) -> None:
        self._provider.shutdown()


class _OtelSpan(Span):
    def __init__(self, tracer: trace.Tracer, span: trace.Span) -> None:
        self._tracer = tracer
        self._span = span
        self.trace_id = trace.format_trace_id(span.get_span_context().trace_id)

    def child(self, name: str) -> Span:
        parent = trace.set_span_in_context(self._span)
        return _OtelSpan(self._tracer, self._tracer.start_span(name, context=parent))

    def end(self, code: str | None = None) -> None:
        if code:
            self._span.set_attribute("rpc.status_code", code)
        if code in SERVER_FAULTS:
            self._span.set_attribute("error.type", code)
            self._span.set_status(trace.StatusCode.ERROR)
        self._span.end()


def _exporter(name: str) -> SpanExporter:
    if name == "console":
        return ConsoleSpanExporter(out=sys.stderr)
    if name != "otlp":
        raise InvalidArgument(f"OTEL_TRACES_EXPORTER: {name!r} is not otlp, console or none")
    on_grpc_port = otlp_variable("ENDPOINT").rstrip("/").endswith(OTLP_GRPC_PORT)
    protocol = otlp_variable("PROTOCOL") or ("grpc" if on_grpc_port else "http/protobuf")
    if protocol == "grpc":
        from opentelemetry.exporter.otlp.proto.grpc import trace_exporter as over_grpc

        return over_grpc.OTLPSpanExporter()
    if protocol == "http/protobuf":
        from opentelemetry.exporter.otlp.proto.http import trace_exporter as over_http

        return over_http.OTLPSpanExporter()
    raise InvalidArgument(f"OTEL_EXPORTER_OTLP_PROTOCOL: {protocol!r} is not grpc or http/protobuf")
