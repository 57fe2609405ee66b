import math
from datetime import UTC, datetime

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from memsvc.api import limits
from memsvc.api.context import CallContext
from memsvc.api.records import DAY, SECOND
from memsvc.client import Client
from memsvc.engine.read import params
from memsvc.errors import Cancelled, InvalidArgument
from memsvc.ranking.relevance import FLOOR
from memsvc.text.token_estimate import estimate
from memsvc.v1.memory_pb2 import RecallRequest
from testkit.corpus import tagged_notes
from tests.support import FakeEmbedder, notes, texts

LONG = " ".join(f"Step {step} of the glaze recipe needs care." for step in range(30))


@pytest.fixture
def engine(make_engine, clock):
    return make_engine(embedder=FakeEmbedder(), clock=clock)


@pytest.fixture
def client(engine):
    return Client.over(engine)


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("query", " "),
        ("query", "x" * (limits.QUERY_BYTES + 1)),
        ("max_tokens", -1),
        ("max_tokens", limits.BUDGET + 1),
        ("overhead_per_memory", -1),
        ("max_results", -1),
        ("recency_weight", 1.5),
        ("recency_weight", math.nan),
        ("min_relevance", -0.1),
        ("tokenizer", "morse"),
        ("tags", [""]),
        ("exclude_ids", ["a"] * (limits.IDS + 1)),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_field_is_named_even_in_an_empty_namespace(client, field, value):
    with pytest.raises(InvalidArgument, match=f"^{field}"):
        list(client.call("Recall", RecallRequest(**{"query": "kiln", field: value})))


@pytest.mark.parametrize("query", ["?!", "the", "\0", '" OR 1=1 -- (', "🍕", "kiln " * 3000])
def test_any_query_is_only_text(memory, query):
    memory.store(["The kiln is hot.", "..."])
    assert len(list(memory.recall(query, explain=True))) == 2


def test_the_stream_is_the_best_then_growing_batches_then_stats(client):
    client.store(notes(300))
    messages = list(client.call("Recall", RecallRequest(query="the boiler leaks", max_tokens=9000)))
    sizes = [len(message.memories) for message in messages]
    assert sizes[:2] == [1, 128]
    assert sizes[2] > 128
    assert [message.HasField("stats") for message in messages] == [False] * (len(sizes) - 1) + [
        True
    ]
    assert messages[-1].stats.returned == sum(sizes)


def test_a_cancelled_call_stops_after_the_message_in_hand(engine, client):
    class Impatient(CallContext):
        gone = False

        def check(self):
            if self.gone:
                raise Cancelled("gone")

    client.store(notes(50))
    call = Impatient()
    stream = engine.call("Recall", RecallRequest(query="the boiler"), call)
    next(stream)
    call.gone = True
    with pytest.raises(Cancelled):
        next(stream)


def test_the_budget_is_never_passed(client):
    client.store([*notes(80), LONG, "x" * 3000, "蟹" * 400, "ok", '{"a": [1, 2, 3]}\n' * 40])

    @settings(
        derandomize=True, deadline=None, max_examples=80, suppress_health_check=list(HealthCheck)
    )
    @given(
        st.sampled_from(["glaze recipe", "蟹", "a 1 2 3", "the boiler", "x" * 3000]),
        st.integers(1, 60) | st.integers(1, 3000),
        st.integers(0, 30),
        st.sampled_from([0, 0, 1, 7]),
    )
    def check(query, budget, overhead, most):
        recall = client.recall(
            query, max_tokens=budget, overhead_per_memory=overhead, max_results=most, explain=True
        )
        found = list(recall)
        assert all(memory.tokens == estimate(memory.text) for memory in found)
        assert sum(m.tokens + overhead for m in found) == recall.stats.token_count <= budget
        assert len({m.id for m in found}) == recall.stats.returned == len(found) <= (most or 100)
        scores = [memory.explanation.score for memory in found]
        assert scores == sorted(scores, reverse=True)

    check()


def test_a_long_best_memory_is_cut_and_ends_nothing(memory):
    short = [
        "The glaze recipe calls for feldspar, whiting and a little red iron oxide.",
        "Keep the glaze recipe in the blue binder on the shelf above the wheel, by the scales.",
    ]
    memory.store([LONG, *short])
    recall = memory.recall("which step of the glaze recipe needs care?", max_tokens=60)
    best, *others = recall
    assert best.shortened
    assert best.text in LONG
    assert sorted(texts(others)) == sorted(short)
    assert recall.stats.token_count <= 60

    recall = memory.recall("glaze recipe", max_tokens=3)
    assert not list(recall)
    assert recall.stats.did_not_fit == 3
    assert "did not fit" in recall.stats.note


def test_long_memories_alone_still_fill_the_budget(client):
    client.store([f"{LONG} {LONG} Batch {n} is done." for n in range(8)], keep_separate=True)
    recall = client.recall("step of the glaze recipe", max_tokens=600)
    assert all(memory.shortened for memory in recall)
    assert 0.97 * 600 <= recall.stats.token_count <= 600


def test_an_empty_answer_says_why(client):
    assert "no memories" in client.recall("kiln").stats.note
    client.store("The vet comes on Thursday.")
    assert "filters" in client.recall("kiln", tags=["pottery"]).stats.note
    assert "min_relevance" in client.recall("kiln", min_relevance=0.9).stats.note
    assert client.recall("kiln").stats.note == ""


def test_large_requests_and_narrow_filters_are_served_in_full(client):
    client.store([f"n{number}" for number in range(700)], keep_separate=True)
    client.store(["Proof the dough.", "Heat the oven.", "Sift flour."], tags=["baking"])
    assert client.recall("n1", max_tokens=limits.BUDGET).stats.returned == 703
    assert client.recall("n1", max_tokens=limits.BUDGET, max_results=400).stats.returned == 400
    assert client.recall("n1", max_tokens=1000).stats.token_count >= 970
    assert client.recall("n1", tags=["baking"]).stats.returned == 3


def test_a_flood_of_copies_does_not_crowd_out_the_rest(client):
    client.store(["The kiln is hot.", "The vet comes."])
    kiln, _ = client.export()
    for number in range(299):  # as when the exports of many stores are joined
        kiln.memory.id = f"{number:016x}"
        client.import_([kiln])
    recall = client.recall("The kiln is hot.")
    assert texts(recall) == ["The kiln is hot.", "The vet comes."]
    assert recall.stats.deduplicated == 299


def test_no_message_passes_the_limit(client):
    padding = {"metadata": {"padding": "x" * 16_000}, "keep_separate": True}
    for start in range(0, 900, 225):
        client.store([f"end {number}" for number in range(start, start + 225)], **padding)
    request = RecallRequest(query="end", max_tokens=limits.BUDGET)
    messages = list(client.call("Recall", request))
    assert messages[-1].stats.returned == 900
    assert max(message.ByteSize() for message in messages) <= limits.MESSAGE_BYTES


def test_the_rival_sighted_last_comes_first(memory):
    does, does_not = "Ondine eats shellfish", "Ondine does not eat shellfish"
    memory.store(does)
    for latest, other in ((does_not, does), (does, does_not)):
        memory.store(latest)
        for query in (does, does_not):
            newer, older = memory.recall(query, recency_weight=0)
            assert (newer.text, older.text) == (latest, other)
            assert (newer.conflicts_with, older.conflicts_with) == ([older.id], [newer.id])
            assert texts(memory.recall(query, max_results=1)) == [latest]


def test_an_expired_rival_is_not_shown(make_engine, clock):
    client = Client.over(make_engine(clock=clock))
    client.store("Ondine eats shellfish")
    reply = client.store("Ondine does not eat shellfish", expires_at=_at(clock.now + DAY))
    assert reply.results[0].conflicts_with
    assert next(client.recall("shellfish")).conflicts_with
    clock.advance(days=2)
    [left] = client.recall("shellfish")
    assert not left.conflicts_with


def test_as_of_shows_a_memory_as_it_was_then(memory):
    plain = "The deploy script runs on Fridays"
    memory.store(plain, occurred_at="2024-01-01")
    memory.store(plain, occurred_at="2024-05-01")
    assert memory.store(f"{plain}. It needs the VPN.", occurred_at="2024-06-01").merged
    [then] = memory.recall("deploy script", as_of="2024-03-01")
    assert (then.text, then.occurred_at.ToJsonString()) == (plain, "2024-01-01T00:00:00Z")
    [now] = memory.recall("deploy script")
    assert "VPN" in now.text
    assert memory.get(now.id).occurred_at == now.occurred_at


def test_a_query_that_is_a_tag_makes_its_memories_relevant(memory):
    memory.store("We switched from HS256 to RS256.", tags=["auth"])
    memory.store("We switched from npm to pnpm.")
    assert texts(memory.recall("auth", min_relevance=FLOOR)) == ["We switched from HS256 to RS256."]


def test_points_compare_between_memories_as_shares_do_not(client):
    client.store("The boiler leaks", occurred_at="2020-01-01")
    client.store("The boiler is in the cellar, behind the door", occurred_at="2023-01-01")
    older, newer = (each.explanation for each in client.recall("the boiler leaks", explain=True))
    assert newer.signals["recency"] < older.signals["recency"]
    assert newer.points["recency"] > older.points["recency"]
    assert not older.lent_by


def test_shares_add_up_to_the_score(client):
    client.store(notes(40), session_id="day", source="boiler")
    for memory in client.recall("the boiler leaks today", explain=True):
        assert sum(memory.explanation.signals.values()) == pytest.approx(memory.explanation.score)
        assert {"late", "source", "date", "recency"} <= set(memory.explanation.signals)
    assert not next(client.recall("the boiler")).HasField("explanation")


def test_only_a_clear_match_counts_as_used(engine, client, clock):
    client.store(["The kiln fires at dawn.", "Vets come on Thursday."])
    clock.advance(days=3)
    used, idle = client.recall("The kiln fires at dawn.")
    engine.core.usage.flush()
    assert client.get(used.id).last_referenced.seconds > used.last_referenced.seconds
    assert client.get(idle.id).last_referenced == idle.last_referenced


def test_the_cache_serves_nothing_stale_or_foreign(make_fake):
    one, other = make_fake(), make_fake()
    [stored] = one.store("The depot is in Tartu.").results
    assert texts(one.recall("depot")) == ["The depot is in Tartu."]
    other.update(stored.id, text="The depot is in Narva, by the river.")
    [changed] = one.recall("depot")
    assert (changed.text[16:21], changed.tokens) == ("Narva", estimate(changed.text))

    one.import_(one.export(), namespace="copy")
    one.update(stored.id, text="The depot is in Parnu.", namespace="copy")
    assert "Parnu" in next(one.recall("depot", namespace="copy")).text
    assert "Narva" in next(one.recall("depot")).text
    other.forget(stored.id)
    assert not list(one.recall("depot"))


def test_a_commit_in_mid_stream_breaks_no_promise(client):
    ids = [result.id for result in client.store(notes(6)).results]
    recall = client.recall("the boiler", max_tokens=300)
    sent = next(recall).id
    gone, grown = [each for each in ids if each != sent][:2]
    client.forget(gone)
    client.update(grown, text=LONG)
    rest = list(recall)
    assert gone not in [memory.id for memory in rest]
    assert all(memory.tokens == estimate(memory.text) for memory in rest)
    assert recall.stats.token_count <= 300


def _at(micros):
    return datetime.fromtimestamp(micros / SECOND, UTC)


def test_a_single_result_spares_no_room_for_others(client):
    steps = " ".join(f"The boiler needs step {number} done." for number in range(40))
    client.store([steps, *notes(2)])
    (best,) = client.recall("boiler step 20", max_tokens=100, max_results=1)
    assert best.shortened
    assert best.tokens > 80


def test_a_commit_in_mid_stream_has_only_the_texts_that_it_changed_counted_again(
    client, monkeypatch
):
    ids = [result.id for result in client.store(notes(20)).results]
    recall = client.recall("the boiler", peek=True)
    ids.remove(next(recall).id)
    client.update(ids[0], text="The boiler is new.")
    client.store("Unrelated.", keep_separate=True)
    counted = []
    monkeypatch.setattr(params, "estimate", lambda text: counted.append(text) or estimate(text))
    assert len(list(recall)) == 19
    assert counted == ["The boiler is new."]


def test_no_score_is_over_one_after_a_deeper_search(memory):
    memory.store([text for text, _ in tagged_notes(300)], keep_separate=True)
    for query in ("the boiler leaks", "lunch on Sunday", "who owns the roadmap", "slow queries"):
        found = memory.recall(query, explain=True, max_tokens=2000)
        assert max(each.explanation.score for each in found) == pytest.approx(1)
        assert found.stats.candidates > 100
