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
    "--grpc", metavar="HOST:PORT", help="By default 127.0.0.1:50051. Port 0 picks a free one."
)
@click.option(
    "--http", metavar="HOST:PORT", help="By default 127.0.0.1:8080; `off` leaves only gRPC."
)
@click.option("--tls-cert", metavar="FILE", help="A PEM certificate chain, for both ports.")
@click.option("--tls-key", metavar="FILE", help="Its PEM private key.")
@options.switch("--require-keys", "Ask for an API key even while the store has none.")
@options.switch("--insecure", "Without API keys, let in other users and other machines.")
@options.list_option("--allowed-host", "allowed_hosts", "Accept this Host, such as a proxy's.")
@click.option(
    "--workers", type=int, metavar="N", help="Processes that share the ports; Linux only."
)
@click.option("--max-calls", type=int, metavar="N", help="The most calls at once in each worker.")
@options.switch("--require-namespace", "Refuse requests that name no namespace.")
@options.model_options
@click.option(
    "--decay-interval-seconds",
    type=float,
    metavar="N",
    help="The time between fading passes; 0 runs none.",
)
@options.namespace_option
@options.also_options
@options.switch("--allow-bulk-forget", "Let the MCP tool memory_forget take filters.")
@click.option("--log-level", type=click.Choice(["debug", "info", "warning", "error"]))
@options.config_option
def serve(**flags: Any) -> None:
    """Serve a store over gRPC, REST and MCP.

    Once the embedding model is loaded and both ports answer, it prints one line with the addresses.
    That is all of stdout; logs go to stderr. It fails to start if a port is taken, if the store has
    another embedding model, or if it would listen beyond loopback without an API key.

    On SIGTERM or SIGINT it reports that it is not ready, refuses new calls with UNAVAILABLE, gives
    those in progress 5 seconds, closes the store and exits with 0. A second signal ends it at once.

    With --workers, the line comes when all workers are ready, and an error in one stops the start.
    To stop them, signal the first process, which is their supervisor. If that is killed, they end
    at once. The log names the worker that runs fading and review. A worker that dies is replaced
    after a second, and its metrics keep the counts of the last scrape. No other server can join the
    ports.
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
                # poll, or a signal delivered to another thread would go unnoticed
                time.sleep(POLL_SECONDS)
        finally:
            log.info("stopping")


@contextmanager
def _serving(settings: "Settings") -> Iterator[tuple[str, str]]:
    """Run the server, with workers if so set, and yield its gRPC and HTTP addresses."""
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
    """Handle a stop signal by shutting down cleanly. A second signal ends the process at once."""
    for each in STOP_SIGNALS:
        signal.signal(each, signal.SIG_DFL)
    raise SystemExit
