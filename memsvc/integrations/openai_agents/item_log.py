"""An exact log of JSON items, kept in a memsvc session.

Each item is wrapped in an opaque message, since a session would otherwise put system messages first
and move a tool call next to its result. A large item, such as a photo, would push all others out of
the session, so its JSON is split over extra sessions, the parts. They are written before the item
that names them.
"""

import hashlib
import json
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from memsvc.api import limits, validation
from memsvc.api.messages import batches
from memsvc.errors import FailedPrecondition, NotFound
from memsvc.integrations.service import Service
from memsvc.v1.session_pb2 import ChatMessage

WINDOW = 1000  # the most messages that a session keeps
INLINE_BYTES = 16 * limits.KIB
PART_CHARACTERS = 170_000  # at four bytes each, these still fit in one message
ITEM, PARTS = "item", "parts"  # message roles: an item's JSON, or the names of its parts


def encoded(item: object) -> str:
    """Return an item as JSON, with lone surrogates escaped so that it is valid UTF-8."""
    return json.dumps(item, ensure_ascii=False).encode(errors="backslashreplace").decode()


def _wrapped(role: str, data: object) -> ChatMessage:
    """Wrap data in a message's `original`. In `payload`, every read would count its tokens."""
    return ChatMessage(role=role, original=encoded({"type": role, "data": data}))


def _unwrapped(message: ChatMessage) -> Any:
    return json.loads(message.original)["data"]


class ItemLog:
    def __init__(self, service: Service, namespace: str, session_id: str) -> None:
        validation.text("session_id", session_id, limits.NAME_BYTES)
        self._service, self._client = service, service.client
        self._namespace, self._id = namespace, session_id
        self._part_prefix = f"part/{hashlib.sha256(session_id.encode()).hexdigest()[:32]}/"

    async def append(self, items: Sequence[str], write_id: str) -> None:
        """Append items that are already `encoded`. A repeat with the same `write_id` adds
        nothing."""
        messages = [await self._message(item, f"{write_id}.{at}") for at, item in enumerate(items)]
        for at, batch in enumerate(batches(messages)):
            await self._append(self._id, batch, f"{write_id}/{at}")

    async def last(self, count: int) -> list[Any]:
        return [await self._item(each) for each in (await self._view(self._id))[-count:]]

    async def pop(self) -> Any:
        with suppress(NotFound):
            popping = self._client.pop_message(self._id, namespace=self._namespace)
            if message := await self._service.timed(popping):
                item = await self._item(message)
                await self._delete(_unwrapped(message) if message.role == PARTS else [])
                return item
        return None

    async def clear(self) -> None:
        sessions = await self._service.read(self._client.list_sessions(namespace=self._namespace))
        names = [each.session_id for each in sessions]
        await self._delete([self._id, *(n for n in names if n.startswith(self._part_prefix))])

    async def _message(self, item: str, item_id: str) -> ChatMessage:
        if len(item.encode()) <= INLINE_BYTES:
            return _wrapped(ITEM, item)
        names = []
        for start in range(0, len(item), PART_CHARACTERS):
            names.append(name := f"{self._part_prefix}{item_id}.{start}")
            await self._append(name, [_wrapped(ITEM, item[start : start + PART_CHARACTERS])], name)
        return _wrapped(PARTS, names)

    async def _item(self, message: ChatMessage) -> Any:
        if message.role == ITEM:
            return json.loads(_unwrapped(message))
        if message.role != PARTS:
            raise FailedPrecondition("session_id: names a session that another program writes")
        parts = [await self._view(name) for name in _unwrapped(message)]
        if not all(parts):
            raise FailedPrecondition("parts of a large item were deleted; clear the session")
        return json.loads("".join(_unwrapped(part) for [part] in parts))

    async def _append(self, name: str, messages: list[ChatMessage], request_id: str) -> None:
        client, namespace = self._client, self._namespace
        await self._service.timed(
            client.create_session(name, options={"window": WINDOW}, namespace=namespace)
        )
        await self._service.timed(
            client.append_messages(name, messages, request_id=request_id, namespace=namespace)
        )

    async def _view(self, name: str) -> Sequence[ChatMessage]:
        with suppress(NotFound):
            viewing = self._client.view_session(name, namespace=self._namespace)
            return (await self._service.timed(viewing)).messages
        return []

    async def _delete(self, names: list[str]) -> None:
        for name in names:
            await self._service.timed(self._client.delete_session(name, namespace=self._namespace))
