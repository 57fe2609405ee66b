import os
import subprocess
import sys

from memsvc.api.rpcs import RPCS


def test_the_document_has_every_rpc_with_the_comments_of_the_proto(server):
    document = server.web.get("/openapi.json").json()
    for rpc in RPCS.values():
        assert document["paths"][rpc.route]["post"]["description"]
    schemas = document["components"]["schemas"]
    assert "256 KiB" in schemas["Entry"]["properties"]["text"]["description"]
    assert schemas["StatsResponse"]["properties"]["total_memories"]["type"] == "integer"
    assert schemas["StatsResponse"]["properties"]["total_bytes"]["type"] == "string"


def test_schemathesis_finds_no_server_error(server, tmp_path):
    server.client("embedded").store("The auth service uses JWT with RS256")
    checks = "not_a_server_error,content_type_conformance,response_schema_conformance"
    command = [
        *(sys.executable, "-m", "schemathesis.cli", "run", f"http://{server.http}/openapi.json"),
        *("--checks", checks, "--phases", "fuzzing", "--seed", "1", "--no-color"),
        *("--max-examples", os.environ.get("FUZZ_EXAMPLES", "5")),
        *("--exclude-path", RPCS["Watch"].route),  # it would wait for the end of the reply
    ]
    env = os.environ | {"no_proxy": "127.0.0.1"}
    run = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
    assert all(server.metric("memsvc_calls_total", rpc=name) for name in RPCS.keys() - {"Watch"})
    assert server.metric("memsvc_errors_total", code="INTERNAL") == 0
