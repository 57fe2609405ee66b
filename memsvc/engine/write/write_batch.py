"""Writes the entries of one Store to records: creates new memories, and adds exact repeats."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from memsvc.api import records
from memsvc.api.records import is_anothers
from memsvc.decay import levels
from memsvc.engine.embeddings import Embeddings
from memsvc.engine.records import links, sightings
from memsvc.engine.records.sightings import IncomingWrite
from memsvc.engine.txn.write_txn import WriteTxn
from memsvc.text.content_hash import wording_hash
from memsvc.text.cues import is_first_person
from memsvc.v1.memory_pb2 import OUTCOME_DUPLICATE, Outcome
from memsvc.v1.record_pb2 import Record


class Placed(NamedTuple):
    """The result of writing one entry: the record that it went to, the outcome and the reason."""

    record: Record
    outcome: Outcome
    reason: str
    live_id: str = ""  # if the entry went straight into history: the id of the live memory
    near: Mapping[str, float] = {}  # neighbour id -> cosine
    is_new_key: bool = False
    is_echo: bool = False  # an assistant only repeated `record`, so nothing was written

    @property
    def id(self) -> str:
        """The id of the memory that holds the entry, or "" for an echo, which is not stored."""
        return "" if self.is_echo else self.record.id


def repeated(record: Record) -> Placed:
    return Placed(record, OUTCOME_DUPLICATE, f"memory {record.id} has the same text")


def echo_of(record: Record) -> Placed:
    return Placed(record, OUTCOME_DUPLICATE, f"it echoes memory {record.id}", is_echo=True)


class WriteBatch:
    """One attempt at a Store. It tracks its own writes, which the index cannot see yet."""

    def __init__(
        self, txn: WriteTxn, embeddings: Embeddings, all_: Sequence[IncomingWrite]
    ) -> None:
        self.txn, self._embeddings = txn, embeddings
        self.written: dict[str, str] = {}  # each text that this attempt embedded -> its memory's id
        facets = [write.facet for write in all_]
        found = txn.view.search.having(facets, txn.now)
        self._worded = {  # wording facet -> ids of the memories that may hold it
            facet: [records.id_text(number) for number in ids]
            for facet, ids in zip(facets, found, strict=True)
        }
        txn.fetch(each for ids in self._worded.values() for each in ids)

    def may_repeat(self, write: IncomingWrite) -> bool:
        return bool(self._worded[write.facet]) and not write.entry.keep_separate

    def note(self, write: IncomingWrite, record: Record) -> None:
        """Remember that `record` has the write's text, so later entries can find it as a repeat."""
        if not record.key and record.id not in self._worded[write.facet]:
            self._worded[write.facet].append(record.id)

    def create(self, write: IncomingWrite) -> Record:
        record = sightings.new_record(write, self.txn.now)
        self.put_text(record)
        return record

    def put_text(self, record: Record) -> None:
        """Write a record whose text is new or has changed, along with its embedding."""
        self.txn.put(record, self._embeddings.of(record))
        self.written |= dict.fromkeys(records.embedded_texts(record), record.id)

    def add(
        self, record: Record, write: IncomingWrite, meaning: int, *, probable: bool = False
    ) -> None:
        """Add the write to the record as a sighting. A faded record gets its full text back."""
        embedded = records.embedding_inputs(record)
        levels.restore(record)
        sightings.add(record, write, meaning, self.txn.now, probable=probable)
        if records.embedding_inputs(record) == embedded:
            self.txn.put(record)
        else:
            self.put_text(record)
        links.uncover_if_back(self.txn, record)

    def repeat(self, write: IncomingWrite, question_id: str = "") -> Record | None:
        """Add the write to an unkeyed memory that already has its exact wording.

        Returns that memory, or None if no memory can take the write.
        """
        if not self.may_repeat(write):
            return None
        for record in self.txn.live(self._worded[write.facet]):
            worded = filter(records.has_words, record.wordings)
            same = next((w for w in worded if wording_hash(w) == write.digest), None)
            if same is None or not sightings.has_room(record, write):
                continue
            if is_first_person(write.entry.text) and is_anothers(record, {write.entry.source}):
                continue
            if not write.may_write_into(record):
                continue
            # A statement merges with statements, not turns.
            if write.label and record.statement_ids:
                continue
            if question_id != record.question_id and (question_id or links.is_bare_answer(record)):
                continue
            is_partial = same.meaning != record.wordings[0].meaning
            if is_partial and (write.outlasts(record) or links.overruling(self.txn, record)):
                continue
            if levels.is_erased(record):
                same.text = write.entry.text
            self.add(record, write, same.meaning)
            return record
        return None
