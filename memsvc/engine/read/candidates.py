"""Loads the records of ranked memories, and of the memories that are linked to them."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache

import numpy as np
from numpy.typing import NDArray

from memsvc.api import records
from memsvc.engine.core import Core
from memsvc.engine.read import loader
from memsvc.engine.read.params import RecallParams
from memsvc.engine.txn.read_view import ReadView
from memsvc.index.documents import term_hash
from memsvc.ranking import hops
from memsvc.ranking.ordering import OPENING, SLIGHT, Candidate, standing
from memsvc.ranking.packing import snippet_sizes
from memsvc.ranking.ranking import Ranking
from memsvc.ranking.relevance import CLEAR, FLOOR, USED
from memsvc.text.analyzer import identifiers, terms
from memsvc.v1.record_pb2 import Record

LINKS_FOLLOWED = 8  # the longest chain of links that is followed from a candidate
UNRANKED = -math.inf  # the score of a memory that search missed

# The top LEADERS candidates, if they score within LEAD of the best, pull in the memories that share
# a rare identifier with them.
LEADERS = 3
LEAD = 2.0
RARE = 4  # an identifier is rare if at most this many memories have it
MOST_IDENTIFIERS = 8
BEHIND = 6.0  # a memory that is pulled in scores at most this far below the one that pulled it

COMMON = 64  # a name that more memories have is too common for a second search


class Candidates:
    """Turns the rows of a ranking into Candidates, by loading their records.

    A "place" is an index into the ranking's arrays. `order` has the places that pass
    `min_relevance` or are among the best `min_results`, best first.
    """

    def __init__(
        self,
        core: Core,
        view: ReadView,
        params: RecallParams,
        ranking: Ranking,
        search: Callable[[str], Ranking],
    ) -> None:
        """`search` runs a second search: it ranks the namespace's memories for another query."""
        self._core, self._view, self._params, self.ranking = core, view, params, ranking
        self._search = cache(search)
        order = ranking.best_first()
        self._is_admitted = ranking.relevance >= params.min_relevance
        self._is_admitted[order[: params.min_results]] = True
        self.order = order[self._is_admitted[order]]
        self.snippet_sizes = self._snippet_sizes()

    def _snippet_sizes(self) -> NDArray[np.int64]:
        """For each place, the token size to cut a long turn to, or 0 to leave the memory whole.

        Nothing is cut if all the candidates fit in the budget.
        """
        ranking, budget = self.ranking, self._params.budget
        sizes = np.zeros(len(ranking.ids), np.int64)
        costs = ranking.tokens[self.order] + budget.overhead
        if ranking.is_cuttable.any() and costs[: budget.most].sum() > budget.tokens:
            scores, tokens = ranking.score[self.order], ranking.tokens[self.order]
            sizes[self.order] = snippet_sizes(scores, tokens, budget.tokens)
        return np.where(ranking.is_cuttable, sizes, 0)

    def read(self, places: NDArray[np.intp], *, companions: bool = False) -> list[Candidate]:
        """The candidates at these places, plus the memories linked to them, best first.

        With `companions`, related memories are added too: see `_add_companions`.
        """
        found = {each.id: each for each in self._at(places)}
        if companions:
            self._add_companions(found)
        fresh = list(found.values())
        for _ in range(LINKS_FOLLOWED):
            wanted: dict[str, list[Candidate]] = {}
            for each in fresh:
                for other in _links(each):
                    if other not in found:
                        wanted.setdefault(other, []).append(each)
            if not wanted:
                break
            linked = self._linked({other: by[-1] for other, by in wanted.items()})
            fresh = [each for each in linked if any(_brings(by, each) for by in wanted[each.id])]
            found |= {each.id: each for each in fresh}
        self._note_rejections(found)
        self._note_retired(found)
        return sorted(found.values(), key=standing, reverse=True)

    def _note_rejections(self, found: dict[str, Candidate]) -> None:
        """Set `rejected_by` on the candidates that a person has corrected.

        A correction does not count if it is no longer live, or was made after `as_of`.
        """
        rejected = [each for each in found.values() if each.record.rejected_by]
        live = self._view.live(each.record.rejected_by for each in rejected)
        as_of = self._params.scope.as_of
        for each in rejected:
            correction = live.get(records.rejected_by(each.record))
            if correction and (as_of is None or records.first_occurred(correction) <= as_of):
                each.rejected_by = correction.id

    def _note_retired(self, found: dict[str, Candidate]) -> None:
        """Set each turn's `retired` to the statements taken from it that were since replaced.

        Their sentences are later cut from the turn's text, so that it does not show an old value.
        """
        missing = [
            (turn, other)
            for turn in found.values()
            for other in turn.record.statement_ids[:]
            if other not in found
        ]
        stored, as_of = self._view.records(other for _, other in missing), self._params.scope.as_of
        for turn, other in missing:
            record = stored.get(other)
            if record and record.replaced_by and (as_of is None or record.replaced_us <= as_of):
                turn.retired = [*turn.retired, record]

    def _add_companions(self, found: dict[str, Candidate]) -> None:
        """Add the memories that belong with those found, or raise their scores if already there.

        These are a candidate's question or answers, memories that share a rare identifier with a
        top candidate, and the results of a second search.
        """
        ranked = sorted(found.values(), key=standing, reverse=True)
        lifts = [
            (other, each, each.score - 2 * SLIGHT, each.relevance)
            for each in ranked
            if (record := each.record).question_id or record.answer_ids
            for other in (record.question_id, *record.answer_ids[:])
            if other
        ]
        # These companions get the relevance FLOOR, which is too low to count as a use. They are
        # skipped if the request asks for more relevance than that.
        if self._params.min_relevance <= FLOOR:
            leaders = [each for each in ranked[:LEADERS] if each.relevance >= FLOOR]
            lifts += (
                (other, each, each.score - BEHIND, FLOOR)
                for other, each in self._sharing_identifiers(leaders)
            )
            lifts += ((other, by, score, FLOOR) for other, by, score in self._hops(ranked))
        if wanted := {other: by for other, by, *_ in lifts if other not in found}:
            found |= {each.id: each for each in self._linked(wanted)}
        for other, by, score, relevance in lifts:
            if other in found:
                found[other].lift_to(by, score, relevance, "companion")

    def _sharing_identifiers(self, leaders: Sequence[Candidate]) -> Iterator[tuple[str, Candidate]]:
        named = [
            (term_hash(term), each)
            for each in leaders
            if each.score >= leaders[0].score - LEAD
            for term in identifiers(each.text[:OPENING])[:MOST_IDENTIFIERS]
        ]
        holders = self._view.search.holders([term for term, _ in named], RARE) if named else []
        for (_, each), numbers in zip(named, holders, strict=True):
            yield from ((i, each) for i in map(records.id_text, numbers) if i != each.id)

    def _hops(self, ranked: Sequence[Candidate]) -> Iterator[tuple[str, Candidate, float]]:
        """Search again with a name from a top candidate, for a question that takes two steps.

        For "the weather where my sister lives", the candidate "My sister lives in Porto" (the lead)
        gives a second search for "weather Porto". If that finds a relevant memory, this yields (id,
        lead, score) for the lead and then for that memory, each to be raised to the score. The
        score is just below the best candidate's if the match is clear, and otherwise just below the
        lead's.
        """
        for lead, hop in hops.hops(ranked):
            hashes = [term_hash(terms(name)[0]) for name in hop.names]
            holders = dict(zip(hop.names, self._view.search.holders(hashes, COMMON), strict=True))
            shared = [name for name, numbers in holders.items() if len(numbers) > 1]
            if not shared:
                continue
            second = self._search(" ".join(hop.rest + shared))
            others = set().union(*holders.values()) - {records.id_number(lead.id)}
            for place in [at for at in second.best_first() if second.ids[at] in others][:1]:
                if second.relevance[place] >= USED:
                    score = ranked[0].score if second.relevance[place] >= CLEAR else lead.score
                    yield lead.id, lead, score - 2 * SLIGHT
                    yield records.id_text(second.ids[place]), lead, score - 2 * SLIGHT

    def _linked(self, wanted: Mapping[str, Candidate]) -> list[Candidate]:
        """Load linked memories. `wanted` maps each id to the candidate that links to it.

        They must pass the filters, but need not have been found by search or be relevant.
        """
        ranked, numbers = self.ranking.ids, set(map(records.id_number, wanted))
        places = np.isin(ranked, list(numbers)).nonzero()[0]
        found = self._at(places)
        if missed := numbers.difference(ranked[places].tolist()):
            ids = self._view.search.select(replace(self._params.scope, only_ids=list(missed)))
            for record in self._view.records(map(records.id_text, ids)).values():
                by, text = wanted[record.id], records.text_of(record)
                has_as_much = self._exact_terms(by, by.text) <= self._exact_terms(by, text)
                as_written = by.as_written if has_as_much else 0.0
                columns = records.last_occurred(record), UNRANKED, 0, as_written
                found += filter(None, [self._candidate(record, 0, by.place, *columns, False)])
        return found

    def _exact_terms(self, by: Candidate, text: str) -> set[str]:
        """The query's numbers and identifiers that also occur in `text`."""
        exact = {term for term in self.ranking.asked[by.place].query.terms if not term.isalpha()}
        return exact.intersection(terms(text[:OPENING])) if exact else exact

    def _at(self, places: NDArray[np.intp]) -> list[Candidate]:
        ranking = self.ranking
        rows, tokens = loader.stored_records(self._core, self._view, ranking, places)
        found = map(
            self._candidate,
            [Record.FromString(row) if row else None for row in rows],
            tokens,
            places.tolist(),
            ranking.last[places].tolist(),
            ranking.score[places].tolist(),
            ranking.relevance[places].tolist(),
            ranking.as_written[places].tolist(),
            self._is_admitted[places].tolist(),
            ranking.is_excerpt[places].tolist(),
        )
        return list(filter(None, found))

    def _candidate(
        self,
        record: Record | None,
        tokens: int,
        place: int,
        sighted: int,
        score: float,
        relevance: float,
        as_written: float,
        is_ranked: bool,
        may_be_excerpt: bool = True,
    ) -> Candidate | None:
        as_of = self._params.scope.as_of
        if record is not None and as_of is not None and sighted > as_of:
            record, tokens = loader.as_it_was(record, as_of), 0
            sighted = sighted if record is None else records.last_occurred(record)
        if record is None:
            return None
        text = records.text_of(record)
        return Candidate(
            place,
            record.id,
            text,
            record,
            record.conflicts_with[:],
            record.covered_by[:],
            sighted,
            self._params.budget.count(text, tokens),
            score,
            relevance,
            as_written,
            is_ranked,
            self.ranking.asked[place].query.when.matter,
            records.turn_ids(record) if may_be_excerpt else (),
        )


def _links(candidate: Candidate) -> list[str]:
    """Ids of the linked memories that may be shown before, with or instead of the candidate."""
    record = candidate.record
    ids = [*candidate.conflicts, *candidate.covered_by, *candidate.turn_ids[:1]]
    if record.probably_covers or record.statement_ids:
        ids += [*record.probably_covers, *record.statement_ids]
    if record.rejected_by:
        ids.append(record.rejected_by)
    return ids


def _brings(by: Candidate, other: Candidate) -> bool:
    """True if `other`, which is linked to the candidate `by`, should be a candidate too.

    It always should, except when the link is a conflict that `other` loses.
    """
    if other.id == by.record.rejected_by or other.id not in by.conflicts:
        return True
    return records.overrules(other.record, by.record)
