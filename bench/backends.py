"""Recall on each backend at 10,000 and 100,000 memories; by default, on Postgres alone.

Starts its own Postgres and Redis, whose programs must be on PATH; both sync every commit to disk.
Each backend is loaded with the same rows, then measured through a real server with its cache off.
The first 10,000 notes are embedded, and the rest are derived from pairs of them. Each size is a
namespace, and their recalls take turns, so that a noisy machine affects them alike.

Postgres is measured twice: hot, once the server has loaded its local indexes; and cold, with no
memory for one, so that pgvector scans for every recall. The last column says how many of the first
row's top 10 the same questions get, so it shows whether the two agree.
"""

import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import memsvc
from bench import retrieval, stores
from bench.harness import command_line, percentile, table, timed
from memsvc.config import Settings
from memsvc.engine import Engine
from memsvc.server.lifecycle import running
from memsvc.storage.base import Batch, Head, Table
from memsvc.storage.changelog import new_batch
from testkit import datasets
from testkit.corpus import questions, tagged_notes
from testkit.databases import Postgres, Redis, wait_until

BACKENDS = ("lmdb", "memory", "sqlite", "redis", "postgres")
TABLES = (Table.RECORDS, Table.VECTORS, Table.TOKEN_BITS)
EMBEDDED = 10_000
LOADED_AT_ONCE = 5000
WARM_UP = 20
TURN = 10  # recalls of one size in a row
SMALL_TENANT = 20
TOP_10 = ["top 10"]
TARGET_P95_MS, TARGET_GROWTH = 50, 1.5

Row = tuple[bytes, ...]  # a key, and its value in each of TABLES
Fill = Callable[[Engine], None]


class Answer(NamedTuple):
    milliseconds: float
    top_10: set[str]


def make_rows(home: Path, sizes: list[int]) -> list[Row]:
    embedded = min(sizes[0], EMBEDDED)
    real = stores.kept(home / str(embedded), stores.store_through_grpc, embedded)
    with Engine(Settings(store=str(real))) as engine:
        pages = [engine.storage.scan(stores.NAMESPACE, each, b"", embedded) for each in TABLES]
        rows = [(key, a, b, c) for (key, a), (_, b), (_, c) in zip(*pages, strict=True)]
        derived = stores.derive(engine, engine.core.dimension())
        return rows + list(islice(derived, sizes[-1] - len(rows)))


def load(engine: Engine, namespace: str, rows: list[Row]) -> None:
    assert engine.core.embedder  # which gives the store its dimension
    for start in range(0, len(rows), LOADED_AT_ONCE):
        part = rows[start : start + LOADED_AT_ONCE]

        def build(head: Head, part: list[Row] = part) -> Batch:
            batch = new_batch(head, keep=100, changed=(int.from_bytes(row[0]) for row in part))
            for column, each in enumerate(TABLES, 1):
                batch.writes[each] = {row[0]: row[column] for row in part}
            return batch

        engine.storage.commit(namespace, build)


def build_postgres(target: Path, fill: Fill) -> None:
    """With no syncs, and with the GIN indexes made afterwards, which is far quicker."""
    with Postgres("fsync=off") as database:
        with Engine(Settings(store=database.url())) as engine:
            indexes = database.execute(
                "SELECT indexname, indexdef FROM pg_indexes WHERE indexdef ~ 'USING gin'"
            )
            database.execute(f"DROP INDEX {', '.join(name for name, _ in indexes)}")
            fill(engine)
        for statement in (*(definition for _, definition in indexes), "VACUUM ANALYZE"):
            database.execute(statement)
        database.save(target)


@contextmanager
def served(store: str, **settings: int) -> Iterator[tuple[Engine, memsvc.Client]]:
    with ExitStack() as stack:
        settings |= {"cache_mb": 0, "decay_interval_seconds": 0}  # a pass would run beside it
        engine = Engine(Settings(store=store, grpc="127.0.0.1:0", http="off", **settings))
        if engine.storage.snapshots:  # some backends keep them in the user's cache
            stack.callback(shutil.rmtree, engine.storage.snapshots, ignore_errors=True)
        stack.enter_context(engine)
        client = stack.enter_context(memsvc.connect(stack.enter_context(running(engine)).grpc))
        engine.core.entailment.wait(300)
        yield engine, client


def await_index(engine: Engine, namespace: str, size: int) -> None:
    """Search it until its local index is loaded, and trained if it is that large."""
    kind = "ivf" if size >= engine.settings.ivf_from else "exact"
    wait_until(lambda: engine.core.view(namespace).search.kind == kind, "it is indexed", 3600)


def ask(client: memsvc.Client, sizes: list[int], count: int) -> dict[int, list[Answer]]:
    asked, answers = questions(WARM_UP + count), {size: [] for size in sizes}
    for start in range(0, len(asked), TURN):
        for size in sizes:
            for query in asked[start : start + TURN]:
                started = time.perf_counter()
                found = list(client.recall(query, namespace=str(size)))
                spent = (time.perf_counter() - started) * 1000
                answers[size].append(Answer(spent, {memory.text for memory in found[:10]}))
    return {size: each[WARM_UP:] for size, each in answers.items()}


def latencies(answers: list[Answer]) -> list[float]:
    """p50, p95 and p99."""
    return [percentile((each.milliseconds for each in answers), rank) for rank in (50, 95, 99)]


def agreement(first: list[Answer], other: list[Answer]) -> float:
    shared = sum(len(a.top_10 & b.top_10) for a, b in zip(first, other, strict=True))
    return shared / sum(len(each.top_10) for each in first)


def write_rate(client: memsvc.Client, namespace: str, count: int) -> int:
    """Store calls of 100 new texts, with embedding and dedup. They are then taken out again."""
    notes = [(text, "extra") for text, _ in tagged_notes(count, seed=1)]
    seconds = sum(
        timed(client.store, stores.entries(notes[at : at + stores.SESSION]), namespace=namespace)
        for at in range(0, count, stores.SESSION)
    )
    client.forget(tags="extra", namespace=namespace)
    return round(count / seconds)


def small_tenant(client: memsvc.Client) -> str:
    """How many of its memories a small namespace recalls, beside the large ones."""
    texts = [text for text, _ in tagged_notes(SMALL_TENANT, seed=2)]
    client.store(texts, namespace="small")
    return f"{len(list(client.recall(questions(1)[0], namespace='small')))} of {SMALL_TENANT}"


def quality(client: memsvc.Client, conversations: list[datasets.Collection]) -> float:
    for each in conversations:
        for session, entries in each.sessions.items():
            client.store(entries, session_id=session, namespace=each.namespace)
    return float(retrieval.found(client, conversations, TOP_10).mean())


def servers(
    backend: str, home: Path, sizes: list[int], fill: Fill
) -> Iterator[tuple[str, memsvc.Client]]:
    """Each way to run the backend: its name, and a client of a server that is ready."""
    with ExitStack() as stack:
        if backend == "postgres":
            if not (saved := home / "-".join(map(str, ["postgres", *sizes]))).exists():
                build_postgres(saved, fill)
            store = stack.enter_context(Postgres(saved=saved)).url()
            with served(store, index_memory_mb=1) as (engine, client):
                yield "postgres, cold", client
                assert not engine.gauges()["index_namespaces"]
        elif backend == "redis":
            store = stack.enter_context(Redis("--save", "")).url()
        else:
            folder = stack.enter_context(tempfile.TemporaryDirectory())
            files = {"lmdb": folder, "memory": "memory://", "sqlite": f"sqlite:///{folder}/db"}
            store = files[backend]
        engine, client = stack.enter_context(served(store))
        if backend != "postgres":
            fill(engine)
        for size in sizes:
            seconds = timed(await_index, engine, str(size), size)
            megabytes = engine.gauges()["index_bytes"] / 2**20
            print(f"{backend}: indexed {size:,} in {seconds:.1f} s; {megabytes:.0f} MB in all")
        yield "postgres, hot" if backend == "postgres" else backend, client
        assert engine.gauges()["index_memories"] >= sum(sizes)


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("locomo", type=Path, nargs="?", help="locomo10.json, to measure quality")
    parser.add_argument("--dir", type=Path, help="keeps the stores for the next run")
    parser.add_argument("--only", nargs="+", choices=BACKENDS, default=["postgres"])
    parser.add_argument("--sizes", type=int, nargs="+", default=[10_000, 100_000])
    parser.add_argument("--rounds", type=int, default=150, help="recalls at each size")
    parser.add_argument("--writes", type=int, default=0, help="texts stored at each size")
    args = parser.parse_args()
    sizes, results, qualities, first = sorted(args.sizes), [], {}, None
    with tempfile.TemporaryDirectory() as scratch:
        (home := args.dir or Path(scratch)).mkdir(parents=True, exist_ok=True)
        rows = cache(lambda: make_rows(home, sizes))

        def fill(engine: Engine) -> None:
            for size in sizes:
                load(engine, str(size), rows()[:size])

        for backend in args.only:
            for name, client in servers(backend, home, sizes, fill):
                answers = ask(client, sizes, args.rounds)
                first = first or answers
                for size in sizes:
                    times = latencies(answers[size])
                    growth = times[0] / latencies(answers[sizes[0]])[0]
                    rate = [write_rate(client, str(size), args.writes)] if args.writes else []
                    same = agreement(first[size], answers[size])
                    results.append([name, size, *times, growth, *rate, same])
                if args.locomo and backend not in qualities:
                    found = quality(client, datasets.locomo(args.locomo))
                    qualities[backend] = [backend, small_tenant(client), found]
    header = ["Backend", "Memories", "p50 ms", "p95 ms", "p99 ms", f"p50 ÷ at {sizes[0]:,}"]
    table(header + ["Writes/s"] * bool(args.writes) + ["Same top 10"], results)
    if qualities:
        table(["Backend", "Small tenant", "LoCoMo top 10"], qualities.values())
    print(
        f"Targets: p95 at 10,000 at most {TARGET_P95_MS} ms; "
        f"p50 at 100,000 at most {TARGET_GROWTH} times that at 10,000."
    )


if __name__ == "__main__":
    main()
