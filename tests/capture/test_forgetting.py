"""Which turns ask to forget. No weight is fitted to the held-out lines."""

import pytest

from memsvc.capture.forgetting import REQUEST, asks_to_forget, subject_of
from memsvc.capture.statements import beside_request
from memsvc.capture.turns import Turn
from testkit.datasets import TUNED_PROJECTS
from testkit.labelled_talk import forgetting, labelled_talk
from testkit.projects import Project


def asks(text):
    return asks_to_forget(Turn("user", text))


@pytest.mark.parametrize(
    "text",
    [
        REQUEST,
        "Actually, forget that I live in Paris.",
        "Don't remember this: I am interviewing at Halvard Marine next week.",
        "I'm allergic to shellfish. Please don't save that.",
        "Forget what I said about my boss. Now fix the build.",
    ],
)
def test_a_request_is_found_anywhere_in_a_person_s_turn(text):
    assert asks(text)
    assert not asks_to_forget(Turn("assistant", text, is_assistant=True))


@pytest.mark.parametrize(
    "text",
    [
        "forget mysql, we use Postgres from now on",
        "don't forget to renew the certificate",
        "I always forget my keys",
        "Why does this fail?\n```\nForget my address.\n```",
        "> Forget my address.\n\nHow should the bot answer?",
    ],
)
def test_other_uses_of_the_words_are_no_request(text):
    assert not asks(text)


def test_most_held_out_requests_are_found_and_few_of_their_lookalikes():
    assert sum(not asks(each) for each in forgetting("held-out-requests")) <= 3
    assert sum(map(asks, forgetting("held-out-others"))) <= 2


def test_no_turn_of_the_projects_or_with_a_statement_passes_for_one():
    said = [each["user"] for name in TUNED_PROJECTS for each in Project.named(name).exchanges]
    assert said
    assert not list(filter(asks, said))
    lasting = (each for each in labelled_talk() if each.kinds and not each.is_note)
    assert not [e.turn.text for e in lasting if asks_to_forget(e.turn) and not e.asks_to_forget]


@pytest.mark.parametrize(
    ("text", "subject"),
    [
        ("Could you please forget my address", "my address"),
        (f"{'The build is red. ' * 30}Also, forget my address.", "my address."),
        ("I owe the bank money. Please don't save that.", "I owe the bank money. that."),
        ("Please forget that.", ""),
    ],
)
def test_the_subject_is_the_request_without_its_asking(text, subject):
    assert subject_of(Turn("user", text)).strip(", ") == subject


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("Forget what I said about Redis. {} Now fix the build.", "We never deploy on Fridays."),
        ("{} Also, forget my address.", "Always use tabs in this repo."),
        ("Don't keep the password that I pasted. {}", "The staging database listens on port 5433."),
        ("Please forget my old employer. {}", "I'm allergic to shellfish."),
    ],
)
def test_what_lasts_beside_a_request_may_be_stored(text, kept):
    assert beside_request(Turn("user", text.format(kept))) == kept


@pytest.mark.parametrize(
    "text",
    [
        "Please forget that. I'm allergic to shellfish.",
        "Don't remember this: I have a new job. I work at Halvard Marine.",
        "Please forget this conversation. I'm allergic to shellfish.",
        "Don't save my health details. I'm allergic to shellfish.",
        "I'm allergic to shellfish. Forget what I said about my health.",
        "Forget my address. My address is 9 Quince Lane.",
        "Forget what I said about my boss. He is allergic to shellfish.",
    ],
)
def test_nothing_that_a_request_may_mean_is_stored(text):
    assert asks(text)
    assert beside_request(Turn("user", text)) == ""
