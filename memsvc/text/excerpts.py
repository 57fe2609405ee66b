"""Excerpts: finds the words that a captured text took from a turn, and cuts them out."""

from collections.abc import Iterable, Iterator

from memsvc.api import limits, records
from memsvc.patterns.sentences import sentences
from memsvc.v1.record_pb2 import Record, Witness

LONGEST_QUOTE = 300  # characters, without the name of its speaker


def split_quote(text: str, speaker: str) -> tuple[str, str]:
    """The question that a captured text quotes, if any, and the rest. Each keeps its signature."""
    end = text.find(f"\n{speaker}:", 0, LONGEST_QUOTE + 3 * limits.NAME_BYTES)
    asker, colon, _ = text.partition("\n")[0].partition(": ")
    if end < 0 or not colon or asker == speaker:
        return "", text
    return text[:end], text[end + 1 :]


def unquoted(text: str, speaker: str) -> str:
    """A captured text without the question that it quotes."""
    quote, rest = split_quote(text, speaker)
    return rest.removeprefix(f"{speaker}:").removeprefix(" ") if quote else text


def own_sentences(statement: str, speaker: str) -> list[str]:
    """A statement's sentences as its turn has them: without its signature, or a quoted question."""
    return sentences(unquoted(statement, speaker).removeprefix(f"{speaker}: "))


def sighted_texts(record: Record) -> Iterator[tuple[str, Witness]]:
    """Each sighting with its words, those of earlier versions too."""
    for wording in record.wordings:
        text = records.words_of(wording)
        yield from ((text, sighting) for sighting in wording.witnesses)
    for edit in record.edits:
        yield from ((edit.text, sighting) for sighting in edit.witnesses)


def shared_sentences(statement: Record, turn: Record) -> list[str]:
    """The sentences that a statement took from a turn, and that the turn still has."""
    words = records.words_of(turn.wordings[0])
    return [
        sentence
        for text, sighting in sighted_texts(statement)
        if turn.id in sighting.turn_ids
        for sentence in own_sentences(text, sighting.source)
        if sentence in words
    ]


def without(text: str, cut: Iterable[str], speaker: str) -> str:
    """A turn without these sentences. Empty if no more than a signature or a quote is left."""
    for sentence in sorted(cut, key=len, reverse=True):
        text = text.replace(f"{sentence} ", "").replace(sentence, "")
    own = f"\n{text}".rpartition(f"\n{speaker}:")[2]
    return text.strip() if any(map(str.isalnum, own)) else ""


def remainder(turn: Record, statements: Iterable[Record]) -> str:
    """What a turn says beside these statements."""
    cut = [sentence for each in statements for sentence in shared_sentences(each, turn)]
    shown = turn.wordings[0]
    return without(records.words_of(shown), cut, shown.witnesses[0].source)
