"""The operations of a LangGraph store, as calls of a memsvc client."""

import asyncio
import heapq
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice, takewhile
from typing import Any

from langgraph.store.base import (
    BaseStore,
    GetOp,
    IndexConfig,
    Item,
    ListNamespacesOp,
    Op,
    PutOp,
    Result,
    SearchItem,
    SearchOp,
    TTLConfig,
)

from memsvc.api import limits
from memsvc.api.messages import batches
from memsvc.client import Client
from memsvc.errors import FailedPrecondition, InvalidArgument, NotFound
from memsvc.integrations.langgraph.items import (
    INDEXED,
    Stored,
    entries_of,
    expiry,
    fields_of,
    key_of,
    tag_of,
)
from memsvc.integrations.langgraph.matching import filter_of, meets
from memsvc.v1.memory_pb2 import Memory

# A recall's order depends a little on its depth. Pages within one step are cut from one order.
RANKING_STEP = 100

Hit = tuple[Stored, float | None]  # with its score


class MemsvcStore(BaseStore):
    """Keeps LangGraph's items in the namespace of `client`, which stays the caller's to close.

    Of `index`, only `fields` is read: memsvc has its own embedding model.
    """

    supports_ttl = True

    def __init__(
        self, client: Client, *, index: IndexConfig | None = None, ttl: TTLConfig | None = None
    ) -> None:
        if not isinstance(client, Client):
            raise InvalidArgument(
                "client: must come from memsvc.open or memsvc.connect, for async graphs too"
            )
        self._client = client
        self._fields = fields_of((index or {}).get("fields") or ["$"])
        self.ttl_config = ttl

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        """As in LangGraph's own stores, reads come before writes, and a key's last write wins."""
        ops = list(ops)
        results = [self._read(op) for op in ops]
        puts = {key_of(op.namespace, op.key): op for op in ops if isinstance(op, PutOp)}
        self._write(puts)
        return results

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        return await asyncio.to_thread(self.batch, list(ops))

    def _read(self, op: Op) -> Result:
        if isinstance(op, GetOp):
            return self._get(op)
        if isinstance(op, SearchOp):
            return self._search(op)
        if isinstance(op, ListNamespacesOp):
            return self._namespaces(op)
        if isinstance(op, PutOp):
            return None
        raise InvalidArgument(f"ops: {type(op).__name__} is no operation of a LangGraph store")

    def _write(self, puts: dict[str, PutOp]) -> None:
        kept = {name: op for name, op in puts.items() if op.value is not None}
        old = {each.memory.key: each for each in self._by_keys(list(kept))}
        entries = [
            entry
            for name, op in kept.items()
            for entry in entries_of(op, self._fields, old[name].created_at if name in old else None)
        ]
        for batch in batches(entries):
            self._client.store(batch)
        for replaced in old.values():
            if replaced.parts:
                self._client.forget(metadata=replaced.parts)
        for name in puts.keys() - kept.keys():
            self._client.forget(metadata={"item": name})

    def _get(self, op: GetOp) -> Item | None:
        found = self._by_keys([key_of(op.namespace, op.key)])
        item = self._item(found[0], refresh=op.refresh_ttl) if found else None
        return item and Item(**{name: getattr(item, name) for name in Item.__slots__})

    def _search(self, op: SearchOp) -> list[SearchItem]:
        end = _end(op)
        test = filter_of(op.filter or {})
        passing: Iterable[Stored] = (
            each
            for each in self._under(op.namespace_prefix)
            if not op.filter or ((item := self._item(each)) and test(item.value))
        )
        ranked: list[Hit] = []
        if query := (op.query or "").strip():
            by_tag = not op.filter and len(op.namespace_prefix) < limits.TAGS
            among = None if by_tag else (passing := list(passing))
            ranked = self._ranked(query, op.namespace_prefix, among, end)
        seen = {each.memory.key for each, _ in ranked}
        rest = ((each, None) for each in passing if each.memory.key not in seen)
        page: Iterator[Hit] = islice(chain(ranked, rest), op.offset, end)
        items = (self._item(each, score, refresh=op.refresh_ttl) for each, score in page)
        return [item for item in items if item]

    def _ranked(
        self, query: str, prefix: tuple[str, ...], among: list[Stored] | None, count: int
    ) -> list[Hit]:
        def recall(keys: list[str] | None) -> Iterator[tuple[Stored, float]]:
            score = 1.0
            for memory in self._client.recall(
                query.encode(errors="replace")[: limits.QUERY_BYTES].decode(errors="ignore"),
                tags=tag_of(prefix),
                keys=keys,
                metadata=INDEXED,
                max_tokens=limits.BUDGET,
                max_results=min(count + -count % RANKING_STEP, limits.BUDGET),
                recency_weight=0,
            ):
                # Relevance need not fall along a recall, and LangGraph's scores do.
                score = min(score, memory.relevance)
                yield Stored.of(memory), score

        if among is None:
            return list(recall(None))
        recalls = map(recall, _runs([each.memory.key for each in among]))
        return list(heapq.merge(*recalls, key=lambda hit: -hit[1]))

    def _namespaces(self, op: ListNamespacesOp) -> list[tuple[str, ...]]:
        end, conditions = _end(op), op.match_conditions or ()
        path = next((each.path for each in conditions if each.match_type == "prefix"), ())
        fixed = tuple(takewhile(lambda label: label != "*", path))
        found = {
            namespace[: op.max_depth]
            for namespace in {each.namespace for each in self._under(fixed)}
            if all(meets(namespace, condition) for condition in conditions)
        }
        return sorted(found)[op.offset : end]

    def _under(self, prefix: tuple[str, ...]) -> Iterator[Stored]:
        """In the order of `InMemoryStore`: by namespace, and each oldest first."""
        listed = map(Stored.of, self._list(tags=tag_of(prefix)))
        # An item that is replaced between two pages is listed twice.
        latest = {each.memory.key: each for each in listed}
        namespaces: dict[tuple[str, ...], list[Stored]] = {}
        for each in sorted(latest.values(), key=lambda each: each.created_at):
            if each.namespace[: len(prefix)] == tuple(prefix):
                namespaces.setdefault(each.namespace, []).append(each)
        yield from chain.from_iterable(namespaces.values())

    def _by_keys(self, keys: list[str]) -> list[Stored]:
        return [Stored.of(memory) for run in _runs(keys) for memory in self._list(keys=run)]

    def _list(self, **filters: Any) -> list[Memory]:
        return list(self._client.list(page_size=limits.PAGE_SIZE, **filters))

    def _item(
        self, stored: Stored, score: float | None = None, *, refresh: bool = False
    ) -> SearchItem | None:
        """The whole item. If a write took its parts away meanwhile, the one that is there now."""
        while True:
            parts = self._list(metadata=stored.parts) if stored.parts else []
            if (value := stored.value(parts)) is not None:
                break
            current = self._by_keys([stored.memory.key])
            if not current:
                return None
            if current[0].memory.id == stored.memory.id:
                raise FailedPrecondition("parts of a long item were forgotten; put or delete it")
            stored = current[0]
        if refresh and stored.ttl:
            self._prolong([*parts, stored.memory], stored.ttl)
        return SearchItem(
            stored.namespace, stored.key, value, stored.created_at, stored.updated_at, score
        )

    def _prolong(self, memories: Sequence[Memory], minutes: float) -> None:
        expires_at = expiry(minutes)
        with suppress(NotFound, FailedPrecondition):  # it went, or was replaced, since the read
            for memory in memories:
                self._client.update(memory.id, expires_at=expires_at)


def _end(op: SearchOp | ListNamespacesOp) -> int:
    if op.offset < 0 or op.limit < 0:
        raise InvalidArgument("offset, limit: must not be negative")
    return min(op.offset + op.limit, sys.maxsize)  # the most that islice takes


def _runs(keys: list[str]) -> list[list[str]]:
    """As many as one filter takes."""
    return [keys[start : start + limits.IDS] for start in range(0, len(keys), limits.IDS)]
