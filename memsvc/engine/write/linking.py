"""Reviews a memory that is already stored. That only makes links, so every id stays valid."""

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
    """Link it to its neighbours, and count the links. It leaves the queue if that was all."""
    [found] = txn.view.search.nearest(vector[None], NEIGHBOURS + 1, txn.now)
    cosines = {records.id_text(number): cosine for number, cosine in found if cosine >= MIN_COSINE}
    neighbours = [
        neighbour(txn.view, other, cosines[other.id], record, may_merge=not other.keep_separate)
        for other in txn.live(() if levels.is_erased(record) else cosines)
        # A later memory that awaits its own review will weigh this pair then.
        if is_edit or other.reviewed or other.id < record.id
        if other.id not in (*record.covers, *record.covered_by)
        # An assistant's repeat would take the match from the memory that it repeats.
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
        lesser, richer = (other, record) if is_richer else (record, other)
        if may_stand_for(richer, lesser):
            made["same"] += links.link_same(txn, lesser, richer, probable=not verdict.is_certain)
    for other in txn.live(verdict.conflicts):
        made["conflict"] += links.link_conflict(txn, record, other)
    txn.mark_reviewed(record, verdict.is_final)
    return made
