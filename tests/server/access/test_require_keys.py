"""A server stays closed: from its start with `require_keys`, and when its store loses its keys."""

import threading

import pytest
from click.testing import CliRunner

import memsvc
from memsvc import errors
from memsvc.cli import cli
from memsvc.server import readiness
from memsvc.server.listening import Address
from testkit.databases import Redis
from testkit.waiting import eventually
from tests.backends import require
from tests.support import serve


def status(server, secret=""):
    return server.web.get("/v1/memory/stats", headers={"x-api-key": secret}).status_code


@pytest.mark.parametrize("insecure", [False, True])
@pytest.mark.parametrize("is_loopback", [True, False])
def test_it_starts_closed_and_only_a_key_opens_it(
    start, monkeypatch, caplog, is_loopback, insecure
):
    monkeypatch.setattr(Address, "is_loopback", is_loopback)  # no test opens a port to the network
    server = start(require_keys=True, insecure=insecure)
    assert "refused until `memsvc keys create`" in caplog.text
    assert "without API keys" not in caplog.text
    assert (status(server), server.web.get("/readyz").status_code) == (401, 200)
    named = server.web.get("/healthz", headers={"host": "memory.example.com"})
    assert named.status_code == (403 if is_loopback else 200)

    secret = server.key("read", "*")
    assert status(server, secret) == 200
    server.keys.revoke(secret)
    server.keys.disable()
    assert status(server) == 401


@pytest.fixture
def forgetful():
    """A Redis that keeps nothing over a restart."""
    require(*Redis.programs)
    with Redis("--appendonly", "no", "--save", "") as redis:
        yield redis


def restart(redis):
    redis.kill()
    redis.start()
    assert redis.execute("DBSIZE") == 0


@pytest.mark.backends
@pytest.mark.parametrize("is_idle", [False, True])
def test_a_redis_that_restarts_empty_opens_nothing(start, forgetful, monkeypatch, is_idle):
    monkeypatch.setattr(readiness, "POLL_SECONDS", 0.01 if is_idle else 3600)
    checks = threading.Semaphore(0)
    monkeypatch.setattr("memsvc.engine.Engine.check", lambda _: checks.release())
    server = start(store=forgetful.url())
    secret = server.key("read", "*")
    if is_idle:
        while checks.acquire(blocking=False):
            pass
        assert all(checks.acquire(timeout=30) for _ in range(2))  # the first may predate the key
    else:
        assert status(server, secret) == 200

    restart(forgetful)

    eventually(lambda: status(server) != 503)
    assert (status(server), status(server, secret)) == (401, 401)
    new = server.key("read", "*")
    assert status(server, new) == 200
    server.keys.revoke(new)
    server.keys.disable()
    assert status(server) == 200


@pytest.mark.backends
def test_the_flag_closes_a_server_that_starts_on_an_emptied_redis(forgetful):
    create = ["keys", "create", "-n", "*", "--store", forgetful.url()]
    lost = CliRunner().invoke(cli, create).stdout.strip()
    restart(forgetful)
    with serve(forgetful.url(), "--require-keys", "--entailment", "off") as server:
        for secret in ("", lost):
            with (
                memsvc.connect(server.grpc, api_key=secret) as client,
                pytest.raises(errors.Unauthenticated),
            ):
                client.stats()
        new = CliRunner().invoke(cli, create).stdout.strip()
        with memsvc.connect(server.grpc, api_key=new) as client:
            assert client.stats().total_memories == 0
