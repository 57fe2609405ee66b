"""The ranking's promises, with the real embedder, among a few hundred other notes."""

from datetime import UTC, datetime, timedelta

import pytest

from memsvc.client import Client
from memsvc.config import Settings
from memsvc.engine import Engine
from memsvc.ranking.relevance import FLOOR
from memsvc.text.periods import micros_of
from testkit.datasets import DATA, agent_notes
from tests.support import Clock, texts

NOW = datetime(2026, 12, 29, 12, tzinfo=UTC)  # a Tuesday
DAY = timedelta(days=1)
NOTES = agent_notes()


@pytest.fixture(scope="module")
def shared(embedder):
    settings, clock = Settings(store="memory://", entailment="off"), Clock(micros_of(NOW))
    with Engine(settings, embedder=embedder, clock=clock) as engine:
        client = Client.over(engine)
        for session, entries in NOTES.sessions.items():
            client.store(entries, session_id=session, keep_separate=True)
        yield client


@pytest.fixture
def notes(shared):
    """What a test stores is forgotten after it."""
    before = {memory.id for memory in shared.list()}
    yield shared
    if added := {memory.id for memory in shared.list()} - before:
        shared.forget(added)


def first(client, query, **options):
    return next(client.recall(query, **options)).text


def test_most_questions_find_their_note(notes):
    questions = NOTES.questions[::4]
    found = [q.evidence[0] in texts(notes.recall(q.text, max_results=10)) for q in questions]
    assert sum(found) >= 0.88 * len(questions)


@pytest.mark.parametrize(
    "family",
    [
        ["getUserByName", "getUsersByName", "getUserByNames", "setUserByName", "getNameByUser"],
        ["ERR_PIPE_RESET", "ERR_PIPE_RESET_2", "ERR_RESET_PIPE", "ERR_PIPE_REFUSED"],
        ["PR #731", "PR #7310", "PR #137", "PR #732"],
        ["v3.8.1", "v3.1.8", "v3.8.10", "v1.8.3"],
        ["app/io/read.go", "io/app/read.go", "app/io/read.py", "app/io/read_test.go"],
        ["a3f9c21", "a3f9c12", "a3f8c21"],
    ],
)
def test_an_identifier_finds_its_memory_first_however_old_and_wordy(notes, family):
    wordy = "After a long afternoon we traced the slow checkout to {}, and told the whole team."
    notes.store(wordy.format(family[0]), occurred_at=NOW - timedelta(days=900))
    notes.store([f"See {other}" for other in family[1:]], keep_separate=True)
    assert first(notes, family[0]) == wordy.format(family[0])
    assert first(notes, family[1]) == f"See {family[1]}"


def test_an_answer_is_found_by_the_question_before_it(shared):
    topics = {
        "garden": ["the tomatoes", "the compost", "the roses", "the greenhouse", "the seedlings"],
        "sailing": ["the mainsail", "the anchor", "the harbour", "the rudder", "the regatta"],
        "baking": ["the sourdough", "the oven", "the flour", "the croissants", "the yeast"],
    }
    for topic, things in topics.items():
        turns = [f"About {topic}: I keep thinking of {thing}." for thing in things]
        if topic == "sailing":
            turns[2:2] = ["What did you name your new boat?", "Marigold, after my aunt."]
        shared.store(turns, session_id=topic, namespace="talk", keep_separate=True)
    recalled = shared.recall("the name of the new boat", namespace="talk", max_results=2)
    assert "Marigold, after my aunt." in texts(recalled)


def test_a_batch_of_unrelated_facts_drags_in_no_neighbours(notes):
    for question in NOTES.questions[:10]:
        for memory in notes.recall(question.text, max_results=5, explain=True):
            share = memory.explanation.signals.get("neighbours", 0) / memory.explanation.score
            assert share < 0.1


def test_a_named_source_tag_or_date_is_a_boost_and_no_filter(notes):
    notes.store(
        [
            {"text": "The kiln needs a new shelf.", "source": "Ines Ruiz"},
            {"text": "The kiln needs a new door.", "tags": ["open-tasks"]},
            {"text": "The kiln needs a new plug.", "occurred_at": "2023-05-20"},
            {"text": "The kiln needs a new lid.", "occurred_at": NOW - timedelta(days=1)},
        ],
        keep_separate=True,
    )
    for query, thing in [
        ("what did Ines Ruiz say the kiln needs?", "shelf"),
        ("open tasks: what the kiln needs", "door"),
        ("what did the kiln need in May 2023?", "plug"),
        ("what did the kiln need yesterday?", "lid"),
    ]:
        found = texts(notes.recall(query, max_results=4, recency_weight=0))
        assert thing in found[0]
        assert all("kiln" in text for text in found)
    assert "plug" in first(notes, "what did the kiln need last month?", as_of="2023-06-10")


def test_a_query_that_is_only_a_time_or_a_source_finds_what_has_it(notes):
    asked = {
        "what did I do yesterday?": {"text": "Fixed a flaky test.", "occurred_at": NOW - DAY},
        "what happened a week ago?": {"text": "Moved desks.", "occurred_at": NOW - 7 * DAY},
        "what happened in May 2023?": {"text": "Bought a monitor.", "occurred_at": "2023-05-10"},
        "what did Ines Ruiz say?": {"text": "Pin grpc, it leaks.", "source": "Ines Ruiz"},
    }
    notes.store(list(asked.values()))
    for query, entry in asked.items():
        assert first(notes, query, min_relevance=FLOOR) == entry["text"]
    assert not list(notes.recall("who won the football yesterday?", min_relevance=FLOOR))


def test_a_question_about_a_coming_day_finds_the_text_that_names_it(notes):
    notes.store("The pottery class is on Sunday.", occurred_at=NOW - 100 * DAY)
    notes.store([{"text": f"Watered bed {n}.", "occurred_at": NOW - n * DAY} for n in range(8)])
    assert "pottery" in first(notes, "what is on Sunday?")


@pytest.mark.parametrize("ages", [(60, 0), (0, 60), (1500, 200), (200, 1500)])
def test_the_newer_of_two_like_memories_wins(notes, ages):
    pair = ["The pottery class meets in room 12.", "The pottery class meets in room 31."]
    for text, age in zip(pair, ages, strict=True):
        notes.store(text, occurred_at=NOW - timedelta(days=age), keep_separate=True)
    assert first(notes, "where is the pottery class?") == pair[ages.index(min(ages))]


def test_recency_never_buries_a_clear_match(notes):
    notes.store("The spare key is under the blue flowerpot.", occurred_at="2011-01-01")
    assert "flowerpot" in first(notes, "where is the spare key?", recency_weight=1)


def test_wordings_take_one_place_and_differences_keep_theirs(notes):
    fact = "Tobiah's kiln fires at 1180 degrees"
    frames = ["{}", "{}.", "{}!", "Note: {}", "FYI, {}.", "Reminder: {}", "By the way, {}."]
    others = [fact.replace("1180", "1240"), fact.replace("fires", "does not fire")]
    notes.store([frame.format(fact) for frame in frames] + others)
    recall = notes.recall("how hot does Tobiah's kiln fire?", max_results=5)
    found = [text for text in texts(recall) if "kiln" in text]
    assert len(found) == 3
    assert set(others) < set(found)


def test_the_documented_floor_silences_what_is_off_topic(notes):
    queries = (DATA / "off_topic.txt").read_text(encoding="utf-8").splitlines()
    answered = [query for query in queries if list(notes.recall(query, min_relevance=FLOOR))]
    assert len(answered) <= len(queries) / 10
    assert "argon2id" in first(notes, "how are passwords stored?", min_relevance=FLOOR)


def test_chinese_is_found_by_its_characters_also_once_decayed(make_engine):
    client = Client.over(make_engine(entailment="off", allow_simulated_time=True))
    key = "仓库的备用钥匙放在三楼"
    others = [f"{who}{what}" for who in ("小王", "老李", "经理", "客户") for what in DOINGS]
    client.store([*others, key, "小赵对虾过敏", "小赵对蟹过敏"])
    assert first(client, "备用钥匙", min_relevance=FLOOR) == key
    assert first(client, "蟹") == "小赵对蟹过敏"
    assert first(client, "虾") == "小赵对虾过敏"

    for days in (100, 300):
        client.decay(now=NOW + timedelta(days=days))
    best = next(client.recall("备用钥匙"))
    assert (client.get(best.id).level, best.text) == (3, key)


DOINGS = ["明天去上海开会", "喜欢喝绿茶", "的电脑需要备份", "在三楼用打印机", "把车停在仓库门口"]


def test_a_decayed_memory_still_beats_fresh_ones_that_match_less(make_engine):
    client = Client.over(make_engine(entailment="off", allow_simulated_time=True))
    [faded] = client.store("The ferry to the island leaves from pier 9.").results
    client.decay(now=NOW + timedelta(days=40))
    client.store(["The bus leaves from the square.", "The island has a lighthouse."])
    best = next(client.recall("where does the ferry leave from?", min_relevance=FLOOR))
    assert (best.id, client.get(best.id).level) == (faded.id, 2)


def test_the_end_of_a_long_text_is_found_and_cut_out(shared):
    opening = " ".join(entry["text"] for batch in [*NOTES.sessions.values()][:2] for entry in batch)
    assert len(opening.split()) > 500
    ferry, vet = f"{opening} The ferry leaves from pier 9", f"{opening} The vet comes on Thursday"
    short = ["Buy milk and eggs.", "The meeting is in room 4.", "Ondine plays the cello."]
    assert shared.store([ferry, vet, *short], namespace="long").stored == 5
    assert first(shared, "where do we catch the boat", namespace="long") == ferry

    cut = next(shared.recall("where do we catch the boat", namespace="long", max_tokens=50))
    assert cut.shortened
    assert cut.text in ferry
    assert cut.text.endswith("pier 9")
