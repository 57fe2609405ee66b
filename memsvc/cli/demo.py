"""A tour of the service, on a real server with a temporary store."""

from __future__ import annotations

import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

from memsvc.cli import output
from memsvc.errors import Unavailable

if TYPE_CHECKING:
    from memsvc.client import Client

NOTES = (
    "The web app uses React with TypeScript.",
    "The API listens on port 8080.",
    "The API listens on port 8081.",
    "Mara prefers short commit messages.",
    "Backups run every night at 02:00 UTC.",
    "The web app uses React with TypeScript.",
)
QUERY = "Which frontend framework do we use?"
BUDGET = 30
STOP_SECONDS = 30


@click.command()
def demo() -> None:
    """Store and recall a few notes on a temporary server.

    The first run downloads the models. Your own store is not touched.
    """
    from memsvc.client import connect

    output.say("Starting a server on a temporary store. The first run downloads the models.")
    with (
        tempfile.TemporaryDirectory(prefix="memsvc-demo-") as folder,
        _server(Path(folder)) as address,
        connect(address, namespace="demo", api_key="", timeout=None) as client,
    ):
        output.say(f"It listens on {address}.")
        _tour(client)
    output.say("\nThe server has stopped and its store is gone. Next: memsvc store --help")


def _tour(client: Client) -> None:
    for note in NOTES:
        output.say(f'\n$ memsvc store "{note}"')
        output.print_result(client.store(note).results[0])
    output.say(f'\n$ memsvc recall "{QUERY}" --max-tokens {BUDGET}')
    found = client.recall(QUERY, max_tokens=BUDGET)
    for memory in found:
        output.print_memory(memory, ranked=True)
    output.print_recall_stats(found.stats)


@contextmanager
def _server(folder: Path) -> Iterator[str]:
    """Start a temporary server and yield its address. It takes only the models from user
    settings."""
    from memsvc.config import PREFIX, load_settings

    settings = load_settings()
    (config := folder / "config.toml").touch()
    variables = {name: value for name, value in os.environ.items() if not name.startswith(PREFIX)}
    variables |= {
        f"{PREFIX}CONFIG": str(config),
        f"{PREFIX}EMBEDDER": settings.embedder,
        f"{PREFIX}ENTAILMENT": settings.entailment,
        f"{PREFIX}LOG_LEVEL": "warning",
    }
    flags = ["--store", str(folder / "store"), "--grpc", "127.0.0.1:0", "--http", "off"]
    command = [sys.executable, "-m", "memsvc", "serve", *flags]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=variables) as process:
        try:
            lines = (re.match(r"memsvc ready grpc=(\S+)", line) for line in process.stdout or ())
            if not (ready := next(filter(None, lines), None)):
                raise Unavailable("the server did not start, for the reason above")
            yield ready[1]
        finally:
            process.terminate()
            try:
                process.wait(STOP_SECONDS)
            except subprocess.TimeoutExpired:
                process.kill()
