"""An index follows the log, is saved, and is rebuilt whenever its file cannot be trusted."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from memsvc.client import Client
from memsvc.index import version
from memsvc.index.local import follower, snapshots
from memsvc.index.local import index as local
from testkit.waiting import eventually
from tests.support import FakeEmbedder, notes, texts

NOTES = notes(400)


@pytest.fixture
def reopen(make_engine):
    """Opens an engine that saves even small indexes."""
    return lambda **settings: make_engine(embedder=FakeEmbedder(), snapshot_from=10, **settings)


@pytest.fixture
def saved(reopen):
    """The file of a closed store's index."""
    with reopen() as engine:
        Client.over(engine).store(NOTES[:50])
    (file,) = engine.storage.snapshots.iterdir()
    return file


def test_a_process_that_fell_behind_the_trimmed_log_catches_up(make_fake):
    sleeper, writer = make_fake(), make_fake(log_entries=3)
    first = sleeper.store("the first note").results[0].id
    writer.forget(first)
    for text in NOTES[:10]:
        writer.store(text)
    assert texts(sleeper.list()) == NOTES[:10]
    assert sleeper.store(NOTES[0]).merged == 1


def test_a_restart_neither_reads_every_record_nor_trains_again(reopen, monkeypatch):
    with reopen(ivf_from=256) as engine:
        client = Client.over(engine)
        client.store(NOTES)
        eventually(lambda: client.stats().index_kind == "ivf")
        before = texts(client.recall(NOTES[5], recency_weight=0, max_results=20))
    indexed, document_of = [], follower.document_of
    monkeypatch.setattr(follower, "document_of", lambda *a: indexed.append(a) or document_of(*a))
    monkeypatch.delattr(local, "train_ivf")
    client = Client.over(reopen(ivf_from=256))
    assert client.stats().index_kind == "ivf"
    assert texts(client.recall(NOTES[5], recency_weight=0, max_results=20)) == before
    assert len(indexed) <= len(before)  # those whose first use came after the index was saved


@pytest.mark.parametrize("log_entries", [1, 100])
def test_a_stale_file_brings_nothing_back(reopen, saved, log_entries):
    stale = saved.read_bytes()
    with reopen(log_entries=log_entries) as engine:
        client = Client.over(engine)
        client.forget(next(client.list()).id)
        client.store(NOTES[50])
    saved.write_bytes(stale)
    client = Client.over(reopen())
    assert texts(client.list()) == NOTES[1:51]
    assert client.store(NOTES[0]).stored == 1


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[: len(data) // 2],
        lambda data: data[:300] + bytes(40) + data[340:],
        lambda data: data[:-6000] + bytes(byte ^ 1 for byte in data[-6000:-5000]) + data[-5000:],
    ],
)
def test_a_damaged_file_is_rebuilt(reopen, saved, damage, caplog):
    saved.write_bytes(damage(saved.read_bytes()))
    assert texts(Client.over(reopen()).list()) == NOTES[:50]
    assert "damaged" in caplog.text


@pytest.mark.parametrize(("name", "other"), [("VERSION", 0), ("STEMMER", "0.1.0")])
def test_a_file_of_another_version_or_stemmer_is_rebuilt(reopen, saved, monkeypatch, name, other):
    assert snapshots.load(saved, generation=0)
    monkeypatch.setattr(version, name, other)
    assert snapshots.load(saved, generation=0) is None
    assert texts(Client.over(reopen()).list()) == NOTES[:50]


def test_processes_that_save_at_once_do_not_tear_the_file(saved, caplog):
    arrays = snapshots.capture(*snapshots.load(saved, generation=0))
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(snapshots.save, [saved] * 40, [arrays] * 40))
    assert snapshots.load(saved, generation=0)
    assert not caplog.text


def test_a_file_from_after_a_restored_backup_is_not_trusted(reopen, saved, tmp_path):
    data = tmp_path / "store" / "data.mdb"
    shutil.copy(data, tmp_path / "backup")
    with reopen() as engine:
        Client.over(engine).store(NOTES[50:60])
    newer = saved.read_bytes()
    shutil.copy(tmp_path / "backup", data)
    with reopen() as engine:
        Client.over(engine).store(NOTES[60:70])  # the same revision, another history
    saved.write_bytes(newer)
    assert texts(Client.over(reopen()).list()) == NOTES[:50] + NOTES[60:70]


def test_rows_of_removed_memories_do_not_pile_up(reopen, monkeypatch):
    monkeypatch.setattr(follower, "STALE_ROWS", 20)
    engine = reopen()
    client = Client.over(engine)
    client.store(NOTES[:100], tags="old")
    client.store(NOTES[100:105])
    client.forget(tags="old")
    eventually(lambda: len(engine.core.view("default").search.rows) == 5)
    assert texts(client.list()) == NOTES[100:105]


def test_many_namespaces_stay_under_the_memory_cap(make_engine):
    engine = make_engine(embedder=FakeEmbedder(), store="memory://", index_memory_mb=1)
    client = Client.over(engine)
    for number, text in enumerate(NOTES[:150]):
        client.store(text, namespace=f"n{number}")
    assert engine.gauges()["index_bytes"] <= 1 << 20
    assert engine.gauges()["index_namespaces"] < 150
    assert texts(client.recall(NOTES[0], namespace="n0")) == NOTES[:1]
