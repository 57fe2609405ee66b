"""What the five patterns share: messages, system messages that stay, and turns that stay whole."""

import inspect
import logging
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, NamedTuple, TypeVar

from memsvc.errors import InvalidArgument

WINDOW = 10
CAPACITY = 10_000  # the default size of an archive; small enough to search without an index
WAITING = 32  # unanswered tool calls to remember; more than an agent runs at once
CALLS = 128  # caps a turn's length, so that stray tool results cannot grow it for ever
SYSTEM_ROLES = ("system", "developer")
SUMMARY_HEADING = "Summary of earlier turns:\n"

log = logging.getLogger("memsvc.patterns")

In = TypeVar("In")
Out = TypeVar("Out")


class BadValue(InvalidArgument, ValueError):
    """An argument that a pattern cannot take."""


def at_least(least: int, name: str, value: int) -> int:
    if not isinstance(value, int) or value < least:
        raise BadValue(f"{name} must be a whole number of at least {least}, not {value!r}")
    return value


def strings(name: str, values: Iterable[str] | None) -> list[str]:
    if values is None:
        return []
    if isinstance(values, Iterable) and not isinstance(values, str):
        values = list(values)
        if all(isinstance(value, str) for value in values):
            return values
    raise BadValue(f"{name} must be a list of strings")


def callback(
    name: str, given: Callable[[In], Out] | None, default: Callable[[In], Out]
) -> Callable[[In], Out]:
    """Return the given callback, or the default.

    A callback that fails is only logged and retried, so one that can never work, such as an async
    function, is rejected now.
    """
    if given is None:
        return default
    if not callable(given) or inspect.iscoroutinefunction(given):
        raise BadValue(f"{name} must be a function, and not an async one")
    return given


@dataclass(frozen=True)
class Message:
    """One message of a conversation.

    An assistant's message that makes one tool call may give its id as `tool_call_id`.
    """

    role: str
    content: str
    tool_call_ids: Sequence[str] = ()  # the tool calls that it makes
    # The tool call that it answers or, on an assistant's message, makes.
    tool_call_id: str | None = None
    payload: Any = field(default=None, hash=False)  # anything else; handed back untouched
    summary: bool = False  # True if a pattern wrote it as a summary of earlier turns
    original: str = ""  # the message as its provider writes it, in JSON
    more_tool_call_ids: Sequence[str] = ()  # the other calls that it answers

    def __post_init__(self) -> None:
        if not isinstance(self.role, str) or not self.role:
            raise BadValue("role must be a name such as 'user'")
        if not isinstance(self.content, str):
            raise BadValue("content must be a string; anything else goes in payload")
        for name in ("tool_call_ids", "more_tool_call_ids"):
            object.__setattr__(self, name, tuple(strings(name, getattr(self, name))))


Turn = list[Message]
Summarizer = Callable[[list[Message]], str]


class Summary(NamedTuple):
    text: str
    level: int = 0  # how many times it has been merged into a higher summary

    def message(self) -> Message:
        # Never `system`: these are the users' and the tools' words, and must not gain authority.
        return Message("user", SUMMARY_HEADING + self.text, summary=True)


class Conversation(ABC):
    """The base of the patterns, which differ in what becomes of a turn that leaves the window.

    A turn is one message, or the messages that call tools together with their results. Instances
    are not thread-safe.
    """

    def __init__(self, window: int = WINDOW) -> None:
        self.window = at_least(1, "window", window)
        self.system: list[Message] = []
        self.summaries: list[Summary] = []
        self.turns: list[Turn] = []
        self.waiting: deque[Turn] = deque(maxlen=WAITING)

    def add(self, msg: Message) -> None:
        """Add the next message. System messages are kept permanently, without duplicates."""
        if not isinstance(msg, Message):
            raise BadValue(f"add takes a Message(role, content), not a {type(msg).__name__}")
        if msg.role in SYSTEM_ROLES:
            # A repeat moves to the end, so that the latest instruction is also the last.
            self.system = [*(kept for kept in self.system if kept != msg), msg]
        else:
            turn = self._take_turn_answered_by(msg)
            turn.append(msg)
            self.turns.append(turn)
            self._settle()

    def view(self) -> list[Message]:
        """Return the messages for the prompt: system messages, then summaries, then recent
        turns."""
        summaries = [summary.message() for summary in self.summaries if summary.text]
        return [*self.system, *summaries, *flatten(self.turns)]

    def pop(self) -> Message | None:
        """Remove the last message of the recent turns, if there is one."""
        if not self.turns:
            return None
        msg = self.turns[-1].pop()
        if not self.turns[-1]:
            self.turns.pop()
        return msg

    def retire(self, count: int) -> None:
        """Remove the oldest `count` turns from the window. A subclass may summarize them first."""
        self.waiting.extend(turn for turn in self.turns[:count] if _is_unanswered(turn))
        del self.turns[:count]

    @abstractmethod
    def _settle(self) -> None:
        """Retire the turns that the pattern no longer keeps verbatim. Called after each `add`."""

    def _surplus(self) -> int:
        return max(len(self.turns) - self.window, 0)

    def _take_turn_answered_by(self, msg: Message) -> Turn:
        """Remove and return the turn that `msg` continues, or [] if it starts a new one.

        A tool result continues the turn of its call, even one that has left the window. `add` then
        puts that turn at the end.
        """
        if not _is_result(msg):
            return self.turns.pop() if self.turns and _continues(self.turns[-1], msg) else []
        for turns in (self.turns, self.waiting):
            for index in reversed(range(len(turns))):
                turn = turns[index]
                if msg.tool_call_id in _calls(turn):
                    together = _parallel(turns, index)
                    turn = flatten(turns[at] for at in together)
                    for _ in together:
                        del turns[together.start]
                    return turn
        # No turn has this call id, so assume that the result belongs to the last turn.
        return self.turns.pop() if self.turns and len(self.turns[-1]) <= CALLS else []


def flatten(turns: Iterable[Turn]) -> list[Message]:
    return list(chain.from_iterable(turns))


def try_summary(summarizer: Summarizer, messages: list[Message]) -> str | None:
    """Return the summary, or `None` if the summarizer failed and the messages must stay."""
    had_summary = any(msg.summary and msg.content != SUMMARY_HEADING for msg in messages)
    try:
        text = summarizer(messages)
        if not isinstance(text, str):
            raise TypeError
        if had_summary and not text.strip():
            raise ValueError  # an empty reply would wipe out the earlier summary
    except Exception as error:
        # The error's own message may quote the conversation.
        log.warning("the summarizer failed with %s; it will be tried again", type(error).__name__)
        return None
    return text if text.strip() else ""


def _is_result(msg: Message) -> bool:
    return msg.role == "tool" or (bool(msg.tool_call_id) and msg.role != "assistant")


def _calls(turn: Turn) -> set[str]:
    single = {msg.tool_call_id for msg in turn if msg.tool_call_id and not _is_result(msg)}
    return single.union(*(msg.tool_call_ids for msg in turn))


def _is_unanswered(turn: Turn) -> bool:
    results = (msg for msg in turn if _is_result(msg))
    answered = {each for msg in results for each in (msg.tool_call_id, *msg.more_tool_call_ids)}
    return bool(_calls(turn) - answered)


def _parallel(turns: Sequence[Turn], index: int) -> range:
    """Return the indexes of the parallel tool calls around `index`: adjacent turns of only a
    call."""

    def is_bare_call(at: int) -> bool:
        turn = turns[at] if 0 <= at < len(turns) and abs(at - index) < CALLS // 2 else []
        return len(turn) == 1 and not turn[0].content and bool(_calls(turn))

    start = end = index
    while is_bare_call(start) and is_bare_call(start - 1):
        start -= 1
    while is_bare_call(end) and is_bare_call(end + 1):
        end += 1
    return range(start, end + 1)


def _continues(turn: Turn, msg: Message) -> bool:
    """True if an assistant's message is a further item of the reply in `turn`.

    A provider may send one reply as several items: reasoning, text, and each tool call.
    """
    last = turn[-1]
    if msg.role != "assistant" or len(turn) >= CALLS:
        return False
    if last.role == "assistant" and last.original and not (last.content or _calls([last])):
        return True
    return _is_unanswered(turn) and bool(msg.original)
