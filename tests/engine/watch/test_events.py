"""What a watch tells, and from where it can go on."""

import random
import shutil
from itertools import islice
from unittest.mock import Mock

import pytest

from memsvc import ChangeType, InvalidArgument, OutOfRange
from memsvc.api.context import CallContext
from memsvc.client import Client
from memsvc.config import Settings
from memsvc.engine.maintenance.reindex import reindex
from memsvc.engine.records import links
from memsvc.engine.records.to_proto import timestamp
from memsvc.engine.watch import replies
from memsvc.v1.memory_pb2 import StatsResponse, WatchRequest
from testkit.fake_secrets import fakes
from tests.engine.watch.workload import FILTERS, Workload, apply, comparable
from tests.support import FakeEmbedder
from tests.watching import caught_up, drained, told

PARAGRAPH = (
    "The allotment did well this year, and the neighbours were pleased. We talked for a long time "
    "about what to plant next spring. The shed is on plot 7. Afterwards there was tea outside."
)


@pytest.fixture
def engine(make_engine, clock):
    return make_engine(embedder=FakeEmbedder(), clock=clock, store="memory://")


@pytest.fixture
def client(engine):
    return Client.over(engine)


@pytest.fixture
def news(client):
    """Gives what a watch has told since the last time."""
    with client.watch() as watch:
        yield lambda: told(drained(client, watch))


def stored(client, text, **fields):
    return client.store(text, **fields).results[0].id


def test_each_write_has_its_type(client, news):
    kiln = stored(client, "The kiln is cold", source="ann")
    assert news() == [("stored", kiln)]
    client.store("The kiln is cold", source="bo")
    assert news() == [("merged", kiln)]
    client.forget(source="bo")
    assert news() == [("trimmed", kiln)]
    token = client.update(kiln, pinned=True, undoable=True).undo_token
    client.undo(token)
    client.update(kiln, text="The kiln is warm")
    assert news() == [("updated", kiln)] * 3
    hot = stored(client, "Glaze runs when hot", supersedes=kiln)
    assert news() == [("replaced", kiln), ("stored", hot)]
    client.forget(hot)
    assert news() == [("forgotten", kiln), ("forgotten", hot)]


@pytest.mark.parametrize(
    "link", [links.link_conflict, lambda *given: links.link_same(*given, probable=True)]
)
def test_a_link_and_its_end_are_told_of_both_sides(engine, client, news, link):
    ids = [stored(client, text) for text in ("Apples are red", "Ferries run late")]
    news()

    def decide(txn):
        link(txn, *txn.fetch(ids))
        return StatsResponse()

    engine.core.mutate("default", None, StatsResponse, decide, CallContext())
    assert news() == [("linked", each) for each in ids]
    client.split(ids[0], linked_id=ids[1])
    assert news() == [("linked", each) for each in ids]


def test_fading_is_told_to_its_end(client, clock, news):
    news()  # its marker keeps the namespace from being removed with its log
    plot = stored(client, PARAGRAPH, kind="none")
    for _ in range(80):
        clock.advance(days=6)
        client.decay()
    assert news() == [("stored", plot), ("faded", plot), ("faded", plot), ("forgotten", plot)]


def test_uses_sessions_and_policies_are_no_events(engine, client, news):
    client.store("The kiln is cold")
    news()
    before = client.stats().revision
    assert list(client.recall("The kiln is cold"))
    engine.core.usage.flush()
    client.create_session("chat")
    client.set_policy(history_days=3)
    assert client.stats().revision == before + 3
    assert news() == []


@pytest.mark.parametrize("request_id", ["", "keeps the log"])
def test_a_watch_outlives_its_namespace(client, request_id):
    client.store("The kiln is cold")
    with client.watch(tags="other") as watch:
        client.store("The ferry is late", tags="other")
        client.forget(all=True, request_id=request_id)
        assert told([next(watch)]) == [("cleared", "")]
        glaze = stored(client, "Glaze runs", tags="other")
        assert told([next(watch)]) == [("stored", glaze)]


@pytest.mark.parametrize("writes_since", [1, 2, 3])
@pytest.mark.parametrize("is_cleared_again", [False, True])
def test_a_namespace_that_was_made_anew_unseen_is_cleared(client, writes_since, is_cleared_again):
    for text in ("Apples", "Pears"):
        client.store(text)
    token = client.watch().resume_token
    client.forget(all=True)
    if is_cleared_again:
        client.store("Plums")
        client.forget(all=True, request_id="keeps the log")
    ids = [stored(client, text) for text in ("Kilns", "Ferries", "Glaze")[:writes_since]]
    with client.watch(resume_token=token) as watch:
        events = told(islice(watch, 1 + writes_since))
    assert events == [("cleared", ""), *(("stored", each) for each in ids)]


def test_an_edit_out_of_the_filter_is_told_without_the_memory(client):
    kiln, ferry = stored(client, "The kiln is cold", tags="a"), stored(client, "Ferries", tags="b")
    with client.watch(tags="a") as watch:
        client.update(ferry, pinned=True)
        client.update(kiln, tags="b")
        client.store("Apples", tags="a")
        event = next(watch)
    assert (told([event]), event.HasField("memory")) == ([("updated", kiln)], False)


def test_a_filtered_watch_hears_of_an_expiry_that_has_passed_since(client, clock):
    kiln = stored(client, "The kiln is cold", tags="a")
    with client.watch(tags="a") as watch:
        client.update(kiln, expires_at="2025-06-20")
        client.store("Apples", tags="a")
        clock.advance(days=30)
        event = next(watch)
    assert (told([event]), event.HasField("memory")) == ([("updated", kiln)], False)


def test_the_other_side_is_told_when_a_conflict_turns(engine, client, clock, news):
    texts = "Apples are red", "Ferries run late"
    ids = [stored(client, text) for text in texts]

    def decide(txn):
        links.link_conflict(txn, *txn.fetch(ids))
        return StatsResponse()

    engine.core.mutate("default", None, StatsResponse, decide, CallContext())
    news()
    clock.advance(days=1)
    client.update(ids[0], occurred_at="2025-06-16")
    assert list(client.get(ids[1]).outdated_by) == ids[:1]
    assert news() == [("updated", ids[0]), ("linked", ids[1])]


def test_like_watchers_share_a_reply_but_no_expired_words(client, clock, monkeypatch):
    monkeypatch.setattr(replies, "page_after", reads := Mock(wraps=replies.page_after))
    client.store("Apples")
    first, second = (next(client.watch(start_revision=1)) for _ in "ab")
    assert (first, reads.call_count) == (second, 1)
    client.store("Her code is quince", expires_at=timestamp(clock() + 500_000))
    assert next(client.watch(start_revision=2)).HasField("memory")
    clock.advance(seconds=0.5)
    assert not next(client.watch(start_revision=2)).HasField("memory")


@pytest.mark.parametrize("seed", [0, *(pytest.param(n, marks=pytest.mark.models) for n in (1, 2))])
def test_a_copy_equals_the_list_after_every_call(client, clock, seed):
    workload = Workload(client, random.Random(seed))
    tokens, copies = [client.watch().resume_token] * len(FILTERS), [{} for _ in FILTERS]
    for step in range(40):
        name = workload.step()
        if step % 20 == 19:
            clock.advance(days=6)
            client.decay()
        for place, (filters, copy) in enumerate(zip(FILTERS, copies, strict=True)):
            events, tokens[place] = caught_up(client, tokens[place], **filters)
            for event in events:
                apply(copy, event)
            assert comparable(copy.values()) == comparable(client.list(**filters)), (name, filters)


def test_a_replay_has_no_forgotten_or_expired_words(client, clock):
    gone = stored(client, "Ann lives on Quince Street", key="quince", tags="quince")
    client.update(gone, text="Ann lives on Quince Road")
    client.store("Her code is quince", expires_at="2025-06-20")
    shared = stored(client, "The kiln is cold", source="quince")
    client.store("The kiln is cold", source="bo")
    client.forget(gone)
    client.forget(source="quince")
    clock.advance(days=30)
    with client.watch(start_revision=1) as watch:
        events = drained(client, watch)
    assert len(events) == 7
    assert {event.id for event in events if event.HasField("memory")} == {shared}
    assert "quince" not in str(events).lower()


def test_secrets_are_masked_unless_they_are_kept(make_fake):
    client, fake = make_fake(secrets="warn"), fakes()[0]
    with client.watch() as watch:
        client.store(fake.text, metadata={"note": fake.text})
        client.store(fake.text, key="kept", keep_secrets=True)
        masked, kept = islice(watch, 2)
    assert "***" in masked.memory.text
    assert fake.value not in str(masked)
    assert kept.memory.text == fake.text


@pytest.mark.parametrize(
    "wanted",
    [
        {"tags": "a"},
        {"exclude_tags": "b"},
        {"key_prefix": "k/"},
        {"source": "ann"},
        {"pinned": False},
        {"kinds": "fix"},
        {"metadata_ranges": {"n": {"lt": 2}}},
        {"before": "2021-01-01"},
    ],
)
def test_filters_hold_but_for_erasures(client, wanted):
    labels = {"tags": "a", "key": "k/1", "source": "ann", "kind": "fix", "metadata": {"n": 1}}
    first = stored(client, "Apples", occurred_at="2020-01-01", **labels)
    second = stored(client, "Pears", occurred_at="2020-02-02", **labels)
    other = stored(client, "Ferries", tags="b", pinned=True, source="bo", kind="none")
    client.store("Ferries", source="cy", kind="none")
    client.forget(source="cy")
    last = client.stats().revision
    with client.watch(start_revision=1, **wanted) as watch:
        events = list(islice(watch, 4))
    assert told(events) == [
        *(("stored", first), ("replaced", first), ("stored", second), ("trimmed", other))
    ]
    assert (events[-1].revision, events[-1].HasField("memory")) == (last, False)


def test_a_watch_takes_only_its_types_and_its_namespace(client):
    with client.watch(change_types=["merged", "forgotten"]) as watch:
        client.store(["Apples", "Apples"], namespace="other")
        client.store("Apples", namespace="other")
        apples = stored(client, "Apples")
        client.store("Apples")
        client.forget(apples)
        assert told(islice(watch, 2)) == [("merged", apples), ("forgotten", apples)]


def test_a_large_commit_comes_in_bounded_replies_and_resumes_anywhere(client, monkeypatch):
    monkeypatch.setattr(replies, "REPLY_BYTES", 4000)
    reply = client.store([{"text": "x" * (1000 if n < 9 else 1), "key": f"{n}"} for n in range(99)])
    ids = [result.id for result in reply.results]
    assert len(next(client.call("Watch", WatchRequest(start_revision=1))).events) == 4
    events = list(islice(client.watch(start_revision=1), len(ids)))
    assert [event.id for event in events] == ids
    for place in (0, 3, 63, 64, 97, 98):
        with client.watch(resume_token=events[place].resume_token) as watch:
            assert [event.id for event in drained(client, watch)] == ids[place + 1 :]


def test_a_trimmed_log_is_out_of_range(make_fake):
    client = make_fake(min_log_entries=3)
    with client.watch() as watch:
        ids = [stored(client, text) for text in "abcde"]
        with pytest.raises(OutOfRange, match="revision 1:"):
            next(watch)
    with pytest.raises(OutOfRange, match="revision 2:"):
        client.watch(start_revision=2)
    assert next(client.watch(start_revision=3)).id == ids[2]
    with pytest.raises(OutOfRange, match="only at revision 5"):
        client.watch(start_revision=7)


@pytest.mark.parametrize("writes_since", [0, 1, 2])
@pytest.mark.parametrize("place", [0, 1], ids=["within a commit", "after it"])
def test_a_restore_is_out_of_range(make_engine, tmp_path, writes_since, place):
    def opened(name):
        return make_engine(embedder=FakeEmbedder(), store=str(tmp_path / name))

    with opened("store") as engine:
        Client.over(engine).store("Apples")
    shutil.copytree(tmp_path / "store", tmp_path / "backup")
    original, restored = Client.over(opened("store")), Client.over(opened("backup"))
    with original.watch() as watch:
        original.store(["Pears", "Ferries"])
        token = list(islice(watch, 2))[place].resume_token
    for number in range(writes_since):
        restored.store([f"Plums {number}", f"Kilns {number}"], keep_separate=True)
    with pytest.raises(OutOfRange):
        restored.watch(resume_token=token)


def test_a_reindex_is_out_of_range(make_engine):
    with make_engine(embedder=FakeEmbedder()) as engine:
        Client.over(engine).store("Apples")
        token = Client.over(engine).watch().resume_token
    reindex(Settings(store=engine.settings.store), embedder=FakeEmbedder("other"))
    with pytest.raises(OutOfRange, match="reindexed"):
        Client.over(make_engine(embedder=FakeEmbedder("other"))).watch(resume_token=token)


@pytest.mark.parametrize(
    "fields",
    [
        {"start_revision": -1},
        {"resume_token": "7"},
        {"resume_token": f"{'9' * 30}-{'0' * 16}"},
        {"resume_token": f"0-{'0' * 16}", "start_revision": 1},
        {"change_types": [ChangeType.CHANGE_TYPE_UNSPECIFIED]},
        {"change_types": [77]},
        {"tags": [""]},
    ],
)
def test_a_bad_request_names_its_field(client, fields):
    with pytest.raises(InvalidArgument, match=next(iter(fields))):
        next(client.call("Watch", WatchRequest(**fields)))
