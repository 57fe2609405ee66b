"""The steps of one recall: search and rank, take the best memory, then fill the budget."""

import copy
import math
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import partial

import numpy as np

from memsvc.api import records
from memsvc.api.context import CallContext
from memsvc.decay import levels
from memsvc.engine.core import Core
from memsvc.engine.read import loader, nicknames
from memsvc.engine.read.candidates import Candidates
from memsvc.engine.read.cutter import Cutter
from memsvc.engine.read.params import RecallParams
from memsvc.engine.read.query_embeddings import QueryEmbeddings
from memsvc.engine.txn.read_view import ReadView
from memsvc.index.search import CandidatePool
from memsvc.ranking import turns
from memsvc.ranking.brackets import bracketed, probable_texts
from memsvc.ranking.ordering import Candidate, distinct, later_first
from memsvc.ranking.packing import FULL, pack, shortlist
from memsvc.ranking.prompts import parts_of
from memsvc.ranking.query import Query
from memsvc.ranking.ranking import Ranking, fused, rank
from memsvc.ranking.relevance import FLOOR, USED
from memsvc.scheduling import in_turn

# Results to fetch by vector, and again by BM25. At the default budget, more would find hardly any
# more answers.
DEPTH = 50
TOKENS_A_SEED = 40  # a large budget fetches one result for each this many tokens
# If the candidates cannot fill the budget, the shortlist and then the search depth grow by this
# factor.
GROWTH = 4

MINOR = 0.02  # the relative score under which a memory is unlikely to hold the answer

AMONG_BEST = 3  # the top 3 memories are cut to a passage if too long; others are skipped
SHORTEST_FILLER = 16
MOST_FILLERS = 5  # passages tried for leftover tokens; each may need the embedding model


class RecallPipeline:
    """One namespace's part of a recall. It ranks on creation; call `take_best`, `take_rest`."""

    def __init__(self, core: Core, view: ReadView, params: RecallParams, call: CallContext) -> None:
        self._core, self._view, self.params, self._call = core, view, params, call
        self._budget = params.budget
        self._turn = nullcontext if core.storage.is_remote else in_turn
        self.room = params.budget.tokens
        self.taken: list[Candidate] = []
        self.repeats = 0  # candidates dropped as repeats of a memory that was taken
        self.did_not_fit = 0  # candidates that the budget kept out
        # This comes first, since a new store's index has no dimension until the embedder is loaded.
        self._embed = QueryEmbeddings(core, view.namespace)
        self._parts = parts_of(params.text, view.search.holders)
        self._embed.expect(part.text for part in self._parts[1:])
        self._depth = max(DEPTH, min(self.room // TOKENS_A_SEED, params.budget.most))
        self._rank()

    @property
    def ranking(self) -> Ranking:
        return self.candidates.ranking

    @property
    def _cutter(self) -> Cutter:
        return Cutter(self._core, self._view, self._budget, self.ranking)

    def relative_score(self, candidate: Candidate) -> float:
        """The candidate's likelihood of holding the answer, as a fraction of the best one's."""
        return math.exp(candidate.score - self._top)

    def take_best(self) -> list[Candidate]:
        """Choose the top memory, cut if need be. Returns [] if not even a sentence of it fits."""
        order = self.candidates.order
        for best in self._distinct(self.candidates.read(order[:1]))[:1]:
            if best.relevance >= FLOOR:
                best = self._in_original_words(best, self.room)
            if size := self._snippet_size(best):
                snippet = self._cutter.snippet(best, size)
                best = snippet if self._cost(snippet) <= self.room else best
            if self._cost(best) > self.room:
                next_best = order[1 : min(AMONG_BEST, self._budget.most)]
                runners_up = self.ranking.tokens[next_best] + self._budget.overhead
                spared = int(runners_up[runners_up < self.room].sum())
                best = self._cut(best, max(self.room - spared, self.room // AMONG_BEST))
            if self._cost(best) <= self.room:
                return self._take([best])
        return []

    def take_rest(self) -> list[Candidate]:
        """Choose the memories that best fill the budget left after `take_best`, best first."""
        sent = {each.id for each in self.taken}
        # Concurrent recalls take turns at this step. The later steps may embed passages, which can
        # run in parallel.
        with self._turn():
            facts, unread = self._facts()
        others = [each for each in facts if each.id not in sent]
        room = self.room
        for at, each in enumerate(others[: self._budget.most]):
            if each.relevance >= USED:
                others[at] = self._in_original_words(each, room)
                room -= self._cost(others[at])
        for at, each in enumerate(others[: AMONG_BEST - 1]):
            if self._cost(each) > self.room and self._is_worth_cutting(each):
                others[at] = self._cut(each, self.room // AMONG_BEST)

        chosen = self._packed(others)
        rest = self._take(turns.with_corrections([others[at] for at in chosen], self.taken))
        left_out = [others[at] for at in sorted(set(range(len(others))) - set(chosen))]
        if fillers := self._take_fillers(left_out[:MOST_FILLERS]):
            rest = later_first(rest + fillers)
        self.repeats = sum(each.repeats for each in [*rest, *(f for f in facts if f.id in sent)])
        self.did_not_fit = len(others) - len(rest) + unread
        return rest

    def _packed(self, others: list[Candidate]) -> list[int]:
        """The indices of the candidates in `others` that best fill the remaining budget.

        A long turn that is chosen is replaced in `others` by its snippet.
        """
        values = np.exp(np.array([each.score for each in others]) - self._top)
        most = self._budget.most - len(self.taken)
        uncut = {at: size for at, each in enumerate(others) if (size := self._snippet_size(each))}
        while True:
            tokens = np.array([uncut.get(at, each.tokens) for at, each in enumerate(others)], int)
            chosen = pack(values, tokens + self._budget.overhead, self.room, most)
            if uncut.keys().isdisjoint(chosen):
                return chosen
            for at in uncut.keys() & chosen:
                others[at] = self._cutter.snippet(others[at], uncut.pop(at))

    def _snippet_size(self, candidate: Candidate) -> int:
        """The token size to cut the candidate to, or 0 if it should be sent whole."""
        size = int(self.candidates.snippet_sizes[candidate.place])
        if not 0 < size < candidate.tokens:
            return 0
        was_found = self.ranking.ids[candidate.place] == records.id_number(candidate.id)
        is_plain = not (candidate.brackets or candidate.conflicts or candidate.shortened)
        return size if was_found and is_plain and records.is_talk(candidate.record) else 0

    def _rank(self) -> None:
        """Search to the current depth, and set the candidates and their top score."""
        rankings = [
            self._rank_for(part.text, is_part=part.text != self.params.text) for part in self._parts
        ]
        ranking = fused(rankings, [part.weight for part in self._parts])
        self.candidates = Candidates(self._core, self._view, self.params, ranking, self._rank_for)
        self._top = float(ranking.score[self.candidates.order].max(initial=-math.inf))

    def _search(self, text: str, is_part: bool) -> tuple[Query, CandidatePool]:
        scope = self.params.scope
        with self._call.stage("embed"):
            now = self._view.now if scope.as_of is None else scope.as_of
            query = Query.of(text, self._embed, now, is_part=is_part)
        with self._call.stage("search"):
            return query, self._view.search.pool(query.probe(self._depth), scope)

    def _rank_for(self, text: str, *, is_part: bool = False) -> Ranking:
        query, pool = self._search(text, is_part)
        if (renamed := nicknames.with_sources(text, query, pool, self._view)) != text:
            query, pool = self._search(renamed, is_part)
        with self._turn(), self._call.stage("rescore"):
            bits = partial(loader.token_bits, self._core, self._view, pool)
            intents = self._core.intents
            return rank(query, pool, self._depth, bits, intents, self.params.recency_weight)

    def _facts(self) -> tuple[list[Candidate], int]:
        """Enough distinct candidates to fill the budget, best first, and how many were not read.

        Reads more of the ranking, and then searches deeper, until there are enough or no more.
        """
        budget, reach = self._budget, 1
        while True:
            ranking, order = self.ranking, self.candidates.order
            sizes = self.candidates.snippet_sizes[order]
            costs = np.where(sizes, sizes, ranking.tokens[order]) + budget.overhead
            listed = shortlist(costs, budget.tokens, budget.most, reach)
            read = self.candidates.read(order[listed], companions=True)
            unread = len(set(order.tolist()) - {each.place for each in read})
            if self.taken:  # keep the memory already sent first, so its repeats fold into it
                sent = self.taken[0]
                read = [each for each in read if not turns.is_within(each, sent)]
                read.sort(key=lambda each: each.id != sent.id)
            facts = self._distinct(read)
            fitting = [cost for cost in map(self._cost, facts) if cost <= budget.tokens]
            if len(fitting) >= budget.most or sum(fitting) >= budget.tokens:
                return facts, unread
            if len(shortlist(costs, budget.tokens, budget.most, reach * GROWTH)) > len(listed):
                reach *= GROWTH
                self._call.check()
                continue
            has_more = len(ranking.ids) >= self._depth and len(order) >= self._depth // 2
            if not has_more or sum(map(self._cost, facts)) >= budget.tokens:
                return facts, unread
            self._depth *= GROWTH
            self._rank()

    def _distinct(self, read: Sequence[Candidate]) -> list[Candidate]:
        """Fold repeats into one candidate each, and add their probable wordings in brackets."""
        facts = turns.arranged(distinct(read, self.ranking.vectors), read)
        facts = turns.with_corrections(facts, self.taken)
        for each in facts:
            if (each.folded or len(each.record.wordings) > 1) and (texts := self._probable(each)):
                each.brackets = bracketed(texts)
            if each.brackets or each.shortened:
                each.tokens = self._budget.count(each.text + each.brackets)
        return facts

    def _probable(self, candidate: Candidate) -> list[str]:
        idf, nearest = (
            self.ranking.asked[candidate.place].idf,
            self.ranking.windows[candidate.place],
        )
        is_minor = candidate.relevance < USED and self.relative_score(candidate) < MINOR
        return probable_texts(
            candidate.record, candidate.folded, idf, int(nearest), is_minor=is_minor
        )

    def _in_original_words(self, candidate: Candidate, room: int) -> Candidate:
        """A faded candidate with its original text, if that is kept and fits in `room` tokens.

        Any other candidate is returned unchanged.
        """
        if candidate.shortened or not levels.can_restore(candidate.record):
            return candidate
        levels.restore(record := copy.copy(candidate.record))
        text = records.text_of(record)
        tokens = self._budget.count(text + candidate.brackets)
        if tokens + self._budget.overhead > room:
            return candidate
        return replace(candidate, record=record, text=text, tokens=tokens)

    def _cost(self, candidate: Candidate) -> int:
        return candidate.tokens + self._budget.overhead

    def _take(self, chosen: list[Candidate]) -> list[Candidate]:
        self.room -= sum(map(self._cost, chosen))
        self.taken += chosen
        return chosen

    def _is_worth_cutting(self, candidate: Candidate) -> bool:
        has_room = self.room > self._budget.overhead and len(self.taken) < self._budget.most
        return has_room and candidate.relevance >= FLOOR and not candidate.shortened

    def _take_fillers(self, left_out: Sequence[Candidate]) -> list[Candidate]:
        """Fill a sizeable unused part of the budget with passages of memories that did not fit."""
        fillers: list[Candidate] = []
        for candidate in left_out:
            if self.room < max(SHORTEST_FILLER, (1 - FULL) * self._budget.tokens):
                break
            if self._is_worth_cutting(candidate) and not candidate.rejected_by:
                passage = self._cut(candidate, self.room)
                fillers += self._take([passage] if self._cost(passage) <= self.room else [])
        return fillers

    def _cut(self, candidate: Candidate, aim: int) -> Candidate:
        probable = self._probable(candidate) if candidate.brackets else []
        return self._cutter.cut(candidate, aim, probable)
