"""What a Store has no time for waits in the queue, and is linked later."""

import time
from contextlib import closing
from types import SimpleNamespace

import pytest

import memsvc
from memsvc.client import Client
from memsvc.engine.review.background import Reviewer
from memsvc.errors import FailedPrecondition, NotFound, Unavailable
from memsvc.storage.base import Table
from testkit.waiting import eventually
from tests.backends import only
from tests.support import notes, serve, texts

TERSE, RICH = "Home address: 14 Alder Row", "The user lives at 14 Alder Row, next to the bakery."
BOTH = f"{RICH} [{TERSE}]"  # as a recall gives them once they are linked
MOVED = "The user moved from 14 Alder Row to 62 Quarry Lane."


@pytest.fixture
def hurried(make_engine, store_url):
    return make_engine(store=store_url, entailment_seconds=0)


@pytest.fixture
def linked(make_engine):
    """A client with two memories that say the same, and their ids."""
    client = Client.over(make_engine(entailment_seconds=0))
    ids = [result.id for result in client.store([TERSE, RICH]).results]
    assert list(client.consolidate())[-1].same_links == 1
    return client, *ids


def test_consolidate_links_what_was_queued_and_joins_nothing(hurried):
    client = Client.over(hurried)
    results = client.store([TERSE, RICH, MOVED]).results
    terse, rich, moved = (result.id for result in results)
    assert [result.queued for result in results] == [False, True, True]
    assert client.stats().review_queue == 2

    first, *_, last = client.consolidate()
    assert (first.remaining, last.remaining, last.reviewed, last.same_links) == (2, 0, 2, 1)
    assert (client.stats().review_queue, client.stats().open_conflicts) == (0, 1)
    assert (client.get(terse).same_as, client.get(rich).outdated_by) == ([rich], [moved])
    with client.recall(TERSE) as found:
        assert (texts(found), found.stats.deduplicated) == ([MOVED, BOTH], 1)
    assert [reply.reviewed for reply in client.consolidate()] == [0]


def test_forget_reaches_the_queue(hurried):
    client = Client.over(hurried)
    for forget in ({"source": "bo"}, {"all": True}):
        client.store([TERSE, {"text": RICH, "source": "bo"}])
        assert client.stats().review_queue == 1
        client.forget(**forget)
        assert client.stats().review_queue == 0
        assert hurried.storage.scan("default", Table.REVIEW_QUEUE, b"", 9) == []


def test_forget_reaches_links(linked):
    client, terse, rich = linked
    client.forget(terse)
    assert [each.id for each in client.recall(TERSE)] == [rich]
    assert terse not in str(list(client.export()))


@pytest.mark.parametrize("by", ["linked_id", "text"])
def test_split_undoes_a_link_for_good(linked, by):
    client, terse, rich = linked
    assert client.split(terse, **{by: rich if by == "linked_id" else RICH}).split.id == rich
    client.update(terse, text=f"{TERSE}.")
    list(client.consolidate())
    assert {each.id for each in client.recall(TERSE)} == {terse, rich}
    with pytest.raises(NotFound, match="linked_id"):
        client.split(terse, linked_id=rich)


def test_a_filter_or_other_metadata_shows_a_covered_memory(linked):
    client, terse, rich = linked
    assert texts(client.recall(TERSE, exclude_ids=rich)) == [TERSE]
    client.update(terse, metadata={"of": "Bo"})
    assert len(list(client.recall(TERSE))) == 2


def test_a_value_that_comes_back_is_not_linked_across_the_change(make_engine):
    client = Client.over(make_engine(entailment_seconds=0))
    said = ["The API listens on port 8080", "The API listens on port 8081", "API port: 8080"]
    client.store(said)
    list(client.consolidate())
    assert texts(client.recall("Which port is the API on?"))[0] == said[2]


def test_a_repeat_of_a_covered_memory_brings_its_value_back(linked):
    client, terse, _ = linked
    client.store(MOVED)
    list(client.consolidate())
    assert texts(client.recall("home address"))[0] == MOVED
    client.store(TERSE)
    assert next(iter(client.recall("home address"))).id == terse


def test_what_a_superseded_memory_covered_is_marked(linked):
    client, terse, rich = linked
    new = client.store("The user is a nomad these days", supersedes=rich).results[0].id
    found = [(each.id, each.outdated_by) for each in client.recall("home address")]
    assert found == [(new, []), (terse, [new])]


def test_consolidate_reviews_an_export_among_its_new_neighbours(memory):
    memory.store(TERSE, namespace="elsewhere")
    memory.store(MOVED)
    memory.import_(list(memory.export(namespace="elsewhere")))
    assert list(memory.consolidate())[-1].conflict_links == 1


def test_past_its_limit_the_queue_leaves_the_rest_to_consolidate(make_engine):
    client = Client.over(make_engine(entailment_seconds=0, review_queue_limit=1))
    assert [r.queued for r in client.store([TERSE, RICH, MOVED]).results] == [False, True, False]
    assert client.stats().review_queue == 1
    assert list(client.consolidate())[-1].reviewed == 2


def test_an_import_does_not_wait_for_rewrites(memory):
    results = memory.store([TERSE, *notes(20), RICH]).results
    assert (results[-1].id != results[0].id, results[-1].queued) == (True, True)


def test_consolidate_reviews_what_was_stored_without_the_model(make_engine):
    without = Client.over(make_engine(entailment="off"))
    without.store([TERSE, RICH])
    assert without.stats().review_queue == 0
    with pytest.raises(FailedPrecondition, match="entailment"):
        list(without.consolidate())
    with pytest.raises(Unavailable, match="unavailable"):
        list(Client.over(make_engine(entailment="./no-such-model")).consolidate())
    assert list(Client.over(make_engine()).consolidate())[-1].same_links == 1


def test_the_background_works_off_every_namespace(hurried):
    client = Client.over(hurried)
    client.store([TERSE, RICH], namespace="before")
    hurried.core.queued.clear()  # as if another process had written it
    with closing(Reviewer(hurried.core)) as reviewer:
        reviewer.start()
        client.store([TERSE, RICH], namespace="after")
        for name in ("before", "after"):
            eventually(lambda name=name: not client.stats(namespace=name).review_queue)
            assert texts(client.recall(TERSE, namespace=name)) == [BOTH]


@pytest.mark.parametrize("table", [Table.REVIEW_QUEUE, Table.VECTORS])
def test_a_failing_namespace_holds_up_no_other_and_is_tried_again(
    make_engine, monkeypatch, caplog, table
):
    engine = make_engine(entailment_seconds=0)
    client, broken = Client.over(engine), {f"broken-{number}" for number in range(8)}
    for name in [*broken, "sound"]:
        client.store([TERSE, RICH], namespace=name)

    def failing(read):
        def read_or_fail(namespace, wanted, *arguments, **options):
            if namespace in broken and wanted == table:
                raise ValueError(RICH)
            return read(namespace, wanted, *arguments, **options)

        return read_or_fail

    def is_reviewed(name):
        return not client.stats(namespace=name).review_queue

    for method in ("read", "scan"):
        monkeypatch.setattr(engine.storage, method, failing(getattr(engine.storage, method)))
    monkeypatch.setattr("memsvc.engine.review.background.RETRY_SECONDS", 3600)
    with closing(Reviewer(engine.core)) as reviewer:
        reviewer.start()
        eventually(lambda: is_reviewed("sound"))
        eventually(lambda: caplog.text.count("tried again: unexpected ValueError") == len(broken))
        assert RICH not in caplog.text
        broken.clear()
        an_hour_on = SimpleNamespace(monotonic=lambda: time.monotonic() + 3601)
        monkeypatch.setattr("memsvc.engine.review.background.time", an_hour_on)
        eventually(lambda: is_reviewed("broken-0"))


@only("lmdb")
def test_a_kill_during_review_loses_nothing(store_url):
    towns = ("Alder", "Birch", "Cedar", "Hazel", "Larch", "Maple")
    said = [
        {"text": text.replace("Alder", town), "metadata": {"user": town}}
        for text in (TERSE, RICH)
        for town in towns
    ]
    env = {"MEMSVC_ENTAILMENT_SECONDS": "0"}
    with serve(store_url, env=env) as server, memsvc.connect(server.grpc) as client:
        queued = sum(result.queued for result in client.store(said).results)
        eventually(lambda: client.stats().review_queue < queued, 120)
        assert client.stats().review_queue
        server.process.kill()
    with serve(store_url) as server, memsvc.connect(server.grpc) as client:
        eventually(lambda: not client.stats().review_queue, 120)
        assert [len(each.same_as) for each in client.list()] == [1] * len(said)
