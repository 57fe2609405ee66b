"""Links from a captured turn to the statements taken from it and to the turn that corrects it."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from memsvc.api import limits, records
from memsvc.api.records import Authority
from memsvc.capture.noise import is_notice, pasted_in, without_asides
from memsvc.capture.turns import MOST_PIECES, Turn
from memsvc.engine.txn.read_view import ReadView
from memsvc.engine.txn.write_txn import WriteTxn
from memsvc.index.documents import Facet, facet
from memsvc.index.search import Scope
from memsvc.text.excerpts import own_sentences, sighted_texts, split_quote, unquoted
from memsvc.v1.record_pb2 import Record, Witness


def turn_of(record: Record) -> Turn:
    """The captured record as a Turn by its latest speaker, without any question that it quotes."""
    sighting = records.last_sighting(record)
    words = unquoted(records.words_of(record.wordings[0]), sighting.source)
    is_assistant = records.sighting_authority(sighting) is Authority.ASSISTANT
    return Turn(sighting.source, words, is_assistant=is_assistant)


def turns_in(text: str, sighting: Witness) -> tuple[Turn, Turn | None]:
    """Parse a stored captured text into its turn, and the question that it quotes, if any."""
    speaker = sighting.source
    is_assistant = records.sighting_authority(sighting) is Authority.ASSISTANT
    quote, words = split_quote(text, speaker)[0], unquoted(text, speaker)
    asker, _, question = quote.partition(": ")
    is_named = words.startswith(f"{speaker}: ")
    turn = Turn(
        speaker,
        without_asides(words.removeprefix(f"{speaker}: ")),
        is_named,
        is_assistant,
        pasted_in(words),
    )
    if is_notice(words):
        turn = replace(turn, pasted=(turn.text,))
    return turn, Turn(asker, question, is_assistant=not is_assistant) if quote else None


def newest_ids(view: ReadView, session_id: str) -> list[str]:
    """Ids of a session's newest turn records, newest first: enough for its last two turns.

    A long turn is stored in pieces, as several records.
    """
    scope = Scope(view.now, [[facet(Facet.SESSION, session_id)]], [facet(Facet.EXCERPT)])
    return list(map(records.id_text, view.search.newest(scope, 2 * MOST_PIECES)))


def piece_with(statement: str, pieces: Sequence[str], turn: Turn) -> int:
    """Return the index of the piece of a long turn that contains most of the statement."""
    own = own_sentences(statement, turn.speaker)
    held = [sum(len(each) for each in own if each in piece) for piece in pieces]
    return held.index(max(held))


def holder(txn: WriteTxn, turn: Record, text: str, speaker: str, statement: str) -> Record | None:
    """Return the record that already holds a statement from a turn, or None.

    That is `turn` itself if the statement is the whole of its `text`. Otherwise it is a statement
    taken from the turn earlier that has all these sentences, now or in a text that was since
    edited. The record may no longer be live.
    """
    own = set(own_sentences(statement, speaker))
    if own == set(own_sentences(text, speaker)):
        return turn
    for record in txn.fetch(turn.statement_ids):
        if any(own.issubset(own_sentences(words, speaker)) for words, _ in sighted_texts(record)):
            return record
    return None


def link_statement(txn: WriteTxn, turn_id: str, statement: Record) -> None:
    """Add the statement's id to the turn it came from. The link back is in its sighting."""
    for turn in txn.fetch([turn_id]):
        if statement.id not in (turn.id, *turn.statement_ids):
            turn.statement_ids.append(statement.id)
            del turn.statement_ids[: -limits.STATEMENT_LINKS]
            txn.touch(turn)


def statements_of(txn: WriteTxn, turn_ids: Iterable[str], scope: Scope) -> list[Record]:
    """The records within `scope` that were taken from any of these turns."""
    if not (facets := [facet(Facet.TURN, each) for each in turn_ids]):
        return []
    return txn.select(replace(scope, facets=[*scope.facets, facets]))


def reject(txn: WriteTxn, turn_ids: Iterable[str], correction_id: str) -> None:
    """Mark an assistant's turns and their statements as corrected by `correction_id`.

    The records are written to the transaction. One that a person or a caller also said is skipped.
    """
    for turn in txn.live(turn_ids):
        for record in (turn, *txn.live(turn.statement_ids)):
            if records.authority(record) is Authority.ASSISTANT:
                record.rejected_by = correction_id
                txn.put(record)
