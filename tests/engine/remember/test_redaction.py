"""What one turn says of a secret holds for the later ones, however they are sent."""

import json

import pytest

import memsvc
from memsvc.engine.remember import ledger, redaction
from tests.support import texts

PASSWORD = "Zk29!pqLm7"
TURNS = [
    f"The wifi password is {PASSWORD}",
    f"I will connect with {PASSWORD} now. What is the PIN of the router?",
    "4821",
    f"The router took 4821, and the wifi took {PASSWORD}.",
]


def talk(*turns):
    return [{"role": ("user", "assistant")[at % 2], "content": t} for at, t in enumerate(turns)]


def stored(client):
    return " ".join(texts(client.list()))


def at_once(client, messages):
    client.remember(messages, session_id="s")


def one_by_one(client, messages):
    for message in messages:
        client.remember(message, session_id="s")


def growing_and_unnamed(client, messages):
    for end in range(len(messages)):
        client.remember(messages[: end + 1])


def appended(client, messages):
    client.create_session("s", remember=True)
    for message in messages:
        client.append_messages("s", message)
    assert not {PASSWORD, "4821"} & set(str(client.view_session("s").messages).split())


@pytest.mark.parametrize("send", [at_once, one_by_one, growing_and_unnamed, appended])
def test_a_secret_is_redacted_in_the_rest_of_its_conversation(make_fake, store_url, send):
    send(client := make_fake(store=store_url), talk(*TURNS))
    assert "The router took [redacted: " in stored(client)
    assert PASSWORD not in stored(client)
    assert "4821" not in stored(client)
    client.remember(talk("Ticket 4821 is done"), session_id="another")
    assert "Ticket 4821" in stored(client)


def test_what_was_redacted_is_known_when_it_is_sent_again(fake):
    one_by_one(fake, talk(*TURNS))
    again = fake.remember(talk(*TURNS), session_id="s")
    assert (again.skipped, again.stored, again.secrets) == (4, 0, [])


def test_the_ledger_has_no_hash_of_a_pin(fake):
    for pin in "4821", "7730":
        fake.remember(talk("Hello there", "What is your PIN?", pin), session_id=pin[0])
    view = fake._transport._engine.core.view("default")
    assert ledger.read(view, "4").marks == ledger.read(view, "7").marks


def test_forgetting_a_session_removes_its_fingerprints(fake):
    at_once(fake, talk(*TURNS))
    core = fake._transport._engine.core
    assert redaction.read_state(core.view("default"), "s")
    fake.forget(session_id="s")
    assert not redaction.read_state(core.view("default"), "s")


def test_under_refuse_each_message_with_the_secret_is_left_out(make_fake):
    client = make_fake(capture_secrets="refuse")
    reply = client.remember(talk(*TURNS[:2], "The router is in the hall"), session_id="s")
    assert (reply.left_out, stored(client)) == (2, "The router is in the hall")


def test_a_session_redacts_a_tool_call_and_the_words_that_repeat_it(fake):
    arguments = json.dumps({"name": "DB_PASSWORD", "value": "tiger-lily"})
    call = {"id": "c", "type": "function", "function": {"name": "set", "arguments": arguments}}
    fake.create_session("s", remember=True)
    said = {"role": "assistant", "content": "The db now takes tiger-lily.", "tool_calls": [call]}
    fake.append_messages("s", [said, {"role": "tool", "tool_call_id": "c", "content": "Set."}])
    fake.append_messages("s", {"role": "user", "content": "Keep tiger-lily for the replica."})
    messages = fake.view_session("s").messages
    [kept] = memsvc.as_written(messages[0])["tool_calls"]
    assert json.loads(kept["function"]["arguments"])["name"] == "DB_PASSWORD"
    assert "tiger-lily" not in f"{messages} {stored(fake)}"
