"""Commits: request ids, simultaneous writers, and the store's own description."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from memsvc.api.context import CallContext
from memsvc.client import Client
from memsvc.engine import engine as engine_module
from memsvc.engine import store_info
from memsvc.engine.txn.read_view import ReadView
from memsvc.errors import (
    Cancelled,
    FailedPrecondition,
    InvalidArgument,
    MemsvcError,
    NotFound,
    Unavailable,
)
from memsvc.index.local import follower
from memsvc.storage.base import Table
from memsvc.storage.changelog import changes_since
from memsvc.v1 import memory_pb2 as pb
from memsvc.v1.record_pb2 import LEVEL_FULL
from tests.support import FakeEmbedder, notes, texts


def test_a_repeated_request_gets_the_first_reply_from_any_process(make_fake):
    one, other = make_fake(), make_fake()
    first = one.store("note", request_id="r")
    assert other.store("note", request_id="r") == first
    assert other.get(first.results[0].id).sightings[0].count == 1
    with pytest.raises(InvalidArgument, match="request_id"):
        other.store("another note", request_id="r")


def test_a_late_retry_does_not_bring_back_what_was_forgotten(fake):
    fake.store("note", request_id="r")
    fake.forget(all=True)
    fake.store("note", request_id="r")
    assert fake.stats().total_memories == 0


def test_a_kept_reply_does_not_quote_what_was_forgotten(fake):
    memory_id = fake.store("note").results[0].id
    first = fake.update(memory_id, text="secret", request_id="r")
    assert fake.update(memory_id, text="secret", request_id="r") == first
    fake.forget(memory_id)
    with pytest.raises(NotFound, match="forgotten"):
        fake.update(memory_id, text="secret", request_id="r")


def test_request_ids_last_a_day_and_then_go(make_engine, clock):
    engine = make_engine(embedder=FakeEmbedder(), clock=clock)
    fake = Client.over(engine)
    fake.store("note", request_id="r")
    clock.advance(days=0.999)
    assert fake.store("note", request_id="r").stored == 1
    clock.advance(days=2)
    assert fake.store("note", request_id="other").merged == 1
    assert len(engine.storage.scan("default", Table.RECEIPTS, b"", 10)) == 1


def test_simultaneous_writers_of_one_fact_make_one_memory(make_fake):
    clients, start = [make_fake() for _ in range(4)], threading.Barrier(16)

    def write(number):
        start.wait()
        return clients[number % 4].store("The kiln is in the yard")

    with ThreadPoolExecutor(16) as pool:
        replies = list(pool.map(write, range(16)))
    assert (sum(r.stored for r in replies), sum(r.merged for r in replies)) == (1, 15)
    assert clients[0].get(replies[0].results[0].id).sightings[0].count == 16


class Overtaken(CallContext):
    """Another writer commits each time that this call is about to."""

    def __init__(self, write):
        self.write, self.times = write, 0

    def stage(self, name):
        if name == "commit":
            self.times += 1
            self.write(self.times)
        return super().stage(name)


def test_a_large_batch_commits_amid_a_stream_of_small_writes(make_engine, fake):
    batch = notes(300)
    call = Overtaken(lambda times: fake.store([f"small write {times}", batch[times]]))
    request = pb.StoreRequest(entries=[{"text": text} for text in batch])
    reply = make_engine(embedder=FakeEmbedder()).call("Store", request, call)
    assert call.times > 1
    assert (reply.merged, reply.total_memories) == (call.times, 300 + call.times)


def test_a_retry_judges_what_the_log_added(make_engine, memory):
    call = Overtaken(lambda times: times == 1 and memory.store("Tobiah owns a sofa"))
    batch = ["Tobiah owns a couch", *notes(20)]
    request = pb.StoreRequest(entries=[{"text": text} for text in batch])
    assert make_engine().call("Store", request, call).results[0].outcome == pb.OUTCOME_DUPLICATE


@pytest.mark.parametrize("error", [Unavailable("the store is away"), MemoryError()])
def test_an_error_after_the_commit_does_not_fail_the_write(make_engine, monkeypatch, caplog, error):
    engine = make_engine(embedder=FakeEmbedder())
    client, commit = Client.over(engine), engine.storage.commit
    client.store("a kiln")

    def fail(*_):
        raise error

    with monkeypatch.context() as patch:

        def commit_then_break(*arguments):
            is_committed = commit(*arguments)
            patch.setattr(engine.core.searches.get(), "search", fail)
            return is_committed

        patch.setattr(engine.storage, "commit", commit_then_break)
        assert client.store("the note").stored == 1
    assert "indexing failed" in caplog.text
    assert "the note" in texts(client.recall("the note"))


def overtaken_by_a_use(engine, memory_id, rpc, request):
    """How often a write decides, if a use is noted just before its first commit."""
    usage = engine.core.usage

    def use(times):
        if times == 1:
            usage.add("default", [memory_id])
            usage.flush()

    engine.call(rpc, request, call := Overtaken(use))
    return call.times


@pytest.mark.parametrize(("text", "decisions"), [("a kiln", 1), ("the note", 2)])
def test_a_use_makes_only_the_writers_of_that_memory_decide_again(
    make_engine, store_url, text, decisions
):
    engine = make_engine(embedder=FakeEmbedder(), store=store_url)
    used = Client.over(engine).store("the note").results[0].id
    before = engine.storage.head("default")
    request = pb.StoreRequest(entries=[{"text": text}])
    for uses in (1, 2, 3):  # some of which are indexed, and some not
        assert overtaken_by_a_use(engine, used, "Store", request) == decisions
        assert engine.core.view("default").records([used])[used].uses == uses * decisions
    assert changes_since(engine.storage, "default", before).head.revision == before.revision + 6
    assert set(texts(Client.over(engine).list())) == {"the note", text}


@pytest.mark.parametrize("everything", [False, True])
def test_a_forget_that_a_use_overtakes_leaves_nothing(make_engine, fake, everything):
    used = fake.store("the note").results[0].id
    request = pb.ForgetRequest(all=True) if everything else pb.ForgetRequest(ids=[used])
    assert overtaken_by_a_use(make_engine(embedder=FakeEmbedder()), used, "Forget", request) == 2
    assert not texts(fake.list())


def test_a_use_that_restores_a_memory_makes_writers_decide_again(make_engine, fake, clock):
    used = fake.store(" ".join(notes(8))).results[0].id
    clock.advance(days=400)
    fake.decay()
    assert fake.get(used).level != LEVEL_FULL
    request = pb.StoreRequest(entries=[{"text": "a kiln"}])
    assert overtaken_by_a_use(make_engine(embedder=FakeEmbedder()), used, "Store", request) == 2


def test_a_recall_does_not_wait_for_a_write_that_is_being_indexed(fake, monkeypatch):
    fake.store("the old note")
    seen, document_of = [], follower.document_of

    def slowly(*record):
        with ThreadPoolExecutor(1) as pool:
            seen.append(texts(pool.submit(fake.recall, "note").result()))
        return document_of(*record)

    monkeypatch.setattr(follower, "document_of", slowly)
    fake.store("the new note")
    assert seen == [["the old note"]]
    assert len(list(fake.recall("note"))) == 2


def test_a_cancelled_write_writes_nothing(make_engine):
    class GivenUp(CallContext):
        def check(self):
            raise Cancelled("gone")

    engine = make_engine(embedder=FakeEmbedder())
    with pytest.raises(Cancelled):
        engine.call("Store", pb.StoreRequest(entries=[{"text": "note"}]), GivenUp())
    assert Client.over(engine).stats().revision == 0


def test_a_librarys_error_shows_neither_to_the_caller_nor_in_the_log(fake, monkeypatch, caplog):
    def broken(core, request, call):
        raise KeyError(request.key)

    monkeypatch.setitem(engine_module.HANDLERS, "Get", broken)
    secret = "hush".upper()
    with pytest.raises(MemsvcError) as caught:
        fake.get(key=secret)
    assert "KeyError" in caplog.text
    assert secret not in str(caught.value) + caplog.text


@pytest.mark.parametrize("dimension", [64, 32])
def test_another_model_is_refused_at_the_start(make_engine, make_fake, dimension):
    make_fake().store("note")
    with pytest.raises(FailedPrecondition, match=r"fake .* other .*memsvc reindex"):
        make_engine(embedder=FakeEmbedder("other", dimension))
    assert texts(make_fake().recall("note")) == ["note"]


def test_the_same_model_may_have_another_name(make_engine, fake):
    fake.store("note")
    moved = FakeEmbedder()
    moved.name = "a folder"
    assert Client.over(make_engine(embedder=moved)).store("note").merged == 1


def test_a_newer_format_is_refused(make_engine):
    engine = make_engine(embedder=FakeEmbedder())
    info = store_info.describe(FakeEmbedder())
    info.format += 1
    store_info.write(engine.storage, info)
    with pytest.raises(FailedPrecondition, match=r"format 2 .* upgrade|--upgrade"):
        make_engine(embedder=FakeEmbedder())


def before_the_next_read(monkeypatch, write):
    """Commit between a call's look at the head and its read of a record."""
    read = ReadView.records

    def overtaken(view, ids):
        monkeypatch.setattr(ReadView, "records", read)
        write()
        return read(view, ids)

    monkeypatch.setattr(ReadView, "records", overtaken)


def test_a_retry_that_overlaps_the_first_try_gets_its_reply(make_fake, monkeypatch):
    one, other, replies = make_fake(), make_fake(), []
    fields = {"text": "new", "supersedes": one.store("old").results[0].id, "request_id": "once"}
    before_the_next_read(monkeypatch, lambda: replies.append(other.store(**fields)))
    assert [one.store(**fields)] == replies


def test_a_key_is_found_while_it_gets_a_new_value(make_fake, monkeypatch):
    one, other = make_fake(), make_fake()
    one.store("old", key="k")
    before_the_next_read(monkeypatch, lambda: other.store("new", key="k"))
    assert one.get(key="k").text == "new"


def test_a_large_batch_is_overtaken_by_a_commit_that_adds_nothing(make_engine, fake):
    gone = fake.store("soon gone").results[0].id
    call = Overtaken(lambda _: fake.forget(gone))
    request = pb.StoreRequest(entries=[{"text": text} for text in notes(40)])
    assert make_engine(embedder=FakeEmbedder()).call("Store", request, call).total_memories == 40
