"""The transcript of a Claude Code session."""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

from memsvc.capture.noise import is_notice
from memsvc.importers.chats.conversation import (
    Conversation,
    ExportedMessage,
    Record,
    inner,
    is_set,
    keyword,
    kind,
    message,
    text_of,
    text_parts,
)
from memsvc.importers.chats.tree import live_branch

_FLAGS = {
    "isMeta": "meta line",
    "isCompactSummary": "summary of earlier turns",
    "isApiErrorMessage": "API error",
}
# What the program writes under the user's name.
_ECHO = re.compile(r"\s*<(?:command|local-command|bash)-[a-z]+>")
_INJECTED = re.compile(r"<(system-reminder|ide_[a-z_]+)>(?:(?!</?\1>).)*+</\1>", re.DOTALL)
_ARGUMENTS = re.compile(r"<command-args>((?:(?!</?command-args>).)*+)</command-args>", re.DOTALL)
_REFUSAL = re.compile(r".*the user said:\n(?!The user wants to clarify)", re.IGNORECASE)
_AFTER_REFUSAL = "\n\nNote: The user's next message"


def recognises(record: Any) -> bool:
    line = inner(record)
    is_turn = keyword(line.get("type")) in ("user", "assistant") and "content" in inner(
        line, "message"
    )
    return is_turn or "leafUuid" in line or line.get("type") == "file-history-snapshot"


def is_by_product(path: PurePath, files: Container[PurePath]) -> bool:
    """Whether it lies in the folder where a transcript among `files` keeps what tools gave."""
    return any(
        folder.name in ("tool-results", "subagents")
        and folder.parent.parent / f"{folder.parent.name}.jsonl" in files
        for folder in path.parents
    )


def read(records: Iterable[Any], passed: Counter[str]) -> Iterator[Conversation]:
    sessions: dict[str, _Session] = defaultdict(lambda: _Session(passed))
    seen, session_id = set(), ""
    for line in map(inner, records):
        uuid = str(line.get("uuid") or "")
        if uuid and uuid in seen:
            passed["doubled turn"] += 1
        elif is_set(line.get("isSidechain")):
            passed["sidechain"] += 1
        else:
            seen.add(uuid)
            session_id = str(line.get("sessionId") or session_id)
            sessions[session_id].add(line)
    yield from (Conversation(name, session.messages()) for name, session in sessions.items())


def typed(content: object) -> str:
    """The user's own words in a prompt. Of a slash command, those after it, if they are several."""
    own: list[str] = []
    for part in text_parts(content):
        if _ECHO.match(part):
            own += (each for each in _ARGUMENTS.findall(part) if len(each.split()) > 1)
        elif not is_notice(part):
            own.append(_INJECTED.sub("", part))
    return "\n\n".join(filter(None, map(str.strip, own)))


@dataclass(frozen=True)
class _Node:
    parent: str | None
    said: list[ExportedMessage]
    is_prompt: bool  # only at these does a rewind start a branch
    reply_id: object  # one reply spans several lines
    absorbed: str  # the prompt that it takes off the queue in mid-turn


class _Session:
    """The records of a session as a tree. Only their words are held."""

    def __init__(self, passed: Counter[str]) -> None:
        self._passed = passed
        self._nodes: dict[str, _Node] = {}
        self._previous: str | None = None
        self._leaf = ""
        self._time: object = None
        self._queue = deque[str]()
        self._attached = Counter[str]()

    def add(self, line: Record) -> None:
        what, content = keyword(line.get("type")), inner(line, "message").get("content")
        self._time = line.get("timestamp") or self._time
        absorbed = self._absorbed(line) if what == "queue-operation" else ""
        said = [
            each
            for role, words in self._turns(line, what, absorbed)
            for each in message(role, words, self._time, self._passed)
        ]
        is_prompt = (
            what == "user"
            and bool(line.get("uuid"))
            and not (_noise(line) or _blocks(content, "tool_result"))
        )
        # A compaction has no parent, and goes on from its logical one. Only a prompt starts anew.
        parent = line.get("parentUuid") or line.get("logicalParentUuid")
        if not parent and not (is_prompt and "parentUuid" in line):
            parent = self._previous
        name = str(line.get("uuid") or f"line {len(self._nodes)}")
        reply_id = inner(line, "message").get("id") if what == "assistant" else None
        self._nodes[name] = _Node(
            str(parent) if parent else None, said, is_prompt, reply_id, absorbed
        )
        self._previous = name
        if what in ("user", "assistant"):
            self._leaf = name

    def messages(self) -> list[ExportedMessage]:
        replies: list[list[ExportedMessage]] = []
        rewound, last_reply = self._rewound(), None
        for name, node in self._nodes.items():
            if node.absorbed and self._attached[node.absorbed]:
                self._attached[node.absorbed] -= 1
                self._passed["doubled turn"] += 1
            elif name in rewound:
                self._passed.update("on another branch" for _ in node.said)
            elif node.said:
                if node.reply_id and node.reply_id == last_reply:
                    replies[-1] += node.said
                else:
                    replies += ([each] for each in node.said)
                last_reply = node.reply_id
        for lines in replies:
            lines[0]["content"] = "\n\n".join(each["content"] for each in lines)
        return [lines[0] for lines in replies]

    def _rewound(self) -> set[str]:
        """The prompts off the live branch, and all under them. Parallel tool calls branch too."""
        parents = {name: node.parent for name, node in self._nodes.items()}
        live, rewound = set(live_branch(parents, self._leaf)), set[str]()
        for name, node in self._nodes.items():
            if name not in live and (node.is_prompt or node.parent in rewound):
                rewound.add(name)
        return rewound

    def _absorbed(self, line: Record) -> str:
        """Follows the queue. A record that names no prompt means the oldest."""
        operation, prompt = line.get("operation"), text_of(line.get("content"))
        if operation == "enqueue":
            self._queue.append(prompt)
        elif operation == "popAll":
            self._queue.clear()
        elif prompt in self._queue:
            self._queue.remove(prompt)
        elif self._queue and not prompt:
            prompt = self._queue.popleft()
        return prompt if line.get("reason") == "absorbed_mid_turn" else ""

    def _turns(self, line: Record, what: str, absorbed: str) -> Iterator[tuple[str, str]]:
        """The role and the words of each message in a record."""
        attachment, content = inner(line, "attachment"), inner(line, "message").get("content")
        is_queued = keyword(attachment.get("type")) == "queued_command"
        if is_queued:
            self._attached[text_of(attachment.get("prompt"))] += 1
        if noise := _noise(line) or _noise(attachment):
            self._passed[noise] += 1
        elif absorbed:
            yield from self._prompt(absorbed)
        elif is_queued and keyword(attachment.get("commandMode") or "prompt") == "prompt":
            yield from self._prompt(attachment.get("prompt"))
        elif what == "assistant":
            yield what, text_of(content)
        elif what == "user":
            yield from _answers(line)
            yield from self._prompt([*_reasons(content), *text_parts(content)])
        else:
            self._passed[kind("record", line.get("type"))] += 1

    def _prompt(self, content: object) -> Iterator[tuple[str, str]]:
        if words := typed(content):
            yield "user", words
        else:
            self._passed["command echo or injected text" if text_parts(content) else "no text"] += 1


def _noise(record: Record) -> str | None:
    """What it is, if a machine wrote it in the name of the user or the assistant."""
    origin = inner(record, "origin").get("kind")
    if origin and keyword(origin) != "human":
        return kind("origin", origin)
    if inner(record, "message").get("model") == "<synthetic>":
        return "meta line"
    return next((label for flag, label in _FLAGS.items() if is_set(record.get(flag))), None)


def _blocks(content: object, block_type: str) -> list[Record]:
    parts = content if isinstance(content, list) else []
    return [part for part in map(inner, parts) if part.get("type") == block_type]


def _answers(line: Record) -> Iterator[tuple[str, str]]:
    """Each question of `AskUserQuestion`, and what the user chose or typed."""
    for question, answer in inner(line, "toolUseResult", "answers").items():
        notes = inner(line, "toolUseResult", "annotations", question).get("notes")
        yield "assistant", question
        yield "user", text_of([", ".join(text_parts(answer)), notes])


def _reasons(content: object) -> Iterator[str]:
    """What the user said on refusing a tool call."""
    for result in _blocks(content, "tool_result"):
        text = text_of(result.get("content"))
        if is_set(result.get("is_error")) and (refusal := _REFUSAL.match(text)):
            yield text[refusal.end() :].partition(_AFTER_REFUSAL)[0]
