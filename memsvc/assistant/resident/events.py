"""Handles a hook's event in the resident process."""

import logging
import os
import re
import threading
import time
from collections import defaultdict, deque
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from memsvc.api import validation
from memsvc.assistant.hooks import fixes, rules
from memsvc.assistant.hooks.context import SUMMARY_TAG, Context
from memsvc.assistant.hooks.output import output
from memsvc.assistant.hooks.project import with_project
from memsvc.assistant.hooks.prompt import for_prompt
from memsvc.assistant.hooks.seen import Seen, Sessions
from memsvc.assistant.paths import digest
from memsvc.assistant.resident.client import Json
from memsvc.assistant.resident.loader import Loader
from memsvc.assistant.resident.outbox import Outbox, Utterance
from memsvc.capture.forgetting import QUESTION, REQUEST, asks_back, asks_to_forget
from memsvc.capture.noise import is_notice, pasted_in, without_asides
from memsvc.capture.statements import beside_request, may_last
from memsvc.capture.turns import Turn
from memsvc.config import Settings
from memsvc.errors import TRANSIENT, MemsvcError
from memsvc.mcp.connection import Connection, Namespaces
from memsvc.mcp.fitting import Match, fitting
from memsvc.text import secrets

log = logging.getLogger(__name__)

FLUSH_SECONDS = 1.0  # how long a briefing waits for the outbox to store recent turns
# How long after its start a hook waits for a prompt with a rule to be stored. The prompt's hook
# delays the turn, so it waits only for a typical write. The Stop hook can wait longer.
NOTE_SECONDS = {"UserPromptSubmit": 0.3, "Stop": 3.0}
MOST_ERRORS = 8  # error lines that one answer can be tagged with
# Sent in place of a machine-written prompt. Remember stores neither it nor a short answer to it.
NOTICE = "[SYSTEM NOTIFICATION]"

_COMMAND = re.compile(r"(/[\w:.-]+)(?:\s+|\Z)")
# A prompt that is a shell command, such as `!ls`, or Claude Code's echo of a command.
_NOT_SPEECH = re.compile(
    r"![^\s!\[]|! \S|<(?:command-(?:name|message)|bash-\w+|local-command-\w+)>"
)
_ANALYSIS = re.compile(r"\A\s*<analysis>.*?</analysis>|</?summary>", re.DOTALL)


@dataclass
class _Exchange:
    """The state of a session between a prompt and its answer."""

    is_forgetting: bool = False  # the prompt asked to forget something
    errors: deque[str] = field(default_factory=lambda: deque(maxlen=MOST_ERRORS))
    notes: list[str] = field(default_factory=list)  # notes on rules, not yet shown


class Events:
    def __init__(self, loader: Loader, outbox: Outbox, sessions: Path) -> None:
        self._loader, self._outbox, self._sessions = loader, outbox, Sessions(sessions)
        self._exchanges: defaultdict[str, _Exchange] = defaultdict(_Exchange)
        # By session and namespace: the prompts that may state a rule, and are not yet checked.
        self._unnoted: dict[tuple[str, str], tuple[rules.Prompt, Settings]] = {}
        self._noting = threading.Lock()

    def handle(self, event: Json, settings: Settings, reply: Callable[[Json], bool]) -> None:
        """Handle one hook event, and send the context to add through `reply`.

        Memories are recorded as shown only if the hook was still waiting for the reply.
        """
        settings = with_project(settings, event["folder"])
        validation.name("namespace", settings.namespace)
        validation.name("session_id", event["session_id"])
        matches, notes = list[Match](), list[str]()
        match event["name"]:
            case "SessionStart":
                matches = self._start(event, settings)
            case "SubagentStart":
                matches = self._context(event, settings).rules(settings.briefing_tokens)
            case "UserPromptSubmit":
                matches = self._prompt(event, settings)
                notes = self._notes(event, settings)
            case "PostToolUseFailure":
                matches = self._failure(event, settings)
            case "Stop":
                self._stop(event, settings)
            case "PostCompact":
                summary = _ANALYSIS.sub("", event["text"])
                self._remember(event, settings, "summary", summary, SUMMARY_TAG)
        text, shown = output(matches, notes)
        # A forked session inherits its parent's context, which has the briefing already.
        is_fork = event["name"] == "SessionStart" and event["text"] == "fork"
        if reply({"context": "" if is_fork else text}) and shown:
            seen = self._sessions.get(_reader(event))
            for each in shown:
                seen.add(each.memory)
            self._sessions.put(seen)

    def note_rules(self) -> None:
        """Look for rules in each queued prompt that is now stored, and move those for all projects.

        It covers all sessions, since a session may end before its prompt is stored.
        """
        with self._noting:
            for key, (prompt, settings) in self._unnoted.copy().items():
                if self._outbox.holds(prompt.session_id):
                    continue
                try:
                    notes = rules.notes_on(self._connect(settings), prompt, settings.personal)
                    self._exchanges[prompt.session_id].notes += notes
                except TRANSIENT:  # the other prompts would fail too; the next event tries again
                    return
                except MemsvcError as error:  # a retry would not help, and would slow every hook
                    log.warning("a prompt was not checked for rules: %s", error)
                del self._unnoted[key]

    def _start(self, event: Json, settings: Settings) -> list[Match]:
        if event["text"] in ("clear", "compact"):
            self._sessions.put(Seen(event["session_id"], cleared_ns=event["at_ns"]))
        elif event["text"] != "resume":
            self._sessions.put(Seen(event["session_id"]))
        context = self._context(event, settings)
        self._outbox.flush(FLUSH_SECONDS)
        self.note_rules()
        return context.briefing(settings.briefing_tokens)

    def _prompt(self, event: Json, settings: Settings) -> list[Match]:
        prompt, session_id = without_asides(event["text"]), event["session_id"]
        exchange = self._exchanges[session_id]
        exchange.is_forgetting = False
        command = _COMMAND.match(prompt)
        if command and os.path.exists(command[1]):
            command = None
        if event["is_notice"] or is_notice(event["text"]):
            self._remember(event, settings, "user", NOTICE)
            return []
        if asks_to_forget(turn := Turn("user", prompt, pasted=pasted_in(event["text"]))):
            if not (command or _NOT_SPEECH.match(prompt)):
                self._remember_prompt(event, settings, beside_request(turn))
            # A placeholder, so that a later process knows of it too. Its time must be its own,
            # since the outbox names a message by that.
            self._remember(event | {"at_ns": event["at_ns"] + 1}, settings, "user", REQUEST)
            exchange.is_forgetting = True
            return []
        if _NOT_SPEECH.match(prompt):
            return []
        if command:
            prompt = prompt[command.end() :]  # recall by its arguments, but do not store them
        else:
            self._remember_prompt(event, settings, event["text"])
        if not self._can_recall(event, settings):
            return []
        context, query = self._context(event, settings), _screened(prompt, settings)
        return fitting(for_prompt(context, query, settings.prompt_tokens), settings.prompt_tokens)

    def _remember_prompt(self, event: Json, settings: Settings, text: str) -> None:
        self._remember(event, settings, "user", text)
        if (said := without_asides(text)) and may_last(said):
            self._expect_rules(rules.Prompt.of(event["session_id"], event["at_ns"], said), settings)

    def _notes(self, event: Json, settings: Settings) -> list[str]:
        """Return the pending notes on rules: this prompt's, or an earlier one's that was stored
        late."""
        exchange = self._exchanges[event["session_id"]]
        if event["takes_context"]:
            self._await_rules(event, settings)
        notes, exchange.notes = exchange.notes, []
        return notes if event["takes_context"] and settings.prompt_tokens else []

    def _expect_rules(self, prompt: rules.Prompt, settings: Settings) -> None:
        """Queue a prompt for `note_rules`, together with any earlier one that still waits."""
        key = prompt.session_id, settings.namespace
        with self._noting:
            if key in self._unnoted:
                earlier, _ = self._unnoted[key]
                prompt = earlier._replace(general=earlier.general + prompt.general)
            self._unnoted[key] = prompt, settings

    def _await_rules(self, event: Json, settings: Settings) -> None:
        """Wait briefly for this session's prompts to be stored, and check them for rules."""
        if (event["session_id"], settings.namespace) in self._unnoted:
            spent = (time.time_ns() - event["at_ns"]) / 1e9
            self._outbox.flush(NOTE_SECONDS[event["name"]] - spent, event["session_id"])
        self.note_rules()

    def _failure(self, event: Json, settings: Settings) -> list[Match]:
        errors = fixes.error_lines(event["text"])
        if not event["agent_id"]:  # a subagent's answer is not stored
            self._exchanges[event["session_id"]].errors += errors
        if not (errors and self._can_recall(event, settings)):
            return []
        context = self._context(event, settings)
        found = fixes.for_errors(context, errors, _screened("\n".join(errors), settings))
        return fitting(context.seen.news(found), settings.prompt_tokens)

    def _stop(self, event: Json, settings: Settings) -> None:
        exchange = self._exchanges.pop(event["session_id"], _Exchange())
        try:
            self._await_rules(event, settings)
        finally:
            if not exchange.is_forgetting:
                tags = fixes.tags_for(exchange.errors)
                self._remember(event, settings, "assistant", event["text"], *tags)
            elif asks_back(event["text"]):
                self._remember(event, settings, "assistant", QUESTION)
        if exchange.notes:
            self._exchanges[event["session_id"]].notes[:0] = exchange.notes

    def _can_recall(self, event: Json, settings: Settings) -> bool:
        is_wanted = event["takes_context"] and settings.prompt_tokens
        return bool(is_wanted) and self._loader.await_embedder()

    def _context(self, event: Json, settings: Settings) -> Context:
        return Context(self._connect(settings), self._sessions.get(_reader(event)))

    def _remember(self, event: Json, settings: Settings, role: str, text: str, *tags: str) -> None:
        refuses_secrets = "refuse" in (settings.secrets, settings.capture_secrets)
        if text.strip() and not (refuses_secrets and event.get("had_secrets")):
            session_id, at_ns = event["session_id"], event["at_ns"]
            self._outbox.add(
                Utterance(settings.namespace, session_id, role, text, list(tags), at_ns),
                refuses_secrets=refuses_secrets,
            )

    def _connect(self, settings: Settings) -> Connection:
        return Connection(self._loader.backend.connect().send, Namespaces.of(settings))


def _reader(event: Json) -> str:
    """Return the key for tracking what was shown: the session id, or a subagent's own key."""
    session_id: str = event["session_id"]
    return digest(session_id + event["agent_id"]) if event["agent_id"] else session_id


def _screened(query: str, settings: Settings) -> str:
    """Redact a query's secrets if it will be sent to a server."""
    return secrets.redact(query) if settings.server else query
