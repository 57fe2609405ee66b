import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from memsvc.errors import FailedPrecondition, Unavailable
from memsvc.storage import postgres_schema
from memsvc.storage.postgres_schema import MIGRATIONS
from tests.backends import only
from tests.storage.stores import batch_of, files_holding, get, opened, put

pytestmark = only("postgres")


@pytest.fixture
def store_url(database):
    return database.new_database()


def test_replicas_that_start_together_migrate_once(store_url, database):
    with ThreadPoolExecutor(6) as threads:
        list(threads.map(lambda _: opened(store_url).close(), range(6)))
    applied = database.execute("SELECT number FROM memsvc_migrations ORDER BY 1", store_url)
    assert applied == [(number + 1,) for number in range(len(MIGRATIONS))]


def test_a_later_migration_runs_and_locks_older_versions_out(store_url, database, monkeypatch):
    with opened(store_url) as storage:
        put(storage, "a", {b"k": b"v"})
    with monkeypatch.context() as patch:
        patch.setattr(postgres_schema, "MIGRATIONS", (*MIGRATIONS, "CREATE TABLE later ()"))
        with opened(store_url) as storage:
            assert get(storage, "a", b"k") == b"v"
    assert database.execute("SELECT count(*) FROM later", store_url) == [(0,)]
    with pytest.raises(FailedPrecondition, match="--upgrade"):
        opened(store_url)


def test_writers_of_different_namespaces_do_not_wait(store_url):
    both_inside = threading.Barrier(2, timeout=30)

    def build(_):
        both_inside.wait()
        return batch_of()

    with opened(store_url) as storage, ThreadPoolExecutor(2) as threads:
        assert all(threads.map(lambda name: storage.commit(name, build), "ab"))


def test_an_ordinary_user_is_told_who_can_enable_pgvector(store_url, database):
    database.execute("CREATE USER ordinary PASSWORD 'plain'")
    database.execute("GRANT CREATE ON SCHEMA public TO ordinary", store_url)
    url = f"postgresql://ordinary:plain@{store_url.partition('@')[2]}"
    with pytest.raises(FailedPrecondition, match="superuser run CREATE EXTENSION vector"):
        opened(url)
    database.execute("CREATE EXTENSION vector", store_url)
    with opened(url) as storage:
        put(storage, "a")
        storage.compact()


def test_a_server_without_a_usable_pgvector(store_url, monkeypatch):
    monkeypatch.setattr(postgres_schema, "_OLDEST_PGVECTOR", (99, 0))
    with pytest.raises(FailedPrecondition, match="lacks pgvector"):
        opened(store_url)


def test_a_missing_database_is_named(database):
    with pytest.raises(FailedPrecondition, match='"absent" does not exist'):
        opened(database.url("absent"))


def test_a_silent_server_counts_as_gone(store_url):
    with opened(store_url) as storage:
        with pytest.raises(Unavailable), storage._server.connection(patience=0.1) as db:
            db.execute("SELECT pg_sleep(2)")
        put(storage, "a")


def test_compaction_erases_deleted_text_from_the_tables(store_url, database):
    [(oid,)] = database.execute(
        "SELECT oid FROM pg_database WHERE datname = current_database()", store_url
    )
    folder = database.folder / "data" / "base" / str(oid)
    with opened(store_url) as storage:
        keys = [b"%d" % number for number in range(50)]
        put(storage, "a", dict.fromkeys(keys, b"SECRET"))
        database.execute("ANALYZE", store_url)
        database.execute("CHECKPOINT")
        assert files_holding(folder, b"SECRET")
        put(storage, "a", dict.fromkeys(keys))
        storage.compact()
    database.execute("CHECKPOINT")
    assert files_holding(folder, b"SECRET") == []
