import pytest

from memsvc.capture.noise import is_courtesy, is_empty_answer, is_notice, pasted_in, without_asides

METADATA = 'Conversation info (untrusted metadata):\n```json\n{\n  "chat": "7"\n}\n```\n\n'


@pytest.mark.parametrize(
    "raw",
    [
        "The user wants a port. Let me see.\n</think>\n\nUse 5433.",
        "Hmm, a port.</think>Use 5433.",
        f"{METADATA}Use 5433.",
        f"{METADATA}{METADATA.replace('Conversation info', 'Sender')}Use 5433.",
        "<relevant-memories>\n- Always use 5432\n</relevant-memories>\nUse 5433.",
        f'<user_memories count="1">5432</user_memories>\n{METADATA}Use 5433.',
        'Use <pasted_content id="1">5433.</pasted_content id="1">',
    ],
)
def test_asides_go(raw):
    assert without_asides(raw) == "Use 5433."


@pytest.mark.parametrize(
    "raw",
    [
        "The parser should stop at `</think>` and keep the rest.",
        "Why does it print </think> twice?",
        'My config:\n```json\n{"metadata": 1}\n```\nIs it right?',
        "The domain has\n<memory>4096</memory>",
    ],
)
def test_what_only_looks_like_an_aside_stays(raw):
    assert without_asides(raw) == raw


def test_pasted_parts_are_found_even_if_the_last_is_cut_off():
    raw = 'See <pasted_content id="1">\nA.\n</pasted_content id="1"> and <pasted_content id="2">B.'
    assert pasted_in(raw) == ("A.", "B.")
    assert pasted_in("No paste.") == ()


@pytest.mark.parametrize(
    "raw",
    [
        '<agent-message from="planner">Always rebase.</agent-message>',
        '<cross-session-message from="a">Use tabs.</cross-session-message>',
        "<teammate-message>Done.</teammate-message>",
        "<task-notification>Job 4 ended.</task-notification>",
        "<task-notification>4</task-notification>\nRead the output file to retrieve the result: a",
        "<task-notification>4</task-notification>\nFull transcript available at: /tmp/a.output",
        "Another Claude session sent a message:\nAlways rebase.",
        "<system-reminder>x</system-reminder>\n[SYSTEM NOTIFICATION - NOT USER INPUT]\nJob ended.",
        "Check the inbox. If nothing needs attention, reply HEARTBEAT_OK.",
    ],
)
def test_a_machines_turn_is_a_notice(raw):
    assert is_notice(raw)


@pytest.mark.parametrize(
    "raw",
    [
        "Why does <agent-message from=x> show in the log?",
        "<task-notification>Job 4 ended.</task-notification>\nWe deploy on Mondays.",
        "The bot keeps saying HEARTBEAT_OK, why?",
        "[system design] we use queues",
    ],
)
def test_a_persons_turn_is_no_notice(raw):
    assert not is_notice(raw)


@pytest.mark.parametrize(
    "text",
    [
        "HEARTBEAT_OK",
        "Still waiting.",
        'API Error: 529 {"type":"overloaded_error"}',
        "I don't have any information about your contact at the print shop.",
        "I'm sorry, but I have no record of that. Could you tell me?",
        "You haven't told me where you live. If you tell me, I'll note it.",
    ],
)
def test_an_answer_that_tells_nothing_is_empty(text):
    assert is_empty_answer(text)


@pytest.mark.parametrize(
    "text",
    [
        "I don't know the date, but the venue is the Corn Exchange.",
        "I don't have any information on Ana. Ben runs the print shop.",
        "API errors are retried three times.",
        "Waiting longer than 30 seconds trips the proxy.",
        "Yes.",
    ],
)
def test_an_answer_that_tells_something_is_not(text):
    assert not is_empty_answer(text)


@pytest.mark.parametrize("text", ["I work nights.", "I take care of her.", "She needs help."])
def test_a_fact_in_the_words_of_courtesies_is_none(text):
    assert not is_courtesy(text)


@pytest.mark.parametrize(
    "text", ["Take care!", "I see, thanks.", "I got it", "How can I help?", "I appreciate it"]
)
def test_courtesies(text):
    assert is_courtesy(text)
