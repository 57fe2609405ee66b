"""Split with a kind makes a statement, and an Update to the kind none dismisses one."""

import pytest

from memsvc.errors import InvalidArgument, NotFound
from memsvc.v1.memory_pb2 import SECTION_RULES
from tests.support import texts

RULE = "Always use pnpm in this repo, never npm."
MARKED = "The glaze looks green."
TURN = f"Open the kiln. {MARKED} Then ring Ana."


def remember(client, text, session_id="s", **message):
    return client.remember([{"role": "user", "content": text, **message}], session_id=session_id)


def rules(client):
    return [each.text for each in client.brief() if each.section == SECTION_RULES]


def test_marked_words_are_briefed_with_their_turn_until_that_is_undone(fake):
    [turn] = remember(fake, TURN).ids
    reply = fake.split(turn, MARKED, kind="rule", undoable=True)
    assert reply.memory.text == TURN
    [rule] = (each for each in fake.brief() if each.section == SECTION_RULES)
    assert (rule.text, rule.turn_ids, rule.source, rule.session_id) == (MARKED, [turn], "user", "s")
    fake.undo(reply.memory.undo_token)
    assert texts(fake.list()) == texts(fake.brief()) == [TURN]


def test_marked_words_go_with_their_turn(fake):
    [turn] = remember(fake, TURN, name="Bo").ids
    assert fake.split(turn, MARKED, kind="rule").split.text == f"Bo: {MARKED}"
    fake.forget(turn)
    assert not list(fake.list())


@pytest.mark.parametrize("text", [TURN, MARKED])
def test_words_that_a_memory_stands_for_are_not_stored_twice(fake, text):
    [turn] = remember(fake, text).ids
    first = fake.split(turn, MARKED, kind="fact").split
    again = fake.split(turn, MARKED, kind="rule", undoable=True)
    assert (again.split.id, rules(fake)) == (first.id, [MARKED])
    fake.undo(again.memory.undo_token)
    assert fake.get(first.id).kind == first.kind


def test_only_words_of_the_turn_can_be_marked(fake):
    [turn] = remember(fake, TURN).ids
    with pytest.raises(NotFound, match="text"):
        fake.split(turn, "Shut the kiln.", kind="rule")
    with pytest.raises(InvalidArgument, match="kind"):
        fake.split(turn, linked_id=turn, kind="rule")


@pytest.mark.parametrize("text", [RULE, f"Why is there a package-lock now? {RULE}"])
def test_a_dismissed_rule_stays_out_until_the_user_states_it_anew(memory, text):
    [rule] = remember(memory, text, occurred_at="2026-03-01").statement_ids
    assert rules(memory) == [RULE]
    memory.update(rule, kind="none")
    for session_id in ("s", "a copy"):
        remember(memory, text, session_id, occurred_at="2026-03-01")
        list(memory.consolidate())
        assert not any("pnpm" in each.text for each in memory.brief())
    remember(memory, text, "later")
    assert rules(memory) == [RULE]


@pytest.mark.parametrize("again", [RULE, "Always use pnpm in this repo."])
def test_a_dismissed_note_returns_by_the_user_s_word_alone(memory, again):
    memory.update(memory.store(RULE).results[0].id, kind="none")
    memory.store(RULE)
    memory.remember({"role": "assistant", "content": RULE})
    assert rules(memory) == []
    remember(memory, again)
    list(memory.consolidate())
    assert rules(memory) == [again]


@pytest.mark.parametrize("kind", ["rule", "none"])
def test_a_dismissed_note_is_briefed_only_if_it_is_pinned(fake, kind):
    note = fake.store(RULE, kind=kind).results[0].id
    fake.update(note, tags="tools")
    assert texts(fake.brief()) == [RULE]
    token = fake.update(note, kind="none", undoable=True).undo_token
    assert not list(fake.brief())
    fake.undo(token)
    assert texts(fake.brief()) == [RULE]
    fake.update(note, kind="none", pinned=True)
    assert texts(fake.brief()) == [RULE]


def test_a_dismissed_memory_is_not_briefed_for_one_that_it_contradicts(memory):
    earlier, later = (f"The staging API listens on port {port}." for port in (8081, 9090))
    memory.store(earlier)
    [result] = memory.store(later).results
    assert result.conflicts_with
    memory.update(result.id, kind="none")
    assert texts(memory.brief()) == [earlier]
