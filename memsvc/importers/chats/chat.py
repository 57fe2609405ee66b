"""Prepares the conversations that a reader yields for `Remember`: session ids, roles and sizes."""

import hashlib
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from operator import itemgetter

from memsvc.api import limits
from memsvc.errors import InvalidArgument
from memsvc.importers.chats.conversation import (
    Conversation,
    ExportedMessage,
    Report,
    SessionIds,
    keyword,
)
from memsvc.text.secrets.masks import masked

_LONGEST_MESSAGE = limits.MESSAGE_BYTES - 16 * limits.KIB  # leaves room for the rest of the request
_NAMES_SHOWN = 8


@dataclass(frozen=True)
class Chat:
    """A chat file or Slack channel that holds conversations. It can be read more than once."""

    name: str
    read: Callable[[Report], Iterable[Conversation]]

    def conversations(self, report: Report, me: Collection[str] = ()) -> Iterator[Conversation]:
        """Yield the non-empty conversations, each with a session id and cut to the service's
        limits.

        In a group chat, participants whose name is in `me` get the role "user".
        """
        derived, own_names = SessionIds(), set(map(keyword, me))
        for found in self.read(report):
            if not (found.messages or (found.abandoned and found.session_id)):
                continue
            session_id = _fitting(found.session_id) or derived.of(found.messages)
            for number, message in enumerate(found.messages, 1):
                if "name" in message:
                    message["name"] = _cut(message["name"], limits.NAME_BYTES)
                if message["role"] == "participant":
                    report.speakers[message["name"]] += 1
                    if keyword(message["name"]) in own_names:
                        message["role"] = "user"
                if _is_too_long(message):
                    message["content"] = _cut(message["content"], limits.TEXT_BYTES)
                    report.warnings.append(
                        f"{self.name}, conversation {masked(session_id)}: message {number} is too "
                        f"long, and is cut to its first {limits.TEXT_BYTES // limits.KIB} KiB"
                    )
            tags = tuple(map(_fitting, found.tags))
            yield Conversation(session_id, found.messages, tags, _to_rewind(found))


def check_user(report: Report, me: Collection[str]) -> list[str]:
    """Check the names given with `--me` against the chats' speakers, and return any warnings.

    An unknown name raises `InvalidArgument`. A group chat without `--me` gives a warning.
    """
    known = set(map(keyword, report.speakers))
    likeliest = ", ".join(masked(name) for name, _ in report.speakers.most_common(_NAMES_SHOWN))
    speakers = f"those who say most are {likeliest}" if known else "no chat here is among people"
    for name in me:
        if keyword(name) not in known:
            raise InvalidArgument(f"--me: nobody called {name!r} speaks; {speakers}")
    if known and not me:
        return [
            f"no speaker's words become your rules or profile until you say --me NAME; {speakers}"
        ]
    return []


def _to_rewind(found: Conversation) -> list[ExportedMessage]:
    """Return the abandoned messages that `Rewind` cannot mistake for live ones.

    Each needs a time, and must differ from every live message. One that is too long is left out.
    """
    identity = itemgetter("role", "content", "occurred_at")
    live = set(map(identity, found.messages))
    return [
        each
        for each in found.abandoned
        if each["occurred_at"] and identity(each) not in live and not _is_too_long(each)
    ]


def _is_too_long(message: ExportedMessage) -> bool:
    return len(message["content"].encode(errors="replace")) > _LONGEST_MESSAGE


def _cut(text: str, size: int) -> str:
    return text.encode(errors="replace")[:size].decode(errors="ignore")


def _fitting(name: str) -> str:
    """Return the name, or a hash of it if it is too long or not valid Unicode."""
    if _cut(name, limits.NAME_BYTES) == name:
        return name
    return f"chat-{hashlib.blake2b(name.encode(errors='replace'), digest_size=8).hexdigest()}"
