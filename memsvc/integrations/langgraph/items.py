"""Converts LangGraph items to and from memories.

An item is one keyed memory, so it never merges or decays. The memory's text is what search sees,
and its metadata holds the value as JSON. JSON that is too long for that is split over further
memories, the parts. They are written before the item that names them, so a reader never sees half a
write.

A folded item is an ordinary memory instead, which can merge with its repeats. Its text is one field
of the value. Its metadata holds the other fields and the namespace, so only items that agree in
those merge. Its key is stored as its sighting's session id, so each key can be read and deleted
even if several share the memory.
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

ROOT = "langgraph"  # LangGraph reserves this label, so no user's namespace starts with it
INDEXED = {"indexed": "true"}
FOLDED = {"folded": "true"}
ROOM = limits.METADATA_BYTES - limits.KIB  # bytes of JSON that fit beside the rest of the metadata
TEXT_CHARACTERS = limits.TEXT_BYTES // 4
NO_TEXT = "(LangGraph data)"


def key_of(namespace: Sequence[str], key: str) -> str:
    return _name(*namespace, key)


def tag_of(prefix: Sequence[str]) -> str:
    """Return the tag of all items under a namespace prefix. Very deep prefixes are truncated."""
    return _name(*prefix[: limits.TAGS - 1])


def _name(*labels: str) -> str:
    name = json.dumps([ROOT, *labels])
    if len(name) <= limits.NAME_BYTES:
        return name
    return f"{ROOT}:{hashlib.sha256(name.encode()).hexdigest()}"


@dataclass(frozen=True)
class Stored:
    """A LangGraph item as stored: its main memory, its namespace and its key."""

    memory: Memory
    namespace: tuple[str, ...]
    key: str

    @classmethod
    def of(cls, memory: Memory) -> Self:
        """Read an item's namespace and key from its memory.

        Editing a folded item, as in the inspector, drops the sightings that held its keys. Its key
        is then the memory's id.
        """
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
        """The metadata filter that finds this item's parts, or `None` if it has none."""
        return {"part_of": write} if (write := self.memory.metadata.get("write")) else None

    def value(self, parts: Sequence[Memory]) -> dict[str, Any] | None:
        """Reassemble the item's value from its memory and `parts`. Returns `None` if one is
        missing."""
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
    """Return the entry for a put as a folded item, or `None` if the put cannot be folded."""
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
        # The key cannot be recovered from a hashed name.
        and key_of(op.namespace, op.key).startswith("[")
        and sum(map(len, metadata.values())) <= ROOM
    )
    if not fits or op.ttl is not None or op.index is not None:
        return None
    return _whole(text=text, tags=_tags(op.namespace), metadata=metadata | INDEXED | FOLDED)


def entries_of(op: PutOp, fields: Sequence[str], created_at: datetime | None) -> list[Entry]:
    """Return the entries that a put writes: the parts, if any, and then the item."""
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
    """Return an entry that is exempt from redaction, since a value must come back as it was put."""
    return Entry(keep_secrets=True, mask_secrets=True, **fields)


def _tags(namespace: Sequence[str]) -> list[str]:
    return list({tag_of(namespace[:depth]): None for depth in range(len(namespace) + 1)})


def fields_of(index: object) -> Sequence[str]:
    """Validate `index`, and return its fields. A bare string is rejected: it would index
    nothing."""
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
    """Yield "name: value" for each leaf of a value. Raw JSON would make a poorer embedding."""
    if isinstance(value, dict):
        for inner, each in value.items():
            yield from _lines(inner, each)
    elif isinstance(value, list | tuple):
        for each in value:
            yield from _lines(name, each)
    elif value is not None:
        yield f"{name}: {value}"
