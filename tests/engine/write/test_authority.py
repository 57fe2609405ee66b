"""Whose word counts: a caller's, a person's or an assistant's, and whose "I" it is."""

from itertools import pairwise

import pytest

from memsvc.api.context import CallContext
from memsvc.engine.records import links
from memsvc.v1.memory_pb2 import StoreResponse
from tests.support import records_in, texts

PORT = "The staging database listens on port {}."
CUT = "The release branch is cut on {}."


def say(client, role, text, day=1, **options):
    message = {"role": role, "content": text, "occurred_at": f"2026-03-{day:02}"}
    return client.remember(message, session_id=f"day-{day}", **options)


@pytest.mark.parametrize("is_pinned", [False, True])
def test_an_assistant_never_outdates_a_person(memory, is_pinned):
    [told] = say(memory, "user", PORT.format(5433)).ids
    memory.update(told, pinned=is_pinned)
    [guessed] = say(memory, "assistant", PORT.format(5432), day=9).ids
    first, second = memory.recall("Which port does the staging database use?")
    assert (first.id, first.outdated_by) == (told, [])
    assert (second.id, second.outdated_by) == (guessed, [told])


@pytest.mark.parametrize("at_once", [True, False])
@pytest.mark.parametrize(
    ("prompt", "answer"),
    [
        ("Actually, start with the parser.", "The parser is done."),
        ("Always use pnpm in this repo.", "I will switch to pnpm."),
        ("The staging database is down.", "The staging database is up."),
    ],
)
def test_a_prompt_does_not_outdate_its_answer(memory, at_once, prompt, answer):
    messages = [{"role": "user", "content": prompt}, {"role": "assistant", "content": answer}]
    for part in [messages] if at_once else messages:
        memory.remember(part, session_id="s")
    list(memory.consolidate())
    assert [each.conflicts_with for each in memory.list()] == [[], []]


@pytest.mark.parametrize(
    "turns",
    [
        [("assistant", 5432, "09:00"), ("user", 5433, "09:01")],
        [("user", 5433, "09:00"), ("assistant", 5432, "17:00")],
    ],
    ids=["a correction", "a claim hours later"],
)
def test_a_person_overrules_an_assistant_within_a_session(memory, turns):
    for role, port, time in turns:
        said = {"role": role, "content": PORT.format(port), "occurred_at": f"2026-03-01T{time}Z"}
        memory.remember(said, session_id="s")
    assert [each.text for each in memory.list() if each.outdated_by] == [PORT.format(5432)]


def test_an_assistant_is_known_by_its_role_whatever_its_name(memory):
    memory.store("Ada: " + PORT.format(5433), occurred_at="2026-01-01")
    memory.remember({"role": "assistant", "name": "Ada", "content": PORT.format(5432)})
    assert [bool(each.outdated_by) for each in memory.list()] == [False, True]


def test_an_assistant_never_redates_an_old_value(memory):
    say(memory, "user", CUT.format("Tuesdays"), day=1)
    say(memory, "user", CUT.format("Thursdays"), day=5)
    say(memory, "assistant", CUT.format("Tuesdays"), day=9)
    current, old = memory.recall("When is the release branch cut?")
    assert (current.text, old.outdated_by) == (CUT.format("Thursdays"), [current.id])
    assert old.occurred_at.ToDatetime().day == 1


def test_an_apology_does_not_absorb_the_rule(memory):
    rule = "nooo we use pnpm here. you just made a package-lock.json, delete it and redo it"
    apology = "Sorry, we use pnpm here. I just made a package-lock.json; I deleted it and redid it."
    memory.remember([{"role": "user", "content": rule}, {"role": "assistant", "content": apology}])
    found = [each for each in memory.recall("pnpm") if each.source == "user"]
    assert "nooo we use pnpm here." in found[0].text


def test_a_person_takes_over_what_an_assistant_said_first(memory):
    say(memory, "assistant", "Invoices go out on the first of each month", day=9)
    say(memory, "user", "Invoices go out on the first of each month.", day=3)
    [found] = memory.recall("invoices")
    assert (found.source, found.text[-1], found.occurred_at.ToDatetime().day) == ("user", ".", 3)


@pytest.mark.parametrize(
    "captured",
    [
        "wait why is amount a decimal?? money is stored as integer cents",
        "money is stored as integer cents",
    ],
)
def test_a_stored_wording_shows_in_place_of_a_captured_one(memory, captured):
    say(memory, "user", captured)
    memory.store("Money is stored as integer cents.")
    assert next(memory.recall("How is money stored?")).text.startswith("Money is stored as integer")
    assert texts(memory.brief())[0].startswith("Money is stored as integer cents.")


@pytest.mark.parametrize("is_asked", [False, True])
def test_a_fact_that_is_said_back_comes_once(memory, is_asked):
    [fact] = memory.store(PORT.format(5433), occurred_at="2026-01-01").results
    echoes = [
        "According to my notes, the staging database listens on port 5433.",
        "From what I remember, staging's database is on port 5433.",
        "As noted earlier, the staging database listens on port 5433. Anything else?",
    ]
    for day, echo in enumerate(echoes, 1):
        if is_asked:
            say(memory, "user", "Which port is the staging database on?", day)
        say(memory, "assistant", echo, day)
    [found] = memory.recall("What port does the staging database listen on?")
    assert (found.id, found.text) == (fact.id, PORT.format(5433))
    assert found.occurred_at.ToDatetime().month == 1


def test_an_echo_leaves_nothing_behind(memory):
    memory.store("The user lives at 14 Alder Row.", tags="address")
    reply = say(memory, "assistant", "You told me you live at 14 Alder Row.", tags="chat")
    assert (reply.ids, reply.merged) == ([], 1)
    assert texts(memory.brief(exclude_session_id="day-1")) == ["The user lives at 14 Alder Row."]
    assert memory.forget(tags="chat").removed == 0
    memory.forget(tags="address")
    assert not records_in(memory)


def test_an_assistants_sighting_goes_with_the_persons_words(memory):
    say(memory, "assistant", "Invoices go out on the first of each month", day=1)
    say(memory, "user", "Invoices go out on the first of each month", day=2)
    assert memory.forget(source="user").removed == 1


def test_an_assistants_addition_is_not_lost(memory):
    memory.store(PORT.format(5433))
    say(memory, "assistant", "The staging database listens on port 5433 behind pgbouncer.")
    assert "pgbouncer" in " ".join(texts(memory.recall("Where is pgbouncer?")))


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("I am allergic to peanuts.", "I am not allergic to peanuts."),
        ("I own a canoe.", "I own a wooden canoe."),
        ("My office is in Tartu.", "My office is in Tartu."),
    ],
)
def test_i_belongs_to_its_source(memory, one, other):
    memory.store(one, source="ana")
    [result] = memory.store(other, source="bo").results
    list(memory.consolidate())
    assert not memory.get(result.id).conflicts_with
    for found in (memory.brief(), memory.recall(one)):
        assert sorted((each.source, each.text) for each in found) == [("ana", one), ("bo", other)]


def test_one_source_still_changes_its_own_fact(memory):
    memory.store("I am allergic to peanuts.", source="ana")
    assert memory.store("I am not allergic to peanuts.", source="ana").results[0].conflicts_with


def test_an_edit_is_the_latest_word(memory):
    [earlier] = memory.store(PORT.format(5431), occurred_at="2026-01-01").results
    [later] = memory.store(PORT.format(5432), occurred_at="2026-02-01").results
    assert not memory.update(earlier.id, text=PORT.format(5433)).outdated_by
    first, second = memory.recall("staging database port")
    assert (first.id, second.id, second.outdated_by) == (earlier.id, later.id, [earlier.id])


@pytest.mark.parametrize("by", ["store", "update"])
def test_what_supersedes_inherits_the_pin_and_the_tags(fake, by):
    [old] = fake.store("The van is blue", pinned=True, tags="fleet").results
    supersedes = old.id if by == "store" else None
    [new] = fake.store("We lease a lorry", tags="new", supersedes=supersedes).results
    if by == "update":
        fake.update(new.id, supersedes=old.id)
    [found] = fake.list(tags="fleet", pinned=True)
    assert (found.id, found.tags) == (new.id, ["new", "fleet"])


@pytest.mark.parametrize(
    "siblings",
    [
        {
            name: f"Logs of {name} are kept for {len(name) + n} days."
            for n, name in enumerate(("billing", "pricing", "search"))
        },
        {
            "Atlas": "Atlas holds on to a week of logging.",
            "Borealis": "We purge Borealis logs monthly.",
            "Corvid": "Log retention, Corvid: one year.",
        },
    ],
)
def test_a_wrong_link_marks_but_costs_neither_first_place_nor_a_place_in_the_briefing(
    memory, siblings
):
    ids = [memory.store(text).results[0].id for text in siblings.values()]

    def link(txn):
        records = txn.fetch(ids)
        for pair in pairwise(records):
            links.link_conflict(txn, *pair)
        return StoreResponse()

    engine = memory._transport._engine
    engine.core.mutate("default", None, StoreResponse, link, CallContext())
    for subject, memory_id in zip(siblings, ids, strict=True):
        assert next(memory.recall(f"How long are logs of {subject} kept?")).id == memory_id
    briefed = {each.id: bool(each.outdated_by) for each in memory.brief()}
    assert briefed == dict(zip(ids, (True, True, False), strict=True))
