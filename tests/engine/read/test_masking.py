"""Secrets that a store already holds are masked wherever nobody has asked for them."""

import random

import pytest

from memsvc.text.token_estimate import estimate
from testkit.fake_secrets import fill
from tests.support import texts

TOKEN = fill("ghp_{a36}", random.Random(0))
TEXT = f"Deploy with {TOKEN} from CI"


@pytest.fixture
def lenient(make_fake):
    return make_fake(secrets="warn")


def test_a_briefing_masks_every_field_but_what_is_kept_on_purpose(make_fake, store_url):
    client = make_fake(store=store_url, secrets="warn")
    names = {"key": TOKEN, "source": TOKEN, "tags": TOKEN, "session_id": TOKEN}
    [held] = client.store(TEXT, metadata={TOKEN: "a", "pin": "4821"}, **names).results
    client.store("The wifi password is Zk29!pqLm7", keep_secrets=True)
    briefed = list(client.brief())
    assert texts(briefed) == ["Deploy with *** from CI", "The wifi password is Zk29!pqLm7"]
    assert TOKEN not in str(briefed)
    assert briefed[0].metadata == {"***": "a", "pin": "***"}
    assert client.get(held.id).text == TEXT
    client.update(held.id, keep_secrets=True)
    assert TEXT in texts(client.brief())
    client.update(held.id, keep_secrets=False)
    assert TEXT not in texts(client.brief())


def test_a_masked_text_stays_within_its_tokens(lenient):
    lenient.store([f"PIN {pin}, CVV 123, password=abc123" for pin in range(4821, 4829)])
    assert all(estimate(memory.text) <= memory.tokens for memory in lenient.brief())


def test_a_recall_masks_if_it_is_asked_to_even_the_middle_of_a_span(lenient):
    filler = " ".join(f"Sentence {n} is about the weather." for n in range(60))
    lenient.store(f"<private>{filler} My diagnosis is lupus. {filler}</private>")
    [plain] = lenient.recall("diagnosis lupus", max_tokens=60)
    [masked] = lenient.recall("diagnosis lupus", max_tokens=60, mask_secrets=True)
    assert "lupus" in plain.text
    assert "<private>" not in plain.text
    assert "lupus" not in masked.text


@pytest.mark.parametrize("days", [40, 120])
def test_the_preview_of_decay_and_a_faded_memory_are_masked(lenient, clock, days):
    chatter = "We talked for a long time about the garden. Afterwards there was tea outside. " * 3
    lenient.store(f"The wifi password is Zk29!pqLm7. {chatter}", kind="none")
    clock.advance(days=days)
    [step] = lenient.decay(dry_run=True).preview
    lenient.decay()
    assert "wifi" in step.before
    assert "zk29" in next(lenient.list()).text.lower()
    for shown in step.before, step.after, next(lenient.brief()).text:
        assert "zk29" not in shown.lower()
        assert "pqlm7" not in shown.lower()
