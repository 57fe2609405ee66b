"""The write path: outcomes, sightings, keys and lifetimes. The judge has its own tests."""

from datetime import UTC, datetime, timedelta
from itertools import permutations

import pytest

from memsvc.api import limits
from memsvc.errors import FailedPrecondition, InvalidArgument, NotFound
from memsvc.storage.base import Table
from memsvc.v1 import memory_pb2 as pb
from tests.support import FakeEmbedder, texts

PLAIN = "The deploy script runs on Fridays"
RICHER = "The deploy script runs on Fridays. It needs the VPN."
SOON, LATER = datetime(2090, 1, 1, tzinfo=UTC), datetime(2095, 1, 1, tzinfo=UTC)


def outcomes(reply):
    return [pb.Outcome.Name(result.outcome).removeprefix("OUTCOME_") for result in reply.results]


def test_a_repeat_adds_a_sighting_and_its_tags(fake):
    first = fake.store(PLAIN, source="ci", tags="ops", session_id="a")
    again = fake.store(PLAIN, source="chat", tags="release", session_id="b")
    assert (outcomes(again), again.stored, again.merged) == (["DUPLICATE"], 0, 1)
    assert (again.results[0].id, again.total_memories) == (first.results[0].id, 1)
    memory = fake.get(first.results[0].id)
    assert list(memory.tags) == ["ops", "release"]
    assert [(s.source, s.session_id) for s in memory.sightings] == [("ci", "a"), ("chat", "b")]
    assert texts(fake.list(source="chat", session_id="b")) == [PLAIN]
    assert fake.stats().writes_folded == 1


def test_a_request_is_deduplicated_within_itself(memory):
    reply = memory.store([PLAIN, "Lunch is at noon", PLAIN, RICHER])
    assert outcomes(reply) == ["STORED", "STORED", "DUPLICATE", "MERGED"]
    assert texts(memory.list()) == [RICHER, "Lunch is at noon"]


def test_richer_text_keeps_the_id_and_the_old_words(memory):
    memory_id = memory.store(PLAIN).results[0].id
    assert memory.store(RICHER).results[0].id == memory_id
    assert outcomes(memory.store(PLAIN)) == ["DUPLICATE"]
    shown = memory.get(memory_id)
    assert (shown.text, texts(shown.versions)) == (RICHER, [PLAIN])


@pytest.mark.parametrize(
    "second", [{"metadata": {"team": "red"}}, {"key": "deploy"}, {"keep_separate": True}]
)
def test_what_is_set_apart_does_not_merge(memory, second):
    memory.store(PLAIN)
    assert outcomes(memory.store(PLAIN, **second)) == ["STORED"]
    assert memory.stats().total_memories == 2


def test_a_duplicate_gives_the_longer_life(fake):
    memory_id = fake.store(PLAIN, expires_at=SOON).results[0].id
    fake.store(PLAIN, expires_at=LATER, pinned=True)
    fake.store(PLAIN, expires_at=SOON)
    shown = fake.get(memory_id)
    assert (shown.expires_at.ToDatetime(UTC), shown.pinned) == (LATER, True)
    fake.store(PLAIN)
    assert not fake.get(memory_id).HasField("expires_at")


@pytest.mark.parametrize(("first", "second"), [({}, {"expires_at": SOON}), ({"pinned": True}, {})])
def test_shorter_lived_text_does_not_enrich(memory, first, second):
    memory.store(PLAIN, **first)
    assert outcomes(memory.store(RICHER, **second)) == ["STORED"]


def test_a_lesser_wording_does_not_keep_expiring_details_alive(memory):
    memory.store(RICHER, expires_at=SOON)
    assert outcomes(memory.store(PLAIN)) == ["STORED"]


def test_an_expired_memory_leaves_every_read_and_absorbs_nothing(fake, clock):
    end = datetime.fromtimestamp(clock.now / 1e6, UTC) + timedelta(hours=1)
    memory_id = fake.store(PLAIN, expires_at=end).results[0].id
    assert texts(fake.recall("deploy")) == [PLAIN]
    clock.advance(days=1)
    assert texts(fake.recall("deploy")) == texts(fake.list()) == list(fake.export()) == []
    assert fake.stats().total_memories == 0
    with pytest.raises(NotFound):
        fake.get(memory_id)
    assert outcomes(fake.store(PLAIN)) == ["STORED"]


def test_a_key_holds_one_value_and_its_history(fake):
    for month, town in enumerate(["Tartu", "Parnu", "Narva"], 1):
        reply = fake.store(f"The depot is in {town}", key="depot", occurred_at=f"2024-0{month}-01")
    assert (outcomes(reply), reply.stored, reply.total_memories) == (["REPLACED"], 1, 1)
    assert texts(fake.recall("depot")) == ["The depot is in Narva"]
    assert texts(fake.recall("depot", as_of="2024-02-15")) == ["The depot is in Parnu"]
    assert texts(fake.recall("depot", as_of="2023-02-15")) == []
    assert texts(fake.get(key="depot").versions) == [
        "The depot is in Parnu",
        "The depot is in Tartu",
    ]


def test_an_earlier_value_goes_straight_into_its_place_in_history(fake):
    for month, town in [(1, "Tartu"), (5, "Narva"), (3, "Parnu"), (2, "Valga")]:
        fake.store(f"depot {town}", key="depot", occurred_at=f"2024-0{month}-01")
    seen = [texts(fake.recall("depot", as_of=f"2024-0{month}-15")) for month in range(1, 6)]
    assert seen == [[f"depot {town}"] for town in ("Tartu", "Valga", "Parnu", "Parnu", "Narva")]
    assert texts(fake.get(key="depot").versions) == ["depot Parnu", "depot Valga", "depot Tartu"]


def test_only_the_very_same_text_repeats_a_key(fake):
    values = ["secret", "secret", "Secret", "secret"]
    reply = fake.store(values, key="word")
    assert outcomes(reply) == ["STORED", "DUPLICATE", "REPLACED", "REPLACED"]
    assert (fake.get(key="word").text, reply.total_memories) == ("secret", 1)


def test_an_undated_value_wins_even_if_this_clock_is_behind(fake, clock):
    fake.store("old", key="k")
    clock.advance(seconds=-30)
    fake.store("new", key="k")
    assert fake.get(key="k").text == "new"


def test_supersedes_retires_what_it_names(fake):
    old = fake.store(["Standup is at nine", "Standup is in room two"]).results
    reply = fake.store("No more standups", supersedes=[each.id for each in old])
    assert (outcomes(reply), texts(fake.list())) == (["REPLACED"], ["No more standups"])
    assert fake.get(old[0].id).replaced_by == reply.results[0].id
    assert outcomes(fake.store("Standup is at nine")) == ["STORED"]
    with pytest.raises(FailedPrecondition, match=reply.results[0].id):
        fake.store("Standups are back", supersedes=old[0].id)


def test_a_request_is_all_or_nothing(fake):
    with pytest.raises(NotFound, match=r"entries\[1\].supersedes\[0\]"):
        fake.store(["fine", {"text": "not fine", "supersedes": ["0123456789abcdef"]}])
    assert fake.stats().total_memories == 0


def test_many_rewrites_of_one_key_leave_the_store_flat(make_engine, make_fake, tmp_path):
    fake = make_fake(min_log_entries=200)

    def size_after(rewrites):
        for number in rewrites:
            fake.store(f"the counter stands at {number:06}", key="counter")
        return (tmp_path / "store" / "data.mdb").stat().st_size

    before = size_after(range(300))
    assert size_after(range(300, 900)) <= before * 1.15
    assert len(fake.get(key="counter").versions) == limits.HISTORY
    kept = make_engine(embedder=FakeEmbedder()).storage
    assert len(kept.scan("default", Table.VECTORS, b"", 1000)) == limits.HISTORY + 1


def test_past_its_bounds_a_memory_takes_no_more(fake, monkeypatch):
    monkeypatch.setattr(limits, "SIGHTINGS", 3)
    ids = [fake.store(PLAIN, session_id=f"s{n}").results[0].id for n in range(5)]
    assert ids == [ids[0]] * 3 + [ids[3]] * 2
    assert ids[0] != ids[3]
    assert all(len(list(fake.list(session_id=f"s{n}"))) == 1 for n in range(5))


@pytest.mark.parametrize(
    ("field", "entry"),
    [
        ("text", {"text": " \n"}),
        ("text", {"text": "é" * 131_073}),
        ("source", {"source": "s" * 257}),
        ("key", {"key": "k" * 257}),
        ("tags", {"tags": [str(number) for number in range(65)]}),
        (r"tags\[1\]", {"tags": ["fine", ""]}),
        ("metadata", {"metadata": {"k": "v" * 16_384}}),
        ("occurred_at", {"occurred_at": {"seconds": 2**60}}),
        ("expires_at", {"expires_at": {"nanos": -1}}),
    ],
)
def test_a_bad_entry_is_named_and_nothing_is_written(fake, field, entry):
    entries = [pb.Entry(text="fine"), pb.Entry(**{"text": "also fine"} | entry)]
    with pytest.raises(InvalidArgument, match=rf"entries\[1\]\.{field}: "):
        fake.call("Store", pb.StoreRequest(entries=entries))
    assert fake.stats().revision == 0


@pytest.mark.parametrize("count", [0, 1001])
def test_a_request_has_from_one_to_a_thousand_entries(fake, count):
    with pytest.raises(InvalidArgument, match="entries: "):
        fake.store([f"note {number}" for number in range(count)])


def test_a_namespace_can_be_required(make_fake):
    with pytest.raises(InvalidArgument, match="namespace: "):
        make_fake(require_namespace=True).store(PLAIN)


def test_an_entry_that_has_already_expired_says_so(fake):
    assert "has passed" in fake.store(PLAIN, expires_at="2001-01-01").results[0].reason


def test_the_tags_of_known_sightings_do_not_grow_a_record_past_its_bound(fake, monkeypatch):
    monkeypatch.setattr(limits, "RECORD_BYTES", 20_000)
    entries = [{"text": PLAIN, "source": f"agent {number}"} for number in range(50)]
    fake.store(entries)
    fake.store(entries, tags=[f"{number:0100}" for number in range(64)])
    assert max(item.memory.ByteSize() for item in fake.export()) < 40_000
    assert sum(s.count for m in fake.list() for s in fake.get(m.id).sightings) == 100


def test_all_that_one_entry_supersedes_stays_in_history(fake):
    fake.store([f"depot {number}" for number in range(10)], key="depot")
    olds = fake.store([f"task {n} is open" for n in range(limits.SUPERSEDES)]).results
    holder = fake.get(key="depot").id
    fake.store("All is done", key="depot", supersedes=[each.id for each in olds])
    versions = {version.id for version in fake.get(key="depot").versions}
    assert versions == {holder, *(each.id for each in olds)}


@pytest.mark.parametrize("order", list(permutations(range(4))))
def test_as_of_gives_one_value_of_a_key_in_whatever_order_they_were_told(fake, order):
    towns = ["Tartu", "Parnu", "Tartu", "Narva"]
    for at in order:
        fake.store(f"depot {towns[at]}", key="depot", occurred_at=f"2024-0{at + 1}-01")
    seen = [texts(fake.recall("depot", as_of=f"2024-0{month}-15")) for month in range(1, 5)]
    assert seen == [[f"depot {town}"] for town in towns]
    assert texts(fake.get(key="depot").versions) == ["depot Tartu", "depot Parnu", "depot Tartu"]


def test_a_value_older_than_a_full_history_says_that_it_is_not_kept(fake):
    fake.store([f"depot {number}" for number in range(limits.HISTORY + 1)], key="depot")
    assert "not kept" in fake.store("none", key="depot", occurred_at="2001-01-01").results[0].reason


def test_keys_that_repeat_a_letter_hundreds_of_times_are_not_matched_in_order(fake, monkeypatch):
    """That is cubic, and took minutes for a request."""
    monkeypatch.setattr("memsvc.engine.write.related.SequenceMatcher", None)
    fake.store("a kiln", key="k-" + "a" * 190)
    [result] = fake.store("a shed", key="k-" + "ab" * 95).results
    assert [each.similar_key for each in result.related] == [False]
