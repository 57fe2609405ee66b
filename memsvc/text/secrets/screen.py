"""Applies the `secrets` setting to the fields of a request: texts, names, metadata and JSON.

To screen a field is to find its secrets, and to redact them unless the setting is `warn`. In a
name, such as a key or a tag, a secret is replaced by an alias: a redaction mark with its hash.
"""

import copy
import json
import re
from collections.abc import Callable, MutableMapping
from typing import Any

from google.protobuf.message import Message

from memsvc.api import limits
from memsvc.errors import InvalidArgument
from memsvc.text import secrets
from memsvc.text.secrets import Secret, labels
from memsvc.text.secrets.aliases import aliased, aliased_value
from memsvc.text.secrets.conversation import Conversation
from memsvc.v1.memory_pb2 import Entry, Memory, UpdateRequest

KEPT = "kept-secret"  # the tag of a memory whose secrets are there on purpose

# The fields of any request that hold names, and what sort of name each holds.
NAMES = {
    **dict.fromkeys(("session_id", "exclude_session_id"), "session"),
    **dict.fromkeys(("tags", "all_tags", "exclude_tags"), "tag"),
    **dict.fromkeys(("key", "keys"), "key"),
    "key_prefix": "key prefix",
    "source": "source",
    **dict.fromkeys(("role", "tool_call_id", "tool_call_ids", "more_tool_call_ids"), ""),
}
PAIRS = ("metadata", "situation")
TEXTS = ("text", "action", "outcome")

# Ciphertext or an image in a provider's message. It is never redacted, as that would corrupt it.
_OPAQUE = re.compile(r"(?:data:[\w/+.-]+;base64,)?[A-Za-z0-9+/_-]{400,}={0,2}")

# `holds(sort, name)` or `holds("metadata", name, value)`: whether the store already has that.
Holds = Callable[..., bool]


def means_to_keep(write: Entry | UpdateRequest) -> bool:
    return write.keep_secrets or KEPT in write.tags


def as_stored(entry: Entry) -> Entry:
    """Return a copy of the entry, redacted as a service with default settings would store it."""
    Screen("redact").entry(entry := copy.copy(entry))
    return entry


class Screen:
    """Finds the secrets in one request, and redacts them unless the policy is `warn`.

    `found` collects the kinds of secret seen. Under the policy `refuse`, the caller must check
    `found` or call `require`. `state` is the saved `Conversation.state` of the earlier turns.
    """

    def __init__(
        self,
        policy: str,
        check: secrets.Check = lambda: None,
        holds: Holds = lambda *_: False,
        state: bytes = b"",
    ) -> None:
        self.policy, self._check, self._holds = policy, check, holds
        self.conversation = Conversation(state)
        self.found: list[str] = []
        # Redacted turns, reused where a message's JSON repeats them.
        self._turns: dict[str, str] = {}

    @property
    def keeps(self) -> bool:
        return self.policy == "warn"

    @property
    def refuses(self) -> bool:
        return self.policy == "refuse"

    def require(self, field: str) -> None:
        """Raise `InvalidArgument` for `field` if the policy is `refuse` and a secret was found."""
        if self.refuses and self.found:
            raise refusal(field, self.found)

    def keep_on_purpose(self) -> None:
        if not self.refuses:
            self.policy = "warn"

    def entry(self, entry: Entry) -> None:
        """Redact the secrets in an entry, in place.

        If the entry asks to keep its secrets, this screen switches to the policy `warn`, unless its
        policy is `refuse`. Such an entry that has a secret also gets the tag `KEPT`, which stops
        masking when it is read, unless it sets `mask_secrets`.
        """
        if is_meant := means_to_keep(entry):
            self.keep_on_purpose()
        self.fields(entry)
        needs_tag = is_meant and self.found and not entry.mask_secrets
        if needs_tag and KEPT not in entry.tags and len(entry.tags) < limits.TAGS:
            entry.tags.append(KEPT)

    def fields(self, message: Message, *, are_filters: bool = False) -> None:
        """Redact a message's own names, metadata and texts, in place."""
        given: dict[str, Any] = {field.name: value for field, value in message.ListFields()}
        for field, value in given.items():
            if field in NAMES and isinstance(value, str):
                setattr(message, field, self.name(NAMES[field], value))
            elif field in NAMES:
                value[:] = [self.name(NAMES[field], each) for each in value]
            elif field in PAIRS:
                self._pairs(value, are_filters)
            elif field == "metadata_ranges":
                for name in list(value):
                    if (alias := self.name("", name)) != name:
                        value[alias].CopyFrom(value[name])
                        del value[name]
        for field in TEXTS:  # last, since a text may repeat a secret of the metadata
            if field in given and not are_filters:
                setattr(message, field, self.text(given[field]))

    def name(self, sort: str, name: str) -> str:
        """Return a key, tag, source or id with each secret replaced by its alias.

        `sort` says which of those the name is. Lookups must keep working when the policy changes.
        So a name that the store already has unredacted is returned unchanged. Under `warn` every
        name is, unless the store already has its alias.
        """
        if not (found := secrets.find(name, self._check)):
            return name
        if not self.keeps and self._holds(sort, name):
            return name
        self._note(found)
        alias = aliased(name, found)
        return name if self.keeps and not self._holds(sort, alias) else alias

    def text(self, text: str, label: str = "") -> str:
        if text in self._turns:
            return self._turns[text]
        found = secrets.find_in_value(label, text, self._check)
        return self._marked(text, self.conversation.with_repeats(text, found))

    def turn(self, text: str) -> str:
        """Screen the next turn of the conversation, and return its text."""
        kept = self._marked(text, self.conversation.find_in_turn(text, self._check))
        if kept != text:
            self._turns[text] = kept
        return kept

    def json(self, text: str) -> str:
        """Screen a text that may be JSON, keeping it valid JSON.

        Without a secret it is unchanged.
        """
        try:
            value = json.loads(text)
            redacted = self._json_value(value, "")
        except (ValueError, RecursionError):
            return self.text(text)
        return text if redacted == value else json.dumps(redacted, ensure_ascii=False)

    def _json_value(self, value: object, label: str) -> object:
        match value:
            case dict():
                return {
                    self.name("", name): self._json_value(each, _label_of(name, value))
                    for name, each in value.items()
                }
            case list():  # in a command's arguments, a flag labels the next one
                flags = [str(each) if str(each).startswith("--") else label for each in value]
                return list(map(self._json_value, value, [label, *flags]))
            case str() if label == "id" or label.endswith("_id"):
                return self.name("", value)
            case str() if value.startswith(("{", "[")):  # the arguments of a tool call
                return self.json(value)
            case str() if not _OPAQUE.fullmatch(value):
                return self.text(value, label)
            case int() if (kept := self.text(str(value), label)) != str(value):
                return kept
        return value

    def _pairs(self, pairs: MutableMapping[str, str], are_filters: bool) -> None:
        for name, value in list(pairs.items()):
            in_name = secrets.find(name, self._check)
            in_value = secrets.find_in_value(name, value, self._check)
            if not (in_name or in_value):
                continue
            self.conversation.learn(value, in_value)
            if not self.keeps and self._holds("metadata", name, value):
                continue
            self._note(in_name + in_value)
            alias = aliased(name, in_name), aliased_value(value, in_value)
            if self.keeps and not (are_filters and self._holds("metadata", *alias)):
                continue
            if are_filters and alias[1] != aliased(value, in_value):
                continue  # a mark without a digest would match other secrets too
            del pairs[name]
            pairs[alias[0]] = alias[1]

    def _marked(self, text: str, found: list[Secret]) -> str:
        self._note(found)
        return text if self.keeps else secrets.marked(text, found)

    def _note(self, found: list[Secret]) -> None:
        if found:
            self.found = list(dict.fromkeys(self.found + [secret.kind for secret in found]))


def refusal(field: str, kinds: list[str]) -> InvalidArgument:
    return InvalidArgument(
        f"{field}: holds a secret ({', '.join(kinds)}), which the setting secrets refuses; "
        "leave it out, or say only where it is kept"
    )


def verdict(kinds: list[str], *, is_redacted: bool) -> str:
    """Return a sentence for the user that says which secrets a write had, and what was done."""
    fate = "was redacted" if is_redacted else "is stored as it is"
    return f"it holds a secret ({', '.join(kinds)}), which {fate}"


def warning_of(updated: Memory) -> str:
    """Return the warning to show after an Update that returned a memory with secrets."""
    kinds = [each.kind for each in updated.secrets]
    return f"Warning: {verdict(kinds, is_redacted=updated.secrets[0].redacted)}."


def _label_of(name: str, fields: dict[str, object]) -> str:
    """Return the label of the JSON field `name`, which is usually that name itself.

    In `{"name": "DB_PASSWORD", "value": …}`, the label of "value" is "DB_PASSWORD".
    """
    if name.lower() not in ("value", "val", "text", "content", "data"):
        return name
    siblings = (each for other, each in fields.items() if other != name and isinstance(each, str))
    return next((each for each in siblings if _is_label(each)), name)


def _is_label(value: str) -> bool:
    return len(value) <= 64 and labels.names_a_secret(value)
