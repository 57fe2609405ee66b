"""Each assistant's payloads, as the events that the resident process gets."""

import json

import pytest

from memsvc.assistant.hooks import claims
from memsvc.assistant.hooks.payload import Payload

ERROR = "OSError: port 5432 is in use"
CURSOR = {"conversation_id": "s", "generation_id": "g", "cursor_version": "3.7"}
DATED = {"timestamp": "2026-03-02T10:00:00Z"}


@pytest.fixture(autouse=True)
def outside_any_assistant(monkeypatch):
    for name in ("CLAUDE", "CURSOR", "GEMINI"):
        monkeypatch.delenv(f"{name}_PROJECT_DIR", raising=False)


def event(name, **fields):
    return Payload({"hook_event_name": name, "session_id": "s", **fields}).event()


def gemini(content, **more):
    return "AfterTool", {"tool_response": {"llmContent": content, **more}, **DATED}


def codex(response):
    return "PostToolUse", {"tool_response": response}


def cursor(**result):
    return "postToolUse", {"tool_output": json.dumps(result), **CURSOR}


@pytest.mark.parametrize(
    ("name", "fields"),
    [
        ("PostToolUseFailure", {"error": ERROR, "is_interrupt": False}),
        ("PostToolUseFailure", {"error": ERROR, "agent_id": "a1"}),
        codex(f"Exit code: 1\nWall time: 0.1 seconds\nOutput:\n{ERROR}"),
        codex(
            f"Chunk ID: 7\nWall time: 1 s\nProcess exited with code 2\nTokens: 9\nOutput:\n{ERROR}"
        ),
        gemini(f"Output: {ERROR}\nExit Code: 1\nProcess Group PGID: 7"),
        gemini(f"<untrusted_context>\nOutput: {ERROR}\nExit Code: 127\n</untrusted_context>"),
        gemini([{"text": "failed"}], error={"message": ERROR}),
        cursor(exitCode=1, stdout="", stderr=ERROR),
        cursor(exitCode=1, output=ERROR),
    ],
)
def test_a_failure_has_its_output(name, fields):
    found = event(name, **fields)
    assert (found["name"], found["text"]) == ("PostToolUseFailure", ERROR)
    assert (found["takes_context"], found["agent_id"]) == (True, fields.get("agent_id", ""))


@pytest.mark.parametrize(
    ("name", "fields"),
    [
        ("PostToolUseFailure", {"error": ERROR, "is_interrupt": True}),
        ("UserPromptSubmit", {"prompt": "Search the code.", "agent_id": "a1"}),
        ("PreToolUse", {}),
        ("stop", {"status": "completed", **CURSOR}),
        ("Stop", DATED),
        codex(f"Exit code: 0\nOutput:\n{ERROR}"),
        codex(f"The log says:\nExit code: 1\nOutput:\n{ERROR}"),
        codex({"stdout": ERROR}),
        gemini(f"Output: The log says:\nExit Code: 1\n{ERROR}\nProcess Group PGID: 7"),
        gemini("Command was cancelled by user before it could complete."),
        gemini([{"text": ERROR}]),
        cursor(exitCode=0, stdout=ERROR),
        ("postToolUse", {"tool_output": "[" * 100_000, **CURSOR}),
    ],
)
def test_what_is_no_event(name, fields):
    assert event(name, **fields) is None


def test_a_prompt_takes_context_only_where_the_assistant_has_a_field_for_it():
    assert event("UserPromptSubmit")["takes_context"]
    assert event("UserPromptSubmit", permission_mode="default", **DATED)["takes_context"]
    assert event("BeforeAgent", **DATED)["takes_context"]
    assert not event("UserPromptSubmit", **DATED)["takes_context"]
    assert not event("beforeSubmitPrompt", **CURSOR)["takes_context"]
    in_camel_case = Payload({"hookEventName": "UserPromptSubmit", "sessionId": "s"}).event()
    assert (in_camel_case["takes_context"], in_camel_case["session_id"]) == (False, "s")


def test_cursors_folder_is_its_workspace_and_not_that_of_a_command():
    roots = ["/srv/shop", "/srv/docs"]
    found = event("sessionStart", workspace_roots=roots, cwd="/tmp", **CURSOR)
    assert found["folder"] == "/srv/shop"


def test_only_cursors_events_are_claimed_and_each_once(tmp_path, monkeypatch):
    def identity(**fields):
        return Payload({"hook_event_name": "afterAgentResponse", **CURSOR, **fields}).identity

    assert not Payload({"hook_event_name": "Stop"}).identity
    answers = [identity(text="a"), identity(text="b"), identity(text="a", generation_id="h")]
    monkeypatch.setattr("memsvc.assistant.paths.state_folder", lambda: tmp_path)
    assert [claims.claim(tmp_path, each) for each in answers * 2] == [True] * 3 + [False] * 3
    monkeypatch.setattr(claims, "LIFETIME_SECONDS", -1)
    assert claims.claim(tmp_path, answers[0])
    assert len(list(tmp_path.iterdir())) == 1
