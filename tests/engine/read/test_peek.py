from memsvc.client import Client
from tests.support import FakeEmbedder, texts

FACT = "The kiln fires at dawn."


def test_a_recall_that_peeks_counts_as_no_use(make_engine, clock):
    engine = make_engine(embedder=FakeEmbedder(), clock=clock)
    client = Client.over(engine)
    stored = client.get(client.store(FACT).results[0].id)
    head = engine.storage.head("default")
    clock.advance(days=3)

    assert texts(client.recall(FACT, peek=True)) == [FACT]
    engine.core.usage.flush()
    assert client.get(stored.id).last_referenced == stored.last_referenced
    assert engine.storage.head("default") == head

    assert texts(client.recall(FACT)) == [FACT]
    engine.core.usage.flush()
    assert client.get(stored.id).last_referenced.seconds > stored.last_referenced.seconds
    assert engine.storage.head("default") != head
