"""What LMDB and SQLite promise about their files."""

import fcntl
import os
import random
import stat
import time
from pathlib import Path

import pytest

from memsvc import atomic
from memsvc.errors import FailedPrecondition
from memsvc.storage.base import Table
from tests.backends import FILES, only
from tests.storage.stores import files_holding, get, opened, process, put

pytestmark = only(*FILES)


@pytest.fixture(autouse=True)
def _own_cache(tmp_path, monkeypatch):
    monkeypatch.setattr("platformdirs.user_cache_path", lambda _: tmp_path / "cache")


def data_file(url):
    return Path(url.removeprefix("sqlite:///")) if "://" in url else Path(url, "data.mdb")


def test_only_the_owner_can_read_them(store_url, tmp_path):
    with opened(store_url.replace("store-", "new/store-")) as storage:
        put(storage, "a", {b"k": b"v"})
        for _ in range(2):
            made = list((tmp_path / "new").rglob("*"))
            assert len(made) >= 3
            assert [path.name for path in made if stat.S_IMODE(path.stat().st_mode) & 0o77] == []
            storage.compact()


def test_compaction_keeps_owners_and_permissions(store_url, tmp_path):
    def access():
        return {
            p: (p.stat().st_uid, p.stat().st_gid, p.stat().st_mode) for p in tmp_path.rglob("*")
        }

    opened(store_url).close()
    for path in tmp_path.rglob("*"):
        path.chmod(0o770)
        if os.geteuid() == 0:  # as with sudo, on the store of a service's user
            os.chown(path, 65534, 65534)
    before = access()
    with opened(store_url) as storage:
        storage.compact()
    assert access() == before


def test_compaction_leaves_no_deleted_byte(store_url, tmp_path):
    rng = random.Random(0)
    keys = [number.to_bytes(8) for number in range(600)]
    with opened(store_url) as storage:
        for start in range(0, 600, 20):
            some = keys[start : start + 20]
            marked = {
                k: (b"SECRET" if k[-1] % 3 else b"staying") * rng.randint(1, 900) for k in some
            }
            put(storage, "a", marked)
        put(storage, "SECRET name", {b"SECRET key": b"v"})
        put(storage, "a", {b"k": b"SECRET"}, table=Table.TEXT_RECEIPTS)
        storage.snapshots.mkdir(parents=True, exist_ok=True)
        (storage.snapshots / "saved.index").write_bytes(b"SECRET")
        assert len(files_holding(tmp_path, b"SECRET")) >= 2

        put(storage, "a", {key: None for key in keys if key[-1] % 3}, clear={Table.TEXT_RECEIPTS})
        put(storage, "SECRET name", drop=True)
        before, after = storage.compact()

        assert after < before / 2
        assert files_holding(tmp_path, b"SECRET") == []
        assert get(storage, "a", keys[3]).startswith(b"staying")


def test_compaction_may_be_killed_at_any_moment(store_url, tmp_path):
    rows = {number.to_bytes(8): random.randbytes(1500) for number in range(1500)}
    with opened(store_url) as storage:
        put(storage, "a", rows)
    for delay in (0.003, 0.011, 0.029):
        with process(store_url, "while True: storage.compact(); print()") as child:
            assert child.stdout.readline()
            time.sleep(delay)
        with opened(store_url) as storage:
            assert dict(storage.scan("a", Table.RECORDS, b"", 9999)) == rows
    with opened(store_url) as storage:
        storage.compact()
    assert files_holding(tmp_path, rows[bytes(8)][:40]) == [data_file(store_url).name]


def test_a_full_disk_refuses_writes_and_compaction_while_reads_go_on(store_url):
    code = """
        import resource
        from memsvc.errors import ResourceExhausted

        put(storage, "a", {b"k": b"v", b"large": bytes(2 << 20)})
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, resource.RLIM_INFINITY))
        for step in (lambda: put(storage, "a", {b"more": bytes(1 << 20)}), storage.compact):
            try:
                step()
            except ResourceExhausted as error:
                print("free some space" in str(error), get(storage, "a", b"k"))
        resource.setrlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
        put(storage, "a")
        print(storage.head("a").revision)
    """
    with process(store_url, code) as child:
        assert child.stdout.read().splitlines() == ["True b'v'", "True b'v'", "2"]


@pytest.mark.parametrize("damage", [lambda data: b"?" * len(data), lambda data: data[:20_000]])
def test_a_damaged_file_is_named_and_left_alone(store_url, damage):
    with opened(store_url) as storage:
        put(storage, "a", {b"%d" % number: bytes(900) for number in range(300)})
    path = data_file(store_url)
    path.write_bytes(damaged := damage(path.read_bytes()))
    with pytest.raises(FailedPrecondition, match="damaged"):
        opened(store_url)
    assert path.read_bytes() == damaged


def test_an_unwritable_place_is_named(store_url, tmp_path):
    opened(store_url).close()
    for path in (*tmp_path.rglob("*"), tmp_path):
        path.chmod(0o500)
    if root := os.geteuid() == 0:
        os.seteuid(65534)  # permissions do not bind root
    try:
        with pytest.raises(FailedPrecondition, match=r"cannot write .* Permission denied"):
            opened(store_url)
    finally:
        if root:
            os.seteuid(0)
        for path in (tmp_path, *tmp_path.rglob("*")):
            path.chmod(0o700)


def test_a_child_does_not_keep_the_lock_of_a_folder_from_its_parent(store_url, tmp_path):
    forking = f"""
        import os
        from memsvc import atomic

        ended, parent = os.pipe()
        with atomic.locked(Path({str(tmp_path)!r})):
            if os.fork() == 0:
                os.close(parent)
                os.read(ended, 1)
                os._exit(0)
        print("left")
        time.sleep(60)
    """
    with process(store_url, forking) as parent:
        assert parent.stdout.readline() == "left\n"
        with atomic.opened(tmp_path) as folder:
            fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)  # raises if it is held
