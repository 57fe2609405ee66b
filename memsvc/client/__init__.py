"""The Python API: one client, whether the store is in this process or behind a server."""

from __future__ import annotations

import copy
import inspect
import os
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Generator, Iterable, Iterator
from contextlib import aclosing
from functools import partial
from itertools import chain
from types import EllipsisType
from typing import TYPE_CHECKING, Any, Generic, ParamSpec, Protocol, Self, TypeVar, overload

from memsvc.api import limits
from memsvc.api.messages import build, with_request_id
from memsvc.api.rpcs import RPCS, Rpc
from memsvc.client import key_requests as keys
from memsvc.client import memory_requests as memories
from memsvc.client import session_requests as sessions
from memsvc.client.memory_requests import Plan
from memsvc.client.streams import AsyncRecall, Recall
from memsvc.client.watch import AsyncWatch, Watch
from memsvc.errors import FailedPrecondition, InvalidArgument
from memsvc.v1.memory_pb2 import StatsRequest

# The transports are imported on use: a remote client loads no FAISS, an embedded one no gRPC.
if TYPE_CHECKING:
    from memsvc.api.context import CallContext, Cancellable
    from memsvc.client.embedded import AsyncEmbedded
    from memsvc.client.remote import AsyncRemote
    from memsvc.config import Settings
    from memsvc.engine import Engine

P = ParamSpec("P")
T = TypeVar("T")
R = TypeVar("R")
A = TypeVar("A")
Transport = TypeVar("Transport", bound="Blocking | AsyncEmbedded | AsyncRemote")

DEFAULT_ADDRESS = "127.0.0.1:50051"
DEFAULT_BULK_TIMEOUT = 3600.0
SERVER_ACCESS = {"namespace", "api_key", "tls", "tls_ca"}  # the settings that `connect` takes


class Blocking(Protocol):
    """The transport of a `Client`."""

    retries: bool  # whether it may send a request twice

    def unary(self, rpc: Rpc, request: Any, call: CallContext | None = None) -> Any: ...
    def stream(
        self, rpc: Rpc, request: Any, call: Cancellable | None = None
    ) -> Generator[Any, None, None]: ...
    def close(self) -> None: ...


class _Method(Generic[P, R, A]):
    """A method of both clients, which returns `R` on a `Client` and `A` on an `AsyncClient`."""

    def __init__(
        self,
        builder: Callable[P, Plan[T]],
        run: Callable[[Client, Plan[T]], R],
        run_async: Callable[[AsyncClient, Plan[T]], A],
    ) -> None:
        self._blocking, self._async = _function(builder, run), _function(builder, run_async)

    @overload
    def __get__(self, client: Client, owner: type) -> Callable[P, R]: ...
    @overload
    def __get__(self, client: AsyncClient, owner: type) -> Callable[P, A]: ...
    def __get__(self, client: object, owner: type) -> Any:
        function = self._async if issubclass(owner, AsyncClient) else self._blocking
        return function.__get__(client, owner)


def _function(builder: Callable[..., Any], run: Callable[[Any, Any], Any]) -> Any:
    """Return a method that passes its arguments to `builder`, and runs the resulting `Plan`."""

    def method(self: object, /, *args: object, **kwargs: object) -> Any:
        return run(self, builder(*args, **kwargs))

    this = inspect.Parameter("self", inspect.Parameter.POSITIONAL_ONLY)
    signature = inspect.Signature([this, *inspect.signature(builder).parameters.values()])
    method.__name__ = method.__qualname__ = builder.__name__
    method.__doc__ = builder.__doc__
    method.__dict__["__signature__"] = signature
    return method


def _one(client: Client, plan: Plan[T]) -> T:
    return plan.result(client.call(plan.rpc, plan.request))


async def _one_async(client: AsyncClient, plan: Plan[T]) -> T:
    return plan.result(await client.call(plan.rpc, plan.request))


def _many(client: Client, plan: Plan[Iterable[T]]) -> Iterator[T]:
    streams = RPCS[plan.rpc].server_streams
    replies = client.call(plan.rpc, plan.request) if streams else _pages(client, plan)
    first = next(replies, None)  # read now, so that a bad request raises at the call
    ahead = [] if first is None else [first]
    return (item for reply in chain(ahead, replies) for item in plan.result(reply))


async def _many_async(client: AsyncClient, plan: Plan[Iterable[T]]) -> AsyncIterator[T]:
    streams = RPCS[plan.rpc].server_streams
    replies = client.call(plan.rpc, plan.request) if streams else _pages_async(client, plan)
    async with aclosing(replies):
        async for reply in replies:
            for item in plan.result(reply):
                yield item


def _pages(client: Client, plan: Plan[Any]) -> Generator[Any, None, None]:
    while True:
        yield (page := client.call(plan.rpc, plan.request))
        if not page.next_page_token:
            return
        plan.request.page_token = page.next_page_token


async def _pages_async(client: AsyncClient, plan: Plan[Any]) -> AsyncGenerator[Any, None]:
    while True:
        yield (page := await client.call(plan.rpc, plan.request))
        if not page.next_page_token:
            return
        plan.request.page_token = page.next_page_token


def _recall(client: Client, plan: Plan[Any]) -> Recall:
    return Recall(client.call(plan.rpc, plan.request))


def _recall_async(client: AsyncClient, plan: Plan[Any]) -> AsyncRecall:
    return AsyncRecall(client.call(plan.rpc, plan.request))


def _watch(client: Client, plan: Plan[Any]) -> Watch:
    def send(request: Any, call: Cancellable) -> Generator[Any, None, None]:
        client._check_open()
        return client._transport.stream(rpc := RPCS[plan.rpc], client._complete(rpc, request), call)

    return Watch(send, plan.request, resumes=client._transport.retries)


def _watch_async(client: AsyncClient, plan: Plan[Any]) -> AsyncWatch:
    send = partial(client.call, plan.rpc)
    return AsyncWatch(send, plan.request, resumes=client._transport.retries)


class _Base(Generic[Transport]):
    store = _Method(memories.store, _one, _one_async)
    remember = _Method(memories.remember, _one, _one_async)
    rewind = _Method(memories.rewind, _one, _one_async)
    recall = _Method(memories.recall, _recall, _recall_async)
    brief = _Method(memories.brief, _recall, _recall_async)
    forget = _Method(memories.forget, _one, _one_async)
    stats = _Method(memories.stats, _one, _one_async)
    get = _Method(memories.get, _one, _one_async)
    list = _Method(memories.list_, _many, _many_async)
    watch = _Method(memories.watch, _watch, _watch_async)
    list_namespaces = _Method(memories.list_namespaces, _many, _many_async)
    update = _Method(memories.update, _one, _one_async)
    split = _Method(memories.split, _one, _one_async)
    undo = _Method(memories.undo, _one, _one_async)
    consolidate = _Method(memories.consolidate, _many, _many_async)
    decay = _Method(memories.decay, _one, _one_async)
    get_policy = _Method(memories.get_policy, _one, _one_async)
    set_policy = _Method(memories.set_policy, _one, _one_async)
    compact = _Method(memories.compact, _one, _one_async)
    export = _Method(memories.export, _many, _many_async)
    import_ = _Method(memories.import_, _one, _one_async)
    describe = _Method(memories.describe, _one, _one_async)

    create_session = _Method(sessions.create_session, _one, _one_async)
    append_messages = _Method(sessions.append_messages, _one, _one_async)
    pop_message = _Method(sessions.pop_message, _one, _one_async)
    view_session = _Method(sessions.view_session, _one, _one_async)
    query_session = _Method(sessions.query_session, _one, _one_async)
    record_episode = _Method(sessions.record_episode, _one, _one_async)
    recall_episodes = _Method(sessions.recall_episodes, _one, _one_async)
    list_sessions = _Method(sessions.list_sessions, _many, _many_async)
    delete_session = _Method(sessions.delete_session, _one, _one_async)

    create_api_key = _Method(keys.create_api_key, _one, _one_async)
    list_api_keys = _Method(keys.list_api_keys, _many, _many_async)
    revoke_api_key = _Method(keys.revoke_api_key, _one, _one_async)

    def __init__(self, transport: Transport, namespace: str = "") -> None:
        self._transport = transport
        self._closed = False
        self.namespace = build(StatsRequest, {"namespace": namespace}).namespace

    def call(self, rpc_name: str, /, request: Any) -> Any:
        """Send a proto request as it is, in the client's namespace unless it names one.

        Returns the reply, or an iterator of replies for a stream. `Import` takes an iterable.
        """
        self._check_open()
        if rpc_name not in RPCS:
            raise InvalidArgument(f"no RPC is named {rpc_name!r}; use {', '.join(RPCS)}")
        rpc = RPCS[rpc_name]
        if rpc.client_streams:
            return self._transport.unary(rpc, (self._complete(rpc, each) for each in request))
        send = self._transport.stream if rpc.server_streams else self._transport.unary
        return send(rpc, self._complete(rpc, request))

    def _check_open(self) -> None:
        if self._closed:
            raise FailedPrecondition("the client is closed")

    def _complete(self, rpc: Rpc, given: object) -> Any:
        if not isinstance(given, rpc.request):
            raise InvalidArgument(f"request: {rpc.name} takes a {rpc.request.__name__}")
        request: Any = copy.copy(given)
        spans_namespaces = (
            rpc.is_storewide
            or getattr(request, "all_namespaces", False)
            or (rpc.name == "Forget" and request.HasField("namespace_prefix"))
        )
        if not spans_namespaces:
            request.namespace = request.namespace or self.namespace
        if self._transport.retries and not rpc.client_streams:
            request = with_request_id(request)
        if (size := request.ByteSize()) > limits.MESSAGE_BYTES:
            raise InvalidArgument(
                f"request: {size:,} bytes is over the limit of 4 MiB a message; send it in parts"
            )
        return request


class Client(_Base[Blocking]):
    """The blocking client, made by `memsvc.open` or `memsvc.connect`. Threads may share one."""

    @classmethod
    def over(cls, engine: Engine, namespace: str = "") -> Self:
        """Return a client of an existing `Engine`. Closing the client leaves the engine open."""
        from memsvc.client.embedded import Embedded

        return cls(Embedded(engine, owned=False), namespace)

    def close(self) -> None:
        """Release the store or the connection. Leaving a `with` block does the same."""
        if not self._closed:
            self._closed = True
            self._transport.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncClient(_Base["AsyncEmbedded | AsyncRemote"]):
    """`Client` for asyncio, made by `memsvc.open_async` or `memsvc.connect_async`."""

    @classmethod
    def over(cls, engine: Engine, namespace: str = "") -> Self:
        """Return a client of an existing `Engine`. Closing the client leaves the engine open."""
        from memsvc.client.embedded import AsyncEmbedded

        return cls(AsyncEmbedded(engine, owned=False), namespace)

    async def close(self) -> None:
        if not self._closed:
            self._closed = True
            await self._transport.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()


def open(
    store: str | os.PathLike[str] | None = None, *, namespace: str = "", **settings: Any
) -> Client:
    """Open a store in this process. Settings not given come from `MEMSVC_*` and the TOML file.

    Duplicates and conflicts in what `remember` captures are linked automatically. Other upkeep is
    up to you: call `consolidate` after a large batch of `store`, and `decay` to fade old memories.
    """
    from memsvc.client.embedded import Embedded

    return Client(Embedded(_engine(store, settings), owned=True), namespace)


def open_async(
    store: str | os.PathLike[str] | None = None, *, namespace: str = "", **settings: Any
) -> AsyncClient:
    """`open` for asyncio. The work runs on threads, off the event loop."""
    from memsvc.client.embedded import AsyncEmbedded

    return AsyncClient(AsyncEmbedded(_engine(store, settings), owned=True), namespace)


def connect(
    address: str = DEFAULT_ADDRESS,
    *,
    namespace: str = "",
    api_key: str | None = None,
    tls: bool = False,
    tls_ca: str | os.PathLike[str] | None = None,
    timeout: float | EllipsisType | None = ...,
    bulk_timeout: float | None = DEFAULT_BULK_TIMEOUT,
) -> Client:
    """Use a server. `api_key` defaults to `MEMSVC_API_KEY`; `tls_ca` is a file of PEM roots.

    Each call has `timeout` seconds: by default 120, and as many again for each 256 KiB of its
    request. `consolidate`, `decay`, `compact`, `export` and `import_` have `bulk_timeout`.
    """
    from memsvc.client.remote import Endpoint, Remote

    endpoint = Endpoint(address, api_key, tls, tls_ca, timeout, bulk_timeout)
    return Client(Remote(endpoint), namespace)


def connect_async(
    address: str = DEFAULT_ADDRESS,
    *,
    namespace: str = "",
    api_key: str | None = None,
    tls: bool = False,
    tls_ca: str | os.PathLike[str] | None = None,
    timeout: float | EllipsisType | None = ...,
    bulk_timeout: float | None = DEFAULT_BULK_TIMEOUT,
) -> AsyncClient:
    """`connect` for asyncio."""
    from memsvc.client.remote import AsyncRemote, Endpoint

    endpoint = Endpoint(address, api_key, tls, tls_ca, timeout, bulk_timeout)
    return AsyncClient(AsyncRemote(endpoint), namespace)


def connect_as_set(settings: Settings, timeout: float | EllipsisType = ...) -> Client:
    """`connect` to the server that the settings name."""
    return connect(settings.server, timeout=timeout, **settings.model_dump(include=SERVER_ACCESS))


def open_as_set(settings: Settings) -> Client:
    """Return a client of the server, if the settings name one, or else of their store."""
    if settings.server:
        return connect_as_set(settings)
    return open(**settings.model_dump(exclude_unset=True))


def call_while(client: Client, rpc_name: str, request: Any, call: CallContext) -> Any:
    """Like `client.call`, but cancelled when `call` is. A stream that has begun runs to its end."""
    call.check()
    rpc = RPCS[rpc_name]
    if rpc.client_streams or rpc.server_streams:
        return client.call(rpc_name, request)
    return client._transport.unary(rpc, client._complete(rpc, request), call)


def _engine(store: str | os.PathLike[str] | None, settings: dict[str, Any]) -> Engine:
    from memsvc.config import load_settings
    from memsvc.engine import Engine

    location = os.fspath(store) if isinstance(store, os.PathLike) else store
    return Engine(load_settings(store=location, **settings))
