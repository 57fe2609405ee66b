"""Choosing a backend, and the one sentence that each mistake gets."""

import sys
import traceback

import pytest

from memsvc.errors import FailedPrecondition, InvalidArgument, Unavailable
from testkit.databases import HOST, PASSWORD, free_port
from tests.backends import SERVERS, only
from tests.storage.stores import opened


def refusal(url, kind, secret="s3cret"):
    with pytest.raises(kind) as caught:
        opened(url)
    assert secret not in "".join(traceback.format_exception(caught.value))
    assert "\n" not in str(caught.value)
    return str(caught.value)


@pytest.mark.parametrize(
    ("url", "hint"),
    [
        ("mysql://me:s3cret@127.0.0.1/db", "unknown scheme mysql://"),
        ("postgresql+asyncpg://me:s3cret@127.0.0.1/db", "unknown scheme"),
        ("postgresql:/me:s3cret@127.0.0.1/db", "two slashes"),
        ("sqlite:/memory.db", "two slashes"),
        ("sqlite://", "name the file"),
        ("sqlite:///:memory:", "memory://"),
        ("redis://me:1/s3cret@127.0.0.1", "percent-encode"),
        ("postgresql://me:s3cret#@127.0.0.1", "percent-encode"),
        ("redis://:s3cret@127.0.0.1:1/memories", "not a Redis URL"),
        ("redis://:s3cret@127.0.0.1:port", "not a Redis URL"),
        ("redis://:s3cret@127.0.0.1:1?colour=red", "not a Redis URL"),
        ("postgresql://me:s3cret@127.0.0.1:1/db?colour=red", "not a Postgres URL"),
        ("postgresql://me:s3cret%zz@127.0.0.1:1/db", "not a Postgres URL"),
        ("postgresql://127.0.0.1:s3cret/db", "not a Postgres URL"),
        ("postgresql://me:s3cret@127.0.0.1:1/db?sslmode=on", "bad sslmode"),
        ("postgresql://me:s3cret@127.0.0.1:1/db?connect_timeout=soon", "bad connect_timeout"),
        ('"postgresql://me:s3cret@127.0.0.1:1/db"', "before the URL's scheme"),
        ("jdbc:postgresql://127.0.0.1:1/db?password=s3cret", "before the URL's scheme"),
        ("a\0b", "not a usable path"),
    ],
)
def test_a_bad_store_is_refused_and_creates_nothing(url, hint, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert hint in refusal(url, InvalidArgument)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("scheme", ["redis", "valkey", "postgresql", "POSTGRES"])
def test_an_unreachable_server_is_named_without_the_password(scheme):
    place = f"{HOST}:{free_port()}"
    message = refusal(f"{scheme}://me:x@s3cret@{place}/0", Unavailable)
    assert "cannot reach" in message
    assert place in message


@pytest.mark.parametrize(("extra", "driver"), [("redis", "redis"), ("postgres", "psycopg")])
def test_a_missing_extra_gets_the_command_that_installs_it(extra, driver, monkeypatch):
    for name in [name for name in sys.modules if name.startswith(f"memsvc.storage.{extra}")]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, driver, None)
    message = refusal(f"{extra}://me:s3cret@{HOST}:{free_port()}", FailedPrecondition)
    assert f"pip install 'memsvc[{extra}]'" in message


@only("cluster")
def test_a_cluster_has_no_second_database(database):
    assert "cluster mode" in refusal(database.nodes[0].url(3), FailedPrecondition, PASSWORD)


@only(*SERVERS)
@pytest.mark.parametrize("password", ["s3cret", ""])
def test_a_wrong_or_missing_password(store_url, password):
    message = refusal(store_url.replace(PASSWORD, password), FailedPrecondition)
    assert "refused the user name or password" in message
