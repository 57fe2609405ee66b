"""A briefing of several namespaces."""

from collections import Counter

import pytest

from memsvc.client import Client
from tests.support import FakeEmbedder, texts

BOTH = {"namespace": "shop", "also_read": ["home"]}


def fill(client, namespace, count, **fields):
    rules = [f"Fire kiln {n} of the {namespace} slowly" for n in range(count)]
    client.store(rules, namespace=namespace, kind="rule", keep_separate=True, **fields)


def test_each_backend_briefs_by_section_with_the_home_namespace_last(make_engine, store_url):
    client = Client.over(make_engine(embedder=FakeEmbedder(), store=store_url))
    for name in ("shop", "home", "secret"):
        client.store(f"The {name} has a kiln", namespace=name)
        client.store(f"Lock the {name}", namespace=name, kind="rule")
    assert [(each.namespace, each.text) for each in client.brief(**BOTH)] == [
        ("home", "Lock the home"),
        ("shop", "Lock the shop"),
        ("home", "The home has a kiln"),
        ("shop", "The shop has a kiln"),
    ]
    assert len(list(client.brief(namespace="empty", also_read="home"))) == 2


@pytest.mark.parametrize(("many", "few"), [("shop", "home"), ("home", "shop")])
def test_no_namespace_crowds_out_the_rules_of_another_and_no_room_is_idle(fake, many, few):
    fill(fake, many, 100, pinned=True)
    fill(fake, few, 5)
    brief = fake.brief(max_tokens=400, **BOTH)
    given = Counter(each.namespace for each in brief)
    assert given[few] == 5
    assert 380 < brief.stats.token_count <= 400
    assert brief.stats.did_not_fit == 100 - given[many]


def test_the_others_share_a_third(fake):
    for name in ("shop", "home", "club"):
        fill(fake, name, 40, pinned=True)
    brief = fake.brief(namespace="shop", also_read=["home", "club"], max_results=18)
    assert Counter(each.namespace for each in brief) == {"shop": 12, "home": 3, "club": 3}


def test_every_budget_holds(fake):
    fill(fake, "shop", 10)
    fill(fake, "home", 10)
    for budget in range(1, 330, 7):
        lines = list(brief := fake.brief(max_tokens=budget, overhead_per_memory=3, **BOTH))
        assert brief.stats.token_count == sum(each.tokens + 3 for each in lines) <= budget
        assert brief.stats.did_not_fit == 20 - len(lines)
    assert [each.namespace for each in fake.brief(max_results=1, **BOTH)] == ["shop"]


def test_a_rule_in_two_namespaces_is_paid_for_once(fake):
    rules = ["Use pnpm", "Answer in French", "Never push to main"]
    fake.store(rules[:2], kind="rule", namespace="shop")
    fake.store(rules, kind="rule", namespace="home")
    whole = fake.brief(namespace="home").stats.token_count
    brief = fake.brief(max_tokens=whole, **BOTH)
    assert sorted(texts(brief)) == sorted(rules)
    assert (brief.stats.deduplicated, brief.stats.did_not_fit) == (2, 0)


def test_a_fact_that_is_outdated_in_one_namespace_still_holds_in_another(memory):
    old = "The kiln fires at 1200 degrees"
    memory.store(old, namespace="home")
    memory.store(old, namespace="shop")
    memory.store("The kiln fires at 1300 degrees", namespace="shop")
    found = [each for each in memory.brief(**BOTH) if each.text == old]
    assert [(each.namespace, bool(each.outdated_by)) for each in found] == [
        ("home", False),
        ("shop", True),
    ]
