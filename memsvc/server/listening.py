"""Where the server listens, and with which certificate."""

import ipaddress
import os
import socket
import ssl
from dataclasses import dataclass, replace

from memsvc.config import Settings
from memsvc.errors import InvalidArgument, Unavailable

MAX_PORT = 65535


@dataclass(frozen=True)
class Address:
    """The host is an IP address: gRPC would bind a name's free addresses and skip a taken one."""

    setting: str
    host: str
    port: int

    @classmethod
    def parse(cls, setting: str, text: str) -> "Address":
        host, colon, port = text.rpartition(":")
        if not (colon and port.isdecimal() and int(port) <= MAX_PORT):
            raise InvalidArgument(f"setting {setting}: give HOST:PORT, such as 127.0.0.1:50051")
        try:
            found = socket.getaddrinfo(host.strip("[]") or "0.0.0.0", None)
        except (OSError, UnicodeError):
            raise InvalidArgument(f"setting {setting}: the host {host!r} is unknown") from None
        ipv4_first = min(found, key=lambda info: info[0] != socket.AF_INET)
        return cls(setting, str(ipv4_first[4][0]), int(port))

    @property
    def is_loopback(self) -> bool:
        return ipaddress.ip_address(self.host).is_loopback

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    def at(self, port: int) -> "Address":
        return replace(self, port=port)

    def listen(self) -> socket.socket:
        family = socket.AF_INET6 if ":" in self.host else socket.AF_INET
        try:
            return socket.create_server(
                (self.host, self.port), family=family, dualstack_ipv6=self.host == "::"
            )
        except OSError as error:
            raise self.refused(os.strerror(error.errno or 0).lower()) from None

    def refused(self, cause: str) -> Unavailable:
        return Unavailable(
            f"cannot listen on {self}: {cause}; choose another address with --{self.setting}"
        )


def tls_context(settings: Settings) -> ssl.SSLContext | None:
    """The HTTP port's TLS. Loading it also vets the files for gRPC, which reports no cause."""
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
