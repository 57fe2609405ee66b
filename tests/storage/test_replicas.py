"""Two real servers on one database."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from typing import NamedTuple

import grpc
import httpx
import pytest
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub

import memsvc
from memsvc.errors import Unavailable
from testkit.databases import PASSWORD, wait_until
from tests.backends import only
from tests.support import Server, notes, serve

pytestmark = only("postgres", "redis", "cluster")


class Replica(NamedTuple):
    server: Server
    client: memsvc.Client

    def health(self):
        """Whether gRPC and HTTP each say that it can serve."""
        with grpc.insecure_channel(self.server.grpc) as channel:
            status = HealthStub(channel).Check(HealthCheckRequest(), timeout=30).status
        ready = httpx.get(f"http://{self.server.http}/readyz", trust_env=False)
        return status == HealthCheckResponse.SERVING, ready.is_success

    def holds(self, texts):
        return set(texts) <= {memory.text for memory in self.client.list()}


@pytest.fixture
def replicas(store_url):
    def start(stack):
        server = stack.enter_context(serve(store_url, env={"MEMSVC_ENTAILMENT": "off"}))
        return Replica(server, stack.enter_context(memsvc.connect(server.grpc)))

    with ExitStack() as one, ExitStack() as two, ThreadPoolExecutor(2) as threads:
        yield list(threads.map(start, (one, two)))


@contextmanager
def writing(replicas):
    """Two threads write to each replica. Yields the texts that each has acknowledged so far."""
    acknowledged, stop, texts = [[], []], threading.Event(), notes(8000)

    def write(number):
        for text in texts[number::4]:
            if stop.is_set():
                return
            with suppress(Unavailable):
                replicas[number % 2].client.store(text, keep_separate=True)
                acknowledged[number % 2].append(text)

    with ThreadPoolExecutor(4) as threads:
        writers = threads.map(write, range(4))
        try:
            yield acknowledged
        finally:
            stop.set()
        list(writers)


def await_more(*lists):
    wanted = [len(each) + 10 for each in lists]
    wait_until(lambda: all(map(int.__ge__, map(len, lists), wanted)), "writes go on")


def test_replicas_act_as_one_and_outlive_each_other(replicas):
    for turn, text in enumerate(notes(10, seed=1)):
        writer, reader = replicas[turn % 2].client, replicas[1 - turn % 2].client
        [result] = writer.store(text).results
        assert next(reader.recall(text)).id == result.id
        reader.forget(result.id)
        assert list(writer.recall(text)) == []

    with ThreadPoolExecutor(16) as threads:
        clients = [replica.client for replica in replicas] * 8
        replies = threads.map(lambda client: client.store("The ferry leaves at nine."), clients)
        assert sorted(reply.stored for reply in replies) == [0] * 15 + [1]

    with writing(replicas) as (by_killed, by_survivor):
        await_more(by_killed, by_survivor)
        replicas[0].server.process.kill()
        replicas[0].server.process.wait()
        await_more(by_survivor)
    assert replicas[1].holds(by_killed + by_survivor)


def test_a_database_crash_under_load_shows_in_health_and_loses_nothing(replicas, database):
    def await_health(expected):
        wait_until(lambda: all(r.health() == (expected,) * 2 for r in replicas), "health changes")

    with writing(replicas) as acknowledged:
        await_more(*acknowledged)
        database.kill()
        try:
            await_health(False)
            with pytest.raises(Unavailable, match="cannot reach"):
                replicas[0].client.recall("anything")
        finally:
            database.start()
        await_health(True)
        await_more(*acknowledged)

    texts = acknowledged[0] + acknowledged[1]
    for replica in replicas:
        assert replica.holds(texts)
        assert next(replica.client.recall(texts[0])).text == texts[0]
        assert PASSWORD not in replica.server.log.read_text()
