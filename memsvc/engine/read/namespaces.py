"""The namespaces that a Recall or a Brief names, split by whether the API key may read them."""

from typing import NamedTuple

from memsvc.api import limits, validation
from memsvc.api.context import CallContext
from memsvc.engine.core import Core
from memsvc.engine.txn.read_view import ReadView
from memsvc.storage.base import EMPTY
from memsvc.v1.memory_pb2 import BriefRequest, RecallRequest


class Namespaces(NamedTuple):
    home: ReadView  # the request's own `namespace`
    views: list[ReadView]  # those that are readable and were ever written, in request order
    denied: list[str]

    @classmethod
    def of(
        cls, core: Core, request: RecallRequest | BriefRequest, call: CallContext
    ) -> "Namespaces":
        """Open a view of each namespace in the request that the caller may read.

        A denied namespace is never looked up, so no reply can reveal whether it exists.
        """
        validation.names("also_read", request.also_read, limits.ALSO_READ)
        home = core.acknowledged_view(core.namespace(request.namespace))
        others = [name for name in dict.fromkeys(request.also_read) if name != home.namespace]
        denied = [name for name in others if not call.may_read(name)]
        views = [home, *(core.acknowledged_view(name) for name in others if name not in denied)]
        return cls(home, [view for view in views if view.head != EMPTY], denied)
