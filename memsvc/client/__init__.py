"""The Python API: one client, whether the store is in this process or behind a server."""

from __future__ import annotations

import copy
import inspect
import os
import uuid
from collections.abc import (
    AsyncGenerator,
    AsyncIterator,
    Callable,
    Generator,
    Iterable,
    Iterator,
)
from contextlib import aclosing
from itertools import chain
from types import EllipsisType
from typing import TYPE_CHECKING, Any, Concatenate, Generic, ParamSpec, Self, TypeVar

from memsvc.api import limits
from memsvc.api.messages import build
from memsvc.api.rpcs import RPCS, STOREWIDE, Rpc
from memsvc.client import key_requests as keys
from memsvc.client import memory_requests as memories
from memsvc.client import session_requests as sessions
from memsvc.client.memory_requests import Plan
from memsvc.client.streams import AsyncRecall, Recall
from memsvc.errors import FailedPrecondition, InvalidArgument
from memsvc.v1.memory_pb2 import StatsRequest

# The transports are imported on use: a remote client loads no FAISS, an embedded one no gRPC.
if TYPE_CHECKING:
    from memsvc.client.embedded import AsyncEmbedded, Embedded
    from memsvc.client.remote import AsyncRemote, Remote
    from memsvc.engine import Engine

P = ParamSpec("P")
T = TypeVar("T")
R = TypeVar("R")
C = TypeVar("C")
Transport = TypeVar("Transport", bound="Embedded | Remote | AsyncEmbedded | AsyncRemote")

DEFAULT_ADDRESS = "127.0.0.1:50051"
DEFAULT_BULK_TIMEOUT = 3600.0


def _method(
    builder: Callable[P, Plan[T]], run: Callable[[C, Plan[T]], R]
) -> Callable[Concatenate[C, P], R]:
    """A method that takes the builder's arguments and runs the plan that it makes."""

    def method(self: C, /, *args: P.args, **kwargs: P.kwargs) -> R:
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
    first = next(replies, None)  # so that a bad request fails where it is made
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


class _Base(Generic[Transport]):
    def __init__(self, transport: Transport, namespace: str = "") -> None:
        self._transport = transport
        self._closed = False
        self.namespace = build(StatsRequest, {"namespace": namespace}).namespace

    def call(self, rpc_name: str, request: Any) -> Any:
        """Send a proto request as it is, in the client's namespace unless it names one.

        Gives the reply, or an iterator of replies for a stream. `Import` takes an iterable.
        """
        if self._closed:
            raise FailedPrecondition("the client is closed")
        if rpc_name not in RPCS:
            raise InvalidArgument(f"no RPC is named {rpc_name!r}; use {', '.join(RPCS)}")
        rpc = RPCS[rpc_name]
        if rpc.client_streams:
            return self._transport.unary(rpc, (self._complete(rpc, each) for each in request))
        send = self._transport.stream if rpc.server_streams else self._transport.unary
        return send(rpc, self._complete(rpc, request))

    def _complete(self, rpc: Rpc, given: object) -> Any:
        if not isinstance(given, rpc.request):
            raise InvalidArgument(f"request: {rpc.name} takes a {rpc.request.__name__}")
        request: Any = copy.copy(given)
        spans_namespaces = (
            rpc.name in STOREWIDE
            or getattr(request, "all_namespaces", False)
            or (rpc.name == "Forget" and request.HasField("namespace_prefix"))
        )
        if not spans_namespaces:
            request.namespace = request.namespace or self.namespace
        writes = hasattr(request, "request_id") and not getattr(request, "dry_run", False)
        if writes and self._transport.retries and not rpc.client_streams:
            request.request_id = request.request_id or uuid.uuid4().hex
        if (size := request.ByteSize()) > limits.MESSAGE_BYTES:
            raise InvalidArgument(
                f"request: {size:,} bytes is over the limit of 4 MiB a message; send it in parts"
            )
        return request


class Client(_Base["Embedded | Remote"]):
    """Made by `memsvc.open` or `memsvc.connect`. Threads may share one."""

    store = _method(memories.store, _one)
    remember = _method(memories.remember, _one)
    recall = _method(memories.recall, _recall)
    brief = _method(memories.brief, _recall)
    forget = _method(memories.forget, _one)
    stats = _method(memories.stats, _one)
    get = _method(memories.get, _one)
    list = _method(memories.list_, _many)
    list_namespaces = _method(memories.list_namespaces, _many)
    update = _method(memories.update, _one)
    split = _method(memories.split, _one)
    undo = _method(memories.undo, _one)
    consolidate = _method(memories.consolidate, _many)
    decay = _method(memories.decay, _one)
    get_policy = _method(memories.get_policy, _one)
    set_policy = _method(memories.set_policy, _one)
    compact = _method(memories.compact, _one)
    export = _method(memories.export, _many)
    import_ = _method(memories.import_, _one)
    describe = _method(memories.describe, _one)

    create_session = _method(sessions.create_session, _one)
    append_messages = _method(sessions.append_messages, _one)
    pop_message = _method(sessions.pop_message, _one)
    view_session = _method(sessions.view_session, _one)
    query_session = _method(sessions.query_session, _one)
    record_episode = _method(sessions.record_episode, _one)
    recall_episodes = _method(sessions.recall_episodes, _one)
    list_sessions = _method(sessions.list_sessions, _many)
    delete_session = _method(sessions.delete_session, _one)

    create_api_key = _method(keys.create_api_key, _one)
    list_api_keys = _method(keys.list_api_keys, _many)
    revoke_api_key = _method(keys.revoke_api_key, _one)

    @classmethod
    def over(cls, engine: Engine, namespace: str = "") -> Self:
        """A client of an engine that somebody else closes."""
        from memsvc.client.embedded import Embedded

        return cls(Embedded(engine, owned=False), namespace)

    def close(self) -> None:
        if not self._closed:
            self._closed = True
            self._transport.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncClient(_Base["AsyncEmbedded | AsyncRemote"]):
    """`Client` for asyncio, made by `memsvc.open_async` or `memsvc.connect_async`."""

    store = _method(memories.store, _one_async)
    remember = _method(memories.remember, _one_async)
    recall = _method(memories.recall, _recall_async)
    brief = _method(memories.brief, _recall_async)
    forget = _method(memories.forget, _one_async)
    stats = _method(memories.stats, _one_async)
    get = _method(memories.get, _one_async)
    list = _method(memories.list_, _many_async)
    list_namespaces = _method(memories.list_namespaces, _many_async)
    update = _method(memories.update, _one_async)
    split = _method(memories.split, _one_async)
    undo = _method(memories.undo, _one_async)
    consolidate = _method(memories.consolidate, _many_async)
    decay = _method(memories.decay, _one_async)
    get_policy = _method(memories.get_policy, _one_async)
    set_policy = _method(memories.set_policy, _one_async)
    compact = _method(memories.compact, _one_async)
    export = _method(memories.export, _many_async)
    import_ = _method(memories.import_, _one_async)
    describe = _method(memories.describe, _one_async)

    create_session = _method(sessions.create_session, _one_async)
    append_messages = _method(sessions.append_messages, _one_async)
    pop_message = _method(sessions.pop_message, _one_async)
    view_session = _method(sessions.view_session, _one_async)
    query_session = _method(sessions.query_session, _one_async)
    record_episode = _method(sessions.record_episode, _one_async)
    recall_episodes = _method(sessions.recall_episodes, _one_async)
    list_sessions = _method(sessions.list_sessions, _many_async)
    delete_session = _method(sessions.delete_session, _one_async)

    create_api_key = _method(keys.create_api_key, _one_async)
    list_api_keys = _method(keys.list_api_keys, _many_async)
    revoke_api_key = _method(keys.revoke_api_key, _one_async)

    @classmethod
    def over(cls, engine: Engine, namespace: str = "") -> Self:
        """A client of an engine that somebody else closes."""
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
    """Use a store in this process. Settings not given come from `MEMSVC_*` and the TOML file.

    It does no work in the background: call `consolidate` after a large batch, and `decay`.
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


def _engine(store: str | os.PathLike[str] | None, settings: dict[str, Any]) -> Engine:
    from memsvc.config import load_settings
    from memsvc.engine import Engine

    location = os.fspath(store) if isinstance(store, os.PathLike) else store
    return Engine(load_settings(store=location, **settings))
