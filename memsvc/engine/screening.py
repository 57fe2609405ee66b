"""Screens writes for secrets, as `secrets` and `capture_secrets` say, and finds stored ones."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Self

from memsvc.api.records import words_of
from memsvc.config import STRICTNESS, Settings
from memsvc.errors import InvalidArgument
from memsvc.text import secrets
from memsvc.v1.memory_pb2 import Entry, StoredSecret, UpdateRequest
from memsvc.v1.record_pb2 import Record

# Ciphertext or an image in a provider's message, which must come back as it was.
_OPAQUE = re.compile(r"(?:data:[\w/+.-]+;base64,)?[A-Za-z0-9+/_-]{400,}={0,2}")
_ASKS_FOR_ONE = re.compile(r"\b(?:pass(?:word|phrase)|(?:api|access) key|token|secret)\b", re.I)
_KEY_LIKE = re.compile(r"(?<!\S)(?=\S*[0-9])(?=\S*[A-Za-z])[^\s/]{8,}(?!\S)")
REPLY_CHARACTERS = 200
AROUND = 120  # characters on each side of a secret


class Screen:
    """`found` has the kinds of secret that it has seen. `check` is called as the work goes on."""

    def __init__(self, policy: str, check: Callable[[], None] = lambda: None) -> None:
        self.policy, self._check = policy, check
        self.found: list[str] = []

    @classmethod
    def for_capture(cls, settings: Settings, check: Callable[[], None]) -> Self:
        return cls(max(settings.secrets, settings.capture_secrets, key=STRICTNESS.index), check)

    def text(self, text: str) -> str | None:
        """What may be stored of it. `None` if it is refused."""
        if not (found := secrets.find(text, self._check)):
            return text
        self.found = list(dict.fromkeys(self.found + [secret.kind for secret in found]))
        if self.policy == "refuse":
            return None
        return secrets.marked(text, found) if self.policy == "redact" else text

    def reply(self, text: str, question: str) -> str | None:
        """`text`, for a reply. It is the question before it that gives a bare password away."""
        if len(text) <= REPLY_CHARACTERS and _ASKS_FOR_ONE.search(question[-REPLY_CHARACTERS:]):
            for word in _KEY_LIKE.findall(text) if len(text.split()) <= 3 else ():
                if (kept := self._labelled("password", word)) is None:
                    return None
                text = text.replace(word, kept)
        return self.text(text)

    def _labelled(self, name: str, value: str) -> str | None:
        kept = self.text(f"{name}: {value}")
        return kept and kept.removeprefix(f"{name}: ")

    def passes(self, entry: Entry | UpdateRequest) -> bool:
        """Whether it may be stored. Its text, tags and metadata are redacted in place."""
        for name, value in list(entry.metadata.items()):
            if (kept := self._labelled(name, value)) is None:
                return False
            entry.metadata[name] = kept
        for place, tag in enumerate(entry.tags[:]):
            if (kept := self.text(tag)) is None:
                return False
            entry.tags[place] = kept
        if entry.text:
            if (kept := self.text(entry.text)) is None:
                return False
            entry.text = kept
        return True

    def require(self, entry: Entry | UpdateRequest, field: str) -> None:
        if not self.passes(entry):
            raise InvalidArgument(
                f"{field}: holds a secret ({', '.join(self.found)}), which the setting secrets "
                "refuses; leave it out, or say only where it is kept"
            )

    @property
    def verdict(self) -> str:
        """For a result's reason."""
        fate = "was redacted" if self.policy == "redact" else "is stored as it is"
        return f"; warning: it holds a secret ({', '.join(self.found)}), which {fate}"


def redacted_json(text: str, check: Callable[[], None]) -> str:
    """A text that may be JSON, which stays JSON. It is unchanged unless it holds a secret."""
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return secrets.redact(text, check)
    redacted = _redacted(value, check)
    return text if redacted == value else json.dumps(redacted, ensure_ascii=False)


def _redacted(value: object, check: Callable[[], None], name: str = "") -> object:
    match value:
        case dict():
            return {key: _redacted(each, check, key) for key, each in value.items()}
        case list():
            return [_redacted(each, check) for each in value]
        case str() if value.startswith(("{", "[")):  # the arguments of a tool call
            return redacted_json(value, check)
        case str() if not _OPAQUE.fullmatch(value):
            return secrets.redact_value(name, value, check)
    return value


def texts_of(record: Record) -> Iterator[tuple[str, str]]:
    """Every text that a caller has put into it, after the name of its place."""
    shown, *others = map(words_of, record.wordings)
    yield "replaced value" if record.replaced_by else "text", shown
    yield from (("other wording", text) for text in others)
    yield from (("earlier version", edit.text) for edit in record.edits)
    yield from (("metadata", f"{name}: {value}") for name, value in record.metadata.items())
    yield from (("tag or key", text) for text in (record.key, *record.tags))


def secrets_in(record: Record) -> Iterator[StoredSecret]:
    for place, text in texts_of(record):
        if not (found := secrets.find(text)):
            continue
        redacted, end = secrets.marked(text, found), 0
        for secret in found:
            start = redacted.index(mark := f"[redacted: {secret.kind}]", end)
            end = start + len(mark)
            before, after = redacted[:start], redacted[end:]
            before = f"…{before[-AROUND:]}" if len(before) > AROUND else before
            after = f"{after[:AROUND]}…" if len(after) > AROUND else after
            yield StoredSecret(
                id=record.id, kind=secret.kind, place=place, excerpt=before + mark + after
            )
