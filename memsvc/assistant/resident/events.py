"""Handles a hook's event in the resident process."""

import os
import re
from collections.abc import Callable
from pathlib import Path

from memsvc.api import validation
from memsvc.assistant.hooks import context
from memsvc.assistant.hooks.project import with_project
from memsvc.assistant.hooks.seen import Seen, Sessions
from memsvc.assistant.resident.client import Json
from memsvc.assistant.resident.loader import Loader
from memsvc.assistant.resident.outbox import Outbox, Utterance
from memsvc.capture.noise import is_courtesy, without_asides
from memsvc.config import Settings
from memsvc.mcp.connection import Connection, Namespaces
from memsvc.mcp.fitting import Match
from memsvc.text import secrets

FLUSH_SECONDS = 1.0  # so that a briefing has what was said a moment ago
# Stands for a prompt that a machine wrote. Remember stores neither it nor a short answer to it.
NOTICE = "[SYSTEM NOTIFICATION]"

_COMMAND = re.compile(r"(/[\w:.-]+)(?:\s+|\Z)")
_NOT_SPEECH = re.compile(
    r"![^\s!\[]|! \S|<(?:command-(?:name|message)|bash-\w+|local-command-\w+)>"
)
_FORGET = re.compile(
    r"(?:please |can you |could you )*"
    r"(?:forget (?:that \w|(?:what(?:ever)?|my|everything|all)(?![\w-]))"
    r"|(?:delete|remove|erase) (?:\w+ )?memor(?:y|ies) (?:about|that|of)\b)",
    re.IGNORECASE,
)
_ANALYSIS = re.compile(r"\A\s*<analysis>.*?</analysis>|</?summary>", re.DOTALL)


class Events:
    def __init__(self, loader: Loader, outbox: Outbox, sessions: Path) -> None:
        self._loader, self._outbox, self._sessions = loader, outbox, Sessions(sessions)
        self._forgetting: set[str] = set()  # the sessions whose last prompt asked to forget

    def handle(self, event: Json, settings: Settings, reply: Callable[[Json], bool]) -> None:
        """A memory counts as shown only if the hook was still waiting for it."""
        settings = with_project(settings, event["folder"])
        validation.name("namespace", settings.namespace)
        validation.name("session_id", event["session_id"])
        text, matches = event["text"], list[Match]()
        match event["name"]:
            case "SessionStart":
                matches = self._start(event, settings)
            case "UserPromptSubmit":
                matches = self._prompt(event, settings)
            case "Stop" if event["session_id"] not in self._forgetting:
                self._remember(event, settings, "assistant", text)
            case "PostCompact":
                summary = _ANALYSIS.sub("", text)
                self._remember(event, settings, "summary", summary, context.SUMMARY_TAG)
        output, shown = context.output(matches)
        if reply({"context": output}) and shown:
            seen = self._sessions.get(event["session_id"])
            for each in shown:
                seen.add(each.memory)
            self._sessions.put(seen)

    def _start(self, event: Json, settings: Settings) -> list[Match]:
        if event["text"] in ("clear", "compact"):
            self._sessions.put(Seen(event["session_id"], cleared_ns=event["at_ns"]))
        elif event["text"] != "resume":
            self._sessions.put(Seen(event["session_id"]))
        connection = self._connect(settings)
        self._outbox.flush(FLUSH_SECONDS)
        return context.for_start(connection, self._sessions.get(event["session_id"]))

    def _prompt(self, event: Json, settings: Settings) -> list[Match]:
        prompt = without_asides(event["text"])
        self._forgetting.discard(event["session_id"])
        command = _COMMAND.match(prompt)
        if command and os.path.exists(command[1]):
            command = None
        if event.get("is_notice"):
            self._remember(event, settings, "user", NOTICE)
        elif _FORGET.match(prompt):  # this turn would store again what is to be forgotten
            self._forgetting.add(event["session_id"])
            return []
        elif not (command or _NOT_SPEECH.match(prompt)):
            self._remember(event, settings, "user", event["text"])
        if _NOT_SPEECH.match(prompt) or not event["takes_context"]:
            return []
        if command:
            prompt = prompt[command.end() :]  # its arguments are worth a recall, and no memory
        if is_courtesy(prompt) or not self._loader.await_embedder():
            return []
        query = secrets.redact(prompt) if settings.server else prompt
        seen = self._sessions.get(event["session_id"])
        return context.for_prompt(self._connect(settings), seen, query)

    def _remember(self, event: Json, settings: Settings, role: str, text: str, *tags: str) -> None:
        if text.strip():
            session_id, at_ns = event["session_id"], event["at_ns"]
            self._outbox.add(
                Utterance(settings.namespace, session_id, role, text, list(tags), at_ns),
                refuses_secrets="refuse" in (settings.secrets, settings.capture_secrets),
            )

    def _connect(self, settings: Settings) -> Connection:
        return Connection(self._loader.backend.connect().send, Namespaces.of(settings))
