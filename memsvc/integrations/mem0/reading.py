"""The items of one owner that pass a filter: listed, or ranked for a query."""

from collections.abc import Iterator
from typing import Any

from memsvc.api import limits
from memsvc.client import Client
from memsvc.errors import NotFound
from memsvc.integrations.mem0 import ids, items
from memsvc.integrations.mem0.filters import Filter
from memsvc.v1.memory_pb2 import Memory
from memsvc.v1.record_pb2 import LEVEL_FULL

GROWTH = 8  # the factor by which a recall grows while too few results pass the filter


class Reader:
    """Reads the namespace of one owner."""

    def __init__(self, client: Client, collection: ids.Collection, owner: str) -> None:
        self._client, self._owner = client, owner
        self._namespace = collection.namespace(owner)

    def get(self, id: str) -> Memory | None:
        """Return a memory by id, or `None` if it is deleted or replaced."""
        try:
            memory = self._client.get(id, namespace=self._namespace)
        except NotFound:
            return None
        return None if memory.replaced_by else memory

    def unsaid(self, turn: Memory, text: str | None) -> list[str]:
        """Return the ids of a turn's statements that its new `text` lacks, except edited
        statements."""
        if text is None or text == items.text_of(turn) or not items.is_inferred(turn):
            return []
        reached = self._client.forget(turn.id, dry_run=True, namespace=self._namespace).matches
        others = filter(None, (self.get(each.id) for each in reached))
        statements = (each for each in others if each.captured and turn.id in each.turn_ids)
        return [each.id for each in statements if items.text_of(each) not in text]

    def listed(self, wanted: Filter, most: int) -> Iterator[dict[str, Any]]:
        """Yield the items that pass the filter, oldest first. `most` only sets the page size."""
        memories = self._client.list(
            metadata=self._pairs(wanted),
            page_size=min(most, limits.PAGE_SIZE),
            namespace=self._namespace,
        )
        return filter(None, (self._item(each, wanted) for each in memories))

    def ranked(
        self, query: str, wanted: Filter, most: int, threshold: float
    ) -> list[dict[str, Any]]:
        """Return the best `most` items that pass the filter, repeating longer recalls as needed.

        A Mem0 item cannot be marked as outdated, so an inferred one is left out if a result
        outdates it.
        """
        found: list[dict[str, Any]] = []
        seen: set[str] = set()
        passed: set[str] = set()
        skipped: list[str] = []  # ids to exclude, once a recall has filled the largest token budget
        pairs, length, score = self._pairs(wanted), most, 1.0
        while True:
            recall = self._client.recall(
                query,
                metadata=pairs,
                max_tokens=limits.BUDGET,
                max_results=min(length, limits.INT32_MAX),
                min_relevance=threshold,
                exclude_ids=skipped,
                namespace=self._namespace,
            )
            for memory in recall:
                item = None if memory.id in seen else self._item(memory, wanted)
                seen.add(memory.id)
                if item is None:
                    continue
                passed.add(memory.id)
                if items.is_inferred(memory):
                    # A recall lists the newer memory first.
                    if passed.intersection(memory.outdated_by):
                        continue
                    if memory.shortened:  # a turn, without its outdated or edited statements
                        item["memory"] = memory.text
                # Mem0 expects falling scores, but a recall is not sorted by relevance alone.
                item["score"] = score = min(score, memory.relevance)
                found.append(item)
            stats = recall.stats
            if len(found) >= most or (stats.returned < length and not stats.did_not_fit):
                return found[:most]
            if not stats.did_not_fit:
                length *= GROWTH
            elif len(skipped) < len(seen) <= limits.IDS:
                skipped = list(seen)
            elif len(seen) == len(skipped):
                return found
            else:
                raise ValueError(
                    f"top_k: too few of the best {len(seen):,} memories pass, and a search reads "
                    "no further; lower it, raise threshold, or use get_all"
                )

    def _pairs(self, wanted: Filter) -> dict[str, str]:
        """Return the part of the filter that memsvc can apply itself, as metadata pairs."""
        pairs = ids.marks_of(wanted.ids)
        for name, value in wanted.equalities.items():
            inexact = self._client.list(
                metadata=items.inexact(name), page_size=1, namespace=self._namespace
            )
            if next(inexact, None) is None:
                pairs |= items.encoded({name: value})
        return pairs

    def _item(self, memory: Memory, wanted: Filter) -> dict[str, Any] | None:
        whole = self._whole(memory)
        if whole is None or not wanted.passes(payload := items.payload_of(whole)):
            return None
        return items.item_of(ids.Address(self._owner, memory.id).memory_id, payload)

    def _whole(self, memory: Memory) -> Memory | None:
        """Return the memory with its full text, fetching it if it is faded, cut or has extra
        wordings."""
        may_differ = memory.shortened or memory.level != LEVEL_FULL or memory.text.endswith("]")
        return self.get(memory.id) if may_differ else memory
