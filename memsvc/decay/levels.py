"""Computes a record's text and embedding at each level of decay: full, summary or keywords."""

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
    """The summarizer raised or gave no usable text. The message has no user text, for logging."""


def shorten(record: Record, level: Level, summarizer: Summarizer, keep_originals: bool) -> str:
    """Return the record's text, shortened to a summary or to keywords.

    If the original will be erased, a quoted question is kept on its own line before the answer, so
    that Forget can still cut it out.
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
    """Whether the record's text is a captured answer that quotes its question."""
    shown = record.wordings[0]
    sighting = shown.witnesses[0]
    return sighting.captured and bool(split_quote(records.words_of(shown), sighting.source)[0])


def decayed(record: Record, level: Level, text: str, now: int, keep_originals: bool) -> Record:
    """Return a copy of the record at `level`, showing `text`.

    With `keep_originals`, the full wordings are kept compressed. The sightings always stay, because
    filters and Forget need them.
    """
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
    """Delete the record's earlier versions.

    If the current text is an edit without a source, it inherits the sightings of the text that it
    replaced. Forgetting one of those sources then still reaches it.
    """
    seen = record.wordings[0].witnesses
    for edit in record.edits:
        if edit.witnesses and all(map(records.is_anonymous_edit, seen)):
            del seen[:]
            seen.extend(edit.witnesses)
    record.ClearField("edits")


def has_originals(record: Record) -> bool:
    """Whether a faded record still holds original wordings or earlier versions."""
    is_kept = any(wording.original for wording in record.wordings) or bool(record.edits)
    return record.level != LEVEL_FULL and is_kept


def is_erased(record: Record) -> bool:
    """Whether a faded record's original text is lost, so that it cannot be restored."""
    shown = record.wordings[0]
    if record.level == LEVEL_FULL or shown.original:
        return False
    return text_hash(shown.text) != shown.original_hash


def can_restore(record: Record) -> bool:
    return record.level != LEVEL_FULL and not is_erased(record)


def restore(record: Record) -> None:
    """Restore a faded record to its full text, in place. The caller must embed it again."""
    for wording in record.wordings:
        wording.text = records.words_of(wording)
        wording.original = wording.original_hash = b""
    record.level, record.faded_us = LEVEL_FULL, 0


def decayed_embedding(record: Record, vectors: NDArray[np.float32]) -> Embedding:
    """Return the embedding that a faded record keeps.

    That is the mean of its text's windows and the vector of each probable repeat. The token bits,
    which are most of a record's bytes, are dropped.
    """
    windows = max(len(vectors) - len(records.probable_wordings(record)), 1)
    kept = np.vstack([_mean(vectors[:windows]), vectors[windows:]])
    return Embedding(kept, np.zeros((0, 0), np.uint8))


def embedding_of(record: Record, parts: Sequence[Embedding]) -> Embedding:
    """Combine the embeddings of `records.embedded_texts` into the one stored for the record."""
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
