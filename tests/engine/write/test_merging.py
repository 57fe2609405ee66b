"""Probable merges: both wordings stay in sight, and each can be found, confirmed and forgotten."""

from datetime import UTC, datetime, timedelta

import pytest

from memsvc.client import Client
from memsvc.dedup.judge import Judge, Relation, Verdict
from memsvc.text.token_estimate import estimate
from tests.support import FakeEmbedder, notes, texts

FACT = "The auth service uses JWT with RS256"
ORIGIN = "We switched from HS256 to RS256 in PR #142"
KILN, GLAZE = "The kiln is fired on Mondays", "Celadon glaze needs reduction"


@pytest.fixture
def guessing(monkeypatch):
    """Makes the judge say that each text is probably the same as the oldest memory near it."""

    def review(self, text, neighbours, *, quick=False):
        match = min((each.id for each in neighbours if each.may_merge), default=None)
        return Verdict(match, Relation.SAME if match else Relation.NEW, "probably the same")

    monkeypatch.setattr(Judge, "review", review)
    for module in ("write.neighbours", "write.linking"):
        monkeypatch.setattr(f"memsvc.engine.{module}.MIN_COSINE", -1)
    return monkeypatch


@pytest.fixture
def joined(guessing, make_fake, store_url):
    """A client whose one memory holds two unrelated facts, and its id."""
    client = make_fake(store=store_url)
    entries = [{"text": KILN, "tags": "kiln"}, {"text": GLAZE, "tags": "glaze"}]
    first, second = client.store(entries, kind="fact").results
    assert first.id == second.id
    guessing.undo()
    return client, first.id


def test_a_note_on_how_a_value_came_about_joins_its_fact(memory):
    reply = memory.store([{"text": FACT, "tags": "auth"}, {"text": ORIGIN, "tags": "history"}])
    assert (reply.stored, reply.merged) == (1, 1)
    assert "probabl" in reply.results[1].reason
    both = [f"{FACT} [{ORIGIN}]"]
    assert texts(memory.recall("How does authentication work in this project?")) == both
    assert texts(memory.brief()) == both
    memory.forget(tags="history")
    assert texts(memory.recall("RS256")) == [FACT]


def test_a_certain_repeat_folds_out_of_sight(memory):
    memory.store("This project uses React with TypeScript")
    [result] = memory.store("This project uses React with TypeScript.").results
    assert "probabl" not in result.reason
    assert [each.probable for each in memory.get(result.id).sightings] == [False, False]
    assert texts(memory.recall("React")) == ["This project uses React with TypeScript"]


def test_a_probable_wording_is_shown_and_graded(joined):
    client, memory_id = joined
    [found] = client.recall("kiln")
    assert (found.text, found.tokens) == (f"{KILN} [{GLAZE}]", estimate(f"{KILN} [{GLAZE}]"))
    got = client.get(memory_id)
    assert got.text == KILN
    assert [(each.text, each.probable) for each in got.sightings] == [(KILN, False), (GLAZE, True)]


@pytest.mark.parametrize("days", [0, 31])
def test_a_probable_wording_has_a_vector_of_its_own(joined, clock, days):
    client, memory_id = joined
    clock.advance(days=days)
    assert client.decay().summarized == bool(days)
    view = client._transport._engine.core.view("default")
    for text in (KILN, GLAZE):
        [[(number, cosine)]] = view.search.nearest(FakeEmbedder().embed_query(text).vectors, 1, 0)
        assert (f"{number:016x}", round(cosine, 2)) == (memory_id, 1)


def test_an_export_keeps_the_grade_and_the_vector(joined):
    client, _ = joined
    client.import_(client.export(), namespace="copy")
    ours, copied = (next(client.recall(GLAZE, namespace=name)) for name in ("default", "copy"))
    assert (copied.text, copied.relevance) == (ours.text, ours.relevance)


def test_confirming_makes_it_certain_and_can_be_undone(joined):
    client, memory_id = joined
    token = client.update(memory_id, confirms_merge=True, undoable=True).undo_token
    assert texts(client.recall("kiln")) == [KILN]
    client.undo(token)
    assert texts(client.recall("kiln")) == [f"{KILN} [{GLAZE}]"]


@pytest.mark.parametrize(("tag", "left"), [("kiln", GLAZE), ("glaze", KILN)])
def test_forget_by_tag_takes_only_the_words_that_came_with_it(joined, tag, left):
    client, _ = joined
    reply = client.forget(tags=tag)
    assert (reply.removed, reply.trimmed) == (0, 1)
    assert texts(client.recall("kiln glaze")) == [left]
    assert not list(client.list(tags=tag))


def test_forget_by_a_tag_of_the_whole_memory_takes_it_all(joined):
    client, memory_id = joined
    client.update(memory_id, tags=["kiln", "glaze", "studio"])
    assert client.forget(tags="studio").removed == 1


def test_a_small_budget_gets_the_wording_that_was_asked_for(joined):
    client, _ = joined
    for text in (KILN, GLAZE):
        [found] = client.recall(text, max_tokens=estimate(text) + 1)
        assert (found.text, found.shortened) == (text, True)


def test_only_the_best_and_the_newest_of_many_wordings_come(guessing, fake):
    many = notes(8)
    fake.store([KILN, GLAZE, *many])
    assert texts(fake.recall("celadon")) == [f"{KILN} [{GLAZE}] [{many[-1]}]"]
    assert texts(fake.brief()) == [f"{KILN} [{many[-1]}] [{many[-2]}]"]


def test_a_poor_match_comes_without_wordings_that_add_nothing_to_the_query(joined):
    client, _ = joined
    client.store(van := "The van gets new tyres before winter", keep_separate=True)
    assert texts(client.recall(van)) == [van, KILN]


def test_brackets_never_push_a_memory_out_of_the_briefing(joined):
    client, _ = joined
    [found] = client.brief(max_tokens=estimate(KILN) + 1)
    assert (found.text, found.shortened) == (KILN, True)


def test_a_guess_joins_no_two_kinds_that_callers_gave(guessing, fake):
    assert fake.store([{"text": KILN, "kind": "rule"}, {"text": GLAZE, "kind": "fact"}]).stored == 2


def test_a_guess_does_not_outlive_its_expiry(guessing, make_engine):
    client = Client.over(make_engine(embedder=FakeEmbedder()))
    client.store(KILN)
    assert client.store(GLAZE, expires_at=datetime.now(UTC) + timedelta(days=1)).stored == 1


def test_a_probable_link_shows_both_texts_until_it_is_confirmed(make_engine):
    client = Client.over(make_engine(entailment_seconds=0))
    terse, rich = "Home address: 14 Alder Row", "The user lives at 14 Alder Row, by the bakery."
    lesser, richer = (each.id for each in client.store([terse, rich]).results)
    list(client.consolidate())
    assert client.get(lesser).probably_same_as == [richer]
    for query in (terse, "bakery"):
        assert texts(client.recall(query, max_results=1)) == [f"{rich} [{terse}]"]
    assert texts(client.brief()) == [f"{rich} [{terse}]"]
    client.update(lesser, confirms_merge=True)
    assert texts(client.recall(terse)) == [rich]
