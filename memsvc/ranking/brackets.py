"""Brackets: the wordings that were only probably repeats, which are shown after a memory's text."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from memsvc.api import records
from memsvc.api.records import Authority
from memsvc.patterns.sentences import sentences
from memsvc.ranking.ordering import OPENING
from memsvc.text.analyzer import terms
from memsvc.v1.record_pb2 import Record, Wording

MOST = 2  # wordings: the best for the query, and the newest
LONG = 300  # characters: a longer wording comes without the sentences that the memory shows


class _Choice(NamedTuple):
    """A probable wording. The one that fits the query best sorts last."""

    gain: float  # the idf of the query's terms that it has and the shown text lacks
    is_nearest: bool  # of the memory's vectors, its own is the nearest to the query
    said: int
    text: str


def probable_texts(
    record: Record,
    folded: Sequence[Record],
    idf: Mapping[str, float],
    nearest: int = 0,
    *,
    is_minor: bool = False,
) -> list[str]:
    """The wordings to show with a record, the best for the query first.

    `folded` has the records that it stands for, `idf` the terms of the query, and `nearest` the
    place of its nearest vector. An assistant's version of another's words comes only if it has a
    term of the query that they lack. So does any wording of a record that `is_minor`.
    """
    own = records.probable_wordings(record)
    linked = _linked_wordings(record, folded)
    if not own and not linked:
        return []
    shown = records.words_of(record.wordings[0])
    lacking = idf.keys() - set(terms(shown[:OPENING]))
    first_row = max(len(record.window_starts), 1)
    choices = []
    for row, wording in enumerate([*own, *linked], first_row):
        text = records.words_of(wording)
        gain = sum(idf[term] for term in lacking.intersection(terms(text[:OPENING])))
        is_assistants = records.wording_authority(wording) is Authority.ASSISTANT
        is_echo = is_assistants and records.authority(record) > Authority.ASSISTANT
        if (is_echo or is_minor) and not gain:
            continue
        if is_echo:
            text = f"{wording.witnesses[0].source}: {text}"
        if text := _beyond(text, shown):
            said = max(sighting.last_us for sighting in wording.witnesses)
            choices.append(_Choice(gain, row == nearest, said, text))
    newest = sorted(choices, key=lambda each: each.said, reverse=True)
    if idf:
        newest = sorted(choices, reverse=True)[:1] + ([] if is_minor else newest[:1])
    return list(dict.fromkeys(each.text for each in newest))[:MOST]


def bracketed(texts: Sequence[str]) -> str:
    """What follows the memory's own text."""
    return "".join(f" [{text}]" for text in texts)


def _linked_wordings(record: Record, folded: Sequence[Record]) -> list[Wording]:
    probable = {each for cover in (record, *folded) for each in cover.probably_covers[:]}
    shown = [each.wordings[0] for each in folded if each.id in probable]
    return shown + [wording for each in folded for wording in records.probable_wordings(each)]


def _beyond(text: str, shown: str) -> str:
    if len(text) <= LONG:
        return "" if text == shown else text
    known = set(sentences(shown))
    return " ".join(each for each in sentences(text) if each not in known)
