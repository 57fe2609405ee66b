"""`memsvc serve`."""

import logging
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import click

from memsvc.cli import options

if TYPE_CHECKING:
    from memsvc.config import Settings

log = logging.getLogger(__name__)

STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT)
POLL_SECONDS = 0.1


@click.command()
@options.store_option
@click.option(
    "--grpc", metavar="HOST:PORT", help="Default 127.0.0.1:50051; port 0 is any free one."
)
@click.option("--http", metavar="HOST:PORT", help="Default 127.0.0.1:8080; or `off`.")
@click.option("--tls-cert", metavar="FILE", help="A PEM certificate chain, for both ports.")
@click.option("--tls-key", metavar="FILE", help="Its PEM private key.")
@options.switch("--require-keys", "Ask for an API key even while the store has none.")
@options.switch("--insecure", "Without API keys, let in other users and other machines.")
@options.list_option("--allowed-host", "allowed_hosts", "Another name of the HTTP port.")
@click.option(
    "--workers", type=int, metavar="N", help="Processes that share the ports; Linux only."
)
@click.option("--max-calls", type=int, metavar="N", help="Calls at once in each worker.")
@options.switch("--require-namespace", "Refuse requests that name no namespace.")
@options.model_options
@click.option(
    "--decay-interval-seconds", type=float, metavar="N", help="Between decay passes; 0 runs none."
)
@options.namespace_option
@options.also_options
@options.switch("--allow-bulk-forget", "Let the MCP tool memory_forget take filters.")
@click.option("--log-level", type=click.Choice(["debug", "info", "warning", "error"]))
@options.config_option
def serve(**flags: Any) -> None:
    """Serve a store over gRPC, REST and MCP.

    Prints one line with the addresses once it is ready, and logs to stderr.
    """
    settings = options.settings_here(**flags)

    from memsvc.server.telemetry.logs import json_logs

    for each in STOP_SIGNALS:
        signal.signal(each, _stop)
    with json_logs(settings.log_level), _serving(settings) as (grpc, http):
        log.info("ready", extra={"fields": {"grpc": grpc, "http": http}})
        click.echo(f"memsvc ready grpc={grpc} http={http}")
        try:
            while True:
                time.sleep(POLL_SECONDS)  # a signal that lands on another thread wakes no sleeper
        finally:
            log.info("stopping")


@contextmanager
def _serving(settings: "Settings") -> Iterator[tuple[str, str]]:
    """Yields the gRPC and HTTP addresses."""
    if settings.workers > 1:
        from memsvc.server.workers.supervisor import supervised

        with supervised(settings) as addresses:
            yield addresses
        return
    from memsvc.engine import Engine
    from memsvc.server import heap
    from memsvc.server.lifecycle import running

    with Engine(settings) as engine, running(engine) as server:
        heap.freeze()
        yield server.grpc, server.http


def _stop(*_: object) -> None:
    """The first signal closes whatever has started, and a second ends the process at once."""
    for each in STOP_SIGNALS:
        signal.signal(each, signal.SIG_DFL)
    raise SystemExit
