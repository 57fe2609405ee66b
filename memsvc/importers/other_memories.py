"""Converts the exports of Mem0 and of the reference MCP memory server into entries."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from memsvc.importers.front_matter import Properties, flat, front_matter
from memsvc.importers.rows import Notice, Row

_MARKS = {"hash", "user_id", "agent_id", "run_id", "categories"}
# Fields to drop. As metadata they would differ for each memory, and so prevent dedup.
_BOOKKEEPING = {"id", "hash", "updated_at", "structured_attributes", "score", "confidence"}

_RELATIONS = [
    ("from", "relationType", "to"),
    ("source", "relationship", "target"),
    ("source", "relationship", "destination"),
]


def from_other_memories(found: Iterable[Row | Notice]) -> Iterator[Row | Notice]:
    """Rewrite the rows that are Mem0 or knowledge-graph records as entries, and pass on the
    rest."""
    for row in found:
        if isinstance(row, Notice):
            yield row
        else:
            entries = _graph_entries(row.values) or [_mem0_entry(row.values) or row.values]
            yield from (Row(row.line, values) for values in entries)


def _mem0_entry(record: Mapping[str, Any]) -> dict[str, Any] | None:
    """Return the entry for a Mem0 record, or `None` if the record is not Mem0's."""
    if "text" in record or not ({"id", "memory"} <= record.keys() and record.keys() & _MARKS):
        return None
    names = {"categories": "tags", "run_id": "session_id"}
    values = {
        names[name] if name in names and names[name] not in record else name: value
        for name, value in record.items()
        if name not in _BOOKKEEPING
    }
    text, owner = record["memory"], record.get("user_id") or record.get("agent_id")
    if owner and isinstance(text, str) and text.strip():  # "Is allergic to sesame" names nobody
        values["memory"] = f"{str(owner).strip()}: {text.strip()}"
    return values


def is_mem0_export(text: str, name: str) -> bool:
    """True if the text is a Markdown export of Mem0's plugin: memories, each with front matter.

    An ordinary note may have an id and a date too, so it takes Mem0's own fields or a second block.
    """
    blocks = _blocks(text, name)
    properties, start, _ = next(blocks, (None, 0, 0))
    if not properties or text[:start].strip():
        return False
    return {"confidence", "categories"} <= properties.keys() or next(blocks, None) is not None


def read_mem0_export(text: str, name: str) -> Iterator[Row]:
    blocks = list(_blocks(text, name))
    line, counted = 1, 0
    stops = [start for _, start, _ in blocks[1:]] + [len(text)]
    for (properties, start, end), stop in zip(blocks, stops, strict=True):
        line, counted = line + text.count("\n", counted, start), start
        values = {n: ", ".join(flat(v)) for n, v in properties.items() if n not in _BOOKKEEPING}
        tags = ",".join(values.pop(key, "") for key in ("type", "categories", "tags"))
        yield Row(line, values | {"text": text[end:stop], "tags": tags})


def _blocks(text: str, name: str) -> Iterator[tuple[Properties, int, int]]:
    """Yield each memory's front matter in a Mem0 Markdown export, with its start and end
    offsets."""
    end = 0
    for rule in re.finditer(r"(?m)^---", text):
        if rule.start() >= end:
            properties, after = front_matter(text, name, rule.start())
            if {"id", "created_at"} <= properties.keys():
                end = after
                yield properties, rule.start(), end


def _graph_entries(record: Mapping[str, Any]) -> Iterable[dict[str, Any]]:
    """Return the entries for a knowledge-graph record, or none for another kind of record.

    A relation gives one entry, and an entity gives one for each observation.
    """
    if "text" in record:
        return []
    for keys in _RELATIONS:
        if all(record.get(key) for key in keys):
            subject, relation, target = (str(record[key]).strip() for key in keys)
            return [{"text": f"{subject} {relation.replace('_', ' ')} {target}"}]
    if not record.get("name") or not record.keys() & {"entityType", "observations"}:
        return []
    name, kind = str(record["name"]).strip(), str(record.get("entityType") or "").strip()
    entity = f"{name} ({kind})" if kind else name  # observations do not name their entity
    said = record.get("observations") or []
    words = [str(each or "").strip() for each in (said if isinstance(said, list) else [said])]
    if not words:
        return [{"text": entity}]
    return ({"text": f"{entity}: {each}" if each else ""} for each in words)
