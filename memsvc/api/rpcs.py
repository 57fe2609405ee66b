"""The table of RPCs, with rights, REST routes and traits, for the engine, servers and clients."""

from dataclasses import dataclass

from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass

from memsvc.api.keys import Rights
from memsvc.v1 import api_key_pb2, memory_pb2, session_pb2

SERVICES = (
    memory_pb2.DESCRIPTOR.services_by_name["MemoryService"],
    session_pb2.DESCRIPTOR.services_by_name["SessionService"],
    api_key_pb2.DESCRIPTOR.services_by_name["ApiKeyService"],
)

# What the `update_mask` of an Update may name.
UPDATE_FIELDS = tuple(
    field.name
    for field in memory_pb2.UpdateRequest.DESCRIPTOR.fields
    if field.name not in ("namespace", "id", "update_mask", "etag", "request_id", "undoable")
)


@dataclass(frozen=True)
class Rpc:
    """The description of one RPC. Names are unique across the services."""

    name: str
    service: str
    request: type[Message]
    response: type[Message]
    client_streams: bool
    server_streams: bool
    needs: Rights
    route: str  # its REST path
    verbs: tuple[str, ...]  # the HTTP methods of that route
    is_budgeted: bool = False  # its stream is bounded by a token budget
    is_bulk: bool = False  # it takes longer as the store grows
    is_endless: bool = False  # its stream lasts until the caller leaves, so it has no deadline
    is_storewide: bool = False  # its request is not for one namespace

    @property
    def path(self) -> str:
        return f"/{self.service}/{self.name}"

    @property
    def manages_keys(self) -> bool:
        return self.service.endswith(".ApiKeyService")

    @property
    def replies_in_lines(self) -> bool:
        """True if REST sends the reply stream as JSON lines.

        A budgeted stream is sent as one document instead, and an endless one as server-sent events.
        """
        return self.server_streams and not (self.is_budgeted or self.is_endless)


def _rpc(name: str, needs: Rights, route: str, *verbs: str, **traits: bool) -> Rpc:
    [method] = (each for service in SERVICES for each in service.methods if each.name == name)
    return Rpc(
        name,
        method.containing_service.full_name,
        GetMessageClass(method.input_type),
        GetMessageClass(method.output_type),
        method.client_streaming,
        method.server_streaming,
        needs,
        f"/v1/{route}",
        ("POST", *verbs),
        **traits,
    )


# An RPC that is missing here is not served.
_TABLE = (
    _rpc("Store", Rights.WRITE, "memory/store"),
    _rpc("Remember", Rights.WRITE, "memory/remember"),
    _rpc("Rewind", Rights.WRITE, "memory/rewind"),
    _rpc("Recall", Rights.READ, "memory/recall", "GET", is_budgeted=True),
    _rpc("Brief", Rights.READ, "memory/brief", "GET", is_budgeted=True),
    _rpc("Forget", Rights.WRITE, "memory/forget", "DELETE"),
    _rpc("Stats", Rights.READ, "memory/stats", "GET"),
    _rpc("Get", Rights.READ, "memory/get", "GET"),
    _rpc("List", Rights.READ, "memory/list", "GET"),
    _rpc("Watch", Rights.READ, "memory/watch", "GET", is_endless=True),
    _rpc("ListNamespaces", Rights.READ, "memory/list_namespaces", "GET", is_storewide=True),
    _rpc("Update", Rights.WRITE, "memory/update"),
    _rpc("Split", Rights.WRITE, "memory/split"),
    _rpc("Undo", Rights.WRITE, "memory/undo"),
    _rpc("Consolidate", Rights.WRITE, "memory/consolidate", is_bulk=True),
    _rpc("Decay", Rights.ADMIN, "memory/decay", is_bulk=True),
    _rpc("GetPolicy", Rights.READ, "memory/get_policy", "GET"),
    _rpc("SetPolicy", Rights.ADMIN, "memory/set_policy"),
    _rpc("Compact", Rights.ADMIN, "memory/compact", is_bulk=True),
    _rpc("Export", Rights.READ, "memory/export", "GET", is_bulk=True),
    _rpc("Import", Rights.WRITE, "memory/import", is_bulk=True),
    _rpc("Describe", Rights.READ, "memory/describe", "GET", is_storewide=True),
    _rpc("CreateSession", Rights.WRITE, "sessions/create"),
    _rpc("AppendMessages", Rights.WRITE, "sessions/append"),
    _rpc("PopMessage", Rights.WRITE, "sessions/pop"),
    _rpc("ViewSession", Rights.READ, "sessions/view", "GET"),
    _rpc("QuerySession", Rights.READ, "sessions/query", "GET"),
    _rpc("RecordEpisode", Rights.WRITE, "sessions/record_episode"),
    _rpc("RecallEpisodes", Rights.READ, "sessions/recall_episodes", "GET"),
    _rpc("ListSessions", Rights.READ, "sessions/list", "GET"),
    _rpc("DeleteSession", Rights.WRITE, "sessions/delete", "DELETE"),
    _rpc("CreateApiKey", Rights.ADMIN, "keys/create", is_storewide=True),
    _rpc("ListApiKeys", Rights.ADMIN, "keys/list", "GET", is_storewide=True),
    _rpc("RevokeApiKey", Rights.ADMIN, "keys/revoke", "DELETE", is_storewide=True),
)
RPCS = {rpc.name: rpc for rpc in _TABLE}
