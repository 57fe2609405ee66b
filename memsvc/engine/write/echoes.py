"""Detects echoes: an assistant's turns that only repeat a memory. Echoes are not stored."""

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

LONGEST = 500  # characters; a longer turn is never an echo

_ATTRIBUTION = re.compile(
    r"^(?:as|according to|based on|from|per|if I|going by|yes)\b[^,:\d]{0,50}[,:]", re.I
)


def own_words(write: IncomingWrite) -> str:
    """The text to test for an echo: an assistant's turn without the question that it quotes.

    Returns "" if the write is not an assistant's, or is too long to be an echo.
    """
    if write.authority is not Authority.ASSISTANT:
        return ""
    words = unquoted(write.entry.text, write.entry.source)
    return words if len(words) <= LONGEST and words.strip() else ""


def echoed(write: IncomingWrite, words: str, near: Iterable[Record]) -> Record | None:
    """Return the memory in `near` that an assistant's `words` merely repeat, or None.

    It must come from a person or a caller, and have every term of the words. The words must have at
    least half of its terms, including all its negations.
    """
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
        # "Added the job" after "add the job" is a report, not an echo. So words echo a plain turn
        # only if they say that they come from memory.
        may_echo = not records.is_talk(record) or cites_memory(words)
        is_most = said <= known and 2 * len(said) >= len(known) > 0
        if may_echo and is_most and NEGATIONS.isdisjoint(known - said):
            return record
    return None
