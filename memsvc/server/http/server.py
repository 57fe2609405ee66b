"""The HTTP port: uvicorn, on a thread of its own."""

import socket
import ssl
import threading
from concurrent.futures import ThreadPoolExecutor

import uvicorn

from memsvc.server.gateway import Gateway
from memsvc.server.http.app import build_app
from memsvc.server.http.origin_check import BrowserGuard
from memsvc.server.listening import Address
from memsvc.server.readiness import Readiness

SPARE_THREADS = 8  # to refuse calls while all places are taken
FLUSH_SECONDS = 1  # for the last replies to leave
# Longer than clients and load balancers keep an idle connection, so that they close it first.
KEEP_ALIVE_SECONDS = 75
POLL_SECONDS = 0.005


class HttpServer:
    """Binds when made, and answers from `start` on."""

    def __init__(
        self, address: Address, tls: ssl.SSLContext | None, gateway: Gateway, readiness: Readiness
    ) -> None:
        settings = gateway.engine.settings
        self._pool = ThreadPoolExecutor(settings.max_calls + SPARE_THREADS, "memsvc-http-call")
        app = BrowserGuard(
            build_app(gateway, readiness, self._pool),
            settings.allowed_hosts,
            loopback=address.is_loopback,
            insecure=settings.insecure and not settings.require_keys,
        )
        config = uvicorn.Config(
            app,
            ws="none",
            lifespan="on",
            log_config=None,
            access_log=False,  # a query string may hold a query
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=FLUSH_SECONDS,
        )
        config.load()
        config.ssl = tls
        self._server = uvicorn.Server(config)
        self._socket = address.listen()
        # asyncio leaves Nagle's delay on for a socket that it did not make: 40 ms a reply.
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
