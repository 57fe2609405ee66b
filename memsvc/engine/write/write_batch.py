"""The entries of one Store as they are written: new memories, and exact repeats."""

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
    """Where an entry went, how and why."""

    record: Record
    outcome: Outcome
    reason: str
    live_id: str = ""  # if it went straight into history
    near: Mapping[str, float] = {}  # the cosines of its neighbours
    is_new_key: bool = False
    is_echo: bool = False  # of `record`, which it left as it was

    @property
    def id(self) -> str:
        """The memory that holds the entry. None holds an echo."""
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
        self.written: dict[str, str] = {}  # a text that this request put in front -> its memory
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
        """Let later entries of the request find this wording."""
        if not record.key and record.id not in self._worded[write.facet]:
            self._worded[write.facet].append(record.id)

    def create(self, write: IncomingWrite) -> Record:
        record = sightings.new_record(write, self.txn.now)
        self.put_text(record)
        return record

    def put_text(self, record: Record) -> None:
        """Write a record whose text is new."""
        self.txn.put(record, self._embeddings.of(record))
        self.written |= dict.fromkeys(records.embedded_texts(record), record.id)

    def add(
        self, record: Record, write: IncomingWrite, meaning: int, *, probable: bool = False
    ) -> None:
        """Add a sighting, which restores a faded record."""
        embedded = records.embedding_inputs(record)
        levels.restore(record)
        sightings.add(record, write, meaning, self.txn.now, probable=probable)
        if records.embedding_inputs(record) == embedded:
            self.txn.put(record)
        else:
            self.put_text(record)
        links.uncover_if_back(self.txn, record)

    def repeat(self, write: IncomingWrite, question_id: str = "") -> Record | None:
        """Add the sighting to an unkeyed memory that has this very wording, if one has room."""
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
            if write.label and record.statement_ids:  # it joins the statement, not its turn
                continue
            if question_id != record.question_id and (question_id or links.is_bare_answer(record)):
                continue
            is_lesser = same.meaning != record.wordings[0].meaning
            if is_lesser and (write.outlasts(record) or links.overruling(self.txn, record)):
                continue
            if levels.is_erased(record):
                same.text = write.entry.text
            self.add(record, write, same.meaning)
            return record
        return None
