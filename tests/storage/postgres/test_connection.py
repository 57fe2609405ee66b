"""Sessions that are lost or cannot write, and the schema of pgvector."""

import pytest

from memsvc.errors import FailedPrecondition, Unavailable
from memsvc.storage.postgres import presence
from testkit.databases import Endpoint, Postgres, wait_until
from tests.backends import only
from tests.storage.stores import batch_of, get, increment, opened
from tests.support import texts

pytestmark = only("postgres")

MARKS = """FROM pg_locks WHERE locktype = 'advisory' AND granted
           AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"""


@pytest.fixture
def store_url(database):
    return database.new_database()


@pytest.fixture
def no_heartbeat(monkeypatch):
    monkeypatch.setattr(presence, "HEARTBEAT_SECONDS", 600)


@pytest.fixture
def end_marking_sessions(database, store_url):
    def end():
        idle = "pid IN (SELECT pid FROM pg_stat_activity WHERE state = 'idle')"
        ending = f"SELECT pg_terminate_backend(pid, 60000) {MARKS} AND {idle}"
        assert database.execute(ending, store_url)

    return end


def assert_in_use(url):
    with (
        opened(url) as other,
        pytest.raises(FailedPrecondition, match="another process"),
        other.exclusive(),
    ):
        pass


def test_the_store_stays_in_use_past_idle_session_timeout(store_url, database, no_heartbeat):
    with opened(f"{store_url}?options=-cidle_session_timeout%3D1500"):
        database.execute("SELECT pg_sleep(2)")
        assert_in_use(store_url)


def test_the_next_call_marks_the_store_again(store_url, end_marking_sessions, no_heartbeat):
    with opened(store_url) as storage:
        end_marking_sessions()
        storage.head("a")
        assert_in_use(store_url)


def test_an_idle_process_marks_it_again_too(store_url, database, monkeypatch):
    monkeypatch.setattr(presence, "HEARTBEAT_SECONDS", 0.3)
    with opened(store_url):
        [(first,)] = database.execute(f"SELECT pid {MARKS}", store_url)
        database.execute(f"SELECT pg_terminate_backend({first}, 60000)")
        wait_until(lambda: database.execute(f"SELECT pid {MARKS}", store_url), "it is marked")
        assert_in_use(store_url)


def test_one_that_lost_its_mark_waits_out_a_compaction(
    store_url, end_marking_sessions, no_heartbeat
):
    with opened(store_url) as storage:
        end_marking_sessions()
        with opened(store_url) as other, other.exclusive():
            for call in (storage.head, lambda name: increment(storage, name)):
                with pytest.raises(FailedPrecondition, match="being compacted"):
                    call("a")
        increment(storage, "a")


def test_a_write_under_way_keeps_the_store_in_use(store_url, end_marking_sessions, no_heartbeat):
    def build(_):
        end_marking_sessions()
        assert_in_use(store_url)
        return batch_of()

    with opened(store_url) as storage:
        assert storage.commit("a", build)


def test_a_compaction_that_lost_its_lock_stops_if_another_came_in(
    store_url, end_marking_sessions, no_heartbeat
):
    with opened(store_url) as storage, storage.exclusive():
        end_marking_sessions()
        with opened(store_url), pytest.raises(FailedPrecondition, match="another process"):
            increment(storage, "a")
        increment(storage, "a")
        with pytest.raises(FailedPrecondition, match="being compacted"):
            opened(store_url)


@pytest.mark.parametrize("finds_out", ["check", "write"])
def test_a_standby_is_not_ready_and_is_left_for_the_primary(database, store_url, finds_out):
    with Postgres("fsync=off") as old, Endpoint(old) as endpoint:
        name = store_url.rpartition("/")[2]
        old.execute(f"CREATE DATABASE {name}")
        opened(store_url).close()
        with opened(endpoint.url().removesuffix("postgres") + name) as storage:
            increment(storage, "a")
            storage.check()
            old.restart_as_standby()
            assert get(storage, "a", b"n") == b"1"
            endpoint.target = database
            with pytest.raises(Unavailable, match="read-only"):
                storage.check() if finds_out == "check" else increment(storage, "a")
            storage.check()
            increment(storage, "a")
            wait_until(lambda: database.execute(f"SELECT pid {MARKS}", store_url), "the mark moves")


@pytest.mark.parametrize("schema", ["extensions", '"Odd, name"'])
def test_pgvector_may_be_off_the_search_path(store_url, database, make_fake, schema):
    database.execute(f"CREATE SCHEMA {schema}; CREATE EXTENSION vector SCHEMA {schema}", store_url)
    make_fake(store=store_url).store("The ferry leaves at nine.")
    assert texts(make_fake(store=store_url).recall("ferry")) == ["The ferry leaves at nine."]
    places = "SELECT DISTINCT schemaname FROM pg_tables WHERE tablename ~ 'memsvc'"
    assert database.execute(places, store_url) == [("public",)]
    with pytest.raises(FailedPrecondition, match="no schema"):
        opened(f"{store_url}?options=-csearch_path%3Dmisspelt")


def test_a_role_that_may_not_use_that_schema_is_told_the_grant(store_url, database):
    database.execute(
        """CREATE SCHEMA extensions; CREATE EXTENSION vector SCHEMA extensions;
           CREATE USER hosted PASSWORD 'plain'; GRANT CREATE ON SCHEMA public TO hosted""",
        store_url,
    )
    url = f"postgresql://hosted:plain@{store_url.partition('@')[2]}"
    with pytest.raises(FailedPrecondition, match="GRANT USAGE ON SCHEMA extensions TO hosted"):
        opened(url)
    database.execute("GRANT USAGE ON SCHEMA extensions TO hosted", store_url)
    opened(url).close()
