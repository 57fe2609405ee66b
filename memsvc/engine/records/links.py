"""The links between live records: which contradict each other, and which say the same.

Each link is in both records. Of those that say the same, the one that says most covers the others
and holds their conflicts.
"""

from collections.abc import MutableSequence

from memsvc.api import limits, records
from memsvc.api.records import Authority
from memsvc.engine.txn.write_txn import WriteTxn
from memsvc.text.cues import is_bare
from memsvc.v1.record_pb2 import Record


def link_conflict(txn: WriteTxn, one: Record, other: Record) -> bool:
    """Returns whether the link is new."""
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
    """Unlink a repeat that was said after its cover was overruled, and let it overrule that."""
    for cover in txn.live(record.covered_by):
        for other in overruling(txn, cover):
            if records.overrules(record, other):
                _cut(txn, record, cover)
                link_conflict(txn, record, other)


def overruling(txn: WriteTxn, record: Record) -> list[Record]:
    """The later memories that contradict it."""
    others = txn.live(record.conflicts_with)
    return [each for each in others if records.overrules(each, record)]


def may_stand_for(richer: Record, lesser: Record) -> bool:
    """Whether one record's words may be shown in place of another's that they include.

    They may not if their speaker counts for less, or if they would bury a statement in talk.
    """
    if records.is_talk(richer) and not records.is_talk(lesser):
        return False
    return records.authority(richer) >= records.authority(lesser)


def link_same(txn: WriteTxn, lesser: Record, richer: Record, *, probable: bool) -> bool:
    """Let `richer` stand for `lesser`. Returns whether the link is new."""
    probable |= bool(richer.covered_by or lesser.probably_covers)
    probable |= bool(records.probable_wordings(lesser))
    richer = _top(txn, richer)
    if lesser.covered_by or richer is lesser or len(richer.covers) >= limits.SAME_LINKS:
        return False
    if not {richer.id, *richer.covers}.isdisjoint([*lesser.distinct_from, *lesser.conflicts_with]):
        return False
    start, end = sorted(map(records.precedence, (lesser, richer)))
    conflicts = txn.live([*lesser.conflicts_with, *richer.conflicts_with])
    if any(start < records.precedence(other) < end for other in conflicts):
        return False  # the fact had another value between the two
    for other in txn.live(lesser.conflicts_with):
        _cut(txn, lesser, other)
        link_conflict(txn, richer, other)
    lesser.covered_by.append(richer.id)
    lesser.merged_us = txn.now
    richer.covers.append(lesser.id)
    if probable:
        richer.probably_covers.append(lesser.id)
    txn.touch(lesser)
    txn.touch(richer)
    _count_restatements(txn, richer)
    return True


def uncover(txn: WriteTxn, lesser: Record, cover: Record) -> None:
    """Undo a link between repeats, and review the lesser again."""
    _cut(txn, lesser, cover)
    txn.mark_reviewed(lesser, False)


def confirm_same(txn: WriteTxn, record: Record) -> None:
    """Make the record's links to its repeats certain."""
    del record.probably_covers[:]
    for cover in txn.fetch(record.covered_by):
        if _drop(cover.probably_covers, record.id):
            txn.touch(cover)


def keep_apart(txn: WriteTxn, one: Record, other: Record) -> None:
    """Undo any link between the two, and let no review make one again."""
    _cut(txn, one, other)
    for record, target in ((one, other), (other, one)):
        if target.id not in record.distinct_from:
            record.distinct_from.append(target.id)
            del record.distinct_from[: -limits.SAME_LINKS]
        txn.put(record)


def unlink(txn: WriteTxn, record: Record, *, conflicts: bool = True) -> None:
    """For a record whose text changes or goes. What it covered is reviewed again."""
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
    """Remove a record, and its id from every other."""
    unlink(txn, record)
    for other in txn.fetch(record.distinct_from):
        if _drop(other.distinct_from, record.id):
            txn.touch(other)
    for question in txn.fetch([record.question_id] if record.question_id else []):
        if _drop(question.answer_ids, record.id):
            txn.touch(question)
    txn.remove(record.id)


def is_bare_answer(record: Record) -> bool:
    return bool(record.question_id) and is_bare(records.text_of(record))


def _are_kept_apart(txn: WriteTxn, one: Record, other: Record) -> bool:
    """What a caller has settled for a memory holds for the one that has covered it since."""
    parted = {each for record in (one, *txn.live(one.covers)) for each in record.distinct_from}
    return not parted.isdisjoint((other.id, *other.covers))


def _top(txn: WriteTxn, record: Record) -> Record:
    """The live record that covers it and is not covered itself."""
    for _ in range(limits.SAME_LINKS):  # imported links may run in a circle
        if not (above := txn.live(record.covered_by)):
            break
        record = above[0]
    return record


def _cut(txn: WriteTxn, one: Record, other: Record) -> None:
    for record, target in ((one, other), (other, one)):
        if _drop(record.conflicts_with, target.id):
            txn.put(record)
        _drop(record.probably_covers, target.id)
        if _drop(record.covers, target.id) | _drop(record.covered_by, target.id):
            txn.touch(record)
            _count_restatements(txn, record)


def _count_restatements(txn: WriteTxn, cover: Record) -> None:
    count = sum(records.authority(each) > Authority.ASSISTANT for each in txn.live(cover.covers))
    if count != cover.restatements:
        cover.restatements = count
        txn.put(cover, keeps_etag=True)  # the index knows whether it is firm


def _drop(ids: MutableSequence[str], memory_id: str) -> bool:
    if is_there := memory_id in ids:
        ids.remove(memory_id)
    return is_there
