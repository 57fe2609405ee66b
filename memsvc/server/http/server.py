"""The HTTP port: its routes, and uvicorn on a thread of its own."""

import asyncio
import socket
import ssl
import threading
from concurrent.futures import Executor, ThreadPoolExecutor
from functools import partial
from pathlib import Path

import uvicorn
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, JSONResponse, Response
from starlette.routing import BaseRoute, Route
from uvicorn.protocols.http.auto import AutoHTTPProtocol

from memsvc.api.rpcs import RPCS
from memsvc.errors import InvalidArgument, NotFound, Unavailable
from memsvc.server import peers
from memsvc.server.admission import SPARE_THREADS
from memsvc.server.gateway import Gateway, presentable
from memsvc.server.http.mcp_mount import LazyMcpApp
from memsvc.server.http.openapi import openapi
from memsvc.server.http.origin_check import BrowserGuard
from memsvc.server.http.rest import RestEndpoint, error_response
from memsvc.server.listening import Address
from memsvc.server.readiness import Readiness
from memsvc.server.telemetry import metrics

FLUSH_SECONDS = 1  # time for the last replies to be sent at shutdown
# Longer than clients and load balancers keep an idle connection, so that they close it first.
KEEP_ALIVE_SECONDS = 75
POLL_SECONDS = 0.005

INSPECTOR = Path(__file__).with_name("inspector")
# Explicit media types: some systems map .js to text/plain, which browsers refuse to run.
PAGE_TYPES = {
    ".html": "text/html",
    ".js": "text/javascript",
    ".css": "text/css",
    ".svg": "image/svg+xml",
}
PAGE_HEADERS = {
    "content-security-policy": "default-src 'self'; img-src 'self' data:; base-uri 'none'; "
    "form-action 'self'; frame-ancestors 'none'"
}


class HttpServer:
    """The HTTP server. It binds its port when created, and serves after `start`."""

    def __init__(
        self, address: Address, tls: ssl.SSLContext | None, gateway: Gateway, readiness: Readiness
    ) -> None:
        settings = gateway.engine.settings
        self._pool = ThreadPoolExecutor(settings.max_calls + SPARE_THREADS, "memsvc-http-call")
        self._watches = ThreadPoolExecutor(settings.max_watchers + SPARE_THREADS, "memsvc-watch")
        app = BrowserGuard(
            build_app(gateway, readiness, self._pool, self._watches),
            settings.allowed_hosts,
            loopback=address.is_loopback,
            insecure=settings.insecure and not settings.require_keys,
        )
        config = uvicorn.Config(
            app,
            http=_Connection,
            ws="none",
            lifespan="on",
            log_config=None,
            access_log=False,  # URLs may hold users' text
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=FLUSH_SECONDS,
        )
        config.load()
        config.ssl = tls
        self._server = uvicorn.Server(config)
        self._socket = address.listen()
        # asyncio leaves Nagle's algorithm on for a socket that it did not create, adding 40 ms to a
        # reply.
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.address = address.at(self._socket.getsockname()[1])
        self._thread = threading.Thread(
            target=self._server.run, args=([self._socket],), name="memsvc-http"
        )

    def start(self) -> None:
        self._thread.start()
        while not self._server.started:
            self._thread.join(POLL_SECONDS)
            if not self._thread.is_alive():
                raise self.address.refused("the HTTP server stopped as it started")

    def close(self) -> None:
        self._server.should_exit = True
        if self._thread.is_alive():
            self._thread.join()
        self._socket.close()
        self._pool.shutdown()
        self._watches.shutdown()


class _Connection(AutoHTTPProtocol):  # type: ignore[misc, valid-type]
    """An HTTP connection that adds the peer's user id to the `state` of each request."""

    app_state: dict[str, object]

    def connection_made(self, transport: asyncio.Transport) -> None:
        self.app_state = self.app_state | {"uid": peers.uid_of(transport.get_extra_info("socket"))}
        super().connection_made(transport)


def build_app(
    gateway: Gateway, readiness: Readiness, pool: Executor, watches: Executor
) -> Starlette:
    async def live(_: Request) -> Response:
        return JSONResponse({"status": "ok"})

    async def ready(request: Request) -> Response:
        if readiness.ready:
            return await live(request)
        return error_response(Unavailable("the store is away, or the server is stopping"))

    def scrape(_: Request) -> Response:
        return Response(gateway.metrics.render(), media_type=metrics.CONTENT_TYPE)

    mcp = LazyMcpApp(gateway, pool)
    routes: list[BaseRoute] = [
        *(
            Route(
                rpc.route,
                RestEndpoint(rpc, gateway, watches if rpc.is_endless else pool),
                methods=rpc.verbs,
            )
            for rpc in RPCS.values()
        ),
        Route("/healthz", live),
        Route("/readyz", ready),
        Route("/metrics", scrape),
        Route("/openapi.json", lambda _: JSONResponse(openapi())),
        Route("/mcp", mcp),
        *_inspector_routes(),
    ]
    return Starlette(
        routes=routes,
        exception_handlers={HTTPException: _error, Exception: _error},
        lifespan=mcp.lifespan,
    )


def _inspector_routes() -> list[Route]:
    """Return a route for each of the inspector's files, so that no URL is used as a path on
    disk."""
    files = {
        f"/inspector/{file.name}": file for file in INSPECTOR.iterdir() if file.suffix in PAGE_TYPES
    } | {"/": INSPECTOR / "index.html"}
    return [Route(path, partial(_page, file)) for path, file in files.items()]


async def _page(file: Path, _: Request) -> Response:
    return FileResponse(file, headers=PAGE_HEADERS, media_type=PAGE_TYPES[file.suffix])


async def _error(_: Request, error: Exception) -> Response:
    if not isinstance(error, HTTPException):
        return error_response(presentable(error))
    if error.status_code != 405:
        return error_response(NotFound("no such route; /openapi.json lists them"))
    allowed = (error.headers or {}).get("Allow", "GET")
    response = error_response(InvalidArgument(f"this route takes {allowed}"), 405)
    response.headers["allow"] = allowed
    return response
