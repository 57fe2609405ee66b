"""Host and Origin checks: a browser lets any site's page send requests to a local port."""

import ipaddress
from collections.abc import Sequence

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from memsvc.errors import PermissionDenied
from memsvc.server.http.rest import error_response

DEFAULT_HEADERS = {
    b"cache-control": b"no-store",
    b"x-content-type-options": b"nosniff",
    b"x-frame-options": b"DENY",
    b"cross-origin-resource-policy": b"same-origin",
    b"referrer-policy": b"same-origin",
}


class BrowserGuard:
    """ASGI middleware that checks Host against DNS rebinding, and Origin against cross-site
    requests."""

    def __init__(
        self, app: ASGIApp, allowed_hosts: Sequence[str], *, loopback: bool, insecure: bool
    ) -> None:
        self._app = app
        self._allowed = {_host_name(host) for host in allowed_hosts}
        self._loopback = loopback
        # Off loopback, every call needs a key, which a DNS-rebinding page lacks. So any Host is
        # safe.
        self._any_host = "*" in self._allowed or not (loopback or insecure or allowed_hosts)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                own = message.get("headers", [])
                given = {name for name, _ in own}
                message["headers"] = [
                    *own,
                    *(h for h in DEFAULT_HEADERS.items() if h[0] not in given),
                ]
            await send(message)

        refusal = self._refusal(scope) if scope["type"] == "http" else None
        app = error_response(PermissionDenied(refusal)) if refusal else self._app
        await app(scope, receive, send_guarded)

    def _refusal(self, scope: Scope) -> str | None:
        headers = Headers(scope=scope)
        host = headers.get("host", "").lower()
        if not self._knows(_host_name(host)):
            return "this server does not answer to that Host; add it to the setting allowed_hosts"
        if "origin" in headers:
            origin = headers["origin"].lower().partition("://")[2]
            # An allowed name may be a proxy's, which sends its own Host.
            foreign = not origin or not (origin == host or self._is_proxy(origin))
        else:
            # Images and scripts are fetched with no Origin, so go by Sec-Fetch-Site. Other sites
            # may link to the front page.
            site = headers.get("sec-fetch-site", "none")
            foreign = site not in ("none", "same-origin") and scope["path"] != "/"
        return "a page of another Origin may not call this server" if foreign else None

    def _is_proxy(self, origin: str) -> bool:
        name = _host_name(origin)
        return name in self._allowed and not _is_local(name)

    def _knows(self, name: str) -> bool:
        if self._any_host or name in self._allowed or _is_local(name):
            return True
        # An attacker cannot register an IP address or a dotless name, such as a container's, in
        # DNS.
        return not self._loopback and ("." not in name or _address(name) is not None)


def _host_name(authority: str) -> str:
    authority = authority.lower()
    if authority.startswith("["):
        return authority[1:].partition("]")[0]
    return authority.partition(":")[0]


def _is_local(name: str) -> bool:
    address = _address(name)
    return address.is_loopback if address else name == "localhost"


def _address(name: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(name)
    except ValueError:
        return None
