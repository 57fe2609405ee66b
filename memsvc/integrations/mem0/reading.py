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

GROWTH = 8  # of a recall's length, while too few of its memories pass the filter


class Reader:
    """Reads the namespace of one owner."""

    def __init__(self, client: Client, collection: ids.Collection, owner: str) -> None:
        self._client, self._owner = client, owner
        self._namespace = collection.namespace(owner)

    def get(self, id: str) -> Memory | None:
        """`None` if it is gone, or another memory has replaced it."""
        try:
            memory = self._client.get(id, namespace=self._namespace)
        except NotFound:
            return None
        return None if memory.replaced_by else memory

    def unsaid(self, turn: Memory, text: str | None) -> list[str]:
        """The ids of a turn's statements that a new text for it lacks. Edited ones stand alone."""
        if text is None or text == items.text_of(turn) or not items.is_inferred(turn):
            return []
        reached = self._client.forget(turn.id, dry_run=True, namespace=self._namespace).matches
        others = filter(None, (self.get(each.id) for each in reached))
        statements = (each for each in others if each.captured and turn.id in each.turn_ids)
        return [each.id for each in statements if items.text_of(each) not in text]

    def listed(self, wanted: Filter, most: int) -> Iterator[dict[str, Any]]:
        """Oldest first. `most` is how many the caller is likely to read."""
        memories = self._client.list(
            metadata=self._pairs(wanted),
            page_size=min(most, limits.PAGE_SIZE),
            namespace=self._namespace,
        )
        return filter(None, (self._item(each, wanted) for each in memories))

    def ranked(
        self, query: str, wanted: Filter, most: int, threshold: float
    ) -> list[dict[str, Any]]:
        """The best that pass. It recalls further until it has `most`, or has seen all.

        An item cannot say that it is outdated, so an inferred one gives way to the later word.
        """
        found: list[dict[str, Any]] = []
        seen: set[str] = set()
        passed: set[str] = set()
        skipped: list[str] = []  # those of the recalls that filled the largest token budget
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
                    if passed.intersection(memory.outdated_by):  # which a recall puts first
                        continue
                    if memory.shortened:  # a turn, without its outdated or edited statements
                        item["memory"] = memory.text
                # The ranking knows more than the relevance, but scores must fall.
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
        """Metadata that every memory which passes has, so that memsvc sends few others."""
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
        """In its own words: not faded, cut, or followed by its repeats in brackets."""
        may_differ = memory.shortened or memory.level != LEVEL_FULL or memory.text.endswith("]")
        return self.get(memory.id) if may_differ else memory
