"""The clients' transport to a server, over gRPC."""

import asyncio
import ipaddress
import json
import os
import re
from collections.abc import AsyncGenerator, Generator, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from types import EllipsisType
from typing import Any

import grpc

from memsvc.api import limits
from memsvc.api.context import POLL_SECONDS, CallContext, Cancellable
from memsvc.api.rpcs import RPCS, Rpc
from memsvc.errors import (
    DeadlineExceeded,
    InvalidArgument,
    MemsvcError,
    Unavailable,
    from_code,
    on_failure,
)

# The default timeout is SCALED_SECONDS, plus as much again for each SCALED_BYTES of the request. On
# one core, a server needs up to half of that time to embed so much text.
SCALED_SECONDS, SCALED_BYTES = 120.0, 256 * limits.KIB

# gRPC retries only while no reply has arrived, and every mutation carries a request id.
# The waits add up to 1.5 s: enough for a dropped connection, and a wrong address fails soon.
_RETRIES = {
    "name": [
        {"service": r.service, "method": r.name} for r in RPCS.values() if not r.client_streams
    ],
    "retryPolicy": {
        "maxAttempts": 5,
        "initialBackoff": "0.1s",
        "maxBackoff": "1s",
        "backoffMultiplier": 2,
        "retryableStatusCodes": ["UNAVAILABLE"],
    },
}
_OPTIONS = (
    ("grpc.service_config", json.dumps({"methodConfig": [_RETRIES]})),
    ("grpc.service_config_disable_resolution", 1),
    ("grpc.per_rpc_retry_buffer_size", 2 * limits.MESSAGE_BYTES),  # or large writes get no retry
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 1000),  # the default grows to two minutes
    # Pings detect a server that is frozen or cut off. With gRPC's default policy a server hangs up
    # at the fourth ping in a row, so they are sent only during calls, and four span the default
    # timeout.
    ("grpc.keepalive_time_ms", 30_000),
    ("grpc.keepalive_timeout_ms", 10_000),
    ("grpc.http2.ping_timeout_ms", 10_000),
    ("grpc.http2.max_pings_without_data", 0),  # or they stop in a long call
)
_READ_ON_OWN_THREAD = ("SingleThreadedUnaryStream", 1)  # or gRPC starts a thread for each recall
_ADDRESS = re.compile(r"(?:dns:///)?(?P<host>\[[0-9a-fA-F:.]+\]|[\w.-]+):(?P<port>\d{1,5})")
_NO_CONNECTION = re.compile(
    r"failed to connect|DNS|errors resolving|Socket closed|recvmsg|sendmsg|ping timeout"
)


class Endpoint:
    """A server's address, credentials and timeouts, shared by the blocking and async transports."""

    def __init__(
        self,
        address: str,
        api_key: str | None,
        tls: bool,
        tls_ca: str | os.PathLike[str] | None,
        timeout: float | EllipsisType | None,
        bulk_timeout: float | None,
    ) -> None:
        parts = _ADDRESS.fullmatch(address) if isinstance(address, str) else None
        if not parts or not 0 < int(parts["port"]) < 1 << 16:
            raise InvalidArgument("address: must be the gRPC HOST:PORT, such as 127.0.0.1:50051")
        self._address = address
        self._options = [
            *_OPTIONS,
            ("grpc.enable_http_proxy", int(not _is_loopback(parts["host"]))),
        ]
        self._metadata = _authorization(api_key)
        self._credentials = grpc.ssl_channel_credentials(_roots(tls_ca)) if tls or tls_ca else None
        self._timeout = timeout if timeout is ... else _seconds(timeout, "timeout")
        self._bulk_timeout = _seconds(bulk_timeout, "bulk_timeout")

    def channel(self, api: Any, *more: tuple[str, int]) -> Any:
        """Open a channel. `api` is the module `grpc` or `grpc.aio`."""
        options = [*self._options, *more]
        if self._credentials:
            return api.secure_channel(self._address, self._credentials, options)
        return api.insecure_channel(self._address, options)

    def start(self, channel: Any, rpc: Rpc, request: Any, *, as_future: bool = False) -> Any:
        kind = "_".join(
            "stream" if s else "unary" for s in (rpc.client_streams, rpc.server_streams)
        )
        method = getattr(channel, kind)(
            rpc.path, rpc.request.SerializeToString, rpc.response.FromString
        )
        send = method.future if as_future else method
        return send(request, timeout=self._timeout_of(rpc, request), metadata=self._metadata)

    @contextmanager
    def our_errors(self, rpc: Rpc, request: Any) -> Iterator[None]:
        try:
            yield
        except grpc.RpcError as error:
            raise self._translate(rpc, request, error.code().name, error.details() or "") from None

    def _translate(self, rpc: Rpc, request: Any, code: str, details: str) -> MemsvcError:
        if code == Unavailable.code and _NO_CONNECTION.search(details):
            return Unavailable(
                f"cannot reach memsvc at {self._address}; check that `memsvc serve` runs there, "
                f"{'with' if self._credentials else 'without'} TLS ({details})"
            )
        if code == DeadlineExceeded.code and (seconds := self._timeout_of(rpc, request)):
            return DeadlineExceeded(
                f"{rpc.name} got no answer from {self._address} in {seconds:g} s"
            )
        return from_code(code, details or f"{rpc.name} failed with {code}")

    def _timeout_of(self, rpc: Rpc, request: Any) -> float | None:
        if rpc.is_endless:
            return None
        if rpc.is_bulk:
            return self._bulk_timeout
        if self._timeout is ...:
            return float(round(SCALED_SECONDS * (1 + request.ByteSize() / SCALED_BYTES)))
        return self._timeout


class Remote:
    """The blocking gRPC transport. Threads may share it."""

    retries = True

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._channel = endpoint.channel(grpc, _READ_ON_OWN_THREAD)

    def unary(self, rpc: Rpc, request: Any, call: CallContext | None = None) -> Any:
        """Make an RPC with one reply. If `call` is given, cancelling it cancels the RPC."""
        with self._endpoint.our_errors(rpc, request), _outgoing(rpc, request) as outgoing:
            if call is None:
                return self._endpoint.start(self._channel, rpc, outgoing)
            future = self._endpoint.start(self._channel, rpc, outgoing, as_future=True)
            with on_failure(future.cancel):
                while True:
                    with suppress(grpc.FutureTimeoutError):
                        return future.result(POLL_SECONDS)
                    call.check()

    def stream(
        self, rpc: Rpc, request: Any, call: Cancellable | None = None
    ) -> Generator[Any, None, None]:
        started = self._endpoint.start(self._channel, rpc, request)
        if call:
            call.on_cancel(started.cancel)
        try:
            with self._endpoint.our_errors(rpc, request):
                yield from started
        finally:
            started.cancel()

    def close(self) -> None:
        self._channel.close()


class AsyncRemote:
    """The asyncio gRPC transport. Its channel belongs to the event loop that makes the first
    call."""

    retries = True

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._channel: Any = None

    async def unary(self, rpc: Rpc, request: Any) -> Any:
        with self._endpoint.our_errors(rpc, request), _outgoing(rpc, request) as outgoing:
            return await self._start(rpc, _off_loop(outgoing) if rpc.client_streams else outgoing)

    async def stream(self, rpc: Rpc, request: Any) -> AsyncGenerator[Any, None]:
        call = self._start(rpc, request)
        try:
            with self._endpoint.our_errors(rpc, request):
                while (reply := await call.read()) is not grpc.aio.EOF:
                    yield reply
        finally:
            call.cancel()

    async def close(self) -> None:
        if self._channel:
            await self._channel.close()

    def _start(self, rpc: Rpc, request: Any) -> Any:
        self._channel = self._channel or self._endpoint.channel(grpc.aio)
        return self._endpoint.start(self._channel, rpc, request)


@contextmanager
def _outgoing(rpc: Rpc, request: Any) -> Iterator[Any]:
    """Yield the request, wrapping a request stream so that its errors reach the caller.

    gRPC would only log them. The wrapper ends the stream instead, and the error is raised
    afterwards.
    """
    failures: list[Exception] = []

    def guarded(requests: Iterable[Any]) -> Iterator[Any]:
        try:
            yield from requests
        except Exception as error:
            failures.append(error)

    try:
        yield guarded(request) if rpc.client_streams else request
    finally:
        if failures:
            raise failures[0]


async def _off_loop(requests: Iterator[Any]) -> AsyncGenerator[Any, None]:
    """Iterate on a worker thread, since the caller's iterator may block on a file or another
    client."""
    while (request := await asyncio.to_thread(next, requests, None)) is not None:
        yield request


def _is_loopback(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host.strip("[]"))
    except ValueError:
        return host.lower().rstrip(".").rpartition(".")[2] == "localhost"
    return address.is_loopback or address.is_unspecified


def _authorization(api_key: str | None) -> tuple[tuple[str, str], ...]:
    key = os.environ.get("MEMSVC_API_KEY", "") if api_key is None else api_key
    if not isinstance(key, str) or not re.fullmatch(r"[!-~]*", key := key.strip()):
        raise InvalidArgument("api_key: must be a key as `memsvc keys` printed it")
    return (("authorization", f"Bearer {key}"),) if key else ()


def _roots(path: str | os.PathLike[str] | None) -> bytes | None:
    try:
        roots = Path(path).read_bytes() if path else None
    except OSError as error:
        raise InvalidArgument(f"tls_ca: cannot read {path}: {error.strerror}") from None
    if roots is not None and b"CERTIFICATE-----" not in roots:
        raise InvalidArgument(f"tls_ca: {path} holds no PEM certificate")
    return roots


def _seconds(value: float | None, name: str) -> float | None:
    # gRPC treats a deadline that overflows its clock as already passed.
    if value is not None and not (isinstance(value, int | float) and 0 < value < 1e9):
        raise InvalidArgument(f"{name}: must be a positive number of seconds, or None for no limit")
    return value
