"""Stores and exports as each format first wrote them. If one fails, mend the code, not the data."""

import json
import tarfile
from pathlib import Path

import pytest
import redis

from memsvc import as_written
from memsvc.api.keys import Rights
from memsvc.api.records import FORMAT
from memsvc.client import Client
from memsvc.engine import store_info
from memsvc.engine.api_keys.stored import Keys
from memsvc.importers.exports import read_export
from memsvc.v1.memory_pb2 import OUTCOME_DUPLICATE, OUTCOME_STORED
from memsvc.v1.record_pb2 import KIND_FIX, KIND_RULE, LEVEL_FULL, LEVEL_SUMMARY
from tests.backends import FILES, SHARED, only
from tests.support import FakeEmbedder, texts
from tests.watching import drained

HERE = Path(__file__).parent
STORES = {"lmdb": "{}/lmdb", "sqlite": "sqlite:///{}/sqlite.db"}
PARAGRAPH = (
    "The allotment did well this year, and the neighbours were pleased. We talked for a long time "
    "about what to plant next spring. The shed is on plot 7. Afterwards there was tea outside."
)


@pytest.fixture(params=range(1, FORMAT + 1), ids="format{}".format)
def version(request):
    return request.param


@pytest.fixture
def kind(backend, version, tmp_path, clock):
    """Unpacks the backend's archive, and gives the name of its files there."""
    name = f"format-{version}{'' if backend in FILES else '-servers'}.tar.xz"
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


def assert_grades_and_statements(client):
    """Only what was stored: the models of today are asked nothing."""
    shown, probable = "The auth service uses RS256", "The auth service switched from HS256 to RS256"
    (joined,) = client.recall("auth service", namespace="probable", peek=True)
    assert joined.text == f"{shown} [{probable}]"
    sightings = client.get(joined.id, namespace="probable").sightings
    assert {each.text: each.probable for each in sightings} == {shown: False, probable: True}
    assert texts(client.list(kinds="fix", namespace="given")) == ["Water the beans at dusk"]
    assert [each.kind for each in client.brief(namespace="given")] == [KIND_FIX]
    assert not next(client.list(namespace="synced")).HasField("fades_at")

    rejected, turn, statement = client.list(namespace="corrected")
    assert (statement.text, statement.kind) == ("From now on always use es-toolkit.", KIND_RULE)
    assert (statement.turn_ids, rejected.rejected_by) == ([turn.id], turn.id)
    client.forget(statement.id, namespace="corrected")
    assert not any("es-toolkit" in text for text in texts(client.list(namespace="corrected")))

    assert texts(client.list(namespace="group")) == ["bo: I keep bees"]
    assert not list(client.brief(namespace="group"))
    guest = {"role": "participant", "name": "bo", "content": "I keep bees"}
    assert client.remember(guest, session_id="group", namespace="group").skipped == 1
    assert client.rewind([guest], session_id="group", namespace="group").total_memories == 0


def assert_whole(client, exported, version):
    items = client.export(all_namespaces=True)
    # An export of an earlier format has no ledgers.
    assert [item for item in items if version > 2 or not item.HasField("ledger")] == exported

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

    if version > 1:
        (kept,) = client.list(namespace="kept")
        assert len(kept.text) < len(client.get(kept.id, namespace="kept").original_text)
        assert client.get_policy(namespace="kept").effective.evict_after_days == 0
        client.forget(source="bo", namespace="edited")
        assert texts(client.list(namespace="edited")) == ["The gate is green"]
        assert texts(client.list(captured=True, namespace="talk")) == ["I grow leeks"]
        found = client.recall("pets", namespace="talk", max_results=2)
        assert texts(found) == ["Any pets?", "Two cats."]
        assert as_written(client.pop_message("items", namespace="talk"))["type"] == "reasoning"

    if version > 2:
        assert_grades_and_statements(client)

    # In format 1, only the stored vector knows these words, and only the hash the whole text.
    (faded,) = client.list(tags=["faded"])
    assert next(iter(client.recall("talked long time plant next spring"))).id == faded.id
    assert (faded.tags, faded.level) == (["faded"], LEVEL_SUMMARY)
    assert faded.original_erased == ("spring" not in faded.text) == (version == 1)
    assert client.store(PARAGRAPH).results[0].id == faded.id
    assert client.get(faded.id).level == LEVEL_FULL
    assert (
        client.store("The ferry to the island is running").results[0].outcome == OUTCOME_DUPLICATE
    )


@only(*SHARED)
def test_a_store_opens_whole(kind, version, store, exported, make_engine, clock, tmp_path):
    engine = make_engine(embedder=FakeEmbedder(), clock=clock, store=store)
    client = Client.over(engine)
    assert_whole(client, exported, version)
    assert store_info.read(engine.storage).format == FORMAT

    is_required, key = Keys(engine.storage).look_up((tmp_path / f"{kind}.key").read_text())
    assert is_required
    assert (key.name, key.rights, key.namespaces) == ("agent", Rights.WRITE, ("default",))
    repeated = client.store("仓库在三楼", namespace="other", request_id="first", pinned=True)
    assert repeated.results[0].outcome == OUTCOME_STORED  # the first reply


@only(*SHARED)
def test_a_watch_replays_the_log_that_a_store_held(store, make_engine, clock):
    client = Client.over(make_engine(embedder=FakeEmbedder(), clock=clock, store=store))
    with client.watch(start_revision=1) as watch:
        events = drained(client, watch)
    live = {each.id: each.text for each in client.list() if each.text != "marker"}
    assert {each.id: each.memory.text for each in events if each.id in live} == live
    assert all(event.type for event in events)


@only(*FILES, "postgres", "redis")
def test_an_export_imports_whole(exported, version, fake):
    assert fake.import_(exported, all_namespaces=True).imported == len(exported)
    assert_whole(fake, exported, version)


@only(*SHARED)
def test_consolidate_reviews_all_that_a_store_held(store, make_engine, clock, entailment):
    engine = make_engine(embedder=FakeEmbedder(), clock=clock, store=store)
    engine.core.entailment = entailment
    client = Client.over(engine)
    before = texts(client.list())
    assert list(client.consolidate())[-1].reviewed >= 1
    assert list(client.consolidate())[-1].reviewed == 0
    assert texts(client.list()) == before
