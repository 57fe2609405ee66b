"""The operations of a LangGraph store, as calls of a memsvc client."""

import asyncio
import heapq
import math
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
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
    FOLDED,
    INDEXED,
    Stored,
    entries_of,
    expiry,
    fields_of,
    folded_entry_of,
    key_of,
    tag_of,
)
from memsvc.integrations.langgraph.matching import filter_of, meets
from memsvc.integrations.service import namespace_of
from memsvc.v1.memory_pb2 import Entry, Memory
from memsvc.v1.record_pb2 import LEVEL_FULL

# Recall this many results at a time, rounded up. The order depends a little on how many are asked
# for, and this keeps it the same from page to page.
RANKING_STEP = 100

Hit = tuple[Stored, float | None]  # an item and its score


class MemsvcStore(BaseStore):
    """A LangGraph `BaseStore` in memsvc, for sync and async graphs.

    Items are kept in the namespace of `client`, which stays the caller's to close. Every error
    raises, since an empty answer would pass for a missing item.

    - A value is any dict that JSON can hold, of any size. It comes back whole, with its secrets,
      and with lists for tuples. One over 15 KiB takes several memories.
    - An overwritten value goes into memsvc's history; of one over 15 KiB, only the indexed text
      does. `delete` removes an item with its history. Each put is atomic, but a batch is not, and
      its reads see the state before its writes.
    - In `index`, `dims` and `embed` are ignored, as memsvc has its own embedding model. `fields`
      lists what a query searches: by default the whole value, up to 65,536 characters.
      `put(..., index=False)` keeps an item out of the ranking.
    - `ttl` is in minutes, given to `put` or here as `{"default_ttl": 60}`. A read renews it, which
      needs the right to write, unless `refresh_on_read` is false.
    - A `score` is memsvc's relevance, capped at the score of the item before. Unranked items follow
      with a score of None. The first 100 results keep their order from page to page.
    - `list_namespaces`, and a search with a `filter` or without a `query`, read every item under
      the prefix.
    - Unlike `InMemoryStore`, it keeps `created_at` when an item is overwritten, and lists no empty
      namespace. Where that store raises, `$gt`, `$gte`, `$lt` and `$lte` compare two strings as
      strings, and do not match a missing value.

    `tenant_depth` is the number of leading labels of an item's namespace that name a memsvc
    namespace under that of `client`. Labels are percent-encoded. A search with a shorter prefix
    asks each namespace under it that the API key may read. Items that were written with another
    depth are not moved: search the old store and `put` each item.

    `fold` names a field of the value. Its text becomes an ordinary memory, which merges with its
    repeats and fades. Any store reads, replaces and deletes both folded and other items.

    - Values merge only if they have the same namespace and their other fields are equal.
    - `search` looks only at that field, and gives merged values once, under the key that supplied
      the words. A faded value comes shortened, unless it matches the query well.
    - `get` gives the memory that holds the key's value, so perhaps in a repeat's words, but never
      shortened. It does not count as a use: by default a value is evicted after a year without a
      put or a matching query.
    - `put` and `delete` remove only that key's words, and keep no history. A put over a folded
      value takes several writes, and is not atomic.
    - If the text is edited in memsvc, the memory's id becomes the value's key.
    - A value is not folded if that field has no text or over 65,536 characters, if the other fields
      exceed 15 KiB, if the put has a `ttl` or an `index`, or if its namespace and key exceed about
      240 bytes.
    """

    supports_ttl = True

    def __init__(
        self,
        client: Client,
        *,
        index: IndexConfig | None = None,
        ttl: TTLConfig | None = None,
        tenant_depth: int = 0,
        fold: str | None = None,
    ) -> None:
        if not isinstance(client, Client):
            raise InvalidArgument(
                "client: must come from memsvc.open or memsvc.connect, for async graphs too"
            )
        if type(tenant_depth) is not int or tenant_depth < 0:
            raise InvalidArgument("tenant_depth: must be a number of labels, such as 2")
        if fold is not None and not (isinstance(fold, str) and fold):
            raise InvalidArgument('fold: must name the field that holds the text, such as "text"')
        self._client, self._depth, self._fold = client, tenant_depth, fold
        self._fields = fields_of((index or {}).get("fields") or ["$"])
        self.ttl_config = ttl

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        """Run the reads, then the writes, as LangGraph's own stores do. A key's last write wins."""
        ops = list(ops)
        results = [self._read(op) for op in ops]
        puts = {key_of(op.namespace, op.key): op for op in ops if isinstance(op, PutOp)}
        self._write(list(puts.values()))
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

    def _home(self, namespace: Sequence[str]) -> str:
        """Return the memsvc namespace that holds the items of a LangGraph namespace."""
        if not self._depth:
            return self._client.namespace
        return namespace_of(self._client.namespace, *namespace[: self._depth], field="namespace")

    def _homes(self, prefix: Sequence[str]) -> list[str]:
        """Return the memsvc namespaces that may hold items under a prefix.

        A prefix shorter than `tenant_depth` spans every tenant under it that the API key may read.
        """
        home = self._home(prefix)
        if len(prefix) >= self._depth:
            return [home]
        names = self._client.list_namespaces(home)
        return [name for name in names if name.startswith(f"{home}/") or (prefix and name == home)]

    def _write(self, puts: list[PutOp]) -> None:
        homes: dict[str, list[PutOp]] = {}
        for op in puts:
            homes.setdefault(self._home(op.namespace), []).append(op)
        # Every put is checked before the first is written.
        for write in [self._prepare(home, ops) for home, ops in homes.items()]:
            write()

    def _prepare(self, home: str, puts: list[PutOp]) -> Callable[[], None]:
        old = self._find(home, puts)
        entries: list[Entry] = []
        folded: dict[str, Entry] = {}
        deleted: list[str] = []
        for op in puts:
            name = key_of(op.namespace, op.key)
            if op.value is None:
                deleted.append(name)
            elif self._fold and (entry := folded_entry_of(op, self._fold)):
                folded[name] = entry
            else:
                born = old[name].created_at if name in old else None
                entries += entries_of(op, self._fields, born)

        def write() -> None:
            for batch in batches(entries):
                self._client.store(batch, namespace=home)
            for name, entry in folded.items():
                self._fold_in(home, name, entry, old.get(name))
            for name, replaced in old.items():
                if replaced.is_folded and name not in folded:
                    self._unfold(home, replaced)
                if replaced.parts:
                    self._client.forget(metadata=replaced.parts, namespace=home)
            for name in deleted:
                self._client.forget(metadata={"item": name}, namespace=home)

        return write

    def _fold_in(self, home: str, name: str, entry: Entry, old: Stored | None) -> None:
        """Write a folded value, and only then remove the key's old value."""
        [result] = self._client.store(entry, session_id=name, namespace=home).results
        if old is None:
            return
        if not old.is_folded:
            self._client.forget(metadata={"item": name}, namespace=home)
        elif result.id != old.memory.id:
            self._unfold(home, old)
        elif entry.text != old.memory.text:
            # The new text merged into the old one, so remove both and write it again.
            self._unfold(home, old)
            self._client.store(entry, session_id=name, namespace=home)

    def _unfold(self, home: str, item: Stored) -> None:
        """Forget a folded item's sighting, or the whole memory if the item's key is the memory's
        id."""
        only = None if item.key == item.memory.id else item.name
        self._client.forget(item.memory.id, session_id=only, namespace=home)

    def _get(self, op: GetOp) -> Item | None:
        home = self._home(op.namespace)
        found = self._find(home, [op]).get(key_of(op.namespace, op.key))
        if found and found.memory.level > LEVEL_FULL:  # only Get has the original words
            found = replace(found, memory=self._client.get(found.memory.id, namespace=home))
        item = self._item(found, refresh=op.refresh_ttl) if found else None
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
        seen = {each.name for each, _ in ranked}
        rest = ((each, None) for each in passing if each.name not in seen)
        page: Iterator[Hit] = islice(chain(ranked, rest), op.offset, end)
        items = (self._item(each, score, refresh=op.refresh_ttl) for each, score in page)
        return [item for item in items if item]

    def _ranked(
        self, query: str, prefix: tuple[str, ...], among: list[Stored] | None, count: int
    ) -> list[Hit]:
        def recall(home: str, **filters: Any) -> Iterator[tuple[Stored, float]]:
            score, options = 1.0, dict[str, Any](metadata=INDEXED, max_results=depth) | filters
            for memory in self._client.recall(
                query.encode(errors="replace")[: limits.QUERY_BYTES].decode(errors="ignore"),
                tags=tag_of(prefix),
                max_tokens=limits.BUDGET,
                recency_weight=0,
                namespace=home,
                **options,
            ):
                # LangGraph expects falling scores, but a recall is not sorted by relevance alone.
                score = min(score, memory.relevance)
                yield Stored.of(memory), score

        def recalls(home: str) -> Iterator[Iterator[tuple[Stored, float]]]:
            if among is None:
                yield recall(home)
                return
            here = [each for each in among if self._home(each.namespace) == home]
            for run in _runs([each.name for each in here if not each.is_folded]):
                yield recall(home, keys=run)
            # Folded items have no key.
            if ids := {each.memory.id for each in here if each.is_folded}:
                hits = recall(home, metadata=FOLDED, max_results=0)
                yield (hit for hit in hits if hit[0].memory.id in ids)

        depth = min(math.ceil(count / RANKING_STEP) * RANKING_STEP, limits.BUDGET)
        # Read each recall to its end, so that a search of many tenants holds one stream at a time.
        rankings = [list(each) for home in self._homes(prefix) for each in recalls(home)]
        return list(heapq.merge(*rankings, key=lambda hit: -hit[1]))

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
        """Yield the items under a prefix as `InMemoryStore` does: by namespace, each oldest
        first."""
        listed = (
            Stored.of(memory)
            for home in self._homes(prefix)
            for memory in self._list(home, tags=tag_of(prefix))
        )
        # An item that is replaced between two pages is listed twice.
        latest = {each.name: each for each in listed}
        namespaces: dict[tuple[str, ...], list[Stored]] = {}
        for each in sorted(latest.values(), key=lambda each: each.created_at):
            if each.namespace[: len(prefix)] == tuple(prefix):
                namespaces.setdefault(each.namespace, []).append(each)
        yield from chain.from_iterable(namespaces.values())

    def _find(self, home: str, ops: Sequence[GetOp | PutOp | Stored]) -> dict[str, Stored]:
        """Fetch the items that these operations address, and return them by `key_of` name."""
        wanted = {key_of(op.namespace, op.key): op for op in ops}
        keyed = (memory for run in _runs(list(wanted)) for memory in self._list(home, keys=run))
        found = {memory.key: Stored.of(memory) for memory in keyed}
        missing = {name: op for name, op in wanted.items() if name not in found}
        # Look for folded items even without `fold`, which may have been set when they were written.
        if missing and any(self._client.list(metadata=FOLDED, page_size=1, namespace=home)):
            for name, op in missing.items():
                for memory in self._list(home, session_id=name) or self._edited(home, op.key, name):
                    found[name] = Stored(memory, tuple(op.namespace), op.key)
        return found

    def _edited(self, home: str, key: str, name: str) -> list[Memory]:
        """Return the memory of an edited folded item, whose key is its memory id, as a list of 0 or
        1."""
        with suppress(NotFound, InvalidArgument):  # most keys are not memory ids
            memory = self._client.get(key, namespace=home)
            if "folded" in memory.metadata and Stored.of(memory).name == name:
                return [memory]
        return []

    def _list(self, home: str, **filters: Any) -> list[Memory]:
        return list(self._client.list(page_size=limits.PAGE_SIZE, namespace=home, **filters))

    def _item(
        self, stored: Stored, score: float | None = None, *, refresh: bool = False
    ) -> SearchItem | None:
        """Assemble an item with its value. If it was overwritten meanwhile, return the current
        one."""
        home = self._home(stored.namespace)
        while True:
            parts = self._list(home, metadata=stored.parts) if stored.parts else []
            if (value := stored.value(parts)) is not None:
                break
            current = self._find(home, [stored]).get(stored.name)
            if not current:
                return None
            if current.memory.id == stored.memory.id:
                raise FailedPrecondition("parts of a long item were forgotten; put or delete it")
            stored = current
        if refresh and stored.ttl:
            self._prolong(home, [*parts, stored.memory], stored.ttl)
        return SearchItem(
            stored.namespace, stored.key, value, stored.created_at, stored.updated_at, score
        )

    def _prolong(self, home: str, memories: Sequence[Memory], minutes: float) -> None:
        expires_at = expiry(minutes)
        with suppress(NotFound, FailedPrecondition):  # deleted or replaced since the read
            for memory in memories:
                self._client.update(memory.id, expires_at=expires_at, namespace=home)


def _end(op: SearchOp | ListNamespacesOp) -> int:
    if op.offset < 0 or op.limit < 0:
        raise InvalidArgument("offset, limit: must not be negative")
    return min(op.offset + op.limit, sys.maxsize)  # the most that islice takes


def _runs(keys: list[str]) -> list[list[str]]:
    """Split keys into lists small enough for one filter."""
    return [keys[start : start + limits.IDS] for start in range(0, len(keys), limits.IDS)]
