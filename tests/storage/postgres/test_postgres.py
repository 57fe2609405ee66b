import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import psutil
import pytest

from memsvc.errors import FailedPrecondition, Unavailable
from memsvc.storage.postgres import connection, migrations, session
from memsvc.storage.postgres.migrations import MIGRATIONS
from testkit.databases import Postgres, copy_postgres
from tests.backends import lacking, only
from tests.storage.stores import batch_of, get, opened, put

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
        patch.setattr(migrations, "MIGRATIONS", (*MIGRATIONS, "CREATE TABLE later ()"))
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


def test_a_server_without_pgvector_is_named_and_left_untouched(store_url, database):
    if not database.execute("SELECT 1 FROM pg_settings WHERE name = 'extension_control_path'"):
        lacking("Postgres 18 or later")
    with pytest.raises(FailedPrecondition, match="lacks pgvector"):
        opened(f"{store_url}?options=-cextension_control_path%3D{database.folder}")
    tables = "SELECT count(*) FROM pg_tables WHERE tablename ~ 'memsvc'"
    assert database.execute(tables, store_url) == [(0,)]


def test_a_pgvector_that_is_too_old(store_url, monkeypatch):
    monkeypatch.setattr(migrations, "_OLDEST_PGVECTOR", (99, 0))
    with pytest.raises(FailedPrecondition, match="lacks pgvector"):
        opened(store_url)


def test_the_server_of_these_tests_starts_from_a_private_checkout(database, tmp_path, monkeypatch):
    if not (database.bin.parent / "share").exists():
        lacking("a Postgres that is installed in one folder")
    tmp_path.chmod(0o700)
    programs = copy_postgres(database.bin, tmp_path / "tools")
    monkeypatch.setattr("testkit.databases.postgres_with_pgvector", lambda: programs)
    with Postgres("fsync=off") as server, opened(server.new_store()) as storage:
        [(share,)] = storage.query("SELECT setting FROM pg_config WHERE name = 'SHAREDIR'", [])
        assert share.startswith(str(server.bin.parent))
    shutil.rmtree(programs.parent)


def test_a_missing_database_is_named(database):
    with pytest.raises(FailedPrecondition, match='"absent" does not exist'):
        opened(database.url("absent"))


@pytest.mark.parametrize("waiting", ["read", "write"])
def test_a_frozen_server_counts_as_gone_until_it_thaws(store_url, database, monkeypatch, waiting):
    monkeypatch.setattr(session, "SUSPECT_SECONDS", 0.1)
    monkeypatch.setattr(connection, "_SILENT_SECONDS", 2)
    with opened(store_url) as storage:
        with ExitStack() as thaw:

            def freeze(_=None):
                server = psutil.Process(database.process.pid)
                for process in (server, *server.children()):
                    with suppress(psutil.NoSuchProcess):
                        process.suspend()
                        thaw.callback(resume, process)
                return batch_of({b"k": b"never acknowledged"})

            calls = {
                "read": lambda: (freeze(), storage.head("a")),
                "write": lambda: storage.commit("a", freeze),
            }
            with pytest.raises(Unavailable, match="cannot reach"):
                calls[waiting]()
        put(storage, "a")
        assert get(storage, "a", b"k") is None


def resume(process):
    with suppress(psutil.NoSuchProcess):
        process.resume()


def test_slow_work_on_a_live_server_is_waited_for(store_url, monkeypatch):
    monkeypatch.setattr(session, "SUSPECT_SECONDS", 0.05)
    with opened(store_url) as storage:
        assert storage.query("SELECT 7 FROM pg_sleep(0.5)", []) == [(7,)]
