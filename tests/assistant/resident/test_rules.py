"""A prompt that lays down a rule gets one line on it. The rule may be for all projects."""

import re
from unittest.mock import Mock

import pytest

from memsvc.assistant.hooks.rules import Prompt
from memsvc.capture.noise import without_asides
from memsvc.errors import PermissionDenied, Unavailable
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


def test_a_changed_fact_is_noted_before_review_has_linked_it(hooks):
    assert "noted" not in hooks.prompt("one", "Our texts to customers are sent through Twilio.")
    change = "We switched to Vonage, so our texts to customers now go out through their API."
    assert "noted" in hooks.prompt("two", change)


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
        "Never silence the type checker, in this project or any other.",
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


@pytest.mark.parametrize(
    "rule",
    [
        "Use ruff in this repo only, not in all my projects.",
        "Don't do this for all my projects, but here always squash commits.",
        "Unlike all my other projects, this one uses tabs.",
        "Never import from any project outside packages/core.",
        "All repositories must return domain objects, never ORM rows.",
        "Each project has its own tsconfig.json.",
        "Users can never see all projects, only their own.",
        "That goes for every project in this workspace.",
    ],
)
def test_a_rule_that_only_names_projects_is_not_for_all_of_them(rule):
    assert not Prompt.of("s", 0, rule).general


@pytest.mark.parametrize(
    "rule",
    [
        "For every repo, sign the commits.",
        "Globally: answer in British English.",
        "Everywhere, not just this repo: no emojis.",
        "Whichever project we are in, ask before you push.",
        "Sign the commits, and apply that to all projects.",
    ],
)
def test_a_rule_that_says_where_it_holds_is_for_all_projects(rule):
    assert Prompt.of("s", 0, rule).general


def test_the_call_that_the_line_names_takes_a_moved_rule_back(hooks):
    given = hooks.prompt("one", "In all my repos, never commit to main directly.")
    call = re.search(r"([0-9a-f]{16}) .* call memory_forget with its id and namespace (\w+)", given)
    assert call[2] == hooks.personal.namespace
    hooks.personal.forget(ids=[call[1]])
    assert "main" not in hooks.start("two", settings={"namespace": "another project"})


@pytest.mark.parametrize("goes_on", [True, False])
def test_a_rule_for_all_projects_moves_though_its_turn_is_interrupted(hooks, monkeypatch, goes_on):
    rule = "For all my projects, never put emojis in commit messages."
    with monkeypatch.context() as patch:
        patch.setattr("memsvc.assistant.resident.outbox.Outbox.holds", lambda *_: True)
        assert hooks.prompt("one", rule) == ""
    if goes_on:
        given = hooks.prompt("one", RULE)
        assert (given.count(rule), given.count(RULE)) == (1, 1)
    assert rule in hooks.start("two", settings={"namespace": "another project"})


@pytest.mark.parametrize(("error", "is_retried"), [(Unavailable, True), (PermissionDenied, False)])
def test_a_failed_look_for_rules_is_retried_only_if_it_may_pass(
    hooks, monkeypatch, error, is_retried
):
    with monkeypatch.context() as patch:
        patch.setattr("memsvc.assistant.hooks.rules.notes_on", Mock(side_effect=error("no")))
        assert hooks.prompt("s", RULE) == ""
    assert (RULE in hooks.prompt("s", "now rename the cart helper")) == is_retried


def test_without_a_personal_namespace_the_rule_stays(hooks):
    rule = "For all my projects, never put emojis in commit messages."
    assert rule in hooks.prompt("one", rule, settings={"personal": ""})
    assert texts(hooks.memory.list()) == [rule]


def test_a_rule_waits_for_no_message_of_another_session(parts, monkeypatch):
    _, outbox, _ = parts
    with monkeypatch.context() as patch:
        patch.setattr(outbox, "_unscreened", {"a message that never leaves"})
        patch.setattr(outbox._sent, "wait", lambda _: pytest.fail("it waited"))
        outbox.flush(60, "s")
