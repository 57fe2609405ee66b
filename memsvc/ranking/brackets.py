"""Chooses the probable repeats that a recall shows in brackets after a memory's text.

A probable repeat may have been merged by mistake. Showing its words means that such a mistake costs
a few tokens and loses no fact.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from memsvc.api import records
from memsvc.api.records import Authority
from memsvc.patterns.sentences import sentences
from memsvc.ranking.ordering import OPENING
from memsvc.text.analyzer import terms
from memsvc.v1.record_pb2 import Record, Wording

MOST = 2  # wordings in brackets: the best match for the query, and the newest
# A wording of more characters is shown without the sentences that the memory already has.
LONG = 300


class _Choice(NamedTuple):
    """A wording that could be shown in brackets. The best match for the query sorts last."""

    gain: float  # summed idf of the query terms that this wording has and the shown text lacks
    is_nearest: bool  # its vector is nearer to the query than the memory's other vectors
    said: int  # when it was last sighted
    text: str


def probable_texts(
    record: Record,
    folded: Sequence[Record],
    idf: Mapping[str, float],
    nearest: int = 0,
    *,
    is_minor: bool = False,
) -> list[str]:
    """Return the texts to show in brackets after a record, the best match for the query first.

    `folded` holds the duplicates that are shown as this record. `idf` has the query's terms, and is
    empty if there is no query. `nearest` is the index of the record's vector that is nearest to the
    query.

    Two kinds of wording are shown only if they have a query term that the record's text lacks: an
    assistant's restatement of someone else's words, and every wording of a record that matches the
    query poorly (`is_minor`).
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
        if text := _added_text(text, shown):
            said = max(sighting.last_us for sighting in wording.witnesses)
            choices.append(_Choice(gain, row == nearest, said, text))
    newest = sorted(choices, key=lambda each: each.said, reverse=True)
    if idf:
        newest = sorted(choices, reverse=True)[:1] + ([] if is_minor else newest[:1])
    return list(dict.fromkeys(each.text for each in newest))[:MOST]


def bracketed(texts: Sequence[str]) -> str:
    """Format texts as " [first] [second]", to be appended to a memory's text."""
    return "".join(f" [{text}]" for text in texts)


def _linked_wordings(record: Record, folded: Sequence[Record]) -> list[Wording]:
    """Return the wordings to show in brackets that come from the duplicates in `folded`.

    These are the shown wording of each duplicate that is only a probable repeat, and every
    duplicate's own probable wordings.
    """
    probable = {each for cover in (record, *folded) for each in cover.probably_covers[:]}
    shown = [each.wordings[0] for each in folded if each.id in probable]
    return shown + [wording for each in folded for wording in records.probable_wordings(each)]


def _added_text(text: str, shown: str) -> str:
    """Return what `text` adds to `shown`: all of a short text, the new sentences of a long one."""
    if len(text) <= LONG:
        return "" if text == shown else text
    known = set(sentences(shown))
    return " ".join(each for each in sentences(text) if each not in known)
