"""A validated RecallRequest, with its defaults filled in."""

from dataclasses import dataclass

from memsvc.api import limits, validation
from memsvc.engine import filters
from memsvc.engine.core import Core
from memsvc.engine.read.budget import Budget
from memsvc.index.search import Scope
from memsvc.v1.memory_pb2 import RecallRequest


@dataclass(frozen=True)
class RecallParams:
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
