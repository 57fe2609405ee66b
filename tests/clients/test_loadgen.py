"""The benchmarks' load generator."""

import socket
import subprocess

import pytest

import memsvc
from bench.workers import GO_CLIENT, SOURCE, LoadGenerator, throughput
from testkit.corpus import questions
from tests.backends import require
from tests.clients.projects import run
from tests.server.harness import served
from tests.support import notes

pytestmark = pytest.mark.clients


@pytest.fixture(scope="module")
def generator(tmp_path_factory):
    require("go")
    return LoadGenerator(tmp_path_factory.mktemp("loadgen"), iter(questions(5000)))


def test_it_passes_gofmt_and_vet():
    require("go", "gofmt")
    assert run("gofmt", "-l", SOURCE) == ""
    run("go", "vet", SOURCE, cwd=GO_CLIENT)


def test_it_asks_no_query_twice_and_counts_what_the_server_saw(generator, embedder, monkeypatch):
    asked = []
    with served(embedder) as server:
        server.client("embedded").store(notes(20))
        real = server.engine.call

        def call(name, request, context):
            if name == "Recall":
                asked.append(request.query)
                if request.query == asked[0]:
                    request.query = ""
            return real(name, request, context)

        monkeypatch.setattr(server.engine, "call", call)
        first, second = (generator.run(server.grpc, 3, 0.3) for _ in range(2))
    assert len(set(asked)) == len(asked) == first["recalls"] + second["recalls"] + 1
    assert (first["errors"], second["errors"]) == (1, 0)
    assert "query" in first["first_error"]
    assert second["memories"] > 0


@pytest.mark.parametrize("host", ["", "localhost", "0.0.0.0"])
def test_it_takes_only_a_loopback_address(generator, host):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = f"{host}:{listener.getsockname()[1]}"
        done = subprocess.run([generator.program, f"-address={address}"], capture_output=True)
    assert (done.returncode, b"give a loopback IP:PORT" in done.stderr) == (1, True)


def test_it_fails_rather_than_ask_a_query_again(generator, embedder, tmp_path):
    (queries := tmp_path / "queries").write_text("kiln\nglaze\n")
    with served(embedder) as server:
        flags = [f"-address={server.grpc}", f"-queries={queries}", "-duration=60s"]
        done = subprocess.run([generator.program, *flags], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (1, "")
    assert "all 2 were asked" in done.stderr


def test_the_benchmark_loads_one_worker_and_two_without_a_failure(tmp_path):
    require("go")
    with memsvc.open(str(tmp_path), entailment="off") as client:
        client.store(notes(20))
    one, two, failed = throughput(tmp_path, iter(questions(5000)), seconds=0.1, rounds=1)
    assert min(one[1], two[1]) > 0
    assert failed[1] == 0
