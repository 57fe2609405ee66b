import pytest

from memsvc.api.context import CallContext
from memsvc.client import Client
from memsvc.config import Settings
from memsvc.engine.maintenance.reindex import reindex
from memsvc.engine.sessions.transfer import export_sessions
from memsvc.errors import InvalidArgument, NotFound
from memsvc.patterns import Message
from memsvc.storage.base import Table
from memsvc.v1.record_pb2 import Item
from memsvc.v1.session_record_pb2 import SessionHead
from tests.support import FakeEmbedder

SAID = [Message("user", "I am allergic to shellfish.")] + [
    Message("user", f"Lap {lap} went well.") for lap in range(60)
]


def fill(client):
    for name in ("vector_retrieval", "hierarchical_summary", "structured_episodic"):
        client.create_session(name[0], name)
        client.append_messages(name[0], [Message("system", "Be brief."), *SAID])
    client.record_episode("s", {"situation": {"lap": "3"}, "action": "slowed down"})


def everything(client, **where):
    return (
        [client.view_session(session, **where) for session in "vhs"],
        client.query_session("v", "allergic", **where),
        client.recall_episodes("s", {"lap": "3"}, **where),
    )


def test_sessions_come_back_from_an_export_and_a_repeat_changes_nothing(fake):
    fill(fake)
    items = list(fake.export())
    assert fake.import_(items, namespace="copy").imported == len(items)
    assert everything(fake, namespace="copy") == everything(fake)
    fake.append_messages("v", Message("user", "Later."), namespace="copy")
    assert fake.import_(items, namespace="copy").skipped == len(items)
    assert fake.view_session("v", namespace="copy").messages[-1].content == "Later."


def test_half_an_import_shows_no_session_and_can_be_finished(fake):
    fill(fake)
    items = [item for item in fake.export() if item.session.session_id == "v"]
    fake.import_(items[:-1], namespace="copy")
    with pytest.raises(NotFound):
        fake.view_session("v", namespace="copy")
    assert fake.import_(items, namespace="copy").imported == 1
    assert fake.query_session("v", "lap", namespace="copy") == fake.query_session("v", "lap")


def test_half_an_import_is_kept_for_a_day_and_then_purged(make_engine, clock):
    engine = make_engine(embedder=FakeEmbedder(), clock=clock)
    client = Client.over(engine)
    fill(client)
    *parts, head = [item for item in client.export() if item.session.session_id == "v"]
    client.create_session("v", ttl_seconds=1, namespace="finished")
    clock.advance(seconds=2)
    for namespace in ("finished", "abandoned"):
        client.import_(parts, namespace=namespace)
        client.decay(namespace=namespace)
    client.import_([head], namespace="finished")
    assert "abandoned" in engine.storage.all_namespaces()
    clock.advance(seconds=86_400)
    for namespace in ("finished", "abandoned"):
        client.decay(namespace=namespace)
    assert "abandoned" not in engine.storage.all_namespaces()
    assert engine.core.view("finished").is_empty(Table.META)
    assert client.query_session("v", "lap", namespace="finished") == client.query_session(
        "v", "lap"
    )


def test_a_session_that_is_written_during_its_export_comes_out_as_at_one_commit(make_engine):
    engine = make_engine(embedder=FakeEmbedder())
    client = Client.over(engine)
    client.create_session("v", "vector_retrieval", options={"capacity": 250})
    client.append_messages("v", [Message("user", f"Lap {lap}") for lap in range(250)])
    export = export_sessions(engine.core, "default", CallContext())
    first = next(export)
    client.append_messages("v", [Message("user", f"Lap {lap}") for lap in range(250, 330)])
    client.import_([Item(session=part) for part in (first, *export)], namespace="copy")
    assert [i.session for i in client.export(namespace="copy")] == [
        i.session for i in client.export()
    ]
    client.decay(namespace="copy")
    assert len(engine.storage.scan("copy", Table.SESSION_PARTS, b"", 999)) == 250

    export = export_sessions(engine.core, "default", CallContext())
    next(export)
    client.delete_session("v")
    assert all(part.key for part in export)  # no head, so an import shows no session


def test_a_session_with_gaps_is_exported_as_it_is(fake):
    fill(fake)
    items = [item for item in fake.export() if item.session.session_id == "v"][5:]
    fake.import_(items, namespace="copy")
    assert [i.session for i in fake.export(namespace="copy")] == [i.session for i in items]


def test_an_import_takes_the_place_of_an_expired_session(fake, clock):
    fill(fake)
    fake.create_session("v", "vector_retrieval", ttl_seconds=1, namespace="copy")
    fake.append_messages("v", Message("user", "Allergic to nothing."), namespace="copy")
    clock.advance(seconds=2)
    fake.import_(list(fake.export()), namespace="copy")
    assert everything(fake, namespace="copy") == everything(fake)


@pytest.mark.parametrize(
    "damage",
    [
        lambda head: setattr(head.session, "session_id", "another"),
        lambda head: setattr(head.session, "pattern", 0),
        lambda head: setattr(head.session.options, "fanout", 0),
        lambda head: setattr(head.session.expires_at, "seconds", 2**60),
        lambda head: setattr(head, "next_part", -1),
        lambda head: setattr(head.turns[0].messages[0], "role", ""),
        lambda head: setattr(head.turns[0].messages[0], "role", "system"),
        lambda head: setattr(head.summaries[0], "text", "x" * 9000),
        lambda head: head.summaries.add(level=4),
        lambda head: head.turns.add(),
    ],
)
def test_a_damaged_head_is_refused(fake, damage):
    fill(fake)
    (item,) = [item for item in fake.export() if item.session.session_id == "h"]
    head = SessionHead.FromString(item.session.value)
    damage(head)
    item.session.value = head.SerializeToString()
    with pytest.raises(InvalidArgument, match=r"session\."):
        fake.import_([item], namespace="copy")
    assert list(fake.list_sessions(namespace="copy")) == []


@pytest.mark.parametrize(
    ("key", "value"),
    [
        (b"", b"\xff"),
        (b"", b""),
        (b"k" * 200, b"\n\x01a"),
        (bytes(8) + b"v" + bytes(8), b"\n\x01a"),
        (bytes(8) + b"m" + bytes(8), b""),
        (bytes(8) + b"e" + bytes(8), b"\xff"),
    ],
)
def test_a_damaged_part_is_refused(fake, key, value):
    with pytest.raises(InvalidArgument, match=r"session\."):
        fake.import_([Item(session={"session_id": "s", "key": key, "value": value})])


def test_an_archive_survives_a_reindex_and_is_embedded_again_once(
    make_engine, embedder, monkeypatch
):
    with make_engine(embedder=FakeEmbedder()) as engine:
        fill(Client.over(engine))
    reindex(Settings(store=engine.settings.store), lambda *progress: None)
    client = Client.over(make_engine(entailment="off"))
    first = client.query_session("v", "foods to avoid")
    assert first.matches[0].message.content == SAID[0].content
    monkeypatch.setattr(embedder, "embed_each", None)
    assert client.query_session("v", "foods to avoid") == first


def test_every_backend_holds_and_removes_sessions(make_fake, store_url):
    client = make_fake(store=store_url)
    fill(client)
    client.import_(list(client.export()), namespace="copy")
    before = everything(client)
    for session in "vhs":
        assert client.delete_session(session).deleted
    assert list(client.export()) == []
    assert everything(client, namespace="copy") == before


def replace_the_last_messages(client):
    for _ in range(2):
        client.pop_message("v")
    client.append_messages("v", [Message("user", "Bees swarm"), Message("user", "Kilns cool")])


def test_a_search_saves_no_vector_of_a_message_that_was_popped_meanwhile(make_engine, monkeypatch):
    embedder = FakeEmbedder()
    client = Client.over(make_engine(embedder=embedder))
    client.create_session("v", "vector_retrieval", namespace="source")
    client.append_messages("v", SAID[:3], namespace="source")
    client.import_(client.export(namespace="source"))  # without vectors

    def meddling(*arguments):
        monkeypatch.undo()
        replace_the_last_messages(client)
        return embedder.embed_each(*arguments)

    monkeypatch.setattr(embedder, "embed_each", meddling)
    client.query_session("v", "lap")
    best = client.query_session("v", "Kilns cool").matches[0]
    assert (best.message.content, best.score) == ("Kilns cool", pytest.approx(1, abs=0.02))


def test_an_export_has_no_part_that_was_popped_meanwhile(make_engine):
    engine = make_engine(embedder=FakeEmbedder())
    client = Client.over(engine)
    client.create_session("v", "vector_retrieval")
    client.append_messages("v", [Message("user", f"Lap {lap}") for lap in range(5)])

    class Meddling(CallContext):
        """Replaces the newest parts after the head was read, and before they are."""

        def check(self):
            self.check = lambda: None
            replace_the_last_messages(client)

    parts = export_sessions(engine.core, "default", Meddling())
    client.import_([Item(session=part) for part in parts], namespace="copy")
    assert [i.session for i in client.export(namespace="copy")] == [
        i.session for i in client.export()
    ]
