"""Links between live records: conflicts, and repeats that were stored as separate records.

A link is stored in both records. Of two linked repeats, the one that says more is the cover, and
the other is covered. The cover is shown in place of the covered record, and takes over that
record's conflicts.
"""

from collections.abc import MutableSequence

from memsvc.api import limits, records
from memsvc.api.records import Authority
from memsvc.engine.txn.write_txn import WriteTxn
from memsvc.text.cues import is_bare
from memsvc.v1.record_pb2 import Record


def link_conflict(txn: WriteTxn, one: Record, other: Record) -> bool:
    """Record that two memories contradict each other. Returns True if the link is new.

    The link joins their covering records, if they have any. No link is made between memories that a
    caller has declared distinct.
    """
    one, other = _top(txn, one), _top(txn, other)
    if one is other or other.id in one.conflicts_with or _are_kept_apart(txn, one, other):
        return False
    for record, target in ((one, other), (other, one)):
        for oldest in txn.fetch(record.conflicts_with[: 1 - limits.CONFLICTS]):
            _cut(txn, record, oldest)
        record.conflicts_with.append(target.id)
        del record.conflicts_with[: -limits.CONFLICTS]
        txn.put(record)
    for covered in txn.live([*one.covers, *other.covers]):
        uncover_if_back(txn, covered)
    return True


def uncover_if_back(txn: WriteTxn, record: Record) -> None:
    """Unlink a covered record that was repeated after its covering record was contradicted.

    The record then becomes the newer side of the conflict. For example: "we use MySQL", then "we
    use Postgres", then "we use MySQL" again.
    """
    for cover in txn.live(record.covered_by):
        for other in overruling(txn, cover):
            if records.overrules(record, other):
                _cut(txn, record, cover)
                link_conflict(txn, record, other)


def overruling(txn: WriteTxn, record: Record) -> list[Record]:
    """The live records that contradict this record and take precedence over it."""
    others = txn.live(record.conflicts_with)
    return [each for each in others if records.overrules(each, record)]


def may_stand_for(richer: Record, covered: Record) -> bool:
    """True if `richer`, which says all that `covered` says, may be shown in its place.

    It may not if its authority is lower, or if it is dismissed or a plain conversation turn and
    `covered` is not: a briefing would then lose the fact.
    """
    for is_unbriefed in (records.is_talk, records.is_dismissed):
        if is_unbriefed(richer) and not is_unbriefed(covered):
            return False
    return records.authority(richer) >= records.authority(covered)


def link_same(txn: WriteTxn, covered: Record, richer: Record, *, probable: bool) -> bool:
    """Link two repeats, so that `richer` is shown in place of `covered`.

    Returns False if no link was made. With `probable`, the text of `covered` is still shown in
    brackets.
    """
    if richer.covered_by or covered.probably_covers or records.probable_wordings(covered):
        probable = True
    richer = _top(txn, richer)
    if covered.covered_by or richer is covered or len(richer.covers) >= limits.SAME_LINKS:
        return False
    if not {richer.id, *richer.covers}.isdisjoint(
        [*covered.distinct_from, *covered.conflicts_with]
    ):
        return False
    start, end = sorted(map(records.precedence, (covered, richer)))
    conflicts = txn.live([*covered.conflicts_with, *richer.conflicts_with])
    if any(start < records.precedence(other) < end for other in conflicts):
        return False  # the fact had another value between the two
    for other in txn.live(covered.conflicts_with):
        _cut(txn, covered, other)
        link_conflict(txn, richer, other)
    covered.covered_by.append(richer.id)
    covered.merged_us = txn.now
    richer.covers.append(covered.id)
    if probable:
        richer.probably_covers.append(covered.id)
    txn.touch(covered)
    txn.touch(richer)
    _count_restatements(txn, richer)
    return True


def uncover(txn: WriteTxn, covered: Record, cover: Record) -> None:
    """Remove the link between two repeats, and queue the covered record for another review."""
    _cut(txn, covered, cover)
    txn.mark_reviewed(covered, False)


def confirm_same(txn: WriteTxn, record: Record) -> None:
    """Mark the record's links to its repeats as certain rather than probable.

    This writes the records that cover it. The caller must write `record` itself.
    """
    del record.probably_covers[:]
    for cover in txn.fetch(record.covered_by):
        if _drop(cover.probably_covers, record.id):
            txn.touch(cover)


def keep_apart(txn: WriteTxn, one: Record, other: Record) -> None:
    """Remove any link between two records, and mark them so that review never links them again."""
    _cut(txn, one, other)
    for record, target in ((one, other), (other, one)):
        if target.id not in record.distinct_from:
            record.distinct_from.append(target.id)
            del record.distinct_from[: -limits.SAME_LINKS]
        txn.put(record)


def unlink(txn: WriteTxn, record: Record, *, conflicts: bool = True) -> None:
    """Remove the record's links, because its text is changing or it is being removed.

    The records that it covered are queued for review. `conflicts=False` keeps its conflicts.
    """
    covered = txn.live(record.covers)
    linked = [*record.covers, *record.covered_by, *(record.conflicts_with if conflicts else ())]
    for other in txn.fetch(linked):
        _cut(txn, record, other)
    for other in covered:
        txn.mark_reviewed(other, False)
    del record.covers[:], record.probably_covers[:], record.covered_by[:]
    if conflicts:
        del record.conflicts_with[:]


def remove(txn: WriteTxn, record: Record) -> None:
    """Delete a record, and remove its id from the records that refer to it."""
    unlink(txn, record)
    for other in txn.fetch(record.distinct_from):
        if _drop(other.distinct_from, record.id):
            txn.touch(other)
    for question in txn.fetch([record.question_id] if record.question_id else []):
        if _drop(question.answer_ids, record.id):
            txn.touch(question)
    txn.remove(record.id)


def is_bare_answer(record: Record) -> bool:
    """True if the record is a reply that means nothing without its question, like "Yes"."""
    return bool(record.question_id) and is_bare(records.text_of(record))


def _are_kept_apart(txn: WriteTxn, one: Record, other: Record) -> bool:
    """True if a caller has declared the two records distinct, or any records that they cover."""
    parted = {each for record in (one, *txn.live(one.covers)) for each in record.distinct_from}
    return not parted.isdisjoint((other.id, *other.covers))


def _top(txn: WriteTxn, record: Record) -> Record:
    """Follow `covered_by` links from the record, and return the last live record on the way."""
    for _ in range(limits.SAME_LINKS):  # imported links may run in a circle
        if not (above := txn.live(record.covered_by)):
            break
        record = above[0]
    return record


def _cut(txn: WriteTxn, one: Record, other: Record) -> None:
    """Remove any conflict or repeat link between two records, from both of them."""
    for record, target in ((one, other), (other, one)):
        if _drop(record.conflicts_with, target.id):
            txn.put(record)
        _drop(record.probably_covers, target.id)
        was_cover = _drop(record.covers, target.id)
        was_covered = _drop(record.covered_by, target.id)
        if was_cover or was_covered:
            txn.touch(record)
            _count_restatements(txn, record)


def _count_restatements(txn: WriteTxn, cover: Record) -> None:
    covered = txn.live(cover.covers)
    count = sum(1 for each in covered if records.authority(each) > Authority.ASSISTANT)
    if count != cover.restatements:
        cover.restatements = count
        txn.put(cover, keeps_etag=True)  # not `touch`: the count affects the indexed firmness


def _drop(ids: MutableSequence[str], memory_id: str) -> bool:
    if is_there := memory_id in ids:
        ids.remove(memory_id)
    return is_there
