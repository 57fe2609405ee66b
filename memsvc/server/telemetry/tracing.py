"""The tracing interface, as no-op classes. OpenTelemetry is loaded only if it is configured."""

import os
from collections.abc import Mapping

from memsvc.api.rpcs import Rpc


class Span:
    trace_id: str | None = None

    def child(self, name: str) -> "Span":
        return self

    def end(self, code: str | None = None) -> None:
        """End the span. For the span of a whole call, `code` is its gRPC status."""


class Tracer:
    def start(self, rpc: Rpc, protocol: str, headers: Mapping[str, str]) -> Span:
        """Start the span of a call, continuing the trace that the headers name."""
        return Span()

    def close(self) -> None:
        """Flush the spans that have not been sent yet."""


def otlp_variable(name: str) -> str:
    specific = os.environ.get(f"OTEL_EXPORTER_OTLP_TRACES_{name}")
    return (specific or os.environ.get(f"OTEL_EXPORTER_OTLP_{name}", "")).strip()


def open_tracer() -> Tracer:
    exporter = os.environ.get("OTEL_TRACES_EXPORTER", "").strip().lower()
    disabled = os.environ.get("OTEL_SDK_DISABLED", "").strip().lower() == "true"
    if disabled or exporter == "none" or not (exporter or otlp_variable("ENDPOINT")):
        return Tracer()
    from memsvc.server.telemetry.otel import OtelTracer

    return OtelTracer(exporter or "otlp")
