"""Spans against OpenTelemetry's semantic conventions for RPC."""

import json
from contextlib import closing

import pytest
from opentelemetry.semconv.attributes import error_attributes, rpc_attributes

from memsvc.api.rpcs import RPCS
from memsvc.server.telemetry.otel import OtelTracer


@pytest.mark.parametrize(
    ("code", "is_error"), [("OK", False), ("NOT_FOUND", False), ("UNAVAILABLE", True)]
)
def test_a_span_has_the_stable_attributes(capsys, code, is_error):
    with closing(OtelTracer("console")) as tracer:
        tracer.start(RPCS["Get"], "grpc", {}).end(code)
    span = json.loads(capsys.readouterr().err)
    assert span["attributes"] == {
        rpc_attributes.RPC_SYSTEM_NAME: "grpc",
        rpc_attributes.RPC_METHOD: "memsvc.v1.MemoryService/Get",
        rpc_attributes.RPC_STATUS_CODE: code,
    } | ({error_attributes.ERROR_TYPE: code} if is_error else {})
    assert span["status"]["status_code"] == ("ERROR" if is_error else "UNSET")
