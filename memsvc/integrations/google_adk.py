"""A memory service of Google's ADK over memsvc. Needs the extra `memsvc[google-adk]`."""

import json
import re
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime

from google.adk.events import Event, get_active_events
from google.adk.memory.base_memory_service import BaseMemoryService, SearchMemoryResponse
from google.adk.memory.memory_entry import MemoryEntry
from google.adk.sessions import Session
from google.genai.types import Content, Part

from memsvc.api.messages import batches, build
from memsvc.client import AsyncClient
from memsvc.errors import InvalidArgument
from memsvc.integrations.service import TIMEOUT, Service, namespace_of
from memsvc.integrations.user_memory import MAX_TOKENS, MIN_RESULTS, PROFILE_SHARE, Said, UserMemory
from memsvc.v1.memory_pb2 import Entry, Memory

_ID = re.compile(r"[0-9a-f]{16}")


class MemsvcMemoryService(BaseMemoryService):
    """ADK's `BaseMemoryService`. Each user of each app has a namespace under that of `client`.

    - `add_session_to_memory` and `add_events_to_memory` remember the events that are new, with
      their times. `custom_metadata` becomes metadata, with JSON for a value that is no string.
    - `add_memory` stores entries, with secrets redacted. An entry's `id` becomes its key, and a
      `timestamp` must be ISO 8601.
    - `search_memory` gives the user's profile, then a recall. `max_tokens` does not count ADK's own
      words around them. A search is not told the session, so it may repeat the history.
    - `delete_memory` forgets the memory with an `id` from a search, and refuses to run without one.

    The tool `preload_memory` searches before each call of the model and swallows every error, so
    with `required` the agent stops only at the write. The tool `load_memory` makes the same search,
    and its result stays in the session without being remembered. Neither delays fading. For an
    agent that has only `load_memory`, give `peek=False, profile_share=0`.
    """

    def __init__(
        self,
        client: AsyncClient,
        *,
        max_tokens: int = MAX_TOKENS,
        min_results: int = MIN_RESULTS,
        profile_share: float = PROFILE_SHARE,
        peek: bool = True,
        timeout: float = TIMEOUT,
        required: bool = False,
    ) -> None:
        """`peek` keeps searches from counting as uses. It applies to both of ADK's memory tools."""
        self._client, self._service = client, Service(client, timeout, required)
        self._memory = UserMemory(self._service, max_tokens, min_results, profile_share, peek=peek)

    async def add_session_to_memory(self, session: Session) -> None:
        await self.add_events_to_memory(
            app_name=session.app_name,
            user_id=session.user_id,
            events=session.events,
            session_id=session.id,
        )

    async def add_events_to_memory(
        self,
        *,
        app_name: str,
        user_id: str,
        events: Sequence[Event],
        session_id: str | None = None,
        custom_metadata: Mapping[str, object] | None = None,
    ) -> None:
        """Remember the events. Those undone by a rewind are skipped, and removed if already
        stored."""
        active = get_active_events(list(events))
        kept = {event.id for event in active}
        namespace, metadata = self._namespace(app_name, user_id), _metadata(custom_metadata)
        if session_id:
            rewound = _said(event for event in events if event.id not in kept)
            with self._service.optional("removing what was rewound, for now"):
                await self._memory.take_back(namespace, session_id, rewound)
        await self._memory.remember(namespace, session_id or "", _said(active), metadata)

    async def add_memory(
        self,
        *,
        app_name: str,
        user_id: str,
        memories: Sequence[MemoryEntry],
        custom_metadata: Mapping[str, object] | None = None,
    ) -> None:
        """Store the entries. An entry's `id` becomes its key, so a later one with that id replaces
        it."""
        namespace = self._namespace(app_name, user_id)
        entries = [
            build(Entry, _fields(each, custom_metadata), f"memories[{at}].")
            for at, each in enumerate(memories)
        ]
        # Dated now, so that an entry that waits out an outage replaces no newer value of its key.
        now, start = datetime.now(UTC), time.monotonic()

        async def write() -> None:
            for batch in batches(entries):
                waited = time.monotonic() - start
                await self._client.store(
                    batch, occurred_at=now, waited_seconds=waited, namespace=namespace
                )

        await self._service.write("Store", write)

    async def search_memory(
        self, *, app_name: str, user_id: str, query: str
    ) -> SearchMemoryResponse:
        namespace = self._namespace(app_name, user_id)
        found = await self._memory.matches(namespace, query) if query.strip() else []
        return SearchMemoryResponse(memories=[_entry(each.memory) for each in found])

    async def delete_memory(
        self, *, app_name: str, user_id: str, memory_id: str | None = None
    ) -> None:
        """Forget a memory by its key or id. An outage raises, since the memory would still be
        there."""
        namespace = self._namespace(app_name, user_id)
        if not memory_id:
            raise InvalidArgument("memory_id: is empty; give an id from search_memory")
        await self._service.settle()
        await self._service.timed(self._client.forget(keys=memory_id, namespace=namespace))
        if _ID.fullmatch(memory_id):
            await self._service.timed(self._client.forget(memory_id, namespace=namespace))

    def _namespace(self, app_name: str, user_id: str) -> str:
        return namespace_of(
            namespace_of(self._client.namespace, app_name, field="app_name"), user_id
        )


def _said(events: Iterable[Event]) -> Iterator[Said]:
    for event in events:
        # A workflow passes one node's output to the next as the user's message.
        is_relayed = event.author == "user" and event.node_info.path
        if event.partial or is_relayed:
            continue
        at = datetime.fromtimestamp(event.timestamp, UTC)
        yield Said("user" if event.author == "user" else "assistant", _words(event.content), at)
        spoken = {"user": event.input_transcription, "assistant": event.output_transcription}
        yield from (Said(role, it.text, at) for role, it in spoken.items() if it and it.text)


def _words(content: Content | None) -> str:
    parts = (content.parts if content else None) or []
    return "\n\n".join(part.text for part in parts if part.text and not part.thought)


def _fields(entry: MemoryEntry, shared: Mapping[str, object] | None) -> dict[str, object]:
    return {
        "text": _words(entry.content),
        "key": entry.id,
        "source": entry.author,
        "occurred_at": entry.timestamp,
        "metadata": _metadata(shared) | _metadata(entry.custom_metadata),
    }


def _metadata(given: Mapping[str, object] | None) -> dict[str, str]:
    return {
        name: value if isinstance(value, str) else json.dumps(value, default=str)
        for name, value in (given or {}).items()
    }


def _entry(memory: Memory) -> MemoryEntry:
    role = "model" if memory.source == "assistant" else "user"
    return MemoryEntry(
        content=Content(role=role, parts=[Part(text=memory.text)]),
        id=memory.key or memory.id,
        author=memory.source or None,
        timestamp=memory.occurred_at.ToDatetime(UTC).isoformat(timespec="seconds"),
        custom_metadata=dict(memory.metadata),
    )
