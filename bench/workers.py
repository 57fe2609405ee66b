"""Recalls a second with one worker and with two, from a load generator in Go.

It needs `go`. No query is asked twice, and the cache is off.
"""

import json
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import islice
from pathlib import Path
from statistics import median
from typing import Any

from bench.harness import table
from testkit.server import serve

SOURCE = Path(__file__).resolve().parent / "loadgen/main.go"
GO_CLIENT = SOURCE.parents[2] / "clients/go"
# Connections go to workers by a hash. Eight leave a worker idle in one run of 128.
CLIENTS = 8
SETUPS = ((1, 1), (1, CLIENTS), (2, CLIENTS))  # workers and clients
MOST_A_SECOND = 2000
# Recalls do not use the entailment model, and its loading would fall into the first runs.
FLAGS = ("--entailment", "off", "--http", "off")


class LoadGenerator:
    def __init__(self, folder: Path, queries: Iterator[str]) -> None:
        self.program, self._file = folder / "loadgen", folder / "queries.txt"
        self._queries = queries
        self._unasked: list[str] = []
        subprocess.run(["go", "build", "-o", self.program, SOURCE], cwd=GO_CLIENT, check=True)

    def run(self, address: str, clients: int, seconds: float) -> dict[str, Any]:
        wanted = int(seconds * MOST_A_SECOND) + clients
        self._unasked += islice(self._queries, max(wanted - len(self._unasked), 0))
        self._file.write_text("\n".join(self._unasked), encoding="utf-8")
        flags = [f"-address={address}", f"-queries={self._file}"]
        flags += [f"-clients={clients}", f"-duration={seconds}s"]
        counts = json.loads(subprocess.check_output([self.program, *flags]))
        del self._unasked[: counts["asked"]]
        return counts


def throughput(
    store: Path, queries: Iterator[str], seconds: float = 4, rounds: int = 5
) -> list[tuple[str, float]]:
    """Measures, each with its figure. It serves copies of the store."""
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        generator = LoadGenerator(scratch, queries)
        addresses = {}
        for workers in (1, 2):
            copy = shutil.copytree(store, scratch / str(workers))
            server = serve(copy, "--workers", str(workers), *FLAGS, env={"MEMSVC_CACHE_MB": "0"})
            addresses[workers] = stack.enter_context(server).grpc
        # In turns, so that the machine's moods fall on all alike. The first round warms up.
        turns = [
            [generator.run(addresses[workers], clients, seconds) for workers, clients in SETUPS]
            for _ in range(1 + rounds)
        ]

    runs = [run for turn in turns for run in turn]
    for message in {run["first_error"] for run in runs} - {""}:
        print(f"A recall failed: {message}")
    rates = [[run["recalls"] / run["seconds"] for run in turn] for turn in turns[1:]]
    table(
        ["Workers", "Clients", "Recalls a second, median", "least", "most"],
        [
            (*setup, median(each), min(each), max(each))
            for setup, each in zip(SETUPS, zip(*rates, strict=True), strict=True)
        ],
    )
    one, two = (median(turn[column] / turn[0] for turn in rates) for column in (1, 2))
    return [
        (f"one worker's throughput with {CLIENTS} Go clients ÷ with one", one),
        ("two workers' throughput ÷ one client's on one worker", two),
        ("recalls that failed under that load", sum(run["errors"] for run in runs)),
    ]
