"""Starts the parts of the server in order, and stops them in reverse."""

import logging
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from functools import partial

from memsvc.config import OFF
from memsvc.engine import Engine
from memsvc.engine.api_keys.stored import Keys
from memsvc.engine.maintenance.decay import Decayer
from memsvc.engine.review.background import Reviewer
from memsvc.errors import FailedPrecondition, Unauthenticated
from memsvc.server import heap, peers
from memsvc.server.access import Access
from memsvc.server.gateway import Gateway
from memsvc.server.grpc.server import GrpcServer
from memsvc.server.http.server import HttpServer
from memsvc.server.listening import Address, tls_context
from memsvc.server.readiness import Readiness
from memsvc.server.telemetry.tracing import open_tracer

log = logging.getLogger(__name__)

GRACE_SECONDS = 5.0  # for calls in progress to finish; container runtimes kill after 10 s
WATCH_GRACE_SECONDS = 0.5


@dataclass(frozen=True)
class Running:
    """A running server: its bound addresses and its gateway. `http` may be "off"."""

    grpc: str
    http: str
    gateway: Gateway


@dataclass(frozen=True)
class Role:
    """How this process serves. The defaults suit a single-process server; workers override them."""

    shares_ports: bool = False
    runs_background: bool = True  # decay and review
    checks_exposure: bool = True
    prepare: Callable[[Gateway], None] = lambda _: None  # runs before the first call


LONE = Role()


@contextmanager
def running(engine: Engine, role: Role = LONE) -> Iterator[Running]:
    """Serve an engine on the ports that its settings name."""
    settings = engine.settings
    parse = partial(Address.parse, is_shared=role.shares_ports)
    grpc_address = parse("grpc", settings.grpc)
    http_address = None if settings.http == OFF else parse("http", settings.http)
    tls = tls_context(settings)
    exposed = next((at for at in (grpc_address, http_address) if at and not at.is_loopback), None)
    is_private = not (exposed or settings.insecure) and peers.can_tell_users()
    owner = os.geteuid() if is_private else None
    if role.checks_exposure:
        _check_exposure(engine, exposed, owner)

    with ExitStack() as stack:
        stack.enter_context(heap.trimmed())
        tracer = stack.enter_context(closing(open_tracer()))
        access = Access(engine.core, public=bool(exposed) and not settings.insecure, owner=owner)
        gateway = Gateway(engine, tracer, access)
        role.prepare(gateway)
        readiness = Readiness(partial(_check, gateway))
        # Bind the ports first, so that a port in use is reported before any model download.
        grpc = stack.enter_context(closing(GrpcServer(grpc_address, gateway, readiness)))
        http = http_address and stack.enter_context(
            closing(HttpServer(http_address, tls, gateway, readiness))
        )
        engine.warm_up()
        decayer = stack.enter_context(closing(Decayer(engine.core, gateway.metrics.reply)))
        reviewer = stack.enter_context(closing(Reviewer(engine.core)))
        background = (decayer, reviewer) if role.runs_background else ()
        for part in (grpc, http, readiness, *background):
            if part:
                part.start()
        stack.callback(gateway.admission.close, GRACE_SECONDS)
        stack.callback(gateway.end_watches, WATCH_GRACE_SECONDS)
        stack.callback(readiness.close)
        yield Running(str(grpc.address), str(http.address) if http else OFF, gateway)


def asks_for_keys(gateway: Gateway) -> bool:
    try:
        gateway.access.authenticate("")
    except Unauthenticated:
        return True
    return False


def _check(gateway: Gateway) -> None:
    asks_for_keys(gateway)  # so an idle server notices keys too, in case the store is emptied
    gateway.engine.check()


def _check_exposure(engine: Engine, exposed: Address | None, owner: int | None) -> None:
    settings, has_keys = engine.settings, bool(Keys(engine.storage).all())
    if settings.require_keys and not has_keys:
        log.warning("every call is refused until `memsvc keys create` makes the first API key")
    if not exposed:
        if owner is None and not (has_keys or settings.require_keys or settings.insecure):
            log.warning(
                "this system does not tell who calls, so every user of the machine is let in; "
                "if it has others, make an API key with `memsvc keys create`"
            )
        return
    if has_keys or settings.require_keys:
        if not settings.tls_cert:
            log.warning("listening on %s without TLS: API keys travel in the clear", exposed)
    elif settings.insecure:
        log.warning("listening on %s without API keys", exposed)
    else:
        raise FailedPrecondition(
            f"{exposed} is beyond loopback, and the store has no API key; make one with "
            "`memsvc keys create`, pass --require-keys to start closed until then, "
            "or pass --insecure to let anyone in"
        )
