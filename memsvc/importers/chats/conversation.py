"""The types that chat readers return, and the helpers that they share."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal, NotRequired, TypedDict

from memsvc.errors import InvalidArgument
from memsvc.importers.dates import read_date
from memsvc.patterns.normal_forms import normalize

Record = Mapping[str, Any]
FIRST_RECORDS = 50  # how many records are tried to detect the format
_TEXT_PARTS = ("none", "text", "input_text", "output_text", "audio_transcription")


class ExportedMessage(TypedDict):
    role: Literal["user", "assistant", "participant"]
    content: str
    occurred_at: datetime | None
    name: NotRequired[str]


@dataclass(frozen=True)
class Conversation:
    session_id: str
    messages: list[ExportedMessage]
    tags: tuple[str, ...] = ()
    # The messages that a rewind, an edit or a retry took back. An earlier import may have had them.
    abandoned: list[ExportedMessage] = field(default_factory=list)


@dataclass(frozen=True)
class Report:
    """Tallies from reading a chat: skipped items by kind (`passed`), warnings and speakers."""

    passed: Counter[str] = field(default_factory=Counter)
    warnings: list[str] = field(default_factory=list)
    speakers: Counter[str] = field(default_factory=Counter)  # messages by speaker, in group chats


def message(
    role: object, content: str, time: object, passed: Counter[str]
) -> Iterator[ExportedMessage]:
    """Yield one message if the role is user or assistant and there is text; else count a skip."""
    speaker = keyword(role)
    if speaker not in ("user", "human", "assistant"):
        passed[kind("role", role)] += 1
    elif content.strip():
        yield ExportedMessage(
            role="assistant" if speaker == "assistant" else "user",
            content=content.strip(),
            occurred_at=_moment(time, passed),
        )
    else:
        passed["no text"] += 1


def participant(
    name: str, content: str, time: object, passed: Counter[str]
) -> Iterator[ExportedMessage]:
    """Yield the message of a named person in a group chat, unless it has no text."""
    for each in message("user", content, time, passed):
        each["role"], each["name"] = "participant", name
        yield each


def text_parts(content: object) -> list[str]:
    """Return the texts in a message's content: a string, or a list of parts of any type."""
    parts = content if isinstance(content, list) else [content]
    texts = (
        part.get("text")
        if isinstance(part, dict)
        and keyword(part.get("type", part.get("content_type"))) in _TEXT_PARTS
        else part
        for part in parts
    )
    return [text for text in texts if isinstance(text, str) and text.strip()]


def text_of(content: object) -> str:
    return "\n\n".join(text_parts(content))


def inner(record: object, *keys: str) -> Record:
    """Return the dict at this path of keys, or `{}` if there is none.

    Export formats change often, so an unexpected shape is not an error.
    """
    for key in keys:
        record = record.get(key) if isinstance(record, dict) else None
    return record if isinstance(record, dict) else {}


def keyword(value: object) -> str:
    """Normalise a role, type or name for comparison: " User." gives "user"."""
    return normalize("NFKC", str(value)).strip(" .").lower()


def is_set(flag: object) -> bool:
    return keyword(flag) in ("true", "1")


def kind(what: str, name: object) -> str:
    """Return a label such as "role system" to count a skipped record under.

    A `name` that looks like prose is left out, so that the report never shows a message's text.
    """
    is_name = isinstance(name, str) and len(name) <= 40 and " " not in name
    return f"{what} {name}" if is_name else f"unknown {what}"


def _moment(time: object, passed: Counter[str]) -> datetime | None:
    if not time:
        return None
    with suppress(InvalidArgument):
        return read_date(str(time), "time", None)
    passed["unreadable time"] += 1
    return None


class SessionIds:
    """Derives session ids for conversations that have none.

    An id is a hash of the first message, so it stays the same when the conversation grows.
    Conversations of one file with the same first message are numbered, unless one continues the
    other.
    """

    def __init__(self) -> None:
        self._openings: Counter[str] = Counter()
        self._by_content: dict[str, str] = {}

    def of(self, messages: list[ExportedMessage]) -> str:
        running, prefixes = hashlib.blake2b(digest_size=8), []
        for message in messages:
            said = f"{message['role']}\0{message.get('name')}\0{message['occurred_at']}\0"
            words = " ".join(normalize("NFC", message["content"]).split())
            running.update(f"{said}{words}\0".encode(errors="replace"))
            prefixes.append(running.hexdigest())
        if earlier := next((each for each in prefixes[::-1] if each in self._by_content), None):
            session_id = self._by_content.pop(earlier)
        else:
            self._openings[prefixes[0]] += 1
            session_id = f"chat-{prefixes[0]}-{self._openings[prefixes[0]]}"
        self._by_content[prefixes[-1]] = session_id
        return session_id
