"""Twins: records that a recall shows as one memory, so that a Forget by id removes them all."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from memsvc.api import records
from memsvc.api.records import Authority
from memsvc.engine.txn.write_txn import WriteTxn
from memsvc.index.documents import wording_facet
from memsvc.index.search import Scope
from memsvc.ranking.ordering import are_copies, are_of_two_people
from memsvc.text.analyzer import terms
from memsvc.text.content_hash import wording_hash
from memsvc.v1.record_pb2 import Record


def of(txn: WriteTxn, going: Sequence[Record], scope: Scope) -> list[Record]:
    """The twins of the records in `going`, and the twins of those, within `scope`."""
    found = {record.id: record for record in going}
    fresh = list(going)
    while fresh:
        near = [twin for record in fresh for twin in _linked(txn, record)] + _copies(txn, fresh)
        fresh = within(txn, [twin.id for twin in near if twin.id not in found], scope)
        found |= {twin.id: twin for twin in fresh}
    return list(found.values())[len(going) :]


def echoes_of(txn: WriteTxn, record: Record) -> list[str]:
    """Return the ids of an assistant's repeats of the record, which it is shown in place of.

    The list is empty if only an assistant said the record itself.
    """
    if records.authority(record) is Authority.ASSISTANT:
        return []
    covered = txn.fetch(record.covers)
    return [each.id for each in covered if records.authority(each) is Authority.ASSISTANT]


def within(txn: WriteTxn, ids: Sequence[str], scope: Scope) -> list[Record]:
    """The records with these ids that are within `scope`."""
    if not ids:
        return []
    return txn.select(replace(scope, only_ids=list(map(records.id_number, ids))))


def _linked(txn: WriteTxn, record: Record) -> Iterator[Record]:
    """The records linked to `record` as repeats that are to be forgotten along with it."""

    def own(ids: Sequence[str]) -> list[Record]:
        """The records with these ids, except those in which another speaker says "I" or "my".

        Older formats linked two speakers who each said the same about themselves.
        """
        return [each for each in txn.fetch(ids) if not are_of_two_people(record, each)]

    for covered in own(record.covers):
        if covered.id in record.probably_covers:
            if not covered.pinned:  # the caller has seen its words, in brackets
                yield covered
        # A link from an older format may hide a different fact, until Consolidate has checked it.
        # So follow it only if the covered record has no terms of its own.
        elif record.format == records.FORMAT or _terms(covered) <= _terms(record):
            yield covered
    for cover in own(record.covered_by):
        if record.id not in cover.probably_covers and _terms(cover) <= _terms(record):
            yield cover


def _copies(txn: WriteTxn, going: Sequence[Record]) -> list[Record]:
    """The records that have exactly the same text as any in `going`, linked or not."""
    facets = [wording_facet(wording_hash(each.wordings[0]), each.metadata) for each in going]
    found = txn.view.search.having(facets, txn.now)
    return [
        other
        for record, numbers in zip(going, found, strict=True)
        for other in txn.fetch(map(records.id_text, numbers))
        if records.is_live(record, txn.now) and are_copies(record, other)
    ]


def _terms(record: Record) -> set[str]:
    return {term for text in records.embedded_texts(record) for term in terms(text)}
