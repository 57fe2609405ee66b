"""The text and the embedding of a record at a lower level."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from memsvc.api import records
from memsvc.decay.summarizer import keywords
from memsvc.models.embedding import Embedding
from memsvc.text.content_hash import text_hash, wording_hash
from memsvc.text.excerpts import split_quote, unquoted
from memsvc.v1.record_pb2 import LEVEL_FULL, LEVEL_SUMMARY, Level, Record

Summarizer = Callable[[str], object]


class SummarizerFailed(Exception):
    """Its message holds none of the user's text, so it may be logged."""


def shorten(record: Record, level: Level, summarizer: Summarizer, keep_originals: bool) -> str:
    """The record's text at that level.

    Without its original, a quoted question stays apart from its answer, for Forget to find it.
    """
    shortened = partial(_checked, summarizer) if level == LEVEL_SUMMARY else keywords
    text = records.words_of(record.wordings[0])
    if keep_originals or not has_quote(record):
        return shortened(text)
    speaker = record.wordings[0].witnesses[0].source
    asker, _, question = split_quote(text, speaker)[0].partition(": ")
    question = question if level == LEVEL_SUMMARY else keywords(question)
    return f"{asker}: {question}\n{speaker}: {shortened(unquoted(text, speaker))}"


def has_quote(record: Record) -> bool:
    """Whether the words that it shows are an answer that quotes its question."""
    shown = record.wordings[0]
    sighting = shown.witnesses[0]
    return sighting.captured and bool(split_quote(records.words_of(shown), sighting.source)[0])


def decayed(record: Record, level: Level, text: str, now: int, keep_originals: bool) -> Record:
    """A copy that shows this text. Its sightings stay, for filters and Forget."""
    result = Record()
    result.CopyFrom(record)
    shown = result.wordings[0]
    shown.original_hash = wording_hash(shown)
    keeps = keep_originals and not is_erased(record)
    for wording in result.wordings:
        words = records.words_of(wording)
        wording.text = text if wording is shown else ""
        is_kept = keeps and words not in ("", wording.text)
        wording.original = records.compressed(words) if is_kept else b""
    if not keep_originals:
        _erase_edits(result)
    result.level, result.faded_us = level, now
    return result


def _erase_edits(record: Record) -> None:
    """A correction that names no source passes to those whom it corrected, to go with them."""
    seen = record.wordings[0].witnesses
    for edit in record.edits:
        if edit.witnesses and all(map(records.is_anonymous_edit, seen)):
            del seen[:]
            seen.extend(edit.witnesses)
    record.ClearField("edits")


def has_originals(record: Record) -> bool:
    """Whether it has decayed, and still holds words that it does not show."""
    is_kept = any(wording.original for wording in record.wordings) or bool(record.edits)
    return record.level != LEVEL_FULL and is_kept


def is_erased(record: Record) -> bool:
    """Whether decay has destroyed the words that the record showed."""
    shown = record.wordings[0]
    if record.level == LEVEL_FULL or shown.original:
        return False
    return text_hash(shown.text) != shown.original_hash


def can_restore(record: Record) -> bool:
    return record.level != LEVEL_FULL and not is_erased(record)


def restore(record: Record) -> None:
    """Put a decayed record back at the full level. It then needs its embedding again."""
    for wording in record.wordings:
        wording.text = records.words_of(wording)
        wording.original = wording.original_hash = b""
    record.level, record.faded_us = LEVEL_FULL, 0


def decayed_embedding(record: Record, vectors: NDArray[np.float32]) -> Embedding:
    """What a faded record keeps of its vectors: one for each of its texts, and no token bits."""
    windows = max(len(vectors) - len(records.probable_wordings(record)), 1)
    kept = np.vstack([_mean(vectors[:windows]), vectors[windows:]])
    return Embedding(kept, np.zeros((0, 0), np.uint8))


def embedding_of(record: Record, parts: Sequence[Embedding]) -> Embedding:
    """A record's embedding at its level, from those of `records.embedded_texts`."""
    whole, *others = parts
    if others:
        whole = replace(
            whole,
            vectors=np.vstack([whole.vectors, *(_mean(each.vectors) for each in others)]),
            token_bits=np.vstack([each.token_bits for each in parts]),
        )
    return whole if record.level == LEVEL_FULL else decayed_embedding(record, whole.vectors)


def _mean(vectors: NDArray[np.float32]) -> NDArray[np.float32]:
    mean: NDArray[np.float32] = vectors.mean(axis=0, keepdims=True)
    return mean / max(float(np.linalg.norm(mean)), 1e-12)


def _checked(summarizer: Summarizer, text: str) -> str:
    try:
        summary = summarizer(text)
    except Exception as error:
        raise SummarizerFailed(f"it raised {type(error).__name__}") from None
    if not isinstance(summary, str):
        raise SummarizerFailed(f"it returned {type(summary).__name__}, not str")
    if summary != text and not (any(map(str.isalnum, summary)) and _is_unicode(summary)):
        raise SummarizerFailed("it returned no words")
    return summary if len(summary.encode()) < len(text.encode()) else text


def _is_unicode(text: str) -> bool:
    return not any("\ud800" <= character <= "\udfff" for character in text)
