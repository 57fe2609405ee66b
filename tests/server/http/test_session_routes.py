"""SessionService as plain JSON over REST, and under API keys."""

import pytest

from memsvc.errors import PermissionDenied

SAID = [
    {"role": "system", "content": "Be brief."},
    {"role": "user", "content": "I am allergic to sesame. 芝麻 🙂"},
    {"role": "assistant", "tool_call_ids": ["1"], "payload": '{"find": "a recipe"}'},
    {"role": "tool", "content": "Lentil soup", "tool_call_id": "1"},
]


@pytest.fixture
def send(server, namespace):
    def send(route, method="POST", status=200, **fields):
        fields = {"namespace": namespace, **fields}
        where = {"params" if method == "GET" else "json": fields}
        response = server.web.request(method, f"/v1/sessions/{route}", **where)
        assert response.status_code == status, response.text
        return response.json()

    return send


def test_a_conversation_from_create_to_delete(server, namespace, send):
    made = send("create", pattern="PATTERN_VECTOR_RETRIEVAL", options={"window": 1})
    chat = {"session_id": made["session"]["session_id"]}
    assert send("append", messages=SAID, **chat)["session"]["message_count"] == len(SAID)
    server.client("rest", namespace).store("The cook keeps no sesame oil.")

    view = send("view", "GET", query="sesame", max_tokens=200, **chat)
    assert [message["role"] for message in view["messages"]] == ["system", "assistant", "tool"]
    assert view["messages"][1].items() >= SAID[2].items()
    assert view["retrieved"][0]["message"]["content"] == SAID[1]["content"]
    assert [memory["text"] for memory in view["memories"]] == ["The cook keeps no sesame oil."]
    assert "the minimum is" in send("view", status=400, max_tokens=1, **chat)["error"]["message"]
    (match,) = send("query", query="which food must I avoid, with my allergy", k=1, **chat)[
        "matches"
    ]
    assert match["message"]["content"] == SAID[1]["content"]

    assert [each["session_id"] for each in send("list", "GET")["sessions"]] == [chat["session_id"]]
    send("create", status=409, **chat)
    assert send("delete", "DELETE", **chat) == {"deleted": True}
    send("view", status=404, **chat)


def test_episodes_are_recorded_and_recalled(send):
    send("create", session_id="s", pattern="PATTERN_STRUCTURED_EPISODIC")
    episodes = [
        {"situation": {"error": error}, "action": "retried", "outcome": "worked", "tags": ["db"]}
        for error in ("timeout", "deadlock")
    ]
    for episode in episodes:
        send("record_episode", session_id="s", episode=episode)
    found = send("recall_episodes", session_id="s", situation={"error": "Timeout"})
    assert found == {"episodes": episodes[:1]}


def test_sessions_obey_keys(start, protocol):
    server = start()
    writer, reader, stranger = (
        server.client(protocol, "lab", server.key(rights, namespace))
        for rights, namespace in [("write", "lab"), ("read", "lab"), ("write", "other")]
    )
    writer.create_session("s")
    writer.append_messages("s", SAID)
    for refused in (
        lambda: stranger.view_session("s"),
        lambda: list(stranger.list_sessions()),
        lambda: reader.append_messages("s", SAID),
        lambda: reader.delete_session("s"),
    ):
        with pytest.raises(PermissionDenied):
            refused()
    assert len(reader.view_session("s").messages) == len(SAID)
