import socket
import ssl
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
import trustme

import memsvc
from memsvc import errors
from memsvc.server.listening import Address
from testkit.waiting import eventually
from tests.server.harness import served


@pytest.mark.parametrize(
    ("text", "parsed", "loopback"),
    [
        ("localhost:80", "127.0.0.1:80", True),
        ("[::1]:80", "[::1]:80", True),
        (":80", "0.0.0.0:80", False),
        ("[::]:0", "[::]:0", False),
    ],
)
def test_addresses(text, parsed, loopback):
    address = Address.parse("grpc", text)
    assert (str(address), address.is_loopback) == (parsed, loopback)


@pytest.mark.parametrize("text", ["", "8080", "localhost", "localhost:http", "localhost:65536"])
def test_a_bad_address_is_refused(text):
    with pytest.raises(errors.InvalidArgument, match="setting http: give HOST:PORT"):
        Address.parse("http", text)


@pytest.mark.parametrize("port", ["grpc", "http"])
def test_a_port_that_another_server_has_is_an_error(server, start, port):
    with pytest.raises(errors.Unavailable, match=f"already in use.*--{port}"):
        start(**{port: getattr(server, port)})


def test_nobody_can_share_the_grpc_port(server):
    with pytest.raises(OSError, match="in use"):
        socket.create_server(("127.0.0.1", Address.parse("", server.grpc).port), reuse_port=True)


def test_tls_covers_both_ports(start, tmp_path):
    authority = trustme.CA()
    certificate = authority.issue_cert("127.0.0.1")
    ca, cert, key = (str(tmp_path / name) for name in ("ca.pem", "cert.pem", "key.pem"))
    authority.cert_pem.write_to_path(ca)
    certificate.cert_chain_pems[0].write_to_path(cert)
    certificate.private_key_pem.write_to_path(key)
    server = start(tls_cert=cert, tls_key=key)

    with memsvc.connect(server.grpc, tls_ca=ca) as client:
        assert client.store("Sent under TLS").stored == 1
    trust = ssl.create_default_context(cafile=ca)
    reply = httpx.get(f"https://{server.http}/v1/memory/stats", verify=trust, trust_env=False)
    assert reply.json()["total_memories"] == 1

    with pytest.raises(httpx.TransportError):
        server.web.get("/v1/memory/stats")
    with pytest.raises(errors.Unavailable):
        server.client("grpc").stats()


def test_bad_tls_files_are_named(start, tmp_path):
    junk, missing = tmp_path / "junk.pem", tmp_path / "missing.pem"
    junk.write_text("not a certificate")
    for key, cause in [
        ("", "both"),
        (junk, "not a PEM certificate"),
        (missing, "PEM|no such file"),
    ]:
        with pytest.raises(errors.InvalidArgument, match=cause):
            start(tls_cert=str(junk), tls_key=str(key))


def test_stopping_lets_a_call_in_progress_finish(embedder, protocol, monkeypatch):
    entered = threading.Event()

    def call_over(address):
        if protocol == "rest":
            return httpx.get(f"http://{address}/v1/memory/stats", trust_env=False).json()[
                "embedder"
            ]
        with memsvc.connect(address) as client:
            return client.stats().embedder

    def refuses_new_calls(server):
        url = f"http://{server.http}/v1/memory/list"
        return httpx.get(url, trust_env=False, verify=False).status_code == 503

    with ThreadPoolExecutor(1) as pool, served(embedder) as server:
        real = server.engine.call

        def slow(name, *rest):
            if name == "Stats":
                entered.set()
                eventually(lambda: refuses_new_calls(server))
            return real(name, *rest)

        monkeypatch.setattr(server.engine, "call", slow)
        reply = pool.submit(call_over, server.grpc if protocol == "grpc" else server.http)
        assert entered.wait(30)
    assert reply.result()
