"""Conversations through the TypeScript and Go clients, as the providers write them."""

import json

import pytest

from testkit.datasets import DATA
from tests.support import texts

pytestmark = pytest.mark.clients

SHAPES = json.loads((DATA / "provider-messages.json").read_text())
SHAPES["our own"] = [
    {"role": "user", "content": "Weather in two cities"},
    {"role": "assistant", "content": "", "toolCallIds": ["a"], "payload": "{}"},
    {"role": "tool", "content": "snow", "toolCallId": "a"},
    {"role": "assistant", "content": "Snow in Oslo, rain in Riga."},
]
WORDS = ["Weather in two cities", "Snow in Oslo, rain in Riga."]
each_shape = pytest.mark.parametrize("messages", SHAPES.values(), ids=SHAPES)


def words(memory):
    return [text.removeprefix("Ana: ") for text in texts(memory.list())]


@each_shape
def test_they_come_back_unchanged_and_only_their_words_are_remembered(
    project, job, memory, messages
):
    assert project.play("converse", **job, conversation=messages) == {
        "viewed": messages,
        "popped": messages[::-1],
        "rewound": 2,
        "remembered": [2, 0, 2],
    }
    assert words(memory) == WORDS


@each_shape
def test_javascript_takes_a_sessions_messages_as_they_were_written(
    typescript, job, memory, messages
):
    assert typescript.play("pass on", **job, conversation=messages) == messages
    assert words(memory) == WORDS


def test_javascript_keeps_the_time_of_a_message(typescript, job, memory):
    assert typescript.play("timed", **job) == 2
    stored = [(each.occurred_at.ToJsonString(), each.metadata) for each in memory.list()]
    assert stored == [("2025-03-01T00:00:00Z", {"turn": "1"})] * 2


def test_javascript_refuses_what_json_or_the_server_would_lose(typescript, job):
    fields = ["messages[0]"] * 6 + ["messages[0].occurred_at", "messages[0].text"]
    assert typescript.play("unsendable", **job) == [f"INVALID_ARGUMENT {name}" for name in fields]
