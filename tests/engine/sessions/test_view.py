import re

import pytest

from memsvc.errors import InvalidArgument
from memsvc.models.token_counters import Counters
from memsvc.patterns import Message
from memsvc.text.token_estimate import estimate
from testkit.planted import conversation

SYSTEM = Message("system", "You are a careful assistant.")
CALL = [
    Message("assistant", "", ["1"], payload='{"tool": "weather", "city": "Ghent"}'),
    Message("tool", "Rain until noon.", tool_call_id="1"),
]


def fill(client, pattern):
    """A session with a fact at turn 3 and tool calls at the end, and some long-term memories."""
    said, fact = conversation(0, 60)
    client.create_session("s", pattern)
    client.append_messages("s", [SYSTEM, *said[:-2], *CALL, *said[-2:], *CALL])
    client.store([f"Locker {n} has a code lock, fitted in {1990 + n}." for n in range(12)])
    return fact


def texts(view):
    messages = [*view.messages, *(match.message for match in view.retrieved)]
    return [(m.content, m.payload) for m in messages] + [(m.text, "") for m in view.memories]


@pytest.mark.parametrize("query", ["", "What is my locker code?"])
@pytest.mark.parametrize("pattern", ["hierarchical_summary", "vector_retrieval"])
def test_the_budget_is_a_hard_cap_from_the_named_minimum_up(fake, pattern, query):
    fill(fake, pattern)
    options = {"query": query, "overhead_per_message": 4}
    with pytest.raises(InvalidArgument, match="max_tokens") as caught:
        fake.view_session("s", max_tokens=1, **options)
    least = int(re.search(r"the minimum is (\d+)", str(caught.value))[1])
    with pytest.raises(InvalidArgument):
        fake.view_session("s", max_tokens=least - 1, **options)
    whole = fake.view_session("s")
    for budget in range(least, 1500, 47):
        view = fake.view_session("s", max_tokens=budget, **options)
        counted = sum(4 + sum(estimate(text) for text in pair if text) for pair in texts(view))
        assert counted == view.token_count <= budget
        assert [m.content for m in view.messages if m.role == "system"] == [SYSTEM.content]
        tail = [m for m in view.messages[1:] if not m.summary]
        assert tail == whole.messages[-len(tail) :]
        assert tail[0].role != "tool"
        assert view.omitted == len(whole.messages) - len(view.messages)
    assert view.messages == whole.messages


def test_a_view_composes_the_tail_the_archive_and_long_term_memory(memory):
    fact = fill(memory, "vector_retrieval")
    memory.store("My locker code is 0000.", namespace="other")
    view = memory.view_session("s", query=fact.question, max_tokens=250)
    assert view.retrieved[0].message.content == fact.statement
    assert view.memories
    assert all(found.text.startswith("Locker") for found in view.memories)
    assert not any("ocker" in message.content for message in view.messages)
    assert len(view.messages) > 3
    assert view.token_count > 200


def test_nothing_is_shown_twice_and_memories_can_be_filtered(fake):
    fake.create_session("s", "vector_retrieval", options={"window": 1})
    said = ["The red kite is torn.", "The blue kite is new."]
    fake.append_messages("s", [Message("user", text) for text in said])
    fake.store([*said, {"text": "The kite shop shuts at five.", "tags": ["shops"]}])
    view = fake.view_session("s", query="The kite")
    assert sorted(text for text, _ in texts(view)) == sorted(
        [*said, "The kite shop shuts at five."]
    )
    assert not fake.view_session("s", query="The kite", tags=["toys"]).memories


def test_summaries_that_do_not_fit_are_condensed_to_their_facts(fake):
    fact = fill(fake, "summary_compression")
    whole, small = fake.view_session("s"), fake.view_session("s", max_tokens=180)
    assert small.messages[1].summary
    assert fact.statement in small.messages[1].content
    assert len(small.messages[1].content) < len(whole.messages[1].content) / 2


def test_the_budget_is_in_the_named_tokenizer(make_fake):
    client = make_fake(tokenizers={"wordpiece": "Xenova/all-MiniLM-L6-v2"})
    fill(client, "vector_retrieval")
    view = client.view_session("s", query="locker code", max_tokens=200, tokenizer="wordpiece")
    from_model = Counters({"wordpiece": "Xenova/all-MiniLM-L6-v2"}).get("wordpiece").count
    assert view.tokenizer == "wordpiece"
    assert view.memories
    assert sum(from_model(t) for pair in texts(view) for t in pair if t) == view.token_count <= 200
