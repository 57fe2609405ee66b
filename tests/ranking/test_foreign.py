import pytest

from memsvc.client import Client
from memsvc.ranking.relevance import CLEAR, FLOOR
from testkit import datasets

LANGUAGES = datasets.languages("fit")


@pytest.fixture
def client(make_engine):
    return Client.over(make_engine(store="memory://", entailment="off"))


def test_a_greeting_does_not_answer_a_question_in_its_language(client):
    client.store(LANGUAGES["es"].texts)
    found = client.recall("¿Qué no puedo comer?", min_relevance=FLOOR)
    assert [each.text for each in found] == [LANGUAGES["es"].answers["¿Qué no puedo comer?"]]


@pytest.mark.parametrize("code", LANGUAGES)
def test_terms_find_the_answer_and_nothing_is_clear_without_one(client, code):
    language = LANGUAGES[code]
    client.store(language.texts)
    best = {answer: next(client.recall(asked)) for asked, answer in language.answers.items()}
    found = [each for answer, each in best.items() if each.text == answer]
    assert sum(each.relevance >= FLOOR for each in found) >= len(best) / 2
    for asked in language.unanswerable:
        assert max(each.relevance for each in client.recall(asked)) < CLEAR
    assert next(client.recall(language.texts[-1])).relevance > 0.9


def test_a_query_of_nothing_but_stop_words_finds_them(client):
    client.store(LANGUAGES["es"].texts)
    assert next(client.recall("¿en qué puedo?")).text == LANGUAGES["es"].small_talk[0]


def test_a_question_in_another_language_finds_an_english_note_by_its_terms(client):
    client.store(["The pgbouncer timeout is 30 seconds", "Deploys go out on Tuesdays"])
    best = next(client.recall("¿Cuál es el timeout de pgbouncer?"))
    assert "pgbouncer" in best.text
    assert best.relevance >= FLOOR
