"""The filters on labels and metadata, in every RPC that has them and on every backend."""

from datetime import date

import pytest

from memsvc.client import Client
from memsvc.errors import InvalidArgument
from tests.support import FakeEmbedder, notes, texts

ENTRIES = [
    {"text": "a", "tags": ["x", "y"], "key": "user.editor", "metadata": {"n": 2, "ok": True}},
    {"text": "b", "tags": ["x"], "key": "user.名前", "metadata": {"n": 10.0}, "pinned": True},
    {"text": "c", "tags": ["y"], "key": "users", "metadata": {"n": -0.5, "due": "2025-03-09"}},
    {"text": "d", "metadata": {"n": "many", "due": "2025-03-09T23:30:00-02:00"}},
    {"text": "e", "metadata": {"n": "2025-03-09", "due": "2025-03-09T14:00:00Z"}},
]
CASES = [
    ({"all_tags": ["x", "y"]}, "a"),
    ({"exclude_tags": ["x", "filler"]}, "cde"),
    ({"tags": ["x", "y"], "exclude_tags": ["y"]}, "b"),
    ({"key_prefix": "user."}, "ab"),
    ({"key_prefix": "user.名"}, "b"),
    ({"key_prefix": "users"}, "c"),
    ({"pinned": True}, "b"),
    ({"pinned": False, "tags": ["x"]}, "a"),
    ({"metadata": {"ok": True, "n": 2.0}}, "a"),
    ({"metadata_ranges": {"n": {"gte": 2}}}, "ab"),
    ({"metadata_ranges": {"n": {"gt": 2}}}, "b"),
    ({"metadata_ranges": {"n": {"lt": 10, "gte": "-0.5"}}}, "ac"),
    ({"metadata_ranges": {"n": {"lte": 0}, "due": {"gte": date(2025, 3, 9)}}}, "c"),
    ({"metadata_ranges": {"due": {"lte": "2025-03-09"}}}, "ce"),
    ({"metadata_ranges": {"due": {"gt": "2025-03-09"}}}, "d"),
    ({"metadata_ranges": {"due": {"lt": "2025-03-09T14:00:00Z"}}}, "c"),
    ({"metadata_ranges": {"absent": {"gt": 0}}}, ""),
]


def test_each_filter_holds_in_every_rpc_before_the_cut(make_fake, store_url):
    client = make_fake(store=store_url)
    client.store(ENTRIES)
    client.store([f"kiln {text}" for text in notes(150)], tags="filler", keep_separate=True)
    for filters, expected in CASES:
        for found in (
            client.list(**filters),
            client.brief(**filters),
            client.recall("kiln", max_results=3, **filters),
        ):
            assert "".join(sorted(texts(found))) == expected, filters
        assert client.forget(dry_run=True, **filters).removed == len(expected), filters
    assert texts(client.list(keyed=True)) == ["a", "b", "c"]

    [memory] = client.list(pinned=True)
    client.update(memory.id, pinned=False, metadata={"n": 1})
    assert texts(client.list(metadata_ranges={"n": {"gte": 2}})) == ["a"]
    assert not texts(client.list(pinned=True))


def test_ranges_hold_after_a_restart_from_a_saved_index(make_engine, tmp_path):
    with make_engine(embedder=FakeEmbedder(), snapshot_from=1) as engine:
        Client.over(engine).store(ENTRIES)
    assert list((tmp_path / "store").rglob("*.index"))
    client = Client.over(make_engine(embedder=FakeEmbedder(), snapshot_from=1))
    assert texts(client.list(metadata_ranges={"n": {"gt": 2}})) == ["b"]


@pytest.mark.parametrize(
    ("filters", "message"),
    [
        ({"metadata_ranges": {"n": {}}}, "give gt, gte, lt or lte"),
        ({"metadata_ranges": {"n": {"gt": "soon"}}}, r"\['n'\].gt: is no number"),
        ({"metadata_ranges": {"n": {"gt": 1, "lt": "2025-01-01"}}}, "all numbers or as all dates"),
        ({"metadata_ranges": {"n": {"gt": 5, "lt": 1}}}, "no value between them"),
        ({"metadata_ranges": {"n": {"min": 1}}}, "no such field"),
        ({"metadata": {"n": float("nan")}}, "must be a string"),
        ({"metadata_ranges": {}, "tags": "x"}, "the filter is empty"),
        ({"key_prefix": "", "tags": "x"}, "the filter is empty"),
        ({"exclude_tags": [], "tags": "x"}, "the filter is empty"),
    ],
)
def test_a_bad_filter_forgets_nothing(fake, filters, message):
    fake.store(ENTRIES)
    with pytest.raises(InvalidArgument, match=message):
        fake.forget(**filters)
    assert fake.stats().total_memories == len(ENTRIES)
