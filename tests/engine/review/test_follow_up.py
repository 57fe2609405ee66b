"""Remember leaves the entailment model to the review queue, which an embedded client works off."""

import subprocess
import sys
import threading
from time import sleep
from unittest.mock import Mock

import pytest

import memsvc
from memsvc.api import records
from memsvc.client import Client
from memsvc.engine.review import follow_up
from memsvc.v1.memory_pb2 import RememberRequest, StatsRequest
from testkit.waiting import eventually
from tests.support import texts

OLD = "We always keep raw readings for 90 days."
NEW = "Raw readings are now always kept for 400 days."


def user(text):
    return [{"role": "user", "content": text}]


def remember_alone(engine, text):
    """As a server does, or a client that is killed before its follow-up."""
    return engine.call("Remember", RememberRequest(messages=user(text), session_id="s"))


@pytest.fixture
def asked(entailment, monkeypatch):
    """The thread and the premise of each call of the model."""
    calls, score = [], entailment.score

    def noting(premise, hypothesis):
        calls.append((threading.current_thread().name, premise))
        return score(premise, hypothesis)

    monkeypatch.setattr(entailment, "score", noting)
    return calls


def test_remember_queues_a_statement_and_asks_no_model(make_engine, asked):
    engine = make_engine()
    for text in OLD, NEW:
        assert remember_alone(engine, text).statement_ids
    assert (engine.call("Stats", StatsRequest()).review_queue, asked) == (1, [])


def test_a_change_is_linked_before_the_next_read_and_on_another_thread(memory, asked):
    [old], [new] = (memory.remember(user(text), session_id="s").ids for text in (OLD, NEW))
    assert memory.get(old).outdated_by == [new]
    assert {name.partition("_")[0] for name, _ in asked} == {"memsvc-review"}


def test_closing_links_a_change(make_engine):
    with make_engine() as engine:
        for text in OLD, NEW:
            Client.over(engine).remember(user(text), session_id="s")
    assert Client.over(make_engine(entailment="off")).stats().open_conflicts == 1


@pytest.mark.models
def test_a_program_that_never_closes_links_a_change(tmp_path):
    program = f"""
import memsvc
memory = memsvc.open({str(tmp_path)!r}, entailment_seconds=600, entailment_wait_seconds=600)
memory.remember({user(OLD)!r}, session_id="s")
memory.remember({user(NEW)!r}, session_id="s")
"""
    subprocess.run([sys.executable, "-c", program], check=True)
    with memsvc.open(tmp_path) as memory:
        assert memory.stats().open_conflicts == 1


def test_the_next_remember_takes_up_what_was_cut_short_but_no_stored_backlog(make_engine):
    with make_engine(entailment_seconds=0) as engine:
        remember_alone(engine, OLD)
        remember_alone(engine, NEW)
        backlog = ["Home address: 14 Alder Row", "The user lives at 14 Alder Row, by the bakery."]
        Client.over(engine).store(backlog)
    client = Client.over(make_engine())
    assert (client.stats().review_queue, client.stats().open_conflicts) == (2, 0)
    client.remember(user("Run the tests."), session_id="s")
    assert (client.stats().review_queue, client.stats().open_conflicts) == (1, 1)


def test_a_model_that_is_slow_to_load_is_waited_for_once(make_engine, entailment, monkeypatch):
    memory, waits = Client.over(make_engine(entailment_wait_seconds=20)), []
    with monkeypatch.context() as loading:
        loading.setattr(type(entailment), "status", "loading")
        loading.setattr(entailment, "wait", waits.append)
        for text in OLD, NEW, "Run the tests.":
            memory.remember(user(text), session_id="s")
        assert memory.stats().review_queue == 1
    assert sum(waits) == pytest.approx(20, abs=1)
    memory.remember(user("Commit it."), session_id="s")
    assert memory.stats().open_conflicts == 1


def test_an_interrupted_close_does_not_wait_for_the_model_to_load(
    make_engine, entailment, monkeypatch
):
    engine, waits = make_engine(entailment_wait_seconds=5), []
    remember_alone(engine, OLD)
    monkeypatch.setattr(type(entailment), "status", "loading")
    monkeypatch.setattr(entailment, "wait", lambda seconds: waits.append(seconds) or sleep(seconds))
    monkeypatch.setattr(follow_up, "wait", Mock(side_effect=KeyboardInterrupt))
    Client.over(engine).remember(user(NEW), session_id="s")
    eventually(lambda: any(waits))
    with pytest.raises(KeyboardInterrupt):
        engine.close()
    assert sum(waits) < 4


def test_no_model_is_awaited_if_there_is_no_time_to_ask_it(make_engine, entailment, monkeypatch):
    monkeypatch.setattr(entailment, "wait", wait := Mock())
    client = Client.over(make_engine(entailment_seconds=0))
    for text in OLD, NEW:
        client.remember(user(text), session_id="s")
    assert (client.stats().review_queue, wait.call_count) == (1, 0)


def test_a_change_is_linked_before_what_was_left_in_the_queue(make_engine, monkeypatch):
    engine = make_engine()
    for text in "Invoices always go out by post.", "Always send the invoices by letter.", OLD:
        remember_alone(engine, text)
    assert engine.call("Stats", StatsRequest()).review_queue
    client = Client.over(engine)
    review = follow_up.review_stored

    def slow(core, namespace, memory_id, judge, call):
        review(core, namespace, memory_id, judge, call)
        judge._seconds = 0

    monkeypatch.setattr(follow_up, "review_stored", slow)
    client.remember(user(NEW), session_id="s")
    assert texts(each for each in client.list() if each.outdated_by) == [OLD]


def test_the_model_is_not_spent_on_talk(memory, asked):
    memory.store("The exporter writes CSV files to the reports folder.")
    long = (
        "The exporter writes its files to the reports folder, one for each customer. It reads the "
        "orders of the past day, groups them by account, and adds a line with the totals. Dates "
        "come out in the customer's time zone, and amounts with two decimals. A lock keeps two "
        "runs from writing at once, and a summary goes to the log at the end."
    )
    for prompt, answer in (
        ("Look at the exporter.", long),
        ("Run the linter on the parser.", "I ran the linter, and it found two unused imports."),
        ("See what lint says about the parser tests.", "Linting reports one unused variable."),
    ):
        reply = memory.remember([*user(prompt), {"role": "assistant", "content": answer}])
        assert not reply.statement_ids
    assert memory.stats().review_queue == 0
    assert not [premise for _, premise in asked if "lint" in premise.lower() or len(premise) > 300]


def test_a_restated_rule_is_firmer_but_not_for_an_assistants_repeat(make_engine):
    client = Client.over(engine := make_engine())

    def firmness():
        assert client.stats().review_queue == 0
        return records.firmness(engine.core.view("default").records([rule])[rule])

    [rule] = client.remember(user("Always sign the commits in this repository.")).ids
    once = firmness()
    said_back = "Every commit in this repository has to be signed."
    client.remember([{"role": "assistant", "content": said_back}])
    assert (len(client.get(rule).same_as), firmness()) == (1, once)
    [again] = client.remember(user("Rule for this repository: every commit has to be signed.")).ids
    assert again in client.get(rule).same_as
    assert firmness() == 1.5 * once
    client.split(rule, linked_id=again)
    assert firmness() == once


def test_a_change_announced_in_new_words_overrules_the_nearest_statement(memory):
    old = "Texts to growers go out through Twilio, and the client is already in internal/notify."
    new = "For context, we moved all texting to MessageMedia last week, so look at the new client."
    other = "Growers always get their invoices by post."
    for text in old, other, new:
        assert memory.remember(user(text), session_id="s").statement_ids
    assert texts(each for each in memory.list() if each.outdated_by) == [old]


def test_a_store_does_not_embed_its_neighbours_again(memory, embedder, monkeypatch):
    old = memory.store(OLD).results[0].id
    embedded, embed_each = [], embedder.embed_each

    def noting(given, check):
        embedded.extend(given)
        return embed_each(given, check)

    monkeypatch.setattr(embedder, "embed_each", noting)
    assert memory.store(NEW).results[0].conflicts_with == [old]
    assert embedded == [NEW]
