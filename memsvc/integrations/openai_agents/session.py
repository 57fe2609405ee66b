"""The SDK's `Session`, and a `call_model_input_filter` that recalls."""

import asyncio
import json
import time
import uuid
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from agents import SessionSettings, TResponseInputItem
from agents.handoffs import get_conversation_history_wrappers
from agents.run_config import CallModelData, ModelInputData

from memsvc.client import AsyncClient
from memsvc.integrations.openai_agents.item_log import WINDOW, ItemLog, encoded
from memsvc.integrations.service import TIMEOUT, Service, namespace_of
from memsvc.integrations.user_memory import MAX_TOKENS, MIN_RESULTS, PROFILE_SHARE, Said, UserMemory


class _Write(NamedTuple):
    items: list[str]
    said: list[Said]
    added_at: float  # by the monotonic clock


class MemsvcSession:
    """One conversation of one user. What is said in it also becomes that user's memories.

    Items come back as they were added and in that order, system items and secrets included. The
    latest 1,000 are kept, or fewer past 1 MiB; of older ones only the memories stay.
    `session_settings=SessionSettings(limit=50)` reads fewer.

    An item over 16 KiB, such as a photo, may have any size and does not count towards the 1 MiB. It
    is kept in further memsvc sessions, named `part/...`, until it is popped or this session is
    cleared.

    The items before a `compaction` item in one `add_items` are not remembered again.
    `clear_session` keeps the memories, because the SDK calls it at each compaction.
    """

    session_settings: SessionSettings | None

    def __init__(
        self,
        client: AsyncClient,
        session_id: str,
        *,
        user_id: str,
        session_settings: SessionSettings | None = None,
        remember: bool = True,
        max_tokens: int = MAX_TOKENS,
        min_results: int = MIN_RESULTS,
        profile_share: float = PROFILE_SHARE,
        timeout: float = TIMEOUT,
        required: bool = False,
    ) -> None:
        self._service = Service(client, timeout, required)
        self._memory = UserMemory(self._service, max_tokens, min_results, profile_share)
        self.session_id, self.namespace = session_id, namespace_of(client.namespace, user_id)
        # Under a limit, the SDK drops a tool's output whose call has left the window.
        self.session_settings = SessionSettings(limit=WINDOW).resolve(session_settings)
        self._log = ItemLog(self._service, self.namespace, session_id)
        self._remembers = remember
        self._unsent: dict[str, _Write] = {}  # writes not yet sent, by id, oldest first
        self._sending = asyncio.Lock()
        self._recalled = "", ""  # the latest prompt, and its memories

    async def get_items(self, limit: int | None = None) -> list[TResponseInputItem]:
        """Return the last `limit` items. During an outage, only those that wait to be written."""
        if limit is None:
            limit = self.session_settings.limit if self.session_settings else None
        if (count := WINDOW if limit is None else limit) <= 0:
            return []
        with self._service.optional("the session's history"):
            await self._send()
            return await self._log.last(count)
        waiting = [item for write in self._unsent.values() for item in write.items]
        return list(map(json.loads, waiting[-count:]))

    async def add_items(self, items: list[TResponseInputItem]) -> None:
        """Append items. During an outage they are buffered in this object, until its next call."""
        write_id = uuid.uuid4().hex
        self._unsent[write_id] = _Write(list(map(encoded, items)), _said(items), time.monotonic())
        try:
            with self._service.optional("saving the session, for now"):
                await self._send()
        except BaseException:  # the caller sees the error, and may add the items again
            self._unsent.pop(write_id, None)
            raise

    async def pop_item(self) -> TResponseInputItem | None:
        """Remove and return the last item, and forget its memories. An outage raises."""
        await self._send()
        if self._remembers:  # forget first, so that a failed pop can be retried
            last = [Said(_role(each), _words(each)) for each in await self._log.last(1)]
            await self._memory.take_back(self.namespace, self.session_id, last)
        item: TResponseInputItem | None = await self._log.pop()
        return item

    async def clear_session(self) -> None:
        """Delete all items, but keep their memories. An outage raises."""
        async with self._sending:
            await self._log.clear()
            self._unsent.clear()

    async def recall(self, data: CallModelData[Any]) -> ModelInputData:
        """A `call_model_input_filter`: insert memories before the latest prompt, for this call
        only."""
        items, instructions = data.model_data.input, data.model_data.instructions
        at = max((n for n, item in enumerate(items) if _role(item) == "user"), default=None)
        if at is None:
            return data.model_data
        prompt = _words(items[at])
        asked, memories = self._recalled
        if at == len(items) - 1 or prompt != asked:  # otherwise reuse them between tool calls
            history = map(_words, items)
            memories = await self._memory.context(self.namespace, prompt, self.session_id, history)
            self._recalled = prompt, memories
        if memories:
            items = [*items[:at], {"role": "user", "content": memories}, *items[at:]]
        return ModelInputData(items, instructions)

    async def _send(self) -> None:
        async with self._sending:
            while self._unsent:
                write_id, write = next(iter(self._unsent.items()))
                await self._log.append(write.items, write_id)
                self._unsent.pop(write_id, None)
                if self._remembers:
                    waited = time.monotonic() - write.added_at
                    await self._memory.remember(
                        self.namespace, self.session_id, write.said, waited_seconds=waited
                    )


def _said(items: list[TResponseInputItem]) -> list[Said]:
    """Return the messages to remember among these items.

    Their times are a microsecond apart, so that each can be rewound alone. Items before a
    compaction are old, and a handoff's summary was said by nobody, so both are skipped.
    """
    compactions = [at for at, item in enumerate(items, 1) if item.get("type") == "compaction"]
    now, summary = datetime.now(UTC), f"\n{get_conversation_history_wrappers()[0]}\n"
    return [
        Said(_role(item), text, now + timedelta(microseconds=at))
        for at, item in enumerate(items[max(compactions, default=0) :])
        if (text := _words(item)) and not (_role(item) == "assistant" and summary in text)
    ]


def _role(item: Any) -> str:
    return str(item.get("role", ""))


def _words(item: Any) -> str:
    """Return the text of a user's or assistant's item, or "" for any other item."""
    content = item.get("content") if _role(item) in ("user", "assistant") else None
    if isinstance(content, str):
        return content
    return "\n\n".join(part["text"] for part in content or () if part.get("text"))
