"""Upgrades a record of format 1 or 2: rechecks its merges, and finds its kind and statements."""

from memsvc.api import records
from memsvc.api.context import CallContext
from memsvc.api.records import FORMAT
from memsvc.capture.statements import statements_in
from memsvc.decay import levels
from memsvc.engine.core import Core
from memsvc.engine.embeddings import Embeddings
from memsvc.engine.records import links, sightings, turns
from memsvc.engine.remember import stored_turns
from memsvc.engine.remember.extractor import label_of_extracted
from memsvc.engine.txn.write_txn import WriteTxn
from memsvc.engine.write.timed_judge import TimedJudge
from memsvc.v1.record_pb2 import Record


class Upgrader:
    """Upgrades one record, and caches what the models said across its retries."""

    def __init__(
        self, core: Core, embeddings: Embeddings, judge: TimedJudge, call: CallContext
    ) -> None:
        self._core, self._embeddings, self._judge, self._call = core, embeddings, judge, call

    def upgrade(self, txn: WriteTxn, record: Record) -> int:
        """Bring the record to the current format. Returns how many statements were found in it."""
        embedded, found = records.embedding_inputs(record), 0
        self._judge.may_ask = not txn.locked
        if not levels.is_erased(record):
            self._recheck_merges(txn, record)
            found = self._find_statements(txn, record)
        record.format = FORMAT
        is_reworded = records.embedding_inputs(record) != embedded
        txn.put(record, self._embeddings.of(record) if is_reworded else None, keeps_etag=True)
        return found

    def _recheck_merges(self, txn: WriteTxn, record: Record) -> None:
        """Mark as probable each merged wording and covered record that is not a certain repeat.

        Older formats did not record how certain a merge was, nor respect the authority of speakers.
        """
        shown, *others = record.wordings
        words = records.words_of(shown)
        for wording in filter(records.has_words, others):
            if not self._judge.is_certain(records.words_of(wording), words):
                if wording.meaning == shown.meaning:
                    wording.meaning = sightings.new_meaning(record)
                wording.probable = True
        if max(map(records.wording_authority, record.wordings)) > records.wording_authority(shown):
            levels.restore(record)
            sightings.show_highest_authority(record)
        for covered in txn.live(set(record.covers) - set(record.probably_covers)):
            if records.authority(covered) > records.authority(record):
                links.uncover(txn, covered, record)
            elif not self._judge.is_certain(records.words_of(covered.wordings[0]), words):
                record.probably_covers.append(covered.id)

    def _find_statements(self, txn: WriteTxn, record: Record) -> int:
        shown, classifier = record.wordings[0], self._embeddings.classifier
        text, sighting = records.words_of(shown), max(shown.witnesses, key=lambda s: s.last_us)
        if not records.is_captured(record):
            sightings.take_label(record, classifier.label_of_note(text))
            return 0
        if not sighting.source:  # only an extractor's entries lack a source
            sightings.take_label(record, label_of_extracted(text, classifier))
            return 1
        statements = dict(statements_in(*turns.turns_in(text, sighting), classifier))
        found = len(statements)
        sightings.take_label(record, statements.pop(text, None))
        for each in shown.witnesses[:] if statements else ():
            stored_turns.add_statements(
                self._core, txn, record, each, statements, self._embeddings, self._call
            )
        return found
