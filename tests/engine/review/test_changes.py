"""Repeats and changed facts as agents write them, with the real models."""

import pytest

from memsvc.errors import InvalidArgument, NotFound
from tests.support import notes, texts

OLD_JOB, NEW_JOB = "I work at the brickworks", "I left the brickworks and joined a tile factory"


def put(memory, text, **fields):
    return memory.store(text, **fields).results[0]


def asked(memory, query, **fields):
    return list(memory.recall(query, min_relevance=0.3, **fields))


@pytest.fixture
def among_notes(memory):
    memory.store(notes(30))
    return memory


@pytest.mark.parametrize(
    "said",
    [
        (
            "User said never to push directly to main; always open a PR from a branch.",
            "Never push directly to main; always open a PR from a branch.",
        ),
        (
            "The shop runs on Django and is hosted in Helsinki",
            "The shop runs on Django",
            "The shop is hosted in Helsinki",
        ),
    ],
)
def test_restatements_are_one_memory(memory, said):
    assert len({put(memory, text).id for text in said}) == 1
    assert texts(memory.list()) == [said[0]]


def test_the_memory_shows_the_wording_that_says_most(memory):
    rich = "Deliveries should go to the back door of 14 Alder Row, which is where the user lives."
    assert put(memory, "Home address: 14 Alder Row").id == put(memory, rich).id
    assert texts(memory.list()) == [rich]


@pytest.mark.parametrize(
    "fields",
    [
        [{"metadata": {"speaker": "Ana"}}, {"metadata": {"speaker": "Bo"}}],
        [{}, {"keep_separate": True}],
    ],
)
def test_copies_that_were_kept_apart_are_recalled_apart(memory, fields):
    ids = {put(memory, "I am allergic to peanuts.", **each).id for each in fields}
    list(memory.consolidate())
    assert {each.id for each in memory.recall("peanut allergy")} == ids
    assert len(ids) == 2


@pytest.mark.parametrize(
    ("name", "is_linked"), [("speaker", False), ("user_id", False), ("turn", True)]
)
def test_only_metadata_that_names_an_owner_hides_a_conflict(memory, name, is_linked):
    put(memory, "I live in Lisbon", source="chat", metadata={name: "a"})
    moved = put(memory, "I live in Porto", source="chat", metadata={name: "b"})
    assert bool(moved.conflicts_with) == is_linked


@pytest.mark.parametrize("digits", ["80 m²", "CO₂", "10⁶", "①"])
def test_digits_that_are_no_decimals(memory, digits):
    put(memory, f"The flat has {digits} and costs 900 euros.")
    assert put(memory, "The rent for the apartment is 900 euros.").id


@pytest.mark.parametrize("is_known", [False, True])
def test_the_true_half_of_a_memory_does_not_renew_its_stale_half(memory, is_known):
    put(memory, "The shop runs on Django and is hosted in Helsinki")
    if is_known:
        put(memory, "The shop runs on Django")
    moved = put(memory, "The shop is now hosted in Frankfurt")
    put(memory, "The shop runs on Django")
    assert asked(memory, "Where is the shop hosted?")[0].id == moved.id


@pytest.mark.parametrize(
    ("first", "second", "is_linked"),
    [
        ("Bumped numpy to 2.1.", "Bumped numpy to 2.2.", True),
        ("Bumped numpy to 2.1.", "Bumped pandas to 2.2.", False),
        ("Bo swims on Thursdays.", "Bo swims on Friday this week only, because of a play.", False),
        (
            "Bar closing time: 23:00.",
            "Drinks are served at the bar until it closes at 11pm.",
            False,
        ),
        ("A courier is waiting at the front door.", "A courier is leaving by bicycle.", False),
        ("Updated the README.", "Updated the changelog.", False),
        ("Removed the legacy billing endpoint.", "Removed the legacy search endpoint.", False),
        ("Ticket 41 was moved to done.", "Ticket 42 was moved to review.", False),
        ("Staging now runs on port 8081.", "Production now runs on port 443.", False),
    ],
)
def test_only_a_lasting_change_of_one_thing_is_a_conflict(memory, first, second, is_linked):
    put(memory, first)
    assert bool(put(memory, second).conflicts_with) == is_linked


def test_a_wording_that_is_split_off_is_recalled_apart_for_good(memory):
    said = ["The cheques are signed by Ilse.", "Ilse signs the cheques."]
    [memory_id] = {put(memory, text).id for text in said}
    memory.split(memory_id, said[1])
    assert list(memory.consolidate())[-1].reviewed == 1
    assert sorted(texts(memory.recall("who signs the cheques"))) == sorted(said)


@pytest.mark.parametrize(
    ("old", "new", "question"),
    [
        (OLD_JOB, NEW_JOB, "Where do I work?"),
        (
            "Use pip with requirements-dev.txt to set up the dev environment.",
            "Switched to uv for the dev environment: `uv sync` replaces the old pip install.",
            "How do I set up the dev environment?",
        ),
        (
            "Ruff line length is 100 in this repo (pyproject.toml).",
            "Ruff line length is now 120.",
            "What is the line length in this repo?",
        ),
    ],
)
def test_the_later_fact_comes_first_and_the_earlier_is_marked(among_notes, old, new, question):
    earlier, later = put(among_notes, old), put(among_notes, new)
    assert (later.conflicts_with, later.related[0].text) == ([earlier.id], old)
    first, second = asked(among_notes, question)[:2]
    assert [(m.text, m.outdated_by) for m in (first, second)] == [(new, []), (old, [later.id])]


def test_a_backdated_write_is_the_earlier_one(memory):
    later = put(memory, NEW_JOB, occurred_at="2024-05-01")
    earlier = put(memory, OLD_JOB, occurred_at="2023-05-01")
    assert memory.get(earlier.id).outdated_by == [later.id]
    [then] = memory.recall("Where do I work?", as_of="2023-06-01")
    assert (then.text, then.outdated_by) == (OLD_JOB, [])


def test_the_later_comes_along_though_search_misses_it_but_not_past_a_filter(
    make_fake, store_url, monkeypatch
):
    client = make_fake(store=store_url)
    client.store([f"kiln {number} gate" for number in range(20)], keep_separate=True)
    old = put(client, "The kiln gate is open", tags="yard")
    new = put(client, "The kiln gate is not open", tags="other")
    monkeypatch.setattr("memsvc.engine.read.pipeline.DEPTH", 1)
    query = {"query": "The kiln gate is open", "max_results": 1, "recency_weight": 0}
    with client.recall(**query, explain=True) as found:
        [best] = found
    assert (best.id, list(best.explanation.signals)) == (new.id, ["conflict"])
    assert best.explanation.lent_by == old.id
    for fields in ({"tags": "yard"}, {"exclude_ids": new.id}):
        assert [(m.id, m.outdated_by) for m in client.recall(**query, **fields)] == [
            (old.id, [new.id])
        ]


@pytest.mark.parametrize("keyed", [0, 1])
def test_a_keyed_and_an_unkeyed_memory_conflict(memory, keyed):
    said = ["The API listens on port 8080", "The API listens on port 8081"]
    first, second = (put(memory, text, key="port" * (n == keyed)) for n, text in enumerate(said))
    assert second.conflicts_with == [first.id]
    assert memory.stats().total_memories == 2


def test_an_edited_text_is_judged_again(memory):
    earlier = put(memory, "The API listens on port 8080.")
    later = put(memory, "The API listens on port 8081.")
    assert memory.update(earlier.id, text="The API listens on port 80").conflicts_with == [later.id]
    assert memory.update(earlier.id, text="The docs are built with Sphinx").conflicts_with == []
    assert memory.get(later.id).conflicts_with == []


def test_a_reply_shows_the_memories_under_like_keys(memory):
    first = put(memory, "Fixing the flaky upload test", key="current_task")
    second = put(memory, "Writing the release notes", key="task.current")
    assert [(r.id, r.key, r.similar_key) for r in second.related] == [
        (first.id, "current_task", True)
    ]
    assert f"its key looks like that of memory {first.id}" in second.reason
    third = put(memory, "Reviewing the billing migration", key="current_work")
    assert {related.id for related in third.related} == {first.id, second.id}
    put(memory, "Closed", key="ticket.41")
    assert not any(related.similar_key for related in put(memory, "Open", key="ticket.42").related)


def test_a_retry_shows_no_related_text_that_was_forgotten(memory):
    earlier = put(memory, OLD_JOB)
    first = memory.store(NEW_JOB, request_id="once")
    assert memory.store(NEW_JOB, request_id="once") == first
    memory.forget(earlier.id)
    assert not memory.store(NEW_JOB, request_id="once").results[0].related


def test_open_conflicts_are_counted_and_listed_until_both_are_marked_true(make_fake, store_url):
    client = make_fake(store=store_url)
    said = ["The gate is open", "The kiln is hot", "The gate is not open"]
    one, _, other = (put(client, text).id for text in said)
    assert (client.stats().open_conflicts, texts(client.list(conflicting=True))) == (1, said[::2])
    assert client.update(one, both_true=other).conflicts_with == []
    client.update(other, text="The gate is not open.")
    assert (client.stats().open_conflicts, list(client.list(conflicting=True))) == (0, [])
    with pytest.raises(NotFound, match=r"both_true\[0\]"):
        client.update(one, both_true="0" * 16)
    with pytest.raises(InvalidArgument, match="both_true"):
        client.update(one, both_true=one)


def test_a_wrong_supersedes_is_undone(fake):
    oldest = put(fake, "Staging is in Tartu", key="staging")
    old = put(fake, "Staging is in Narva", key="staging")
    new = put(fake, "Production is in Parnu", supersedes=old.id)
    assert fake.update(new.id, reinstates=old.id).versions == []
    assert texts(fake.list()) == ["Staging is in Narva", "Production is in Parnu"]
    assert [version.id for version in fake.get(key="staging").versions] == [oldest.id]
    with pytest.raises(NotFound, match=r"reinstates\[0\]"):
        fake.update(new.id, reinstates=old.id)


def test_a_reinstated_memory_leaves_its_key_to_the_live_one(fake):
    old, new = (put(fake, town, key="depot").id for town in ("Tartu", "Narva"))
    fake.update(new, reinstates=old)
    assert [(each.id, each.key) for each in fake.list()] == [(old, ""), (new, "depot")]
