"""What benchmarks share: readings of a server, a stopwatch, and a way to print figures."""

import argparse
import time
import urllib.request
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import numpy as np

import memsvc
from testkit.server import Server


def command_line(method: str | None) -> argparse.ArgumentParser:
    """A benchmark's argument parser, whose `--help` prints `method` with its line breaks."""
    return argparse.ArgumentParser(
        description=method, formatter_class=argparse.RawDescriptionHelpFormatter
    )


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


def timed(work: Callable[..., object], *args: object, **kwargs: object) -> float:
    """The seconds that it takes."""
    started = time.perf_counter()
    work(*args, **kwargs)
    return time.perf_counter() - started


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
