"""Reads the transcript of a Claude Code session."""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Container, Hashable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any, NamedTuple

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
# The tag that opens a command's echo or output, which Claude Code logs as a user message.
_ECHO = re.compile(r"\s*<(?:command|local-command|bash)-[a-z]+>")
# An element that Claude Code adds to a prompt, such as `<system-reminder>...</system-reminder>`.
_INJECTED = re.compile(
    r"<(system-reminder|ide_(?:opened_file|selection|diagnostics))>(?:(?!</?\1>).)*+</\1>",
    re.DOTALL,
)
_MEMORY_TAG = re.compile(r"</?user-memory-input>")  # around a prompt that starts with "#"
_ARGUMENTS = re.compile(r"<command-args>((?:(?!</?command-args>).)*+)</command-args>", re.DOTALL)
# The start of a rejected tool call's result, up to where the user's reason begins.
_REFUSAL = re.compile(r".*the user said:\n(?!The user wants to clarify)", re.IGNORECASE)
_AFTER_REFUSAL = "\n\nNote: The user's next message"
_LONGEST_QUEUE = 100  # bounds the search, since unremoved prompts would pile up


def recognises(record: Any) -> bool:
    line = inner(record)
    is_turn = keyword(line.get("type")) in ("user", "assistant") and "content" in inner(
        line, "message"
    )
    return is_turn or "leafUuid" in line or line.get("type") == "file-history-snapshot"


def is_by_product(path: PurePath, files: Container[PurePath]) -> bool:
    """True if the file is tool output or a subagent's log that belongs to a transcript in `files`.

    For `x.jsonl`, these lie in `x/tool-results/` and `x/subagents/`.
    """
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
    yield from (session.conversation(name) for name, session in sessions.items())


def typed(content: object) -> str:
    """Return what the user typed in a prompt, without the text that Claude Code injects.

    For a slash command, that is its arguments, if they are more than one word.
    """
    own: list[str] = []
    for part in text_parts(content):
        if _ECHO.match(part):
            own += (each for each in _ARGUMENTS.findall(part) if len(each.split()) > 1)
        elif not is_notice(part):
            own.append(_MEMORY_TAG.sub("", _INJECTED.sub("", part)))
    return "\n\n".join(filter(None, map(str.strip, own)))


@dataclass(frozen=True)
class _Node:
    parent: str | None
    said: list[ExportedMessage]
    is_prompt: bool  # a rewind can start a branch only at a prompt
    reply_id: object  # shared by the lines of one reply


class _Copy(NamedTuple):
    """One record of a prompt typed during a turn. The queue and an attachment may each log it."""

    node: str
    prompt: str
    step: int  # how many lines the assistant had written by then


class _Session:
    """Collects a session's transcript lines as a tree, keeping only their messages."""

    def __init__(self, passed: Counter[str]) -> None:
        self._passed = passed
        self._nodes: dict[str, _Node] = {}
        self._previous: str | None = None
        self._leaf = ""
        self._time: object = None
        self._step = 0
        self._queue = deque[str](maxlen=_LONGEST_QUEUE)
        self._from_queue: list[_Copy] = []
        self._attached: list[_Copy] = []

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
        # A compaction record has no parent, so use its logical parent. Other records without one
        # follow the previous line; only a prompt can start a new root.
        parent = line.get("parentUuid") or line.get("logicalParentUuid")
        if not parent and not (is_prompt and "parentUuid" in line):
            parent = self._previous
        name = str(line.get("uuid") or f"line {len(self._nodes)}")
        reply_id = inner(line, "message").get("id") if what == "assistant" else None
        self._nodes[name] = _Node(str(parent) if parent else None, said, is_prompt, reply_id)
        self._previous = name
        if absorbed:
            self._from_queue.append(_Copy(name, absorbed, self._step))
        elif queued := _queued(line):
            self._attached.append(_Copy(name, text_of(queued.get("prompt")), self._step))
        elif what == "assistant":
            self._step += 1
        if what in ("user", "assistant"):
            self._leaf = name

    def conversation(self, session_id: str) -> Conversation:
        live, abandoned = list[_Node](), list[_Node]()
        rewound, doubled = self._rewound(), self._doubled()
        for name, node in self._nodes.items():
            if name in doubled:
                self._passed["doubled turn"] += 1
            elif name in rewound:
                self._passed.update("on another branch" for _ in node.said)
                abandoned.append(node)
            else:
                live.append(node)
        return Conversation(session_id, _messages(live), abandoned=_messages(abandoned))

    def _rewound(self) -> set[str]:
        """Return the nodes that the user rewound: prompts off the live branch, and their
        descendants.

        Other nodes off that branch are kept, because parallel tool calls branch too.
        """
        parents = {name: node.parent for name, node in self._nodes.items()}
        live, rewound = set(live_branch(parents, self._leaf)), set[str]()
        for name, node in self._nodes.items():
            if name not in live and (node.is_prompt or node.parent in rewound):
                rewound.add(name)
        return rewound

    def _doubled(self) -> set[str]:
        """Return the queue's nodes whose prompt is also logged as an attachment.

        The attachment is the copy to keep, since it says who sent the prompt. Copies are paired by
        text, and then by timing, because a paste can make their texts differ.
        """
        alone, attached = self._from_queue, self._attached
        for key in (lambda each: each.prompt, lambda each: (each.step, is_notice(each.prompt))):
            alone, attached = _unpaired(alone, attached, key), _unpaired(attached, alone, key)
        return {each.node for each in self._from_queue} - {each.node for each in alone}

    def _absorbed(self, line: Record) -> str:
        """Replay a queue operation. Returns its prompt if the running turn consumed it, else "".

        An operation that names no prompt applies to the oldest in the queue.
        """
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
        """Yield (role, text) for each message in a transcript line."""
        queued, content = _queued(line), inner(line, "message").get("content")
        if noise := _noise(line) or _noise(queued):
            self._passed[noise] += 1
        elif absorbed:
            yield from self._prompt(absorbed)
        elif queued and keyword(queued.get("commandMode") or "prompt") == "prompt":
            yield from self._prompt(queued.get("prompt"))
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


def _messages(nodes: list[_Node]) -> list[ExportedMessage]:
    """Return the nodes' messages, with the lines of each reply joined into one."""
    replies: list[list[ExportedMessage]] = []
    last_reply = None
    for node in (each for each in nodes if each.said):
        if node.reply_id and node.reply_id == last_reply:
            replies[-1] += node.said
        else:
            replies += ([each] for each in node.said)
        last_reply = node.reply_id
    for lines in replies:
        lines[0]["content"] = "\n\n".join(each["content"] for each in lines)
    return [lines[0] for lines in replies]


def _queued(line: Record) -> Record:
    """Return the line's attachment if it is a queued prompt, otherwise an empty record."""
    attachment = inner(line, "attachment")
    return attachment if keyword(attachment.get("type")) == "queued_command" else {}


def _unpaired(
    copies: list[_Copy], others: list[_Copy], key: Callable[[_Copy], Hashable]
) -> list[_Copy]:
    """Pair `copies` one to one with `others` by `key`, and return the copies left without a
    partner."""
    partners, left = Counter(map(key, others)), []
    for each in copies:
        if partners[key(each)]:
            partners[key(each)] -= 1
        else:
            left.append(each)
    return left


def _noise(record: Record) -> str | None:
    """Return a label such as "API error" if the program generated this record, otherwise `None`."""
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
    """Yield each question of an `AskUserQuestion` call, and then the user's answer, as (role,
    text)."""
    for question, answer in inner(line, "toolUseResult", "answers").items():
        notes = inner(line, "toolUseResult", "annotations", question).get("notes")
        yield "assistant", question
        yield "user", text_of([", ".join(text_parts(answer)), notes])


def _reasons(content: object) -> Iterator[str]:
    """Yield the reasons that the user typed when rejecting tool calls."""
    for result in _blocks(content, "tool_result"):
        text = text_of(result.get("content"))
        if is_set(result.get("is_error")) and (refusal := _REFUSAL.match(text)):
            yield text[refusal.end() :].partition(_AFTER_REFUSAL)[0]
