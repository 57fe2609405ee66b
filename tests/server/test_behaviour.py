"""One suite, through the same client, over the embedded engine, gRPC and REST."""

from datetime import UTC, datetime, timedelta

import pytest

from memsvc import errors
from memsvc.v1.memory_pb2 import (
    OUTCOME_DUPLICATE,
    OUTCOME_REPLACED,
    OUTCOME_STORED,
    ForgetRequest,
)

NOTES = [
    "The auth service uses JWT with RS256",
    "Deploys go out on Tuesdays after the stand-up",
    "Ondine is allergic to shellfish",
]


@pytest.fixture(params=["embedded", "grpc", "rest"])
def memory(request, server, namespace):
    return server.client(request.param, namespace)


def texts(memories):
    return [memory.text for memory in memories]


def test_a_repeat_is_folded_away(memory):
    first, again = memory.store(NOTES), memory.store(NOTES[0])
    assert (first.stored, first.merged, first.total_memories) == (3, 0, 3)
    assert (again.stored, again.merged, again.total_memories) == (0, 1, 3)
    assert [first.results[0].outcome, again.results[0].outcome] == [
        OUTCOME_STORED,
        OUTCOME_DUPLICATE,
    ]
    assert again.results[0].id == first.results[0].id
    assert memory.stats().writes_folded == 1


def test_a_message_is_taken_back(memory):
    messages = [{"role": "user", "content": each} for each in NOTES]
    memory.remember(messages, session_id="chat")
    assert memory.rewind(messages[1:], session_id="chat").rewound == 2
    assert texts(memory.list()) == NOTES[:1]


def test_recall_gives_the_best_first_within_the_budget(memory):
    memory.store(NOTES)
    recall = memory.recall("what food makes her ill?", max_tokens=25, recency_weight=0)
    found = list(recall)
    assert found[0].text == NOTES[2]
    assert recall.stats.returned == len(found) < 3
    assert recall.stats.token_count == sum(each.tokens for each in found) <= 25


def test_an_empty_recall_still_has_stats(memory):
    recall = memory.recall("anything")
    assert list(recall) == []
    assert recall.stats.note


def test_every_field_comes_back_as_written(memory):
    text = 'He said "再见" 🙂\n\ndata: {"a": 1}\ttab \\ <b>'
    when = datetime(2024, 3, 9, 23, 30, 0, 123456, UTC)
    fields = {"source": "o'clock & co", "tags": ["a b", "ü"], "metadata": {"n": "1", "e": ""}}
    memory.store(text, occurred_at=when, pinned=True, session_id="s/1", **fields)
    [found] = memory.recall("再见")
    assert (found.text, found.source, found.session_id) == (text, fields["source"], "s/1")
    assert (sorted(found.tags), dict(found.metadata)) == (fields["tags"], fields["metadata"])
    assert found.pinned
    assert found.occurred_at.ToDatetime(UTC) == when


def test_filters_narrow_recall_and_list(memory):
    memory.store(NOTES[0], tags="auth", occurred_at="2024-01-01")
    memory.store(NOTES[1], source="wiki", metadata={"team": "ops"}, occurred_at="2025-01-01")
    assert texts(memory.recall("deploys", tags="auth")) == [NOTES[0]]
    assert texts(memory.list(before="2024-06-01")) == [NOTES[0]]
    assert texts(memory.list(source="wiki", metadata={"team": "ops"})) == [NOTES[1]]


def test_a_key_replaces_and_keeps_history(memory):
    memory.store("The depot is in Tartu", key="depot", occurred_at="2024-01-01")
    reply = memory.store("The depot is in Narva", key="depot", occurred_at="2025-01-01")
    assert reply.results[0].outcome == OUTCOME_REPLACED
    assert texts(memory.recall("depot")) == ["The depot is in Narva"]
    assert texts(memory.recall("depot", as_of="2024-06-01")) == ["The depot is in Tartu"]
    assert texts(memory.get(key="depot").versions) == ["The depot is in Tartu"]


def test_update_follows_its_mask_and_etag(memory):
    id = memory.store(NOTES[0], tags="auth", expires_at="2999-01-01").results[0].id
    before = memory.get(id)
    after = memory.update(id, pinned=True, update_mask=["pinned", "expires_at"], etag=before.etag)
    assert (after.pinned, after.HasField("expires_at"), after.tags) == (True, False, ["auth"])
    with pytest.raises(errors.Aborted):
        memory.update(id, text="Stale", etag=before.etag)


def test_the_only_wording_cannot_be_split_off(memory):
    id = memory.store(NOTES[0]).results[0].id
    with pytest.raises(errors.FailedPrecondition):
        memory.split(id, NOTES[0])


def test_forgotten_is_gone_and_its_neighbours_live(memory):
    id = memory.store(NOTES[0], tags="old").results[0].id
    memory.store(NOTES[1:])
    assert memory.forget(tags="old", dry_run=True).removed == 1
    assert memory.get(id).text == NOTES[0]
    assert memory.forget(tags="old").total_memories == 2
    assert sorted(texts(memory.recall("JWT"))) == texts(memory.list(page_size=1)) == NOTES[1:]
    with pytest.raises(errors.NotFound):
        memory.get(id)


@pytest.mark.parametrize("fields", [{}, {"source": "", "tags": ["a"]}, {"all": True, "ids": ["a"]}])
def test_forget_never_widens(memory, fields):
    memory.store(NOTES, tags="a")
    with pytest.raises(errors.InvalidArgument):
        memory.call("Forget", ForgetRequest(**fields))
    assert memory.stats().total_memories == 3


def test_namespaces_never_meet(memory, namespace):
    other = f"{namespace}/other"
    assert memory.store(NOTES[0]).stored == memory.store(NOTES[0], namespace=other).stored == 1
    assert list(memory.list_namespaces(namespace)) == [namespace, other]
    assert memory.forget(all=True).removed == 1
    assert texts(memory.list(namespace=other)) == [NOTES[0]]


def test_a_retry_gets_the_first_reply(memory):
    assert memory.store(NOTES, request_id="r") == memory.store(NOTES, request_id="r")
    with pytest.raises(errors.InvalidArgument, match="request_id"):
        memory.store("Something else", request_id="r")


def test_a_bad_entry_is_named_and_nothing_is_written(memory):
    with pytest.raises(errors.InvalidArgument, match=r"entries\[1\]\.text"):
        memory.store([NOTES[0], ""])
    with pytest.raises(errors.InvalidArgument, match="max_tokens"):
        memory.recall("auth", max_tokens=-1)
    assert memory.stats().total_memories == 0


def test_decay_previews_the_future(memory):
    memory.store(NOTES, kind="fact")
    reply = memory.decay(dry_run=True, now=datetime.now(UTC) + timedelta(days=45))
    assert reply.summarized == len(reply.preview) == 3


def test_an_export_restores_memories_and_sessions(memory, namespace):
    memory.store(NOTES, tags="kept")
    memory.create_session("chat")
    memory.append_messages("chat", {"role": "user", "content": "Hello"})
    items, copy = list(memory.export()), f"{namespace}-copy"
    assert memory.import_(items, namespace=copy).imported == len(items)
    assert [(m.id, m.text) for m in memory.list(namespace=copy)] == [
        (m.id, m.text) for m in memory.list()
    ]
    assert memory.view_session("chat", namespace=copy).messages[0].content == "Hello"


def test_a_session_keeps_its_window_and_finds_its_archive(memory):
    memory.create_session("chat", "vector_retrieval", options={"window": 1})
    memory.append_messages("chat", [{"role": "user", "content": note} for note in NOTES])
    assert [message.content for message in memory.view_session("chat").messages] == NOTES[2:]
    assert memory.query_session("chat", "release day", k=1).matches[0].message.content == NOTES[1]
    assert [session.session_id for session in memory.list_sessions()] == ["chat"]
    assert memory.delete_session("chat").deleted
    with pytest.raises(errors.NotFound):
        memory.view_session("chat")


def test_episodes_are_found_by_their_situation(memory):
    memory.create_session("ops", "structured_episodic")
    for error, action in [("timeout", "retry"), ("disk", "prune")]:
        memory.record_episode("ops", {"situation": {"error": error}, "action": action})
    found = memory.recall_episodes("ops", {"error": "timeout"}).episodes
    assert [episode.action for episode in found] == ["retry"]
