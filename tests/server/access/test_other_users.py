"""A server with no keys answers only its own user and root."""

import logging
import os
import pwd
import socket
import ssl
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import grpc
import httpx
import pytest
import trustme
from grpc_health.v1 import health_pb2, health_pb2_grpc

import memsvc
from memsvc import errors
from memsvc.client import Client
from memsvc.server import peers
from tests.server.access.nobody import endpoint, relay
from tests.server.harness import Rest, http_client, served
from tests.support import FakeEmbedder, serve, texts

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells who calls")
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can become another user")

NOBODY = pwd.getpwnam("nobody").pw_uid
REFUSAL = rf"only its own user.*user {NOBODY}.*memsvc keys create.*--insecure"
LIST_TOOLS = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}


@pytest.fixture(params=["127.0.0.1", "127.0.0.2", "[::1]"])
def host(request):
    name = request.param.strip("[]")
    try:
        socket.create_server((name, 0), family=socket.getaddrinfo(name, 0)[0][0]).close()
    except OSError:
        pytest.skip(f"this machine has no {name}")
    return request.param


@pytest.fixture
def server():
    with served(FakeEmbedder()) as running:
        yield running


def address_of(server, protocol):
    return server.grpc if protocol == "grpc" else server.http


def connect(protocol, address, api_key=""):
    if protocol == "grpc":
        return memsvc.connect(address, api_key=api_key, timeout=20)
    return Client(Rest(address, api_key))


@contextmanager
def stranger(server, protocol, api_key=""):
    with (
        relay(address_of(server, protocol)) as way,
        connect(protocol, way.address, api_key) as client,
    ):
        yield client


@as_root
def test_another_user_neither_reads_nor_writes(host, protocol):
    with served(FakeEmbedder(), grpc=f"{host}:0", http=f"{host}:0") as server:
        own = server.client(protocol)
        own.store("Tea")
        backup = list(own.export())
        with stranger(server, protocol, "msk_invented") as other:
            for call in (
                lambda: list(other.recall("Tea")),
                lambda: list(other.export()),
                lambda: other.store("Milk"),
                lambda: other.import_(backup),
                lambda: other.forget(all=True),
            ):
                with pytest.raises(errors.PermissionDenied, match=REFUSAL):
                    call()
        assert texts(own.list()) == ["Tea"]


@as_root
def test_another_user_gets_no_mcp_but_may_probe_health(server):
    with relay(server.http) as way, http_client(way.address) as web:
        refusal = web.post("/mcp", json=LIST_TOOLS)
        assert (refusal.status_code, "--insecure" in refusal.text) == (403, True)
        assert [web.get(path).status_code for path in ("/healthz", "/readyz")] == [200, 200]
    with relay(server.grpc) as way, grpc.insecure_channel(way.address) as channel:
        reply = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest())
        assert reply.status == reply.SERVING


@as_root
def test_a_key_lets_another_user_in_until_keys_are_disabled(server, protocol):
    secret = server.key("read", "*")
    with stranger(server, protocol, secret) as other:
        assert other.stats().total_memories == 0
        server.keys.revoke(secret)
        server.keys.disable()
        with pytest.raises(errors.PermissionDenied, match=REFUSAL):
            other.stats()


@as_root
def test_insecure_lets_every_user_in(protocol):
    with served(FakeEmbedder(), insecure=True) as server, stranger(server, protocol) as other:
        assert other.store("Tea").stored == 1


@as_root
def test_a_server_of_an_ordinary_user_answers_that_user_and_root(server, protocol):
    server.gateway.access.owner = NOBODY
    with stranger(server, protocol) as owner:
        owner.store("Tea")
    assert texts(server.client(protocol).list()) == ["Tea"]


@as_root
def test_workers_refuse_another_user_over_tls_too(tmp_path):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(trusted := tmp_path / "ca.pem")
    issued = authority.issue_cert("127.0.0.1")
    issued.private_key_and_cert_chain_pem.write_to_path(pem := tmp_path / "server.pem")
    flags = "--workers", "2", "--entailment", "off", "--tls-cert", str(pem), "--tls-key", str(pem)
    verify = ssl.create_default_context(cafile=trusted)

    def status(address):
        url = f"https://{address}/v1/memory/stats"
        return httpx.post(url, json={}, verify=verify, trust_env=False, timeout=60).status_code

    def stats(address):
        with memsvc.connect(address, tls_ca=str(trusted)) as client:
            return client.stats()

    with serve(tmp_path / "store", *flags) as server, ExitStack() as stack:
        to_grpc, to_http = (stack.enter_context(relay(at)) for at in (server.grpc, server.http))
        for _ in range(10):  # each connection goes to either worker
            assert (status(server.http), status(to_http.address)) == (200, 403)
            assert stats(server.grpc).total_memories == 0
            with pytest.raises(errors.PermissionDenied, match=REFUSAL):
                stats(to_grpc.address)


@as_root
def test_a_call_is_not_taken_for_that_of_its_ports_next_user(server, protocol, monkeypatch):
    arrived, reused = threading.Event(), threading.Event()
    authenticate = server.gateway.authenticate

    def late(caller):
        arrived.set()
        reused.wait(60)
        return authenticate(caller)

    monkeypatch.setattr(server.gateway, "authenticate", late)
    address = address_of(server, protocol)
    with (
        ThreadPoolExecutor(1) as pool,
        relay(address) as way,
        connect(protocol, way.address) as other,
    ):
        pool.submit(other.store, "Tea")
        assert arrived.wait(60)
        way.stop()
        port = "127.0.0.1", way.next_port()
        with socket.create_connection(endpoint(address), source_address=port):
            reused.set()
            server.wait_for_calls(0)
        other.close()
    assert not list(server.client("embedded").list())


@as_root
def test_a_connection_is_not_taken_for_that_of_its_ports_next_user(monkeypatch):
    def after_reuse(peer, local):
        way.stop()
        with socket.create_connection(local, source_address=peer):
            found = find(peer, local)
        assert found.uid == 0
        return found

    find = peers._find
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        relay(f"127.0.0.1:{listener.getsockname()[1]}") as way,
        socket.create_connection(endpoint(way.address)),
        listener.accept()[0] as accepted,
    ):
        assert peers.uid_of(accepted) == NOBODY
        monkeypatch.setattr(peers, "_find", after_reuse)
        assert peers.uid_of(accepted) is None


@as_root
def test_a_port_has_no_user_while_an_earlier_connection_from_it_is_held():
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        relay(f"127.0.0.1:{listener.getsockname()[1]}") as way,
        socket.create_connection(endpoint(way.address)),
        listener.accept()[0] as accepted,
    ):
        peer, local = accepted.getpeername(), accepted.getsockname()
        assert peers.uid_at(peer, local) == NOBODY
        way.stop()
        with socket.create_connection(local, source_address=peer):
            assert peers.uid_at(peer, local) is None
            accepted.close()
            assert peers.uid_at(peer, local) == 0


def test_only_an_open_connection_has_a_user():
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        socket.create_connection(listener.getsockname()) as client,
        listener.accept()[0] as accepted,
    ):
        assert peers.uid_at(listener.getsockname(), ("127.0.0.1", 1)) is None
        client.shutdown(socket.SHUT_WR)
        assert peers.uid_of(accepted) == os.geteuid()
        client.close()
        assert peers.uid_of(accepted) is None


def test_a_caller_whom_the_system_fails_to_name_is_refused(server, protocol, monkeypatch):
    monkeypatch.setattr(socket, "AF_NETLINK", socket.AF_UNSPEC)
    monkeypatch.setattr(peers, "_TABLES", {})
    with pytest.raises(errors.PermissionDenied, match="cannot tell who calls"):
        server.client(protocol).stats()


def test_a_system_that_names_no_caller_serves_loopback_and_warns(protocol, monkeypatch, caplog):
    monkeypatch.setattr(socket, "AF_NETLINK", socket.AF_UNSPEC)
    monkeypatch.setattr(peers, "_TABLES", {})
    with caplog.at_level(logging.WARNING), served(FakeEmbedder()) as server:
        assert server.client(protocol).store("Tea").stored == 1
    assert "every user of the machine is let in" in caplog.text


@as_root
def test_without_sock_diag_the_tables_of_proc_tell_who_calls(host, protocol, monkeypatch):
    monkeypatch.setattr(socket, "AF_NETLINK", socket.AF_UNSPEC)
    with served(FakeEmbedder(), grpc=f"{host}:0", http=f"{host}:0") as server:
        assert server.client(protocol).store("Tea").stored == 1
        with (
            stranger(server, protocol) as other,
            pytest.raises(errors.PermissionDenied, match=REFUSAL),
        ):
            other.stats()
