"""A recall over several namespaces."""

import pytest

from memsvc.api import limits
from memsvc.client import Client
from memsvc.errors import InvalidArgument
from memsvc.ranking.relevance import FLOOR
from tests.support import FakeEmbedder, texts

KILN = "The kiln fires at 1200 degrees"
ASKED = "how hot does the kiln fire?"
BOTH = {"namespace": "shop", "also_read": ["home"]}


def placed(memories):
    return [(each.namespace, each.text) for each in memories]


def fill(client, namespace, count=30, **fields):
    notes = [f"Kiln {n} of the {namespace} fires at {1100 + n} degrees" for n in range(count)]
    client.store(notes, namespace=namespace, keep_separate=True, **fields)


def test_each_backend_reads_the_named_namespaces_and_no_other(make_engine, store_url):
    client = Client.over(make_engine(embedder=FakeEmbedder(), store=store_url))
    for name in ("shop", "home", "secret"):
        client.store(f"The {name} has a kiln", namespace=name)
    names = ["home", "empty", "home", "shop"]
    expected = [("home", "The home has a kiln"), ("shop", "The shop has a kiln")]
    assert placed(client.recall("home kiln", namespace="shop", also_read=names)) == expected
    assert placed(client.recall("kiln", namespace="shop")) == [("", "The shop has a kiln")]
    assert placed(client.recall("kiln", namespace="empty", also_read="home")) == expected[:1]


def test_the_order_is_by_match_and_not_by_namespace(memory):
    shop = [KILN, "Invoices go out on Fridays", "The van is due for a service"]
    home = ["The kiln at home needs a new shelf", "Ann is allergic to peanuts"]
    memory.store(shop, namespace="shop")
    memory.store(home, namespace="home")
    found = list(memory.recall(ASKED, explain=True, **BOTH))
    assert placed(found[:2]) == [("shop", KILN), ("home", home[0])]
    scores = [each.explanation.score for each in found]
    assert scores[0] == 1
    assert scores == sorted(scores, reverse=True)
    assert placed(memory.recall("what can Ann not eat?", max_results=1, **BOTH)) == [
        ("home", home[1])
    ]


@pytest.mark.parametrize("budget", [1, 20, 45, 200, 700])
def test_one_budget_holds_for_all(fake, budget):
    fill(fake, "shop")
    fill(fake, "home")
    found = list(recall := fake.recall(ASKED, max_tokens=budget, overhead_per_memory=5, **BOTH))
    assert budget - 25 < recall.stats.token_count <= budget
    assert recall.stats.token_count == sum(each.tokens + 5 for each in found)
    assert recall.stats.returned == len(found)
    assert recall.stats.did_not_fit == 60 - len(found)


def test_max_results_min_results_and_filters_hold_for_all(fake):
    fill(fake, "shop", tags=["a"])
    fill(fake, "home", tags=["b"])
    assert len(list(fake.recall(ASKED, max_results=7, **BOTH))) == 7
    weak = fake.recall("sea birds", min_relevance=0.9, min_results=3, **BOTH)
    assert (len(list(weak)), weak.stats.below_min_relevance) == (3, 57)
    assert {each.namespace for each in fake.recall(ASKED, tags=["b"], **BOTH)} == {"home"}


def test_a_fact_in_two_namespaces_is_paid_for_once(fake):
    facts = [KILN, "The kiln cools for a day", "The kiln is in the shed"]
    fake.store(facts[:2], namespace="shop")
    fake.store(facts, namespace="home")
    whole = fake.recall("kiln", namespace="home").stats.token_count
    recall = fake.recall("kiln", max_tokens=whole, **BOTH)
    assert sorted(texts(recall)) == sorted(facts)
    assert (recall.stats.deduplicated, recall.stats.did_not_fit) == (2, 0)


def test_the_same_words_of_two_people_are_two_facts(fake):
    fake.store("I live in Lisbon", source="Ana", namespace="shop")
    fake.store("I live in Lisbon", source="Rui", namespace="home")
    assert {each.source for each in fake.recall("Lisbon", **BOTH)} == {"Ana", "Rui"}


def test_a_fact_that_is_outdated_in_one_namespace_still_holds_in_another(memory):
    memory.store(KILN, namespace="home")
    memory.store(KILN, namespace="shop")
    memory.store("The kiln fires at 1300 degrees", namespace="shop")
    found = [each for each in memory.recall(ASKED, **BOTH) if each.text == KILN]
    assert {each.namespace: bool(each.outdated_by) for each in found} == {
        "shop": True,
        "home": False,
    }


def test_one_id_in_two_namespaces_is_two_memories(fake):
    fake.store(KILN, namespace="shop")
    fake.import_(fake.export(namespace="shop"), namespace="home")
    [copy] = fake.list(namespace="home")
    fake.update(copy.id, text="The kiln is sold", namespace="home")
    found = list(fake.recall("kiln", **BOTH))
    assert {each.id for each in found} == {copy.id}
    assert sorted(placed(found)) == [("home", "The kiln is sold"), ("shop", KILN)]


def test_use_is_counted_where_the_memory_is_and_only_if_it_was_sent(make_engine, clock):
    engine = make_engine(clock=clock, entailment="off")
    client = Client.over(engine)
    client.store("The kiln fires too slowly", namespace="shop")
    client.store(KILN, namespace="home")

    def used():
        engine.core.usage.flush()
        memories = {name: next(client.list(namespace=name)) for name in ("shop", "home")}
        return {name for name, each in memories.items() if each.last_referenced.seconds > stored}

    stored = clock.now // 10**6 + 1
    clock.advance(days=3)
    assert next(client.recall(KILN, namespace="shop", peek=True)).relevance > 0.5
    list(client.recall(KILN, peek=True, **BOTH))
    assert used() == set()
    list(client.recall(KILN, max_results=1, **BOTH))
    assert used() == {"home"}


def test_the_newest_is_the_newest_of_all(make_engine, clock):
    client = Client.over(make_engine(clock=clock, entailment="off"))
    notes = [
        ("home", "Deployed the shop"),
        ("home", "Watered the roses"),
        ("shop", "Deployed the shop with the new basket page"),
        ("shop", "Ordered more clay"),
        ("shop", "Paid the rent"),
        ("home", "Fed the cat"),
    ]
    for namespace, text in notes:
        client.store(text, namespace=namespace)
        clock.advance(days=1)
    assert placed(client.recall("where did we leave off?", **BOTH)) == notes[::-1]
    assert (
        placed(client.recall("the latest shop deploy", min_relevance=FLOOR, **BOTH))[0] == notes[2]
    )


def test_a_long_memory_is_cut_to_what_another_namespace_leaves(memory):
    filler = " ".join(f"Shelf {n} holds the mugs of week {n}." for n in range(12))
    memory.store(KILN, namespace="shop")
    memory.store(f"{filler} The old kiln fires at 900 degrees.", namespace="home")
    whole = memory.recall(ASKED, namespace="home").stats.token_count
    best, cut = memory.recall(ASKED, max_tokens=whole, **BOTH)
    assert (best.text, cut.shortened) == (KILN, True)
    assert "900 degrees" in cut.text


@pytest.mark.parametrize("names", [[""], ["x" * 257], list(map(str, range(limits.ALSO_READ + 1)))])
def test_bad_names_are_refused(fake, names):
    with pytest.raises(InvalidArgument, match="also_read"):
        list(fake.recall("kiln", also_read=names))
