"""Orders captured turns, and the statements that were taken from them, in a recall.

A statement's words appear only once, alone or inside its turn. An assistant's turn that a person
corrected comes after the correction.
"""

from collections.abc import Sequence

from memsvc.api import records
from memsvc.ranking.ordering import SLIGHT, Candidate, later_first
from memsvc.text.analyzer import terms
from memsvc.text.excerpts import remainder, shared_sentences, unquoted
from memsvc.v1.record_pb2 import Record

# A turn that outscores its statement by this much matched the query with its other words.
OTHER_WORDS = 3.0
BEHIND = 4 * SLIGHT  # subtracted from a score to place one candidate just after another


def arranged(ranked: list[Candidate], read: Sequence[Candidate]) -> list[Candidate]:
    """Return the candidates best first, with corrections added and no statement shown twice.

    `read` has every candidate whose record was read, including those fetched only through a link.
    """
    if not any(each.rejected_by or each.turn_ids or each.record.statement_ids for each in ranked):
        return ranked
    holders = {each.id: each for each in read}
    holders |= {held: each for each in ranked for held in each.ids()}
    kept = {each.id: each for each in ranked}
    for rejected in ranked:
        if correction := holders.get(rejected.rejected_by):
            correction.lift_above(rejected, "correction")
            kept[correction.id] = correction
    statements: dict[str, list[Candidate]] = {}  # by turn
    yielding = set[Candidate]()
    for each in (each for each in read if each.turn_ids):
        for turn_id in each.turn_ids:
            statements.setdefault(turn_id, []).append(each)
        if holders[each.id] is each and _yields_to_turn(
            each, [kept[i] for i in each.turn_ids if i in kept]
        ):
            yielding.add(each)
    for turn in read:
        if turn.retired or turn.id in statements:
            _remove_overlap(turn, statements.get(turn.id, []), yielding, holders, kept)
    return later_first(list(kept.values()))


def with_corrections(chosen: Sequence[Candidate], sent: Sequence[Candidate]) -> list[Candidate]:
    """Return `chosen` without any corrected turn that would be shown without its correction.

    The correction may be in `chosen`, or in `sent`, the candidates that the reply already has.
    """
    if not any(each.rejected_by for each in chosen):
        return list(chosen)
    held = {held for each in (*chosen, *sent) for held in each.ids()}
    return [each for each in chosen if not each.rejected_by or each.rejected_by in held]


def is_within(statement: Candidate, turn: Candidate) -> bool:
    """Whether the text that will be shown for a turn contains a sentence of the statement."""
    if not turn.record.statement_ids:
        return False
    return any(each in turn.text for each in shared_sentences(statement.record, turn.record))


def speaker_of(turn: Record) -> str:
    return turn.wordings[0].witnesses[0].source


def own_words(turn: Record) -> str:
    """Return a turn's text without its "Speaker: " prefix and without a question that it quotes."""
    speaker = speaker_of(turn)
    return unquoted(records.text_of(turn), speaker).removeprefix(f"{speaker}: ")


def _remove_overlap(
    turn: Candidate,
    statements: list[Candidate],
    yielding: set[Candidate],
    holders: dict[str, Candidate],
    kept: dict[str, Candidate],
) -> None:
    """Update `kept` so that a turn and its statements do not repeat each other.

    The statements in `yielding` are dropped, and the turn is shown in their place. The others are
    shown separately and cut out of the turn's text. If what remains of the turn does not bear on
    the query, the turn is dropped. `holders` maps an id to the candidate that shows that record.
    """
    statements = [each for each in statements if shared_sentences(each.record, turn.record)]
    apart = [each for each in statements if each not in yielding]
    found = [kept.pop(each.id) for each in statements if each in yielding and each.id in kept]
    if turn.id not in kept and not found:
        return
    score = turn.score
    for each in found:
        _lift(turn, each, 0)
        turn.repeats += 1
    kept[turn.id] = turn
    if not (apart or turn.retired):
        return
    cut = [*turn.retired, *(each.record for each in apart)]
    turn.text = remainder(turn.record, cut)
    turn.shortened = True
    leaders = [holders[each.id] for each in apart]
    # Words that were replaced or edited away have no score of their own, so compare their terms.
    is_for_old_words = any(
        _shares_terms(sentence, turn.query)
        for record in cut
        for sentence in shared_sentences(record, turn.record)
        if not any(sentence in each.text for each in apart)
    )
    outscores_leaders = all(score > each.score + OTHER_WORDS for each in leaders)
    is_for_other_words = outscores_leaders and not is_for_old_words
    for leader in leaders:
        _lift(leader, turn, BEHIND if is_for_other_words else 0)
        kept[leader.id] = leader
    is_asked_for = _shares_terms(turn.text, turn.query)
    if not turn.text or not (found or is_for_other_words or is_asked_for):
        del kept[turn.id]
        for leader in leaders:
            leader.folded.append(turn.record)
        if leaders:
            leaders[0].repeats += 1
    elif not is_for_other_words:
        turn.score -= BEHIND


def _shares_terms(text: str, query: str) -> bool:
    return not set(terms(text)).isdisjoint(terms(query))


def _lift(candidate: Candidate, to: Candidate, behind: float) -> None:
    candidate.lift_to(to, to.score - behind, to.relevance, "statement")
    candidate.lead = max(candidate.lead, to.lead)


def _yields_to_turn(statement: Candidate, turns: Sequence[Candidate]) -> bool:
    """Whether a statement can be dropped from the results, with its turn shown in its place.

    It cannot if it has a conflict, has duplicates folded into it, or was also stored on purpose. A
    statement that was said more than once is shown itself, unless one of its turns far outscores
    it.
    """
    record = statement.record
    if statement.conflicts or statement.folded or record.statement_ids:
        return False
    is_repeated = len(records.sightings_of(record)) > 1 or len(statement.turn_ids) > 1
    is_outranked = any(turn.score > statement.score + OTHER_WORDS for turn in turns)
    return records.is_captured(record) and (is_outranked or not is_repeated)
