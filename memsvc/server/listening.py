"""Where the server listens, and with which certificate."""

import ipaddress
import os
import socket
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

from memsvc.config import Settings
from memsvc.errors import InvalidArgument, Unavailable

MAX_PORT = 65535


@dataclass(frozen=True)
class Address:
    """An address to listen on, with its host resolved to one IP address.

    Given a name, gRPC would bind whichever of its addresses are free, and hide that one is in use.
    """

    setting: str
    host: str
    port: int
    is_shared: bool = False  # with the other workers, by SO_REUSEPORT

    @classmethod
    def parse(cls, setting: str, text: str, *, is_shared: bool = False) -> "Address":
        host, colon, port = text.rpartition(":")
        if not (colon and port.isdecimal() and int(port) <= MAX_PORT):
            raise InvalidArgument(f"setting {setting}: give HOST:PORT, such as 127.0.0.1:50051")
        try:
            found = socket.getaddrinfo(host.strip("[]") or "0.0.0.0", None)
        except (OSError, UnicodeError):
            raise InvalidArgument(f"setting {setting}: the host {host!r} is unknown") from None
        ipv4_first = min(found, key=lambda info: info[0] != socket.AF_INET)
        return cls(setting, str(ipv4_first[4][0]), int(port), is_shared)

    @property
    def is_loopback(self) -> bool:
        return ipaddress.ip_address(self.host).is_loopback

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    def at(self, port: int) -> "Address":
        return replace(self, port=port)

    def listen(self) -> socket.socket:
        with self._explained():
            return socket.create_server(
                (self.host, self.port),
                family=self._family,
                reuse_port=self.is_shared,
                dualstack_ipv6=self.host == "::",
            )

    @contextmanager
    def reserved(self) -> Iterator["Address"]:
        """Reserve the port for the workers, even while none of them listens. Linux only."""
        with socket.socket(self._family) as holder:
            holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
            holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            with self._explained():
                holder.bind((self.host, self.port))
            bound = self.at(holder.getsockname()[1])
            # A trial listen fails if another server has the port, even one that uses SO_REUSEPORT.
            # Once the holder drops SO_REUSEADDR, the same trial fails for any later server.
            with bound.listen():
                holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 0)
            yield bound

    def refused(self, cause: str) -> Unavailable:
        return Unavailable(
            f"cannot listen on {self}: {cause}; choose another address with --{self.setting}"
        )

    @property
    def _family(self) -> socket.AddressFamily:
        return socket.AF_INET6 if ":" in self.host else socket.AF_INET

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise self.refused(os.strerror(error.errno or 0).lower()) from None


def tls_context(settings: Settings) -> ssl.SSLContext | None:
    """Return the TLS context for the HTTP port, or `None` if TLS is off.

    Loading it also checks the files for gRPC, whose own errors give no cause.
    """
    if not settings.tls_cert and not settings.tls_key:
        return None
    if not settings.tls_cert or not settings.tls_key:
        raise InvalidArgument("TLS needs both --tls-cert and --tls-key")
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        context.load_cert_chain(settings.tls_cert, settings.tls_key, password=lambda: "")
    except OSError as error:
        cause = (
            "they are not a PEM certificate and its unencrypted private key"
            if isinstance(error, ssl.SSLError)
            else os.strerror(error.errno or 0).lower()
        )
        raise InvalidArgument(
            f"cannot use {settings.tls_cert} and {settings.tls_key} for TLS: {cause}"
        ) from None
    return context
