"""The one memory that an Update or a Split names: finding it, and showing it afterwards."""

from memsvc.api import records, validation
from memsvc.engine import stored_policy
from memsvc.engine.records.to_proto import to_full_memory
from memsvc.engine.txn.write_txn import WriteTxn
from memsvc.errors import FailedPrecondition, InvalidArgument, NotFound
from memsvc.v1 import memory_pb2 as pb
from memsvc.v1.record_pb2 import Record


def check_id(memory_id: str) -> None:
    if not memory_id:
        raise InvalidArgument("id: is empty; name a memory")
    validation.name("id", memory_id)


def live(txn: WriteTxn, memory_id: str) -> Record:
    record = txn.get(memory_id)
    if record is None or records.is_expired(record, txn.now):
        raise NotFound("no memory in this namespace has that id")
    if record.replaced_by:
        raise FailedPrecondition(f"id: was replaced by {record.replaced_by}; change that one")
    return record


def shown(txn: WriteTxn, record: Record) -> pb.Memory:
    policy = stored_policy.of(txn.view.storage, txn.view.namespace)
    return to_full_memory(record, txn.fetch, policy, txn.now)
