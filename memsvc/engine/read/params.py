"""The validated parameters of a recall or a briefing, and the batching of its reply."""

from collections.abc import Sequence
from dataclasses import dataclass

from memsvc.api import limits, validation
from memsvc.engine import filters
from memsvc.engine.core import Core
from memsvc.index.search import Scope
from memsvc.models.token_counters import ESTIMATE, Counter
from memsvc.text.token_estimate import estimate
from memsvc.v1.memory_pb2 import BriefRequest, RecallRequest

HOPELESS = 4  # a text estimated at over this many times the budget is not counted exactly

# Memories in the second message of a stream. Sending a gRPC message costs as much as building forty
# memories, so this one is large enough for all the rest of a usual reply.
SECOND_BATCH = 128
BATCH_GROWTH = 4
MEMORY_EXTRA_BYTES = 2000  # the most that a memory with its explanation adds to its record's size


@dataclass(frozen=True)
class Budget:
    """The limits on the size of a reply, and the counter that measures its tokens."""

    tokens: int
    overhead: int  # tokens charged for each memory on top of its text
    most: int  # the maximum number of memories
    counter: Counter

    @classmethod
    def of(cls, core: Core, request: RecallRequest | BriefRequest) -> "Budget":
        validation.between("max_tokens", request.max_tokens, 0, limits.BUDGET)
        validation.between("overhead_per_memory", request.overhead_per_memory, 0, limits.BUDGET)
        validation.between("max_results", request.max_results, 0, limits.INT32_MAX)
        return cls(
            request.max_tokens or limits.DEFAULT_BUDGET,
            request.overhead_per_memory,
            request.max_results or limits.BUDGET,
            core.counters.get(request.tokenizer),
        )

    def count(self, text: str, estimated: int = 0) -> int:
        """The text's token count. Pass its default estimate as `estimated` if already known."""
        estimated = estimated or estimate(text)
        if self.counter.name == ESTIMATE or estimated > HOPELESS * self.tokens:
            return estimated
        return max(self.counter.count(text), 1)


@dataclass(frozen=True)
class RecallParams:
    """A RecallRequest with its defaults filled in."""

    text: str
    scope: Scope
    budget: Budget
    recency_weight: float
    min_relevance: float
    min_results: int
    peek: bool

    @classmethod
    def of(cls, core: Core, request: RecallRequest, now: int) -> "RecallParams":
        validation.text("query", request.query, limits.QUERY_BYTES)
        validation.between("recency_weight", request.recency_weight, 0, 1)
        validation.between("min_relevance", request.min_relevance, 0, 1)
        validation.between("min_results", request.min_results, 0, limits.INT32_MAX)
        has_weight = request.HasField("recency_weight")
        return cls(
            request.query,
            filters.recall_scope(request, now),
            Budget.of(core, request),
            request.recency_weight if has_weight else limits.DEFAULT_RECENCY_WEIGHT,
            request.min_relevance,
            request.min_results,
            request.peek,
        )


def batches(sizes: Sequence[int], most: int) -> list[slice]:
    """Split memories of these byte sizes into slices, one for each message of the stream.

    The first slice has up to `most` memories, and later ones grow. There is always a slice, even if
    it is empty, because the last message carries the stats.
    """
    starts, filled = [0], 0
    for at, size in enumerate(sizes):
        filled += size + MEMORY_EXTRA_BYTES
        if at > starts[-1] and (at - starts[-1] >= most or filled > limits.MESSAGE_BYTES):
            starts.append(at)
            filled, most = size + MEMORY_EXTRA_BYTES, max(most * BATCH_GROWTH, SECOND_BATCH)
    return list(map(slice, starts, [*starts[1:], len(sizes)]))
