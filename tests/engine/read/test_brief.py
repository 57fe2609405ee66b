"""The briefing: what it holds, in which order, and within which budget."""

from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memsvc.errors import InvalidArgument
from memsvc.text.token_estimate import estimate
from tests.support import notes, texts

RULE = "Never push to main"


@pytest.fixture
def busy(make_fake, store_url, clock):
    """Months of notes, among which the oldest matter most."""
    client = make_fake(store=store_url)
    client.store(RULE, pinned=True)
    client.store([{"text": "Region is north", "key": "region"}, {"text": "Vim", "key": "editor"}])
    client.store("Region is south", key="region")
    client.store("Wedge the clay twice", kind="fact")
    assert texts(client.recall("Wedge the clay twice", max_results=1))
    client._transport._engine.core.usage.flush()
    client.store(list(notes(300)), keep_separate=True, kind="fact")
    clock.advance(days=1)
    client.store("The van broke down", kind="none")
    return client


def test_it_holds_the_pinned_the_keyed_the_used_and_the_recent_in_that_order(busy):
    found = busy.brief(max_tokens=400)
    shown = texts(found)
    assert shown[:4] == [RULE, "Vim", "Region is south", "Wedge the clay twice"]
    assert shown[-1] == "The van broke down"
    assert 250 < found.stats.token_count <= 400
    assert found.stats.returned == len(shown) == len(set(shown))
    assert texts(busy.brief(max_results=1)) == [RULE]
    assert texts(busy.brief(key_prefix="reg")) == ["Region is south"]


def test_it_is_stable_and_is_no_use_of_a_memory(busy):
    before, revision = list(busy.brief()), busy.stats().revision
    busy._transport._engine.core.usage.flush()
    assert list(busy.brief()) == before
    assert busy.stats().revision == revision
    busy.store("The van is mended", kind="none")
    after = texts(busy.brief())
    assert (after[:4], after[-1]) == (texts(before)[:4], "The van is mended")


def test_repeats_give_way_and_outdated_facts_are_marked(memory):
    memory.store("The staging API listens on port 8080", occurred_at="2025-01-01")
    memory.store("Ruff line length is 100", occurred_at="2025-01-02", pinned=True)
    memory.store("The staging API listens on port 8081", occurred_at="2025-02-01")
    memory.store("Ruff line length is 120", occurred_at="2025-02-02")
    repeats = ["This repo uses pnpm as its package manager.", "Package manager: pnpm."]
    memory.store([*repeats, *notes(16)], occurred_at="2024-01-01")
    memory.forget(each.id for each in list(memory.list())[-16:])
    list(memory.consolidate())
    found = {each.text: each for each in memory.brief()}
    assert len(found) == 5
    current = found["The staging API listens on port 8081"]
    assert found["The staging API listens on port 8080"].outdated_by == [current.id]
    assert found["Ruff line length is 100"].outdated_by == [found["Ruff line length is 120"].id]
    then = texts(memory.brief(as_of="2025-01-15", after="2025-01-01"))
    assert then == ["Ruff line length is 100", "The staging API listens on port 8080"]


def test_a_long_memory_gives_its_opening(fake):
    fake.store(" ".join(f"Step {n} is to fire the kiln." for n in range(3000)))
    [memory] = fake.brief()
    assert memory.shortened
    assert memory.text.startswith("Step 0 is")
    assert memory.text.endswith("kiln.")


def test_an_empty_briefing_says_why(fake):
    assert "holds no memories" in fake.brief().stats.note
    fake.store("The kiln is gas-fired and stands in the yard")
    assert "filters" in fake.brief(tags="none").stats.note
    assert "max_tokens" in fake.brief(max_tokens=2).stats.note
    with pytest.raises(InvalidArgument, match="max_tokens"):
        fake.brief(max_tokens=-1)


def test_the_budget_is_a_hard_cap(fake):
    fake.store(list(notes(60)))
    fake.store([{"text": text * 9, "key": str(n)} for n, text in enumerate(notes(20))])
    fake.store([text * 30 for text in notes(3)], pinned=True)

    @settings(max_examples=60, deadline=None, derandomize=True)
    @given(st.integers(1, 6000), st.integers(0, 40), st.integers(0, 30))
    def check(budget, overhead, most):
        found = fake.brief(max_tokens=budget, overhead_per_memory=overhead, max_results=most)
        shown = texts(found)
        assert sum(estimate(text) + overhead for text in shown) == found.stats.token_count <= budget
        assert len(shown) <= (most or budget)

    check()


def test_long_memories_crowd_out_no_short_ones(fake):
    fake.store(RULE, pinned=True)
    fake.store(" ".join(f"Rule {n} is to indent by four." for n in range(600)), pinned=True)
    assert texts(fake.brief())[0] == RULE
    fake.store("The van is blue", namespace="reports")
    fake.store([" ".join(notes(7, seed)) for seed in range(10)], namespace="reports")
    assert texts(fake.brief(max_tokens=100, namespace="reports")) == ["The van is blue"]


def test_a_new_memory_seldom_changes_what_comes_before_it(fake):
    fake.store(notes(150), keep_separate=True, kind="fact")
    briefings = []
    for text in notes(20, seed=1):
        fake.store(text, keep_separate=True, kind="fact")
        briefings.append(texts(fake.brief()))
    assert sum(old[:30] == new[:30] for old, new in pairwise(briefings)) >= 6


def test_a_bare_answer_comes_with_its_question_or_not_at_all(fake):
    fake.store(["Any allergies?", {"text": "Yes, peanuts.", "tags": "food"}])
    assert texts(fake.brief()) == ["Any allergies?", "Yes, peanuts."]
    assert not texts(fake.brief(tags="food"))


def test_a_fact_whose_successor_the_filters_exclude_comes_marked(memory):
    memory.store("The API listens on port 8080", key="port", occurred_at="2025-01-01")
    memory.store("The API listens on port 8081")
    [found] = memory.brief(key_prefix="po")
    assert found.outdated_by


def test_a_link_hides_neither_a_stored_fact_behind_talk_nor_a_memory_of_several_facts(memory):
    old = ["The staging API listens on port 8080", "Ruff line length is 100. Use Alembic too."]
    memory.store(old, occurred_at="2025-01-01", kind="fact")
    memory.remember({"role": "user", "content": "The staging API listens on port 8081"})
    memory.store("Ruff line length is 120. Use Alembic too.", kind="fact")
    assert [bool(each.outdated_by) for each in memory.brief()] == [False, False, True, True]


def test_a_terse_captured_fact_is_briefed_and_a_passing_order_is_not(fake):
    said = ["Allergic to peanuts", "run the tests", "undo that"]
    fake.remember([{"role": "user", "content": each} for each in said])
    assert texts(fake.brief()) == said[:1]


def test_short_notes_fill_the_room_and_the_rest_are_counted(fake):
    fake.store([f"Bay {n}" for n in range(400)], kind="fact", keep_separate=True)
    found = fake.brief(max_tokens=600)
    assert len(texts(found)) + found.stats.did_not_fit == 400
    assert found.stats.token_count > 0.7 * 600


def test_a_doubtful_statement_is_left_to_a_recall(memory, monkeypatch):
    def briefed(text, confidence):
        monkeypatch.setattr("memsvc.capture.classifier._probability", lambda *_: confidence)
        memory.remember([{"role": "user", "content": text}])
        assert [text] == texts(memory.recall(text, kinds=["rule", "fact", "user"], max_results=1))
        return text in texts(memory.brief())

    assert not briefed("The kiln is fired on Fridays.", 0.4)
    assert briefed("The ferry leaves at noon.", 0.6)
