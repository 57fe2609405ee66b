"""The gRPC port: every RPC of the contract, health and reflection."""

import math
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, partial
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import grpc
from google.protobuf.message import DecodeError, Message
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection, reflection_pb2

from memsvc.api import limits
from memsvc.api.rpcs import RPCS, SERVICES, Rpc
from memsvc.errors import Cancelled, DeadlineExceeded, InvalidArgument, MemsvcError
from memsvc.server import peers
from memsvc.server.admission import SPARE_THREADS
from memsvc.server.gateway import Caller, Gateway
from memsvc.server.grpc.reflection import VERSIONS, reflect
from memsvc.server.listening import Address
from memsvc.server.readiness import Readiness

# Up to here an oversized request gets memsvc's error and remedy; past it, gRPC's own refusal.
RECEIVE_BYTES = 2 * limits.MESSAGE_BYTES
OPTIONS = (
    ("grpc.max_receive_message_length", RECEIVE_BYTES),
    # BDP probing widens every stream's window, so gRPC would buffer requests that are then refused.
    ("grpc.http2.bdp_probe", 0),
    # Clients ping every 10 seconds to notice a frozen server. By default gRPC hangs up on that.
    ("grpc.keepalive_permit_without_calls", 1),
    ("grpc.http2.min_ping_interval_without_data_ms", 5000),
)
NEVER_MS = 2**31 - 1  # gRPC's infinity
BACKLOG_CALLS = 1024  # room for calls waiting to be refused, and for health watchers
FLUSH_SECONDS = 0.5  # time for the last replies to be sent at shutdown


class GrpcServer:
    """The gRPC server. It binds its port when created, and serves after `start`."""

    def __init__(self, address: Address, gateway: Gateway, readiness: Readiness) -> None:
        settings = gateway.engine.settings
        # Separate thread pools, so that open streams of one kind, each holding a thread, cannot
        # starve the others.
        self._calls = ThreadPoolExecutor(settings.max_calls + SPARE_THREADS, "memsvc-grpc")
        self._watches = ThreadPoolExecutor(settings.max_watchers + SPARE_THREADS, "memsvc-watch")
        self._probes = ThreadPoolExecutor(SPARE_THREADS, "memsvc-probe")
        self._reflections = ThreadPoolExecutor(settings.max_calls + SPARE_THREADS, "memsvc-reflect")
        self._server = grpc.server(
            self._probes,
            options=[
                *OPTIONS,
                *_age_options(settings.connection_age_seconds),
                # gRPC turns this on by default, which would let a second server silently share the
                # port.
                ("grpc.so_reuseport", int(address.is_shared)),
            ],
            maximum_concurrent_rpcs=settings.max_calls + settings.max_watchers + BACKLOG_CALLS,
        )
        self.address = address.at(self._bind(address, settings.tls_cert, settings.tls_key))
        names = [service.full_name for service in SERVICES]
        for name in names:
            handlers = {
                rpc.name: _handler(
                    rpc, gateway, self._watches if rpc.is_endless else self._calls, self.address
                )
                for rpc in RPCS.values()
                if rpc.service == name
            }
            self._server.add_generic_rpc_handlers(
                [grpc.method_handlers_generic_handler(name, handlers)]
            )
        self._add_health(["", *names], readiness)
        self._add_reflection([*names, health.SERVICE_NAME])

    def start(self) -> None:
        self._server.start()

    def close(self) -> None:
        self._server.stop(FLUSH_SECONDS).wait()
        for pool in (self._calls, self._watches, self._probes, self._reflections):
            pool.shutdown()

    def _bind(self, address: Address, cert: str, key: str) -> int:
        address.listen().close()  # a trial bind, because gRPC does not say why one fails
        try:
            if not cert:
                return self._server.add_insecure_port(str(address))
            pair = (Path(key).read_bytes(), Path(cert).read_bytes())
            return self._server.add_secure_port(str(address), grpc.ssl_server_credentials([pair]))
        except RuntimeError:
            raise address.refused("gRPC refuses the address or the certificate") from None

    def _add_health(self, names: list[str], readiness: Readiness) -> None:
        servicer = health.HealthServicer()
        status = health_pb2.HealthCheckResponse

        def announce(ready: bool) -> None:
            for name in names:
                servicer.set(name, status.SERVING if ready else status.NOT_SERVING)

        announce(readiness.ready)
        readiness.listeners.append(announce)
        health_pb2_grpc.add_HealthServicer_to_server(servicer, self._server)

    def _add_reflection(self, names: list[str]) -> None:
        servicer = reflection.ReflectionServicer([*names, *VERSIONS])
        handler = grpc.stream_stream_rpc_method_handler(
            _in_pool(self._reflections, partial(reflect, servicer.ServerReflectionInfo)),
            reflection_pb2.ServerReflectionRequest.FromString,
            reflection_pb2.ServerReflectionResponse.SerializeToString,
        )
        self._server.add_generic_rpc_handlers(
            [
                grpc.method_handlers_generic_handler(name, {"ServerReflectionInfo": handler})
                for name in VERSIONS
            ]
        )


def _age_options(seconds: float) -> list[tuple[str, int]]:
    """Return gRPC options that retire a connection after `seconds` (0: never), but finish its
    calls."""
    age = min(math.ceil(seconds * 1000), NEVER_MS) or NEVER_MS
    return [("grpc.max_connection_age_ms", age), ("grpc.max_connection_age_grace_ms", NEVER_MS)]


class _GrpcCaller(Caller):
    def __init__(self, context: grpc.ServicerContext, address: Address) -> None:
        metadata = context.invocation_metadata()
        super().__init__("grpc", {name: text for name, text in metadata if isinstance(text, str)})
        self._context = context
        self._address = address

    @cached_property
    def uid(self) -> int | None:
        """The caller's user id, looked up from its port, since gRPC hides the socket.

        It is looked up for each call, before the request is read.
        """
        _, _, peer = unquote(self._context.peer()).partition(":")  # as in ipv6:[::1]:40000
        host, _, port = peer.rpartition(":")
        if not port.isdecimal():
            return None
        return peers.uid_at((host.strip("[]"), int(port)), (self._address.host, self._address.port))

    def check(self) -> None:
        if self._context.time_remaining() <= 0:
            raise DeadlineExceeded("the call's deadline has passed")
        if not self._context.is_active():
            raise Cancelled("the call was cancelled")

    def hang_up(self) -> None:
        self._context.cancel()


def _handler(rpc: Rpc, gateway: Gateway, pool: ThreadPoolExecutor, address: Address) -> Any:
    """Return the gRPC handler of an RPC.

    Every RPC is registered as client-streaming, which is the same on the wire. That way gRPC does
    not read the request until the call has been admitted.
    """

    def stream(packed: Iterator[bytes], context: grpc.ServicerContext) -> Iterator[Message]:
        caller = _GrpcCaller(context, address)
        try:
            yield from gateway.exchange(rpc, _requests(rpc, packed, caller), caller)
        except MemsvcError as error:
            context.abort(grpc.StatusCode[error.code], str(error))

    def single(packed: Iterator[bytes], context: grpc.ServicerContext) -> Message:
        [reply] = stream(packed, context)
        return reply

    serialize = rpc.response.SerializeToString
    if rpc.server_streams:
        return grpc.stream_stream_rpc_method_handler(_in_pool(pool, stream), None, serialize)
    return grpc.stream_unary_rpc_method_handler(_in_pool(pool, single), None, serialize)


def _requests(rpc: Rpc, packed: Iterator[bytes], caller: Caller) -> Iterator[Message]:
    try:
        for message in packed:
            yield rpc.request.FromString(message)
    except DecodeError:
        raise InvalidArgument(
            f"the request is not a valid {rpc.request.__name__}; its strings must be UTF-8"
        ) from None
    except grpc.RpcError:
        caller.check()
        raise Cancelled("the call was cancelled") from None


def _in_pool(pool: ThreadPoolExecutor, behaviour: Callable[..., Any]) -> Callable[..., Any]:
    behaviour.experimental_thread_pool = pool  # type: ignore[attr-defined]
    return behaviour
