"""The path and the methods of each RPC over REST."""

import re

from memsvc.api.rpcs import BUDGETED, Rpc
from memsvc.server.auth.access import NEEDS
from memsvc.server.auth.keys import Rights

JSON = "application/json"
JSON_LINES = "application/x-ndjson"
EVENTS = "text/event-stream"
REMOVERS = ("Forget", "DeleteSession")


def path_of(rpc: Rpc) -> str:
    if rpc.service.endswith(".MemoryService"):
        return f"/v1/memory/{rpc.snake_name}"
    return "/v1/sessions/" + re.sub(r"_(sessions?|messages?)$", "", rpc.snake_name)


def methods_of(rpc: Rpc) -> list[str]:
    if NEEDS.get(rpc.name) is Rights.READ:
        return ["POST", "GET"]
    return ["POST", "DELETE"] if rpc.name in REMOVERS else ["POST"]


def replies_in_lines(rpc: Rpc) -> bool:
    """A stream that a budget bounds can be one document; any other cannot."""
    return rpc.server_streams and rpc.name not in BUDGETED
