"""`memsvc serve` and `memsvc keys` as real processes."""

import json
import os
import signal
import socket
import stat
import subprocess
import sys

import pytest
import trustme
from click.testing import CliRunner

import memsvc
from memsvc import errors
from memsvc.cli import cli
from testkit.waiting import eventually
from tests.mcp.harness import over_http
from tests.server.harness import hooked, http_client
from tests.support import FakeEmbedder, serve

QUICK = ("--entailment", "off")


def keys(*arguments, store):
    return CliRunner().invoke(cli, ["keys", *arguments, "--store", str(store)])


def command(store, *flags):
    ports = ["--grpc", "127.0.0.1:0", "--http", "127.0.0.1:0"]
    return [sys.executable, "-m", "memsvc", "serve", "--store", str(store), *QUICK, *ports, *flags]


def failed_start(store, *flags):
    run = subprocess.run(command(store, *flags), capture_output=True, text=True, timeout=120)
    assert run.stdout == ""
    assert "Traceback" not in run.stderr
    return run.returncode, run.stderr


def test_a_server_s_life_with_keys_and_what_it_gives_away(tmp_path):
    store = tmp_path / "store"
    secret = keys("create", "--name", "app", "-n", "cust/*", store=store).stdout.strip()
    headers = {"authorization": f"Bearer {secret}"}
    env = {"OTEL_TRACES_EXPORTER": "console"}
    with (
        serve(store, *QUICK, "--log-level", "debug", env=env) as server,
        memsvc.connect(server.grpc, namespace="cust/quokka", api_key=secret) as client,
        http_client(server.http, headers=headers) as web,
    ):
        client.store("The quokka is asleep", key="quokka", tags="quokka", source="quokka")
        assert len(list(client.recall("quokka"))) == 1
        assert web.get("/v1/memory/recall?namespace=cust/quokka&query=quokka").json()["memories"]
        assert web.get("/v1/memory/get?namespace=cust/quokka&key=quokkas").status_code == 404
        assert web.get("/v1/memory/stats?namespace=quokka").status_code == 403
        assert web.post("/v1/memory/store", content="quokka").status_code == 400
        assert web.get("/quokka").status_code == 404
        with over_http(server.http, "namespace=cust/quokka", secret) as tools:
            assert "asleep" in tools.call("recall", query="quokka")
            assert "quokka" in tools.refusal("store", quokka="quokka")

        assert keys("revoke", secret, store=store).exit_code == 0
        with pytest.raises(errors.Unauthenticated):
            client.stats()

        metrics = web.get("/metrics").text
        server.process.send_signal(signal.SIGTERM)
        assert (server.process.wait(60), server.process.stdout.read()) == (0, "")
        log = server.log.read_text()

    assert "MemoryService/Recall" in log
    assert "quokka" not in log + metrics
    assert secret not in log + metrics
    records = [json.loads(line) for line in log.splitlines() if line.startswith('{"time"')]
    assert {"OK", "NOT_FOUND", "UNAUTHENTICATED"} <= {record.get("code") for record in records}
    assert {record["level"] for record in records} == {"debug", "info"}
    for path in (store, *store.rglob("*")):
        assert not stat.S_IMODE(path.stat().st_mode) & 0o077, path
        assert path.is_dir() or secret.encode() not in path.read_bytes()


def test_a_server_without_http_decays_in_the_background_and_stops_on_ctrl_c(tmp_path):
    flags = ("--http", "off", "--decay-interval-seconds", "0.05")
    env = {"MEMSVC_SUMMARY_AFTER_DAYS": "0.000001", "PYTHONPROFILEIMPORTTIME": "1"}
    with serve(tmp_path, *QUICK, *flags, env=env) as server, memsvc.connect(server.grpc) as client:
        assert server.http == "off"
        client.store("The kiln fires on Fridays")
        eventually(lambda: client.stats().by_level["LEVEL_SUMMARY"] == 1)
        server.process.send_signal(signal.SIGINT)
        assert server.process.wait(60) == 0
        imported = {line.rpartition("|")[2].strip() for line in server.log.read_text().splitlines()}
    assert "grpc" in imported
    assert not {"mcp", "opentelemetry"} & imported


def test_a_signal_while_the_model_loads_is_a_clean_stop(tmp_path):
    env = os.environ | hooked(tmp_path, "anyio", "memsvc.engine")  # the model never loads
    with subprocess.Popen(command(tmp_path / "store"), env=env) as process:
        try:
            eventually((tmp_path / "tokenizer.json.reached").exists, 120)
            process.terminate()
            assert process.wait(60) == 0
        finally:
            process.kill()


def test_a_taken_port_is_one_clear_line(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        status, error = failed_start(tmp_path, "--http", address)
    assert status == errors.Unavailable.exit_code
    assert error == (
        f"Error: cannot listen on {address}: address already in use; "
        "choose another address with --http\n"
    )


def test_a_store_of_another_model_is_refused_at_start(make_engine, tmp_path):
    with make_engine(embedder=FakeEmbedder()) as engine:
        engine.warm_up()
    status, error = failed_start(tmp_path / "store")
    assert status == errors.FailedPrecondition.exit_code
    assert "memsvc reindex" in error


def test_a_failed_tls_handshake_adds_no_raw_line_to_a_log_or_an_error(tmp_path, monkeypatch):
    monkeypatch.delenv("GRPC_VERBOSITY", raising=False)
    pem = str(tmp_path / "tls.pem")
    trustme.CA().issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem)
    with serve("memory://", *QUICK, "--tls-cert", pem, "--tls-key", pem) as server:
        with memsvc.connect(server.grpc) as plain, pytest.raises(errors.Unavailable):
            plain.stats()
        untrusting = [sys.executable, "-m", "memsvc", "stats", "--server", server.grpc, "--tls"]
        run = subprocess.run(untrusting, capture_output=True, text=True, timeout=120)
        log = server.log.read_text()
    assert [line for line in log.splitlines() if not line.startswith('{"time"')] == []
    [error] = run.stderr.splitlines()
    assert "CERTIFICATE_VERIFY_FAILED" in error


def test_a_log_that_nobody_reads_blocks_nothing():
    script = (
        "import logging\n"
        "from memsvc.server.telemetry import logs\n"
        "logs.BACKLOG_LINES, logs.FLUSH_SECONDS = 10, 0.01\n"
        "with logs.json_logs('info'):\n"
        "    for _ in range(100): logging.getLogger('memsvc').info('x' * 100_000)\n"
    )
    unread, pipe = os.pipe()
    try:
        subprocess.run([sys.executable, "-c", script], stderr=pipe, timeout=60, check=True)
    finally:
        os.close(unread)
        os.close(pipe)


def test_keys_are_made_listed_and_revoked(tmp_path):
    made = [
        json.loads(keys("create", "--json", "--name", "ci", *flags, store=tmp_path).stdout)
        for flags in (["-n", "a", "-n", "b/*"], ["-n", "*", "--rights", "admin"])
    ]
    assert [(key["rights"], key["namespaces"]) for key in made] == [
        ("write", ["a", "b/*"]),
        ("admin", ["*"]),
    ]
    listing = keys("list", store=tmp_path).stdout
    assert all(key["id"] in listing and key["key"] not in listing for key in made)

    assert "give the id" in keys("revoke", "ci", store=tmp_path).stderr
    assert keys("revoke", made[0]["id"], store=tmp_path).exit_code == 0
    assert keys("revoke", made[0]["id"], store=tmp_path).exit_code == errors.NotFound.exit_code
    assert json.loads(keys("list", "--json", store=tmp_path).stdout)["id"] == made[1]["id"]
    assert "revoke them first" in keys("disable", store=tmp_path).stderr
    assert "last key" in keys("revoke", "ci", store=tmp_path).stderr
    assert keys("disable", store=tmp_path).exit_code == 0


@pytest.mark.parametrize(
    "flags", [[], ["-n", ""], ["-n", "a*b"], ["-n", "x" * 300], ["-n", "a", "--name", "a\nb"]]
)
def test_a_bad_key_is_not_made(tmp_path, flags):
    assert keys("create", *flags, store=tmp_path).exit_code == errors.InvalidArgument.exit_code
    assert keys("list", store=tmp_path).stdout == ""


def test_keys_work_on_a_store_of_any_model(make_engine, tmp_path):
    with make_engine(embedder=FakeEmbedder()) as engine:
        engine.warm_up()
    assert keys("create", "-n", "*", store=tmp_path / "store").exit_code == 0


def test_keys_need_a_lasting_store():
    assert "memory://" in keys("create", "-n", "*", store="memory://").stderr
