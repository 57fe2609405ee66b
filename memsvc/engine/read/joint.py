"""A recall over one or more namespaces, with a single order and a single budget.

Ids, links and term weights are valid only within a namespace. So each namespace has its own
pipeline, which offers the memories that it would return alone. The offers' scores are then put on
one scale, and the best are packed into the budget.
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
    """One namespace in a recall, with the pipeline that searches it."""

    view: ReadView
    pipeline: RecallPipeline
    weight: float  # the score of its best memory, as a fraction of the best in any namespace


@dataclass(frozen=True, eq=False)
class Hit:
    """A candidate, with its namespace and a score that is comparable across namespaces."""

    source: Source
    candidate: Candidate
    score: float  # as a fraction of the best score in any namespace
    ranking: Ranking  # the ranking that `candidate.place` indexes; a deeper search makes a new one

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
        # Counts of the offered memories that were left out, by reason.
        self.copies = self.too_weak = self.crowded_out = 0

    @property
    def token_count(self) -> int:
        return sum(map(self._cost, self.taken))

    def take_best(self) -> list[Hit]:
        leader = self.sources[0]
        return self._take([Hit.of(leader, each) for each in leader.pipeline.take_best()])

    def take_rest(self) -> list[Hit]:
        """Choose the memories that best fill the budget left after `take_best`, best first."""
        budget = self.params.budget
        room = budget.tokens - self.token_count
        for pipeline in (each.pipeline for each in self.sources[1:]):
            if not self._repeats_best(pipeline):  # a copy of the best is dropped, so takes no room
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
        """Merge the namespaces' offers into one list, keeping the order within each.

        They are merged by score, or by time if the query asks only for the newest memories.
        """
        if not any(wants_newest_only(each.pipeline.ranking) for each in self.sources):
            return list(heapq.merge(*offers, key=lambda each: -each.score))
        merged = heapq.merge(*offers, key=lambda each: -each.candidate.sighted)
        places = enumerate(merged, len(self.taken))
        return [replace(each, score=math.exp(-place)) for place, each in places]

    def _without_copies(self, hits: list[Hit]) -> list[Hit]:
        """Drop each hit that is a copy of an earlier hit from another namespace.

        A memory that is in a conflict, or was corrected, never counts as a copy.
        """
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
        """Drop the hits below `min_relevance`, except the first `min_results` of the recall.

        Each pipeline has let its own `min_results` through, which together may be too many.
        """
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
