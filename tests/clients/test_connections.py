"""What every client does about frozen servers, aged connections and large requests."""

import asyncio
import os
import shutil
import signal
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial

import grpc
import pytest

import memsvc
from memsvc.api.rpcs import RPCS
from testkit.waiting import eventually
from tests.backends import require
from tests.clients.projects import JAVA, ROOT, readme_session
from tests.clients.trouble import balancer
from tests.server.harness import served
from tests.support import FakeEmbedder, serve

pytestmark = pytest.mark.clients

FACT = "The auth service uses JWT with RS256"  # as the Java example has it


@pytest.fixture
def writers(typescript, go):
    """For each client, a function that stores a fact at an address and says how that went."""

    def blocking(address):
        with memsvc.connect(address) as client:
            return client.store(FACT) and "OK"

    async def awaiting(address):
        async with memsvc.connect_async(address) as client:
            return await client.store(FACT) and "OK"

    return {
        "Python": blocking,
        "asyncio": lambda address: asyncio.run(awaiting(address)),
        "TypeScript": lambda address: typescript.play("write", address=address, text=FACT),
        "Go": lambda address: go.play("write", address=address, text=FACT),
    }


@pytest.fixture
def java(tmp_path):
    """Runs the example against an address, and gives all that it prints."""
    require("mvn")
    folder = shutil.copytree(
        JAVA, tmp_path / "clients/java", ignore=shutil.ignore_patterns("target")
    )
    shutil.copytree(ROOT / "proto", tmp_path / "proto")

    def write(address):
        command, env = readme_session(JAVA)[0], os.environ | {"MEMSVC_SERVER": address}
        env["MAVEN_OPTS"] = f"{env.get('MAVEN_OPTS', '')} -XX:TieredStopAtLevel=1"  # starts sooner
        done = subprocess.run(["sh", "-ec", command], cwd=folder, env=env, capture_output=True)
        return (done.stdout + done.stderr).decode()

    return write


@pytest.mark.timeout(900)  # three builds, on a loaded machine
def test_every_client_leaves_a_frozen_server_before_its_deadline(writers, java):
    writers = {"Java": java} | writers  # the others start once it has been built
    with ExitStack() as stack:
        frozen = stack.enter_context(serve("memory://", "--entailment", "off"))
        stack.callback(frozen.process.send_signal, signal.SIGCONT)
        healthy = stack.enter_context(served(FakeEmbedder()))
        all_sent = threading.Barrier(
            len(writers), lambda: frozen.process.send_signal(signal.SIGSTOP), timeout=60
        )
        pool = stack.enter_context(ThreadPoolExecutor(len(writers)))
        calls = {}
        for name, write in writers.items():
            address = stack.enter_context(balancer(frozen.grpc, healthy.grpc, FACT, all_sent.wait))
            calls[name] = pool.submit(write, address)
            eventually(lambda: all_sent.n_waiting or calls["Java"].done() or len(calls) > 1, 600)
        assert "UNAVAILABLE: Keepalive failed" in calls.pop("Java").result()  # it does not retry
        assert {name: call.result() for name, call in calls.items()} == dict.fromkeys(calls, "OK")
        assert healthy.client("embedded").stats().writes_folded == len(calls) - 1


def test_a_call_outlives_the_age_of_its_connection(writers):
    with served(FakeEmbedder(), connection_age_seconds=1) as server:
        call, begun = server.engine.call, []
        server.engine.call = lambda *args: begun.append(time.sleep(3)) or call(*args)
        with ThreadPoolExecutor(len(writers)) as pool:
            outcomes = list(pool.map(lambda write: write(server.grpc), writers.values()))
        assert outcomes == ["OK"] * len(begun) == ["OK"] * len(writers)


def python_write(address, text, copies=1, timeout_ms=0):
    with memsvc.connect(address, **{"timeout": timeout_ms / 1000} if timeout_ms else {}) as client:
        client.store([text] * copies)
    return "OK"


@pytest.mark.parametrize("language", ["python", "typescript", "go"])
def test_the_default_deadline_grows_with_the_request_and_a_given_one_does_not(request, language):
    is_python = language == "python"
    write = python_write if is_python else partial(request.getfixturevalue(language).play, "write")
    left, rpc = [], RPCS["Store"]
    store = grpc.unary_unary_rpc_method_handler(
        lambda _, context: left.append(context.time_remaining()) or b""
    )
    with ThreadPoolExecutor(1) as pool:
        server = grpc.server(
            pool, [grpc.method_handlers_generic_handler(rpc.service, {rpc.name: store})]
        )
        address = f"127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
        server.start()
        try:
            large = {"text": "x" * (256 << 10), "copies": 15}
            for job in ({"text": "x"}, large, large | {"timeout_ms": 60_000}):
                assert write(address=address, **job) == "OK"
        finally:
            server.stop(None).wait()
    assert [round(seconds / 60) for seconds in left] == [2, 32, 1]
