import os
import subprocess
import sys

import pytest

from bench import run
from memsvc.integrations.minilm import minilm
from memsvc.patterns import Episode, Message, StructuredEpisodic, VectorRetrieval


def archive_of(*texts, **options):
    memory = VectorRetrieval(window=1, **options)
    for text in texts:
        memory.add(Message("user", text))
    return memory


def found(memory, query, k=1):
    return [message.content for message in memory.query(query, k)]


@pytest.mark.parametrize(
    ("query", "best"),
    [("when are parcels collected?", 0), ("备用钥匙", 1), ("ZX-4471", 2), ("ПАРОЛЬ", 4)],
)
def test_the_fallback_finds_by_words(query, best):
    texts = [
        "They collect a parcel at noon.",
        "仓库的备用钥匙放在三楼",
        "Ticket ZX-4471 is closed.",
        "Ticket ZX-4417 is closed.",
        "Пароль лежит в столе",
    ]
    assert found(archive_of(*texts), query) == [texts[best]]


def test_the_fallback_is_the_same_in_every_process():
    code = "from memsvc.patterns.vector_retrieval import *; print(hashed_bag_of_words('red kite'))"
    one, other = (
        subprocess.check_output(
            [sys.executable, "-c", code], env=os.environ | {"PYTHONHASHSEED": n}
        )
        for n in "12"
    )
    assert one == other
    assert b"1.0" in one


def test_minilm_finds_by_meaning():
    texts = ["I am allergic to shellfish.", "The meeting is at noon.", "We need more paper."]
    assert found(archive_of(*texts, embedder=minilm()), "foods to avoid") == texts[:1]


def test_the_archive_is_bounded_and_holds_no_system_message():
    memory = archive_of("kite one", "kite two", "kite three", " ", capacity=2)
    memory.add(Message("system", "kite"))
    assert found(memory, "kite", 9) == ["kite three", "kite two"]
    assert found(memory, "kite", 0) == found(VectorRetrieval(), "kite") == []


@pytest.mark.parametrize("fault", [None, [float("nan"), 0], [1, 0, 0]])
def test_a_message_that_the_embedder_failed_on_is_found_later(fault):
    answers = iter([[0, 1], fault, [1, 0], [1, 0]])
    memory = archive_of("first", "second", embedder=lambda text: next(answers))
    assert memory.view() == [Message("user", "second")]
    assert found(memory, "which?", 2) == ["second", "first"]


def test_episodes_rank_by_shared_pairs_then_tags_then_age():
    memory = StructuredEpisodic()
    memory.record_episode({"service": "billing", "code": 504}, "both", "ok", ["db"])
    memory.record_episode({"service": "billing"}, "older", "ok", ["db", "night"])
    memory.record_episode(Episode({"service": "billing", "code": 200}, "newer", "ok", ["db"]))
    memory.record_episode({"service": "search", "owner": "billing"}, "other", "ok")

    def actions(*arguments, **named):
        return [episode.action for episode in memory.recall_episodes(*arguments, **named)]

    assert actions({"Service": "BILLING", "code": "504"}) == ["both", "newer", "older"]
    assert actions({"service": "billing"}, ["db", "night"], 2) == ["older", "newer"]
    assert actions(tags=["night"]) == ["older"]
    assert actions({"service": "search"}, ["db"]) == actions({"service": "mail"}) == []
    assert actions(k=2) == ["other", "newer"]


def test_an_episode_keeps_the_situation_as_it_was():
    memory, situation = StructuredEpisodic(capacity=2), {}
    for step in range(3):
        situation["step"] = step
        memory.record_episode(situation, "went on", "ok")
    assert [episode.situation for episode in memory.recall_episodes()] == [{"step": 2}, {"step": 1}]


@pytest.mark.parametrize(
    ("name", "passed"),
    [
        ("sliding_window", 0),
        ("summary_compression, detail dropped", 0),
        ("hierarchical_summary, detail dropped", 0),
        ("vector_retrieval, hashed words", 10),
        ("structured_episodic", 10),
    ],
)
def test_the_benchmark_gives_the_reference_result(name, passed):
    assert run.measure(run.plain_contenders()[name], turns=50, seeds=10).passed == passed
