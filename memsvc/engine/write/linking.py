"""Reviews a stored memory for repeats and conflicts. It only links, so all ids stay valid."""

from collections import Counter

import numpy as np
from numpy.typing import NDArray

from memsvc.api import records
from memsvc.api.records import Authority
from memsvc.decay import levels
from memsvc.dedup.judge import MIN_COSINE, NEIGHBOURS, Relation
from memsvc.engine.records import links
from memsvc.engine.records.links import may_stand_for
from memsvc.engine.txn.write_txn import WriteTxn
from memsvc.engine.write.timed_judge import TimedJudge, neighbour
from memsvc.v1.record_pb2 import Record


def review(
    txn: WriteTxn,
    record: Record,
    vector: NDArray[np.float32],
    judge: TimedJudge,
    *,
    is_edit: bool = False,
) -> Counter[str]:
    """Judge the record against its nearest memories, and link its repeats and conflicts.

    Returns the counts of new "same" and "conflict" links. The record leaves the review queue if the
    verdict is final, and otherwise stays or joins.
    """
    [found] = txn.view.search.nearest(vector[None], NEIGHBOURS + 1, txn.now)
    cosines = {records.id_text(number): cosine for number, cosine in found if cosine >= MIN_COSINE}
    neighbours = [
        neighbour(txn.view, other, cosines[other.id], record, may_merge=not other.keep_separate)
        for other in txn.live(() if levels.is_erased(record) else cosines)
        # Skip a newer memory that awaits review: its own review will judge this pair.
        if is_edit or other.reviewed or other.id < record.id
        if other.id not in (*record.covers, *record.covered_by)
        # Skip an assistant's repeat, which could be matched instead of the memory that it repeats.
        if not (other.covered_by and records.authority(other) is Authority.ASSISTANT)
    ]
    judge.may_ask = not txn.locked
    text = records.words_of(record.wordings[0])
    verdict = judge.review(text, [each for each in neighbours if each])
    made = Counter[str]()
    for other in txn.live([verdict.match] if verdict.match else []):
        is_richer = verdict.relation is Relation.RICHER or (
            verdict.relation is Relation.SAME and not may_stand_for(other, record)
        )
        covered, richer = (other, record) if is_richer else (record, other)
        if may_stand_for(richer, covered) and links.link_same(
            txn, covered, richer, probable=not verdict.is_certain
        ):
            made["same"] += 1
    for other in txn.live(verdict.conflicts):
        if links.link_conflict(txn, record, other):
            made["conflict"] += 1
    txn.mark_reviewed(record, verdict.is_final)
    return made
