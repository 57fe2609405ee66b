"""A hot namespace of a Postgres store is served by a local index, and every promise holds."""

import threading

import pytest

from memsvc.client import Client
from memsvc.errors import Unavailable
from memsvc.index.postgres import local_copies
from memsvc.index.postgres.local_copies import LocalCopy
from testkit.corpus import questions
from testkit.waiting import eventually
from tests.backends import only
from tests.support import FakeEmbedder, notes, texts

pytestmark = only("postgres")

FERRY = "The ferry to Skye leaves at nine."


@pytest.fixture(autouse=True)
def _small_is_large(monkeypatch):
    monkeypatch.setattr(local_copies, "HOT_MEMORIES", 20)


@pytest.fixture
def replica(make_engine, store_url, clock):
    def start(dimension=64, **settings):
        embedder = FakeEmbedder(dimension=dimension)
        engine = make_engine(store=store_url, embedder=embedder, clock=clock, **settings)
        return engine, Client.over(engine)

    return start


@pytest.fixture
def write(replica, monkeypatch):
    """Through a replica that never loads an index."""

    def write(count, namespace="default", dimension=64, seed=0):
        with monkeypatch.context() as patch:
            patch.setattr(local_copies, "HOT_SCANS", 10**6)
            engine, client = replica(dimension)
            client.store(notes(count, seed), namespace=namespace, keep_separate=True)
            engine.close()

    return write


@pytest.fixture
def loads(monkeypatch):
    """The namespaces whose loads began. A load waits while `loads.gate` is clear."""

    class Loads(list):
        gate = threading.Event()

    def load(copy, stopped, real=LocalCopy.load):
        real(copy, stopped)
        loads.append(copy._namespace)
        eventually(lambda: loads.gate.is_set() or stopped(), 120)

    monkeypatch.setattr(LocalCopy, "load", load)
    (loads := Loads()).gate.set()
    return loads


def kind(engine, namespace="default"):
    return engine.core.view(namespace).search.kind


def heat(engine, namespace="default", wanted="exact"):
    eventually(lambda: kind(engine, namespace) == wanted)


def search_often(engine, namespace="default"):
    return {kind(engine, namespace) for _ in range(3 * local_copies.HOT_SCANS)}


def test_only_a_large_namespace_that_is_searched_often_is_loaded(replica, write, loads):
    for name, count in {"small": 10, "rare": 30, "hot": 30}.items():
        write(count, name)
    engine, client = replica()
    assert search_often(engine, "small") == {"pgvector"}
    client.store(FERRY, namespace="rare")
    assert texts(client.recall(FERRY, namespace="rare", peek=True))[0] == FERRY
    heat(engine, "hot")
    assert loads == ["hot"]
    assert engine.gauges()["index_memories"] == 30


def test_a_hot_recall_gives_the_same_memories_and_searches_no_table(
    make_engine, store_url, monkeypatch
):
    engine = make_engine(store=store_url, entailment="off")
    client, statements = Client.over(engine), []

    def answers():
        asked = questions(10)
        return [texts(client.recall(each, peek=True, max_results=5)) for each in asked]

    with monkeypatch.context() as patch:
        patch.setattr(local_copies, "HOT_SCANS", 10**6)
        client.store(notes(40), session_id="one")
        scanned = answers()
    heat(engine)
    query = engine.storage.query
    monkeypatch.setattr(engine.storage, "query", lambda *a: statements.append(a[0]) or query(*a))
    assert answers() == scanned
    assert all(scanned)
    assert statements
    assert not [each for each in statements if "memsvc_cards" in each or "memsvc_spaces" in each]


def test_another_replicas_writes_are_in_the_next_read_of_a_hot_one(replica, write):
    write(30)
    (engine, reader), (_, writer) = replica(), replica()
    heat(engine)
    [stored] = writer.store(FERRY).results
    assert texts(reader.recall(FERRY, peek=True))[0] == FERRY
    assert reader.store(FERRY).stored == 0
    writer.forget(stored.id)
    assert FERRY not in texts(reader.recall(FERRY, peek=True))
    assert (reader.stats().total_memories, kind(engine)) == (30, "exact")


def test_pgvector_serves_during_a_load_which_then_misses_nothing(replica, write, loads):
    write(30)
    engine, client = replica()
    loads.gate.clear()
    search_often(engine)
    eventually(lambda: loads)
    forgotten = next(client.recall(notes(1)[0], peek=True))
    client.forget(forgotten.id)
    client.store(FERRY)
    assert kind(engine) == "pgvector"
    loads.gate.set()
    heat(engine)
    assert texts(client.recall(FERRY, peek=True))[0] == FERRY
    assert forgotten.text not in texts(client.recall(forgotten.text, peek=True))
    assert client.stats().total_memories == 30


def test_closing_ends_a_load(replica, write, loads):
    write(30)
    engine, _ = replica()
    loads.gate.clear()
    search_often(engine)
    eventually(lambda: loads)
    keeper = engine.core.searches.get()._upkeep._thread
    engine.close()
    assert not keeper.is_alive()


def test_a_copy_that_is_far_behind_catches_up_in_the_background(replica, write, loads, monkeypatch):
    monkeypatch.setattr(local_copies, "FEW_COMMITS", 0)
    monkeypatch.setattr(local_copies, "FEW_MEMORIES", 5)
    write(30)
    engine, client = replica()
    heat(engine)
    write(5, seed=1)
    assert kind(engine) == "exact"
    write(6, seed=2)
    stats = client.stats()
    assert (stats.index_kind, stats.total_memories) == ("pgvector", 41)
    heat(engine)
    assert (client.stats().total_memories, len(loads)) == (41, 1)


def test_a_namespace_that_was_removed_and_written_again_is_loaded_again(replica, write):
    write(30)
    engine, client = replica()
    heat(engine)
    replica()[1].forget(all=True)
    write(25, seed=1)
    assert set(texts(client.list())) == set(notes(25, seed=1))
    heat(engine)
    assert set(texts(client.list())) == set(notes(25, seed=1))


def test_a_load_that_fails_is_tried_again_later(replica, write, monkeypatch, caplog):
    def fail(*_):
        raise Unavailable("cannot reach it")

    write(30)
    engine, _ = replica()
    with monkeypatch.context() as patch:
        patch.setattr(LocalCopy, "load", fail)
        assert search_often(engine) == {"pgvector"}
        eventually(lambda: "cannot reach it" in caplog.text)
    heat(engine)


def test_a_large_copy_is_trained_and_a_narrow_filter_misses_nothing_in_it(replica, write):
    write(300)
    engine, client = replica(ivf_from=256)
    heat(engine, wanted="ivf")
    rare = {FERRY, "Quinces ripen late.", "Oboe reeds crack when dry."}
    replica()[1].store(sorted(rare), tags=["rare"], keep_separate=True)
    found = client.recall(notes(1)[0], tags=["rare"], min_results=10, peek=True)
    assert (set(texts(found)), kind(engine)) == (rare, "ivf")


WIDE = 4096  # dimensions, so that a few memories fill a megabyte


def test_a_copy_displaces_only_an_idle_one(replica, write, loads, monkeypatch):
    for name, count in {"a": 100, "b": 100, "too large": 300}.items():
        write(count, name, WIDE)
    engine, _ = replica(WIDE, index_memory_mb=1)
    assert search_often(engine, "too large") == {"pgvector"}
    heat(engine, "a")
    assert search_often(engine, "b") == {"pgvector"}
    monkeypatch.setattr(local_copies._Namespace, "is_idle", property(lambda each: each.name == "a"))
    heat(engine, "b")
    assert (loads, kind(engine, "a")) == (["a", "b"], "pgvector")
    assert 0 < engine.gauges()["index_bytes"] <= 2**20


def test_a_copy_that_outgrows_the_cap_is_dropped_and_stays_so(replica, write, loads):
    write(100, dimension=WIDE)
    engine, client = replica(WIDE, index_memory_mb=1)
    heat(engine)
    write(200, dimension=WIDE, seed=1)
    assert client.stats().total_memories == 300
    assert search_often(engine) == {"pgvector"}
    assert (engine.gauges()["index_bytes"], len(loads)) == (0, 1)
