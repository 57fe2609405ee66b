from datetime import UTC, datetime

import pytest

from memsvc.api import limits
from memsvc.api.context import CallContext
from memsvc.client import Client
from memsvc.engine.transfer import snapshot
from memsvc.errors import InvalidArgument
from memsvc.storage.base import Table
from memsvc.v1 import memory_pb2 as pb
from memsvc.v1.record_pb2 import LEVEL_SUMMARY, Item, Record, Witness, Wording
from tests.support import FakeEmbedder, notes

LONG = " ".join(["The allotment did well this year, and the neighbours were pleased."] * 6)


def year(number):
    return datetime(number, 1, 1, tzinfo=UTC)


def item(**fields):
    wordings = [Wording(text="Hello", witnesses=[Witness(count=1)])]
    return Item(memory=Record(**{"id": "1" * 16, "level": 1, "wordings": wordings} | fields))


def witnessed(**fields):
    return item(wordings=[Wording(text="Hello", witnesses=[Witness(**{"count": 1} | fields)])])


def fill(client, clock):
    client.store(LONG, source="ana", tags=["garden"], metadata={"plot": "7"})
    clock.advance(days=31)
    client.decay()
    for town in ("Tartu", "Parnu", "Narva"):
        client.store(town, key="depot", session_id="s1")
    edited = client.store("Kiln 4 is hot", pinned=True, expires_at=year(2090)).results[0].id
    client.update(edited, text="Kiln 4 is cold")
    client.store("Kiln 4 is  cold", source="bo")
    client.store("Elsewhere", namespace="other")
    client.create_session(session_id="chat", pattern="sliding_window")
    client.append_messages("chat", [{"role": "user", "content": "Good morning"}])


def test_a_round_trip_to_any_backend_changes_nothing(make_fake, clock, store_url):
    source, target = make_fake(), make_fake(store=store_url)
    fill(source, clock)
    items = list(source.export(all_namespaces=True))
    assert {each.WhichOneof("content") for each in items} == {"memory", "session"}
    assert [each.memory.level for each in items if each.vector] == [LEVEL_SUMMARY]
    assert target.import_(items, all_namespaces=True) == pb.ImportResponse(imported=len(items))
    assert list(target.export(all_namespaces=True)) == items
    assert [target.get(m.id) for m in target.list()] == [source.get(m.id) for m in source.list()]
    assert target.stats().total_bytes == source.stats().total_bytes
    assert next(iter(target.recall("kiln"))).text == "Kiln 4 is cold"
    assert target.import_(items, all_namespaces=True) == pb.ImportResponse(skipped=len(items))


def test_an_import_goes_to_the_namespace_that_it_names(fake):
    fake.store("Hello", namespace="one")
    fake.import_(fake.export(namespace="one"), namespace="two")
    assert [each.namespace for each in fake.export(all_namespaces=True)] == ["one", "two"]


def test_another_model_embeds_a_decayed_memory_again(fake, make_engine, clock, tmp_path):
    fill(fake, clock)
    engine = make_engine(embedder=FakeEmbedder("other"), clock=clock, store=str(tmp_path / "b"))
    (faded,) = (each for each in fake.export() if each.vector)
    Client.over(engine).import_([faded])
    ((_, vector),) = engine.storage.scan("default", Table.VECTORS, b"", 9)
    assert len(vector) == len(faded.vector)
    assert vector != faded.vector
    assert not engine.storage.scan("default", Table.TOKEN_BITS, b"", 9)


def test_the_expired_are_left_out(fake, clock):
    fake.store("Brief", expires_at=year(2030))
    assert len(list(fake.export())) == 1
    clock.advance(days=3650)
    assert list(fake.export()) == []


@pytest.mark.parametrize("log_entries", [1000, 1], ids=["log followed", "log outrun"])
def test_an_export_shows_one_moment(make_engine, clock, store_url, monkeypatch, log_entries):
    monkeypatch.setattr(snapshot, "PAGE", 2)
    engine = make_engine(
        embedder=FakeEmbedder(), clock=clock, store=store_url, log_entries=log_entries
    )
    client = Client.over(engine)
    ids = [result.id for result in client.store(notes(8, 1), keep_separate=True).results]
    client.store("Tartu", key="depot")

    class Meddling(CallContext):
        """Changes rows that are already copied, and rows that are yet to be."""

        pages = 0

        def check(self):
            self.pages += 1
            if self.pages == 2:
                client.forget([ids[0], ids[7]])
                client.update(ids[1], text="Rewritten")
                client.store("Narva", key="depot")

    replies = engine.call("Export", pb.ExportRequest(), Meddling())
    exported = [each for reply in replies for each in reply.items]
    assert len(exported) == 8
    assert exported == list(client.export())


def test_a_paused_export_holds_up_no_writer_and_fits_its_messages(make_engine, monkeypatch):
    monkeypatch.setattr(snapshot, "IN_MEMORY_BYTES", 1000)
    engine = make_engine(embedder=FakeEmbedder())
    client = Client.over(engine)
    for number in range(18):
        client.store(f"{number} " + "x" * 250_000, key=str(number))
    replies = engine.call("Export", pb.ExportRequest())
    first = next(replies)
    client.forget(all=True)
    messages = [first, *replies]
    assert sum(len(message.items) for message in messages) == 18
    assert max(message.ByteSize() for message in messages) < limits.MESSAGE_BYTES


@pytest.mark.parametrize(("imported", "live"), [(2020, "Here"), (2024, "There")])
def test_a_key_never_gets_two_live_memories(fake, imported, live):
    fake.store("There", key="depot", occurred_at=year(imported), namespace="other")
    fake.store("Here", key="depot", occurred_at=year(2022))
    fake.import_(fake.export(namespace="other"))
    assert [memory.text for memory in fake.list()] == [live]
    assert len(fake.get(key="depot").versions) == 1


def test_a_newer_export_retires_what_an_older_one_left_live(fake):
    old = fake.store("We use MySQL", namespace="source").results[0].id
    fake.import_(fake.export(namespace="source"))
    fake.store("We use Postgres", supersedes=[old], namespace="source")
    fake.import_(fake.export(namespace="source"))
    assert [memory.text for memory in fake.list()] == ["We use Postgres"]


@pytest.mark.parametrize(
    ("bad", "field"),
    [
        (Item(), r"items\[1\]: is empty"),
        (item(id=""), "id"),
        (item(id="f" * 16), "id"),
        (item(level=0), "level"),
        (item(level=7), "level"),
        (item(key="k" * 257), "key"),
        (item(tags=[""]), "tags"),
        (item(tags=map(str, range(65))), "tags"),
        (item(metadata={"a": "b" * 20_000}), "metadata"),
        (item(recorded_us=2**62), "recorded_us"),
        (item(expires_us=-(2**62)), "expires_us"),
        (item(uses=-1), "uses"),
        (item(changes=2**31 - 1), "changes"),
        (item(history=["1" * 16]), "history"),
        (item(conflicts_with=["nobody"]), "conflicts_with"),
        (item(replaced_by="x"), "replaced_by"),
        (item(edits=[{"text": ""}]), "edits"),
        (item(wordings=[]), "wordings"),
        (item(wordings=[Wording(text=" ", witnesses=[Witness(count=1)])]), "text"),
        (item(wordings=[Wording(text="Hello")]), "witnesses"),
        (item(wordings=[Wording(text="Hello", original_hash=b"h" * 16)]), "original_hash"),
        (witnessed(count=0), "count"),
        (witnessed(first_us=5), "last_us"),
        (witnessed(source="s" * 257), "source"),
        (
            Item(memory=Record.FromString(item().memory.SerializeToString() + b"\xf8\x07\x01")),
            "upgrade",
        ),
    ],
)
def test_a_bad_record_is_refused_with_its_whole_message(make_fake, bad, field):
    client = make_fake(store="memory://")
    with pytest.raises(InvalidArgument, match=field) as refusal:
        client.import_([item(id="2" * 16), bad])
    assert str(refusal.value).startswith("items[1]")
    assert list(client.export()) == []
    assert client.import_([item()]).imported == 1


def test_a_repeated_message_brings_nothing_forgotten_back(make_engine):
    engine = make_engine(embedder=FakeEmbedder())
    request = pb.ImportRequest(items=[item()], request_id="once")
    first = engine.call("Import", [request])
    assert Client.over(engine).forget(["1" * 16]).removed == 1
    assert engine.call("Import", [request]) == first
    assert list(Client.over(engine).list()) == []
