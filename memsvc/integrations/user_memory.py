"""Brief and Recall before a model's turn, and Remember after it, for any runtime."""

import time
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
from memsvc.text.excerpts import without
from memsvc.text.framing import framed, unframed
from memsvc.text.token_estimate import estimate
from memsvc.text.wordings import sentences_of
from memsvc.v1.memory_pb2 import SECTION_UNSPECIFIED, SECTION_USER, ConversationMessage, Memory
from memsvc.v1.record_pb2 import KIND_FACT, KIND_RULE, KIND_USER

MAX_TOKENS = 1000
PROFILE_SHARE = 0.6  # the largest share of the budget for the user's profile
PROFILE_FRAME_TOKENS = 25  # overhead per line, headings included, so that none is dropped later
# A fixed query for health and diet. Such facts are harmful to miss, and a briefing prefers what is
# recent or often said.
NEEDS = "I am allergic. I have a medical condition. I can't eat some foods."
NEEDS_RELEVANCE = 0.2  # high enough to leave out mere food preferences
NEEDS_TOKENS = 80  # about two lines; half of the profile's budget is used if that is more
MIN_RESULTS = 5  # even weak ones: "The oven is broken" scores low for "What should I cook?"
FEWEST_TOKENS = 100  # enough for the enclosing tags and one short memory
RECENT = 300  # how many of the session's latest memories are checked against the history
LAST_MESSAGES = 3  # how much of a history Rewind needs


@dataclass(frozen=True)
class Said:
    """One message to remember. Its time distinguishes it from another with the same text."""

    role: str
    text: str
    at: datetime | None = None


class UserMemory:
    """Recalls and remembers for an agent's users. Each call names its user's namespace."""

    def __init__(
        self,
        service: Service,
        max_tokens: int,
        min_results: int,
        profile_share: float,
        *,
        peek: bool = True,
    ) -> None:
        if not (isinstance(max_tokens, int) and FEWEST_TOKENS <= max_tokens <= limits.BUDGET):
            raise InvalidArgument(f"max_tokens: must be from {FEWEST_TOKENS} to {limits.BUDGET:,}")
        if not (isinstance(min_results, int) and min_results >= 0):
            raise InvalidArgument("min_results: must be a whole number, from 0")
        if not (isinstance(profile_share, int | float) and 0 <= profile_share <= 1):
            raise InvalidArgument("profile_share: must be from 0 to 1")
        self._service, self._client = service, service.client
        self._room = max_tokens - estimate(framed("")) - 1
        self._profile_room = int(profile_share * self._room)
        self._min_results, self._peek = min_results, peek

    async def context(
        self, namespace: str, prompt: str, session_id: str, history: Iterable[str]
    ) -> str:
        """Return `matches` as one text in tags, ready for a prompt, or "" if there are none."""
        shown = await self.matches(namespace, prompt, session_id, history)
        return framed(joined(shown)) if shown else ""

    async def matches(
        self, namespace: str, prompt: str, session_id: str = "", history: Iterable[str] = ()
    ) -> list[Match]:
        """Return the user's profile, then what the prompt recalls, except what the history shows.

        The profile does not depend on the prompt, so the first lines stay the same.
        """
        seen, shown = "\n".join(history), list[Match]()
        with self._service.optional("earlier writes, for now"):
            await self._service.catch_up()
        with self._service.optional("memories"):
            profile = await self._profile(namespace)
            shown = fitting([_match(m) for m in profile if not _is_in(m, seen)], self._room)
            room = self._room - estimate(joined(shown)) - 1
            if (query := _query(prompt)) and room > FRAME_TOKENS:
                known = [*(m.memory for m in shown), *(m for m in profile if _is_in(m, seen))]
                known += await self._in_view(namespace, session_id, seen)
                found = await self._recall(namespace, query, room, known)
                shown += map(_match, _news(found, known, shown, seen))
        return fitting(shown, self._room)

    async def remember(
        self,
        namespace: str,
        session_id: str,
        said: Iterable[Said],
        metadata: dict[str, str] | None = None,
        waited_seconds: float = 0,
    ) -> None:
        """Make memories of messages, which may already have waited `waited_seconds` to be sent."""
        start = time.monotonic() - waited_seconds

        async def write() -> None:
            for batch in batches(messages):
                await self._client.remember(
                    batch,
                    session_id=session_id,
                    metadata=metadata,
                    waited_seconds=time.monotonic() - start,
                    namespace=namespace,
                )

        if messages := list(_messages(said)):
            await self._service.write("Remember", write)

    async def take_back(self, namespace: str, session_id: str, said: Iterable[Said]) -> None:
        """Remove the memories made from these messages. An outage raises."""
        for batch in batches(_messages(said)):
            await self._service.settle()
            await self._service.timed(
                self._client.rewind(batch, session_id=session_id, namespace=namespace)
            )

    async def rewind_to(self, namespace: str, session_id: str, history: Sequence[Said]) -> None:
        """Remove the memories of turns that an edited or regenerated history no longer has."""
        if last := list(_messages(history))[-LAST_MESSAGES:]:
            with self._service.optional("a look at what was rewound"):
                await self._service.settle()
                await self._service.timed(
                    self._client.rewind(history=last, session_id=session_id, namespace=namespace)
                )

    async def _profile(self, namespace: str) -> list[Memory]:
        """Return the user's profile: their rules, and the facts about them."""
        if self._profile_room <= PROFILE_FRAME_TOKENS:
            return []
        profile = await self._needs(namespace)
        room = self._profile_room - sum(each.tokens + PROFILE_FRAME_TOKENS for each in profile)
        if room > PROFILE_FRAME_TOKENS:
            briefing = self._client.brief(
                kinds=[KIND_RULE, KIND_USER],
                max_tokens=room,
                overhead_per_memory=PROFILE_FRAME_TOKENS,
                exclude_ids=[each.id for each in profile][: limits.IDS],
                namespace=namespace,
            )
            profile += await self._service.read(briefing)
        for memory in profile:  # long id lists would waste budget; `outdated_by` is enough
            memory.ClearField("conflicts_with")
        return sorted(profile, key=lambda each: each.section)

    async def _needs(self, namespace: str) -> list[Memory]:
        """Recall what is known of the user's health and diet, oldest first."""
        recall = self._client.recall(
            NEEDS,
            kinds=[KIND_USER, KIND_FACT],
            max_tokens=max(self._profile_room // 2, min(self._profile_room, NEEDS_TOKENS)),
            overhead_per_memory=PROFILE_FRAME_TOKENS,
            min_relevance=NEEDS_RELEVANCE,
            recency_weight=0,
            oldest_first=True,
            peek=True,
            mask_secrets=True,
            namespace=namespace,
        )
        needs = await self._service.read(recall)
        for memory in needs:
            memory.section = SECTION_USER
        return needs

    async def _recall(
        self, namespace: str, query: str, max_tokens: int, known: Sequence[Memory]
    ) -> list[Memory]:
        recall = self._client.recall(
            query,
            max_tokens=max_tokens,
            overhead_per_memory=FRAME_TOKENS,
            min_relevance=FLOOR,
            min_results=self._min_results,
            exclude_ids=[each.id for each in known if not _may_say_more(each)][: limits.IDS],
            peek=self._peek,
            mask_secrets=True,
            namespace=namespace,
        )
        return await self._service.read(recall)

    async def _in_view(self, namespace: str, session_id: str, history: str) -> list[Memory]:
        """Return this session's memories whose text is still in the history that the model sees.

        Only those are excluded from recall, so turns that were trimmed from the history can come
        back.
        """
        if not (session_id and history):
            return []
        recent = self._client.list(
            session_id=session_id, newest_first=True, page_size=RECENT, namespace=namespace
        )
        return [each for each in await self._service.read(recent, RECENT) if _is_in(each, history)]


def _match(memory: Memory) -> Match:
    is_recalled = memory.section == SECTION_UNSPECIFIED
    return Match(memory, line(memory, is_weak=is_recalled and memory.relevance < FLOOR))


def _may_say_more(listed: Memory) -> bool:
    """True for a merged memory from `List`: a recall may show it with extra wordings in
    brackets."""
    is_merged = listed.HasField("merged_at") or bool(listed.same_as)
    return is_merged and listed.section == SECTION_UNSPECIFIED


def _news(
    found: Iterable[Memory], known: Iterable[Memory], profile: Iterable[Match], history: str
) -> Iterator[Memory]:
    """Yield the recalled memories without what the history or the profile already shows.

    Sentences that are in the profile are cut out of captured turns.
    """
    known_ids = {each.id for each in known}
    briefed = [sentence for each in profile for sentence in sentences_of(each.memory.text)]
    for memory in found:
        if memory.id in known_ids and _is_in(memory, history):
            continue
        repeated = [each for each in sentences_of(memory.text) if each in briefed]
        if repeated and memory.captured:
            memory.text, memory.shortened = without(memory.text, repeated, memory.source), True
        if memory.text:
            yield memory


def _is_in(memory: Memory, history: str) -> bool:
    return all(each in history for each in sentences_of(memory.text))


def _query(prompt: str) -> str:
    return both_ends(unframed(prompt).strip())


def _messages(said: Iterable[Said]) -> Iterator[ConversationMessage]:
    """Convert messages for `Remember`, removing injected memories and splitting overlong texts."""
    for each in said:
        text = unframed(each.text).strip().encode(errors="replace").decode()
        for start in range(0, len(text), limits.TEXT_BYTES):
            message = ConversationMessage(
                role=each.role, content=text[start : start + limits.TEXT_BYTES]
            )
            if each.at:
                message.occurred_at.FromDatetime(each.at)
            yield message
