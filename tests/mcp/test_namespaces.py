"""Recall and the briefing ask the service once, for all their namespaces."""

import pytest

from memsvc.mcp.brief import brief
from memsvc.mcp.connection import Connection, Namespaces
from memsvc.mcp.recall import recall
from memsvc.text.token_estimate import estimate
from tests.mcp.harness import over_http


@pytest.mark.parametrize(("tool", "arguments"), [(recall, {"query": "use pnpm"}), (brief, {})])
def test_one_call_gives_a_fact_of_two_namespaces_once(fake, tool, arguments):
    fake.store("Always use pnpm", kind="rule")
    fake.store(["Always use pnpm", "Use pnpm 9"], kind="rule", namespace="personal")
    sent = []
    connection = Connection(
        lambda rpc, request: sent.append(rpc) or fake.call(rpc, request),
        Namespaces("", also_read=["personal"]),
    )
    text = tool(connection, arguments)
    assert text.count("Always use pnpm") == 1
    assert "namespace=personal" in next(each for each in text.splitlines() if "pnpm 9" in each)
    assert "namespace=default" not in text
    assert len(sent) == 1


def test_in_order_of_time_a_small_budget_keeps_the_best_and_not_the_oldest(server, namespace):
    trips = [f"I flew to {city}" for city in ("Oslo", "Riga", "Porto", "Lyon", "Rome")]
    source = "the/travel/log/of/the/whole/family/and/its/friends"  # its frames need more room
    with over_http(server.http, f"namespace={namespace}") as tools:
        for year, text in enumerate(trips, 2020):
            tools.store(text, occurred_at=f"{year}-05-01", source=source)
        for budget, whole in ((2000, True), (130, False)):
            asked = {"query": "I flew to Rome", "min_relevance": 0, "max_tokens": budget}
            text = tools.call("recall", oldest_first=True, **asked)
            shown = [each.split("] ")[1] for each in text.splitlines() if each.startswith("[")]
            assert shown == [each for each in trips if each in shown]
            assert (shown[-1], shown == trips) == (trips[-1], whole)
            assert estimate(text) <= budget
