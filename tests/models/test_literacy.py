import pytest

from memsvc.engine.readability import MULTILINGUAL
from memsvc.models.embedder import load_embedder
from memsvc.text import language
from testkit import datasets

LANGUAGES = datasets.languages("fit") | datasets.languages("held-out")
TEXTS = [text for each in LANGUAGES.values() for text in each.texts]


@pytest.mark.parametrize("code", LANGUAGES)
def test_the_default_embedder_reads_no_other_language(embedder, code):
    texts = [*LANGUAGES[code].texts, *LANGUAGES[code].answers, *LANGUAGES[code].unanswerable]
    assert sum(map(embedder.reads, texts)) <= 1


def test_it_reads_english_jargon_code_and_names(embedder):
    questions = [each["question"] for each in datasets.rows("agent_questions")]
    assert all(embedder.reads(each) for each in questions if each.isascii())
    assert sum(not embedder.reads(each) for each in datasets.jargon()) <= 3


@pytest.mark.parametrize("text", ["", "?", "42", "Łódź", "😀", "\u0301", "x" * 20_000])
def test_a_text_without_prose_is_in_no_other_language(embedder, text):
    assert embedder.reads(text)


def test_code_does_not_hide_the_language_around_it(embedder):
    assert not embedder.reads("¿Por qué falla `npm run build --workspace the-shop` en src/app.ts?")


def test_plain_english_needs_no_model_of_languages(embedder, monkeypatch):
    monkeypatch.delattr(language, "_identifier")
    assert embedder.reads("Why does the pgbouncer sidecar drop its connections?")
    assert embedder.reads("spare key")


@pytest.mark.models
def test_the_multilingual_embedder_reads_them_all():
    assert all(map(load_embedder(MULTILINGUAL).reads, TEXTS))
