import logging
import threading
from contextlib import closing
from datetime import UTC, datetime, timedelta
from queue import Queue

import pytest

from memsvc.api.records import SECOND
from memsvc.client import Client
from memsvc.engine.maintenance.decay import Decayer
from memsvc.engine.maintenance.decay_pass import DecayPass
from memsvc.errors import InvalidArgument, NotFound, ResourceExhausted, Unavailable
from memsvc.storage.base import Table
from memsvc.v1.record_pb2 import LEVEL_FULL, LEVEL_KEYWORDS, LEVEL_SUMMARY
from tests.support import FakeEmbedder, notes

NOTE = (
    "The staging database was moved to a new host over the weekend, as part of the effort to "
    "retire the old hardware in the basement. It listens on port 5433. People who keep their own "
    "local overrides will have to change those by hand. The move went smoothly overall, although "
    "the first attempt at restoring the dump stalled for a while. Somebody had left a long "
    "report running against the old host, and nobody could tell at first whose it was or whether "
    "it could safely be stopped. The remaining machines will follow during the autumn, one at a "
    "time, so that the people who depend on them have plenty of warning."
)
WAIT = 60  # seconds, for what takes milliseconds


def in_days(clock, days):
    return datetime.fromtimestamp(clock.now / SECOND, UTC) + timedelta(days=days)


def put(client, text=NOTE, **fields):
    return client.store(text, **fields).results[0].id


def steps(reply):
    return reply.summarized, reply.reduced_to_keywords, reply.evicted, reply.purged


def confirm_clock(client, clock):
    """A pass straight after a jump destroys nothing. The next day's may."""
    assert steps(client.decay(namespace="no such")) == (0, 0, 0, 0)
    clock.advance(days=1)


@pytest.fixture
def summarizing(make_fake, monkeypatch):
    """Opens a client whose setting `summarizer` names this function."""

    def make(function):
        monkeypatch.setattr("memsvc.decay.for_this_test", function, raising=False)
        return make_fake(summarizer="memsvc.decay:for_this_test")

    return make


def test_the_used_and_the_pinned_stay_while_the_untouched_decays(make_engine, clock):
    memory = Client.over(make_engine(clock=clock, entailment="off"))
    used = put(memory, "The ferry to the island leaves from pier 9")
    pinned = put(memory, "Ondine is allergic to shellfish", pinned=True)
    untouched = put(memory)
    for _ in range(120):
        clock.advance(days=1)
        assert next(iter(memory.recall("which pier does the ferry leave from"))).id == used
        memory.decay()
    levels = [memory.get(each).level for each in (used, pinned, untouched)]
    assert levels == [LEVEL_FULL, LEVEL_FULL, LEVEL_KEYWORDS]
    revision = memory.stats().revision
    assert steps(memory.decay()) == (0, 0, 0, 0)
    assert memory.stats().revision == revision


def test_chinese_keywords_are_still_found(make_engine, clock):
    memory = Client.over(make_engine(clock=clock, entailment="off"))
    memory.store(["会议室的投影仪坏了", "仓库的门禁周五升级", *notes(17, 1)])
    wanted = put(memory, "仓库的备用钥匙放在三楼")
    for days in (31, 61):
        clock.advance(days=days)
        memory.decay()
    best = next(iter(memory.recall("备用钥匙")))
    assert (best.id, memory.get(wanted).level) == (wanted, LEVEL_KEYWORDS)


def test_a_long_pause_costs_one_level_each_span(fake, clock):
    memory_id = put(fake)
    clock.advance(days=730)
    sizes = [fake.stats()]
    for expected, days in (((1, 0, 0, 0), 61), ((0, 1, 0, 0), 276), ((0, 0, 1, 0), 0)):
        assert "5433" in fake.get(memory_id).text
        if expected[2]:
            confirm_clock(fake, clock)
        reply = fake.decay()
        sizes.append(fake.stats())
        assert steps(reply) == expected
        assert [reply.tokens_before, reply.tokens_after] == [s.total_tokens for s in sizes[-2:]]
        assert sizes[-1].total_bytes < sizes[-2].total_bytes
        assert steps(fake.decay()) == (0, 0, 0, 0)
        clock.advance(days=days)
    with pytest.raises(NotFound):
        fake.get(memory_id)


def test_erasure_frees_wordings_edits_and_token_bits_and_keeps_the_filters(make_engine, clock):
    engine = make_engine(embedder=FakeEmbedder(), clock=clock, keep_originals=False)
    client = Client.over(engine)
    memory_id = put(client, "A first draft", source="cy")
    client.update(memory_id, text=NOTE, source="ana")
    put(client, NOTE.replace(" ", "  "), source="bo")
    vectors = engine.storage.scan("default", Table.VECTORS, b"", 9)
    assert engine.storage.scan("default", Table.TOKEN_BITS, b"", 9)
    clock.advance(days=31)
    confirm_clock(client, clock)
    client.decay()
    memory = client.get(memory_id)
    assert (memory.original_erased, memory.original_text) == (True, "")
    assert next(iter(client.recall(NOTE))).text == memory.text != NOTE
    assert [(s.source, s.text) for s in memory.sightings] == [("ana", memory.text), ("bo", "")]
    assert not memory.versions
    assert [each.id for each in client.list(source="bo")] == [memory_id]
    assert engine.storage.scan("default", Table.VECTORS, b"", 9) == vectors
    assert not engine.storage.scan("default", Table.TOKEN_BITS, b"", 9)


def test_a_text_of_many_windows_keeps_one_vector(make_engine, clock, embedder):
    engine = make_engine(clock=clock, entailment="off")
    client = Client.over(engine)
    put(client, " ".join(notes(40, 2)))
    size = lambda: len(engine.storage.scan("default", Table.VECTORS, b"", 1)[0][1])  # noqa: E731
    assert size() > embedder.dimension
    clock.advance(days=31)
    client.decay()
    assert size() == embedder.dimension


def test_the_original_text_brings_a_decayed_memory_back(fake, clock):
    memory_id = put(fake)
    for days in (31, 61):
        clock.advance(days=days)
        fake.decay()
    assert put(fake) == memory_id
    assert (fake.get(memory_id).text, fake.get(memory_id).level) == (NOTE, LEVEL_FULL)


def test_a_dry_run_shows_the_steps_and_changes_nothing(fake, clock):
    memory_id, stats = put(fake), fake.stats()
    shown = fake.decay(dry_run=True, now=in_days(clock, 31))
    assert fake.stats() == stats
    (step,) = shown.preview
    assert (step.id, step.level, step.before) == (memory_id, LEVEL_SUMMARY, NOTE)
    clock.advance(days=31)
    shown.ClearField("preview")
    assert fake.decay() == shown
    assert fake.get(memory_id).text == step.after


def test_another_time_needs_a_dry_run_or_the_setting(make_fake, clock):
    put(make_fake())
    then = in_days(clock, 400)
    with pytest.raises(InvalidArgument, match=r"now: .*MEMSVC_ALLOW_SIMULATED_TIME"):
        make_fake().decay(now=then)
    allowed = make_fake(allow_simulated_time=True)
    assert [steps(allowed.decay(now=then)) for _ in range(2)] == [(1, 0, 0, 0), (0, 0, 0, 0)]


def test_a_repeated_request_gets_the_first_reply(fake, clock):
    put(fake)
    clock.advance(days=31)
    first = fake.decay(request_id="pass")
    assert first.summarized == 1
    assert fake.decay(request_id="pass") == first


def test_all_that_is_spent_goes_even_with_decay_off(make_engine, clock):
    off = {"summary_after_days": 0, "keywords_after_days": 0, "evict_after_days": 0}
    engine = make_engine(embedder=FakeEmbedder(), clock=clock, history_days=5, **off)
    client = Client.over(engine)
    put(client, "Tartu", key="depot")
    kept = [put(client, "Narva", key="depot"), put(client)]
    put(client, pinned=True, expires_at=in_days(clock, 1), namespace="brief", request_id="r")
    client.create_session(
        session_id="chat", pattern="sliding_window", ttl_seconds=9, namespace="brief"
    )
    clock.advance(days=4000)
    confirm_clock(client, clock)
    assert steps(client.decay()) == steps(client.decay(namespace="brief")) == (0, 0, 0, 1)
    assert [item.memory.id for item in client.export()] == kept
    assert list(engine.storage.all_namespaces()) == ["default"]


@pytest.mark.parametrize("meanwhile", ["recall", "update", "store", "pin", "forget", "decay"])
def test_what_happens_during_a_pass_wins(summarizing, make_fake, clock, meanwhile):
    other = make_fake()
    memory_id = put(other)
    happen = {
        "recall": lambda: list(client.recall(NOTE)),
        "update": lambda: other.update(memory_id, text="It moved back"),
        "store": lambda: put(other),
        "pin": lambda: other.update(memory_id, pinned=True),
        "forget": lambda: other.forget([memory_id]),
        "decay": other.decay,
    }[meanwhile]
    client = summarizing(lambda _: happen() and "too late")
    clock.advance(days=31)
    assert steps(client.decay()) == (0, 0, 0, 0)
    left = [(memory.level, memory.text == "too late") for memory in client.list()]
    expected = {"forget": [], "decay": [(LEVEL_SUMMARY, False)]}
    assert left == expected.get(meanwhile, [(LEVEL_FULL, False)])


def test_the_summarizer_is_a_setting(summarizing, clock):
    client = summarizing(lambda text: "Staging moved" if text == NOTE else text + " and more")
    put(client), put(client, "Short as it is")
    clock.advance(days=31)
    assert client.decay().summarized == 2
    assert [memory.text for memory in client.list()] == ["Staging moved", "Short as it is"]


@pytest.mark.parametrize("junk", [None, "", " \n", "...", b"bytes", "a \ud800", KeyError(NOTE)])
def test_a_failing_summarizer_loses_nothing(summarizing, clock, caplog, junk):
    def summarize(text):
        if text == NOTE and isinstance(junk, Exception):
            raise junk
        return junk if text == NOTE else text

    client = summarizing(summarize)
    put(client), put(client, "Another")
    clock.advance(days=31)
    assert client.decay().summarized == 1
    assert [(m.text, m.level) for m in client.list()] == [
        (NOTE, LEVEL_FULL),
        ("Another", LEVEL_SUMMARY),
    ]
    assert "summarizer failed" in caplog.text
    assert "staging" not in caplog.text


@pytest.mark.parametrize("name", ["nowhere:shorten", "math:pi", "math:absent", "no name"])
def test_a_summarizer_that_is_not_there_stops_the_start(make_engine, name):
    with pytest.raises(InvalidArgument, match="setting summarizer"):
        Decayer(make_engine(embedder=FakeEmbedder(), summarizer=name).core)


def test_a_full_map_refuses_writes_and_serves_reads(make_fake):
    client, stored = make_fake(map_size_mb=1), []
    with pytest.raises(ResourceExhausted, match="map_size_mb"):  # noqa: PT012
        for number in range(1000):
            stored.append(put(client, f"note {number} " + "x" * 20_000))
    assert [memory.id for memory in client.list()] == stored
    assert [item.memory.id for item in client.export()] == stored
    assert list(client.recall("note 3", max_tokens=50_000))


class Background:
    """A `Decayer` on its own engine, and the replies of its passes."""

    def __init__(self, make_engine, clock, **settings):
        self.engine = make_engine(embedder=FakeEmbedder(), clock=clock, **settings)
        self.passes = Queue()
        self.decayer = Decayer(self.engine.core, self.passes.put)

    def close(self):
        self.decayer.close()

    def start(self):
        self.decayer.start()
        return closing(self)

    def next(self):
        return self.passes.get(timeout=WAIT)


def test_a_due_round_runs_at_the_start_over_every_namespace(make_engine, fake, clock):
    for number in range(70):
        put(fake, namespace=f"agent-{number}")
    clock.advance(days=31)
    with Background(make_engine, clock).start() as background:
        assert sum(background.next().summarized for _ in range(70)) == 70


def test_the_store_knows_when_the_next_round_is_due(make_engine, fake, clock):
    put(fake)
    first, second = (Background(make_engine, clock) for _ in range(2))
    assert first.decayer.run_if_due()
    assert not second.decayer.run_if_due()
    clock.advance(seconds=3601)
    assert second.decayer.run_if_due()
    clock.advance(days=-400)  # a clock that was wrong must not put decay off for a year
    assert first.decayer.run_if_due()


def test_simultaneous_passes_decay_each_memory_once(make_fake, clock):
    clients = [make_fake() for _ in range(3)]
    stored = clients[0].store(notes(150, 3), keep_separate=True, kind="none").stored
    clock.advance(days=400)
    replies = []
    threads = [threading.Thread(target=lambda c=c: replies.append(c.decay())) for c in clients]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert [sum(column) for column in zip(*map(steps, replies), strict=True)] == [stored, 0, 0, 0]


def test_a_failed_pass_is_logged_and_tried_again(make_engine, fake, clock, monkeypatch, caplog):
    put(fake)
    clock.advance(days=31)
    background = Background(make_engine, clock)

    def away(*_):
        raise Unavailable("the store is away")

    with monkeypatch.context() as patch, caplog.at_level(logging.ERROR):
        patch.setattr(background.engine.storage, "scan", away)
        background.decayer.run_if_due()
    assert "tried again: the store is away" in caplog.text
    clock.advance(seconds=31)
    background.decayer.run_if_due()
    assert background.next().summarized == 1


def test_a_failing_namespace_is_retried_alone_and_ever_less_often(
    make_engine, fake, clock, monkeypatch
):
    for namespace in ("broken", "sound"):
        put(fake, namespace=namespace)
    background, tried = Background(make_engine, clock), []
    run = DecayPass.run

    def run_or_fail(work):
        tried.append(work._namespace)
        if work._namespace == "broken":
            raise ValueError("a damaged record")
        run(work)

    monkeypatch.setattr(DecayPass, "run", run_or_fail)
    for _ in range(120):
        background.decayer.run_if_due()
        clock.advance(seconds=30)
    assert (tried.count("sound"), tried.count("broken")) == (1, 7)
    assert background.decayer.run_if_due()
    assert (tried.count("sound"), tried.count("broken")) == (2, 8)


def test_closing_stops_a_round_and_leaves_it_due(make_engine, fake, clock, monkeypatch):
    fake.store(notes(30, 4), keep_separate=True, kind="none")
    clock.advance(days=31)
    begun, seen = threading.Event(), []

    def slow(text):
        seen.append(text)
        begun.set()
        threading.Event().wait(0.2)
        return text

    monkeypatch.setattr("memsvc.decay.slow", slow, raising=False)
    with Background(make_engine, clock, summarizer="memsvc.decay:slow").start():
        assert begun.wait(WAIT)
    assert len(seen) < 30
    assert Background(make_engine, clock).decayer.run_if_due()
    assert fake.stats().by_level == {"LEVEL_SUMMARY": 30}
