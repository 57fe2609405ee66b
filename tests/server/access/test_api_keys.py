"""ApiKeyService."""

import asyncio
import json
import logging

import pytest
from click.testing import CliRunner

import memsvc
from memsvc import errors
from memsvc.api import limits
from memsvc.api.keys import Rights
from memsvc.api.rpcs import RPCS
from memsvc.cli import cli
from memsvc.server.gateway import Caller
from memsvc.storage.base import SYSTEM, Table
from memsvc.v1.api_key_pb2 import RIGHTS_READ, CreateApiKeyRequest
from tests.clients.trouble import flaky_proxy
from tests.server.harness import served
from tests.support import FakeEmbedder


@pytest.fixture(scope="module")
def server():
    with served(FakeEmbedder()) as running:
        running.root = running.key("admin", "*")
        yield running


@pytest.fixture
def admin(server, protocol, namespace):
    """A tenant's admin, whose client has a namespace of its own."""
    return server.client(protocol, namespace, server.key("admin", namespace, f"{namespace}/*"))


def ids(client, **fields):
    return [key.id for key in client.list_api_keys(**fields)]


@pytest.mark.parametrize("by", ["id", "name", "secret"])
def test_a_key_works_from_its_making_until_it_is_revoked(server, protocol, admin, namespace, by):
    made = admin.create_api_key(f"{namespace}/a*", rights="read", name="bot")
    key = made.api_key
    assert (key.name, key.rights, key.namespaces) == ("bot", RIGHTS_READ, [f"{namespace}/a*"])
    assert key in admin.list_api_keys()
    holder = server.client(protocol, f"{namespace}/ann", made.secret)
    assert holder.stats().total_memories == 0
    with pytest.raises(errors.PermissionDenied):
        holder.store("a note")

    assert admin.revoke_api_key(made.secret if by == "secret" else getattr(key, by)) == key
    assert key.id not in ids(admin)
    with pytest.raises(errors.Unauthenticated):
        holder.stats()


@pytest.mark.parametrize("wider", ["*", "{}*", "{}2", "{}2/*", "other"])
def test_no_key_beyond_the_callers_is_made_seen_or_revoked(server, admin, namespace, wider):
    patterns = [f"{namespace}/a", wider.format(namespace)]
    before = server.keys.all()
    with pytest.raises(errors.PermissionDenied):
        admin.create_api_key(patterns, rights="read")
    assert server.keys.all() == before

    key, secret = server.keys.create("theirs", Rights.READ, patterns)
    assert key.id not in ids(admin)
    for which in (key.id, key.name, secret):
        with pytest.raises(errors.NotFound):
            admin.revoke_api_key(which)
    assert key in server.keys.all()


def test_a_name_shields_no_key_and_clashes_with_none_that_is_unseen(server, admin, namespace):
    server.keys.create("bot", Rights.READ, ["other"])
    first = admin.create_api_key(namespace, rights="read").api_key
    admin.create_api_key(namespace, rights="read", name=first.id)
    assert admin.revoke_api_key(first.id) == first
    bot = admin.create_api_key(namespace, rights="read", name="bot").api_key
    assert admin.revoke_api_key("bot") == bot


def test_a_server_without_keys_lets_nobody_make_the_first(protocol):
    with served(FakeEmbedder()) as server:
        for secret in ("", "msk_invented"):
            anyone = server.client(protocol, api_key=secret)
            with pytest.raises(errors.PermissionDenied, match="memsvc keys create --store"):
                anyone.create_api_key("*", rights="admin")
            with pytest.raises(errors.PermissionDenied):
                anyone.list_api_keys()
            assert anyone.stats().total_memories == 0


def test_whoever_opens_the_store_manages_every_key(make_engine, store_url):
    engine = make_engine(embedder=FakeEmbedder(), store=store_url)
    owner = memsvc.Client.over(engine)
    made = sorted(owner.create_api_key(name, rights="admin").api_key.id for name in "*ab")
    assert ids(owner, page_size=2) == made
    owner.revoke_api_key(made[1])

    async def listed():
        return [key.id async for key in memsvc.AsyncClient.over(engine).list_api_keys(page_size=1)]

    assert asyncio.run(listed()) == made[::2]


def test_a_key_that_is_revoked_during_its_call_makes_no_other(server, namespace):
    key, secret = server.keys.create("", Rights.ADMIN, [namespace])

    def slow_request():
        server.keys.revoke(key.id)
        yield CreateApiKeyRequest(namespaces=[namespace], rights="RIGHTS_ADMIN")

    caller = Caller("test", {"x-api-key": secret})
    with pytest.raises(errors.Unauthenticated):
        list(server.gateway.exchange(RPCS["CreateApiKey"], slow_request(), caller))
    assert not [key for key in server.keys.all() if namespace in key.namespaces]


def test_a_secret_is_shown_once_and_kept_nowhere(server, admin, namespace, caplog):
    caplog.set_level(logging.DEBUG, "memsvc")
    made = admin.create_api_key(namespace, rights="write", request_id="make")
    with pytest.raises(errors.AlreadyExists, match=made.api_key.id) as repeat:
        admin.create_api_key(namespace, rights="write", request_id="make")
    listed = list(admin.list_api_keys())
    assert len(listed) == 2  # with the admin's own
    for _ in range(2):
        assert admin.revoke_api_key(made.secret, request_id="revoke") == made.api_key

    storage = server.engine.storage
    rows = [page for table in Table for page in storage.pages(SYSTEM, table)]
    exported = list(server.client("embedded").export(all_namespaces=True))
    logged = [vars(record) for record in caplog.records]
    assert made.api_key.id in str(rows)
    assert made.api_key.id in str(logged)
    assert made.secret not in str([repeat.value, listed, rows, exported, logged])


def test_a_request_id_belongs_to_its_caller(server, admin, namespace):
    for client in (admin, server.client("grpc", api_key=server.root)):
        assert client.create_api_key(namespace, rights="read", request_id=namespace).secret


def test_a_lost_reply_leaves_one_key_and_names_it(server, namespace):
    def made():
        return [key.id for key in server.keys.all() if key.name == namespace]

    with (
        flaky_proxy(server.grpc, made) as (address, _),
        memsvc.connect(address, api_key=server.root) as client,
        pytest.raises(errors.AlreadyExists) as lost,
    ):
        client.create_api_key("a", rights="read", name=namespace)
    [only] = made()
    assert only in str(lost.value)


@pytest.mark.parametrize(
    ("route", "body", "field"),
    [
        ("create", {"namespaces": ["a"]}, "rights"),
        ("create", {"namespaces": ["a"], "rights": 4}, "rights"),
        ("create", {"namespaces": ["a"], "rights": "root"}, "rights"),
        ("create", {"rights": "read"}, "namespaces"),
        ("create", {"namespaces": ["a*b"], "rights": "read"}, "namespaces"),
        ("create", {"namespaces": ["a"] * 1001, "rights": "read"}, "namespaces"),
        ("list", {"page_token": "next"}, "page_token"),
        ("revoke", {}, "key"),
    ],
)
def test_a_bad_request_names_its_field(server, route, body, field):
    response = server.web.post(f"/v1/keys/{route}", json=body, headers={"x-api-key": server.root})
    assert (response.status_code, response.json()["error"]["message"].split(":")[0]) == (400, field)


def test_a_page_of_large_keys_fits_a_message(namespace):
    patterns = [f"{namespace}/{n}".ljust(256, "x") for n in range(limits.KEY_NAMESPACES)]
    with served(FakeEmbedder()) as server:
        root = server.client("grpc", api_key=server.key("admin", "*"))
        for _ in range(17):
            server.key("read", *patterns)
        assert ids(root) == sorted(key.id for key in server.keys.all())


def test_the_command_line_manages_a_servers_keys(server, namespace):
    secret = server.key("admin", f"{namespace}/*")

    def keys(*arguments):
        env = {"MEMSVC_SERVER": server.grpc, "MEMSVC_API_KEY": secret}
        return CliRunner().invoke(cli, ["keys", *arguments], env=env)

    made = json.loads(keys("create", "-n", f"{namespace}/a", "--name", "ci", "--json").stdout)
    _, stored = server.keys.look_up(made.pop("key"))
    maker = server.keys.look_up(secret)[1].id
    given = {"namespaces": [f"{namespace}/a"], "rights": "write", "makers": [maker]}
    assert made == stored.as_dict() | given
    assert f"ci  (made by {maker})" in keys("list").stdout
    assert len(keys("list", "--server", server.grpc).stdout.splitlines()) == 2
    assert keys("create", "-n", "*").exit_code == errors.PermissionDenied.exit_code
    assert keys("revoke", "ci").stdout.startswith(f"revoked {stored.id}")
    assert "give --store" in keys("disable").stderr
