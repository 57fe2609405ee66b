"""Every RPC of the contract, read from its descriptors, for the adapters and clients to walk."""

import re
from dataclasses import dataclass

from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass

from memsvc.v1 import api_key_pb2, memory_pb2, session_pb2

SERVICES = (
    memory_pb2.DESCRIPTOR.services_by_name["MemoryService"],
    session_pb2.DESCRIPTOR.services_by_name["SessionService"],
    api_key_pb2.DESCRIPTOR.services_by_name["ApiKeyService"],
)

BUDGETED = ("Recall", "Brief")  # their streams are bounded by a token budget
KEY_RPCS = ("CreateApiKey", "ListApiKeys", "RevokeApiKey")
# Their requests name no namespace, or only the start of some.
STOREWIDE = ("ListNamespaces", "Describe", *KEY_RPCS)

# What the `update_mask` of an Update may name.
UPDATE_FIELDS = (
    "text",
    "source",
    "tags",
    "metadata",
    "pinned",
    "occurred_at",
    "expires_at",
    "key",
    "supersedes",
    "both_true",
    "reinstates",
    "confirms_merge",
)


@dataclass(frozen=True)
class Rpc:
    """One method. Names are unique across the services."""

    service: str
    name: str
    request: type[Message]
    response: type[Message]
    client_streams: bool
    server_streams: bool

    @property
    def path(self) -> str:
        return f"/{self.service}/{self.name}"

    @property
    def snake_name(self) -> str:
        return re.sub(r"(?<!^)(?=[A-Z])", "_", self.name).lower()


def _describe(method: MethodDescriptor) -> Rpc:
    return Rpc(
        method.containing_service.full_name,
        method.name,
        GetMessageClass(method.input_type),
        GetMessageClass(method.output_type),
        method.client_streaming,
        method.server_streaming,
    )


RPCS = {method.name: _describe(method) for service in SERVICES for method in service.methods}
