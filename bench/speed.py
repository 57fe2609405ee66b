"""Speed and size of a server, from 10,000 to a million memories. It needs Linux and `go`.

The texts are generated notes of about 35 tokens, and a recall has a budget of 2,000. The smaller
stores are written through gRPC. The million are loaded directly, each made from the words, vectors
and token bits of two real ones. No query is asked twice, and the cache is off except in the row
"cache on" and in the part "size".

latency  Sizes and filters take turns of ten queries in a shuffled order, after 30 to warm up. The
         wide filter is a tag of every memory, and the narrow one a tag of one in a hundred.
profile  A recall's time by stage, from the server's metrics.
ivf      The approximate search beside an exact one, on 100 queries.
load     Recall's p99 while another client stores new notes, in calls of 100.
workers  Throughput from a load generator in Go, whose clients have a connection each. A ratio is
         the median of five interleaved rounds.
size     Anonymous resident memory after 200 recalls, less that of an empty store; the disk used;
         and the median of three restarts.
writes   The rate of writes in calls of 100, beside embedding alone.
"""

import random
import shutil
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

import numpy as np

import memsvc
from bench import stores, workers
from bench.harness import command_line, metrics, own_memory, percentile, settle, table, timed
from memsvc.config import Settings
from memsvc.engine import Engine
from memsvc.index.search import Probe, Scope
from memsvc.models.embedder import load_embedder
from memsvc.v1.memory_pb2 import ListRequest
from testkit.corpus import questions, tagged_notes
from testkit.server import Server, serve

WARM_UP = 30
TOP = 50
QUERIES = iter(questions(100_000))
Row = tuple[str, float]  # a measure and its figure
Ask = Callable[[str], Iterable[object]]


@contextmanager
def served(store: Path, cache: bool = False) -> Iterator[tuple[Server, memsvc.Client]]:
    env = {} if cache else {"MEMSVC_CACHE_MB": "0"}
    with serve(store, env=env) as server, memsvc.connect(server.grpc) as client:
        yield server, client


def recall_times(ask: Ask) -> tuple[float, float]:
    """Milliseconds to the first result and to the last."""
    query, start = next(QUERIES), time.perf_counter()
    results = iter(ask(query))
    next(results)
    first = time.perf_counter()
    for _ in results:
        pass
    return (first - start) * 1000, (time.perf_counter() - start) * 1000


def latency(folders: dict[int, Path], rounds: int) -> list[Row]:
    small, *larger = folders
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        # A store of its own, so that it does not pay for the references that another writes down.
        copy = shutil.copytree(folders[small], scratch / "cached")
        clients = {size: stack.enter_context(served(each))[1] for size, each in folders.items()}
        cached = stack.enter_context(served(copy, cache=True))[1]
        for client in [*clients.values(), cached]:
            settle(client)
        contenders = {
            "memsvc": clients[small].recall,
            "memsvc, cache on": cached.recall,
            "memsvc, wide filter": partial(clients[small].recall, tags=stores.WIDE),
            "memsvc, narrow filter": partial(clients[small].recall, tags=stores.NARROW),
            **{f"memsvc at {size:,}": clients[size].recall for size in larger},
        }
        times = _interleaved(contenders, rounds)

    first = {name: percentile((f for f, _ in each), 50) for name, each in times.items()}
    p50, p99 = (
        {name: percentile((whole for _, whole in each), rank) for name, each in times.items()}
        for rank in (50, 99)
    )
    table(
        [f"At {small:,}, in ms", "first p50", "whole p50", "whole p99"],
        [(name, first[name], p50[name], p99[name]) for name in times],
    )
    ours = p50["memsvc"]
    return [
        ("wide filter ÷ none", p50["memsvc, wide filter"] / ours),
        ("narrow filter ÷ none", p50["memsvc, narrow filter"] / ours),
        *((f"{size:,} ÷ {small:,}", p50[f"memsvc at {size:,}"] / ours) for size in larger),
    ]


def _interleaved(
    contenders: dict[str, Ask], rounds: int, turn: int = 10
) -> dict[str, list[tuple[float, float]]]:
    """Short turns in a shuffled order, so that the machine's moods fall on all alike."""
    times: dict[str, list[tuple[float, float]]] = {name: [] for name in contenders}
    rng = random.Random(0)
    for _ in range((WARM_UP + rounds) // turn):
        for name in rng.sample(list(contenders), len(contenders)):
            times[name] += [recall_times(contenders[name]) for _ in range(turn)]
    return {name: each[WARM_UP:] for name, each in times.items()}


def profile(folders: dict[int, Path], rounds: int) -> list[Row]:
    """Where a recall's time goes, by the server's own metrics; and a page of the inspector."""
    stages, rows = ["embed", "search", "rescore", "pack"], []
    series = [f'memsvc_stage_seconds_sum{{rpc="Recall",stage="{each}"}}' for each in stages]
    series.append('memsvc_call_seconds_sum{rpc="Recall"}')
    for count, folder in folders.items():
        with served(folder) as (server, client):
            settle(client)
            for _ in range(WARM_UP):
                recall_times(client.recall)
            before = metrics(server)
            whole = sum(recall_times(client.recall)[1] for _ in range(rounds)) / rounds
            after = metrics(server)
            page = ListRequest(tags=[stores.WIDE], page_size=50, newest_first=True)
            listing = np.median([timed(partial(client.call, "List", page)) for _ in range(20)])
        *spent, served_in = ((after[each] - before[each]) * 1000 / rounds for each in series)
        rows.append([count, *spent, served_in - sum(spent), whole, float(listing) * 1000])
    table(["Mean ms at", *stages, "the rest of the call", "at the client", "List of 50"], rows)
    return []


def ivf(folders: dict[int, Path]) -> list[Row]:
    rows = []
    for size, folder in list(folders.items())[1:]:
        with Engine(Settings(store=str(folder))) as engine:
            embed = engine.core.embedder.embed_query
            queries = np.concatenate([embed(next(QUERIES)).vectors for _ in range(100)])
            pages = [(ids, queries @ page.T) for ids, page in stores.stored_vectors(engine)]
            ids = np.concatenate([ids for ids, _ in pages])
            cosines = np.concatenate([part for _, part in pages], axis=1)
            view = engine.core.view(stores.NAMESPACE)
            shares = []
            for query, row in zip(queries, cosines, strict=True):
                exact = ids[np.argpartition(-row, TOP)[:TOP]]
                found = view.search.pool(Probe(query, [], TOP), Scope(view.now)).ids
                shares.append(np.isin(exact, found).mean())
            name = f"share of the exact top 50 at {size:,} ({view.search.kind})"
            rows.append((name, float(np.mean(shares))))
    return rows


def load(folder: Path, rounds: int) -> list[Row]:
    """Recall while another client imports."""
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        server, client = stack.enter_context(served(shutil.copytree(folder, Path(scratch, "s"))))
        writer = stack.enter_context(memsvc.connect(server.grpc))
        pool = stack.enter_context(ThreadPoolExecutor(1))
        settle(client)
        idle = [recall_times(client.recall)[1] for _ in range(WARM_UP + rounds)][WARM_UP:]
        importing = pool.submit(stores.write, writer, tagged_notes(5 * rounds, seed=1))
        busy = []
        while not importing.done():
            busy.append(recall_times(client.recall)[1])
        importing.result()
    return [("p99 during an import ÷ idle", percentile(busy, 99) / percentile(idle, 99))]


def writes(folders: dict[int, Path], count: int) -> list[Row]:
    embedder, small, large = load_embedder(Settings().embedder), min(folders), max(folders)
    spent = dict.fromkeys(["embedding alone", small, large], 0.0)
    with ExitStack() as stack:
        clients = {size: stack.enter_context(served(folders[size]))[1] for size in {small, large}}
        for client in clients.values():
            settle(client)
            stack.callback(client.forget, tags="extra")  # leaves the stores as they were
        notes = [(text, "extra") for text, _ in tagged_notes(count, seed=2)]
        for start in range(0, count, 500):
            part = notes[start : start + 500]
            spent["embedding alone"] += timed(partial(embedder.embed, [t for t, _ in part]))
            for size, client in clients.items():
                spent[size] += timed(partial(stores.write, client, part))
    embedder.close()
    table(["Writes", "texts a second"], [(name, count / time) for name, time in spent.items()])
    return [
        ("write rate ÷ embedding alone", spent["embedding alone"] / spent[small]),
        (f"write rate at {large:,} ÷ at {small:,}", spent[small] / spent[large]),
    ]


def size(folders: dict[int, Path]) -> list[Row]:
    """Memory, disk and the time from starting a server to its first answer."""
    count, folder = list(folders.items())[-1]
    restarts: dict[Path, list[float]] = {}
    memory = {}
    with tempfile.TemporaryDirectory() as empty:
        for store in [Path(empty), folder] * 3:
            start = time.perf_counter()
            with served(store, cache=True) as (server, client):
                list(client.recall(next(QUERIES)))
                restarts.setdefault(store, []).append(time.perf_counter() - start)
                settle(client)
                for _ in range(200):
                    list(client.recall(next(QUERIES)))
                memory[store] = own_memory(server)
    (idle, full), (quick, slow) = memory.values(), map(np.median, restarts.values())
    print(f"Restart to first recall: {quick:.2f} s empty, {slow:.2f} s at {count:,}\n")
    return [
        (f"KB of memory a memory at {count:,}", (full - idle) / count / 1000),
        *((f"KB of disk a memory at {n:,}", _kb(path) / n) for n, path in folders.items()),
        (f"restart at {count:,} ÷ empty", float(slow / quick)),
    ]


def _kb(folder: Path) -> float:
    return sum(file.stat().st_blocks * 512 for file in folder.rglob("*")) / 1000


def build(home: Path, sizes: list[int], embed_up_to: int) -> dict[int, Path]:
    """Make the stores that `home` does not hold from an earlier run."""
    folders = {count: home / str(count) for count in sizes}
    for count, folder in folders.items():
        if count <= embed_up_to:
            stores.kept(folder, stores.store_through_grpc, count)
        else:
            real = max(each for each in sizes if each <= embed_up_to)
            stores.kept(folder, stores.load_directly, count, folders[real])
    return folders


def main() -> None:
    parts = ["latency", "profile", "ivf", "load", "workers", "size", "writes"]
    parser = command_line(__doc__)
    parser.add_argument("--dir", type=Path, help="keeps the stores for the next run")
    parser.add_argument("--sizes", type=int, nargs="+", default=[10_000, 100_000, 1_000_000])
    parser.add_argument("--embed-up-to", type=int, default=100_000, help="larger ones are derived")
    parser.add_argument("--rounds", type=int, default=500, help="recalls for each figure")
    parser.add_argument("--only", nargs="*", choices=parts, default=parts)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folders = build(args.dir or Path(scratch), args.sizes, args.embed_up_to)
        runs = {
            "latency": lambda: latency(folders, args.rounds),
            "profile": lambda: profile(folders, args.rounds // 2),
            "ivf": lambda: ivf(folders),
            "load": lambda: load(folders[args.sizes[0]], args.rounds),
            "workers": lambda: workers.throughput(folders[args.sizes[0]], QUERIES),
            "size": lambda: size(folders),
            "writes": lambda: writes(folders, 4 * args.rounds),
        }
        table(["Measure", "Figure"], [row for part in args.only for row in runs[part]()])


if __name__ == "__main__":
    main()
