"""The knowledge graphs of the reference MCP memory server and of Mem0, as entries."""

from collections.abc import Mapping
from typing import Any

_RELATIONS = [
    ("from", "relationType", "to"),
    ("source", "relationship", "target"),
    ("source", "relationship", "destination"),
]


def entries(record: Mapping[str, Any]) -> list[dict[str, Any]]:
    """One for a relation, or for each observation of an entity. None for any other record."""
    if "text" in record:
        return []
    for keys in _RELATIONS:
        if all(record.get(key) for key in keys):
            subject, relation, target = (str(record[key]).strip() for key in keys)
            return [{"text": f"{subject} {relation.replace('_', ' ')} {target}"}]
    if not record.get("name") or not record.keys() & {"entityType", "observations"}:
        return []
    name, kind = str(record["name"]).strip(), str(record.get("entityType") or "").strip()
    entity = f"{name} ({kind})" if kind else name  # an observation does not repeat it
    said = record.get("observations") or []
    words = [str(each or "").strip() for each in (said if isinstance(said, list) else [said])]
    return [{"text": each and f"{entity}: {each}"} for each in words] or [{"text": entity}]
