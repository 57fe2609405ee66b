"""Questions as agents ask them, with the real embedder, among 30 unrelated older notes."""

import threading
from datetime import UTC, datetime, timedelta
from itertools import count

import pytest

from memsvc.client import Client
from memsvc.config import Settings
from memsvc.engine import Engine
from memsvc.ranking import passages
from memsvc.ranking.relevance import FLOOR
from memsvc.text.periods import micros_of
from testkit.datasets import SYSTEM_PROMPT, rows
from tests.support import Clock, texts

NOW = datetime(2026, 12, 29, 12, tzinfo=UTC)
DAY = timedelta(days=1)
APRIL = datetime(2026, 4, 11, 15, tzinfo=UTC)  # a Saturday
OLDER = [note["text"] for note in rows("agent_notes")[::7][:30]]
KEY = "The key to the kiln room hangs behind the glaze shelf."
_numbers = count()


@pytest.fixture(scope="module")
def engine(embedder):
    settings, clock = Settings(store="memory://", entailment="off"), Clock(micros_of(NOW))
    with Engine(settings, embedder=embedder, clock=clock) as engine:
        yield engine


@pytest.fixture
def notes(engine):
    client = Client.over(engine, f"n{next(_numbers)}")
    client.store(OLDER, occurred_at="2025-01-15")
    return client


def asked(client, query, **options):
    return texts(client.recall(query, min_relevance=FLOOR, **options))


@pytest.mark.parametrize("length", [500, 2000, 12_000])
@pytest.mark.parametrize(
    "shape",
    [
        "{}\n\nWhere is the key to the kiln room?",
        "{} Where is the key to the kiln room? Answer in one line. Thanks!",
        "Where is the key to the kiln room?\n\n{}",
        "{}\nTell me where the key to the kiln room is",
        "{}\nI cannot find the key to the kiln room. Any ideas?",
    ],
)
def test_a_long_prompt_is_searched_by_its_question(notes, length, shape):
    notes.store(KEY)
    assert KEY in asked(notes, shape.format((SYSTEM_PROMPT * 8)[:length]))[:3]


def test_a_long_prompt_finds_what_one_sentence_in_its_middle_names(notes):
    notes.store(van := "The delivery van is insured with Harbour Mutual until June.")
    aside = "Renew the insurance of the delivery van."
    assert van in asked(notes, f"{SYSTEM_PROMPT * 2}\n{aside}\n{SYSTEM_PROMPT * 2}\nAny ideas?")


def test_a_long_prompt_does_not_wait_for_a_busy_query_thread(notes, engine):
    notes.store(KEY)
    release = threading.Event()
    engine.core.query_thread.submit(release.wait)
    try:
        assert KEY in asked(
            notes, f"Where is the key to the kiln room?\n{SYSTEM_PROMPT} Any ideas?"
        )
    finally:
        release.set()


def test_a_long_prompt_also_finds_what_its_other_parts_name(notes):
    notes.store([KEY, van := "The delivery van is insured with Harbour Mutual until June."])
    prompt = (
        f"{SYSTEM_PROMPT[:300]}\nThis morning I renewed the insurance of the delivery van, and "
        "then I drove over to the workshop to meet the others. Where is the key to the kiln room?"
    )
    found = notes.recall(prompt, min_relevance=FLOOR, explain=True)
    first, *others = found
    assert first.text == KEY
    assert van in texts(others)
    assert sum(first.explanation.signals.values()) == pytest.approx(1)


@pytest.mark.parametrize(
    "query",
    [
        "what did I save recently?",
        "my latest notes",
        "What have we been working on lately?",
        "show me the newest memories",
        "what did we talk about last time?",
    ],
)
def test_a_question_for_what_is_recent_gives_the_newest_first(notes, query):
    written = ["Ordered blue glaze", KEY, "The van needs new tyres", "Ordered green glaze"]
    for text in written:
        notes.store(text)
    assert asked(notes, query)[:4] == written[::-1]


@pytest.mark.parametrize(
    "query", ["the most recent pricing decision", "What was our last decision on pricing?"]
)
def test_the_latest_of_a_kind_is_the_newest_that_is_on_topic(notes, query):
    decisions = [
        "Pricing decision: mugs sell for 18 euros.",
        "We decided on wholesale pricing at 40% off for cafes.",
        "Decided to raise the price of bowls to 30 euros.",
    ]
    for age, text in zip((90, 40, 10), decisions, strict=True):
        notes.store(text, occurred_at=NOW - age * DAY)
    notes.store("The van needs new tyres")
    assert asked(notes, query)[0] == decisions[-1]


@pytest.mark.parametrize(
    "query",
    [
        "remind me what we talked about last week",
        "Can you recap what we worked on last week?",
        "what did we order last week?",
    ],
)
def test_a_time_inside_an_everyday_phrase_finds_what_occurred_then(notes, query):
    then = NOW - (NOW.weekday() + 4) * DAY
    notes.store(note := "Ordered two pallets of stoneware clay.", occurred_at=then)
    notes.store("Last week the van broke down.", occurred_at=then - 90 * DAY)
    assert asked(notes, query)[0] == note


@pytest.mark.parametrize("days", ["2026-04-11/12", "11-12 April 2026", "April 11 and 12, 2026"])
def test_two_days_are_both_found(notes, days):
    notes.store(KEY, occurred_at=APRIL)
    notes.store(next_day := "The van needs new tyres", occurred_at=APRIL + DAY)
    assert set(asked(notes, f"what happened on {days}?")[:2]) == {KEY, next_day}


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("Last Monday the big kiln cracked a shelf", "what happened on 6 April 2026?"),
        ("Yesterday the big kiln cracked a shelf", "what happened on 10.04.2026?"),
        ("The big kiln cracked a shelf last month", "what happened in March 2026?"),
        ("We bought the big kiln in 2019", "what did we buy in 2019?"),
        ("The kiln engineer comes on Tuesday", "what happened on 14 April 2026?"),
    ],
)
def test_a_time_inside_a_memory_counts_from_when_it_occurred(notes, text, query):
    notes.store(text, occurred_at=APRIL)
    assert asked(notes, query)[0] == text


def test_a_tag_an_id_or_a_key_finds_its_memory(notes):
    notes.store([f"Apprentice {n} was taught trade number {n}." for n in range(120)])
    [tagged] = notes.store("Mondays are for wedging clay", tags=["studio-rota"]).results
    notes.store("Mondays at nine", tags=["apprenticeship"])
    notes.store("Neovim", key="user.editor")
    assert asked(notes, "studio-rota")[0] == "Mondays are for wedging clay"
    assert "Mondays at nine" in asked(notes, "apprenticeship")
    assert asked(notes, tagged.id) == ["Mondays are for wedging clay"]
    assert asked(notes, f"what is memory {tagged.id}?")[0] == "Mondays are for wedging clay"
    assert asked(notes, "user.editor")[0] == "Neovim"


def test_a_hash_is_found_by_its_abbreviation_and_the_other_way_round(notes):
    whole = "e03f7a1c9b2d4e5f60718293a4b5c6d7e8f90a1b"
    other = "9c4be27d1a0f3e5b6c7d8e9f0a1b2c3d4e5f6a7b"
    short = "Commit e03f7a1 broke the thumbnail cache"
    notes.store([short, long := f"Commit {other} fixed the login form", "Commit e03f8b2 is a tag"])
    assert asked(notes, whole)[0] == asked(notes, whole[:12])[0] == short
    assert asked(notes, other[:7])[0] == asked(notes, other[:10])[0] == long


@pytest.mark.parametrize(
    ("source", "name"), [("user", "the user"), ("", "the user"), ("Ana Ruiz", "Ana")]
)
def test_a_speaker_s_name_matches_their_i(notes, source, name):
    notes.store(["Hi!", "I live in Lisbon", "I work at a tannery", "Thanks!"], source=source)
    assert asked(notes, f"Where does {name} live?")[0] == "I live in Lisbon"
    assert asked(notes, f"Where does {name} work?")[0] == "I work at a tannery"
    assert not {"Hi!", "Thanks!"} & set(asked(notes, f"Where does {name} work?"))


@pytest.mark.parametrize("session", ["", "s"])
@pytest.mark.parametrize("at_once", [True, False])
def test_a_short_answer_comes_with_its_question(notes, session, at_once):
    talk = ["Any allergies I should know about?", "Yes, peanuts."]
    for entries in [talk] if at_once else talk:
        notes.store(entries, session_id=session)
    assert set(asked(notes, "What is the user allergic to?")[:2]) == set(talk)
    assert set(asked(notes, "peanuts")[:2]) == set(talk)


def test_equal_answers_stay_with_their_own_questions(notes):
    talk = ["Do you own a dog?", "Yes.", "Is the kiln insured?", "Yes.", "Do you smoke?", "No."]
    ids = [each.id for each in notes.store(talk, session_id="s").results]
    assert len(set(ids)) == 6
    assert [each.id for each in notes.store(talk, session_id="s").results] == ids
    found = notes.recall("kiln insurance", min_relevance=FLOOR)
    assert [each.id for each in found] == ids[2:4]
    notes.forget(ids[3])
    assert asked(notes, "kiln insurance") == ["Is the kiln insured?"]


def test_a_rare_identifier_brings_a_memory_along_but_never_past_a_filter(notes):
    notes.store(auth := "The auth service uses JWT with RS256", tags="auth")
    notes.store(switch := "We switched from HS256 to RS256 in PR #142", keep_separate=True)
    query = "How does authentication work in this project?"
    assert {auth, switch} <= set(asked(notes, query))
    assert asked(notes, query, tags="auth") == [auth]
    notes.store([f"Invoice {n} was signed with RS256" for n in range(4)])
    assert switch not in asked(notes, query)


def test_an_empty_range_of_time_is_named(notes):
    found = notes.recall("anything", after="2025-01-15", before="2025-01-15")
    assert "the range is empty" in found.stats.note


def test_min_results_passes_the_floor_and_the_rest_is_counted(notes):
    found = notes.recall("Which birds nest on sea cliffs?", min_relevance=FLOOR, min_results=3)
    assert [each.relevance < FLOOR for each in found] == [True] * 3
    assert found.stats.below_min_relevance == len(OLDER) - 3


def test_cutting_a_long_memory_reads_only_a_little_of_it(notes, monkeypatch):
    filler = " ".join(f"Pallet {n} went to bay {n % 7} on a lorry." for n in range(600))
    notes.store(f"{filler} {KEY} {filler}")
    read = []
    split = passages.sentence_spans
    monkeypatch.setattr(passages, "sentence_spans", lambda t: read.append(len(t)) or split(t))
    monkeypatch.delattr(type(notes._transport._engine.core.embedder), "windows")
    [found] = notes.recall("Where is the key to the kiln room?", max_tokens=60, max_results=1)
    assert KEY in found.text
    assert 0 < sum(read) < len(filler) / 2


@pytest.mark.parametrize(
    "tail",
    [
        "Tell me where the key to the kiln room is. Thanks.",
        "Find the key to the kiln room. Keep it short.",
        "where is the key to the kiln room\n\nAssistant:",
        "<user>Tell me where the key to the kiln room is.</user>\n<reminder>Be brief.</reminder>",
    ],
)
def test_a_request_with_no_question_mark_is_found_before_what_follows_it(notes, tail):
    notes.store(KEY)
    assert KEY in asked(notes, f"{SYSTEM_PROMPT}\n{tail}")[:3]


def test_a_stray_word_of_time_in_a_long_prompt_brings_nothing_up(notes):
    prompt = "Explain how plants turn light into sugar, and why leaves are green. " * 3
    assert not asked(notes, prompt + "What is the latest? Cite sources.")


def test_last_is_a_time_unless_a_memory_says_it(notes):
    notes.store(train := "The last train home leaves at 23:40", occurred_at=NOW - 50 * DAY)
    notes.store("Went to the dentist for a check-up", occurred_at=NOW - 200 * DAY)
    notes.store(["The first train to work leaves at 06:10", tooth := "The dentist filled a tooth"])
    assert asked(notes, "When does the last train leave?")[0] == train
    assert asked(notes, "when did I last go to the dentist?")[0] == tooth
    assert not asked(notes, "what did I say about The Last of Us?")


@pytest.mark.parametrize(
    "query",
    [
        "today's notes",
        "what have we done today?",
        "summarize this week",
        "what did we cover today?",
        "what happened earlier today?",
        "any recent updates?",
        "what happened since yesterday?",
        "what's happened since Monday?",
        "what did I say an hour ago?",
        "show me my last 5 memories",
        "where did we leave off?",
        "what's new?",
        f"{NOW:%Y-%m-%d}",
        f"what happened {NOW:%A}?",
    ],
)
def test_a_question_with_no_subject_but_its_time_finds_what_is_of_that_time(notes, query):
    notes.store(KEY, occurred_at=NOW)
    assert asked(notes, query)[0] == KEY


@pytest.mark.parametrize("query", ["what did I eat today?", "who won the match yesterday?"])
def test_a_time_is_not_enough_for_a_question_that_has_a_subject(notes, query):
    notes.store([KEY], occurred_at=NOW)
    notes.store("The van needs new tyres", occurred_at=NOW - DAY)
    assert not asked(notes, query)


@pytest.mark.parametrize(
    "fact", ["I live in Porto", "User likes coffee", "Never push to main", "The API port is 8081"]
)
def test_a_fact_that_follows_a_question_is_a_fact_like_any_other(notes, fact):
    notes.store(fact)
    assert notes.store(["Is the cache still needed?", fact]).merged == 1
    assert fact not in asked(notes, "is the cache needed?")


def test_a_question_need_not_end_its_turn(notes):
    notes.store(["What's your favourite colour? I'll use it for the theme.", "Teal"])
    assert "Teal" in asked(notes, "favourite colour")


def test_a_copy_of_the_question_does_not_bury_its_answer_in_a_long_prompt(notes):
    notes.store(["I live in Lisbon", question := "Which city do I live in?"])
    assert "I live in Lisbon" in asked(notes, f"{SYSTEM_PROMPT}\n{question}")


def test_a_query_may_end_in_any_number_of_spaces(notes):
    notes.store(KEY)
    assert asked(notes, "Where is the key to the kiln room" + " " * 700)[0] == KEY


def test_a_weekday_is_matched_as_written(memory):
    staff = {"Monday": "Alard", "Thursday": "Alard", "Friday": "Devraj", "Sunday": "Florin"}
    memory.store([f"On {day}s the night porter is {name}." for day, name in staff.items()])
    for day in staff:
        assert day in next(memory.recall(f"Who is the night porter on a {day}?")).text
