"""Messages as the providers write them: given back unchanged and in order, and popped."""

import json

import pydantic
import pytest

from memsvc import as_written
from testkit.datasets import DATA
from tests.support import texts

SHAPES = json.loads((DATA / "provider-messages.json").read_text())


def shown(client, **options):
    return [as_written(each) for each in client.view_session("s", **options).messages]


@pytest.mark.parametrize("pattern", ["sliding_window", "summary_compression", "vector_retrieval"])
@pytest.mark.parametrize("messages", SHAPES.values(), ids=SHAPES)
def test_they_come_back_unchanged_in_order_and_pop_from_the_end(fake, messages, pattern):
    fake.create_session("s", pattern)
    for message in messages:
        fake.append_messages("s", message)
    assert json.dumps(shown(fake), sort_keys=True) == json.dumps(messages, sort_keys=True)
    fake.import_(fake.export(), namespace="copy")
    assert shown(fake, namespace="copy") == messages
    assert [as_written(fake.pop_message("s")) for _ in messages] == messages[::-1]
    assert fake.pop_message("s") is None
    if pattern == "vector_retrieval":
        assert not fake.query_session("s", "snow").matches


@pytest.mark.parametrize("messages", SHAPES.values(), ids=SHAPES)
def test_calls_their_reasoning_and_their_results_are_one_turn(fake, messages):
    fake.create_session("s", options={"window": 1})
    fake.append_messages("s", messages[:-1])
    start = next(at for at, each in enumerate(messages) if each.get("role") == "user")
    assert shown(fake) == messages[:start] + messages[start + 1 : -1]


@pytest.mark.parametrize("messages", SHAPES.values(), ids=SHAPES)
def test_remember_takes_only_their_words(fake, messages):
    fake.remember(messages)
    said = [text.removeprefix("Ana: ") for text in texts(fake.list())]
    assert said == ["Weather in two cities", "Snow in Oslo, rain in Riga."]


def test_a_system_message_pops_in_its_turn_and_a_retry_pops_once(fake):
    roles = ["system", "user", "system", "user"]
    fake.create_session("s")
    fake.append_messages("s", [{"role": role, "content": str(n)} for n, role in enumerate(roles)])
    assert fake.pop_message("s", request_id="r").content == "3"
    assert fake.pop_message("s", request_id="r") is None
    assert [fake.pop_message("s").content for _ in range(3)] == ["2", "1", "0"]


def test_an_sdk_s_object_is_a_message(fake):
    class Reply(pydantic.BaseModel):
        role: str
        content: str | None
        audio: str | None = None

    fake.create_session("s")
    fake.append_messages("s", Reply(role="assistant", content=None))
    assert shown(fake) == [{"role": "assistant", "content": None}]
