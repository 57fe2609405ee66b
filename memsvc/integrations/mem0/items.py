"""Converts Mem0 items to and from memories.

Mem0 keeps an item's ids, role, expiry and metadata in one flat dict, its payload. Here each field
of the payload is a metadata pair of the memory, with its value as JSON.
"""

import hashlib
import json
import logging
import uuid
from collections.abc import Mapping
from datetime import UTC, date, datetime
from typing import Any

from google.protobuf.timestamp_pb2 import Timestamp

from memsvc.api import limits
from memsvc.integrations.mem0.ids import NAMES, OWN
from memsvc.integrations.values import json_dict
from memsvc.v1.memory_pb2 import Memory

IDENTITY = (*NAMES, "actor_id")
# top-level fields of an item, not in its `metadata`
PROMOTED = (*IDENTITY, "role", "attributed_to", "expiration_date")
DERIVED = ("id", "data", "hash", "created_at", "updated_at", "text_lemmatized")
RELABELLED = OWN + "relabelled"  # holds the times of updates that changed only metadata

log = logging.getLogger("memsvc.integrations")


def fields_of(metadata: object) -> dict[str, Any]:
    """Validate the caller's metadata. As in Mem0, `user_id` and other identity fields are
    dropped."""
    fields = json_dict("metadata", metadata or {})
    for name in list(fields):
        if name.startswith(OWN):
            raise ValueError(f"metadata: names that start with {OWN} are taken")
        if name in IDENTITY:
            log.warning("ignoring metadata[%r]: it cannot be set through metadata", name)
            del fields[name]
    return fields


def day_of(expiration_date: object) -> str | None:
    match expiration_date:
        case None:
            return None
        case datetime():
            return expiration_date.date().isoformat()
    try:
        return date.fromisoformat(str(expiration_date)).isoformat()
    except ValueError:
        raise ValueError("expiration_date: must be a date, or a text as YYYY-MM-DD") from None


def encoded(fields: Mapping[str, Any]) -> dict[str, str]:
    pairs = {}
    for name, value in fields.items():
        pairs[name] = json.dumps(value, ensure_ascii=False)
        if isinstance(value, list | tuple | float):
            pairs |= inexact(name)
    return pairs


def inexact(name: str) -> dict[str, str]:
    """Return the metadata pair that marks a field as unfit for exact matching in the index.

    It is set for lists and floats, since a filter for 1 must also match [1] and 1.0.
    """
    return {f"{OWN}inexact:{name}": "true"}


def _decoded(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:  # redaction or an edit has broken the JSON
        return text


def text_of(memory: Memory) -> str:
    return memory.original_text or memory.text


def is_inferred(memory: Memory) -> bool:
    """True if the memory was added with `infer=True`. Only those have a source."""
    return bool(memory.source)


def payload_of(memory: Memory) -> dict[str, Any]:
    pairs = memory.metadata.items()
    payload = {name: _decoded(text) for name, text in pairs if not name.startswith(OWN)}
    payload["data"] = text_of(memory)
    payload["hash"] = hashlib.md5(payload["data"].encode(), usedforsecurity=False).hexdigest()
    payload.setdefault("created_at", _spelt(memory.recorded_at))
    payload.setdefault("updated_at", payload["created_at"])
    if is_inferred(memory):
        payload.setdefault("attributed_to", memory.source)
    return payload


def item_of(memory_id: str, payload: Mapping[str, Any]) -> dict[str, Any]:
    metadata = {name: each for name, each in payload.items() if name not in PROMOTED + DERIVED}
    return {
        "id": memory_id,
        "memory": payload["data"],
        "hash": payload["hash"],
        "metadata": metadata or None,
        "created_at": payload["created_at"],
        "updated_at": payload["updated_at"],
        **{name: payload[name] for name in PROMOTED if name in payload},
    }


def updated(memory: Memory, text: str | None, fields: Mapping[str, Any]) -> dict[str, str]:
    """Return the memory's complete metadata after an update of its text or fields."""
    now = datetime.now(UTC).isoformat()
    changes = {name: each for name, each in fields.items() if name not in DERIVED}
    changes["updated_at"] = now
    pairs = {**memory.metadata, **encoded(changes)}
    if text in (None, text_of(memory)):
        pairs[RELABELLED] = " ".join([*_relabellings(memory), now][-limits.EDITS :])
    return pairs


def history_of(memory_id: str, memory: Memory) -> list[dict[str, Any]]:
    """Return Mem0's history of a memory: an ADD, then an UPDATE for each change of text or
    metadata."""
    payload = payload_of(memory)
    versions = [each for each in reversed(memory.versions) if each.id == memory.id]
    texts = [*(each.text for each in versions), payload["data"]]
    edits = [_spelt(each.replaced_at) for each in versions]
    changes: list[tuple[str, str | None, str, str]] = [
        ("ADD", None, texts[0], payload["created_at"])
    ]
    for when in sorted([*edits, *_relabellings(memory)]):
        new = texts[sum(1 for edit in edits if edit <= when)]
        changes.append(("UPDATE", changes[-1][2], new, when))
    return [
        {
            "id": str(uuid.uuid5(uuid.UUID(memory_id), f"{event} {when}")),
            "memory_id": memory_id,
            "old_memory": old,
            "new_memory": new,
            "event": event,
            "created_at": payload["created_at"],
            "updated_at": when,
            "is_deleted": False,
            "actor_id": payload.get("actor_id"),
            "role": payload.get("role"),
        }
        for event, old, new, when in changes
    ]


def _relabellings(memory: Memory) -> list[str]:
    return memory.metadata.get(RELABELLED, "").split()


def _spelt(stamp: Timestamp) -> str:
    return stamp.ToDatetime(UTC).isoformat()
