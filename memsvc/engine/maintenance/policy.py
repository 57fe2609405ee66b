"""The GetPolicy and SetPolicy RPCs."""

from memsvc.api.context import CallContext
from memsvc.decay.policy import FIELDS, effective
from memsvc.engine import stored_policy
from memsvc.engine.core import Core
from memsvc.engine.txn.write_txn import WriteTxn
from memsvc.errors import InvalidArgument
from memsvc.storage.base import SYSTEM
from memsvc.v1 import memory_pb2 as pb


def get_policy(core: Core, request: pb.GetPolicyRequest, call: CallContext) -> pb.GetPolicyResponse:
    store = stored_policy.read(core.storage)
    override = stored_policy.read(core.storage, core.namespace(request.namespace))
    return pb.GetPolicyResponse(
        effective=effective(store, override), store=store, override=override
    )


def set_policy(core: Core, request: pb.SetPolicyRequest, call: CallContext) -> pb.SetPolicyResponse:
    namespace = SYSTEM if request.all_namespaces else core.namespace(request.namespace)
    _check(request)

    def decide(txn: WriteTxn) -> pb.SetPolicyResponse:
        policy = stored_policy.read(core.storage, namespace)
        policy.MergeFrom(request.policy)
        for name in request.unset:
            policy.ClearField(name)
        stored_policy.write(txn, policy)
        inherited = [] if request.all_namespaces else [stored_policy.read(core.storage)]
        return pb.SetPolicyResponse(effective=effective(*inherited, policy))

    return core.mutate(namespace, request, pb.SetPolicyResponse, decide, call)


def _check(request: pb.SetPolicyRequest) -> None:
    given = {field.name: value for field, value in request.policy.ListFields()}
    if not given and not request.unset:
        raise InvalidArgument(f"policy: nothing to change; set one of {', '.join(FIELDS)}")
    if set(request.unset) - (set(FIELDS) - given.keys()):
        raise InvalidArgument(
            f"unset: may name only {', '.join(FIELDS)}, and none that is also set"
        )
    if "decay_interval_seconds" in given and not request.all_namespaces:
        raise InvalidArgument(
            "policy.decay_interval_seconds: belongs to the store; set all_namespaces"
        )
    stored_policy.check(request.policy, "policy")
