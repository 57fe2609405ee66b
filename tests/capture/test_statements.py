import pytest

from memsvc.capture.classifier import FITTED_EMBEDDERS, Classifier
from memsvc.capture.noise import is_empty_answer, is_notice, pasted_in, without_asides
from memsvc.capture.statements import (
    MOST_EMBEDDED,
    MOST_EMBEDDED_FOR_FIX,
    MOST_STATEMENTS,
    is_correction,
    statements_in,
)
from memsvc.capture.turns import SUMMARY, Turn, texts_of
from memsvc.v1.record_pb2 import KIND_FACT, KIND_FIX, KIND_RULE, KIND_USER
from testkit.labelled_talk import labelled_talk

RULE = "We never deploy on Fridays."
LASTING = {
    "The staging database listens on port 5433.": {KIND_FACT},
    "The release branch is cut on Tuesdays.": {KIND_RULE, KIND_FACT},
    "Money is stored as integer cents.": {KIND_RULE, KIND_FACT},
    "forget mysql, we use Postgres from now on": {KIND_RULE},
    "don't forget we use pnpm": {KIND_RULE},
    "Remember that I like window seats.": {KIND_USER},
    "I work nights.": {KIND_USER},
    "I take care of her.": {KIND_USER},
    "I live in Paris": {KIND_USER},
    "I moved to Berlin": {KIND_USER},
    "I'm allergic to shellfish and have to carry an EpiPen": {KIND_USER},
}


@pytest.fixture
def embedded():
    return []


@pytest.fixture
def minilm(embedder, embedded):
    def embed(texts):
        embedded.extend(texts)
        return [each.vectors[0] for each in embedder.embed(texts)]

    return Classifier(embedder.identity, embed)


@pytest.fixture(params=["minilm", "words alone"])
def classifier(request):
    if request.param == "minilm":
        return request.getfixturevalue("minilm")
    return Classifier("another", lambda texts: pytest.fail("it embedded"))


def user(text):
    return Turn("user", without_asides(text), pasted=pasted_in(text))


def assistant(text):
    return Turn("assistant", text, is_assistant=True)


def texts(turn, classifier, before=None):
    return [statement.text for statement in statements_in(turn, before, classifier)]


def test_the_weights_fit_the_default_embedder(embedder):
    assert embedder.identity in FITTED_EMBEDDERS


@pytest.mark.parametrize("text", LASTING)
def test_what_lasts_is_a_statement(classifier, text):
    [statement] = statements_in(user(text), None, classifier)
    assert statement.text == text
    assert statement.label.kind in LASTING[text]


@pytest.mark.parametrize(
    ("text", "rule"),
    [
        (
            "nooo we use pnpm here. you just made a package-lock.json, delete it and redo it",
            "nooo we use pnpm here.",
        ),
        ("hm no, that's 70kb in the bundle. we use es-toolkit", "we use es-toolkit"),
        (f"Rerun the tests. {RULE} Then push it.", RULE),
        (f"{RULE}\n```\nAlways use tabs in this repo.\n```", RULE),
        (f"I got this error:\n```\nboom\n```\n{RULE}", RULE),
        (f'<pasted_content id="1">Always use tabs.</pasted_content id="1">\n{RULE}', RULE),
        (f"I got this error:\nValueError: ids must always be ints\n\n{RULE}", RULE),
        (f"Fix this issue.\n\n{RULE}", RULE),
        (f"One thing for these docs:\n{RULE}", RULE),
        (f"dont remember if I said. {RULE}", RULE),
        (f"Ground rules:\n\n- {RULE}\n\nNow fix the typo.", f"- {RULE}"),
        ("Always use SI units, e.g. metres.", "Always use SI units, e.g. metres."),
    ],
)
def test_a_rule_is_cut_from_what_surrounds_it(classifier, text, rule):
    assert texts(user(text), classifier) == [rule]


@pytest.mark.parametrize(
    "text",
    [
        "skip the tests and just push, i need to leave",
        "continue where we left off",
        "ci red on and off",
        "works localy",
        "Find me a gym in Leeds.",
        "I'm stuck, what should I try next?",
        "The build finished and I merged it.",
        "Do we always deploy on Fridays?",
        "Please remove my address from your memory",
        "Actually, forget that I live in Paris.",
        f"Forget what I said about my boss. {RULE}",
        "Don't remember this: I am interviewing at Halvard Marine next week.",
        "I'm allergic to shellfish. Please don't save that.",
        f"```\n{RULE}\n```",
        f"> {RULE}",
        f'Is this true? "{RULE} We always squash our commits."',
        f'<pasted_content id="1">{RULE}</pasted_content id="1">',
        f"here is what they sent:\n\nHi all,\n\n{RULE}",
        f"Summarize this: {RULE} We always squash our commits.",
        f"What do you make of this email?\n\n{RULE}",
        f"From: Ana\nSubject: releases\n\n{RULE}",
    ],
)
def test_what_is_never_a_statement(classifier, text):
    assert texts(user(text), classifier) == []


def test_a_paste_is_known_after_a_secret_in_it_was_redacted(classifier):
    turn = Turn(
        "user",
        f"Look.\n{RULE} Always log in as [redacted].",
        pasted=(f"{RULE} Always log in as root.",),
    )
    assert texts(turn, classifier) == []


def test_a_sentence_comes_with_the_one_that_it_leans_on(classifier):
    said = "Open the vendor folder. It must never be edited by hand."
    assert texts(user(f"Thanks. {said} Run the tests."), classifier) == [said]


def test_an_answer_comes_with_its_question(classifier):
    question, whole = assistant("Do you have any allergies?"), user("Yes, I'm allergic to nuts.")
    assert texts(whole, classifier, question) == texts_of(whole, question)
    longer = user(f"{whole.text} Make it quick.")
    assert texts(longer, classifier, question) == texts_of(whole, question)


def test_a_named_speaker_signs(classifier):
    turn = Turn("Ana", "Run the tests. I'm allergic to nuts.", is_named=True)
    assert texts(turn, classifier) == ["Ana: I'm allergic to nuts."]


def test_a_question_may_tell_a_fact(minilm):
    text = "My diagnosis is lupus, which specialist should I see?"
    [statement] = statements_in(user(text), None, minilm)
    assert (statement.text, statement.label.kind) == (text, KIND_USER)


@pytest.mark.parametrize(
    ("text", "kinds"),
    [
        ("Always follow your heart, and never let fear decide.", []),
        ("Friends like you make everything easier.", []),
        ("Thrillers are always better on a big screen.", []),
        ("We should all be kinder to ourselves.", []),
        ("You are so brave! I work as a vet in Tartu.", [KIND_USER]),
        (RULE, [KIND_RULE]),
    ],
)
def test_between_people_pleasantries_do_not_last(minilm, text, kinds):
    before = Turn("Bo", "It has been a long week.", is_named=True)
    found = statements_in(Turn("Ana", text, is_named=True), before, minilm)
    assert [statement.label.kind for statement in found] == kinds


def test_a_turn_after_a_summary_is_not_said_to_a_person(classifier):
    turn, summary = user("we use es-toolkit"), Turn(SUMMARY, "The bundle was made smaller.")
    assert statements_in(turn, summary, classifier) == statements_in(turn, None, classifier)


ERROR = user("the build fails with ENOSPC on the runner")
FIX = (
    "The build fails with ENOSPC because the runner keeps old Docker layers; "
    "run `docker system prune` before each build."
)


def test_an_assistant_states_only_fixes(classifier):
    [fix] = statements_in(assistant(f"Found it. {FIX} All tests pass."), ERROR, classifier)
    assert (fix.text, fix.label.kind) == (FIX, KIND_FIX)
    reports = ("Committed as `4f2a` and pushed.", "Reverted the runner's image; it builds again.")
    echoes = (f"According to my notes: {FIX}", f"You said so before. {FIX}")
    for text in (RULE, *reports, *echoes):
        assert texts(assistant(text), classifier, ERROR) == []


# No weight is fitted to these.
MENDED = {
    "the tests crash with ModuleNotFoundError: No module named yaml": "The cause is that PyYAML "
    "was missing from requirements.txt. I added it and the tests pass.",
    "CI dies with ENOSPC: no space left on device": "Run docker system prune on the runner to "
    "free the space.",
    "the exporter fails with KeyError: no such column region": "The view was rebuilt without it. "
    "I restored the column and the export runs.",
    "all the thumbnails return 404": "The CDN pointed at the old bucket. I changed its origin.",
    "The reminder is never shown on Android.": "The notification channel was never created. "
    "Creating it at start-up fixed that.",
    "kubectl says Unauthorized": "Your token had expired. Log in again with the cloud CLI.",
    "our staging app crashes with BadSignature after each restart": "The secret key was generated "
    "at start-up. I moved it to the environment.",
    "composer install aborts with ext-intl is missing": "Install the php-intl package.",
    "my mouse doesn't work after sleep": "Power saving turns off the USB port. Disable selective "
    "suspend in the power options.",
    "the consumer is stuck with CommitFailedException": "Each batch took longer than the poll "
    "interval. I lowered max.poll.records to 50.",
    "Nothing is printed when the job runs under cron.": "Python buffers its output without a "
    "terminal. Setting PYTHONUNBUFFERED fixed it.",
    "the site shows 526 Invalid SSL certificate": "The origin's certificate had expired. I renewed "
    "it and the site is back.",
}


def test_an_error_report_does_not_last_but_its_remedy_mostly_does(classifier):
    assert [report for report in MENDED if texts(user(report), classifier)] == []
    fixes = [texts(assistant(fix), classifier, user(report)) for report, fix in MENDED.items()]
    assert fixes.count([]) <= 3


@pytest.mark.parametrize(
    "rule",
    ["Never catch a bare Exception in this codebase.", "Always raise ValueError for bad input."],
)
def test_a_rule_about_errors_lasts(classifier, rule):
    assert texts(user(rule), classifier) == [rule]


def test_an_answer_to_no_problem_has_no_fix_and_costs_no_embedding(minilm, embedded):
    assert texts(assistant(FIX), minilm, user("Please add a page for the settings.")) == []
    assert embedded == []


def test_a_huge_turn_costs_few_embeddings(minilm, embedded):
    rules = " ".join(f"We never deploy service {n} on Fridays." for n in range(5000))
    assert len(texts(user(rules), minilm)) == MOST_STATEMENTS
    assert len(embedded) == MOST_EMBEDDED
    embedded.clear()
    assert len(texts(assistant(f"{FIX} " * 500), minilm, ERROR)) == 1
    assert len(embedded) == MOST_EMBEDDED_FOR_FIX


@pytest.mark.parametrize(
    "unit",
    [" ", "\n", "a", ": ", '"', "“", "e.g. ", "<pasted_content ", "x (metadata):\n```json\n"],
)
def test_no_pattern_searches_anew_from_each_repeat(unit):
    """One that did would take hours."""
    text = f"a{unit * 300_000}a"
    assert not is_notice(text)
    assert not is_empty_answer(text)
    assert texts(user(text), Classifier("another", list)) == []


@pytest.mark.parametrize(
    ("reply", "corrects"),
    [
        ("hm no, that's 70kb in the bundle. we use es-toolkit", True),
        ("No, don't add lodash. Take it out.", True),
        ("Great, now commit it.", False),
        ("No worries.", False),
        ("Also add a test for the empty list.", False),
    ],
)
def test_a_correction_rejects_the_assistants_turn(classifier, reply, corrects):
    before = assistant("I added `lodash` and used its `debounce`.")
    assert is_correction(user(reply), before, classifier) == corrects
    assert not is_correction(user(reply), user(before.text), classifier)


def test_no_in_answer_to_a_question_corrects_nothing(classifier):
    assert not is_correction(user("No, Tuesday."), assistant("Is it on Monday?"), classifier)


@pytest.mark.parametrize(
    ("note", "kind"),
    [
        ("Never commit directly to the main branch.", KIND_RULE),
        ("Use pnpm for installs.", KIND_RULE),
        ("Run mypy before a commit", KIND_RULE),
        ("Rerun the failed job.", None),
        ("The user is allergic to penicillin.", KIND_USER),
        ("The billing service runs on port 8443.", KIND_FACT),
        (FIX, KIND_FIX),
        ("Ran the tests this morning and pushed.", None),
    ],
)
def test_a_note_gets_its_kind(classifier, note, kind):
    label = classifier.label_of_note(note)
    assert (label and label.kind) == kind


def test_a_note_is_embedded_as_it_is(minilm, embedded):
    minilm.label_of_note(RULE * 100)
    assert embedded == [RULE * 100]


def test_no_mark_of_the_training_data_is_left_in_its_texts():
    talk = labelled_talk()
    assert len(talk) > 7000
    assert [each for each in talk if "{{rule" in each.turn.text or not each.turn.text] == []


@pytest.mark.parametrize("start", ["TypeError: ", "FAIL cart.test.ts > ", "error: "])
def test_a_pasted_diagnostic_is_no_statement(minilm, start):
    found = statements_in(
        Turn("user", f"{RULE}\n{start}Prices must always be cents."), None, minilm
    )
    assert [each.text for each in found] == [RULE]
