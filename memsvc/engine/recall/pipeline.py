"""The steps of one recall: search and rank, take the best memory, then fill the budget."""

import math
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from memsvc.api import records
from memsvc.api.context import CallContext
from memsvc.engine.core import Core
from memsvc.engine.recall import loader
from memsvc.engine.recall.loader import LoadedRecord
from memsvc.engine.txn.read_view import ReadView
from memsvc.index.search import Scope
from memsvc.models.token_counters import ESTIMATE, Counter
from memsvc.recall import passages
from memsvc.recall.ordering import Candidate, age, distinct, later_first, standing
from memsvc.recall.packing import FULL, pack, shortlist
from memsvc.recall.query import Query
from memsvc.recall.ranking import Ranking, rank
from memsvc.recall.relevance import CLEAR, FLOOR
from memsvc.scheduling import in_turn
from memsvc.text.analyzer import terms
from memsvc.text.sentences import Span

DEPTH = 50  # seeds of each kind; at the default budget, more find hardly any more evidence
TOKENS_A_SEED = 40  # larger budgets search deeper
GROWTH = 4  # of the shortlist and then the depth, while there is too little to fill the budget

LINKS_FOLLOWED = 8  # from a candidate, one after another
UNRANKED = -math.inf  # the score of a memory that search missed

AMONG_BEST = 3  # these are cut if they are too long; others are passed over
LONGEST_PASSAGE = 400  # tokens: past the window that matched, a long text is no better than others
SHORTEST_FILLER = 16
MOST_FILLERS = 5  # choosing a passage may take the model


@dataclass(frozen=True)
class RecallParams:
    """A validated RecallRequest, with its defaults filled in."""

    text: str
    scope: Scope
    budget: int
    overhead: int
    most: int
    counter: Counter
    recency_weight: float
    min_relevance: float


class RecallPipeline:
    def __init__(self, core: Core, view: ReadView, params: RecallParams, call: CallContext) -> None:
        self._core, self._view, self.params, self._call = core, view, params, call
        self.loaded: dict[str, LoadedRecord] = {}
        self.turn = nullcontext if core.storage.is_remote else in_turn
        self.room = params.budget
        self.taken: list[Candidate] = []
        self.repeats = 0  # candidates that say what a taken one says
        self.folded = 0  # candidates that say what any better one says
        with call.stage("embed"):
            embedding = loader.query_embedding(core, view.namespace, params.text)
        as_of = params.scope.as_of
        self._query = Query.of(params.text, embedding, view.now if as_of is None else as_of)
        self._depth = max(DEPTH, min(params.budget // TOKENS_A_SEED, params.most))
        self.ranking = self._rank()
        self._top = float(self.ranking.score[self.ranking.order].max(initial=-math.inf))

    def relative_score(self, candidate: Candidate) -> float:
        """How likely it is to hold the answer, where the best memory has 1."""
        return math.exp(candidate.score - self._top)

    def take_best(self) -> list[Candidate]:
        """The best memory, whole or cut, unless not even a sentence of it fits."""
        order = self.ranking.order
        for best in distinct(self._read(order[:1]), self.ranking.pool.vectors)[:1]:
            if best.relevance >= FLOOR:
                best = self._in_original_words(best, self.room)
            if self._cost(best) > self.room:
                next_best = order[1 : min(AMONG_BEST, self.params.most)]
                runners_up = self.ranking.pool.tokens[next_best] + self.params.overhead
                spared = int(runners_up[runners_up < self.room].sum())
                best = self._cut(best, max(self.room - spared, self.room // AMONG_BEST))
            if self._cost(best) <= self.room:
                return self._take([best])
        return []

    def take_rest(self) -> list[Candidate]:
        """The most valuable of the others that fit, best first."""
        sent = {each.id for each in self.taken}
        facts = self._facts()
        self.folded = sum(each.repeats for each in facts)
        others = [each for each in facts if each.id not in sent]
        room = self.room
        for at, each in enumerate(others[: self.params.most]):
            if each.relevance >= CLEAR:
                others[at] = self._in_original_words(each, room)
                room -= self._cost(others[at])
        for at, each in enumerate(others[: AMONG_BEST - 1]):
            if self._cost(each) > self.room and self._is_worth_cutting(each):
                others[at] = self._cut(each, self.room // AMONG_BEST)

        values = np.exp(np.array([each.score for each in others]) - self._top)
        costs = np.array([each.tokens for each in others], np.int64) + self.params.overhead
        chosen = pack(values, costs, self.room, self.params.most - len(self.taken))
        rest = self._take([others[at] for at in chosen])
        left_out = [others[at] for at in sorted(set(range(len(others))) - set(chosen))]
        if fillers := self._take_fillers(left_out[:MOST_FILLERS]):
            rest = later_first(rest + fillers)
        self.repeats = sum(each.repeats for each in [*rest, *(f for f in facts if f.id in sent)])
        return rest

    def _rank(self) -> Ranking:
        params, query, depth = self.params, self._query, self._depth
        with self._call.stage("search"):
            pool = self._view.search.pool(query.probe(depth), params.scope)
        with self.turn(), self._call.stage("rescore"):
            bits = partial(loader.token_bits, self._core, self._view, pool)
            return rank(query, pool, depth, bits, params.recency_weight, params.min_relevance)

    def _facts(self) -> list[Candidate]:
        """Enough distinct candidates to fill the budget, if there are as many, best first."""
        params, reach = self.params, 1
        while True:
            pool, order = self.ranking.pool, self.ranking.order
            costs = pool.tokens[order] + params.overhead
            listed = shortlist(costs, params.budget, params.most, reach)
            read = self._read(order[listed])
            if self.taken:  # what has been sent stands for its repeats, however they now rank
                read.sort(key=lambda each: each.id != self.taken[0].id)
            facts = distinct(read, pool.vectors)
            fitting = [cost for cost in map(self._cost, facts) if cost <= params.budget]
            if len(fitting) >= params.most or sum(fitting) >= params.budget:
                return facts
            if len(shortlist(costs, params.budget, params.most, reach * GROWTH)) > len(listed):
                reach *= GROWTH
                self._call.check()
                continue
            has_more = len(pool.ids) >= self._depth and len(order) >= self._depth // 2
            if not has_more or sum(map(self._cost, facts)) >= params.budget:
                return facts
            self._depth *= GROWTH
            self.ranking = self._rank()

    def _read(self, places: NDArray[np.intp]) -> list[Candidate]:
        """These candidates, with the memories that overrule or cover them, best first."""
        fresh = self._candidates(places)
        found = {each.id: each for each in fresh}
        for _ in range(LINKS_FOLLOWED):
            wanted = {
                other: each for each in fresh for other in (*each.conflicts, *each.covered_by)
            }
            if not (wanted := {other: by for other, by in wanted.items() if other not in found}):
                break
            fresh = [
                each
                for each in self._linked(wanted)
                if any(
                    each.id in by.covered_by or (each.id in by.conflicts and age(each) > age(by))
                    for by in fresh
                )
            ]
            found |= {each.id: each for each in fresh}
        return sorted(found.values(), key=standing, reverse=True)

    def _linked(self, wanted: Mapping[str, Candidate]) -> list[Candidate]:
        """Those within the filters, even if search missed them or they are under the floor."""
        pool, numbers = self.ranking.pool, set(map(records.id_number, wanted))
        places = np.isin(pool.ids, list(numbers)).nonzero()[0]
        found = self._candidates(places)
        if missed := numbers.difference(pool.ids[places].tolist()):
            ids = self._view.search.select(replace(self.params.scope, only_ids=list(missed)))
            for record in self._view.records(map(records.id_text, ids)).values():
                by, loaded = wanted[record.id], loader.of(record)
                has_as_much = self._exact_terms(by.text) <= self._exact_terms(loaded.text)
                columns = records.last_occurred(record), UNRANKED, 0, by.as_written * has_as_much
                found += self._candidate(loaded, by.place, *columns)
        return found

    def _exact_terms(self, text: str) -> set[str]:
        """The numbers and identifiers of the query that a text has."""
        return {term for term in terms(text) if not term.isalpha()}.intersection(self._query.terms)

    def _candidates(self, places: NDArray[np.intp]) -> list[Candidate]:
        ranking = self.ranking
        found = []
        for loaded, *columns in zip(
            loader.loaded(self._core, self._view, ranking.pool, places),
            places.tolist(),
            ranking.pool.last[places].tolist(),
            ranking.score[places].tolist(),
            ranking.relevance[places].tolist(),
            ranking.as_written[places].tolist(),
            strict=True,
        ):
            found += self._candidate(loaded, *columns)
        return found

    def _candidate(
        self,
        loaded: LoadedRecord | None,
        place: int,
        sighted: int,
        score: float,
        relevance: float,
        as_written: float,
    ) -> list[Candidate]:
        """None or one."""
        as_of = self.params.scope.as_of
        if loaded and as_of is not None and sighted > as_of:
            loaded = loader.as_it_was(loaded, as_of)
            sighted = records.last_occurred(loaded.record) if loaded else sighted
        if loaded is None:
            return []
        self.loaded[loaded.id] = loaded
        is_ranked = score != UNRANKED and relevance >= self.params.min_relevance
        return [
            Candidate(
                place,
                loaded.id,
                loaded.text,
                loaded.record,
                loaded.conflicts,
                loaded.covered_by,
                sighted,
                self._tokens(loaded),
                score,
                relevance,
                as_written,
                is_ranked,
            )
        ]

    def _in_original_words(self, candidate: Candidate, room: int) -> Candidate:
        """A decayed memory as it was written, if that is kept and fits."""
        restored = self.loaded[candidate.id].restored()
        if restored is None or (tokens := self._tokens(restored)) + self.params.overhead > room:
            return candidate
        self.loaded[candidate.id] = restored
        return replace(candidate, text=restored.text, tokens=tokens)

    def _tokens(self, loaded: LoadedRecord) -> int:
        counter = self.params.counter
        return loaded.tokens if counter.name == ESTIMATE else max(counter.count(loaded.text), 1)

    def _cost(self, candidate: Candidate) -> int:
        return candidate.tokens + self.params.overhead

    def _take(self, chosen: list[Candidate]) -> list[Candidate]:
        self.room -= sum(map(self._cost, chosen))
        self.taken += chosen
        return chosen

    def _is_worth_cutting(self, candidate: Candidate) -> bool:
        has_room = self.room > self.params.overhead and len(self.taken) < self.params.most
        return has_room and candidate.relevance >= FLOOR and not candidate.shortened

    def _take_fillers(self, left_out: Sequence[Candidate]) -> list[Candidate]:
        """Passages of the best memories that were left out, while there is a real gap."""
        fillers: list[Candidate] = []
        for candidate in left_out:
            if self.room < max(SHORTEST_FILLER, (1 - FULL) * self.params.budget):
                break
            if self._is_worth_cutting(candidate):
                passage = self._cut(candidate, self.room)
                fillers += self._take([passage] if self._cost(passage) <= self.room else [])
        return fillers

    def _cut(self, candidate: Candidate, aim: int) -> Candidate:
        """Its best passage, which passes `aim` only if one sentence does."""
        text, pool, embedder = candidate.text, self.ranking.pool, self._core.embedder
        spans = passages.sentences(text)
        if len(spans) < 2:
            return candidate

        def window() -> Span:
            windows = embedder.windows(text)
            return windows[min(pool.windows[candidate.place], len(windows) - 1)]

        def cosines(texts: list[str]) -> list[float]:
            vector = self._query.embedding.vectors[0]
            return [float(embedder.embed_query(each).vectors[0] @ vector) for each in texts]

        idf = dict(zip(self._query.terms, pool.idf.tolist(), strict=True))
        at = passages.best_sentence(text, spans, idf, window, cosines)
        count = self.params.counter.count
        aim = min(aim - self.params.overhead, LONGEST_PASSAGE)
        cut = passages.passage(text, spans, at, count, aim)
        return replace(candidate, text=cut, tokens=max(count(cut), 1), shortened=True)
