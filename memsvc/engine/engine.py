"""The engine's entry point: every adapter hands its requests to `Engine.call`."""

import logging
import threading
import traceback
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager, nullcontext
from typing import Any, Self

from memsvc.api import limits, validation
from memsvc.api.context import CallContext
from memsvc.api.rpcs import RPCS
from memsvc.config import OFF, Settings
from memsvc.engine import forget
from memsvc.engine.api_keys import handlers as key_handlers
from memsvc.engine.core import Core
from memsvc.engine.intake import Intake
from memsvc.engine.maintenance import compact, decay, policy
from memsvc.engine.read import brief, get_list, listing
from memsvc.engine.read import handler as recall_handler
from memsvc.engine.remember import handler as remember_handler
from memsvc.engine.remember import rewind
from memsvc.engine.remember.extraction_worker import ExtractionWorker
from memsvc.engine.review import consolidate
from memsvc.engine.review.follow_up import FollowUps
from memsvc.engine.sessions import handlers as session_handlers
from memsvc.engine.sessions import messages, view
from memsvc.engine.transfer import handlers as transfer_handlers
from memsvc.engine.watch import handler as watch_handler
from memsvc.engine.write import handler as store_handler
from memsvc.engine.write import split, undo, update
from memsvc.errors import MemsvcError, Unavailable
from memsvc.models.embedding import Embedder
from memsvc.scheduling import serving_recall
from memsvc.storage.per_process import PerProcess
from memsvc.text.secrets import shapes

log = logging.getLogger(__name__)

Handler = Callable[[Core, Any, CallContext], Any]

HANDLERS: dict[str, Handler] = {
    "Store": store_handler.store,
    "Remember": remember_handler.remember,
    "Rewind": rewind.rewind,
    "Recall": recall_handler.recall,
    "Brief": brief.brief,
    "Forget": forget.forget,
    "Stats": get_list.stats,
    "Get": get_list.get,
    "List": listing.list_memories,
    "Watch": watch_handler.watch,
    "ListNamespaces": get_list.list_namespaces,
    "Update": update.update,
    "Split": split.split,
    "Undo": undo.undo,
    "Consolidate": consolidate.consolidate,
    "Decay": decay.decay,
    "GetPolicy": policy.get_policy,
    "SetPolicy": policy.set_policy,
    "Compact": compact.compact,
    "Export": transfer_handlers.export,
    "Import": transfer_handlers.import_,
    "Describe": get_list.describe,
    "CreateApiKey": key_handlers.create,
    "ListApiKeys": key_handlers.list_,
    "RevokeApiKey": key_handlers.revoke,
    "CreateSession": session_handlers.create,
    "AppendMessages": messages.append,
    "PopMessage": messages.pop,
    "ViewSession": view.view,
    "QuerySession": session_handlers.query,
    "RecordEpisode": session_handlers.record_episode,
    "RecallEpisodes": session_handlers.recall_episodes,
    "ListSessions": session_handlers.list_sessions,
    "DeleteSession": session_handlers.delete,
}


class Engine:
    """Serves every RPC on one store. It opens the store at once, and models on first use."""

    def __init__(
        self,
        settings: Settings,
        *,
        embedder: Embedder | None = None,
        clock: Callable[[], int] | None = None,
        records_policy: bool = True,
    ) -> None:
        """With `records_policy` off, the decay settings apply but are not saved in the store."""
        self.settings = settings
        self.core = Core(settings, embedder, clock, records_policy)
        self.storage = self.core.storage
        self._extraction: PerProcess[ExtractionWorker] | None = None
        if settings.has_endpoint:
            self._extraction = PerProcess(
                lambda: ExtractionWorker(self.core), ExtractionWorker.close
            )
        self._follow_ups: PerProcess[FollowUps] | None = None
        self._closed = False

    def follow_up_remembers(self) -> None:
        """Review each Remember's memories right after it, and make later calls wait for that.

        This is for an embedded engine, which has no background `Reviewer`.
        """
        if self._follow_ups is None and self.settings.entailment != OFF:
            self._follow_ups = PerProcess(lambda: FollowUps(self.core), FollowUps.close)

    def call(self, rpc: str, request: Any, call: CallContext | None = None) -> Any:
        """Run an RPC, and return its reply, or a generator of replies if the RPC streams.

        For a client-streaming RPC, `request` is an iterable of requests.
        """
        if self._closed:
            raise Unavailable("the store is closed; open it again")
        if not RPCS[rpc].client_streams:
            validation.message_size(request)
        with _own_errors(rpc):
            intake = Intake(self.core, rpc, request, call := call or CallContext())
            reply = self._handle(rpc, intake.request, call)
            intake.report(reply)
        if self._extraction and self.core.to_extract:
            self._extraction.get().start()
        return _stream(rpc, reply) if RPCS[rpc].server_streams else reply

    def _handle(self, rpc: str, request: Any, call: CallContext) -> Any:
        if self._follow_ups and rpc != "Remember" and RPCS[rpc].service.endswith(".MemoryService"):
            self._follow_ups.get().wait(_namespaces_of(request), call)
        reply = HANDLERS[rpc](self.core, request, call)
        if self._follow_ups and rpc == "Remember":
            own = {*reply.ids, *reply.statement_ids}
            self._follow_ups.get().start(self.core.namespace(request.namespace), own)
        return reply

    def warm_up(self) -> None:
        """Load the embedder now, and the other models in the background."""
        self.core.embedder.embed_query("ready")
        self.core.entailment.start()
        self.core.counters.start()
        if self._extraction:
            self._extraction.get().start()
        threading.Thread(target=shapes.scanner, name="memsvc-secrets").start()

    def check(self) -> None:
        """Raise `Unavailable` if the store cannot serve."""
        self.storage.check()

    def gauges(self) -> dict[str, float]:
        return self.core.searches.get().gauges() | self.core.cache.gauges()

    def close(self) -> None:
        if not self._closed:
            self._closed = True
            with closing(self.core):
                if self._extraction:
                    self._extraction.close()
                if self._follow_ups:
                    self._follow_ups.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _namespaces_of(request: Any) -> list[str]:
    own = getattr(request, "namespace", "") or limits.DEFAULT_NAMESPACE
    return [own, *getattr(request, "also_read", ())]


def _stream(rpc: str, replies: Generator[Any, None, None]) -> Generator[Any, None, None]:
    pacing = serving_recall if RPCS[rpc].is_budgeted else nullcontext
    with _own_errors(rpc), closing(replies):
        while True:
            with pacing():
                reply = next(replies, None)
            if reply is None:
                return
            yield reply


@contextmanager
def _own_errors(rpc: str) -> Iterator[None]:
    try:
        yield
    except MemsvcError:
        raise
    except Exception as error:
        # The error's own message stays out of the log and the reply: it may quote a user's text.
        frames = "".join(traceback.format_tb(error.__traceback__))
        log.error("%s failed with %s\n%s", rpc, type(error).__name__, frames)
        raise MemsvcError(f"{rpc} met an internal error; the log has the details") from error
