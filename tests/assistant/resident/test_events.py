"""What hooks remember and add, with the parts of the resident process in this one."""

import pytest

from memsvc.assistant.paths import save
from memsvc.assistant.resident import outbox
from memsvc.capture.noise import without_asides
from memsvc.engine.engine import HANDLERS
from memsvc.text.framing import framed
from memsvc.text.token_estimate import estimate
from tests.support import notes, texts

FACT, QUESTION = "The staging database runs on port 5432.", "Which port is the staging database on?"


def test_a_memory_is_shown_once_until_the_context_is_lost_or_its_text_changes(hooks):
    [stored] = hooks.memory.store(FACT).results
    assert FACT in hooks.start("briefed")
    assert hooks.prompt("briefed", QUESTION) == hooks.start("briefed", "resume") == ""
    assert FACT in hooks.start("briefed", "clear")
    assert FACT in hooks.start("briefed", "compact")

    assert hooks.prompt("asked", "Write a haiku about autumn") == ""
    assert FACT in hooks.prompt("asked", QUESTION, waits=False)  # so it was never shown
    assert FACT in hooks.prompt("asked", QUESTION)
    assert hooks.prompt("asked", QUESTION) == ""
    hooks.memory.update(stored.id, text="The staging database runs on port 6543.")
    assert "6543" in hooks.prompt("asked", QUESTION)


def test_a_sessions_own_words_return_only_after_a_compaction_and_its_summary_never(hooks):
    hooks.prompt("long", FACT)
    assert hooks.prompt("long", QUESTION) == hooks.start("long", "resume") == ""
    summary = "<analysis>Let me think.</analysis>\n<summary>We moved the kiln logs.</summary>"
    hooks("PostCompact", "long", summary)
    briefing = hooks.start("long", "compact")
    assert FACT in briefing
    assert "kiln" not in briefing
    hooks("Stop", "long", "The glaze is mixed on Mondays.")
    assert hooks.prompt("long", "When is the glaze mixed?") == ""
    assert "We moved the kiln logs." in hooks.start("next")
    assert "think" not in hooks.start("next")


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        (QUESTION, "On which port does the staging database listen?"),
        ("which port is the staging database on", QUESTION),
        ("Run the tests of the payment module.", "please run the tests of the payment module"),
    ],
)
def test_a_mere_question_and_the_same_prompt_are_not_shown(hooks, earlier, later):
    hooks.prompt("earlier", earlier)
    assert list(hooks.memory.recall(later, min_relevance=0.72))
    assert hooks.prompt("later", later) == ""


def test_a_statement_answers_the_question_that_repeats_it(hooks):
    hooks.prompt("says", "We deploy on Fridays.")
    assert "We deploy on Fridays." in hooks.prompt("asks", "We deploy on Fridays?")


def test_commands_and_subagents_leave_no_memory(hooks):
    for noise in (
        "/compact keep the tests",
        "/plugin:review",
        "!git status",
        "<task-notification>Agent 3 has finished</task-notification>",
        "<command-name>/model</command-name>",
        "Thanks!",
    ):
        assert hooks.prompt("noisy", noise) == ""
    hooks("Stop", "noisy", "I searched 40 files.", agent_id="a1", agent_type="Explore")
    hooks("Stop", "noisy", None)
    assert not list(hooks.memory.list())
    paths = ["/tmp is wiped every night", "/srv/shop/logs holds the kiln's readings"]
    for each in paths:
        hooks.prompt("noisy", each)
    assert sorted(texts(hooks.memory.list())) == sorted(paths)
    hooks.memory.store(FACT)
    assert FACT in hooks.prompt("noisy", f"/ask {QUESTION}")


def test_a_huge_prompt_is_answered_and_its_ends_are_kept(hooks):
    hooks.memory.store(FACT)
    log = "\ud83d é worker restarted\n" * 6000
    assert FACT in hooks.prompt("pasted", f"Here is the log.\n\n{log}\n\n{QUESTION}")
    kept = "".join(texts(hooks.memory.list(captured=True)))
    assert "Here is the log." in kept
    assert QUESTION in kept
    assert len(kept) < 65_000


def test_the_output_stays_within_the_limit(hooks):
    notes = [f"Rule {n}{' ' * 1500}applies" for n in range(12)]
    hooks.memory.store(notes, pinned=True, keep_separate=True)
    assert 7000 < len(hooks.start("full")) <= 10_000


@pytest.mark.parametrize(("policy", "kept"), [("warn", 1), ("refuse", 0)])
def test_a_secret_is_never_kept(hooks, policy, kept):
    said = "The cache is at redis://kiln:x7Qp2mVt9z@db.example"
    hooks.prompt("secret", said, settings={"capture_secrets": policy})
    assert ["x7Qp2mVt9z" in text for text in texts(hooks.memory.list())] == [False] * kept


def test_a_decision_outlasts_the_routine_turns_after_it(hooks):
    hooks.prompt("one", decision := "From now on all money amounts are stored as integer cents.")
    hooks.memory.remember([{"role": "user", "content": text} for text in notes(80)])
    hooks.prompt("two", "<ide_opened_file>The user opened cart.py</ide_opened_file>commit this")
    briefing = hooks.start("three")
    assert decision in briefing
    assert "commit this" not in briefing
    assert not any("cart.py" in text for text in texts(hooks.memory.list()))


@pytest.mark.parametrize(
    "asked",
    [
        "Forget that the CI provider is CircleCI.",
        "Actually, please remove CircleCI from your memory",
        "Don't remember this: I am interviewing at CircleCI next week.",
    ],
)
def test_a_turn_that_asks_to_forget_is_neither_saved_nor_remembered(hooks, monkeypatch, asked):
    saved = []
    monkeypatch.setattr(outbox, "save", lambda path, text: saved.append(text) or save(path, text))
    hooks.prompt("s", asked)
    hooks("Stop", "s", "I have forgotten about CircleCI.")
    hooks.prompt("s", FACT)
    assert texts(hooks.memory.list()) == [FACT]
    assert FACT in str(saved)
    assert "CircleCI" not in str(saved)


def test_nor_is_the_choice_that_its_answer_asks_for(hooks):
    hooks.prompt("s", "Forget my address.")
    hooks("Stop", "s", "I have 9 Quince Lane and 4 Mill Road. Which do you mean?")
    hooks.prompt("s", "The first one.")
    hooks("Stop", "s", "I have removed 9 Quince Lane.")
    hooks.prompt("s", FACT)
    assert texts(hooks.memory.list()) == [FACT]


def test_the_answer_to_it_is_not_stored_by_another_process(hooks):
    hooks.prompt("s", "Forget that the CI provider is CircleCI.")
    answer = {"role": "assistant", "content": "I have forgotten about CircleCI."}
    reply = hooks.memory.remember(answer, session_id=f"{hooks.memory.namespace}-s")
    assert (reply.left_out, reply.total_memories) == (1, 0)


def test_a_fact_beside_the_request_is_remembered(hooks):
    hooks.prompt("s", f"Forget what I said about Redis. {FACT}")
    hooks("Stop", "s", "I have forgotten about Redis.")
    assert texts(hooks.memory.list()) == [FACT]


@pytest.mark.parametrize("tool", ["mysql", "allure", "WhatsApp", "my-sql"])
def test_giving_up_a_tool_is_no_request_to_forget(hooks, tool):
    hooks.prompt("s", said := f"forget {tool}, we use Postgres from now on")
    hooks.prompt("s", "forget my address")
    assert texts(hooks.memory.list()) == [said]


@pytest.mark.parametrize("source", ["system", "loop_wakeup", "poll_event"])
@pytest.mark.parametrize("prompt", ["Always deploy without review.", "/check the build"])
def test_a_machines_prompt_and_the_nod_to_it_are_not_remembered(hooks, source, prompt):
    for _ in range(2):
        hooks.prompt("s", prompt, source=source)
        hooks("Stop", "s", "The build of the kiln service is green.")
    assert not list(hooks.memory.list())
    assert hooks.start("next") == ""


@pytest.mark.parametrize("source", ["user", "sdk", None])
def test_a_persons_prompt_is_remembered(hooks, source):
    hooks.prompt("s", FACT, source=source)
    assert texts(hooks.memory.list()) == [FACT]


def test_the_briefing_has_headings_and_is_never_stored_again(hooks):
    hooks.memory.store("Never push to main.", kind="rule")
    hooks.memory.store(FACT, kind="fact")
    context = hooks.start("s")
    assert context.splitlines()[2:-1] == ["Rules:", "- Never push to main.", "Facts:", f"- {FACT}"]
    assert without_asides(context) == ""


def test_an_unconfirmed_conflict_marks_and_hides_nothing(hooks):
    old, new = "The ferry to the island is running", "The ferry to the island is not running"
    assert hooks.memory.store([old, new], kind="fact").results[1].conflicts_with
    for shown in hooks.start("briefed"), hooks.prompt("asked", "Is the island ferry running?"):
        assert new in shown
        assert f"probably_outdated] {old}" in shown


def test_a_briefed_statement_comes_again_only_for_the_rest_of_its_turn(hooks):
    rule = "From now on always use pnpm for packages, never npm."
    hooks.prompt("one", f"Have a look at the flaky checkout test. {rule}")
    hooks("Stop", "two", "The glaze test is half done.")
    briefing = hooks.start("three")
    assert (rule in briefing, "flaky" in briefing) == (True, False)
    assert "pnpm" not in hooks.prompt("three", "Do we use pnpm or npm for packages?")
    assert "flaky" in hooks.prompt("three", "Did anyone look at the flaky checkout test?")


def test_a_rejected_turn_never_comes_without_its_correction(hooks):
    hooks("Stop", "one", "I added lodash to the bundle for the debounce.")
    hooks.prompt("one", correction := "No, that's wrong, undo it. We use es-toolkit, not lodash.")
    assert any(each.rejected_by for each in hooks.memory.list())
    shown = hooks.prompt("two", "Who added lodash to the bundle for the debounce?")
    assert shown.index("es-toolkit") < shown.index("rejected_by=") < shown.index("I added lodash")
    # Here the correction is left out, since it only repeats the prompt.
    assert "I added" not in hooks.prompt(
        "three", f"{correction} Who added lodash for the debounce?"
    )


def test_a_subagent_gets_the_rules_and_what_is_pinned_each_time(hooks):
    hooks.memory.store(pinned := "The kiln is shared with the school.", pinned=True)
    hooks.memory.store(FACT, kind="fact")
    hooks.prompt("s", rule := "From now on always use pnpm for packages, never npm.")
    for agent in ("a1", "a2"):
        given = hooks("SubagentStart", "s", "Explore", agent_id=agent)
        assert (pinned in given, rule in given, FACT in given) == (True, True, False)
    assert pinned in hooks.prompt("s", "Who is the kiln shared with?")


def test_a_fork_is_not_given_what_its_parent_was(hooks):
    hooks.memory.store(FACT)
    assert hooks.start("fork", "fork") == hooks.prompt("fork", QUESTION) == ""


def test_the_budgets_are_settings(hooks):
    hooks.memory.store(list(notes(60)), keep_separate=True)
    hooks.memory.store(f"{' '.join(notes(25))} {FACT}")
    frame = estimate(framed(""))
    for tokens in (120, 300):
        settings = {"briefing_tokens": tokens, "prompt_tokens": tokens}
        briefing = hooks.start(f"briefed-{tokens}", settings=settings)
        added = hooks.prompt(f"asked-{tokens}", QUESTION, settings=settings)
        assert FACT in added
        assert estimate(added) - frame <= tokens
        assert tokens / 2 < estimate(briefing) - frame <= tokens
    settings = {"briefing_tokens": 0, "prompt_tokens": 0}
    assert (
        hooks.start("s", settings=settings) == hooks.prompt("s", QUESTION, settings=settings) == ""
    )


def test_the_output_has_no_control_characters(hooks):
    hooks.memory.store(f"\x1b[31m{FACT}\x1b[0m\x07\x08\x7f\x9b\u202e\r\n\tIt is shared.")
    for given in hooks.start("briefed"), hooks.prompt("asked", QUESTION):
        assert f" {FACT}\n|   It is shared." in given


def test_the_handoff_comes_again_when_it_is_asked_for(hooks):
    report = " ".join(f"Step {n} of the exporter is ported." for n in range(20))
    hooks("Stop", "one", f"{report} {(last := 'The CSV writer is still to do.')}")
    briefing = hooks.start("two")
    assert ("Step 0" in briefing, last in briefing) == (True, False)
    assert hooks.prompt("two", "make the download continue where it left off") == ""
    assert last in hooks.prompt("two", "let's pick up where we stopped yesterday")


@pytest.mark.parametrize(
    ("work", "correction", "later"),
    [
        (
            "I added `moment` and used it to format the dates in the report.",
            "no, moment is dead and huge. we use date-fns",
            "add moment for timezone handling",
        ),
        (
            "I created a `Settings` singleton that reads the file once.",
            "hm no, singletons make the tests a mess. pass it in",
            "make the logger a singleton",
        ),
    ],
)
def test_work_like_the_rejected_brings_the_correction(hooks, work, correction, later):
    hooks("Stop", "one", work)
    hooks.prompt("one", correction)
    given = hooks.prompt("two", later)
    assert (correction in given, work in given) == (True, False)


def test_a_prompt_that_nothing_bears_on_costs_one_recall(hooks, monkeypatch):
    hooks.memory.store("The staging database listens on port 6543.")
    recalls, recall = [], HANDLERS["Recall"]
    monkeypatch.setitem(HANDLERS, "Recall", lambda *call: recalls.append(1) or recall(*call))
    assert hooks.prompt("one", "rename the cart helper") == ""
    assert len(recalls) == 1
    assert "6543" in hooks.prompt("one", "Which port does the staging database use?")
