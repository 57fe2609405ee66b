from memsvc.client import Client
from memsvc.config import Settings
from memsvc.engine import readability, store_info
from testkit import datasets
from tests.support import FakeEmbedder, notes

POLISH = datasets.languages("fit")["pl"].texts


def test_stats_advise_the_multilingual_model_once_much_needs_it(make_engine):
    client = Client.over(make_engine(entailment="off"))
    assert client.stats().unreadable_share == 0
    client.store([*notes(9), POLISH[0]], keep_separate=True)
    assert (client.stats().unreadable_share, client.stats().embedder_advice) == (0.1, "")
    client.store(POLISH[1:])
    assert "50%" in client.stats().embedder_advice
    assert readability.MULTILINGUAL in client.stats().embedder_advice


def test_stats_load_no_model_for_it(make_engine, monkeypatch):
    with make_engine(entailment="off") as engine:
        Client.over(engine).store(POLISH)
    monkeypatch.delattr(store_info, "open_embedder")
    client = Client.over(make_engine(embedder=Settings().embedder, entailment="off"))
    assert client.stats().unreadable_share == 1
    monkeypatch.delattr(readability, "tokenizer_reads")  # and the tokenizer only once
    assert client.stats().unreadable_share == 1


def test_each_backend_reads_a_bounded_sample_from_all_over(make_engine, store_url):
    embedder, asked = FakeEmbedder(), []
    client = Client.over(make_engine(embedder=embedder, store=store_url))
    client.store([f"{'old' if n < 100 else 'new'} {n}" for n in range(400)], keep_separate=True)
    embedder.reads = lambda text: asked.append(text) or text.startswith("new")
    assert client.stats().unreadable_share == 0.25
    assert len(asked) == readability.SAMPLE
