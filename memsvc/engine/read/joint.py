"""One recall over one or more namespaces: one order, and one budget.

Ids, links and term weights hold only within a namespace. So each has a pipeline of its own, which
offers what it would send by itself. The offers are then put on one scale and packed together.
"""

import heapq
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from memsvc.api.context import CallContext
from memsvc.engine.core import Core
from memsvc.engine.read.params import RecallParams
from memsvc.engine.read.pipeline import RecallPipeline
from memsvc.engine.txn.read_view import ReadView
from memsvc.ranking import turns
from memsvc.ranking.ordering import Candidate, are_copies
from memsvc.ranking.packing import pack
from memsvc.ranking.ranking import Ranking
from memsvc.ranking.scales import wants_newest_only, weights
from memsvc.text.content_hash import wording_hash


@dataclass(eq=False)
class Source:
    """One namespace of a recall."""

    view: ReadView
    pipeline: RecallPipeline
    weight: float  # the score of its best memory, where the best of all has 1


@dataclass(frozen=True, eq=False)
class Hit:
    source: Source
    candidate: Candidate
    score: float  # where the best of all has 1
    ranking: Ranking  # in which it has its place; a deeper search makes another

    @classmethod
    def of(cls, source: Source, candidate: Candidate) -> "Hit":
        score = source.weight * source.pipeline.relative_score(candidate)
        return cls(source, candidate, score, source.pipeline.ranking)


class JointRecall:
    def __init__(
        self, core: Core, views: Sequence[ReadView], params: RecallParams, call: CallContext
    ) -> None:
        self.params = params
        pipelines = [RecallPipeline(core, view, params, call) for view in views]
        sources = map(Source, views, pipelines, weights([each.ranking for each in pipelines]))
        self.sources = sorted(sources, key=lambda each: -each.weight)
        self.taken: list[Hit] = []
        # Of what the pipelines offered, so many were left out:
        self.copies = self.too_weak = self.crowded_out = 0

    @property
    def token_count(self) -> int:
        return sum(map(self._cost, self.taken))

    def take_best(self) -> list[Hit]:
        leader = self.sources[0]
        return self._take([Hit.of(leader, each) for each in leader.pipeline.take_best()])

    def take_rest(self) -> list[Hit]:
        """The most valuable of the others that fit, best first."""
        budget = self.params.budget
        room = budget.tokens - self.token_count
        for pipeline in (each.pipeline for each in self.sources[1:]):
            if not self._repeats_best(pipeline):  # if it does, that copy will take no room
                pipeline.room = room
        offers = [[Hit.of(s, each) for each in s.pipeline.take_rest()] for s in self.sources]
        if len(offers) == 1:
            return self._take(offers[0])
        hits = self._relevant(self._without_copies(self._merged(offers)))
        values = np.array([each.score for each in hits])
        costs = np.array(list(map(self._cost, hits)), np.int64)
        chosen = [hits[at] for at in pack(values, costs, room, budget.most - len(self.taken))]
        chosen = self._with_corrections(chosen)
        self.crowded_out = len(hits) - len(chosen)
        return self._take(chosen)

    def _repeats_best(self, pipeline: RecallPipeline) -> bool:
        own = pipeline.candidates.read(pipeline.candidates.order[:1])
        return any(are_copies(a.candidate.record, b.record) for a in self.taken for b in own)

    def _merged(self, offers: list[list[Hit]]) -> list[Hit]:
        """Best first. Each namespace keeps its own order."""
        if not any(wants_newest_only(each.pipeline.ranking) for each in self.sources):
            return list(heapq.merge(*offers, key=lambda each: -each.score))
        merged = heapq.merge(*offers, key=lambda each: -each.candidate.sighted)
        places = enumerate(merged, len(self.taken))
        return [replace(each, score=math.exp(-place)) for place, each in places]

    def _without_copies(self, hits: list[Hit]) -> list[Hit]:
        """A memory that is in dispute in its namespace is no copy of one in another."""
        said: dict[tuple[bytes, str], list[Hit]] = {}
        kept = []
        for hit in [*self.taken, *hits]:
            candidate, record = hit.candidate, hit.candidate.record
            if not (candidate.conflicts or candidate.rejected_by):
                alike = said.setdefault((wording_hash(record.wordings[0]), candidate.brackets), [])
                elsewhere = (each for each in alike if each.source is not hit.source)
                if any(are_copies(each.candidate.record, record) for each in elsewhere):
                    self.copies += 1
                    continue
                alike.append(hit)
            kept.append(hit)
        return kept[len(self.taken) :]

    def _relevant(self, hits: list[Hit]) -> list[Hit]:
        """Each pipeline let `min_results` memories pass the floor. So many may pass in all."""
        least, excused = self.params.min_relevance, self.params.min_results - len(self.taken)
        kept = [
            hit for at, hit in enumerate(hits) if at < excused or hit.candidate.relevance >= least
        ]
        self.too_weak = len(hits) - len(kept)
        return kept

    def _with_corrections(self, chosen: list[Hit]) -> list[Hit]:
        kept: set[Candidate] = set()
        for source in self.sources:
            own, sent = (candidates_of(source, hits) for hits in (chosen, self.taken))
            kept.update(turns.with_corrections(own, sent))
        return [each for each in chosen if each.candidate in kept]

    def _cost(self, hit: Hit) -> int:
        return hit.candidate.tokens + self.params.budget.overhead

    def _take(self, hits: list[Hit]) -> list[Hit]:
        self.taken += hits
        return hits


def candidates_of(source: Source, hits: Sequence[Hit]) -> list[Candidate]:
    return [each.candidate for each in hits if each.source is source]
