"""Forget by description, and requests to forget within a conversation."""

import pytest

from memsvc.api.context import CallContext
from memsvc.client import Client
from memsvc.engine import matches
from memsvc.errors import InvalidArgument
from memsvc.storage.base import Table
from memsvc.v1.memory_pb2 import RememberRequest
from memsvc.v1.record_pb2 import Record
from tests.engine.remember.test_handler import talk
from tests.engine.review.test_upgrade import restore, wording
from tests.support import texts

ADDRESS = [
    "I live at 14 Alder Row, Norwich.",
    "Send the replacement kettle to 14 Alder Row please",
    "The plumber is coming to Alder Row on Friday at nine.",
    "The parcel was left behind the bins of 14 Alder Row.",
]
OTHERS = ["I am allergic to peanuts.", "The release is cut on Friday.", "The lift takes 14 people."]
REQUEST = "Please remove my address from your memory"
DONE = "I deleted the memory that you live at 14 Alder Row."


@pytest.fixture
def client(make_engine, store_url):
    client = Client.over(make_engine(store=store_url, entailment="off"))
    client.store([*ADDRESS, *OTHERS])
    return client


def described(client, query, **filters):
    return client.forget(query=query, dry_run=True, **filters)


def test_a_description_lists_every_memory_that_holds_it_and_removes_none(client):
    reply = described(client, "my address")
    assert sorted(texts(reply.matches)) == sorted(ADDRESS)
    assert (reply.removed, reply.total_memories) == (4, 7)
    assert client.forget([each.id for each in reply.matches]).removed == 4
    assert texts(client.list()) == OTHERS
    nothing = described(client, "my address")
    assert (nothing.removed, nothing.total_memories, texts(nothing.matches)) == (0, 3, [])


def test_it_finds_replaced_values_and_rare_words_and_keeps_to_the_filters(make_engine, store_url):
    memory = Client.over(make_engine(store=store_url))
    memory.store("My diagnosis is lupus.", key="diagnosis", tags="health")
    memory.store("My diagnosis is gout.", key="diagnosis", tags="health")
    memory.store([f"{'The week was long. ' * 30}The lupus flared up.", *OTHERS])
    assert sorted(texts(described(memory, "my diagnosis").matches)) == [
        "My diagnosis is gout.",
        "My diagnosis is lupus.",
        "The lupus flared up.",
    ]
    reply = described(memory, "my diagnosis", tags="health")
    assert (len(reply.matches), reply.removed, reply.removed_from_history) == (2, 1, 1)


@pytest.mark.parametrize(
    ("query", "holders"),
    [
        (
            "the acquisition",
            ["We are acquiring Nordwick Labs.", "Nordwick signs soon."],
        ),
        ("my employer", ["I work at Corvane as a planner.", "Corvane gave us the day off."]),
        (
            "my dog",
            ["My dog hates noise.", "We have a beagle named Pickle.", "Pickle is ill."],
        ),
    ],
)
def test_a_weak_match_is_listed_and_followed(memory, query, holders):
    memory.store([*holders, *OTHERS])
    assert set(holders) <= set(texts(described(memory, query).matches))


def test_no_dry_run_shows_what_has_expired(fake):
    [old] = fake.store("the kiln is hot", expires_at="2001-01-01").results
    assert not described(fake, "the kiln is hot").matches
    assert not fake.forget(old.id, dry_run=True).matches


def test_it_says_when_more_match_and_shows_no_secret(fake, monkeypatch):
    monkeypatch.setattr(matches, "MOST", 2)
    said = (f"kiln {n} password: Zk29!pqLm{n}" for n in range(3))
    restore(fake, *(Record(wordings=[wording(text)]) for text in said))
    reply = described(fake, "kiln password")
    assert (len(reply.matches), reply.removed) == (2, 2)
    assert "more memories match" in reply.note
    assert "Zk29" not in str(reply)


@pytest.mark.parametrize(
    "fields",
    [
        {},
        {"tags": "old"},
        {"all": True, "dry_run": True},
        {"namespace_prefix": "default", "dry_run": True},
        {"query": "", "dry_run": True},
    ],
)
def test_a_query_never_deletes(fake, fields):
    fake.store(ADDRESS, tags="old")
    with pytest.raises(InvalidArgument, match="query"):
        fake.forget(**{"query": "Alder Row"} | fields)
    assert fake.stats().total_memories == 4


@pytest.mark.parametrize("sending", ["at once", "one by one", "growing"])
def test_a_request_to_forget_and_its_answer_are_not_stored(client, sending):
    messages = talk(REQUEST, "Is that 14 Alder Row?", "Yes.", DONE, "I keep bees.", "Bees swarm.")
    parts = {
        "at once": [messages],
        "one by one": messages,
        "growing": [messages[:end] for end in range(1, 7)],
    }[sending]
    first, *later = (client.remember(part, session_id="s") for part in parts)
    assert texts(client.list(captured=True)) == ["I keep bees.", "Bees swarm."]
    assert first.asked_to_forget
    assert sorted(texts(first.forget_candidates)) == sorted(ADDRESS)
    assert not any(each.asked_to_forget or each.forget_candidates for each in later)
    assert not client.remember(messages, session_id="s").asked_to_forget


@pytest.mark.parametrize("at_once", [True, False])
@pytest.mark.parametrize(
    ("answer", "reply", "is_kept"),
    [
        ("I have two addresses. Which do you mean?", "The first one.", False),
        ("It is gone.", "Use pnpm.", True),
        ("It is gone. Anything else?", "Use pnpm.", True),
    ],
)
def test_a_short_reply_belongs_to_a_request_that_asks_back(fake, at_once, answer, reply, is_kept):
    messages = talk(REQUEST, answer, reply, DONE)
    for part in [messages] if at_once else messages:
        fake.remember(part, session_id="s")
    assert texts(fake.list()) == ([reply, DONE] if is_kept else [])


def test_what_is_not_to_be_remembered_is_neither_stored_nor_briefed(memory):
    said = "Don't remember this: I am interviewing at Halvard Marine next week."
    reply = memory.remember(talk(said, "Good luck at Halvard Marine!"))
    assert (reply.asked_to_forget, reply.left_out, reply.total_memories) == (True, 2, 0)
    memory.create_session("s", remember=True)
    for message in talk(said, "Good luck at Halvard Marine!"):
        memory.append_messages("s", message)
    assert not list(memory.brief())


def test_a_rule_beside_a_request_to_forget_is_kept(memory):
    rule = "From now on always use tabs."
    messages = talk(f"Forget what I said about Redis. {rule}", "Redis is forgotten.")
    assert memory.remember(messages, session_id="s").asked_to_forget
    assert texts(memory.brief(kinds="rule")) == [rule]
    assert memory.remember(messages, session_id="s").skipped == 2
    assert "Redis" not in str(list(memory.export()))


def test_forget_that_means_the_speaker_s_last_turn_and_its_answer(fake):
    fake.remember(talk("I keep bees.", "Fine.", "I owe the bank money.", "Pay it."), session_id="s")
    reply = fake.remember(talk("Please forget that."), session_id="s")
    assert texts(reply.forget_candidates) == ["I owe the bank money.", "Pay it."]
    long = "\n\n".join(f"The {each} wants its money back. " * 20 for each in ("bank", "club"))
    pieces = fake.remember(talk(long), session_id="t").ids
    reply = fake.remember(talk("Please forget that."), session_id="t")
    assert [each.id for each in reply.forget_candidates] == pieces
    assert len(pieces) == 2


def test_no_kept_reply_holds_the_candidates_and_only_a_reader_gets_them(make_engine):
    class Blind(CallContext):
        def may_read(self, namespace):
            return False

    client = Client.over(engine := make_engine(entailment="off"))
    client.store(ADDRESS[0])
    first, again = (client.remember(talk(REQUEST), request_id="once") for _ in range(2))
    assert texts(first.forget_candidates) == texts(again.forget_candidates) == ADDRESS[:1]
    for table in (Table.RECEIPTS, Table.TEXT_RECEIPTS):
        assert "Alder" not in str(engine.storage.scan("default", table, b"", 9))
    reply = engine.call("Remember", RememberRequest(messages=talk(REQUEST)), Blind())
    assert (reply.asked_to_forget, texts(reply.forget_candidates)) == (True, [])
