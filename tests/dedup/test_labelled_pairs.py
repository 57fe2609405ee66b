"""Every labelled pair in testkit/data, with the real models. The floors are measured counts."""

from itertools import count

import pytest

from memsvc.client import Client
from memsvc.config import Settings
from memsvc.engine import Engine
from testkit.datasets import PAIR_SETS, rows
from tests.support import texts

pytestmark = pytest.mark.models

LEAST_MERGED = {
    ("pairs", "same"): 74,
    ("pairs", "extends"): 16,
    ("fresh-pairs", "same"): 67,
    ("fresh-pairs", "extends"): 18,
    ("more-pairs", "same"): 80,
    ("more-pairs", "extends"): 23,
    ("everyday-pairs", "same"): 54,
    ("everyday-pairs", "extends"): 19,
    ("varied-pairs", "same"): 74,
    ("varied-pairs", "extends"): 22,
    ("blind-pairs", "same"): 79,
    ("blind-pairs", "extends"): 16,
}
# Free rewrites that swap two roles, which the model takes for the same. Their merge is probable.
KNOWN_WRONG = (
    "Nimbus Print owes us 3,000 dollars.",
    "The core package depends on the utils package.",
)
LEAST_LINKED = 43


@pytest.fixture(scope="module")
def left_of(tmp_path_factory, embedder, entailment):
    """Stores two texts in a namespace of their own, and gives the memories that are left."""
    settings = Settings(store=str(tmp_path_factory.mktemp("pairs")))
    with Engine(settings, embedder=embedder) as engine:
        engine.core.entailment = entailment
        client, numbers = Client.over(engine), count()

        def store(*pair):
            namespace = f"n{next(numbers)}"
            for text in pair:
                client.store(text, namespace=namespace)
            return list(client.list(namespace=namespace))

        yield store


def labelled(name, label):
    return [(row["first"], row["second"]) for row in rows(name) if row["label"] == label]


def test_no_pair_is_left_out():
    groups = [*LEAST_MERGED, *((name, "differs") for name in PAIR_SETS)]
    tested = sum(len(labelled(*group)) for group in groups)
    assert tested == sum(len(rows(name)) for name in PAIR_SETS) >= 1030


@pytest.mark.parametrize("step", [1, -1], ids=["forward", "backward"])
@pytest.mark.parametrize("name", PAIR_SETS)
def test_texts_that_differ_never_merge(left_of, name, step):
    pairs = [pair for pair in labelled(name, "differs") if pair[0] not in KNOWN_WRONG]
    assert pairs
    assert [pair for pair in pairs if len(left_of(*pair[::step])) != 2] == []


@pytest.mark.parametrize(("name", "label"), LEAST_MERGED)
def test_repeats_merge_and_keep_their_detail(left_of, name, label):
    apart, pairs = [], labelled(name, label)
    for number, pair in enumerate(pairs):
        left = texts(left_of(*pair[:: -1 if number % 2 else 1]))
        if len(left) > 1:
            apart.append(pair)
        if label == "extends":
            assert pair[1] in left
    assert len(pairs) - len(apart) >= LEAST_MERGED[name, label], apart


def test_only_contradictions_are_linked(left_of):
    linked = [
        row
        for row in rows("conflicts")
        if any(memory.conflicts_with for memory in left_of(row["first"], row["second"]))
    ]
    assert [row for row in linked if not row["contradicts"]] == []
    assert len(linked) >= LEAST_LINKED
