"""The gateway from every protocol to the engine: admission, access, telemetry and errors."""

import logging
import time
from collections.abc import Generator, Iterable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from typing import Any

from google.protobuf.message import Message

from memsvc.api import limits
from memsvc.api.context import POLL_SECONDS, CallContext
from memsvc.api.keys import Key
from memsvc.api.rpcs import RPCS, Rpc
from memsvc.engine import Engine
from memsvc.errors import Cancelled, InvalidArgument, MemsvcError
from memsvc.server.access import Access
from memsvc.server.admission import Admission, Slot
from memsvc.server.telemetry.metrics import Metrics
from memsvc.server.telemetry.tracing import Tracer
from memsvc.storage.thread_locks import KeyedLock

log = logging.getLogger(__name__)

# The longest error message. Percent-encoded, it still fits the 8 KiB that gRPC clients allow for
# trailers.
ERROR_BYTES = 2000


class Caller:
    """The client of one call, independent of protocol. Header names are in lower case."""

    def __init__(self, protocol: str, headers: Mapping[str, str]) -> None:
        self.protocol = protocol
        self.headers = headers

    @property
    def secret(self) -> str:
        scheme, _, secret = self.headers.get("authorization", "").partition(" ")
        return secret.strip() if scheme.lower() == "bearer" else self.headers.get("x-api-key", "")

    @property
    def uid(self) -> int | None:
        """The caller's user id on this machine, or `None` if that is not known."""
        return None

    def check(self) -> None:
        """Raise `Cancelled` or `DeadlineExceeded` if the caller no longer waits."""

    def hang_up(self) -> None:
        """Break off the call. Runs on another thread, and must not block."""


class Gateway:
    def __init__(self, engine: Engine, tracer: Tracer, access: Access) -> None:
        self.engine = engine
        self.tracer = tracer
        self.access = access
        self.admission = Admission(engine.settings.max_calls)
        self.watchers = Admission(engine.settings.max_watchers, "watchers")
        self.in_flight = KeyedLock()  # a lock for each (namespace, request id) in progress
        self.metrics = Metrics(self._gauges)

    def end_watches(self, grace_seconds: float) -> None:
        """End every watch with a retryable error, and hang up on watchers that do not read it in
        time."""
        self.watchers.dismiss()
        self.engine.core.notifier.get().notify_all()
        self.watchers.close(grace_seconds)

    def authenticate(self, caller: Caller) -> Key | None:
        """Return the caller's API key, or `None` if it may call without one."""
        key = self.access.authenticate(caller.secret)
        if key is None and self.access.owner is not None:
            self.access.check_user(caller.uid)
        return key

    def call(self, name: str, request: Message, caller: Caller) -> Any:
        """Like `Engine.call`, but with admission and access checks, for a request already
        parsed."""
        rpc = RPCS[name]
        replies = self.exchange(rpc, [request], caller)
        if rpc.server_streams:
            return replies
        [reply] = replies
        return reply

    @contextmanager
    def receiving(self, caller: Caller) -> Iterator[None]:
        """Admit and authenticate a caller while it uploads a body that is not yet an RPC, as in
        MCP."""
        slot = Slot(caller.hang_up)
        self.admission.enter(slot)
        try:
            key = self.authenticate(caller)
            slot.key_id = key.id if key else None
            slot.idle()
            yield
        finally:
            self.admission.leave(slot)

    def exchange(
        self, rpc: Rpc, requests: Iterable[Message], caller: Caller
    ) -> Generator[Message, None, None]:
        """Serve any RPC as a stream of requests and a stream of replies. Raises only memsvc's
        errors.

        `requests` is not read until the call is admitted and its key is checked, so a refused call
        costs little memory if the requests are parsed lazily.
        """
        context = _GatewayCall(self, rpc, caller)
        code = Cancelled.code  # the status if the caller closes the stream early
        try:
            context.admission.enter(context.slot)
            yield from context.run(iter(requests))
            code = "OK"
        except Exception as error:
            code = error.code if isinstance(error, MemsvcError) else MemsvcError.code
            # Do not keep the new error in a variable: the reference cycle would hold the request in
            # memory until the next garbage collection.
            raise presentable(error) from None
        finally:
            context.admission.leave(context.slot)
            context.finish(code)

    def _gauges(self) -> dict[str, float]:
        places = {"calls_in_progress": len(self.admission), "watchers": len(self.watchers)}
        return self.engine.gauges() | places


def presentable(error: Exception) -> MemsvcError:
    """Return an error fit to show a caller: cut to `ERROR_BYTES`, or generic if it is
    unexpected."""
    if not isinstance(error, MemsvcError):
        log.error("internal error", exc_info=error)
        return MemsvcError("internal error; the server's log says where")
    encoded = str(error).encode(errors="replace")
    ellipsis = "…" if len(encoded) > ERROR_BYTES else ""
    return type(error)(encoded[:ERROR_BYTES].decode(errors="ignore") + ellipsis)


class _GatewayCall(CallContext):
    """The context of one call through the gateway: its slot, API key, trace span and metrics."""

    def __init__(self, gateway: Gateway, rpc: Rpc, caller: Caller) -> None:
        self._gateway = gateway
        self._rpc = rpc
        self._caller = caller
        self._key: Key | None = None
        self._dry_run = False
        self._started = time.perf_counter()
        self._span = gateway.tracer.start(rpc, caller.protocol, caller.headers)
        self.slot = Slot(caller.hang_up)
        self.admission = gateway.watchers if rpc.is_endless else gateway.admission

    def check(self) -> None:
        self.slot.check()
        self._caller.check()

    def may_read(self, namespace: str) -> bool:
        return self._key is None or self._key.covers(namespace)

    def api_key(self) -> Key | None:
        self._authenticate()
        return self._key

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        self.check()
        span = self._span.child(name)
        started = time.perf_counter()
        try:
            yield
        finally:
            self._gateway.metrics.stage(self._rpc.name, name, time.perf_counter() - started)
            span.end()

    def run(self, requests: Iterator[Message]) -> Iterator[Message]:
        rpc, engine = self._rpc, self._gateway.engine
        self._authenticate()
        request: Any = (
            iter(lambda: self._receive(requests), None)
            if rpc.client_streams
            else self._receive(requests)
        )
        if request is None:
            raise InvalidArgument(f"{rpc.name} needs a request message")
        with ExitStack() as turn:
            if (request_id := getattr(request, "request_id", "")) and not self._dry_run:
                # A retry waits for the first attempt, then replays its reply or, if that failed,
                # runs itself.
                lock = self._gateway.in_flight.of((self.slot.namespace, request_id))
                while not lock.acquire(timeout=POLL_SECONDS):
                    self.check()
                turn.callback(lock.release)
            self.check()
            result: Any = engine.call(rpc.name, request, self)
        if not rpc.server_streams:
            self._count(result)
            yield result
            return
        with closing(result):
            for reply in result:
                self._count(reply)
                self.slot.idle()
                yield reply
                self.slot.busy()
                self.check()
                if self._key and not rpc.is_endless:  # a watch checks its key after each wait
                    self._authenticate()

    def finish(self, code: str) -> None:
        seconds = time.perf_counter() - self._started
        self._gateway.metrics.call(self._rpc.name, self._caller.protocol, code, seconds)
        self._span.end(code)
        level = logging.DEBUG if code == "OK" else logging.INFO
        if log.isEnabledFor(level):
            # The error's message stays out: it may quote what the caller sent.
            fields = {
                "rpc": self._rpc.name,
                "protocol": self._caller.protocol,
                "code": code,
                "ms": round(seconds * 1000, 2),
                "key_id": self._key.id if self._key else None,
                "trace_id": self._span.trace_id,
            }
            log.log(level, "call", extra={"fields": fields})

    def _authenticate(self) -> None:
        self._key = self._gateway.authenticate(self._caller)
        self.slot.key_id = self._key.id if self._key else None
        self._gateway.access.check_rights(self._key, self._rpc)

    def _receive(self, requests: Iterator[Message]) -> Message | None:
        self.slot.idle()
        request = next(requests, None)
        self.slot.busy()
        if request is None:
            return None
        if self._rpc.client_streams:
            self._authenticate()
        if self._key:
            self._gateway.access.check_namespace(self._key, self._rpc, request)
        self.slot.namespace = getattr(request, "namespace", "") or limits.DEFAULT_NAMESPACE
        self.admission.confirm(self.slot)
        self._dry_run = getattr(request, "dry_run", False)
        return request

    def _count(self, reply: Message) -> None:
        if not self._dry_run:
            self._gateway.metrics.reply(reply)
