"""Erasure: takes forgotten words out of records, and out of the statements and turns they share."""

import copy
from collections import defaultdict

from memsvc.api import records
from memsvc.api.records import Authority
from memsvc.decay import levels
from memsvc.engine.embeddings import Embeddings
from memsvc.engine.records import edits, links, sightings, turns
from memsvc.engine.txn.write_txn import WriteTxn
from memsvc.index.search import Scope
from memsvc.text.excerpts import own_sentences, sighted_texts, without
from memsvc.v1.record_pb2 import Edit, Record, Witness, Wording


class Eraser:
    """Serves one Forget. A dry run gives it no embeddings."""

    def __init__(self, txn: WriteTxn, embeddings: Embeddings | None) -> None:
        self._txn, self._embeddings = txn, embeddings
        self.before: dict[str, Record] = {}  # each record that has lost something, as it was
        self._turns: set[str] = set()  # those that went
        self._cuts = defaultdict[str, set[str]](set)  # by turn: sentences of statements that went

    def keep_only(self, record: Record, parts: list[Record]) -> None:
        """Put these parts in a record's place. With none it goes."""
        left = {text for part in parts for text, _ in sighted_texts(part)}
        for text, sighting in sighted_texts(record):
            for turn_id in sighting.turn_ids if text not in left else ():
                self._cuts[turn_id].update(own_sentences(text, sighting.source))
        if record.statement_ids and not parts:
            self._turns.add(record.id)
        self._replace(record, parts)

    def erase_copies(self, scope: Scope) -> None:
        """Erase the same words where they were copied. A statement outside `scope` stays."""
        txn, cuts = self._txn, dict(self._cuts)
        for statement in turns.statements_of(txn, self._turns, scope):
            self._leave_turns(statement)
        for turn in txn.fetch(cuts):
            if levels.is_erased(turn):  # its keywords cannot be told apart by sentence
                self._replace(turn, [])
            else:
                self._cut(turn, cuts[turn.id])
        # Another statement of such a turn may lean on the same sentence.
        for statement in turns.statements_of(txn, cuts, scope):
            gone = {each for turn in records.turn_ids(statement) for each in cuts.get(turn, ())}
            self._cut(statement, gone)

    def _leave_turns(self, statement: Record) -> None:
        def goes(sighting: Witness) -> bool:
            return bool(sighting.turn_ids) and self._turns.issuperset(sighting.turn_ids)

        if any(map(goes, records.all_sightings(statement))):
            self._replace(statement, edits.without(statement, goes))

    def _cut(self, record: Record, sentences: set[str]) -> None:
        """Take sentences out of what Remember wrote in a record."""
        levels.restore(cut := copy.copy(record))
        versions: list[Wording | Edit] = [*cut.wordings, *cut.edits]
        holders = [
            each
            for each in versions
            if all(sighting.captured for sighting in each.witnesses)
            and any(sentence in each.text for sentence in sentences)
        ]
        if not holders:
            return
        for each in holders:
            each.text = without(
                each.text, sentences, each.witnesses[0].source if each.witnesses else ""
            )
        kept = [edit for edit in cut.edits if edit.text]
        del cut.edits[:]
        cut.edits.extend(kept)
        self._replace(record, sightings.without(cut, lambda wording, _: not wording.text))

    def _replace(self, record: Record, parts: list[Record]) -> None:
        txn = self._txn
        self.before.setdefault(record.id, copy.copy(record))
        embedded = records.embedding_inputs(record)
        shown = records.text_of(record), record.level
        if _has_more_than_assistants(record):  # what an assistant said of its words goes with them
            parts = list(filter(_has_more_than_assistants, parts))
        if all(part.id != record.id for part in parts):
            links.remove(txn, record)
        for part in parts:
            if part.id == record.id:
                record.CopyFrom(part)
                part = record
            is_new = part is not record
            is_reworded = is_new or records.embedding_inputs(part) != embedded
            txn.put(part, self._embeddings.of(part) if is_reworded and self._embeddings else None)
            if is_new or (records.text_of(part), part.level) != shown:
                links.unlink(txn, part)
                txn.mark_reviewed(part, False)


def _has_more_than_assistants(record: Record) -> bool:
    return max(map(records.wording_authority, record.wordings)) > Authority.ASSISTANT
