"""Echoes: an assistant's turns that only say back what memory already holds."""

from collections.abc import Iterable
from dataclasses import replace

from memsvc.api import records
from memsvc.api.records import Authority
from memsvc.capture.noise import is_courtesy
from memsvc.engine.records import links, sightings
from memsvc.engine.records.sightings import IncomingWrite
from memsvc.engine.write.write_batch import Placed, WriteBatch
from memsvc.patterns.sentences import sentences
from memsvc.text.analyzer import terms
from memsvc.text.cues import NEGATIONS, cites_memory, is_question
from memsvc.v1.memory_pb2 import OUTCOME_DUPLICATE, Entry
from memsvc.v1.record_pb2 import Record

LONGEST = 500  # characters of an echo
AROUND_A_QUOTE = 4  # terms that an echo may add if it has all those of the memory
AROUND_A_CITATION = 6  # and if it says that it comes from memory


def own_words(write: IncomingWrite) -> str:
    """An assistant's words without the question that they quote. Empty if they can be no echo."""
    if write.authority is not Authority.ASSISTANT or write.label:
        return ""
    words = write.entry.text.rpartition(f"\n{write.entry.source}: ")[2]
    return words if len(words) <= LONGEST and words.strip() else ""


def fold(batch: WriteBatch, write: IncomingWrite, words: str, near: Iterable[str]) -> Placed | None:
    """Add the words to the memory that they echo, if one of these is that."""
    echo = replace(write, entry=Entry(text=words, source=write.entry.source, tags=write.entry.tags))
    for record in batch.txn.live(near):
        may_join = record.metadata == write.entry.metadata and sightings.has_room(record, echo)
        if may_join and not (record.statement_ids or record.key) and _echoes(words, record):
            batch.add(record, echo, sightings.new_meaning(record), probable=True)
            for question in batch.txn.live(write.entry.supersedes):  # it only asked for this
                links.remove(batch.txn, question)
            return Placed(record, OUTCOME_DUPLICATE, f"it echoes memory {record.id}")
    return None


def _echoes(words: str, record: Record) -> bool:
    is_cited = cites_memory(words)
    if records.authority(record) is Authority.ASSISTANT or (
        records.is_talk(record) and not is_cited
    ):
        return False
    told = (each for each in sentences(words) if not (is_question(each) or is_courtesy(each)))
    said, known = set(terms(" ".join(told))), set(terms(records.words_of(record.wordings[0])))
    added, allowed = said - known, 0
    if known <= said:
        allowed += min(AROUND_A_QUOTE, len(known))
    if is_cited:
        allowed += AROUND_A_CITATION
    has_figure = any(character.isdigit() for term in added for character in term)
    is_news = len(added) > allowed or has_figure or not NEGATIONS.isdisjoint(said ^ known)
    return bool(known) and 2 * len(said & known) >= len(known) and not is_news
