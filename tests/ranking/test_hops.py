"""Questions that point through one memory to another, among a few hundred other notes."""

import pytest

from memsvc.client import Client
from memsvc.config import Settings
from memsvc.engine import Engine
from memsvc.index.local.index import LocalIndex
from testkit.datasets import rows
from tests.support import texts

# A question, the memory that names what it describes, the one that answers, and other names.
HOPS = [
    (
        "What is the weather like where my sister lives?",
        "My sister lives in Porto.",
        "The weather in Porto is wet until April.",
        "Oslo Cairo Lima Quito Hanoi Perth Tunis",
    ),
    (
        "What is the phone number of my dentist?",
        "My dentist is Okafor.",
        "The phone number of Okafor is in the green address book.",
        "Brandt Silva Novak Haddad Ferreira Lindqvist",
    ),
    (
        "Who is on call for the team that owns billing?",
        "Billing is owned by team Kestrel.",
        "Mirela is on call for Kestrel.",
        "Heron Osprey Plover Wren Ibis Tern",
    ),
    (
        "When does my daughter's school close for summer?",
        "My daughter goes to school at Elmfield.",
        "Elmfield closes for summer on the last Friday of June.",
        "Ashgrove Northgate Riverside Oakhurst Kingsmead",
    ),
    (
        "How much memory has the host that runs the wiki?",
        "The wiki runs on srv07.",
        "srv07 has plenty of memory since the upgrade.",
        "srv01 srv02 srv03 srv11 srv12 srv21",
    ),
    (
        "Where are the offices of the company my brother works for?",
        "Quillon hired my brother, who works there as a tester.",
        "The offices of Quillon are by the harbour.",
        "Vantera Brisco Halden Norvik Tessaly",
    ),
]


@pytest.fixture(scope="module")
def notes(embedder):
    with Engine(Settings(store="memory://", entailment="off"), embedder=embedder) as engine:
        client = Client.over(engine)
        client.store([note["text"] for note in rows("agent_notes")], keep_separate=True)
        for _, first, second, others in HOPS:
            [name] = {*first.strip(".").split()} & {*second.strip(".").split()} - {
                *["The", "is", "in", "for", "the"],
                "on",
            }
            client.store(first)
            for each in [name, *others.split()]:  # the answer is the oldest of its lookalikes
                client.store(second.replace(name, each), keep_separate=True)
        yield client


@pytest.mark.parametrize(("question", "first", "second"), [each[:3] for each in HOPS])
def test_both_memories_come_before_the_lookalikes_of_the_second(notes, question, first, second):
    assert {first, second} <= set(texts(notes.recall(question, max_results=3)))


@pytest.mark.parametrize(
    "question",
    [
        "Where does my sister live?",
        "What is the weather like in Porto?",
        "the team that owns billing",
    ],
)
def test_a_direct_question_is_searched_once(notes, question, monkeypatch):
    probes, pool = [], LocalIndex.pool
    monkeypatch.setattr(LocalIndex, "pool", lambda *args: probes.append(args) or pool(*args))
    list(notes.recall(question, max_results=3))
    assert len(probes) == 1


def test_a_second_search_passes_no_filter(notes):
    question, first, second, _ = HOPS[0]
    [hidden] = [each.id for each in notes.list() if each.text == second]
    found = texts(notes.recall(question, exclude_ids=[hidden]))
    assert first in found
    assert second not in found


def test_an_outdated_memory_points_nowhere(memory):
    towns = ["Lyon", "Porto", "Oslo", "Cairo", "Lima"]
    memory.store([f"The weather in {town} is wet." for town in towns], keep_separate=True)
    memory.store("My sister lives in Porto.", occurred_at="2024-01-01")
    assert memory.store("My sister now lives in Lyon.").results[0].conflicts_with
    found = texts(memory.recall("What is the weather where my sister lives?"))
    assert found.index("The weather in Lyon is wet.") < found.index("The weather in Porto is wet.")
