"""Logs, metrics and traces."""

import os

from memsvc.server.telemetry.tracing import Tracer, otlp_variable


def open_tracer() -> Tracer:
    exporter = os.environ.get("OTEL_TRACES_EXPORTER", "").strip().lower()
    disabled = os.environ.get("OTEL_SDK_DISABLED", "").strip().lower() == "true"
    if disabled or exporter == "none" or not (exporter or otlp_variable("ENDPOINT")):
        return Tracer()
    from memsvc.server.telemetry.otel import OtelTracer

    return OtelTracer(exporter or "otlp")
