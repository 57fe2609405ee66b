"""Writing down the uses of memories."""

from memsvc.api import records
from memsvc.client import Client
from memsvc.index.search import Scope
from memsvc.storage.changelog import changes_since
from tests.support import FakeEmbedder

FERRY, KILN, BEES = "The ferry leaves at nine", "Fire the kiln on Fridays", "Bees swarm in May"


def test_uses_order_the_most_used_and_index_no_memory_again(make_engine, store_url, clock):
    engine = make_engine(store=store_url, embedder=FakeEmbedder(), clock=clock)
    client = Client.over(engine)
    ferry, kiln, _ = (records.id_number(e.id) for e in client.store([FERRY, KILN, BEES]).results)
    before = engine.storage.head("default")

    def use(text, times):
        for _ in range(times):
            list(client.recall(text, max_results=1))
            engine.core.usage.flush()
        view = engine.core.view("default")
        return view.search.newest(Scope(view.now), 3, most_used=True)

    assert use(KILN, 1) == [kiln]
    assert use(FERRY, 2) == [ferry, kiln]
    assert use(KILN, 3) == [kiln, ferry]
    changes = changes_since(engine.storage, "default", before)
    assert (changes.changed, changes.usage) == (set(), {ferry: 2, kiln: 3})

    client.update(records.id_text(kiln), pinned=True)  # from here on, its record is what counts
    assert changes_since(engine.storage, "default", before).usage == {ferry: 2}
    assert use(FERRY, 0) == [kiln, ferry]
