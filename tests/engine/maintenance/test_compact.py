from datetime import UTC, datetime

import pytest

from memsvc.client import Client
from memsvc.config import Settings
from memsvc.engine.maintenance.compact import compact
from memsvc.errors import FailedPrecondition
from tests.backends import FILES, only
from tests.support import FakeEmbedder, notes

SECRET = "zebrafinch"


def files_with(folder, text):
    return [p.name for p in folder.rglob("*") if p.is_file() and text.encode() in p.read_bytes()]


def write_secrets(client):
    """In every place that a word can reach. Returns the filters that take it out again."""
    client.store(notes(100, 1))
    client.store([f"{SECRET} {n} " * (1 + n * 9) for n in range(60)], tags=[f"{SECRET}-tag"])
    client.store([f"Old {SECRET}", "New value"], key=f"{SECRET}-key")
    client.store("With metadata", metadata={SECRET: SECRET}, request_id="kept")
    edited = client.store(f"WriteTxn {SECRET}").results[0].id
    client.update(edited, text="Final", request_id="quotes it")
    client.store("A shared fact", source="ana")
    client.store("A shared fact", source=f"{SECRET}-source", tags=[f"{SECRET}-own"])
    client.create_session(session_id="chat", pattern="sliding_window")
    client.append_messages(
        "chat", [{"role": "user", "content": f"I keep a {SECRET}"}], request_id="said"
    )
    client.store(f"All about {SECRET}", namespace=f"{SECRET}-space")
    client.store(f"Brief {SECRET}", expires_at=datetime(2020, 1, 1, tzinfo=UTC))
    return [
        {"tags": [f"{SECRET}-tag"]},
        {"keys": [f"{SECRET}-key"]},
        {"metadata": {SECRET: SECRET}},
        {"ids": [edited]},
        {"source": f"{SECRET}-source"},
        {"session_id": "chat"},
        {"all": True, "namespace": f"{SECRET}-space"},
    ]


@only(*FILES)
def test_no_byte_of_what_was_forgotten_is_left(make_engine, store_url, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))

    def opened():
        return make_engine(embedder=FakeEmbedder(), store=store_url, snapshot_from=1)

    with opened() as engine:
        filters = write_secrets(Client.over(engine))
    with opened() as engine:
        client = Client.over(engine)
        for each in filters:
            client.forget(**each)
        client.decay()
        kept = list(client.export(all_namespaces=True))
    assert files_with(tmp_path, SECRET)

    before, after = compact(Settings(store=store_url, embedder="no/model-is-loaded"))

    assert after < before
    assert files_with(tmp_path, SECRET) == []
    with opened() as engine:
        assert list(Client.over(engine).export(all_namespaces=True)) == kept
        assert next(iter(Client.over(engine).recall("shared fact"))).text == "A shared fact"
    assert files_with(tmp_path, SECRET) == []


@only(*FILES)
def test_a_store_in_use_is_refused_and_unharmed(make_fake, store_url):
    client = make_fake(store=store_url)
    client.store("Before")
    with pytest.raises(FailedPrecondition):
        compact(Settings(store=store_url))
    assert client.store("After").total_memories == 2
