import threading
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing

import pytest

from memsvc.config import Settings
from memsvc.index.local import snapshots
from memsvc.server.workers.pausing import PausableStorage
from memsvc.storage import meta, open_storage
from memsvc.storage.base import Storage
from memsvc.storage.lmdb import LmdbStorage
from testkit.waiting import eventually


@pytest.fixture
def settings(tmp_path):
    return Settings(store=str(tmp_path))


@pytest.fixture
def pool():
    with ThreadPoolExecutor(2) as pool:
        yield pool


@pytest.fixture
def storage(settings, pool):
    with closing(PausableStorage(settings)) as storage:
        yield storage
    storage.resume()  # frees the pool if a test fails


def test_it_passes_on_all_that_lmdb_implements():
    implemented = {name for name in vars(Storage).keys() & vars(LmdbStorage) if name[0] != "_"}
    assert implemented - vars(PausableStorage).keys() == set()


def test_a_pause_waits_for_a_commit_and_holds_what_comes_later(settings, storage, pool):
    entered = threading.Event()

    def change(_):
        if storage._users:  # within the commit
            entered.set()
            eventually(lambda: storage._is_paused)
            meta.read(storage, b"another")
        return b"kept"

    commit = pool.submit(meta.update, storage, b"name", change)
    assert entered.wait(30)
    storage.pause()
    assert commit.result(30)

    read = pool.submit(meta.read, storage, b"name")
    with open_storage(settings) as other:
        other.compact()
    assert not wait([read], 0.05).done
    storage.resume()
    assert read.result(30) == b"kept"


def test_a_pause_lets_a_read_through_that_a_commit_waits_for(storage, pool):
    """As when the commit needs the index, which another thread is bringing up to date."""
    entered = threading.Event()

    def build(_):
        entered.set()
        eventually(lambda: storage._is_paused)
        pool.submit(storage.head, "any").result(30)

    commit = pool.submit(storage.commit, "any", build)
    assert entered.wait(30)
    storage.pause()
    assert commit.result(30) is False


def test_saving_an_index_during_a_pause_neither_blocks_compaction_nor_saves(storage, pool):
    path, generation = snapshots.path_of(storage.snapshots, "any"), snapshots.generation(storage)

    def save():
        snapshots.save(path, {}, lambda: snapshots.generation(storage) != generation)

    storage.pause()
    pool.submit(save).result(30)
    assert not path.exists()
    storage.resume()
    save()
    assert path.exists()
