"""The steps that every way of storing an entry shares: a new memory, or a repeat of a wording."""

from collections.abc import Sequence
from typing import NamedTuple

from memsvc.api import records
from memsvc.engine.records import sightings
from memsvc.engine.records.sightings import Sighting
from memsvc.engine.store.neighbours import Embeddings
from memsvc.engine.txn.write_txn import Draft
from memsvc.index.documents import wording_hash
from memsvc.v1.memory_pb2 import OUTCOME_DUPLICATE, Outcome
from memsvc.v1.record_pb2 import LEVEL_FULL, Record


class Placed(NamedTuple):
    """Where an entry went, how and why."""

    record: Record
    outcome: Outcome
    reason: str


def repeated(record: Record) -> Placed:
    return Placed(record, OUTCOME_DUPLICATE, f"memory {record.id} has the same text")


class Placing:
    """Lives for one try at a Store, and knows its writes, which search cannot yet see."""

    def __init__(self, draft: Draft, embeddings: Embeddings, all_: Sequence[Sighting]) -> None:
        self.draft, self._embeddings = draft, embeddings
        self.written: dict[str, str] = {}  # a text that this request put in front -> its memory
        facets = [sighting.facet for sighting in all_]
        found = draft.view.search.having(facets, draft.now)
        self._worded = {  # wording facet -> ids of the memories that may hold it
            facet: [records.id_text(number) for number in ids]
            for facet, ids in zip(facets, found, strict=True)
        }
        draft.fetch(each for ids in self._worded.values() for each in ids)

    def may_repeat(self, sighting: Sighting) -> bool:
        return bool(self._worded[sighting.facet]) and not sighting.entry.keep_separate

    def note(self, sighting: Sighting, record: Record) -> None:
        """Let later entries of the request find this wording."""
        if not record.key and record.id not in self._worded[sighting.facet]:
            self._worded[sighting.facet].append(record.id)

    def create(self, sighting: Sighting) -> Record:
        record = sightings.new_record(sighting, self.draft.now)
        self.put_text(record)
        return record

    def put_text(self, record: Record) -> None:
        """Write a record whose text is new."""
        text = records.text_of(record)
        self.draft.put(record, self._embeddings[text])
        self.written[text] = record.id

    def repeat(self, sighting: Sighting) -> Record | None:
        """Add the sighting to an unkeyed memory that has this very wording, if one has room."""
        if not self.may_repeat(sighting):
            return None
        for record in self.draft.live(self._worded[sighting.facet]):
            worded = (each for each in record.wordings if each.text)
            same = next((w for w in worded if wording_hash(w) == sighting.digest), None)
            if same is None or not sightings.has_room(record, sighting):
                continue
            if same.meaning != record.wordings[0].meaning and sighting.outlasts(record):
                continue
            if faded := record.level != LEVEL_FULL:
                sightings.restore(record, sighting.entry.text)
            sightings.add(record, sighting, same.meaning, self.draft.now)
            (self.put_text if faded else self.draft.put)(record)
            return record
        return None
