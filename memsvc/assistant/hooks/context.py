"""Fetches a project's memories for a session, leaving out what is already in its context."""

from functools import cached_property
from typing import Any

from memsvc.api import limits
from memsvc.assistant.hooks.output import short_line
from memsvc.assistant.hooks.seen import Seen
from memsvc.errors import NotFound
from memsvc.mcp.brief import briefing
from memsvc.mcp.connection import Connection
from memsvc.mcp.fitting import Match, fitting, joined
from memsvc.mcp.recall import search
from memsvc.text.secrets.masks import masked
from memsvc.text.secrets.screen import KEPT
from memsvc.text.token_estimate import estimate
from memsvc.v1.memory_pb2 import (
    SECTION_HANDOFF,
    BriefRequest,
    GetRequest,
    ListRequest,
    Memory,
    RecallRequest,
)
from memsvc.v1.record_pb2 import KIND_NONE, KIND_RULE

# Recall is asked for more than will be shown, and shown memories are filtered out here. If it
# excluded them itself, it would offer their duplicates, and weaker matches at each prompt on a
# topic.
CANDIDATE_TOKENS, CANDIDATES = 2000, 12
SUMMARY_TAG = "compaction-summary"


class Context:
    def __init__(self, connection: Connection, seen: Seen) -> None:
        self._connection, self.seen = connection, seen
        self._namespace = connection.namespaces.own

    def briefing(self, tokens: int) -> list[Match]:
        found = self._brief(tokens, **self._not_own)
        return [each for each in found if not self.seen.has(each.memory)]

    def rules(self, tokens: int) -> list[Match]:
        """Return the pinned memories and the rules, including those from this session."""
        pinned = self._brief(tokens // 2, pinned=True)
        left = tokens - estimate(joined(pinned))
        return pinned + self._brief(left, pinned=False, kinds=[KIND_RULE])

    def handoff(self, tokens: int) -> list[Match]:
        """Return the last turns of the previous session, even if the briefing has shown them."""
        talk = self._brief(tokens, captured=True, kinds=[KIND_NONE], **self._not_own)
        turns = [each for each in talk if each.memory.section == SECTION_HANDOFF]
        # Give the last turn in full if it fits. It often ends with what is left to do, and a
        # briefing has only its opening.
        if turns and turns[-1].memory.shortened and (last := self.get(turns[-1].memory.id)):
            last.section = SECTION_HANDOFF
            whole = [*turns[:-1], Match(last, short_line(last))]
            return whole if fitting(whole, tokens) == whole else turns
        return turns

    def recall(self, query: str, tokens: int = CANDIDATE_TOKENS, **fields: Any) -> list[Match]:
        request = RecallRequest(
            namespace=self._namespace,
            query=query,
            max_tokens=tokens,
            max_results=CANDIDATES,
            mask_secrets=True,
            peek=True,  # do not count a use: being injected does not show that a memory helped
            **self._not_own,
            **fields,
        )
        return search(self._connection, request).matches

    def listed(self, **fields: Any) -> list[Memory]:
        """Return one page of the project's memories that match these `List` filters."""
        request = ListRequest(namespace=self._namespace, **fields)
        return list(self._connection.send("List", request).memories)

    def get(self, memory_id: str) -> Memory | None:
        """Return a memory of the project with its original text and secrets masked, or `None`."""
        request = GetRequest(namespace=self._namespace, id=memory_id)
        try:
            memory: Memory = self._connection.send("Get", request).memory
        except NotFound:
            return None
        words = memory.original_text or memory.text
        memory.text = words if KEPT in memory.tags else masked(words)
        return memory

    def _brief(self, tokens: int, **filters: Any) -> list[Match]:
        request = BriefRequest(namespace=self._namespace, **filters)
        return briefing(self._connection, request, tokens, short_line).matches if tokens else []

    @cached_property
    def _not_own(self) -> dict[str, Any]:
        """The filter fields that exclude what this session said and still has in its context."""
        if not self.seen.cleared_ns:
            return {"exclude_session_id": self.seen.session_id}
        own = {"session_id": self.seen.session_id, "page_size": limits.PAGE_SIZE}
        since = self.listed(**own, newest_first=True, after=timestamp(self.seen.cleared_ns))
        summaries = self.listed(**own, newest_first=True, tags=[SUMMARY_TAG])
        return {"exclude_ids": [memory.id for memory in since + summaries]}


def timestamp(nanoseconds: int) -> dict[str, int]:
    """Convert nanoseconds to the dict form of a Timestamp, for a request's constructor."""
    return dict(zip(("seconds", "nanos"), divmod(nanoseconds, 10**9), strict=True))
