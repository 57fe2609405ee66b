"""A primary that is demoted, or refuses writes for another reason."""

from contextlib import ExitStack

import httpx
import pytest

import memsvc
from memsvc.errors import Unavailable
from memsvc.storage.redis import leases
from testkit.databases import HOST, PASSWORD, Endpoint, Redis, Valkey, wait_until
from tests.backends import only
from tests.storage.stores import get, increment, opened
from tests.support import serve, texts

pytestmark = only("redis", "valkey")


@pytest.fixture
def pair(backend, database):
    """A primary and its replica."""
    kind = {"redis": Redis, "valkey": Valkey}[backend]
    flags = "--masterauth", PASSWORD, "--repl-diskless-sync-delay", "0"
    with kind(*flags) as primary, kind(*flags, "--replicaof", HOST, str(primary.port)) as replica:
        yield primary, replica


def fail_over(old, new):
    """The old primary is cut off from the new one, so its data goes stale."""
    wait_until(lambda: new.execute("INFO")["master_link_status"] == "up", "the replica follows")
    old.execute("SET", "followed", "yes")
    wait_until(lambda: new.execute("GET", "followed"), "the replica has every write")
    old.execute("CONFIG", "SET", "masterauth", "not yet known")
    new.execute("REPLICAOF", "NO", "ONE")
    old.execute("REPLICAOF", HOST, new.port)


@pytest.mark.parametrize("stale_reads", ["yes", "no"])
def test_the_first_write_moves_every_connection_to_the_new_primary(pair, monkeypatch, stale_reads):
    monkeypatch.setattr(leases, "RENEW_SECONDS", 600)
    old, new = pair
    old.execute("CONFIG", "SET", "replica-serve-stale-data", stale_reads)
    with Endpoint(old) as endpoint, opened(endpoint.url()) as storage, ExitStack() as busy:
        increment(storage, "a")
        with storage._server.client() as client:
            pool = client.connection_pool
        *idle, in_use = [pool.get_connection() for _ in range(4)]
        for each in idle:
            pool.release(each)
        busy.callback(pool.release, in_use)
        endpoint.target = new
        fail_over(old, new)

        increment(storage, "a")

        busy.close()
        assert get(storage, "a", b"n") == b"2"
        wait_until(lambda: old.execute("INFO")["connected_clients"] == 1, "none is left behind")


def test_a_server_is_ready_only_while_it_can_write(pair):
    old, new = pair
    with (
        Endpoint(old) as endpoint,
        serve(endpoint.url(), env={"MEMSVC_ENTAILMENT": "off"}) as server,
        memsvc.connect(server.grpc) as client,
    ):

        def is_ready():
            return httpx.get(f"http://{server.http}/readyz", trust_env=False).is_success

        client.store("The ferry leaves at nine.")
        fail_over(old, new)
        wait_until(lambda: not is_ready(), "it is not ready")
        endpoint.target = new
        wait_until(is_ready, "it is ready again")
        client.store("The kiln is fired on Fridays.")
        assert len(texts(client.list())) == 2


def test_too_few_replicas_are_an_outage_and_a_full_server_is_not(pair):
    primary, _ = pair
    with opened(primary.url()) as storage:
        primary.execute("CONFIG", "SET", "maxmemory", 1)
        storage.check()
        primary.execute("CONFIG", "SET", "maxmemory", 0, "min-replicas-to-write", 2)
        for call in (storage.check, lambda: increment(storage, "a")):
            with pytest.raises(Unavailable, match="NOREPLICAS"):
                call()
