import time

import pytest

from memsvc.errors import FailedPrecondition, ResourceExhausted, Unavailable
from memsvc.storage.base import Table
from memsvc.storage.redis import _key, leases
from testkit.databases import wait_until
from tests.backends import only
from tests.storage.stores import batch_of, files_holding, get, increment, opened, put


@pytest.fixture
def configure(database):
    earlier = {}

    def configure(name, value):
        earlier.setdefault(name, database.execute("CONFIG", "GET", name)[1])
        database.execute("CONFIG", "SET", name, value)

    yield configure
    for name, value in earlier.items():
        database.execute("CONFIG", "SET", name, value)

    def durable():  # turning appendonly on again writes the file in the background
        about = database.execute("INFO")
        return not (about["aof_rewrite_in_progress"] or about["aof_rewrite_scheduled"])

    wait_until(durable, "the append-only file is written")


@only("redis", "valkey")
class TestOneServer:
    @pytest.mark.parametrize("rival", ["wrote", "holds the lock"])
    def test_a_writer_that_lost_its_lease_is_fenced_off(self, store_url, database, rival):
        def stalled(_):
            database.execute("DEL", _key("a", "lock"), url=store_url)
            if rival == "wrote":
                put(other, "a", {b"k": b"theirs"})
            else:
                database.execute("SET", _key("a", "lock"), "theirs", url=store_url)
            return batch_of({b"k": b"stale"})

        with opened(store_url) as storage, opened(store_url) as other:
            with pytest.raises(Unavailable, match="lost its turn"):
                storage.commit("a", stalled)
            assert get(storage, "a", b"k") == (b"theirs" if rival == "wrote" else None)

    def test_a_slow_writer_keeps_its_lease(self, store_url, database, monkeypatch):
        monkeypatch.setattr(leases, "LEASE_MS", 1000)
        monkeypatch.setattr(leases, "RENEW_SECONDS", 0.05)
        held = []

        def slow(_):
            time.sleep(1.2)
            held.append(database.execute("EXISTS", _key("a", "lock"), url=store_url))

        with opened(store_url) as storage:
            storage.commit("a", slow)
        assert held == [1]

    def test_one_that_was_away_cannot_write_during_a_reindex(self, store_url, monkeypatch):
        monkeypatch.setattr(leases, "RENEW_SECONDS", 60)
        monkeypatch.setattr(leases, "LEASE_MS", 50)
        with opened(store_url) as away:
            time.sleep(0.1)
            monkeypatch.setattr(leases, "LEASE_MS", 60_000)
            with opened(store_url) as other:
                with other.exclusive(), pytest.raises(FailedPrecondition, match="reindexed"):
                    put(away, "a")
                put(away, "a")

    def test_a_full_server_refuses_growth_whole_but_reads_and_forgets(self, store_url, configure):
        with opened(store_url) as storage:
            put(storage, "a", {b"k": b"v", b"old": b"v"})
            configure("maxmemory", 1)
            with pytest.raises(ResourceExhausted, match="maxmemory"):
                put(storage, "a", {b"new": b"v"})
            assert storage.head("a").revision == 1
            put(storage, "a", {b"old": None})
            assert storage.scan("a", Table.RECORDS, b"", 9) == [(b"k", b"v")]

    def test_settings_that_lose_data_are_warned_of(self, store_url, configure, caplog):
        opened(store_url).close()
        assert caplog.text == ""
        configure("appendonly", "no")
        configure("maxmemory-policy", "allkeys-lru")
        opened(store_url).close()
        assert "appendonly off" in caplog.text
        assert "allkeys-lru" in caplog.text

    def test_a_dropped_namespace_leaves_no_key(self, store_url, database):
        with opened(store_url) as storage:
            for table in Table:
                put(storage, "a", {b"k": b"v"}, table=table)
            put(storage, "a", drop=True)
        assert database.execute("KEYS", "*", url=store_url) == []


@only("redis", "valkey", "cluster")
def test_compaction_erases_deleted_text_from_the_servers_files(store_url, database):
    folders = [node.folder for node in getattr(database, "nodes", [database])]
    with opened(store_url) as storage:
        for name in "abcdefgh":
            put(storage, name, {b"k": b"SECRET"})
            put(storage, name, {b"k": None})
        assert all(files_holding(folder, b"SECRET") for folder in folders)
        storage.compact()
    assert not any(files_holding(folder, b"SECRET") for folder in folders)


@only("cluster")
def test_a_namespace_has_one_slot_and_namespaces_spread(store_url, database):
    with opened(store_url) as storage:
        for name in ("{}", "{a}{b}", "}{", *"abcdefgh"):
            increment(storage, name)
            keys = [_key(name, part) for part in ("head", "log", *Table)]
            assert len({database.nodes[0].execute("CLUSTER", "KEYSLOT", key) for key in keys}) == 1
    assert all(node.execute("KEYS", "*:head:*") for node in database.nodes)


@only("redis")
def test_compaction_fails_if_another_process_keeps_its_saved_indexes(store_url, monkeypatch):
    monkeypatch.setattr(leases, "PATIENCE_SECONDS", 0)
    with opened(store_url) as storage, opened(store_url) as stalled:
        monkeypatch.setattr(stalled._leases, "_answer", lambda: None)
        with pytest.raises(FailedPrecondition, match="has not deleted its saved indexes"):
            storage.compact()


@only("redis", "cluster")
def test_compaction_deletes_the_saved_indexes_of_another_machine(store_url, tmp_path):
    with opened(store_url) as storage, opened(store_url) as other:
        other.snapshots = tmp_path
        (tmp_path / "saved.index").touch()
        storage.compact()
        assert list(tmp_path.iterdir()) == []
