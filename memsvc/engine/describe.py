"""The Describe RPC."""

import re

from memsvc.api.context import CallContext
from memsvc.api.keys import EVERY_NAMESPACE, Rights
from memsvc.engine.core import Core
from memsvc.locations import location
from memsvc.v1.memory_pb2 import DescribeRequest, DescribeResponse


def describe(core: Core, request: DescribeRequest, call: CallContext) -> DescribeResponse:
    key = call.api_key()
    owns_store = key is None or (key.rights is Rights.ADMIN and EVERY_NAMESPACE in key.namespaces)
    return DescribeResponse(
        api_key=key.to_proto() if key else None,
        store=public_name(core.settings.store) if owns_store else "",
    )


def public_name(store: str) -> str:
    """A URL loses its user and all its options, since any of them may be a credential."""
    scheme, slashes, rest = store.strip().partition("://")
    if path := location(store):
        return f"sqlite:///{path}" if slashes else str(path.absolute())
    user, _, place = rest.rpartition("@")
    if "?" in user:  # the @ may be in an option, and what follows it the end of a password
        return ""
    return f"{scheme}://{re.split('[?#]', place)[0]}"
