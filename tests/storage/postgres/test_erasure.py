"""Compaction on Postgres erases, or names what keeps it from that."""

from contextlib import contextmanager

import psycopg
import pytest

from memsvc.config import Settings
from memsvc.engine.maintenance.compact import compact_offline
from memsvc.errors import FailedPrecondition
from memsvc.storage.postgres import erasure
from testkit.databases import PASSWORD, Postgres, postgres_with_pgvector
from tests.backends import lacking
from tests.storage.stores import files_holding, opened, put

pytestmark = pytest.mark.backends
SECRET = b"zebrafinch"


@pytest.fixture(scope="module")
def server():
    """Of its own, since these tests hold back every database on it."""
    if not postgres_with_pgvector():
        lacking("a postgres with pgvector on PATH")
    with Postgres("fsync=off", "max_prepared_transactions=1", "max_wal_size=80MB") as running:
        yield running


@pytest.fixture
def url(server):
    return server.new_database()


@contextmanager
def transaction(url, statement):
    with psycopg.connect(url) as db:
        db.isolation_level = psycopg.IsolationLevel.REPEATABLE_READ
        db.execute(statement)
        yield f"open transaction of process {db.info.backend_pid}"


def reader(server, url):
    return transaction(url, "SELECT 1")


def writer_in_another_database(server, url):
    return transaction(server.url(), "SELECT pg_current_xact_id()")


@contextmanager
def prepared_transaction(server, url):
    server.execute("BEGIN; CREATE TABLE theirs (); PREPARE TRANSACTION 'left'")
    yield "prepared transaction 'left'"
    server.execute("ROLLBACK PREPARED 'left'")


@contextmanager
def replication_slot(server, url):
    server.execute("SELECT pg_create_physical_replication_slot('behind', true)")
    yield "write-ahead log .* replication slot 'behind'"
    server.execute("SELECT pg_drop_replication_slot('behind')")


def erase(storage):
    storage.compact()
    storage.erase_server_log()


@pytest.mark.parametrize(
    "obstacle", [reader, writer_in_another_database, prepared_transaction, replication_slot]
)
def test_what_keeps_deleted_rows_is_named_and_afterwards_they_go(server, url, obstacle):
    keys = [b"%d" % number for number in range(50)]
    with opened(url) as storage:
        put(storage, "a", dict.fromkeys(keys, SECRET))
        server.execute("ANALYZE", url)
        server.execute("CHECKPOINT")
        with obstacle(server, url) as cause, pytest.MonkeyPatch.context() as patch:
            patch.setattr(erasure, "PATIENCE_SECONDS", 1)
            put(storage, "a", dict.fromkeys(keys))
            with pytest.raises(FailedPrecondition, match=cause):
                erase(storage)
            assert files_holding(server.folder / "data", SECRET)
        erase(storage)
    assert files_holding(server.folder / "data", SECRET) == []


def test_a_reader_of_another_database_is_no_obstacle(server, url):
    with opened(url) as storage, transaction(server.url(), "SELECT 1"):
        put(storage, "a", {b"k": SECRET})
        put(storage, "a", {b"k": None})
        erase(storage)
    assert files_holding(server.folder / "data", SECRET) == []


def test_kept_rows_are_noticed_even_if_their_keeper_is_not(server, url, monkeypatch):
    monkeypatch.setattr(erasure, "_OLDER", "SELECT %s::text WHERE false")
    with (
        opened(url) as storage,
        reader(server, url),
        pytest.raises(FailedPrecondition, match="keeps forgotten rows"),
    ):
        storage.compact()


def test_a_lock_on_a_table_is_named(url):
    with opened(url) as storage, psycopg.connect(url) as db:
        db.execute("LOCK memsvc_rows IN ACCESS SHARE MODE")
        with pytest.raises(FailedPrecondition, match=f"{db.info.backend_pid} keeps .* locked"):
            storage.compact()


def as_role(server, url, role, grant):
    server.execute("CREATE EXTENSION IF NOT EXISTS vector", url)
    server.execute(f"CREATE USER {role} PASSWORD '{PASSWORD}'; GRANT {grant} TO {role}", url)
    return url.replace("//memsvc:", f"//{role}:")


def test_a_role_that_may_not_vacuum_is_named(server, url):
    opened(url).close()
    url = as_role(server, url, "guest", "SELECT, INSERT, UPDATE ON ALL TABLES IN SCHEMA public")
    with pytest.raises(FailedPrecondition, match="role guest may not vacuum"):
        compact_offline(Settings(store=url))


def test_an_owner_is_told_the_grants_that_erase_the_log(server, url, make_fake):
    owned = as_role(server, url, "tenant", "CREATE ON SCHEMA public")
    with pytest.raises(FailedPrecondition, match="write-ahead log still holds"):
        compact_offline(Settings(store=owned))
    client = make_fake(store=owned)
    client.forget(client.store(SECRET.decode()).results[0].id)
    with pytest.raises(FailedPrecondition, match="role tenant may not overwrite") as refusal:
        client.compact()
    server.execute(str(refusal.value).partition("superuser run ")[2], url)
    client.compact()
    assert files_holding(server.folder / "data", SECRET) == []
