"""The parts of the resident process in this one, for hooks that start no process."""

import io
import json
import uuid

import pytest

from memsvc.assistant.hooks.payload import Payload
from memsvc.assistant.paths import Place
from memsvc.assistant.resident.events import NOTE_SECONDS, Events
from memsvc.assistant.resident.loader import Loader
from memsvc.assistant.resident.outbox import Outbox
from memsvc.client import Client
from memsvc.config import Settings
from testkit.waiting import eventually

FIELDS = {
    "SessionStart": "source",
    "UserPromptSubmit": "prompt",
    "Stop": "last_assistant_message",
    "PostCompact": "compact_summary",
    "SubagentStart": "agent_type",
    "PostToolUseFailure": "error",
}


class Hooks:
    def __init__(self, events, outbox, engine):
        self._events, self._outbox = events, outbox
        self.memory, self.personal = (Client.over(engine, uuid.uuid4().hex) for _ in range(2))

    def __call__(self, name, session, text, *, waits=True, settings=None, **fields):
        session = f"{self.memory.namespace}-{session}"
        payload = {"hook_event_name": name, "session_id": session, FIELDS[name]: text, **fields}
        replies = []
        if event := Payload.read(io.BytesIO(json.dumps(payload).encode("utf-8-sig"))).event():
            names = {"namespace": self.memory.namespace, "personal": self.personal.namespace}
            given = Settings(**names | (settings or {}))
            self._events.handle(event, given, lambda reply: replies.append(reply) or waits)
        eventually(lambda: not len(self._outbox))
        return "".join(reply["context"] for reply in replies)

    def prompt(self, session, text, **more):
        return self("UserPromptSubmit", session, text, **more)

    def start(self, session, source="startup", **more):
        return self("SessionStart", session, source, **more)

    def fail(self, session, output, **more):
        return self("PostToolUseFailure", session, f"Exit code 1\n{output}", **more)


@pytest.fixture(scope="module")
def parts(tmp_path_factory, embedder):
    folder = tmp_path_factory.mktemp("resident")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("memsvc.assistant.paths.state_folder", lambda: folder)
        patch.setitem(NOTE_SECONDS, "UserPromptSubmit", 60)  # so that a busy machine notes alike
        place, problems = Place(folder / "socket", folder), []
        loader = Loader(Settings(store="memory://", entailment="off"), problems.append)
        outbox = Outbox(place, loader, problems.append)
        loader.start()
        outbox.start()
        assert loader.ready.wait(120)
        yield Events(loader, outbox, place.sessions), outbox, loader.backend.engine
        outbox.close()
        loader.close()
    assert not problems


@pytest.fixture
def hooks(parts):
    return Hooks(*parts)
