"""Echoes: an assistant's turns that only say back what memory holds. They are not stored."""

import re
from collections.abc import Iterable

from memsvc.api import records
from memsvc.api.records import Authority
from memsvc.capture.noise import is_courtesy
from memsvc.engine.records.sightings import IncomingWrite
from memsvc.patterns.sentences import sentences
from memsvc.text.analyzer import terms
from memsvc.text.cues import CITATION, NEGATIONS, cites_memory, is_question
from memsvc.text.excerpts import unquoted
from memsvc.v1.record_pb2 import Record

LONGEST = 500  # characters of an echo

_ATTRIBUTION = re.compile(
    r"^(?:as|according to|based on|from|per|if I|going by|yes)\b[^,:\d]{0,50}[,:]", re.I
)


def own_words(write: IncomingWrite) -> str:
    """An assistant's words without the question that they quote. Empty if they can be no echo."""
    if write.authority is not Authority.ASSISTANT:
        return ""
    words = unquoted(write.entry.text, write.entry.source)
    return words if len(words) <= LONGEST and words.strip() else ""


def echoed(write: IncomingWrite, words: str, near: Iterable[Record]) -> Record | None:
    """The memory of someone else that has every term of these words, if they say most of it."""
    others = [
        record
        for record in near
        if records.authority(record) is not Authority.ASSISTANT
        and record.metadata == write.entry.metadata
    ]
    if not others:
        return None
    told = (each for each in sentences(words) if not (is_question(each) or is_courtesy(each)))
    plain = " ".join(CITATION.sub("", _ATTRIBUTION.sub("", each)) for each in told)
    said = set(terms(plain.removeprefix(f"{write.entry.source}:")))
    for record in others:
        known = set(terms(records.words_of(record.wordings[0])))
        # "Added the job" reports on "add the job", so only a citation can echo talk.
        may_echo = not records.is_talk(record) or cites_memory(words)
        is_most = said <= known and 2 * len(said) >= len(known) > 0
        if may_echo and is_most and NEGATIONS.isdisjoint(known - said):
            return record
    return None
