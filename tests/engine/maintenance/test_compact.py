import threading
import uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest

from memsvc.client import Client
from memsvc.config import Settings
from memsvc.engine.maintenance.compact import compact_offline
from memsvc.engine.maintenance.reindex import reindex
from memsvc.errors import FailedPrecondition
from memsvc.index.local import follower, snapshots
from memsvc.storage.base import Table
from testkit.waiting import eventually
from tests.backends import FILES, only
from tests.storage.stores import files_holding
from tests.support import FakeEmbedder, notes, texts

SECRET = "zebrafinch"


@pytest.fixture
def opened(make_engine, store_url, tmp_path, monkeypatch):
    """Opens an engine that saves even small indexes, in the cache of the named machine."""

    def opened(machine="here"):
        monkeypatch.setattr("platformdirs.user_cache_path", lambda _: tmp_path / machine)
        return make_engine(embedder=FakeEmbedder(), store=store_url, snapshot_from=1)

    return opened


@pytest.fixture
def traces(backend, database, tmp_path):
    """Lists the files that hold the secret: the store's, its server's, and saved indexes."""
    folders = [tmp_path]
    if backend == "postgres":
        folders.append(database.folder / "data")
    elif database:
        for node in getattr(database, "nodes", [database]):
            node.execute("CONFIG", "SET", "rdbcompression", "no")  # or a search would miss it
            folders.append(node.folder)
    return lambda: [name for each in folders for name in files_holding(each, SECRET.encode())]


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
def test_no_byte_of_what_was_forgotten_is_left(opened, store_url, traces):
    with opened() as engine:
        filters = write_secrets(Client.over(engine))
    with opened() as engine:
        client = Client.over(engine)
        for each in filters:
            client.forget(**each)
        client.decay()
        kept = list(client.export(all_namespaces=True))
    assert traces()

    before, after = compact_offline(Settings(store=store_url, embedder="no/model-is-loaded"))

    assert after < before
    assert traces() == []
    with opened() as engine:
        assert list(Client.over(engine).export(all_namespaces=True)) == kept
        assert next(iter(Client.over(engine).recall("shared fact"))).text == "A shared fact"
    assert traces() == []


@only(*FILES)
def test_a_store_in_use_is_refused_and_unharmed(make_fake, store_url):
    client = make_fake(store=store_url)
    client.store("Before")
    with pytest.raises(FailedPrecondition):
        compact_offline(Settings(store=store_url))
    assert client.store("After").total_memories == 2


def test_a_store_that_serves_loses_no_write_and_keeps_no_forgotten_byte(opened, backend, traces):
    engines = [opened()]
    if backend not in ("memory", "lmdb"):
        engines.append(opened("here" if backend == "sqlite" else "elsewhere"))
    client, other = Client.over(engines[0]), Client.over(engines[-1])
    filters = write_secrets(client)
    other.stats()
    folders = [engine.storage.snapshots for engine in engines if engine.storage.snapshots]
    eventually(lambda: all(files_holding(folder, SECRET.encode()) for folder in folders))
    for each in filters:
        client.forget(**each)
    client.decay()
    assert traces() or backend == "memory"
    written, reads, done = [], [], threading.Event()

    def write(writer):
        while not done.is_set():
            key = uuid.uuid4().hex
            writer.store(f"Entry {key}", key=key, tags=["meanwhile"])
            written.append(key)

    def read(reader):
        while not done.is_set():
            assert texts(reader.recall("shared fact"))[0] == "A shared fact"
            reads.append(reader)

    def compact_from_both():
        writes_before, reads_before = len(written), len(reads)
        eventually(lambda: len(written) > writes_before and len(reads) > reads_before)
        assert all(reply.bytes_after for reply in threads.map(Client.compact, (client, other)))

    with ThreadPoolExecutor(6) as threads:
        jobs = [threads.submit(job, each) for job in (write, read) for each in (client, other)]
        try:
            for _ in range(3):
                compact_from_both()
        finally:
            done.set()
        for job in jobs:
            job.result()

    assert sorted(memory.key for memory in other.list(tags=["meanwhile"])) == sorted(written)
    for engine in engines:
        engine.close()  # which saves its indexes
    assert traces() == []
    if backend != "memory":
        assert len(list(Client.over(opened()).list(tags=["meanwhile"]))) == len(written)


@only(*FILES)
def test_an_index_that_was_being_saved_brings_no_byte_back(opened, traces, monkeypatch):
    captured, compacted, save = threading.Event(), threading.Event(), snapshots.save

    def save_late(*arguments):
        captured.set()
        assert compacted.wait(30)
        save(*arguments)

    monkeypatch.setattr(snapshots, "save", save_late)
    with opened() as engine:
        client = Client.over(engine)
        client.store([{"text": "Goes", "tags": [SECRET]}, {"text": "Stays"}])
        assert captured.wait(30)
        monkeypatch.setattr(follower.Follower, "wants_upkeep", lambda _: False)
        client.forget(tags=[SECRET])
        client.compact()
        compacted.set()
    assert traces() == []


@only("lmdb")
def test_indexes_are_saved_again_and_one_from_before_is_never_loaded(opened, traces):
    with opened() as engine:
        client, folder = Client.over(engine), engine.storage.snapshots
        client.store([*notes(20), {"text": "Goes", "tags": [SECRET]}])
        eventually(lambda: list(folder.glob("*.index")))
        (file,) = folder.glob("*.index")
        earlier = file.read_bytes()
        client.forget(tags=[SECRET])
        client.compact()
        client.store("One more")
        eventually(file.exists)
    assert traces() == []
    file.write_bytes(earlier)
    with opened() as engine:
        assert list(Client.over(engine).list(tags=[SECRET])) == []
    assert traces() == []


@only("lmdb", "postgres")
def test_what_an_abandoned_reindex_staged_goes_too(opened, store_url):
    def interrupt(done, _):
        if done:
            raise KeyboardInterrupt

    with opened() as engine:
        Client.over(engine).store("The kiln fires on Fridays")
    with pytest.raises(KeyboardInterrupt):
        reindex(Settings(store=store_url), interrupt, embedder=FakeEmbedder("new"))
    engine = opened()
    assert engine.storage.scan("default", Table.STAGED, b"", 1)
    Client.over(engine).compact()
    assert engine.storage.scan("default", Table.STAGED, b"", 1) == []
    assert texts(Client.over(engine).recall("kiln")) == ["The kiln fires on Fridays"]


@only("lmdb")
def test_lmdb_beside_another_process_is_refused_and_unharmed(opened):
    client, other = Client.over(opened()), Client.over(opened())
    client.store("Before")
    with pytest.raises(FailedPrecondition, match="another process has the store open; stop it"):
        client.compact()
    assert other.store("After").total_memories == 2
