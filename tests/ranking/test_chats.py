"""Recall from chats with an assistant, with the real embedder."""

from datetime import UTC, datetime, timedelta
from itertools import count

import pytest

from bench import sets
from memsvc.client import Client
from memsvc.config import Settings
from memsvc.engine import Engine
from memsvc.ranking.intent import Intents
from memsvc.text.token_estimate import estimate
from tests.support import texts

START = datetime.now(UTC) - timedelta(days=60)
TRIPS = {
    "Lisbon": "I just got back from Lisbon and my feet hurt. Which shoes are good on cobbles?",
    "Kyoto": "When I was in Kyoto last spring I had a lovely green tea. How do I brew it?",
    "Toronto": "My flight home from Toronto was five hours late. Can I claim anything?",
    "Nairobi": "I spent last week in Nairobi for work. Help me write the expense report.",
}
SIGHTS = ["museums", "markets", "parks", "churches", "harbours", "cafes", "bridges", "towers"]
TIPS = ["Go early", "Book ahead", "Avoid August", "Take the tram", "Ask a local", "Walk there"]
FILLER = (
    "The shelves are up at last and the new wheel came on a pallet. Half of the buckets cracked "
    "in the frost. The landlord wants to paint the stairs before winter. Two students have "
    "dropped out of the evening class. The card reader still loses its signal in the back room."
)
_numbers = count()


@pytest.fixture(scope="module")
def engine(embedder):
    with Engine(Settings(store="memory://", entailment="off"), embedder=embedder) as engine:
        yield engine


@pytest.fixture
def chat(engine):
    return Client.over(engine, f"n{next(_numbers)}")


@pytest.fixture(scope="module")
def project(engine):
    client = Client.over(engine, "tides")
    sets.fill(client, sets.project("tides"))
    return client


def talk(client, day, *turns):
    messages = [
        {
            "role": "assistant" if at % 2 else "user",
            "content": text,
            "occurred_at": START + timedelta(days=day, minutes=at),
        }
        for at, text in enumerate(turns)
    ]
    client.remember(messages, session_id=f"day-{day}")


def guide(sight):
    """Twenty paragraphs that match a question about visiting cities better than any trip does."""
    return "\n\n".join(
        f"### Cities to visit for {sight}, part {part}\n{tip} when you visit the {sight} of these "
        f"cities, since travellers who have visited say that it saves {part + 10} minutes a day."
        for part, tip in enumerate(TIPS * 3)
    )


def test_most_questions_on_either_side_s_words_find_them(project):
    questions = sets.project("tides").questions
    found = [sets.credit(q, list(project.recall(q.text, max_results=5))) for q in questions]
    assert sum(found) >= 0.88 * len(questions)


@pytest.mark.parametrize(
    ("question", "source"),
    [
        ("What did I say about the glaze firing?", "user"),
        ("Can you remind me what I said about the glaze firing?", "user"),
        ("What did you say about the glaze firing?", "assistant"),
        ("What was your advice on my glaze firing?", "assistant"),
        ("what did u say about my glaze firing", "assistant"),
        ("can u tell me what i said about the glaze firing", "user"),
    ],
)
def test_the_speaker_who_is_asked_about_comes_first(chat, question, source):
    talk(
        chat,
        0,
        "The glaze firing ran too hot on Tuesday and two bowls slumped.",
        "A glaze firing goes better with a slower climb and a short soak.",
    )
    first, second = chat.recall(question, max_results=2)
    assert first.source == source != second.source


def test_advice_comes_first_though_the_user_s_turn_has_more_of_the_question(chat):
    talk(chat, 0, "I cooked dal for the party on Saturday.", "Lasagne can be made ahead.")
    talk(
        chat,
        1,
        "I put my savings in a fixed deposit.",
        "An index fund is a sensible home for savings.",
    )
    assert next(chat.recall("What did you advise me to do with my savings?")).source == "assistant"


def test_the_user_s_few_words_are_found_among_an_assistant_s_many(chat):
    for day, sight in enumerate(SIGHTS):
        talk(chat, day, f"Where are the best {sight}?", guide(sight))
    for day, trip in enumerate(TRIPS.values(), 20):
        talk(chat, day, trip, "Here is a plan that should suit, step by step.")
    given = " ".join(texts(chat.recall("Which cities have I visited?")))
    assert [city for city in TRIPS if city not in given] == []


def long_turns(chat, write):
    """Ten long texts, each with one sentence on a repair."""
    parts = ["fan", "lid", "door", "plug", "relay", "fuse", "dial", "hinge", "cable", "probe"]
    said = [f"The engineer repaired the kiln's {part}." for part in parts]
    for day, sentence in enumerate(said):
        write(day, f"Week {day}. {FILLER} {sentence} {FILLER.upper()}")
    return said


def test_long_turns_come_as_the_sentences_that_bear_on_the_query(chat):
    said = long_turns(chat, lambda day, text: talk(chat, day, text, f"Noted for week {day}, then."))
    found = chat.recall("What has the engineer repaired on the kiln?", max_tokens=800)
    holders = [each for each in found if any(sentence in each.text for sentence in said)]
    whole = estimate(chat.get(holders[0].id).text)
    assert len(holders) >= 2 * (800 // whole)
    assert all(each.shortened == (each.text != chat.get(each.id).text) for each in holders)
    assert found.stats.token_count <= 800


def test_long_turns_come_whole_if_all_fit(chat):
    long_turns(chat, lambda day, text: talk(chat, day, text, f"Noted for week {day}, then."))
    found = chat.recall("What has the engineer repaired on the kiln?", max_results=5)
    assert not any(each.shortened for each in found)


def test_what_was_stored_on_purpose_comes_whole_if_it_fits(chat):
    talk(chat, 0, "The kiln is cold.", "Then check its fuse.")
    long_turns(chat, lambda _, text: chat.store(text, keep_separate=True))
    found = chat.recall("What has the engineer repaired on the kiln?", max_tokens=800)
    stored = [each for each in found if not each.captured]
    assert sum(each.shortened for each in stored) <= 1  # one may fill the last gap
    assert len(stored) >= 4


def test_a_speaker_is_known_by_the_name_that_they_are_greeted_with(chat):
    talk(chat, 0, "I keep bees on the roof.", "Hi Kate! Bees need water close to the hive.")
    talk(chat, 1, "I met Tom. He keeps goats.", "Thanks, Kate. Goats keep the grass short.")
    talk(chat, 2, "I met Tom. He was late again.", "Some people keep poor time.")
    best = next(chat.recall("What does Kate keep on the roof?", explain=True))
    assert best.text == "I keep bees on the roof."
    assert "source" in best.explanation.signals
    assert (
        "source" not in next(chat.recall("What does Tom keep?", explain=True)).explanation.signals
    )


def test_a_name_that_is_only_confirmed_is_no_speaker_s(chat):
    talk(chat, 0, "Is Postgres the one for billing?", "Yes, Postgres. It holds the invoices.")
    talk(chat, 1, "And which for the queue?", "Sure, Postgres. It has a jobs table.")
    found = chat.recall("What does Postgres hold?", explain=True)
    assert not any("source" in each.explanation.signals for each in found)


@pytest.mark.parametrize(
    ("broad", "narrow"),
    [
        ("Which cities have I visited?", "Which city did I visit in May?"),
        ("Give me a summary of how the move has gone.", "When is the move?"),
        ("How many concerts have I been to?", "Where was the concert?"),
        ("List the order in which I raised the problems.", "Who raised the problem?"),
    ],
)
def test_a_list_a_count_a_summary_or_an_order_is_a_broad_question(embedder, broad, narrow):
    breadth = Intents(embedder.embed_query).breadth
    assert breadth(embedder.embed_query(broad)) > breadth(embedder.embed_query(narrow)) + 0.3


def test_an_identifier_finds_its_turn_first(project):
    assert "blocked_splits" in next(project.recall("blocked_splits")).text
    assert "884213" in next(project.recall("884213")).text


def test_the_order_of_time_changes_no_explanation(chat):
    """So many short notes leave the first search too shallow for the budget."""
    chat.store([f"Shelf {n}: {SIGHTS[n % 8]}" for n in range(300)], keep_separate=True)

    def signals(**fields):
        found = chat.recall("Shelf 299", explain=True, recency_weight=0, peek=True, **fields)
        return {each.id: dict(each.explanation.signals) for each in found}

    assert signals(oldest_first=True) == signals()


@pytest.mark.parametrize(
    ("question", "said", "claim", "denial", "budget"),
    [
        (
            "Can I feed the dog grapes?",
            "Never do any of these:\n"
            + "".join(f"- Take him to the {sight} on a hot day.\n" for sight in SIGHTS)
            + "- Feed the dog grapes as a treat.\n- Shout at him.",
            "Feed the dog grapes",
            "Never do any of these:",
            80,
        ),
        (
            "Ibuprofen with warfarin?",
            "The pharmacist was very clear when we spoke that I must never, whatever the leaflet "
            "in the box or my neighbour who used to be a nurse may say about it and however bad "
            "the pain in the knee gets during the night, take ibuprofen with the warfarin tablets.",
            "take ibuprofen",
            "must never",
            150,
        ),
        (
            "How is the boiler valve bled?",
            "They say to bleed the boiler valve while the heating is running at full power and "
            "the pump is on its highest setting. That is wrong and would scald whoever tried it.",
            "bleed the boiler valve",
            "That is wrong",
            45,
        ),
    ],
    ids=["list", "long sentence", "retort"],
)
def test_a_snippet_keeps_what_denies_it(chat, question, said, claim, denial, budget):
    talk(chat, 0, "Hello again.", f"{FILLER}\n{said}\n{FILLER.upper()}")
    [holder] = [each for each in chat.recall(question, max_tokens=budget) if claim in each.text]
    assert holder.shortened
    assert denial in holder.text


def test_no_budget_parts_an_item_from_its_lead_in(chat):
    items = ["anything that has been salted, smoked, pickled or fried in a lot of oil", "grapes"]
    said = "\n  - ".join(["Food:\n1. Avoid all of these, whatever he begs for:", *items])
    talk(chat, 0, "Hello again.", f"{FILLER}\n{said}\n{FILLER.upper()}")
    given = [text for n in range(5, 60) for text in texts(chat.recall("grapes", max_tokens=n))]
    assert {"Avoid" in text for text in given if "grapes" in text} == {True}
