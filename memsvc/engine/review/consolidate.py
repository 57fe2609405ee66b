"""The Consolidate RPC, and the review of one stored memory, which background review uses too."""

import math
import time
from collections import Counter
from collections.abc import Iterator

from google.protobuf.empty_pb2 import Empty

from memsvc.api import records
from memsvc.api.context import CallContext
from memsvc.config import OFF
from memsvc.engine.core import Core
from memsvc.engine.embeddings import Embeddings
from memsvc.engine.remember.extraction import extract_all
from memsvc.engine.review.upgrade import Upgrader
from memsvc.engine.txn.write_txn import WriteTxn
from memsvc.engine.write import linking
from memsvc.engine.write.timed_judge import TimedJudge
from memsvc.errors import FailedPrecondition, Unavailable
from memsvc.models.embedding import unpack_vectors
from memsvc.storage.base import Table
from memsvc.v1.memory_pb2 import ConsolidateRequest, ConsolidateResponse
from memsvc.v1.record_pb2 import Record

PROGRESS_SECONDS = 0.5
TRIES = 3  # a review that commits under the lock skips the model, so it may need repeating


def consolidate(
    core: Core, request: ConsolidateRequest, call: CallContext
) -> Iterator[ConsolidateResponse]:
    namespace = core.namespace(request.namespace)
    ids = list(_unreviewed(core, namespace, call))
    yield ConsolidateResponse(remaining=len(ids))
    if ids:
        _await_model(core, call)
    made, reported = Counter[str](), time.monotonic()
    for done, memory_id in enumerate(ids, 1):
        embeddings = Embeddings(core, call)
        judge = TimedJudge(core, embeddings, call, math.inf)
        upgrader = Upgrader(core, embeddings, judge, call)
        made["statement"] += _upgrade_stored(core, namespace, memory_id, upgrader, call)
        made += review_stored(core, namespace, memory_id, judge, call)
        if done == len(ids) or time.monotonic() - reported > PROGRESS_SECONDS:
            reported = time.monotonic()
            yield ConsolidateResponse(
                reviewed=done,
                remaining=len(ids) - done,
                same_links=made["same"],
                conflict_links=made["conflict"],
                statements=made["statement"],
            )
    if core.settings.has_endpoint:
        extract_all(core, namespace, call)


def review_stored(
    core: Core, namespace: str, memory_id: str, judge: TimedJudge, call: CallContext
) -> Counter[str]:
    """Review one stored memory, and return the counts of the links made.

    The links and the memory's removal from the queue are one commit, so after a crash the review is
    simply repeated.
    """
    made, is_done = Counter[str](), False

    def decide(txn: WriteTxn) -> Empty:
        nonlocal made, is_done
        record, made, is_done = txn.get(memory_id), Counter(), True
        (vectors,) = txn.view.read(Table.VECTORS, [records.id_key(memory_id)])
        if record and vectors and records.is_live(record, txn.now) and not record.reviewed:
            vector = unpack_vectors(vectors, core.dimension())[0]
            made = linking.review(txn, record, vector, judge, is_edit=bool(record.edits))
            is_done = record.reviewed
        else:
            txn.queue.discard(memory_id)
        return Empty()

    total = Counter[str]()
    for _ in range(TRIES):
        core.mutate(namespace, None, Empty, decide, call)
        total += made
        if is_done:
            break
    return total


def _upgrade_stored(
    core: Core, namespace: str, memory_id: str, upgrader: Upgrader, call: CallContext
) -> int:
    """Upgrade the memory if it has an older format. Returns how many statements were found."""

    def decide(txn: WriteTxn) -> ConsolidateResponse:
        old = [record for record in txn.live([memory_id]) if record.format < records.FORMAT]
        return ConsolidateResponse(statements=sum(upgrader.upgrade(txn, each) for each in old))

    return core.mutate(namespace, None, ConsolidateResponse, decide, call).statements


def _unreviewed(core: Core, namespace: str, call: CallContext) -> Iterator[str]:
    now = core.now()
    queued = {key for page in core.storage.pages(namespace, Table.REVIEW_QUEUE) for key, _ in page}
    for page in core.storage.pages(namespace, Table.RECORDS):
        call.check()
        for key, stored in page:
            record = Record.FromString(stored)
            is_due = not record.reviewed or record.format < records.FORMAT
            if key in queued or (is_due and records.is_live(record, now)):
                yield record.id


def _await_model(core: Core, call: CallContext) -> None:
    if core.entailment.status == OFF:
        raise FailedPrecondition("the setting entailment is off; name a model to review with")
    while not core.entailment.wait(PROGRESS_SECONDS):
        call.check()
        if (status := core.entailment.status) != "loading" and status != "ready":
            raise Unavailable(f"the entailment model is {status}")
