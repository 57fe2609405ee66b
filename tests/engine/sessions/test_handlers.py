import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest

import memsvc
from memsvc import patterns
from memsvc.api import limits
from memsvc.client import Client
from memsvc.engine.sessions.removal import purge_expired_sessions
from memsvc.errors import AlreadyExists, FailedPrecondition, InvalidArgument, NotFound
from memsvc.patterns import Message
from memsvc.storage.base import Table
from memsvc.v1 import session_pb2 as pb
from testkit.planted import conversation
from tests.support import FakeEmbedder, serve

LIBRARY = {
    "sliding_window": patterns.SlidingWindow,
    "summary_compression": patterns.SummaryCompression,
    "hierarchical_summary": patterns.HierarchicalSummary,
    "vector_retrieval": patterns.VectorRetrieval,
    "structured_episodic": patterns.StructuredEpisodic,
}
every_pattern = pytest.mark.parametrize("pattern", LIBRARY)
BIG = "x" * limits.TEXT_BYTES


@pytest.fixture
def engine(make_engine, clock):
    return make_engine(embedder=FakeEmbedder(), clock=clock)


@pytest.fixture
def client(engine):
    return Client.over(engine)


def user(*texts):
    return [Message("user", text) for text in texts]


def shown(client, session="s", **options):
    return [message.content for message in client.view_session(session, **options).messages]


def found(client, query, session="s", **options):
    return [m.message.content for m in client.query_session(session, query, **options).matches]


def rows(engine, namespace="default"):
    tables = Table.SESSIONS, Table.SESSION_PARTS
    return [row for table in tables for row in engine.storage.scan(namespace, table, b"", 9999)]


@every_pattern
def test_the_service_shows_what_the_library_shows_across_restarts(make_engine, pattern):
    said = [
        Message("system", "Be brief."),
        Message("assistant", "", ["slow"], payload='{"job": 1}'),
        *conversation(0, 70)[0],
        Message("tool", "done at last", tool_call_id="slow"),
    ]
    library = LIBRARY[pattern]()
    for start in range(0, len(said), 25):
        with make_engine(embedder=FakeEmbedder()) as engine:
            client = Client.over(engine)
            client.create_session("s", pattern)
            for message in said[start : start + 25]:
                library.add(message)
            client.append_messages("s", said[start : start + 25])
            view = client.view_session("s")
        assert [(m.role, m.content, m.payload or None, m.summary) for m in view.messages] == [
            (m.role, m.content, m.payload, m.summary) for m in library.view()
        ]
    assert view.session.message_count == len(said)
    assert view.messages[-2].tool_call_ids == [view.messages[-1].tool_call_id] == ["slow"]


def test_creating_twice_is_safe_and_other_settings_are_refused(client):
    assert client.create_session("s", options={"window": 2}).created
    client.append_messages("s", user("kept"))
    assert not client.create_session("s", "sliding_window", options={"window": 2}).created
    with pytest.raises(AlreadyExists):
        client.create_session("s", options={"window": 3})
    assert shown(client) == ["kept"]


def test_a_retry_changes_nothing_and_its_receipt_holds_no_words(client, engine):
    session = client.create_session(request_id="a").session.session_id
    assert client.create_session(request_id="a").session.session_id == session
    first = client.append_messages(session, user("a secret"), request_id="b")
    assert client.append_messages(session, user("a secret"), request_id="b") == first
    assert shown(client, session) == ["a secret"]
    client.delete_session(session)
    assert client.append_messages(session, user("a secret"), request_id="b") == first
    for table in Table:
        assert b"secret" not in b"".join(
            v for _, v in engine.storage.scan("default", table, b"", 9)
        )


@pytest.mark.parametrize(
    ("rpc", "fields", "named"),
    [
        ("CreateSession", {"session_id": "é" * 129}, "session_id"),
        ("CreateSession", {"pattern": 99}, "pattern"),
        ("CreateSession", {"options": {"window": -1}}, "options.window"),
        ("CreateSession", {"options": {"fanout": 2}}, "options.fanout"),
        ("CreateSession", {"pattern": 2, "options": {"trigger": 9}}, "options.trigger"),
        ("CreateSession", {"ttl_seconds": -1}, "ttl_seconds"),
        ("CreateSession", {"expires_at": {"seconds": 5}}, "expires_at"),
        ("CreateSession", {"expires_at": {"seconds": 2**33}, "ttl_seconds": 1}, "expires_at"),
        ("AppendMessages", {"session_id": "", "messages": [{"role": "a"}]}, "session_id"),
        ("AppendMessages", {}, "messages"),
        ("AppendMessages", {"messages": [{"role": "a"}] * 1001}, "messages"),
        ("AppendMessages", {"messages": [{"role": "a"}, {}]}, "messages[1].role"),
        (
            "AppendMessages",
            {"messages": [{"role": "a", "content": BIG, "payload": "1"}]},
            "messages[0].content",
        ),
        (
            "AppendMessages",
            {"messages": [{"role": "a", "tool_call_ids": [""]}]},
            "messages[0].tool_call_ids[0]",
        ),
        ("AppendMessages", {"messages": [{"role": "tool", "content": BIG}] * 4}, "messages"),
        (
            "AppendMessages",
            {"messages": [{"role": "system", "content": str(n)} for n in range(257)]},
            "messages",
        ),
        ("ViewSession", {"max_tokens": -1}, "max_tokens"),
        ("ViewSession", {"tokenizer": "runes"}, "tokenizer"),
        ("ViewSession", {"min_relevance": float("nan")}, "min_relevance"),
        ("QuerySession", {}, "query"),
        ("QuerySession", {"query": "a", "k": 101}, "k"),
        ("RecordEpisode", {}, "episode.action"),
        ("RecordEpisode", {"episode": {"action": "a" * 20_000}}, "episode"),
        ("RecallEpisodes", {"tags": [""]}, "tags[0]"),
        ("ListSessions", {"page_token": "zz"}, "page_token"),
    ],
)
def test_a_bad_value_is_named_and_writes_nothing(client, engine, rpc, fields, named):
    client.create_session("s")
    before = rows(engine)
    session = {} if rpc == "ListSessions" else {"session_id": "s"}
    with pytest.raises(InvalidArgument) as caught:
        engine.call(rpc, getattr(pb, f"{rpc}Request")(**session | fields))
    assert str(caught.value).startswith(f"{named}: ")
    assert rows(engine) == before


def test_a_call_of_another_pattern_is_refused(client):
    client.create_session("s")
    with pytest.raises(FailedPrecondition, match="PATTERN_VECTOR_RETRIEVAL"):
        client.query_session("s", "anything")
    with pytest.raises(FailedPrecondition, match="PATTERN_STRUCTURED_EPISODIC"):
        client.record_episode("s", {"action": "a"})


def test_the_archive_is_searched_by_meaning_to_the_end_of_a_long_message(memory):
    memory.create_session("s", "vector_retrieval")
    long = "The committee went through the minutes. " * 90 + "The ferry leaves from pier 9."
    memory.append_messages("s", user("I am allergic to shellfish.", long, "小赵对蟹过敏"))
    memory.append_messages("s", user("小赵对虾过敏", *(f"Lap {n} went well." for n in range(20))))
    assert found(memory, "foods to avoid", k=1) == ["I am allergic to shellfish."]
    assert found(memory, "where do we catch the ferry", k=1) == [long]
    assert found(memory, "蟹", k=1) == ["小赵对蟹过敏"]


def test_archives_and_episodes_keep_their_capacity(client, engine):
    client.create_session("s", "vector_retrieval", options={"capacity": 2})
    client.create_session("e", "structured_episodic", options={"capacity": 2})
    client.append_messages("s", user("kite 0", "kite 1", "kite 2"))
    for step in range(3, 6):
        client.append_messages("s", user(f"kite {step}"))
        episode = {"situation": {"job": "Sync", "step": str(step)}, "action": f"try {step}"}
        client.record_episode("e", episode)
    assert sorted(found(client, "kite")) == ["kite 4", "kite 5"]
    episodes = client.recall_episodes("e", {"job": "sync", "step": "4"}).episodes
    assert [episode.action for episode in episodes] == ["try 4", "try 5"]
    assert len(rows(engine)) == 2 + 2 * 2 + 2  # heads, messages with vectors, episodes


def test_sessions_are_listed_in_pages_and_namespaces_never_meet(client):
    names = ["é" * 128, *map(str, range(40))]
    for name in names:
        client.create_session(name, namespace="lab")
    client.create_session("0", namespace="lab_2")
    client.append_messages("0", user("ours"), namespace="lab")
    listed = client.list_sessions(namespace="lab", page_size=7)
    assert sorted(session.session_id for session in listed) == sorted(names)
    assert shown(client, "0", namespace="lab_2") == []
    assert client.delete_session("0", namespace="lab_2").deleted
    assert not client.delete_session("0", namespace="lab_2").deleted
    assert shown(client, "0", namespace="lab") == ["ours"]


@pytest.mark.parametrize(
    "remove",
    [
        lambda client: client.delete_session("s"),
        lambda client: client.forget(session_id="s"),
        lambda client: client.forget(all=True),
    ],
)
def test_a_removed_session_leaves_no_row(client, engine, remove):
    for namespace in ("default", "other"):
        client.create_session("s", "vector_retrieval", namespace=namespace)
        client.append_messages("s", user(*map(str, range(250))), namespace=namespace)
    client.forget(session_id="s", dry_run=True)
    assert len(rows(engine)) == 501
    remove(client)
    with pytest.raises(NotFound):
        client.view_session("s")
    assert rows(engine) == list(client.export()) == []
    assert len(rows(engine, "other")) == 501


def test_expiry_takes_effect_at_once_and_a_write_renews_a_ttl(client, engine, clock):
    deadline = datetime.fromtimestamp(clock.now / 1e6 + 60, UTC)
    client.create_session("fixed", "vector_retrieval", expires_at=deadline)
    client.create_session("s", "vector_retrieval", ttl_seconds=60)
    clock.advance(seconds=40)
    for session in ("fixed", "s"):
        client.append_messages(session, user("old words"))
    clock.advance(seconds=40)
    assert [session.session_id for session in client.list_sessions()] == ["s"]
    assert {item.session.session_id for item in client.export()} == {"s"}
    with pytest.raises(NotFound):
        client.append_messages("fixed", user("too late"))
    assert purge_expired_sessions(engine.core, "default") == 1
    assert len(rows(engine)) == 3
    clock.advance(seconds=40)
    assert client.create_session("s", "vector_retrieval", ttl_seconds=1).created
    assert shown(client) == found(client, "old words") == []
    assert len(rows(engine)) == 1
    clock.advance(seconds=2)
    client.decay()
    assert rows(engine) == []


def count_work(monkeypatch, storage):
    """Counts the rows and bytes that go to and from the storage."""
    work, read, scan, commit = Counter(), storage.read, storage.scan, storage.commit

    def note(direction, values):
        work[f"rows {direction}"] += len(values)
        work[f"bytes {direction}"] += sum(len(value or b"") for value in values)
        return values

    def counted_scan(*arguments):
        page = scan(*arguments)
        note("read", [value for _, value in page])
        return page

    def counted_commit(namespace, build):
        def counted_build(head):
            batch = build(head)
            note("written", [value for rows in batch.writes.values() for value in rows.values()])
            return batch

        return commit(namespace, counted_build)

    monkeypatch.setattr(storage, "read", lambda *arguments: note("read", read(*arguments)))
    monkeypatch.setattr(storage, "scan", counted_scan)
    monkeypatch.setattr(storage, "commit", counted_commit)
    return work


@every_pattern
def test_an_append_costs_no_more_in_a_long_session(client, engine, monkeypatch, pattern):
    # A pyramid stops growing at its top level, which this one reaches after 32 turns.
    options = {"chunk": 1, "fanout": 2, "summary_chars": 100} if "hier" in pattern else {}
    client.create_session("s", pattern, options=options)
    said = user(*(f"Parcel {10_000 + n} went to the depot." for n in range(1592)))
    work = count_work(monkeypatch, engine.storage)

    def cost_of(messages):
        work.clear()
        for message in messages:
            client.append_messages("s", message)
        return work.copy()

    client.append_messages("s", said[:120])
    early = cost_of(said[120:152])
    for start in range(152, 1560, 704):
        client.append_messages("s", said[start : start + 704])
    late = cost_of(said[1560:])
    assert late["rows read"] == early["rows read"] == 32
    assert late["rows written"] == early["rows written"] >= 32
    assert late["bytes read"] + late["bytes written"] < 1.05 * early.total()


WRITER = """
import sys, memsvc
with memsvc.open(sys.argv[1]) as client:
    print(flush=True)
    sys.stdin.read()
    for n in range(40):
        pair = [{"role": role, "content": f"{sys.argv[2]} {n}"} for role in ("user", "assistant")]
        client.append_messages("s", pair)
"""


def test_simultaneous_appends_from_several_processes_lose_nothing(make_engine):
    engine = make_engine(entailment="off")
    client = Client.over(engine)
    client.create_session("s", options={"window": 1000})
    command = [sys.executable, "-c", WRITER, engine.settings.store]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    writers = [subprocess.Popen([*command, name], **pipes) for name in "abc"]
    for writer in writers:
        writer.stdout.readline()
    with ThreadPoolExecutor() as pool:
        list(pool.map(subprocess.Popen.communicate, writers))
    said = shown(client)
    assert said[::2] == said[1::2]
    for name in "abc":
        assert [text for text in said[::2] if name in text] == [f"{name} {n}" for n in range(40)]


def test_the_model_runs_once_and_outside_the_lock_however_often_the_commit_is_lost(
    make_engine, monkeypatch
):
    embedder, events = FakeEmbedder(), []
    engine = make_engine(embedder=embedder)
    client = Client.over(engine)
    client.create_session("s", "vector_retrieval")
    client.append_messages("s", user("first"))
    embed, commit = embedder.embed, engine.storage.commit

    def losing_twice(namespace, build):
        events.append("commit")
        return events.count("commit") > 2 and commit(namespace, build)

    monkeypatch.setattr(embedder, "embed", lambda texts: events.append("embed") or embed(texts))
    monkeypatch.setattr(engine.storage, "commit", losing_twice)
    client.append_messages("s", user("second"))
    assert found(client, "second") == ["second", "first"]
    assert events == ["embed", "commit", "commit", "commit"]


@every_pattern
def test_huge_messages_shorten_the_window_and_every_reply_fits(client, engine, pattern):
    client.create_session("s", pattern, options={"window": 1000})
    client.append_messages("s", [Message("system", f"{n}" + BIG[100:]) for n in range(2)])
    for n in range(17):
        client.append_messages("s", Message("assistant", f"kite {n}", [f"{n}"], payload=BIG[9:]))
    view = client.view_session("s", query="kite")
    assert [m.content for m in view.messages[-3:]] == ["kite 14", "kite 15", "kite 16"]
    assert ("summary" in pattern) == any("kite 13" in m.content for m in view.messages)
    assert view.ByteSize() < limits.MESSAGE_BYTES
    assert max(len(value) for _, value in rows(engine)) < 2.1 * 2**20
    if pattern == "vector_retrieval":
        reply = client.query_session("s", "kite", k=100)
        assert len(reply.matches) == 15
        assert reply.ByteSize() < limits.MESSAGE_BYTES


def test_sessions_work_over_the_network_and_survive_a_kill(tmp_path):
    store, quick = str(tmp_path / "served"), {"MEMSVC_ENTAILMENT": "off"}
    with serve(store, env=quick) as server, memsvc.connect(server.grpc) as client:
        client.create_session("s", "vector_retrieval", options={"window": 1})
        client.append_messages("s", user("I am allergic to shellfish.", "Nice weather today."))
        with pytest.raises(InvalidArgument, match="the minimum is"):
            client.view_session("s", max_tokens=1)
        server.process.kill()
    with memsvc.open(store) as client:
        assert found(client, "foods to avoid", k=1) == ["I am allergic to shellfish."]
