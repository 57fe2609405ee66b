"""Long-term memory for AI agents. Start with `memsvc.open` or `memsvc.connect`."""

import importlib
from typing import TYPE_CHECKING

from memsvc.errors import (
    Aborted,
    AlreadyExists,
    Cancelled,
    DeadlineExceeded,
    FailedPrecondition,
    InvalidArgument,
    MemsvcError,
    NotFound,
    OutOfRange,
    PermissionDenied,
    ResourceExhausted,
    Unauthenticated,
    Unavailable,
)

__all__ = [
    "Aborted",
    "AlreadyExists",
    "AsyncClient",
    "AsyncRecall",
    "AsyncWatch",
    "Cancelled",
    "ChangeType",
    "Client",
    "DeadlineExceeded",
    "Entry",
    "FailedPrecondition",
    "InvalidArgument",
    "Level",
    "Memory",
    "MemsvcError",
    "NotFound",
    "OutOfRange",
    "Outcome",
    "PermissionDenied",
    "Recall",
    "ResourceExhausted",
    "Unauthenticated",
    "Unavailable",
    "Watch",
    "as_written",
    "connect",
    "connect_async",
    "open",
    "open_async",
    "to_json",
]

if TYPE_CHECKING:
    from memsvc.api.chat import as_written
    from memsvc.client import AsyncClient, Client, connect, connect_async, open, open_async
    from memsvc.client.results import to_json
    from memsvc.client.streams import AsyncRecall, Recall
    from memsvc.client.watch import AsyncWatch, Watch
    from memsvc.v1.memory_pb2 import Entry, Memory, Outcome
    from memsvc.v1.record_pb2 import ChangeType, Level
else:
    # Loaded on first use, so that `memsvc.patterns` needs only the standard library.
    _HOMES = {
        "api.chat": ("as_written",),
        "client": ("AsyncClient", "Client", "connect", "connect_async", "open", "open_async"),
        "client.results": ("to_json",),
        "client.streams": ("AsyncRecall", "Recall"),
        "client.watch": ("AsyncWatch", "Watch"),
        "v1.memory_pb2": ("Entry", "Memory", "Outcome"),
        "v1.record_pb2": ("ChangeType", "Level"),
    }

    def __getattr__(name):
        for module, names in _HOMES.items():
            if name in names:
                return getattr(importlib.import_module(f"memsvc.{module}"), name)
        raise AttributeError(f"module 'memsvc' has no attribute {name!r}")

    def __dir__():
        return __all__
