"""Fading keeps the words, and a recall that needs them brings them back."""

import gc
import subprocess
import sys
import weakref

import pytest

from memsvc.client import Client
from memsvc.config import Settings
from memsvc.engine import Engine
from memsvc.errors import InvalidArgument
from memsvc.text.token_estimate import estimate
from memsvc.v1.record_pb2 import LEVEL_FULL, LEVEL_KEYWORDS, LEVEL_SUMMARY
from tests.support import notes, texts

ERROR = "psycopg.OperationalError: FATAL: sorry, too many clients already"
FIX = "Fix: close the pool in the worker's shutdown hook, and lower its size to five."
REPORT = (
    f"The nightly export fails with {ERROR}. It happens a few minutes after the workers have been "
    "restarted, and it goes away by itself some time before the morning, which hid it for long. "
    "Cause: each worker that is replaced leaves its connections open until the server times them "
    "out, so for a while there are twice as many as there should be. We looked at the proxy first, "
    f"and at the limits of the host, and lost most of a day on those. {FIX}"
)


def fade(client, clock, *pauses):
    for days in pauses:
        clock.advance(days=days)
        client.decay()


@pytest.fixture
def engine(make_engine, clock, store_url):
    return make_engine(clock=clock, entailment="off", store=store_url)


def test_a_short_note_is_unchanged_after_47_idle_days(engine, clock):
    note = (
        "`make test` runs the default test suite; Postgres/Redis, browser, client and model tests "
        "are excluded and need separate make targets."
    )
    client = Client.over(engine)
    client.store(note)
    fade(client, clock, 47)
    [memory] = client.list()
    assert (memory.text, memory.level, memory.original_erased) == (note, LEVEL_SUMMARY, False)


@pytest.mark.parametrize("pauses", [(31,), (31, 61)], ids=["summary", "keywords"])
def test_a_question_about_an_error_gets_the_fix_and_restores_it(engine, clock, pauses):
    client = Client.over(engine)
    memory_id = client.store([REPORT, *notes(30)]).results[0].id
    fade(client, clock, *pauses)
    faded = client.get(memory_id)
    assert (faded.original_text, texts(faded.sightings)) == (REPORT, [REPORT])
    assert estimate(faded.text) < 0.6 * estimate(REPORT)

    best = next(iter(client.recall(f"Why does the export fail with {ERROR}?")))
    assert (best.text, best.level, best.tokens) == (REPORT, LEVEL_FULL, estimate(REPORT))
    engine.core.usage.flush()
    assert texts(client.list(level="full")) == [REPORT]
    assert texts(client.recall("shutdown hook", max_results=1)) == [REPORT]


def test_a_weak_match_or_a_small_budget_gets_the_short_text(make_engine, clock):
    client = Client.over(make_engine(clock=clock, entailment="off"))
    memory_id = client.store(REPORT).results[0].id
    fade(client, clock, 31, 61)
    short = client.get(memory_id).text
    assert [(m.text, m.level) for m in client.recall("a recipe for soup")] == [
        (short, LEVEL_KEYWORDS)
    ]
    assert texts(client.recall(ERROR, max_tokens=estimate(REPORT) - 1)) == [short]


def test_every_clear_match_comes_back_whole_within_the_budget(make_engine, clock):
    client = Client.over(make_engine(clock=clock, entailment="off"))
    reports = [f"Export {number}. {REPORT}" for number in range(3)]
    client.store(reports)
    fade(client, clock, 31, 61)
    budget = int(2.5 * estimate(reports[0]))
    found = list(client.recall(REPORT, max_tokens=budget))
    assert [memory.text in reports for memory in found] == [True, True, False]
    assert sum(memory.tokens for memory in found) <= budget


@pytest.fixture
def two_wordings(fake, clock):
    other = REPORT.replace(" It happens", "\nIt happens")
    memory_id = fake.store(REPORT, source="ana").results[0].id
    assert fake.store(f"Note: {other}", source="bo").results[0].id == memory_id
    fade(fake, clock, 31, 61)
    return memory_id, f"Note: {other}"


def test_a_merged_wording_outlives_decay_and_its_fellow(fake, two_wordings):
    memory_id, other = two_wordings
    assert texts(fake.get(memory_id).sightings) == [REPORT, other]
    fake.forget(source="ana")
    assert texts([fake.get(memory_id), *fake.get(memory_id).sightings]) == [other, other]
    assert texts(fake.recall("shutdown hook")) == [other]


def test_a_decayed_wording_can_be_split_off(fake, two_wordings):
    memory_id, other = two_wordings
    assert texts(fake.split(memory_id, other).split.sightings) == [other]
    assert texts(fake.list()) == [REPORT, other]


def test_an_export_keeps_the_originals(fake, two_wordings):
    memory_id, other = two_wordings
    fake.import_(fake.export(), namespace="copy")
    assert texts(fake.get(memory_id, namespace="copy").sightings) == [REPORT, other]
    assert fake.store(other, namespace="copy").results[0].id == memory_id
    assert texts(fake.list(namespace="copy")) == [REPORT]


@pytest.mark.parametrize("damage", [lambda data: data[:-5], lambda _: b"\xff\xff"])
def test_a_damaged_original_is_refused(fake, two_wordings, damage):
    [item] = fake.export()
    item.memory.wordings[0].original = damage(item.memory.wordings[0].original)
    with pytest.raises(InvalidArgument, match=r"wordings\[0\].original"):
        fake.import_([item], namespace="copy")


def test_a_use_is_written_down_at_an_exit_without_close(make_engine, tmp_path):
    client = Client.over(make_engine(entailment="off"))
    written = client.get(client.store(REPORT).results[0].id)
    program = f"import memsvc, sys; list(memsvc.open(sys.argv[1]).recall({ERROR!r}))"
    done = subprocess.run([sys.executable, "-c", program, tmp_path / "store"], capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")
    used = client.get(written.id).last_referenced
    assert used.ToMicroseconds() > written.last_referenced.ToMicroseconds()


def test_memories_whose_keywords_coincide_are_both_recalled(fake, clock):
    move = "On each payday we move the money {} savings {} checking before the rent is due"
    fake.store([move.format("from", "to"), move.format("to", "from")], kind="none")
    fade(fake, clock, 31, 61)
    assert len(set(texts(fake.list()))) == 1
    assert len(list(fake.recall("payday"))) == 2


def test_the_etag_of_a_recall_outlasts_the_revival(engine, clock):
    client = Client.over(engine)
    client.store(REPORT)
    fade(client, clock, 31)
    [hit] = client.recall(ERROR)
    engine.core.usage.flush()
    assert client.get(hit.id).level == LEVEL_FULL
    assert client.update(hit.id, tags="export", etag=hit.etag).tags == ["export"]


def test_a_pin_restores_the_words(fake, clock):
    memory_id = fake.store(REPORT).results[0].id
    fade(fake, clock, 31)
    assert fake.update(memory_id, pinned=True).text == REPORT


def test_the_next_pass_erases_originals_that_are_no_longer_wanted(fake, clock):
    memory_id = fake.store(REPORT).results[0].id
    fade(fake, clock, 31, 61)
    before = fake.get(memory_id)
    fake.set_policy(keep_originals=False)
    fake.decay()
    after = fake.get(memory_id)
    assert (after.original_text, after.original_erased) == ("", True)
    assert (after.text, after.fades_at) == (before.text, before.fades_at)


def test_a_client_that_is_dropped_lets_go_of_its_store():
    engine = Engine(Settings(store="memory://"))
    storage = weakref.ref(engine.storage)
    del engine
    gc.collect()
    assert storage() is None
