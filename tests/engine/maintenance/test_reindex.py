import pytest

from memsvc.client import Client
from memsvc.config import Settings
from memsvc.engine.maintenance import reindex as reindexing
from memsvc.engine.maintenance.compact import compact_offline
from memsvc.engine.maintenance.reindex import reindex
from memsvc.errors import FailedPrecondition
from memsvc.storage.base import Table
from tests.backends import FILES, SHARED, only
from tests.support import FakeEmbedder, notes

TEXTS = notes(12, 5)


class Counting(FakeEmbedder):
    embedded = 0

    def embed(self, texts):
        self.embedded += len(texts)
        return super().embed(texts)


def interrupt(done, _total):
    if done >= 8:
        raise KeyboardInterrupt


@pytest.fixture
def opened(make_engine, clock, store_url, monkeypatch):
    """Opens a store of faded and full memories in two namespaces, made with the model `old`."""
    monkeypatch.setattr(reindexing, "PAGE", 4)

    def open_with(embedder):
        return make_engine(embedder=embedder, clock=clock, store=store_url, snapshot_from=1)

    with open_with(FakeEmbedder("old")) as engine:
        client = Client.over(engine)
        client.store(TEXTS[:3], keep_separate=True)
        clock.advance(days=31)
        client.decay()
        client.store(TEXTS[3:], keep_separate=True)
        client.store("Elsewhere", namespace="other")
    return open_with


def stored(engine, table):
    return engine.storage.scan("default", table, b"", 100)


def assert_all_found(engine):
    client = Client.over(engine)
    for memory in client.list():
        vector = engine.core.embedder.embed_query(memory.text).vectors
        [[(found, cosine)]] = engine.core.view("default").search.nearest(vector, 1, 0)
        assert (found, round(cosine, 2)) == (int(memory.id, 16), 1)
    assert [memory.text for memory in client.recall("elsewhere", namespace="other")] == [
        "Elsewhere"
    ]
    assert not stored(engine, Table.STAGED)


@only(*SHARED)
@pytest.mark.parametrize("dimension", [64, 32])
def test_a_store_refuses_another_model_until_it_is_moved(opened, store_url, dimension):
    new, seen = FakeEmbedder("new", dimension), []
    with opened(FakeEmbedder("old")) as engine:
        records = stored(engine, Table.RECORDS)
    with pytest.raises(FailedPrecondition, match=r"old.*new.*memsvc reindex"):
        opened(new)
    assert reindex(Settings(store=store_url), lambda *at: seen.append(at), embedder=new) == 13
    assert (seen[0], seen[-1]) == ((0, 13), (13, 13))
    with pytest.raises(FailedPrecondition, match=r"new.*old.*memsvc reindex"):
        opened(FakeEmbedder("old"))
    with opened(new) as engine:
        assert stored(engine, Table.RECORDS) == records
        assert len(stored(engine, Table.TOKEN_BITS)) == 9  # the faded ones have none
        assert_all_found(engine)


@only(*FILES)
def test_an_interrupted_run_leaves_the_store_in_use_and_goes_on(opened, store_url):
    new = Counting("new", 32)
    with pytest.raises(KeyboardInterrupt):
        reindex(Settings(store=store_url), interrupt, embedder=new)
    with opened(FakeEmbedder("old")) as engine:
        client = Client.over(engine)
        first, second, *_ = client.list()
        assert next(iter(client.recall(TEXTS[5]))).text == TEXTS[5]
        client.forget([first.id])
        client.update(second.id, text="Rewritten after it was staged")
    assert reindex(Settings(store=store_url), embedder=new) == 12
    assert new.embedded == 13 + 1
    with opened(new) as engine:
        assert len(stored(engine, Table.VECTORS)) == 11
        assert_all_found(engine)


@only("lmdb")
def test_what_was_staged_for_one_model_is_no_use_to_another(opened, store_url):
    with pytest.raises(KeyboardInterrupt):
        reindex(Settings(store=store_url), interrupt, embedder=FakeEmbedder("abandoned"))
    reindex(Settings(store=store_url), embedder=FakeEmbedder("new"))
    assert_all_found(opened(FakeEmbedder("new")))


@only("lmdb")
def test_an_interrupted_swap_must_be_finished(opened, store_url, monkeypatch):
    settings, new, swap = Settings(store=store_url), FakeEmbedder("new", 32), reindexing._swap
    with monkeypatch.context() as patch:
        patch.setattr(reindexing, "_swap", lambda *where: interrupt(swap(*where), 0))
        with pytest.raises(KeyboardInterrupt):
            reindex(settings, embedder=new)
    for attempt in (opened, lambda old: reindex(settings, embedder=old)):
        with pytest.raises(FailedPrecondition, match="memsvc reindex --embedder new"):
            attempt(FakeEmbedder("old"))
    compact_offline(settings)
    reindex(settings, embedder=new)
    assert_all_found(opened(new))


@only("lmdb")
def test_the_same_model_keeps_the_vectors_of_decayed_memories(opened, store_url):
    same = Counting("old")
    assert reindex(Settings(store=store_url), embedder=same) == same.embedded == 0


@only(*SHARED)
def test_a_store_in_use_is_refused(opened, store_url):
    opened(FakeEmbedder("old"))
    with pytest.raises(FailedPrecondition):
        reindex(Settings(store=store_url), embedder=FakeEmbedder("new"))
