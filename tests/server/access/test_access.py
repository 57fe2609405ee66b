import inspect
import threading
from contextlib import suppress
from itertools import islice

import grpc
import httpx
import pytest

from memsvc import errors
from memsvc.api.keys import Rights
from memsvc.api.rpcs import RPCS, SERVICES
from memsvc.server.gateway import Caller
from memsvc.server.listening import Address
from memsvc.v1.memory_pb2 import ExportRequest, ImportRequest
from testkit.waiting import eventually
from tests.server.harness import served

METHODS = [method for service in SERVICES for method in service.methods]
NEEDS = {name: rpc.needs for name, rpc in RPCS.items()}
KEY_RPCS = ("CreateApiKey", "ListApiKeys", "RevokeApiKey")
STOREWIDE = ("ListNamespaces", "Describe", *KEY_RPCS)
REFUSALS = (errors.Unauthenticated, errors.PermissionDenied)
IDEMPOTENT = ("Compact", "Consolidate")  # mutations that need no request_id


@pytest.fixture(scope="module")
def server(embedder):
    with served(embedder) as running:
        running.key("admin", "*")
        yield running


def attempt(client, name, **fields):
    """The refusal that a call meets, or `None` if it reaches the engine."""
    rpc = RPCS[name]
    request = rpc.request(**fields)
    with suppress(errors.InvalidArgument, errors.NotFound):
        try:
            result = client.call(name, [request] if rpc.client_streams else request)
            if inspect.isgenerator(result):
                list(islice(result, 1) if rpc.is_endless else result)
        except REFUSALS as refusal:
            return type(refusal)
    return None


def test_every_rpc_has_rights_and_every_mutation_needs_more_than_read():
    assert {method.name for method in METHODS} == set(NEEDS)
    for method in METHODS:
        mutates = "request_id" in method.input_type.fields_by_name or method.name in IDEMPOTENT
        assert (NEEDS[method.name] > Rights.READ) == (mutates or method.name in KEY_RPCS), (
            method.name
        )
    assert NEEDS["Decay"] is Rights.ADMIN


@pytest.mark.parametrize("secret", ["", "msk_wrong"])
def test_no_rpc_is_open(server, protocol, secret):
    client = server.client(protocol, api_key=secret)
    assert {attempt(client, method.name) for method in METHODS} == {errors.Unauthenticated}


def test_no_route_is_open_by_any_method(server):
    routes = [(verb, rpc.route) for rpc in RPCS.values() for verb in rpc.verbs]
    for verb, path in [*routes, ("POST", "/mcp"), ("GET", "/mcp")]:
        response = server.web.request(verb, path)
        assert (response.status_code, response.headers["www-authenticate"]) == (401, "Bearer")


@pytest.mark.parametrize("rights", Rights)
def test_a_key_calls_just_what_its_rights_allow(server, protocol, rights):
    client = server.client(protocol, "mine", server.key(rights.label, "mine"))
    for method in METHODS:
        allowed = rights >= NEEDS[method.name] and method.name != "Compact"  # which needs `*`
        expected = None if allowed else errors.PermissionDenied
        assert attempt(client, method.name) is expected, method.name


@pytest.mark.parametrize("other", ["", "mine2", "cust", "customer/1", "*"])
def test_a_key_stays_in_its_namespaces(server, protocol, other):
    client = server.client(protocol, api_key=server.key("admin", "mine", "cust/*"))
    assert attempt(client, "Stats", namespace="cust/1") is None
    for name in set(RPCS) - set(STOREWIDE):
        assert attempt(client, name, namespace=other) is errors.PermissionDenied, name


def test_a_listing_shows_only_what_the_key_may_read(server, protocol):
    for name in ("list/a", "list/b1", "list/b2", "list/c"):
        server.client("embedded").store("A note", namespace=name)
    client = server.client(protocol, api_key=server.key("read", "list/b*"))
    assert list(client.list_namespaces(page_size=1)) == ["list/b1", "list/b2"]


@pytest.mark.parametrize("name", ["Export", "Import"])
def test_all_namespaces_needs_an_admin_of_all(server, protocol, name):
    def tried(rights, namespace):
        client = server.client(protocol, api_key=server.key(rights, namespace))
        return attempt(client, name, all_namespaces=True)

    assert tried("write", "*") is tried("admin", "default") is errors.PermissionDenied
    assert tried("admin", "*") is None


@pytest.mark.parametrize(
    ("key", "refusal"),
    [
        ("admin *", None),
        ("admin u/*", None),
        ("admin u/ann*", None),
        ("admin u/ann u/ann/*", None),
        ("write *", errors.PermissionDenied),
        ("admin default", errors.PermissionDenied),
        ("admin u/ann", errors.PermissionDenied),
        ("admin u/ann/*", errors.PermissionDenied),
        ("admin u/ann u/ann/ u/ann/h*", errors.PermissionDenied),
    ],
)
def test_forgetting_a_prefix_needs_an_admin_of_all_of_it(server, protocol, key, refusal):
    owner = server.client("embedded", "u/ann/home")
    owner.store("A note")
    client = server.client(protocol, api_key=server.key(*key.split()))
    for dry_run in (True, False):
        fields = {"namespace_prefix": "u/ann", "all": True, "dry_run": dry_run}
        assert attempt(client, "Forget", **fields) is refusal
    assert owner.stats().total_memories == (1 if refusal else 0)


@pytest.mark.parametrize("prefix", ["", None])
def test_an_empty_prefix_in_json_is_not_the_default_namespace(server, prefix):
    headers = {"x-api-key": server.key("admin", "*")}
    body = {"namespace_prefix": prefix, "all": True}
    assert server.web.post("/v1/memory/forget", json=body, headers=headers).status_code == 400


def test_compact_needs_an_admin_of_all_and_no_namespace(start, protocol):
    server = start(require_namespace=True)

    def client(rights, namespace):
        return server.client(protocol, api_key=server.key(rights, namespace))

    assert attempt(client("write", "*"), "Compact") is errors.PermissionDenied
    assert attempt(client("admin", "mine"), "Compact", namespace="mine") is errors.PermissionDenied
    assert client("admin", "*").compact().bytes_after > 0


def test_an_rpc_without_rights_is_not_served(start, monkeypatch):
    stats = RPCS["Stats"]
    monkeypatch.delitem(RPCS, "Stats")
    server = start()
    with grpc.insecure_channel(server.grpc) as channel, pytest.raises(grpc.RpcError) as refusal:
        channel.unary_unary(stats.path)(b"")
    assert refusal.value.code() is grpc.StatusCode.UNIMPLEMENTED
    assert httpx.post(f"http://{server.http}{stats.route}", trust_env=False).status_code == 404


def exported(server, namespace):
    source = server.client("embedded", namespace)
    source.store(["The kiln fires on Fridays", "The ferry leaves from pier 9"])
    return list(source.export())


def test_every_message_of_an_import_is_checked(server, protocol, namespace):
    items = exported(server, namespace)
    mine, theirs = f"{namespace}/mine", f"{namespace}/theirs"
    client = server.client(protocol, api_key=server.key("write", mine))
    with pytest.raises(errors.PermissionDenied):
        client.call("Import", [ImportRequest(namespace=n, items=items) for n in (mine, theirs)])
    assert list(server.client("embedded").list_namespaces(f"{namespace}/")) == [mine]


def test_revoking_a_key_stops_its_import(server, protocol, namespace):
    first, second = exported(server, namespace)
    target = server.client("embedded", f"{namespace}/copy")
    key, secret = server.keys.create("", Rights.WRITE, ["*"])
    revoked = threading.Event()

    def requests():
        yield ImportRequest(items=[first])
        eventually(lambda: target.stats().total_memories == 1)
        server.keys.revoke(key.id)
        revoked.set()
        yield ImportRequest(items=[second])

    with pytest.raises(errors.Unauthenticated):
        server.client(protocol, target.namespace, secret).call("Import", requests())
    assert revoked.is_set()
    assert target.stats().total_memories == 1


def test_revoking_a_key_stops_its_export(server, namespace):
    exported(server, namespace)
    key, secret = server.keys.create("", Rights.READ, ["*"])
    caller = Caller("test", {"x-api-key": secret})
    replies = server.gateway.call("Export", ExportRequest(namespace=namespace), caller)
    assert next(replies).items
    server.keys.revoke(key.id)
    with pytest.raises(errors.Unauthenticated):
        next(replies)


def test_revoking_the_last_key_opens_nothing(start):
    server = start()
    anyone = server.client("rest")
    assert attempt(anyone, "Stats") is None
    key, _ = server.keys.create("", Rights.READ, ["*"])
    with pytest.raises(errors.FailedPrecondition):
        server.keys.disable()
    server.keys.revoke(key.id)
    assert attempt(anyone, "Stats") is errors.Unauthenticated
    server.keys.disable()
    assert attempt(anyone, "Stats") is None


@pytest.mark.parametrize("port", ["grpc", "http"])
def test_listening_beyond_loopback_needs_keys(start, port):
    with pytest.raises(errors.FailedPrecondition, match=r"memsvc keys create.*--insecure"):
        start(**{port: "0.0.0.0:0"})


@pytest.fixture
def exposed(monkeypatch):
    """Servers take their address for a public one, so that no test opens a port to the network."""
    monkeypatch.setattr(Address, "is_loopback", False)


def test_insecure_listens_beyond_loopback_without_keys(start, exposed):
    assert attempt(start(insecure=True).client("grpc"), "Stats") is None


def test_a_public_server_never_does_without_keys(embedder, start, tmp_path, exposed):
    with served(embedder, store=str(tmp_path), insecure=True) as local:
        key, secret = local.keys.create("", Rights.READ, ["*"])
    server = start(store=str(tmp_path))
    assert attempt(server.client("grpc", api_key=secret), "Stats") is None
    server.keys.revoke(key.id)
    server.keys.disable()
    assert attempt(server.client("grpc"), "Stats") is errors.Unauthenticated
