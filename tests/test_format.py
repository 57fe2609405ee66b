"""Stores and exports as format 1 first wrote them. If one fails, mend the code, not the archive."""

import json
import tarfile
from pathlib import Path

import pytest
import redis

from memsvc.api.records import FORMAT
from memsvc.client import Client
from memsvc.importers.exports import read_export
from memsvc.server.auth.keys import Keys, Rights
from memsvc.v1.memory_pb2 import OUTCOME_DUPLICATE, OUTCOME_STORED
from memsvc.v1.record_pb2 import LEVEL_FULL, LEVEL_SUMMARY
from tests.backends import FILES, SHARED, only
from tests.support import FakeEmbedder, texts

HERE = Path(__file__).parent
STORES = {"lmdb": "{}/lmdb", "sqlite": "sqlite:///{}/sqlite.db"}
PARAGRAPH = (
    "The allotment did well this year, and the neighbours were pleased. We talked for a long time "
    "about what to plant next spring. The shed is on plot 7. Afterwards there was tea outside."
)


@pytest.fixture
def kind(backend, tmp_path, clock):
    """Unpacks the backend's archive, and gives the name of its files there."""
    name = "format-1.tar.xz" if backend in FILES else "format-1-servers.tar.xz"
    with tarfile.open(HERE / name) as archive:
        for member in archive:
            (path := tmp_path / member.name).parent.mkdir(exist_ok=True)
            path.write_bytes(archive.extractfile(member).read())
    clock.advance(days=31, seconds=60)  # just after they were written
    return "redis" if backend in ("valkey", "cluster") else backend


@pytest.fixture
def store(kind, backend, database, tmp_path):
    """The old store's URL. A server gets its dump through the driver alone, not through memsvc."""
    if kind in FILES:
        return STORES[kind].format(tmp_path)
    if kind == "postgres":
        url = database.new_database()
        database.execute((tmp_path / "postgres.sql").read_text("utf-8"), url)
        return url
    url = database.new_store()
    driver = redis.RedisCluster if backend == "cluster" else redis.Redis
    with driver.from_url(url, protocol=2) as client:
        for name, *arguments in json.loads((tmp_path / "redis.json").read_bytes()):
            client.execute_command(name, *(each.encode("latin-1") for each in arguments))
    return url


@pytest.fixture
def exported(kind, tmp_path):
    return read_export((tmp_path / f"{kind}.jsonl").read_text("utf-8"), "export")


def assert_whole(client, exported):
    assert list(client.export(all_namespaces=True)) == exported

    (merged,) = client.list(tags=["merged"])
    assert {(seen.source, seen.text) for seen in client.get(merged.id).sightings} == {
        ("ana", "The deploy script runs on Fridays"),
        ("bo", "Note: the deploy script runs on Fridays."),
    }
    depot = client.get(key="depot")
    assert [text.split()[-1] for text in texts([depot, *depot.versions])] == [
        "Narva",
        "Parnu",
        "Tartu",
    ]
    assert texts(client.recall("depot", as_of="2022-06-01")) == ["The depot is in Parnu"]
    one, other = client.list(tags=["conflict"])
    assert (one.conflicts_with, other.conflicts_with) == ([other.id], [one.id])
    assert [message.content for message in client.view_session("chat").messages] == ["Good morning"]
    assert texts(client.list(namespace="other")) == ["仓库在三楼"]

    # Only the stored vector still knows these words, and only the stored hash the whole text.
    faded, *_ = client.recall("talked long time plant next spring")
    assert (faded.tags, faded.level) == (["faded"], LEVEL_SUMMARY)
    assert "spring" not in faded.text
    assert client.store(PARAGRAPH).results[0].id == faded.id
    assert client.get(faded.id).level == LEVEL_FULL
    assert (
        client.store("The ferry to the island is running").results[0].outcome == OUTCOME_DUPLICATE
    )


@only(*SHARED)
def test_a_store_opens_whole(kind, store, exported, make_engine, clock, tmp_path):
    engine = make_engine(embedder=FakeEmbedder(), clock=clock, store=store)
    client = Client.over(engine)
    assert_whole(client, exported)

    is_required, key = Keys(engine.storage).look_up((tmp_path / f"{kind}.key").read_text())
    assert is_required
    assert (key.name, key.rights, key.namespaces) == ("agent", Rights.WRITE, ("default",))
    repeated = client.store("仓库在三楼", namespace="other", request_id="first", pinned=True)
    assert repeated.results[0].outcome == OUTCOME_STORED  # the first reply


@only(*FILES, "postgres", "redis")
def test_an_export_imports_whole(exported, fake):
    assert fake.import_(exported, all_namespaces=True).imported == len(exported)
    assert_whole(fake, exported)


@pytest.mark.parametrize("name", [f"format-{FORMAT}.tar.xz", f"format-{FORMAT}-servers.tar.xz"])
def test_the_present_format_has_its_archive(name):
    assert (HERE / name).exists(), "run scripts/make-format-fixture.py"
