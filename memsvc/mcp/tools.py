"""The handlers of the MCP tools: each makes a request, and formats the reply for a model."""

import json
from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any

from memsvc.api.messages import mask_paths
from memsvc.errors import InvalidArgument, NotFound
from memsvc.mcp.brief import brief
from memsvc.mcp.browse import get, list_memories
from memsvc.mcp.connection import Connection, filled
from memsvc.mcp.format import continued, excerpt_line, label, related_line
from memsvc.mcp.recall import recall
from memsvc.text.secrets.screen import warning_of
from memsvc.v1.memory_pb2 import Outcome, StoreResponse

OF_ONE_ENTRY = ("text", "key", "supersedes")  # the other fields may be shared by a list of entries
NOT_CHANGES = ("id", "update_mask", "namespace")
RELATED_SHOWN = 5  # how many entries have their related memories shown
COMMONEST = 20


def store(connection: Connection, arguments: dict[str, Any]) -> str:
    shared = filled(arguments)
    target = {name: shared.pop(name, None) for name in ("session_id", "namespace")}
    entries = shared.pop("entries", None)
    if entries is None and "text" not in shared:
        raise InvalidArgument("text: is missing or empty; give one fact as text, or else entries")
    for name in OF_ONE_ENTRY:
        if entries and name in shared:
            raise InvalidArgument(f"{name}: cannot stand beside entries; put it into an entry")
    entries = [shared | filled(entry) for entry in entries or [{}]]
    reply = connection.call("Store", target | {"entries": entries})

    lines = []
    for number, result in enumerate(reply.results, 1):
        outcome = Outcome.Name(result.outcome).removeprefix("OUTCOME_").lower()
        conflicts = ",".join(result.conflicts_with)
        mark = f" conflicts_with={conflicts}" if conflicts else ""
        lines.append(f"{number}. {outcome} id={result.id}{mark}: {result.reason}")
    totals = (
        f"stored: {reply.stored}, merged: {reply.merged}, total_memories: {reply.total_memories}"
    )
    return "\n".join([*lines, totals, *_related(reply, connection.other(target["namespace"]))])


def forget(connection: Connection, arguments: dict[str, Any]) -> str:
    # Do not drop empty arguments: an empty filter must be refused, or more would be deleted.
    fields = arguments | {name: False for name in ("all", "dry_run") if arguments.get(name) is None}
    request = connection.request("Forget", fields)
    request.dry_run |= request.HasField("query")
    reply = connection.send("Forget", request)
    counts = {
        "would be removed" if request.dry_run else "removed": reply.removed,
        **({"trimmed": reply.trimmed} if reply.trimmed else {}),
        **({"from history": reply.removed_from_history} if reply.removed_from_history else {}),
        **({"sessions": reply.removed_sessions} if reply.removed_sessions else {}),
        "total_memories": reply.total_memories,
    }
    lines = [f"[{match.id}] {continued(match.text)}" for match in reply.matches]
    lines.append(", ".join(f"{name}: {count}" for name, count in counts.items()))
    if reply.trimmed:
        lines.append("A trimmed memory stays, with the words that others also said or added.")
    if len(set(request.ids)) > reply.removed + reply.trimmed + reply.removed_from_history:
        lines.append(f"Not every id matched a memory{_where(connection, request.namespace)}.")
    if reply.note:
        lines.append(f"Note: {reply.note}.")
    if request.dry_run:
        lines.append("This was a dry run: nothing was deleted.")
    if request.query and reply.matches:
        lines.append("Call again with the ids of those that are meant, and no query.")
    return "\n".join(lines)


def update(connection: Connection, arguments: dict[str, Any]) -> str:
    given = [name for name, value in arguments.items() if value is not None]
    mask = ",".join(map(str, arguments.get("update_mask") or ()))  # also accepts REST's "text,tags"
    changed = mask_paths(mask) or [name for name in given if name not in NOT_CHANGES]
    if not changed:
        raise InvalidArgument("nothing to change; give text, supersedes or another field beside id")
    request = connection.request("Update", filled(arguments) | {"update_mask": changed})
    try:
        reply = connection.send("Update", request)
    except NotFound as error:
        raise NotFound(
            f"{error}; ids are those of memories{_where(connection, request.namespace)}"
        ) from None
    lines = [f"updated {', '.join(changed)}", excerpt_line(reply.memory)]
    if reply.memory.secrets:
        lines.append(warning_of(reply.memory))
    if "supersedes" in changed and request.supersedes:
        lines.append(f"Replaced, and now only in history: {', '.join(request.supersedes)}")
    if "both_true" in changed and request.both_true:
        lines.append(f"True as well, and no longer in conflict: {', '.join(request.both_true)}")
    if "reinstates" in changed and request.reinstates:
        lines.append(f"Live again: {', '.join(request.reinstates)}")
    return "\n".join(lines)


def stats(connection: Connection, _: dict[str, Any]) -> str:
    reply = connection.call("Stats", {})
    levels = {name.removeprefix("LEVEL_").lower(): n for name, n in reply.by_level.items() if n}
    facts = {
        "namespace": label(connection.namespaces.home),
        "total_memories": reply.total_memories,
        "total_tokens": reply.total_tokens,
        "writes_folded": reply.writes_folded,
        "open_conflicts": reply.open_conflicts or "",
        "review_queue": reply.review_queue or "",
        "by_level": _commonest(levels),
        "by_source": _commonest(reply.by_source),
        "by_tag": _commonest(reply.by_tag),
        "recall also reads": ", ".join(map(label, connection.others)),
        "entailment model": reply.entailment,
        "note": reply.embedder_advice,
    }
    return "\n".join(f"{name}: {value}" for name, value in facts.items() if value != "")


TOOLS: dict[str, Callable[[Connection, dict[str, Any]], str]] = {
    "memory_store": store,
    "memory_recall": recall,
    "memory_forget": forget,
    "memory_update": update,
    "memory_stats": stats,
    "memory_brief": brief,
    "memory_get": get,
    "memory_list": list_memories,
}


def _related(reply: StoreResponse, other: str) -> list[str]:
    """Return lines that show the memories related to the new ones, and the call to resolve each.

    With their text at hand, the model needs no further recall.
    """
    lines = []
    results = sorted(
        (each for each in reply.results if each.related), key=lambda r: not r.conflicts_with
    )
    for result in results[:RELATED_SHOWN]:
        for related in result.related:
            how = "appears to contradict" if related.id in result.conflicts_with else "is close to"
            how = "has a key like that of" if related.similar_key else how
            lines += [f"{result.id} {how}:", related_line(related)]
        first = result.related[0]
        later, earlier = (first.id, result.id) if first.is_later else (result.id, first.id)
        call = json.dumps({"id": later, "supersedes": [earlier]} | filled({"namespace": other}))
        lines.append(f"If the later makes the earlier false, retire that: memory_update {call}")
    if any(result.conflicts_with for result in results):
        lines.append("If both sides of a conflict are true, use both_true in place of supersedes.")
    return lines


def _where(connection: Connection, namespace: str) -> str:
    names = connection.namespaces
    fixed = ", ".join(label(each) for each in names.readable if each not in names.writable)
    where = f" in {label(namespace or names.home)}"
    if fixed:
        where += f"; those of {fixed} are read-only"
    if len(names.writable) > 1:
        where += "; for another's, give its namespace"
    return where


def _commonest(counts: Mapping[str, int]) -> str:
    top = Counter(dict(sorted(counts.items()))).most_common(COMMONEST)
    more = [f"and {len(counts) - len(top)} more"] if len(counts) > len(top) else []
    return ", ".join([*(f"{label(name)} ({count})" for name, count in top), *more])
