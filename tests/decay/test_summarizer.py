import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memsvc.decay.summarizer import SHORT_TOKENS, keywords, summarize
from memsvc.patterns.sentences import sentences
from memsvc.text.token_estimate import estimate
from testkit.datasets import rows

PARAGRAPHS = [row["text"] for row in rows("paragraphs")]
CHATTER = (
    "The group met in the library after lunch and talked at length about how the season had gone. "
    "Most people felt that the workshops were the best part and hoped for more of them. "
    "Afterwards there was tea in the garden, and the conversation drifted to holidays and pets. "
    "The chair thanked everyone warmly for coming and promised to send round some photographs. "
    "A few people stayed behind to help put the chairs away and wash the cups. "
    "It was already getting dark by the time that the last of them went home."
)


def test_a_short_note_is_its_own_summary():
    short = [note for note in PARAGRAPHS if estimate(note) <= SHORT_TOKENS]
    assert short
    assert list(map(summarize, short)) == short


def test_a_summary_is_whole_sentences_in_their_order():
    for note in map(" ".join, zip(PARAGRAPHS[::2], PARAGRAPHS[1::2], strict=True)):
        summary, rest = summarize(note), iter(sentences(note))
        assert estimate(summary) <= 0.55 * estimate(note)
        assert sentences(summary)[0] == sentences(note)[0]
        assert all(sentence in rest for sentence in sentences(summary))


@pytest.mark.parametrize(
    "passage",
    [
        "Dr. Okafor has room No. 12 now.",
        "Ondine does not eat Langoustines, e.g. the ones\nfrom Reykjavik.",
        "Never do these:\n- drop users_v2\n- run `make clean`",
        "Retry like this.\n```py\nif status != 200:\n    retry(delay=30)\n```",
    ],
)
def test_what_cannot_stand_alone_is_kept_together(passage):
    text = f"{CHATTER}\n{passage}\n{CHATTER}"
    assert passage in summarize(text)
    assert estimate(summarize(text)) < 0.6 * estimate(text)


def test_keywords_are_a_list_of_the_most_telling_words():
    words = keywords(f"{CHATTER} Run `make clean` on port 8081, says Ondine.").split(", ")
    assert words[-3:] == ["`make clean`", "8081", "Ondine"]
    assert [word for word in words[:-3] if not word.isalpha() or word in ("the", "and")] == []


def test_paragraphs_as_keywords_take_under_half_of_their_tokens():
    full = sum(map(estimate, PARAGRAPHS))
    assert 0.15 * full < sum(estimate(keywords(each)) for each in PARAGRAPHS) <= full / 2


@pytest.mark.parametrize("piece", [" ", "Aa ", "not ", "{ ", "的", "`", "a/", ")", "A.\n"])
def test_a_long_run_of_one_thing_is_no_trap(piece):
    text = "the " + piece * (80_000 // len(piece))
    assert 0 < len(keywords(summarize(text))) <= len(text)


PIECES = ["not", "the", "4", "a_b", "不", "は", "```", "\n", ".", ",", "(", ")", "and", "if", "🙂"]


@settings(derandomize=True, max_examples=100, deadline=None, database=None)
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=8), max_size=200).map(" ".join))
def test_no_text_grows_or_vanishes(text):
    for shorten in (summarize, keywords):
        short = shorten(text)
        assert estimate(short) <= estimate(text)
        assert short.strip() or not text.strip()


def test_a_keyword_keeps_its_negation():
    note = "Alice is not allergic to peanuts or to any of the tree nuts, and she doesn't eat meat"
    assert {"not allergic", "doesn't eat"} <= set(keywords(note).split(", "))


def test_a_sentence_is_not_kept_without_its_retraction():
    advice, retraction = (
        "Run `DROP SCHEMA public` on db-01.",
        "That was the old way, so never do it.",
    )
    summary = summarize(f"{CHATTER} {advice} {retraction} {CHATTER}")
    assert (advice in summary) == (retraction in summary)


def test_a_rule_across_the_page_is_no_first_sentence():
    sentence = f"The kiln is fired {' and '.join(f'on day {n}' for n in range(40))}."
    assert summarize(f"---\n\n{sentence}\n\nIt is shared.").startswith(sentence)
