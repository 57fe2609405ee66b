"""Finds the words that a captured memory copied from a turn, and cuts them out.

A statement copies sentences from its turn. A short answer copies the question before it, as in
"assistant: Any allergies?", then a new line, then "user: Yes, peanuts.".
"""

from collections.abc import Iterable, Iterator

from memsvc.api import limits, records
from memsvc.patterns.sentences import sentences
from memsvc.v1.record_pb2 import Record, Witness

LONGEST_QUOTE = 300  # characters, without the name of its speaker


def split_quote(text: str, speaker: str) -> tuple[str, str]:
    """Split a captured text into the question that it quotes, or "", and the rest.

    Both parts keep their "Speaker: " prefix. `speaker` is the one who answered.
    """
    end = text.find(f"\n{speaker}:", 0, LONGEST_QUOTE + 3 * limits.NAME_BYTES)
    asker, colon, _ = text.partition("\n")[0].partition(": ")
    if end < 0 or not colon or asker == speaker:
        return "", text
    return text[:end], text[end + 1 :]


def unquoted(text: str, speaker: str) -> str:
    """A captured text without the question that it quotes."""
    quote, rest = split_quote(text, speaker)
    return rest.removeprefix(f"{speaker}:").removeprefix(" ") if quote else text


def without_quoted(text: str, speaker: str, known: str) -> str:
    """A captured text, without those sentences of its quoted question that `known` contains."""
    quote, rest = split_quote(text, speaker)
    asker, _, question = quote.partition(": ")
    left = without(question, (each for each in sentences(question) if each in known), asker)
    return f"{asker}: {left}\n{rest}" if left else unquoted(text, speaker)


def own_sentences(statement: str, speaker: str) -> list[str]:
    """Return a statement's sentences, without its "Speaker: " prefix or a quoted question."""
    return sentences(unquoted(statement, speaker).removeprefix(f"{speaker}: "))


def sighted_texts(record: Record) -> Iterator[tuple[str, Witness]]:
    """Yield (text, sighting) for every sighting of a record, including its earlier versions."""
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
    """Return a turn's text with the sentences in `cut` removed.

    The result is "" if only a "Speaker: " prefix or a quoted question would remain.
    """
    for sentence in sorted(cut, key=len, reverse=True):
        text = text.replace(f"{sentence} ", "").replace(sentence, "")
    own = f"\n{text}".rpartition(f"\n{speaker}:")[2]
    return text.strip() if any(map(str.isalnum, own)) else ""


def remainder(turn: Record, statements: Iterable[Record]) -> str:
    """Return a turn's text without the sentences that these statements took from it."""
    cut = [sentence for each in statements for sentence in shared_sentences(each, turn)]
    shown = turn.wordings[0]
    return without(records.words_of(shown), cut, shown.witnesses[0].source)
