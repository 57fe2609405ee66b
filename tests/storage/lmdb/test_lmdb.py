import fcntl
import os
import random
from contextlib import ExitStack

import lmdb
import pytest

from memsvc.errors import FailedPrecondition, InvalidArgument, ResourceExhausted
from memsvc.storage.base import Table
from memsvc.storage.lmdb import environment
from tests.storage.stores import batch_of, get, increment, opened, process, put

SIZES = {Table.RECORDS: 300, Table.VECTORS: 384, Table.TOKEN_BITS: 1400}


@pytest.mark.parametrize(
    ("namespaces", "at_once", "count"), [(1, 100, 5000), (2, 100, 5000), (2, 1, 400)]
)
def test_a_memory_takes_3_kib(tmp_path, namespaces, at_once, count):
    def size_after(numbers):
        for turn, first in enumerate(numbers[::at_once]):
            batch = batch_of(entry=bytes(28), keep=20)
            for table, size in SIZES.items():
                keys = (number.to_bytes(8) for number in range(first, first + at_once))
                batch.writes[table] = dict.fromkeys(keys, bytes(size))
            storage.commit("n" * 200 + str(turn % namespaces), lambda _, batch=batch: batch)
        return (tmp_path / "data.mdb").stat().st_size

    with opened(tmp_path) as storage:
        start = size_after(range(100))
        assert (size_after(range(100, 100 + count)) - start) / count <= 3072


def test_a_full_map_refuses_writes_while_reads_go_on(tmp_path):
    with opened(tmp_path, map_size_mb=1) as storage:
        put(storage, "a", {b"k": b"v"})
        with pytest.raises(ResourceExhausted, match="map_size_mb"):
            put(storage, "a", {b"k": bytes(2 << 20)})
        assert get(storage, "a", b"k") == b"v"
    with opened(tmp_path, map_size_mb=8) as storage:
        put(storage, "a", {b"k": bytes(2 << 20)})


def test_another_name_for_the_directory_shares_its_environment(tmp_path):
    with opened(tmp_path / "store") as first:
        (tmp_path / "link").symlink_to(tmp_path / "store")
        with opened(tmp_path / "link") as second:
            put(second, "a", {b"k": b"v"})
        assert get(first, "a", b"k") == b"v"


def test_a_forked_child_opens_its_own_environment_even_if_a_thread_was_writing(tmp_path):
    code = """
        import os, signal, threading
        from memsvc.errors import Unavailable

        def slow(_):
            inside.set()
            time.sleep(0.2)
            return batch_of({b"n": b"1"})

        inside = threading.Event()
        threading.Thread(target=storage.commit, args=("a", slow)).start()
        inside.wait()
        if os.fork() == 0:
            signal.alarm(30)
            try:
                storage.head("a")
            except Unavailable as error:
                print("fork" in str(error))
            with opened(sys.argv[1]) as own:
                storage.close()
                increment(own, "a")
            os._exit(0)
        os.wait()
        increment(storage, "a")
        print(get(storage, "a", b"n"))
    """
    with process(tmp_path, code) as child:
        assert child.stdout.read().splitlines() == ["True", "b'3'"]


HOLD_READERS = """
    held = [storage._environment._start_reading() for _ in range({})]
    print()
    time.sleep(60)
"""


def test_a_killed_reader_does_not_make_the_file_grow(tmp_path):
    with opened(tmp_path) as storage:
        with process(tmp_path, HOLD_READERS.format(1)) as child:
            assert child.stdout.readline()
        for _ in range(200):
            put(storage, "a", {b"k": bytes(20_000)})
    assert (tmp_path / "data.mdb").stat().st_size < 2 << 20


def test_the_slots_of_killed_readers_are_taken_back(tmp_path):
    with opened(tmp_path) as storage:
        with process(tmp_path, HOLD_READERS.format(environment._READERS)) as child:
            assert child.stdout.readline()
            with pytest.raises(ResourceExhausted, match="readers"):
                storage.head("a")
        increment(storage, "a")


def test_a_finished_reader_frees_its_slot_even_if_it_is_kept(tmp_path):
    with opened(tmp_path) as storage:
        kept = []
        for _ in range(environment._READERS + 1):
            with storage._environment.begin() as txn:
                kept.append(txn)
        assert storage.namespaces("", 1) == []


def test_a_sound_file_is_never_taken_for_a_truncated_one(tmp_path):
    rng = random.Random(0)
    for turn in range(60):
        with opened(tmp_path) as storage:
            keys = [rng.randbytes(8) for _ in range(rng.randrange(300))]
            put(storage, "a", dict.fromkeys(keys, bytes(700)), drop=turn % 3 == 2)
            assert storage.head("a").revision == (turn + 1) % 3


def test_a_file_or_a_foreign_database_is_refused(tmp_path):
    (tmp_path / "file").touch()
    for path in (tmp_path / "file", tmp_path / "file" / "below"):
        with pytest.raises(InvalidArgument, match="is a file"):
            opened(path)
    with lmdb.open(str(tmp_path / "other")) as other, other.begin(write=True) as txn:
        txn.put(b"theirs", b"1")
    with pytest.raises(FailedPrecondition, match="not made by memsvc"):
        opened(tmp_path / "other")


def test_compaction_asks_for_a_full_sync_where_there_is_one(tmp_path, monkeypatch):
    synced = []
    monkeypatch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", lambda file, how: synced.append((os.fstat(file), how)))
    with opened(tmp_path) as storage:
        storage.compact()
    expected = [(path.stat().st_ino, 51) for path in (tmp_path / "data.mdb", tmp_path)]
    assert [(status.st_ino, how) for status, how in synced] == expected


def test_lock_files_that_a_store_lacked_belong_to_its_owner(tmp_path):
    opened(tmp_path).close()
    (tmp_path / "writer.lock").unlink()
    (tmp_path / "lock.mdb").chmod(0o660)
    if os.geteuid() == 0:  # as with sudo, on the store of a service's user
        os.chown(tmp_path / "lock.mdb", 65534, 65534)
    opened(tmp_path).close()
    old, new = (tmp_path / "lock.mdb").stat(), (tmp_path / "writer.lock").stat()
    assert (new.st_uid, new.st_gid, new.st_mode) == (old.st_uid, old.st_gid, old.st_mode)


def test_closing_gives_back_every_descriptor(tmp_path):
    before = len(os.listdir("/dev/fd"))
    with ExitStack() as stack:
        for _ in range(3):
            increment(stack.enter_context(opened(tmp_path)), "a")
    assert len(os.listdir("/dev/fd")) <= before


@pytest.mark.skipif(not hasattr(os, "posix_fallocate"), reason="the system cannot reserve blocks")
def test_the_mapped_lock_file_has_no_hole_for_a_full_disk_to_refuse(tmp_path):
    with opened(tmp_path):
        status = (tmp_path / "lock.mdb").stat()
    assert status.st_blocks * 512 >= status.st_size
