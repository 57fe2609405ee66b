"""`memory_get` and `memory_list`: memories by id, key or filter, with no ranking."""

from contextlib import suppress
from typing import Any

from memsvc.errors import InvalidArgument, NotFound, PermissionDenied
from memsvc.mcp.catalog import PAGE_SIZE
from memsvc.mcp.connection import Connection, filled
from memsvc.mcp.format import continued, day, excerpt, excerpt_line, label, line
from memsvc.v1.memory_pb2 import Memory
from memsvc.v1.record_pb2 import Kind

TEXT_CHARACTERS = 20_000  # the most text in one reply
LARGEST_PAGE = 200
VERSIONS_SHOWN = WORDINGS_SHOWN = 10


def get(connection: Connection, arguments: dict[str, Any]) -> str:
    fields = filled(arguments)
    offset = str(fields.pop("offset", 0)).removesuffix(".0")
    if not offset.isdecimal():
        raise InvalidArgument("offset: must be a whole number, 0 or more")
    memory, other = _found(connection, fields)
    text, start = memory.original_text or memory.text, int(offset)
    if start >= len(text):
        raise InvalidArgument(f"offset: is past the end; the text has {len(text)} characters")
    memory.text, rest = text[start : start + TEXT_CHARACTERS], len(text) - start - TEXT_CHARACTERS
    memory.shortened = len(memory.text) < len(text)
    facts = {
        "kind": Kind.Name(memory.kind).removeprefix("KIND_").lower() if memory.kind else "",
        "tags": ", ".join(map(label, memory.tags)),
        "metadata": ", ".join(f"{label(k)}={label(v)}" for k, v in sorted(memory.metadata.items())),
        "pinned": "true" if memory.pinned else "",
        "expires_at": day(memory.expires_at) if memory.HasField("expires_at") else "",
        "replaced_by": memory.replaced_by,
        "probably_same_as": ",".join(memory.probably_same_as),
        "times said": str(sum(each.count for each in memory.sightings)),
    }
    lines = [line(memory, other), *(f"{name}: {fact}" for name, fact in facts.items() if fact)]
    wordings = {
        each.text: each.probable for each in memory.sightings if each.text not in ("", text)
    }
    probable_first = sorted(wordings.items(), key=lambda pair: not pair[1])
    for words, is_probable in probable_first[:WORDINGS_SHOWN]:
        grade = "probably the same" if is_probable else "also said as"
        lines.append(f"{grade}: {continued(excerpt(words))}")
    lines += (
        f"until {day(each.replaced_at)}: {continued(excerpt(each.text))}"
        for each in memory.versions[:VERSIONS_SHOWN]
    )
    if rest > 0:
        lines.append(f"{rest} more characters: call again with offset {start + TEXT_CHARACTERS}.")
    return "\n".join(lines)


def _found(connection: Connection, fields: dict[str, Any]) -> tuple[Memory, str]:
    """Get a memory from any readable namespace. Also returns that namespace, or "" for the home."""
    if "namespace" in fields:
        request = connection.request("Get", fields)
        return connection.send("Get", request).memory, connection.other(request.namespace)
    try:
        return connection.call("Get", fields).memory, ""
    except NotFound:
        for other in connection.others:
            with suppress(NotFound, PermissionDenied):
                return connection.call("Get", fields | {"namespace": other}).memory, other
        raise


def list_memories(connection: Connection, arguments: dict[str, Any]) -> str:
    request = connection.request("List", {"newest_first": True} | filled(arguments))
    request.page_size = min(request.page_size or PAGE_SIZE, LARGEST_PAGE)
    reply = connection.send("List", request)
    lines = [excerpt_line(each, connection.other(request.namespace)) for each in reply.memories]
    if reply.next_page_token:
        lines.append(f"There are more: call again with page_token {reply.next_page_token}.")
    return "\n".join(lines) or "no memories"
