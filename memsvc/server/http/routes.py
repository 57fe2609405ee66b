"""The path and the methods of each RPC over REST."""

import re

from memsvc.api.keys import Rights
from memsvc.api.rpcs import BUDGETED, KEY_RPCS, Rpc
from memsvc.server.access import NEEDS

JSON = "application/json"
JSON_LINES = "application/x-ndjson"
EVENTS = "text/event-stream"
REMOVERS = ("Forget", "DeleteSession", "RevokeApiKey")


def path_of(rpc: Rpc) -> str:
    if rpc.service.endswith(".MemoryService"):
        return f"/v1/memory/{rpc.snake_name}"
    if rpc.name in KEY_RPCS:
        return "/v1/keys/" + rpc.snake_name.partition("_")[0]
    return "/v1/sessions/" + re.sub(r"_(sessions?|messages?)$", "", rpc.snake_name)


def methods_of(rpc: Rpc) -> list[str]:
    if NEEDS.get(rpc.name) is Rights.READ or rpc.name == "ListApiKeys":
        return ["POST", "GET"]
    return ["POST", "DELETE"] if rpc.name in REMOVERS else ["POST"]


def replies_in_lines(rpc: Rpc) -> bool:
    """A stream that a budget bounds can be one document; any other cannot."""
    return rpc.server_streams and rpc.name not in BUDGETED
