"""Request builders for the methods of `ApiKeyService`. See `memory_requests`."""

from collections.abc import Iterable

from memsvc.api.messages import build
from memsvc.client.memory_requests import Plan, Strings
from memsvc.v1 import api_key_pb2 as pb


def create_api_key(
    namespaces: Strings, *, rights: int | str, name: str = "", request_id: str = ""
) -> Plan[pb.CreateApiKeyResponse]:
    """Make a key with `read`, `write` or `admin` rights. Only this reply has its `secret`."""
    return Plan("CreateApiKey", build(pb.CreateApiKeyRequest, locals()))


def list_api_keys(
    *, page_size: int | None = None, page_token: str | None = None
) -> Plan[Iterable[pb.ApiKey]]:
    """List the API keys within the caller's namespaces, without their secrets."""
    return Plan("ListApiKeys", build(pb.ListApiKeysRequest, locals()), lambda reply: reply.api_keys)


def revoke_api_key(
    key: str, *, keep_descendants: bool = False, request_id: str = ""
) -> Plan[pb.ApiKey]:
    """Revoke the key with this id, secret or name, and all keys made with it or its descendants."""
    return Plan(
        "RevokeApiKey", build(pb.RevokeApiKeyRequest, locals()), lambda reply: reply.api_key
    )
