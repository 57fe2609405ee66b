"""A prompt that lays down a rule gets one line on it. The rule may be for all projects."""

import re

import pytest

from memsvc.capture.noise import without_asides
from tests.support import texts

RULE = "From now on always use pnpm for packages, never npm."


def test_one_line_says_what_was_noted_and_one_call_corrects_it(hooks):
    given = hooks.prompt("one", f"Have a look at the flaky checkout test. {RULE}")
    [line] = given.splitlines()[2:-1]
    assert (RULE in line, "flaky" in line, without_asides(given)) == (True, False, "")
    assert hooks.prompt("one", "now rename the cart helper") == ""
    assert f"- {RULE}" in hooks.start("two")
    hooks.memory.update(re.search(r"[0-9a-f]{16}", line)[0], kind="none")
    assert f"- {RULE}" not in hooks.start("three")


def test_a_rule_that_is_stored_late_is_noted_with_the_next_prompt(hooks, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("memsvc.assistant.resident.outbox.Outbox.holds", lambda *_: True)
        assert hooks.prompt("s", RULE) == ""
    hooks("Stop", "s", "Understood.")
    assert RULE in hooks.prompt("s", "now rename the cart helper")


@pytest.mark.parametrize(
    "rule",
    [
        "For all my projects, never put emojis in commit messages.",
        "I want tabs and never spaces in every repo I work in.",
        "Never put emojis in commit messages. That goes for all of my projects.",
    ],
)
def test_a_rule_for_all_projects_moves_to_the_personal_namespace(hooks, rule):
    given = hooks.prompt("one", f"{RULE} Have a look at the flaky checkout test. {rule}")
    [moved] = hooks.personal.list()
    assert moved.text.startswith(words := rule.split(". ")[0])
    assert re.search(f"{moved.id} .* namespace {hooks.personal.namespace}", given)
    assert not any(words in text for text in texts(hooks.memory.list()))
    elsewhere = hooks.start("two", settings={"namespace": "another project"})
    assert (words in elsewhere, "pnpm" in elsewhere) == (True, False)
    assert (hooks.start("three").count(words), RULE in hooks.start("four")) == (1, True)


@pytest.mark.parametrize(
    "prompt",
    [
        "List the licences of all my repos.",
        "All projects in this workspace must always build with the same compiler.",
        "A colleague wrote this:\n\n> For all my projects, never put emojis in commit messages.",
    ],
)
def test_other_talk_of_all_projects_stays_in_its_own(hooks, prompt):
    hooks.prompt("one", prompt)
    assert not list(hooks.personal.list())


def test_without_a_personal_namespace_the_rule_stays(hooks):
    rule = "For all my projects, never put emojis in commit messages."
    assert rule in hooks.prompt("one", rule, settings={"personal": ""})
    assert texts(hooks.memory.list()) == [rule]
