"""A LangGraph item as memories.

The item is one keyed memory, so it never merges or decays. Its text is what search sees, and its
metadata holds the value as JSON. JSON that is too long for that goes into further memories, the
parts, which are written first and named by the item: a reader never meets half a write.

A folded item is an ordinary memory instead. Its text is one field of the value, and its metadata
holds the other fields and the namespace, so only items that agree in those merge. Its key is the
session of its sighting: each key can be read and deleted, though several share the memory.
"""

import hashlib
import json
import uuid
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any, Self

from langgraph.store.base import PutOp, get_text_at_path

from memsvc.api import limits
from memsvc.errors import InvalidArgument
from memsvc.integrations.values import json_dict
from memsvc.v1.memory_pb2 import Entry, Memory

ROOT = "langgraph"  # LangGraph keeps this label from its users
INDEXED = {"indexed": "true"}
FOLDED = {"folded": "true"}
ROOM = limits.METADATA_BYTES - limits.KIB  # for JSON, beside the rest of the metadata
TEXT_CHARACTERS = limits.TEXT_BYTES // 4
NO_TEXT = "(LangGraph data)"


def key_of(namespace: Sequence[str], key: str) -> str:
    return _name(*namespace, key)


def tag_of(prefix: Sequence[str]) -> str:
    """The tag of every item under a prefix. Prefixes deeper than the tags reach share one."""
    return _name(*prefix[: limits.TAGS - 1])


def _name(*labels: str) -> str:
    name = json.dumps([ROOT, *labels])
    if len(name) <= limits.NAME_BYTES:
        return name
    return f"{ROOT}:{hashlib.sha256(name.encode()).hexdigest()}"


@dataclass(frozen=True)
class Stored:
    """An item's own memory."""

    memory: Memory
    namespace: tuple[str, ...]
    key: str

    @classmethod
    def of(cls, memory: Memory) -> Self:
        """An edit, as in the inspector, replaces the sightings that hold a folded item's keys."""
        if "folded" in memory.metadata:
            key = json.loads(memory.session_id)[-1] if memory.session_id else memory.id
            return cls(memory, tuple(json.loads(memory.metadata["namespace"])), key)
        *namespace, key = json.loads(memory.metadata["path"])
        return cls(memory, tuple(namespace), key)

    @property
    def name(self) -> str:
        return key_of(self.namespace, self.key)

    @property
    def is_folded(self) -> bool:
        return "folded" in self.memory.metadata

    @property
    def created_at(self) -> datetime:
        if self.is_folded:
            return self.memory.recorded_at.ToDatetime(UTC)
        return datetime.fromisoformat(self.memory.metadata["created_at"])

    @property
    def updated_at(self) -> datetime:
        if self.is_folded:
            return self.memory.occurred_at.ToDatetime(UTC)
        return datetime.fromisoformat(self.memory.metadata["updated_at"])

    @property
    def ttl(self) -> float | None:
        return float(minutes) if (minutes := self.memory.metadata.get("ttl")) else None

    @property
    def parts(self) -> dict[str, str] | None:
        """The metadata that its parts share, if it has any."""
        return {"part_of": write} if (write := self.memory.metadata.get("write")) else None

    def value(self, parts: Sequence[Memory]) -> dict[str, Any] | None:
        """`None` if a part is missing."""
        if len(parts) != int(self.memory.metadata.get("parts", 0)):
            return None
        ordered = sorted(parts, key=lambda part: int(part.metadata["place"]))
        value: dict[str, Any] = json.loads(
            "".join(each.metadata["json"] for each in ordered or [self.memory])
        )
        if self.is_folded:
            value[self.memory.metadata["field"]] = self.memory.original_text or self.memory.text
        return value


def folded_entry_of(op: PutOp, field: str) -> Entry | None:
    """`None` unless an ordinary memory can hold all that the put asks for."""
    value = json_dict("value", op.value)
    text = value.pop(field, None)
    metadata = {
        "namespace": json.dumps(op.namespace),
        "field": field,
        "json": json.dumps(value, separators=(",", ":"), sort_keys=True),
    }
    fits = (
        isinstance(text, str)
        and text.strip()
        and text == _storable(text)
        and key_of(op.namespace, op.key).startswith("[")  # a hash would not give the key back
        and sum(map(len, metadata.values())) <= ROOM
    )
    if not fits or op.ttl is not None or op.index is not None:
        return None
    return _whole(text=text, tags=_tags(op.namespace), metadata=metadata | INDEXED | FOLDED)


def entries_of(op: PutOp, fields: Sequence[str], created_at: datetime | None) -> list[Entry]:
    """What a put writes: the parts, if any, and then the item."""
    now, name = datetime.now(UTC), key_of(op.namespace, op.key)
    path = json.dumps([*op.namespace, op.key])
    if len(path) > ROOM:
        raise InvalidArgument(f"key: with its namespace, is over {ROOM:,} bytes; shorten it")
    value = json_dict("value", op.value)
    data = json.dumps(value, separators=(",", ":"))  # ASCII, so that it can be cut anywhere
    text = _text(value, fields if op.index is None else fields_of(op.index))
    metadata = {
        "item": name,
        "path": path,
        "created_at": (created_at or now).isoformat(),
        "updated_at": now.isoformat(),
        **(INDEXED if text else {}),
        **({} if op.ttl is None else {"ttl": str(op.ttl)}),
    }
    parts = []
    if len(path) + len(data) <= ROOM:
        metadata["json"] = data
    else:
        write = uuid.uuid4().hex
        for place, start in enumerate(range(0, len(data), ROOM)):
            part = {"item": name, "part_of": write, "place": str(place)}
            part["json"] = data[start : start + ROOM]
            parts.append(_whole(text=NO_TEXT, key=f"{ROOT}:{write}:{place}", metadata=part))
        metadata |= {"write": write, "parts": str(len(parts))}
    tags = _tags(op.namespace)
    entries = [*parts, _whole(text=text or NO_TEXT, key=name, tags=tags, metadata=metadata)]
    if op.ttl is not None:
        expires_at = expiry(op.ttl)
        for entry in entries:
            entry.expires_at.FromDatetime(expires_at)
    return entries


def _whole(**fields: Any) -> Entry:
    """An entry that is stored as it is, since a value must come back as it was put."""
    return Entry(keep_secrets=True, **fields)


def _tags(namespace: Sequence[str]) -> list[str]:
    return list({tag_of(namespace[:depth]): None for depth in range(len(namespace) + 1)})


def fields_of(index: object) -> Sequence[str]:
    """A bare string is refused: read letter by letter, it would index nothing."""
    if index is False:
        return []
    if isinstance(index, list | tuple) and all(isinstance(field, str) for field in index):
        return index
    raise InvalidArgument('index: must be a list of fields, such as ["text"], or False')


def expiry(minutes: float) -> datetime:
    try:
        if minutes > 0:
            return datetime.now(UTC) + timedelta(minutes=minutes)
    except (OverflowError, TypeError):
        pass
    raise InvalidArgument("ttl: must be a positive number of minutes, or None for no limit")


def _text(value: dict[str, Any], fields: Sequence[str]) -> str:
    lines = (
        line
        for field in fields
        for line in (_lines("", value) if field == "$" else get_text_at_path(value, field))
    )
    return _storable("\n".join(lines).strip())


def _storable(text: str) -> str:
    return text[:TEXT_CHARACTERS].encode(errors="replace").decode()


def _lines(name: str, value: Any) -> Iterator[str]:
    """A line for each value, since JSON's punctuation and escapes would blur the embedding."""
    if isinstance(value, dict):
        for inner, each in value.items():
            yield from _lines(inner, each)
    elif isinstance(value, list | tuple):
        for each in value:
            yield from _lines(name, each)
    elif value is not None:
        yield f"{name}: {value}"
