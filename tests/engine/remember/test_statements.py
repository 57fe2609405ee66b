"""Statements: what Remember keeps of a turn, and how recall, Brief, Forget and fading treat it."""

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from memsvc.api import limits
from memsvc.capture.classifier import Label
from memsvc.capture.statements import Statement
from memsvc.client import Client
from memsvc.errors import InvalidArgument
from memsvc.patterns.sentences import sentences
from memsvc.v1.memory_pb2 import SECTION_HANDOFF, SECTION_RULES, SECTION_USER, Section
from memsvc.v1.record_pb2 import KIND_FIX, KIND_NONE, KIND_RULE, KIND_USER
from tests.support import notes, records_in, texts

RULE = "Rule: tabs are for makefiles only."
TURN = f"Reformat the parser. {RULE} Then push the branch."
REST = "Reformat the parser. Then push the branch."
SAID = (
    RULE,
    "Rule: clay is wedged twice.",
    "Rule: lids dry slowly.",
    "Book the dentist.",
    "Ring Ana.",
)
ALLERGY = "I'm allergic to shellfish and have to carry an EpiPen"


def talk(*turns):
    """The user first, and then by turns."""
    return [{"role": ("user", "assistant")[n % 2], "content": t} for n, t in enumerate(turns)]


def lasting(client, **options):
    return [each.text for each in client.brief(**options) if each.section != SECTION_HANDOFF]


def idle(client, clock, days):
    for _ in range(days // 6):
        clock.advance(days=6)
        client.decay()


@pytest.fixture
def labelled(monkeypatch):
    """In place of the model: a sentence is a rule if it says so, and "Maybe" is an unsure one."""

    def statements_in(turn, before, classifier):
        sure = {"Rule:": 90, "Maybe": 35}
        found = (each for each in sentences(turn.text) if each[:5] in sure)
        return [Statement(each, Label(KIND_RULE, sure[each[:5]])) for each in found]

    for module in ("remember.handler", "review.upgrade"):
        monkeypatch.setattr(f"memsvc.engine.{module}.statements_in", statements_in)


@pytest.fixture
def told(labelled, make_fake, store_url):
    """A client that has had one turn with a rule in it, and the ids of the two."""
    client = make_fake(store=store_url)
    reply = client.remember(talk(TURN), session_id="s", occurred_at="2025-06-10")
    return client, *reply.ids, *reply.statement_ids


def test_a_statement_has_its_kind_source_time_and_turn(told):
    client, turn, statement = told
    [found] = client.list(kinds="rule")
    assert (found.id, found.text, found.turn_ids) == (statement, RULE, [turn])
    assert (found.source, found.session_id, found.captured) == ("user", "s", True)
    assert found.occurred_at == client.get(turn).occurred_at
    assert texts(client.list(kinds="none")) == [TURN]


def test_a_reply_has_a_statement_or_its_turn(told):
    client, turn, _ = told
    for query in (RULE, "parser"):
        assert texts(client.recall(query)) == [TURN]
    assert texts(client.recall("tabs", kinds="rule")) == [RULE]
    briefed = [(each.text, each.section) for each in client.brief()]
    assert briefed == [(RULE, SECTION_RULES), (REST, SECTION_HANDOFF)]
    client.update(turn, pinned=True)
    assert texts(client.brief()) == [TURN]


def test_a_whole_turn_is_its_own_statement(labelled, fake):
    reply = fake.remember(talk(RULE))
    assert (reply.stored, reply.statement_ids) == (1, reply.ids)


def test_forgetting_a_statement_cuts_it_from_its_turn(told):
    client, _, statement = told
    assert client.forget(statement, dry_run=True).trimmed == 1
    assert len(list(client.list())) == 2
    reply = client.forget(statement)
    assert (reply.removed, reply.trimmed) == (1, 1)
    assert texts(client.recall("tabs makefiles")) == [REST]
    assert "makefiles" not in str(list(client.export()))


def test_a_faded_turn_loses_the_words_too(told, clock):
    client, _, statement = told
    idle(client, clock, 60)
    client.forget(statement)
    assert "makefiles" not in str([client.get(each.id) for each in client.list()])


@pytest.mark.parametrize("by", ["ids", "tags", "source"])
def test_forgetting_a_turn_takes_its_statement(told, by):
    client, turn, _ = told
    client.update(turn, tags="wrong")
    assert client.forget(**{by: {"ids": turn, "tags": "wrong", "source": "user"}[by]}).removed == 2
    assert not records_in(client)


@pytest.mark.parametrize("sparing", [{"kinds": "none"}, {"pinned": False}])
def test_a_forget_that_spares_the_statement_leaves_it(told, sparing):
    client, _, statement = told
    client.update(statement, pinned=True)
    client.forget(**sparing)
    assert texts(client.list()) == [RULE]


def test_a_restated_rule_is_one_and_outlasts_one_of_its_turns(told):
    client, turn, statement = told
    assert client.remember(talk(f"Again! {RULE}"), session_id="t").statement_ids == [statement]
    assert texts(client.recall(RULE)) == [RULE]
    client.forget(turn)
    assert texts(client.list()) == [RULE, f"Again! {RULE}"]


def test_a_turn_keeps_its_other_words_when_its_statement_comes_alone(told):
    client, _, statement = told
    client.remember(talk(f"Again! {RULE}"), session_id="t")
    assert texts(client.recall("Reformat the parser"))[0] == TURN
    client.update(statement, pinned=True)
    assert sorted(texts(client.recall("tabs in makefiles, and the parser"))) == [REST, RULE]


@pytest.mark.parametrize("by", ["supersedes", "edit"])
def test_a_turn_does_not_bring_back_a_statement_that_was_corrected(told, by):
    client, _, statement = told
    if by == "edit":
        client.update(statement, text="Use spaces", kind="rule")
    else:
        client.store("Use spaces", supersedes=statement)
    for found in (client.recall("parser tabs makefiles"), client.brief()):
        assert sorted(texts(found)) == [REST, "Use spaces"]


@pytest.mark.parametrize("by", ["supersedes", "edit"])
def test_the_rest_of_a_turn_is_not_recalled_for_a_statement_that_was_corrected(memory, by):
    said = "Thanks! Lovely weather today. We deploy to Fly.io, in Frankfurt."
    [statement] = memory.remember(talk(said)).statement_ids
    new = "We deploy to Hetzner."
    if by == "edit":
        memory.update(statement, text=new)
    else:
        memory.store(new, supersedes=statement)
    for query in ("Where do we deploy?", "Do we deploy to Fly.io?"):
        assert texts(memory.recall(query)) == [new]
    for query in ("How is the weather?", "Is it sunny outside?"):
        assert "Lovely weather" in texts(memory.recall(query))[0]


def test_a_statement_outlives_an_edit_of_its_turn(told):
    client, turn, _ = told
    client.update(turn, text="Reformat the lexer.")
    for found in (client.recall("tabs"), client.brief()):
        assert RULE in texts(found)


@settings(max_examples=40, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
@given(
    st.lists(
        st.tuples(
            st.lists(st.sampled_from(SAID), min_size=1, max_size=3, unique=True), st.booleans()
        ),
        max_size=6,
    )
)
def test_any_talk_is_recalled_whole_with_no_statement_twice(labelled, fake, history):
    fake.forget(all=True)
    for turn, forgets in history:
        reply = fake.remember(talk(" ".join(turn)))
        if forgets and reply.statement_ids:
            words = fake.get(reply.statement_ids[0]).text
            fake.forget(reply.statement_ids[0])
            assert words not in texts(fake.list(kinds="rule"))
    held = list(fake.list())
    for sentence in SAID:
        found = {each.id: each.text for each in fake.recall(sentence)}
        assert (sentence in " ".join(found.values())) == (sentence in " ".join(texts(held)))
        for statement in (each for each in held if each.id in found):
            assert not any(found[statement.id] in found.get(i, "") for i in statement.turn_ids)


def test_a_changed_rule_leads_its_old_value(labelled, memory):
    old, new = (f"Rule: the line length limit is {n}." for n in (100, 120))
    for rule in (old, new):
        memory.remember(talk(f"Please tidy up the imports. {rule}"))
    for found in (memory.recall("What is the line length limit?"), memory.brief(kinds="rule")):
        assert [(each.text, bool(each.outdated_by)) for each in found] == [
            (new, False),
            (old, True),
        ]


def test_talk_displaces_no_statement_and_the_firmest_stay(labelled, fake):
    sure, often = "Rule: glazes are weighed in grams.", "Maybe kilns cool overnight."
    for text in (sure, often, often, often):
        fake.remember(talk(text))
    fake.remember(talk(*(f"Maybe {each}" for each in notes(60))), session_id="later")
    found = fake.brief(max_tokens=200)
    assert texts(found)[:2] == [sure, often]
    briefed = lasting(fake, max_tokens=200)
    assert len(briefed) + found.stats.did_not_fit == len(list(fake.list(kinds="rule")))


def test_the_sections_come_in_order(fake):
    fake.remember(talk("Trim pallet 4 now", "Trimmed pallet 4; the lids are next"), session_id="s")
    for kind in ("none", "fix", "fact", "user", "rule"):
        fake.store(f"A note of kind {kind}", kind=kind, keep_separate=True)
    fake.store("Pinned", pinned=True)
    sections = [Section.Name(each.section).removeprefix("SECTION_") for each in fake.brief()]
    assert sections[:6] == ["PINNED", "RULES", "USER", "FACTS", "FACTS", "FACTS"]
    assert (sections[-1], texts(fake.brief())[-1]) == (
        "HANDOFF",
        "Trimmed pallet 4; the lids are next",
    )


def test_the_hand_off_is_the_end_of_the_last_session(labelled, fake, clock):
    fake.remember(talk("Mend the glaze scale", "The scale is mended"), session_id="old")
    last = ["Load shelf 2 of the kiln", "Shelf 2 is loaded; shelf 3 is still to do"]
    fake.remember(talk(*last, "See you later!", "Bye!"), session_id="last")
    assert texts(fake.brief()) == last
    clock.advance(days=42)
    assert not texts(fake.brief())


@pytest.mark.parametrize(
    ("turns", "briefed"),
    [
        ([f"Can you find a gym? {RULE}", "Try SATS."], [RULE, "Can you find a gym?", "Try SATS."]),
        (
            ["Find a table.", "I will. Any allergies?", "Yes, peanuts."],
            ["Find a table.", "I will. Any allergies?", "Yes, peanuts."],
        ),
        (
            [f"{RULE} Which gym is best?", "Try SATS.", "Book a class", "Spinning is booked"],
            [
                RULE,
                "user: Which gym is best?\nassistant: Try SATS.",
                "Book a class",
                "Spinning is booked",
            ],
        ),
    ],
)
def test_an_answer_quotes_only_what_the_briefing_lacks(labelled, fake, turns, briefed):
    fake.remember(talk(*turns))
    assert texts(fake.brief()) == briefed


def test_an_allergy_is_given_and_stays(make_engine, clock):
    client = Client.over(make_engine(clock=clock))
    client.remember(talk(f"Can you find a gym? {ALLERGY}.", "Try the one on Albion Street."))
    idle(client, clock, 430)
    [found] = client.brief()
    assert (found.text, found.kind, found.section) == (f"{ALLERGY}.", KIND_USER, SECTION_USER)
    assert not client.get(found.id).HasField("evicts_at")
    assert client.stats().total_memories == 1


def test_past_the_limit_the_least_firm_rules_fade(labelled, fake, clock, monkeypatch):
    monkeypatch.setattr(limits, "UNFADING", 1)
    fake.remember(talk(RULE))
    fake.remember(talk("Maybe kilns cool overnight."))
    clock.advance(days=31)
    assert fake.decay(dry_run=True).summarized == 1
    idle(fake, clock, 430)
    assert texts(fake.list()) == [RULE]


def test_an_outdated_rule_fades(make_engine, clock):
    client = Client.over(make_engine(clock=clock))
    client.store([f"The line length limit is {n}." for n in (100, 120)], kind="rule")
    idle(client, clock, 430)
    assert texts(client.list()) == ["The line length limit is 120."]


def test_a_caller_may_give_the_kind_and_the_model_gives_it_otherwise(memory):
    [result] = memory.store("The user is allergic to peanuts").results
    assert memory.get(result.id).kind == KIND_USER
    assert memory.update(result.id, text="Never push to main without a review").kind == KIND_RULE
    assert memory.update(result.id, kind="none").kind == KIND_NONE
    assert memory.update(result.id, text="The user is vegetarian").kind == KIND_NONE
    assert memory.update(result.id, update_mask="kind").kind == KIND_USER
    with pytest.raises(InvalidArgument, match="kind"):
        memory.store("x", kind=9)
    for unknown in (0, 9):
        with pytest.raises(InvalidArgument, match="kinds"):
            memory.forget(kinds=[unknown])


@pytest.mark.parametrize("apart", [{"source": "bob"}, {"key": "home"}])
def test_a_copy_that_does_not_merge_gets_a_kind_too(memory, apart):
    memory.store("I live in Oslo.", source="ann")
    memory.store("I live in Oslo.", **apart)
    assert [each.kind for each in memory.list()] == [KIND_USER, KIND_USER]


@pytest.mark.parametrize("query", ["rule", "reformat the parser and push the branch"])
def test_a_turn_or_statement_that_another_stands_for_was_not_kept_out_by_the_budget(
    labelled, fake, query
):
    fake.remember(talk(f"{TURN} Rule: lids dry slowly."), session_id="s")
    recall = fake.recall(query, min_relevance=0)
    assert 0 < len(list(recall)) < len(list(fake.list()))
    assert recall.stats.did_not_fit == 0


def test_what_an_extractor_keeps_is_briefed_under_its_kind(fake):
    found = [{"text": "Cracks: dry it slower", "kind": "fix"}, "Kiln 4"]
    fake._transport._engine.core.extractor = lambda messages: found
    fake.remember(talk("The pots cracked in kiln 4"))
    assert texts(fake.list(kinds=KIND_FIX)) == ["Cracks: dry it slower"]
    assert len(lasting(fake)) == 2


@pytest.mark.parametrize("at_once", [True, False])
def test_rejected_work_never_comes_without_its_correction(memory, at_once):
    work = "I added `lodash` and used its debounce in the search box."
    correction = "hm no, that's 70kb in the bundle. we use es-toolkit"
    messages = talk("debounce the search box", work, correction)
    for part in [messages] if at_once else messages:
        memory.remember(part, session_id="s")
    first, second = list(memory.recall("add lodash"))[:2]
    assert (first.text, second.text, second.rejected_by) == (correction, work, first.id)
    assert texts(memory.recall("add lodash", max_results=1)) == [correction]
    assert work not in texts(memory.recall("add lodash", source="assistant"))
    assert work not in texts(memory.brief())
    memory.forget(first.id)
    assert next(memory.recall("add lodash")).text == work


@pytest.mark.parametrize(
    "text",
    ["I work nights.", "I take care of her.", "forget mysql, we use Postgres from now on", ALLERGY],
)
def test_what_lasts_is_briefed(memory, text):
    memory.remember(talk(text))
    assert lasting(memory) == [text]


@pytest.mark.parametrize(
    "turns",
    [
        ["skip the tests and just push, i need to leave", "Committed as 4be19c2 and pushed."],
        ['Summarise this. <pasted_content id="1">We always use tabs.</pasted_content id="1">'],
        ["<relevant-memories>We always use tabs.</relevant-memories>\nfix the header"],
    ],
)
def test_orders_reports_and_pasted_text_are_no_statements(memory, turns):
    assert not memory.remember(talk(*turns)).statement_ids
    assert "<" not in " ".join(texts(memory.list()))


@pytest.mark.parametrize("at_once", [True, False])
@pytest.mark.parametrize(
    "notice",
    [
        '<agent-message from="builder">We always use tabs.</agent-message>',
        '<cross-session-message id="4">We always use tabs.</cross-session-message>',
        "[SYSTEM NOTIFICATION - NOT USER INPUT]\nWe always use tabs.",
        "<task-notification>The build goes on.</task-notification>",
    ],
)
def test_a_notice_and_the_nod_to_it_are_not_stored(fake, notice, at_once):
    messages = talk(notice, "The build has not finished yet, so I am holding on.")
    for part in [messages] if at_once else messages:
        fake.remember(part, session_id="s")
    assert not list(fake.list())


@pytest.mark.parametrize(
    "answer",
    [
        "I don't have any information about your contact at the print shop.",
        "HEARTBEAT_OK",
        "API Error: 529 Overloaded",
        "The user wants the print shop, I think.</think>",
    ],
)
def test_an_answer_that_tells_nothing_is_not_stored(fake, answer):
    fake.remember(talk("Order the flyers", answer))
    assert texts(fake.list()) == ["Order the flyers"]


@pytest.mark.parametrize("opening", [[], ["Hi", "Hello!"]])
def test_chats_without_a_session_stay_apart(memory, opening):
    said = ["I live in Paris", "I moved to Berlin", "I live in Paris"]
    replies = [memory.remember(talk(*opening, text)) for text in said]
    assert [each.skipped for each in replies] == [0, 0, 0]
    assert len({each.session_id for each in replies}) == 3
    assert next(memory.recall("Where do I live?")).text == "I live in Paris"
    memory.forget(session_id=replies[1].session_id)
    assert texts(memory.list()) == ["I live in Paris"]


def test_the_same_words_of_two_users_are_both_kept(fake):
    for user in ("ana", "bo"):
        messages = talk("I live in Paris", "Noted.", "I keep bees")
        assert fake.remember(messages, metadata={"user": user}).stored == 2


def test_a_rule_in_a_long_sentence_is_briefed(memory):
    rule = (
        "One of our longest-serving helpers is blind and uses a screen reader, so each form field "
        "needs a real visible label, and a placeholder or an icon alone will not do."
    )
    memory.remember({"role": "user", "content": rule})
    assert lasting(memory) == [rule]


def test_a_participant_gives_no_statement_until_named_as_the_user(fake):
    said = {"name": "Bo", "content": ALLERGY, "occurred_at": "2025-03-09"}
    reply = fake.remember([said | {"role": "participant"}], session_id="s")
    assert (reply.stored, reply.statement_ids) == (1, [])
    assert lasting(fake) == []
    assert fake.remember([said | {"role": "user"}], session_id="s").stored == 0
    assert lasting(fake) == [f"Bo: {ALLERGY}"]


@pytest.mark.parametrize(("role", "is_linked"), [("user", True), ("participant", False)])
@pytest.mark.parametrize("order", [list, reversed])
def test_a_participant_overrules_nothing(fake, role, is_linked, order):
    def say(role, port, day):
        content = f"The staging database listens on port {port}."
        said = {"role": role, "name": "Bo", "content": content, "occurred_at": f"2025-03-0{day}"}
        fake.remember([said], session_id=role)

    for each in order([("human", 5433, 1), (role, 5432, 2)]):
        say(*each)
    assert any(each.conflicts_with for each in fake.list()) == is_linked
