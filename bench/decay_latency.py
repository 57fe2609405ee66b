"""Recall's latency through gRPC while a decay pass fades every memory of a large namespace.

One client asks without a pause, and never the same question twice.
"""

import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

import memsvc
from bench import stores
from bench.harness import command_line, percentile, table
from memsvc.errors import DeadlineExceeded
from testkit.corpus import questions, tagged_notes
from testkit.server import serve

EMBEDDED = 2000  # the other memories are made from these
WARM_UP_SECONDS = 5
SETTINGS = {"MEMSVC_ALLOW_SIMULATED_TIME": "1", "MEMSVC_ENTAILMENT": "off", "MEMSVC_CACHE_MB": "0"}


def build(scratch: Path, size: int) -> Path:
    with memsvc.open(scratch / "real", entailment="off") as client:
        stores.write(client, tagged_notes(min(size, EMBEDDED)))
    stores.load_directly(scratch / "store", size, scratch / "real")
    return scratch / "store"


def ask(client: memsvc.Client, queries: Iterator[str], done: Callable[[], bool]) -> list[float]:
    """The milliseconds of each recall."""
    times: list[float] = []
    while not (times and done()):
        query, start = next(queries), time.perf_counter()
        list(client.recall(query))
        times.append((time.perf_counter() - start) * 1000)
    return times


def after(seconds: float) -> Callable[[], bool]:
    end = time.monotonic() + seconds
    return lambda: time.monotonic() > end


def report(idle: list[float], busy: list[float], during: str) -> None:
    table(
        ["Recall", "Calls", "p50 ms", "p99 ms"],
        (
            [name, len(times), percentile(times, 50), percentile(times, 99)]
            for name, times in (("idle", idle), (during, busy))
        ),
    )
    print(f"p99 is {percentile(busy, 99) / percentile(idle, 99):.2f} times idle (target: 2).")


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("--memories", type=int, default=100_000)
    parser.add_argument("--idle-seconds", type=float, default=20)
    parser.add_argument("--pass-seconds", type=float, help="end the pass after so long")
    arguments = parser.parse_args()
    queries = iter(questions(200_000))
    with (
        tempfile.TemporaryDirectory() as scratch,
        serve(
            build(Path(scratch), arguments.memories),
            *("--http", "off", "--decay-interval-seconds", "0"),
            env=SETTINGS,
        ) as server,
        memsvc.connect(server.grpc, bulk_timeout=arguments.pass_seconds) as client,
        ThreadPoolExecutor(1) as pool,
    ):
        ask(client, queries, after(WARM_UP_SECONDS))
        idle = ask(client, queries, after(arguments.idle_seconds))
        start = time.monotonic()
        work = pool.submit(client.decay, now=datetime.now(UTC) + timedelta(days=200))
        busy = ask(client, queries, work.done)
        with suppress(DeadlineExceeded):
            work.result()
        seconds, faded = time.monotonic() - start, client.stats().by_level["LEVEL_SUMMARY"]

    report(idle, busy, "during the pass")
    print(f"The pass faded {faded:,} of {arguments.memories:,} memories in {seconds:.0f} s.")


if __name__ == "__main__":
    main()
