"""What benchmarks share: a real server, texts to store, and a way to print figures."""

import os
import re
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import memsvc
from testkit.corpus import notes, questions

__all__ = [
    "Server",
    "metrics",
    "notes",
    "own_memory",
    "percentile",
    "questions",
    "serve",
    "settle",
    "table",
]

STOP_SECONDS = 60


@dataclass
class Server:
    grpc: str  # HOST:PORT
    http: str  # HOST:PORT, or "off"
    process: subprocess.Popen[str]
    log: Path  # its standard error


@contextmanager
def serve(store: object, *flags: str, env: Mapping[str, str] | None = None) -> Iterator[Server]:
    """Run `memsvc serve` on free loopback ports. Later flags win over these."""
    command = [sys.executable, "-m", "memsvc", "serve", "--store", str(store)]
    command += ["--grpc", "127.0.0.1:0", "--http", "127.0.0.1:0", *flags]
    with (
        tempfile.NamedTemporaryFile(suffix=".log") as log,
        subprocess.Popen(
            command,
            stdout=subprocess.PIPE,
            stderr=log,
            text=True,
            env={**os.environ, **(env or {})},
        ) as process,
    ):
        try:
            assert process.stdout
            ready = re.match(r"memsvc ready grpc=(\S+) http=(\S+)", process.stdout.readline())
            if not ready:
                raise RuntimeError(f"the server did not start:\n{Path(log.name).read_text()}")
            yield Server(ready[1], ready[2], process, Path(log.name))
        finally:
            process.terminate()
            try:
                process.wait(STOP_SECONDS)
            except subprocess.TimeoutExpired:
                process.kill()


def settle(client: memsvc.Client) -> None:
    """Wait for what a server loads after it starts to answer."""
    while client.stats().entailment == "loading":
        time.sleep(0.1)


def own_memory(server: Server) -> int:
    """The server's resident bytes, without mapped files. Linux only."""
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    return int(status.split("RssAnon:")[1].split()[0]) * 1024


def metrics(server: Server) -> dict[str, float]:
    """Each series of `/metrics`, by its name and labels as they are printed there."""
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(f"http://{server.http}/metrics") as reply:
        lines = [line.rpartition(" ") for line in reply.read().decode().splitlines()]
    return {series: float(value) for series, _, value in lines if not series.startswith("#")}


def percentile(values: Iterable[float], rank: float) -> float:
    """`rank` is from 0 to 100."""
    return float(np.percentile(list(values), rank))


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table."""
    lines = [list(header), *([_cell(value) for value in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    for line in lines:
        print("| " + " | ".join(map(str.ljust, line, widths)) + " |")
    print(flush=True)


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.3f}" if abs(value) < 10 else f"{value:,.1f}"
    return f"{value:,}" if isinstance(value, int) else str(value)
