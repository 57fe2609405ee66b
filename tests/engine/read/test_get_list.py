import time

import pytest

from memsvc.api import limits
from memsvc.errors import InvalidArgument, NotFound
from memsvc.v1 import memory_pb2 as pb
from tests.support import notes, texts


def test_pages_hold_each_memory_once_in_the_order_of_writing(fake):
    written = notes(25)
    fake.store(written)
    fake.store(written[3])
    assert texts(fake.list(page_size=7)) == written
    assert texts(fake.list(page_size=7, newest_first=True)) == written[::-1]


def test_a_page_of_long_texts_fits_a_message(fake):
    written = [f"{number} " + "x" * 250_000 for number in range(20)]
    fake.store(written[:10])
    fake.store(written[10:])
    assert fake.call("List", pb.ListRequest()).ByteSize() <= limits.MESSAGE_BYTES
    assert texts(fake.list()) == written


def test_a_long_history_fits_a_message(fake):
    for number in range(20):
        fake.store(f"{number} " + "x" * 250_000, key="k")
    shown = fake.get(key="k")
    assert shown.ByteSize() <= limits.MESSAGE_BYTES
    assert shown.versions[0].text.startswith("18 ")


@pytest.mark.parametrize("zone", ["UTC", "Pacific/Auckland", "America/Los_Angeles"])
def test_a_day_is_the_same_in_every_host_time_zone(fake, zone):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", zone)
        time.tzset()
        fake.store("the late event", occurred_at="2025-03-09T23:30:00Z")
        fake.store("the early event", occurred_at="2025-03-10T00:30:00Z")
        day = {"after": "2025-03-09", "before": "2025-03-10"}
        found = texts(fake.recall("event", **day)), texts(fake.list(**day))
    time.tzset()
    assert found == (["the late event"], ["the late event"])


def test_namespaces_are_listed_by_prefix_and_page(fake):
    for name in ["cust", "cust/a", "cust/b", "cusu", "a", "ünï"]:
        fake.store("note", namespace=name)
    assert list(fake.list_namespaces("cust", page_size=1)) == ["cust", "cust/a", "cust/b"]
    assert len(list(fake.list_namespaces(page_size=4))) == 6


def test_stats_count_live_memories(fake):
    fake.store(["one", "two"], tags=["a", "b"], source="chat")
    fake.store(["old", "new"], key="k", tags="a")
    stats = fake.stats()
    assert (stats.total_memories, dict(stats.by_level)) == (3, {"LEVEL_FULL": 3})
    assert (dict(stats.by_tag), dict(stats.by_source)) == ({"a": 3, "b": 2}, {"chat": 2})
    assert (stats.index_kind, stats.revision, stats.entailment) == ("exact", 2, "off")
    assert stats.total_bytes > stats.total_tokens >= 3


def test_a_memory_of_another_namespace_is_not_found(fake):
    memory_id = fake.store("note", namespace="theirs").results[0].id
    with pytest.raises(NotFound):
        fake.get(memory_id)


@pytest.mark.parametrize(
    ("rpc", "request_"),
    [
        ("Get", pb.GetRequest()),
        ("Get", pb.GetRequest(id="a", key="b")),
        ("List", pb.ListRequest(page_token="junk")),
        ("List", pb.ListRequest(page_size=-1)),
        ("List", pb.ListRequest(level=9)),
        ("List", pb.ListRequest(after={"seconds": 2}, before={"seconds": 1})),
        ("ListNamespaces", pb.ListNamespacesRequest(page_token="junk")),
        ("Stats", pb.StatsRequest(namespace="n" * 257)),
    ],
)
def test_a_bad_read_is_refused(fake, rpc, request_):
    with pytest.raises(InvalidArgument):
        fake.call(rpc, request_)


def test_get_shows_every_wording_of_the_largest_memory(fake):
    wordings = ["a" * 200_000 + " " * spaces for spaces in range(5)]
    reply = fake.store(wordings)
    assert reply.total_memories == 1
    assert texts(fake.get(reply.results[0].id).sightings) == wordings
