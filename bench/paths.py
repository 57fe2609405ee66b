"""The time of each feature through each interface, as a ratio to the same call embedded.

Then the ratios of the most frequent calls to what they cannot do without.

Each interface has its own processes and its own copy of the store. In a round all get the same
input, in a shuffled order. A figure is the median of the rounds' ratios to the embedded call, or
for a command its milliseconds. A slow path stops early, after three rounds at least. After a write,
the next call waits up to five seconds for background work, which is not counted.

`agents` is the code that the three Python adapters share. `hook` is a new `memsvc hook` beside a
resident process. The commands run on the store, with `--server`, and beside a resident process.
The floor of a recall is embedding the query and an exact FAISS search; that of `Remember` is
embedding its text. Chroma is embedded, with the same vectors and embedder.
"""

import importlib.util
import random
import shutil
import tempfile
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from itertools import islice, repeat
from pathlib import Path
from statistics import median
from typing import NamedTuple

import memsvc
from bench import interfaces, peers, stores, texts
from bench.harness import command_line, table
from bench.interfaces import GRAPH, LONG_NOTES, NAMESPACE, SAMPLE, SESSION, Interface
from bench.texts import Texts
from bench.worker import Worker

EMBEDDED = "embedded"
INTERFACES: dict[str, type[Interface]] = {
    EMBEDDED: interfaces.Embedded,
    "gRPC": interfaces.Grpc,
    "REST": interfaces.Rest,
    "MCP-HTTP": interfaces.McpHttp,
    "MCP-stdio": interfaces.McpStdio,
    "agents": interfaces.Agents,
    "LangGraph": interfaces.LangGraph,
    "hook": interfaces.Hook,
    "CLI": interfaces.Cli,
    "CLI-server": interfaces.CliServer,
    "CLI-resident": interfaces.CliResident,
}
KINDS = INTERFACES | {"floor": peers.Floor, "Chroma": peers.Chroma}

BATCH, SAMPLED, LONG_NOTE = 20, 100, 20 * 1024
FEWEST_ROUNDS = 3
SECONDS_A_ROUND = 0.04  # a path that has used up so much for each round sits out the rest
MORE_ROUNDS = 4  # times as many for a comparison, which has only two paths


class Feature(NamedTuple):
    method: str
    inputs: Iterator[tuple[object, ...]]
    writes: bool = False
    setup: str = ""  # a method that is called first, with the same input, and is not timed


class Call(NamedTuple):
    interface: str
    feature: str


TEN, RECALL, PROMPT = "recall of ten", "recall of 2,000 tokens", "recall with a long prompt"
FIRST, HELP, REMEMBER = "first memory", "help", "remember a long exchange"
COMPARISONS = [
    (Call(EMBEDDED, PROMPT), Call(EMBEDDED, RECALL)),
    (Call("gRPC", FIRST), Call("floor", RECALL)),
    (Call("gRPC", RECALL), Call("floor", RECALL)),
    (Call(EMBEDDED, TEN), Call("Chroma", TEN)),
    (Call("CLI-server", RECALL), Call("CLI-server", HELP)),
    (Call("CLI-resident", RECALL), Call("CLI-resident", HELP)),
    (Call(EMBEDDED, REMEMBER), Call("floor", REMEMBER)),
    (Call("gRPC", REMEMBER), Call("floor", REMEMBER)),
]


def features(given: Texts, ids: list[str]) -> dict[str, Feature]:
    """Reads come first, so that all interfaces read the same store."""
    questions, notes, each_id = zip(given.questions), iter(given.notes), iter(ids)
    short = zip(given.short_exchanges)
    return {
        HELP: Feature("help", repeat(())),
        FIRST: Feature("recall_first", questions),
        TEN: Feature("recall_ten", questions),
        RECALL: Feature("recall", questions),
        PROMPT: Feature("recall", zip(given.prompts)),
        "recall from notes of 20 KiB": Feature("recall_long", questions),
        "brief": Feature("brief", repeat(())),
        "list 50": Feature("page", repeat(())),
        "get": Feature("get", zip(each_id)),
        "stats": Feature("stats", repeat(())),
        f"export {SAMPLED}": Feature("export", repeat((SAMPLE,))),
        "export all": Feature("export", repeat((NAMESPACE,))),
        "session append": Feature("append", short, writes=True),
        "session context": Feature("view", questions),
        "forget": Feature("forget", zip(each_id), writes=True),
        "update": Feature("update", zip(each_id, notes, strict=False), writes=True),
        f"import {SAMPLED}": Feature("import_sample", repeat(()), writes=True),
        "store one": Feature("store", _batches(notes, 1), writes=True),
        f"store {BATCH}": Feature("store", _batches(notes, BATCH), writes=True),
        "remember a short exchange": Feature("remember", short, writes=True),
        REMEMBER: Feature("remember", zip(given.long_exchanges), writes=True),
        "rewind an exchange": Feature("rewind", short, writes=True, setup="before_rewind"),
        "retag, until a watch has it": Feature(
            "watch", repeat(()), writes=True, setup="before_watch"
        ),
    }


def _batches(notes: Iterator[str], size: int) -> Iterator[tuple[list[str]]]:
    while len(batch := list(islice(notes, size))) == size:
        yield (batch,)


def store(home: Path, given: Texts, size: int) -> Path:
    return stores.kept(home / f"{given.name}-{size}", _build, given, size)


def _build(folder: Path, given: Texts, size: int) -> None:
    stores.store_texts(folder, given, size)
    with stores.quickly_written(folder) as client:
        notes = texts.pieces(given.prose, LONG_NOTE)[:4]
        client.store(notes, namespace=LONG_NOTES, keep_separate=True)
        client.store([each.text for each in islice(client.list(), SAMPLED)], namespace=SAMPLE)
        client.create_session(SESSION, "sliding_window")


def _build_graph(folder: Path, plain: Path) -> None:
    with memsvc.open(plain) as source, stores.quickly_written(folder) as client:
        graph = interfaces.graph_store(client)
        for memory in source.list():
            graph.put(GRAPH, memory.id, {"text": memory.text})


class Stopwatch:
    """Times calls. Each interface has a worker and a copy of the store, from its first call on."""

    def __init__(self, stack: ExitStack, home: Path, given: Texts, size: int) -> None:
        self._stack, self._workers = stack, dict[str, Worker]()
        self._scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        self._store = store(home, given, size)
        with memsvc.open(self._store, entailment="off") as client:
            ids = [each.id for each in client.list(page_size=1000)]
        self.count = len(ids)
        self.features = features(given, random.Random(0).sample(ids, len(ids)))
        self.empty = Counter[Call]()

    def offers(self, call: Call) -> bool:
        return hasattr(KINDS[call.interface], self.features[call.feature].method)

    def _start(self, names: Iterable[str]) -> None:
        new = [name for name in dict.fromkeys(names) if name not in self._workers]
        for name in new:
            kind, folder = KINDS[name], self._store
            if kind is interfaces.LangGraph:
                folder = stores.kept(folder.with_name(f"{folder.name}-graph"), _build_graph, folder)
            copy = shutil.copytree(folder, self._scratch / name)
            worker = Worker(kind, copy)
            self._workers[name] = self._stack.enter_context(closing(worker))
        for name in new:
            method = "recall" if hasattr(KINDS[name], "recall") else "recall_ten"
            self._workers[name].call(method, "Has everything been loaded?")
            self._workers[name].call("settle", interfaces.LOADING_SECONDS)

    def race(self, calls: Sequence[Call], rounds: int) -> dict[Call, list[float]]:
        """Milliseconds by round. In a round all have the same input, and a shuffled order.

        The last call is the yardstick, which stays as long as any other does.
        """
        self._start(call.interface for call in calls)
        times = {call: list[float]() for call in calls}
        spent, rng = dict.fromkeys(calls, 0.0), random.Random(0)
        for done in range(rounds):
            running = [
                call
                for call in calls
                if done < FEWEST_ROUNDS or spent[call] < rounds * SECONDS_A_ROUND
            ]
            if not set(running) & set(calls[:-1] or calls):
                break
            running = list(dict.fromkeys([*running, calls[-1]]))
            streams = {self.features[call.feature].inputs for call in running}
            inputs = {stream: next(stream, None) for stream in streams}
            if None in inputs.values():
                raise SystemExit(f"no texts are left for {calls[0].feature}; give fewer --rounds")
            for call in rng.sample(running, len(running)):
                started = time.monotonic()
                times[call].append(self._time(call, inputs[self.features[call.feature].inputs]))
                spent[call] += time.monotonic() - started
        return times

    def _time(self, call: Call, args: tuple[object, ...] | None) -> float:
        worker, feature = self._workers[call.interface], self.features[call.feature]
        if feature.setup:
            worker.call(feature.setup, *args or ())
            worker.call("settle")
        milliseconds, result = worker.call(feature.method, *args or ())
        if not result:
            self.empty[call] += 1
        if call.feature == FIRST:
            worker.call("read_rest")
        if feature.writes or call.interface == "hook":  # which remembers each prompt
            worker.call("settle")
        return milliseconds


def _ratio(times: list[float], yardstick: list[float]) -> float:
    return median(one / other for one, other in zip(times, yardstick, strict=False))


def compare(watch: Stopwatch, call: Call, yardstick: Call, rounds: int) -> list[object]:
    ours, theirs = watch.race([call, yardstick], rounds * MORE_ROUNDS).values()
    names = (f"{each.feature}, {each.interface}" for each in (call, yardstick))
    return [*names, median(ours), median(theirs), _ratio(ours, theirs), len(ours)]


def across(watch: Stopwatch, feature: str, through: list[str], rounds: int) -> list[object]:
    yardstick, calls = Call(EMBEDDED, feature), [Call(name, feature) for name in through]
    times = watch.race([*filter(watch.offers, calls), yardstick], rounds)
    cells = [
        f"{_ratio(times[call], times[yardstick]):,.1f} ({median(times[call]):,.0f})"
        if call in times
        else ""
        for call in calls
    ]
    return [feature, f"{median(times[yardstick]):,.1f}", *cells]


def main() -> None:
    parser = command_line(__doc__)
    texts.add_options(parser)
    parser.add_argument("--rounds", type=int, default=30, help="the most calls for a figure")
    parser.add_argument("--only", nargs="+", default=[""], help="features with one of these words")
    parser.add_argument("--through", nargs="+", choices=INTERFACES, default=list(INTERFACES))
    args = parser.parse_args()
    through = [name for name in args.through if name != EMBEDDED]
    available = {*args.through, "floor"}
    if importlib.util.find_spec("chromadb"):
        available.add("Chroma")
    else:
        print("Chroma is left out, since it is not installed; `make bench-paths` has it.\n")

    with ExitStack() as stack:
        home = args.dir or Path(stack.enter_context(tempfile.TemporaryDirectory()))
        given = texts.load(args.data, args.size)
        watch, rows, comparisons = Stopwatch(stack, home, given, args.size), [], []
        for feature in watch.features:
            if any(word in feature for word in args.only):
                comparisons += [
                    compare(watch, call, yardstick, args.rounds)
                    for call, yardstick in COMPARISONS
                    if call.feature == feature
                    and {call.interface, yardstick.interface} <= available
                ]
                if feature not in (HELP, FIRST):
                    rows.append(across(watch, feature, through, args.rounds))

    print(f"At {watch.count:,} memories of {given.name} texts. Medians: ÷ embedded (ms).\n")
    table(["Feature", "embedded, ms", *through], rows)
    table(["Call", "Yardstick", "ms", "its ms", "Ratio", "Rounds"], comparisons)
    for call, count in watch.empty.items():
        print(f"Empty replies to {call.feature}, {call.interface}: {count}")


if __name__ == "__main__":
    main()
