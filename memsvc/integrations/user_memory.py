"""Recall before a model's turn and Remember after it, for any runtime."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

from memsvc.api import limits
from memsvc.api.messages import batches
from memsvc.errors import InvalidArgument
from memsvc.integrations.service import Service
from memsvc.mcp.fitting import FRAME_TOKENS, Match, fitting, joined
from memsvc.mcp.format import line
from memsvc.ranking.prompts import both_ends
from memsvc.ranking.relevance import FLOOR
from memsvc.text.framing import framed, unframed
from memsvc.text.token_estimate import estimate
from memsvc.text.wordings import sentences_of
from memsvc.v1.memory_pb2 import ConversationMessage, Memory

MAX_TOKENS = 1000
MIN_RESULTS = 5  # "I am vegetarian" is under the floor for "What should I cook?"
FEWEST_TOKENS = 100  # the frame, and a short memory
RECENT = 300  # memories of the running conversation that are compared with the model's input


@dataclass(frozen=True)
class Said:
    """The words of one message. Its time tells it from an equal one."""

    role: str
    text: str
    at: datetime


class UserMemory:
    """Each call names the namespace of its user."""

    def __init__(self, service: Service, max_tokens: int, min_results: int) -> None:
        if not (isinstance(max_tokens, int) and FEWEST_TOKENS <= max_tokens <= limits.BUDGET):
            raise InvalidArgument(f"max_tokens: must be from {FEWEST_TOKENS} to {limits.BUDGET:,}")
        if not (isinstance(min_results, int) and min_results >= 0):
            raise InvalidArgument("min_results: must be a whole number, from 0")
        self._service, self._client = service, service.client
        self._max_tokens, self._min_results = max_tokens, min_results

    async def search(self, namespace: str, prompt: str) -> list[Memory]:
        if query := _query(prompt):
            with self._service.optional("memories"):
                return await self._recall(namespace, query, self._max_tokens)
        return []

    async def context(
        self, namespace: str, prompt: str, session_id: str, history: Iterable[str]
    ) -> str:
        """The framed memories for a prompt, if any, but for those that the model sees anyway."""
        shown: list[Match] = []
        if query := _query(prompt):
            room = self._max_tokens - estimate(framed("")) - 1
            with self._service.optional("memories"):
                found = await self._unseen(namespace, query, room, session_id, "\n".join(history))
                lines = [Match(m, line(m, is_weak=m.relevance < FLOOR)) for m in found]
                shown = fitting(lines, room)
        return framed(joined(shown)) if shown else ""

    async def remember(
        self,
        namespace: str,
        session_id: str,
        said: Iterable[Said],
        metadata: dict[str, str] | None = None,
    ) -> None:
        async def write() -> None:
            for batch in batches(messages):
                await self._client.remember(
                    batch, session_id=session_id, metadata=metadata, namespace=namespace
                )

        if messages := list(_messages(said)):
            await self._service.write("Remember", write)

    async def _recall(
        self,
        namespace: str,
        query: str,
        max_tokens: int,
        known: Sequence[str] = (),
        *,
        peek: bool = False,
    ) -> list[Memory]:
        recall = self._client.recall(
            query,
            max_tokens=max_tokens,
            overhead_per_memory=FRAME_TOKENS,
            min_relevance=FLOOR,
            min_results=self._min_results,
            exclude_ids=known,
            peek=peek,
            mask_secrets=True,
            namespace=namespace,
        )
        return await self._service.read(recall)

    async def _unseen(
        self, namespace: str, query: str, max_tokens: int, session_id: str, history: str
    ) -> list[Memory]:
        """A recall of what the history lacks. Being injected is no use of a memory."""
        in_view = await self._in_view(namespace, session_id, history)
        # A merged memory may have other words in brackets, which only the recall shows.
        merged = {each.id for each in in_view if each.HasField("merged_at") or each.same_as}
        known = [each.id for each in in_view if each.id not in merged]
        found = await self._recall(namespace, query, max_tokens, known, peek=True)
        return [each for each in found if not (each.id in merged and _is_in(each, history))]

    async def _in_view(self, namespace: str, session_id: str, history: str) -> list[Memory]:
        """Not the whole session: what was trimmed from the history must stay within reach."""
        recent = self._client.list(
            session_id=session_id, newest_first=True, page_size=RECENT, namespace=namespace
        )
        return [each for each in await self._service.read(recent, RECENT) if _is_in(each, history)]


def _is_in(memory: Memory, history: str) -> bool:
    return all(each in history for each in sentences_of(memory.text))


def _query(prompt: str) -> str:
    return both_ends(unframed(prompt).strip())


def _messages(said: Iterable[Said]) -> Iterator[ConversationMessage]:
    """A text too long for one request goes as several messages."""
    for each in said:
        text = unframed(each.text).strip().encode(errors="replace").decode()
        for start in range(0, len(text), limits.TEXT_BYTES):
            message = ConversationMessage(
                role=each.role, content=text[start : start + limits.TEXT_BYTES]
            )
            message.occurred_at.FromDatetime(each.at)
            yield message
