"""Every backend at 10,000 and 100,000 memories: write rate, recall latency and LoCoMo quality.

Starts its own Postgres and Redis, whose programs must be on PATH; both sync every commit to disk.
Each backend is loaded with the same rows, then measured through a real server with its cache off.
The first 10,000 notes are embedded, and the rest are derived from pairs of them.
"""

import argparse
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import islice
from pathlib import Path

import memsvc
from bench import retrieval, stores
from bench.harness import percentile, table
from memsvc.config import Settings
from memsvc.engine import Engine
from memsvc.server.lifecycle import running
from memsvc.storage.base import Batch, Head, Table
from memsvc.storage.changelog import new_batch
from testkit import datasets
from testkit.corpus import questions, tagged_notes
from testkit.databases import Postgres, Redis

BACKENDS = ("lmdb", "memory", "sqlite", "redis", "postgres")
TABLES = (Table.RECORDS, Table.VECTORS, Table.TOKEN_BITS)
LOADED_AT_ONCE = 5000
WARM_UP = 20
SMALL_TENANT = 20
TOP_10 = {"top 10": retrieval.CUTS["top 10"]}

Row = tuple[bytes, ...]  # a key, and its value in each of TABLES


@contextmanager
def new_store(backend: str) -> Iterator[str]:
    if backend in ("redis", "postgres"):
        with Redis("--save", "") if backend == "redis" else Postgres() as database:
            yield database.new_store()
    else:
        with tempfile.TemporaryDirectory() as folder:
            yield {"lmdb": folder, "memory": "memory://", "sqlite": f"sqlite:///{folder}/db"}[
                backend
            ]


def make_rows(embedded: int, total: int) -> list[Row]:
    with Engine(Settings(store="memory://", entailment="off")) as engine:
        stores.write(memsvc.Client.over(engine), tagged_notes(embedded))
        pages = [engine.storage.scan(stores.NAMESPACE, each, b"", embedded) for each in TABLES]
        rows = [(key, a, b, c) for (key, a), (_, b), (_, c) in zip(*pages, strict=True)]
        return rows + list(
            islice(stores.derive(engine, engine.core.dimension()), total - len(rows))
        )


def load(engine: Engine, client: memsvc.Client, rows: list[Row]) -> None:
    for start in range(0, len(rows), LOADED_AT_ONCE):
        part = rows[start : start + LOADED_AT_ONCE]

        def build(head: Head, part: list[Row] = part) -> Batch:
            batch = new_batch(head, keep=100, changed=(int.from_bytes(row[0]) for row in part))
            for column, each in enumerate(TABLES, 1):
                batch.writes[each] = {row[0]: row[column] for row in part}
            return batch

        engine.storage.commit(stores.NAMESPACE, build)
    if client.stats().total_memories >= engine.settings.ivf_from:
        while client.stats().index_kind == "exact":
            time.sleep(0.5)


def latencies(client: memsvc.Client, count: int) -> list[float]:
    times = []
    for query in questions(WARM_UP + count):
        start = time.perf_counter()
        list(client.recall(query))
        times.append((time.perf_counter() - start) * 1000)
    return [percentile(times[WARM_UP:], rank) for rank in (50, 95, 99)]


def write_rate(client: memsvc.Client, count: int) -> float:
    """Store calls of 100 new texts, with embedding and dedup. They are then taken out again."""
    notes = [(text, "extra") for text, _ in tagged_notes(count, seed=1)]
    start = time.perf_counter()
    stores.write(client, notes)
    seconds = time.perf_counter() - start
    client.forget(tags="extra")
    return count / seconds


def small_tenant(client: memsvc.Client) -> str:
    """How many of its memories a small namespace recalls, beside the large one."""
    texts = [text for text, _ in tagged_notes(SMALL_TENANT, seed=2)]
    client.store(texts, namespace="small")
    return f"{len(list(client.recall(questions(1)[0], namespace='small')))} of {SMALL_TENANT}"


def quality(client: memsvc.Client, conversations: list[datasets.Collection]) -> float:
    for each in conversations:
        for session, entries in each.sessions.items():
            client.store(entries, session_id=session, namespace=each.namespace)
    return float(retrieval.found(client, conversations, TOP_10).mean())


def measure(backend: str, rows: list[Row], args: argparse.Namespace) -> list[list[object]]:
    with ExitStack() as stack:
        store = stack.enter_context(new_store(backend))
        settings = Settings(store=store, grpc="127.0.0.1:0", http="off", cache_mb=0)
        engine = Engine(settings)
        if engine.storage.snapshots:  # some backends keep them in the user's cache
            stack.callback(shutil.rmtree, engine.storage.snapshots, ignore_errors=True)
        stack.enter_context(engine)
        client = stack.enter_context(memsvc.connect(stack.enter_context(running(engine)).grpc))
        engine.core.entailment.wait(300)
        results, loaded = [], 0
        for size in args.sizes:
            load(engine, client, rows[loaded:size])
            loaded = size
            times = latencies(client, args.rounds)
            rate = write_rate(client, args.writes)
            results.append([backend, size, round(rate), *times, small_tenant(client), ""])
        if args.locomo:
            results[-1][-1] = quality(client, datasets.locomo(args.locomo))
        return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("locomo", type=Path, nargs="?", help="the path of locomo10.json")
    parser.add_argument("--only", nargs="+", choices=BACKENDS, default=BACKENDS)
    parser.add_argument("--sizes", type=int, nargs="+", default=[10_000, 100_000])
    parser.add_argument("--rounds", type=int, default=200, help="recalls at each size")
    parser.add_argument("--writes", type=int, default=500, help="texts stored at each size")
    args = parser.parse_args()
    rows = make_rows(min(args.sizes[0], 10_000), args.sizes[-1])
    header = ["Backend", "Memories", "Writes/s", "p50 ms", "p95 ms", "p99 ms", "Small tenant"]
    results = [row for backend in args.only for row in measure(backend, rows, args)]
    table([*header, "LoCoMo top 10"], results)


if __name__ == "__main__":
    main()
