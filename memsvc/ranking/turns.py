"""The order among captured turns: a statement or its turn, and a correction before its error."""

from collections.abc import Sequence

from memsvc.api import records
from memsvc.ranking.ordering import Candidate, later_first
from memsvc.v1.record_pb2 import LEVEL_FULL, Record

# A turn that scores so much above its statement was found for its other words.
OTHER_WORDS = 3.0


def arranged(ranked: list[Candidate], read: Sequence[Candidate]) -> list[Candidate]:
    """The ranked candidates, best first, with each correction and without any doubled statement.

    `read` has those that only a link brought along too.
    """
    if not any(each.rejected_by or each.record.kind for each in ranked):
        return ranked
    holders = {each.id: each for each in read}
    holders |= {held: each for each in ranked for held in each.ids()}
    kept = {each.id: each for each in ranked}
    for rejected in ranked:
        if correction := holders.get(rejected.rejected_by):
            correction.lift_above(rejected, "correction")
            kept[correction.id] = correction
    statements = [each for each in kept.values() if each.record.kind]
    for statement in sorted(statements, key=lambda each: not _tells_more(each)):
        _choose(statement, holders, kept)
    return later_first(list(kept.values()))


def with_corrections(
    chosen: Sequence[Candidate], sent: Sequence[Candidate] = ()
) -> list[Candidate]:
    """Those chosen, without each rejected turn whose correction is neither chosen nor sent."""
    if not any(each.rejected_by for each in chosen):
        return list(chosen)
    held = {held for each in (*chosen, *sent) for held in each.ids()}
    return [each for each in chosen if not each.rejected_by or each.rejected_by in held]


def share_words(one: Record, other: Record) -> bool:
    """Whether one is a statement and the other its turn."""
    is_turn = bool(one.statement_ids) and one.id in records.turn_ids(other)
    return is_turn or (bool(other.statement_ids) and other.id in records.turn_ids(one))


def _choose(
    statement: Candidate, holders: dict[str, Candidate], kept: dict[str, Candidate]
) -> None:
    """Keep a statement or its turns, with the better score of the two."""
    turns = [holders[each] for each in records.turn_ids(statement.record) if each in holders]
    turns = [turn for turn in turns if turn is not statement]
    if not turns:
        return
    best = max(turns, key=lambda turn: (turn.id in kept, turn.score))
    leads = _tells_more(statement) or best.record.level != LEVEL_FULL
    if best.id in kept and best.score > statement.score + OTHER_WORDS:
        leads = False
    if leads:
        for turn in turns:
            if kept.pop(turn.id, None):
                _take_place(statement, turn)
            statement.folded.append(turn.record)
            holders[turn.id] = statement
    elif best.record.statement_ids:
        del kept[statement.id]
        _take_place(best, statement)
        kept[best.id] = best


def _take_place(winner: Candidate, loser: Candidate) -> None:
    winner.lift_to(loser.score, loser.relevance, "statement")
    winner.lead = max(winner.lead, loser.lead)
    winner.repeats += 1


def _tells_more(statement: Candidate) -> bool:
    """Whether it has what its turn lacks: a conflict, a repeat, an edit or a caller's word."""
    record = statement.record
    is_repeated = bool(statement.folded) or len(records.sightings_of(record)) > 1
    return bool(statement.conflicts) or is_repeated or not records.is_captured(record)
