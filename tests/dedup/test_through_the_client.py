"""Dedup as a user meets it, with the real models."""

from itertools import pairwise

import pytest

from memsvc.client import Client
from memsvc.v1 import memory_pb2 as pb
from testkit.datasets import rows


def put(memory, text, **fields):
    return memory.store(text, **fields).results[0]


def texts(memories):
    return [each.text for each in memories]


def test_a_changed_number_makes_a_second_memory(memory):
    first = put(memory, "Kiln 4 fires at 1180 degrees")
    second = put(memory, "Kiln 4 fires at 1240 degrees")
    assert second.outcome == pb.OUTCOME_STORED
    assert second.conflicts_with == [first.id]
    assert "a number" in second.reason
    assert memory.stats().total_memories == 2


def test_a_denial_is_linked_and_the_latest_sighting_comes_first(memory):
    yes, no = "Ondine eats shellfish", "Ondine does not eat shellfish"
    first, second = put(memory, yes), put(memory, no)
    assert second.conflicts_with == [first.id]
    assert memory.get(first.id).conflicts_with == [second.id]
    assert texts(memory.recall("does Ondine eat shellfish")) == [no, yes]
    assert put(memory, yes).id == first.id
    assert texts(memory.recall("does Ondine eat shellfish")) == [yes, no]


def test_a_repeat_and_a_rewording_get_the_same_id(memory):
    said = ["Tobiah's bicycle is green"] * 2 + ["Tobiah has a green bicycle"]
    results = [put(memory, text) for text in said]
    assert {result.id for result in results} == {results[0].id}
    assert [result.outcome for result in results[1:]] == [pb.OUTCOME_DUPLICATE] * 2


def test_the_ends_of_a_chain_never_share_a_memory(memory):
    """Neighbouring verbs share a sense, but the first and the last do not."""
    chain = [
        f"Ilse {verb} the night shift." for verb in ("heads", "manages", "handles", "processes")
    ]
    for step, two in enumerate(pairwise(chain[:3])):
        assert memory.store(two, namespace=f"step{step}").total_memories == 1
    results = [put(memory, text) for text in chain]
    assert results[0].id != results[-1].id


def test_texts_with_one_vector_stay_apart(memory):
    shrimp, crab = "小赵对虾过敏", "小赵对蟹过敏"
    assert memory.store([shrimp, crab]).total_memories == 2
    assert texts(memory.recall("蟹"))[0] == crab


def test_a_difference_beyond_the_models_window_counts(memory):
    opening = " ".join(["The village council met and went through the usual business."] * 60)
    ferry, vet = f"{opening} The ferry leaves from pier 9", f"{opening} The vet comes on Thursday"
    first, second = put(memory, ferry), put(memory, vet)
    assert first.id != second.id
    assert next(memory.recall("where do we catch the boat")).id == first.id


def test_without_the_entailment_model_dedup_is_only_more_cautious(make_engine):
    memory = Client.over(make_engine(entailment="off"))
    said = ["The user owns a sofa.", "user owns a sofa", "The user owns a couch."]
    results = memory.store(said).results
    assert results[0].id == results[1].id != results[2].id


@pytest.mark.parametrize(
    ("label", "least", "most"), [("same", 0.88, 1), ("extends", 0.6, 1), ("differs", 0, 0)]
)
def test_the_share_of_labelled_pairs_that_merges(memory, label, least, most):
    chosen = [row for row in rows("pairs") if row["label"] == label]
    merged = 0
    for number, row in enumerate(chosen):
        two = [row["first"], row["second"]][:: -1 if number % 2 else 1]
        merged += memory.store(two, namespace=f"n{number}").total_memories == 1
        if label == "extends":
            assert row["second"] in texts(memory.list(namespace=f"n{number}"))
    assert least <= merged / len(chosen) <= most


@pytest.mark.parametrize(
    ("fact", "ending"),
    [
        (
            "The user subscribes to a meal-kit service.",
            "Meal-kit subscription: cancelled by the user.",
        ),
        ("The user pays child support.", "Child maintenance payments by the user have ended."),
        ("The user smokes.", "The user has given up smoking."),
        ("The auth service uses JWT with HS256", "We switched from HS256 to RS256 in PR #142"),
    ],
)
def test_a_text_that_ends_another_is_a_conflict_and_comes_first(memory, fact, ending):
    first, second = put(memory, fact), put(memory, ending)
    assert second.conflicts_with == [first.id]
    assert texts(memory.recall(f"{fact} {ending}")) == [ending, fact]


@pytest.mark.parametrize("step", [1, -1], ids=["forward", "backward"])
@pytest.mark.parametrize(
    "pair",
    [
        ("Ana's shift starts at 07:30.", "Ana begins work at 19:30."),
        ("The alarm is set for 6 am.", "Wake-up time: 18:00"),
        (
            "Keep the freezer at -18 degrees.",
            "The temperature setting for the freezer should be 18 degrees.",
        ),
        ("The account balance is -$40.", "There is a balance of $40 on the account."),
    ],
)
def test_another_sign_or_half_of_the_day_makes_a_second_memory(memory, pair, step):
    assert memory.store(pair[::step]).total_memories == 2


@pytest.mark.parametrize(
    ("first", "second", "question"),
    [
        (
            "The user's passport has expired.",
            "The passport belonging to the user's son is out of date.",
            "Whose passport has expired?",
        ),
        (
            "The shipping service is owned by Dmitri.",
            "The mailer service is owned by Dmitri.",
            "Who owns shipping?",
        ),
        (
            "Dmitri owns the shipping service.",
            "Dmitri owns the mailer service.",
            "Who owns shipping?",
        ),
        (
            "Logs of billing are kept for 10 days.",
            "Logs of pricing are kept for 24 days.",
            "How long are billing logs kept?",
        ),
        (
            "The user takes 5 mg of ramipril.",
            "The user takes 50 mg of sertraline.",
            "How much ramipril does the user take?",
        ),
        (
            "Exports are enabled in preview.",
            "On premium, users are able to export.",
            "Do exports work in preview?",
        ),
    ],
)
def test_siblings_are_neither_merged_nor_linked(memory, first, second, question):
    put(memory, first)
    result = put(memory, second)
    assert (result.outcome, result.conflicts_with) == (pb.OUTCOME_STORED, [])
    assert texts(memory.recall(question))[0] == first
    assert set(texts(memory.brief())) == {first, second}


def test_ten_siblings_make_no_chain_and_each_answers_its_own_question(memory):
    crops = [
        "tomatoes",
        "pears",
        "plums",
        "leeks",
        "potatoes",
        "carrots",
        "onions",
        "apples",
        "beans",
        "figs",
    ]
    notes = {crop: f"We harvested {2 + 5 * n} kg of {crop}" for n, crop in enumerate(crops)}
    for note in notes.values():
        assert not put(memory, note).conflicts_with
    for crop, note in notes.items():
        assert texts(memory.recall(f"How many kg of {crop} did we harvest?"))[0] == note
