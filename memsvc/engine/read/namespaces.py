"""The namespaces that a Recall or a Brief names, under the rights of the caller's key."""

from typing import NamedTuple

from memsvc.api import limits, validation
from memsvc.api.context import CallContext
from memsvc.engine.core import Core
from memsvc.engine.txn.read_view import ReadView
from memsvc.storage.base import EMPTY
from memsvc.v1.memory_pb2 import BriefRequest, RecallRequest


class Namespaces(NamedTuple):
    home: ReadView
    views: list[ReadView]  # of those that may be read and were ever written, in the request's order
    denied: list[str]

    @classmethod
    def of(
        cls, core: Core, request: RecallRequest | BriefRequest, call: CallContext
    ) -> "Namespaces":
        """A denied namespace is never looked up, so no reply can tell whether it exists."""
        validation.names("also_read", request.also_read, limits.ALSO_READ)
        home = core.acknowledged_view(core.namespace(request.namespace))
        others = [name for name in dict.fromkeys(request.also_read) if name != home.namespace]
        denied = [name for name in others if not call.may_read(name)]
        views = [home, *(core.acknowledged_view(name) for name in others if name not in denied)]
        return cls(home, [view for view in views if view.head != EMPTY], denied)
