"""The handlers of the MCP tools: each makes a request, and words the reply for a model."""

from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from memsvc.errors import InvalidArgument, MemsvcError, NotFound
from memsvc.server.http.json_requests import mask_paths
from memsvc.server.mcp.connection import Connection, filled
from memsvc.server.mcp.format import label, line
from memsvc.server.mcp.recall import recall
from memsvc.v1.memory_pb2 import Memory, Outcome, StoreResponse

OF_ONE_ENTRY = ("text", "key", "supersedes")  # the other fields may be shared by a list of entries
RIVALS_SHOWN = 5
EXCERPT_CHARACTERS = 300
COMMONEST = 20

SETTLE = (
    "Both sides of a conflict are kept. If only one is true now, call memory_update with its id, "
    "and the other's id in supersedes. If you cannot tell, ask the user."
)


def store(connection: Connection, arguments: dict[str, Any]) -> str:
    shared = filled(arguments)
    session_id, entries = shared.pop("session_id", None), shared.pop("entries", None)
    if entries is None and "text" not in shared:
        raise InvalidArgument("text: is missing or empty; give one fact as text, or else entries")
    for name in OF_ONE_ENTRY:
        if entries and name in shared:
            raise InvalidArgument(f"{name}: cannot stand beside entries; put it into an entry")
    entries = [shared | filled(entry) for entry in entries or [{}]]
    reply = connection.call("Store", {"session_id": session_id, "entries": entries})

    lines = []
    for number, result in enumerate(reply.results, 1):
        outcome = Outcome.Name(result.outcome).removeprefix("OUTCOME_").lower()
        rivals = ",".join(result.conflicts_with)
        mark = f" conflicts_with={rivals}" if rivals else ""
        lines.append(f"{number}. {outcome} id={result.id}{mark}: {result.reason}")
    totals = (
        f"stored: {reply.stored}, merged: {reply.merged}, total_memories: {reply.total_memories}"
    )
    return "\n".join([*lines, totals, *_conflicts(connection, reply)])


def forget(connection: Connection, arguments: dict[str, Any]) -> str:
    # Not `filled`: an empty filter must be refused, since more would go without it.
    fields = arguments | {name: False for name in ("all", "dry_run") if arguments.get(name) is None}
    request = connection.request("Forget", fields)
    reply = connection.send("Forget", request)
    counts = {
        "would be removed" if request.dry_run else "removed": reply.removed,
        **({"trimmed": reply.trimmed} if reply.trimmed else {}),
        **({"from history": reply.removed_from_history} if reply.removed_from_history else {}),
        "total_memories": reply.total_memories,
    }
    lines = [", ".join(f"{name}: {count}" for name, count in counts.items())]
    if reply.trimmed:
        lines.append("A trimmed memory stays, because another source or session also said it.")
    if len(set(request.ids)) > reply.removed + reply.trimmed + reply.removed_from_history:
        lines.append(f"Not every id matched a memory{_where(connection)}.")
    if request.dry_run:
        lines.append("This was a dry run: nothing was deleted.")
    return "\n".join(lines)


def update(connection: Connection, arguments: dict[str, Any]) -> str:
    given = [name for name, value in arguments.items() if value is not None]
    mask = ",".join(map(str, arguments.get("update_mask") or ()))  # as REST's "text,tags"
    changed = mask_paths(mask) or [name for name in given if name not in ("id", "update_mask")]
    if not changed:
        raise InvalidArgument("nothing to change; give text, supersedes or another field beside id")
    request = connection.request("Update", filled(arguments) | {"update_mask": changed})
    try:
        memory = connection.send("Update", request).memory
    except NotFound as error:
        raise NotFound(f"{error}; ids are those of memories{_where(connection)}") from None
    lines = [f"updated {', '.join(changed)}", _excerpt(memory)]
    if "supersedes" in changed and request.supersedes:
        lines.append(f"Replaced, and now only in history: {', '.join(request.supersedes)}")
    return "\n".join(lines)


def stats(connection: Connection, _: dict[str, Any]) -> str:
    reply = connection.call("Stats", {})
    levels = {name.removeprefix("LEVEL_").lower(): n for name, n in reply.by_level.items() if n}
    facts = {
        "namespace": label(connection.home),
        "total_memories": reply.total_memories,
        "total_tokens": reply.total_tokens,
        "writes_folded": reply.writes_folded,
        "by_level": _commonest(levels),
        "by_source": _commonest(reply.by_source),
        "by_tag": _commonest(reply.by_tag),
        "recall also reads": ", ".join(map(label, connection.others)),
        "entailment model": reply.entailment,
    }
    return "\n".join(f"{name}: {value}" for name, value in facts.items() if value != "")


TOOLS: dict[str, Callable[[Connection, dict[str, Any]], str]] = {
    "memory_store": store,
    "memory_recall": recall,
    "memory_forget": forget,
    "memory_update": update,
    "memory_stats": stats,
}


def _conflicts(connection: Connection, reply: StoreResponse) -> list[str]:
    """The other side's words, so that the model can settle it without a recall."""
    rivals = list(dict.fromkeys(id_ for each in reply.results for id_ in each.conflicts_with))
    lines = []
    for rival in rivals[:RIVALS_SHOWN]:
        with suppress(MemsvcError):  # the write has happened, and must be reported as done
            lines.append(_excerpt(connection.call("Get", {"id": rival}).memory))
    return ["It appears to contradict:", *lines, SETTLE] if rivals else []


def _excerpt(memory: Memory) -> str:
    if len(memory.text) > EXCERPT_CHARACTERS:
        memory.text, memory.shortened = memory.text[:EXCERPT_CHARACTERS], True
    return line(memory)


def _where(connection: Connection) -> str:
    others = ", ".join(map(label, connection.others))
    return f" in {label(connection.home)}" + (
        f"; those of {others} are read-only" if others else ""
    )


def _commonest(counts: Mapping[str, int]) -> str:
    top = Counter(dict(sorted(counts.items()))).most_common(COMMONEST)
    more = [f"and {len(counts) - len(top)} more"] if len(counts) > len(top) else []
    return ", ".join([*(f"{label(name)} ({count})" for name, count in top), *more])
