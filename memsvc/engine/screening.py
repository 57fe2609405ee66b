"""Screens what is written for secrets, as the settings `secrets` and `capture_secrets` say."""

import json
from typing import Self

from memsvc.config import Settings
from memsvc.errors import InvalidArgument
from memsvc.text import secrets
from memsvc.v1.memory_pb2 import Entry, UpdateRequest

STRICTNESS = ("warn", "redact", "refuse")
# In a provider's message these hold ciphertext or an image, which must come back as they were.
OPAQUE = ("signature", "encrypted_content", "data")


class Screen:
    """`found` has the kinds of secret that it has seen."""

    def __init__(self, policy: str) -> None:
        self.policy = policy
        self.found: list[str] = []

    @classmethod
    def for_capture(cls, settings: Settings) -> Self:
        return cls(max(settings.secrets, settings.capture_secrets, key=STRICTNESS.index))

    def text(self, text: str) -> str | None:
        """What may be stored of it. `None` if it is refused."""
        if not (kinds := [secret.kind for secret in secrets.find(text)]):
            return text
        self.found = list(dict.fromkeys(self.found + kinds))
        if self.policy == "refuse":
            return None
        return secrets.redact(text) if self.policy == "redact" else text

    def passes(self, entry: Entry | UpdateRequest) -> bool:
        """Whether it may be stored. Its text and metadata are redacted in place."""
        for name, value in list(entry.metadata.items()):
            label = f"{name}: "  # it is the name that gives a password away
            if (kept := self.text(label + value)) is None:
                return False
            entry.metadata[name] = kept.removeprefix(label)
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


def redacted_json(text: str) -> str:
    """A text that may be JSON, which stays JSON. It is unchanged unless it holds a secret."""
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return secrets.redact(text)
    redacted = _redacted(value)
    return text if redacted == value else json.dumps(redacted, ensure_ascii=False)


def _redacted(value: object, name: str = "") -> object:
    match value:
        case dict():
            return {
                k: v if k in OPAQUE and isinstance(v, str) else _redacted(v, k)
                for k, v in value.items()
            }
        case list():
            return [_redacted(each) for each in value]
        case str() if value.startswith(("{", "[")):  # the arguments of a tool call
            return redacted_json(value)
        case str() if not value.startswith("data:"):
            label = f"{name}: "
            return secrets.redact(label + value).removeprefix(label)
    return value
