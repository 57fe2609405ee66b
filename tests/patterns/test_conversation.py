"""What holds for all five patterns."""

import asyncio
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import memsvc.patterns
from memsvc.errors import InvalidArgument
from memsvc.patterns import (
    HierarchicalSummary,
    Message,
    SlidingWindow,
    StructuredEpisodic,
    SummaryCompression,
    VectorRetrieval,
)

PATTERNS = [
    SlidingWindow,
    SummaryCompression,
    HierarchicalSummary,
    VectorRetrieval,
    StructuredEpisodic,
]
FOLDER = Path(memsvc.patterns.__file__).parent
every_pattern = pytest.mark.parametrize("pattern", PATTERNS)


def chat(memory, count):
    for turn in range(count):
        memory.add(Message("user", f"Remark {turn} is about parcel {turn * 7}."))


@every_pattern
def test_a_short_conversation_comes_back_as_written(pattern):
    memory = pattern()
    assert memory.view() == []
    said = [Message("user", "hi"), Message("assistant", "", payload={"a": [1]})] * 2
    for message in said:
        memory.add(message)
    memory.view().clear()
    assert memory.view() == said


@every_pattern
def test_system_messages_stay_and_the_view_stays_small(pattern):
    memory = pattern()
    first, second = Message("system", "Be brief."), Message("system", "Use metric units.")
    for message in (first, second, first):
        memory.add(message)
        chat(memory, 200)
    view = memory.view()
    assert view[:2] == [second, first] == [m for m in view if m.role == "system"]
    assert view[-1].content.startswith("Remark 199 ")
    assert sum(len(message.content) for message in view) < 6000


@every_pattern
@settings(derandomize=True, max_examples=40, deadline=None, database=None)
@given(steps=st.lists(st.integers(0, 5), max_size=60), window=st.integers(1, 3))
def test_a_call_and_its_results_are_shown_together_or_not_at_all(pattern, steps, window):
    memory, unanswered, turn_of = pattern(window), [], {}
    for number, step in enumerate(steps):
        if step == 0 and len(unanswered) < 20:
            message = Message("assistant", f"call {number}", [f"{number}a", f"{number}b"])
            unanswered += message.tool_call_ids
            turn_of[f"{number}a"] = turn_of[f"{number}b"] = [message]
        elif step < 3 and unanswered:
            message = Message("tool", f"result {number}", tool_call_id=unanswered.pop(1 - step))
            turn_of[message.tool_call_id].append(message)
        else:
            message = Message("user", f"remark {number}")
        memory.add(message)
        view = memory.view()
        assert view[-1] == message
        for turn in turn_of.values():
            if any(member in view for member in turn):
                assert view[view.index(turn[0]) :][: len(turn)] == turn


def test_a_result_without_ids_stays_with_the_message_before():
    memory = SlidingWindow(1)
    said = [Message("assistant", "calling"), Message("tool", "a"), Message("tool", "b")]
    for message in said:
        memory.add(message)
    assert memory.view() == said


def test_an_assistant_may_name_its_one_call_as_the_result_does():
    memory = SlidingWindow(1)
    slow = Message("assistant", "calling", tool_call_id="slow")
    memory.add(slow)
    for call in "abc":
        turn = [Message(role, "", tool_call_id=call) for role in ("assistant", "tool")]
        for message in turn:
            memory.add(message)
        assert memory.view() == turn
    memory.add(late := Message("tool", "done", tool_call_id="slow"))
    assert memory.view() == [slow, late]


def test_calls_that_are_never_answered_and_stray_results_do_not_pile_up():
    memory = SlidingWindow(2)
    for number in range(500):
        memory.add(Message("assistant", "", [str(number)]))
    assert len(memory.view()) == 2
    assert len(memory.waiting) < 50
    for _ in range(2000):
        memory.add(Message("tool", "stray"))
    assert len(memory.view()) < 300


@pytest.mark.parametrize(
    ("attempt", "named"),
    [
        (lambda: SlidingWindow(0), "window"),
        (lambda: SlidingWindow("3"), "window"),
        (lambda: SummaryCompression(5, trigger=4), "trigger"),
        (lambda: HierarchicalSummary(fanout=1), "fanout"),
        (lambda: HierarchicalSummary(chunk=0), "chunk"),
        (lambda: VectorRetrieval(capacity=0), "capacity"),
        (lambda: VectorRetrieval().query("a", -1), "k"),
        (lambda: VectorRetrieval().query(None), "query"),
        (lambda: StructuredEpisodic().record_episode("timeout", "a", "b"), "situation"),
        (lambda: StructuredEpisodic().recall_episodes(tags="urgent"), "tags"),
        (lambda: SlidingWindow().add({"role": "user"}), "Message"),
        (lambda: Message("", "hi"), "role"),
        (lambda: Message("user", None), "content"),
        (lambda: Message("assistant", "", "call_1"), "tool_call_ids"),
        (lambda: Message("assistant", "", [{"id": "call_1"}]), "tool_call_ids"),
        (lambda: StructuredEpisodic().record_episode({}, "a", "b", 5), "tags"),
        (lambda: SummaryCompression(summarizer="an LLM"), "summarizer"),
        (lambda: HierarchicalSummary(summarizer=asyncio.sleep), "summarizer"),
        (lambda: VectorRetrieval(embedder="minilm"), "embedder"),
    ],
)
def test_a_bad_argument_is_named(attempt, named):
    with pytest.raises(InvalidArgument, match=named) as caught:
        attempt()
    assert isinstance(caught.value, ValueError)


@every_pattern
def test_the_demo_runs_on_the_standard_library_alone(pattern, tmp_path):
    module = pattern.__module__
    script = FOLDER / f"{module.rpartition('.')[2]}.py"
    bare = [sys.executable, "-S", "-W", "error"]
    as_script = subprocess.check_output([*bare, script], cwd=tmp_path)
    assert as_script
    assert subprocess.check_output([*bare, "-m", module], cwd=FOLDER.parents[1]) == as_script


@pytest.mark.parametrize("answered", ["ab", "ba"])
def test_parallel_calls_of_a_message_each_keep_their_order(answered):
    messages = [Message("assistant", "", [each]) for each in "ab"]
    messages += [Message("tool", "done", tool_call_id=each) for each in answered]
    memory = SlidingWindow(2)
    for message in messages:
        memory.add(message)
    assert memory.view() == messages
