"""memsvc beside other memory systems, on the same texts and questions: quality, then speed.

Run `make bench`, which installs each rival into an environment of its own.

That needs `micromamba`, which brings spaCy's English model for Mem0, and as `RIVALS_PYTHON` a
Python whose SQLite loads extensions, such as Debian's.

Each system is timed inside its own process, and has memsvc's quantized ONNX file of MiniLM. None
has an LLM, the network or telemetry. `bench/systems.py` says how each is set up.

Quality is the share of a question's evidence among the top ten. A rival that returns a piece of a
text gets credit for all of it. memsvc's conflict rules were tuned on the set of changed facts.

Speed is that of a search of ten, then of a single write. The systems take turns of five calls in a
shuffled order, after ten to warm up. memsvc's store is filled without the entailment model, and
the timed calls have default settings.
"""

import json
import random
import shutil
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from statistics import mean, median

from bench import paths, sets, stores, systems, texts
from bench.harness import command_line, percentile, table
from bench.systems import TOP, Entry, System
from bench.texts import Texts
from bench.worker import CHECKOUT, Worker
from memsvc.config import Settings
from memsvc.models.download import model_folder, weights_file
from memsvc.v1.memory_pb2 import Memory
from testkit import datasets
from testkit.datasets import Collection

OURS, BASELINE = "memsvc", "plain cosine"
QUEUED = "memsvc, entailment_seconds=0"  # only its writes are timed
SYSTEMS: dict[str, type[System]] = {
    OURS: systems.Memsvc,
    QUEUED: systems.MemsvcQueued,
    BASELINE: systems.Cosine,
    "mem0": systems.Mem0,
    "mcp-memory-service": systems.McpMemoryService,
    "mempalace": systems.MemPalace,
}
CHANGES = "changed facts"
MEASURES = [("LoCoMo", TOP), ("REALTALK", TOP), (CHANGES, TOP), (CHANGES, 1)]
WARM_UP, TURN = 10, 5
SEARCH, WRITE = "search", "write"


def _started(name: str, folder: Path) -> closing[Worker]:
    kind, model = SYSTEMS[name], model_folder(Settings().embedder)
    python = Path(sys.executable)
    if issubclass(kind, systems.Rival):
        python = CHECKOUT / f".tools/rivals-{name}/bin/python"
    return closing(
        Worker(kind, folder, weights_file(model), model / "tokenizer.json", python=python)
    )


def _label(name: str, mode: str) -> str:
    return f"{name}, {mode}" if mode else name


def labelled_sets(data: Path) -> dict[str, list[Collection]]:
    return {
        "LoCoMo": sets.split(datasets.locomo(data / "locomo.json")).held_out,
        "REALTALK": sets.split(datasets.stores(data / "realtalk.jsonl")).held_out,
        CHANGES: datasets.stores(data / "fact-consolidation.jsonl"),
    }


def _fill_sets(folder: Path, name: str, labelled: dict[str, list[Collection]]) -> None:
    with _started(name, folder) as worker:
        for title, collections in labelled.items():
            for each in collections:
                for session, entries in each.sessions.items():
                    worker.call("fill", each.namespace, session, entries)
                if title == CHANGES:
                    worker.call("review", each.namespace)


def quality(home: Path, name: str, labelled: dict[str, list[Collection]]) -> Iterator[list[object]]:
    """A row for each of the system's ways to search."""
    with _started(
        name, stores.kept(home / f"{name}-quality", _fill_sets, name, labelled)
    ) as worker:
        for mode in SYSTEMS[name].MODES:
            credits = defaultdict(list)
            for title, collections in labelled.items():
                for each in collections:
                    for question in each.questions:
                        found = worker.call(SEARCH, each.namespace, question.text, mode).result
                        if issubclass(SYSTEMS[name], systems.Rival):
                            found = [_whole(text, each.sessions.values()) for text in found]
                        for cut in (TOP, 1):
                            best = [Memory(text=text) for text in found[:cut]]
                            credits[title, cut].append(sets.credit(question, best))
            yield [_label(name, mode), *(mean(credits[each]) for each in MEASURES)]


def _whole(found: str, sessions: Iterable[list[Entry]]) -> str:
    """The stored text that a result is from, since a rival may trim or split what it stores."""
    holders = (each["text"] for entries in sessions for each in entries if found in each["text"])
    return min(holders, key=len, default=found)


def _fill_texts(folder: Path, name: str, given: Texts, size: int) -> None:
    with _started(name, folder) as worker:
        for session, entries in enumerate(given.first(size)):
            worker.call("fill", stores.NAMESPACE, str(session), entries)


def _filled(home: Path, name: str, given: Texts, size: int) -> Path:
    if name in (OURS, QUEUED):
        return paths.store(home, given, size)
    return stores.kept(home / f"{name}-{given.name}-{size}", _fill_texts, name, given, size)


def speed(folders: dict[str, Path], given: Texts, rounds: int) -> dict[str, dict[str, list[float]]]:
    """Milliseconds, by call and system. It works on copies of the stores."""
    if WARM_UP + rounds > min(len(given.questions), len(given.notes)):
        raise SystemExit("there are too few texts; give fewer --rounds")
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        searches, writes = {}, {}
        questions, notes = given.questions[: WARM_UP + rounds], given.notes[: WARM_UP + rounds]
        for name, folder in folders.items():
            for mode in SYSTEMS[name].MODES:  # a process each, so that no cache knows the query
                copy = shutil.copytree(folder, scratch / _label(name, mode))
                worker = stack.enter_context(_started(name, copy))
                if name != QUEUED:
                    searches[_label(name, mode)] = worker, [(each, mode) for each in questions]
            if name != BASELINE:  # which has no durable write
                writes[name] = worker, [("new", each) for each in notes]
        return {SEARCH: _in_turns(SEARCH, searches), WRITE: _in_turns(WRITE, writes)}


def _in_turns(
    method: str, calls: dict[str, tuple[Worker, Sequence[tuple[str, str]]]]
) -> dict[str, list[float]]:
    times, rng = {name: list[float]() for name in calls}, random.Random(0)
    count = max((len(inputs) for _, inputs in calls.values()), default=0)
    for start in range(0, count, TURN):
        for name in rng.sample(list(calls), len(calls)):
            worker, inputs = calls[name]
            for args in inputs[start : start + TURN]:
                milliseconds, found = worker.call(method, stores.NAMESPACE, *args)
                if method == SEARCH and not found:
                    print(f"{name} found nothing for a question.")
                times[name].append(milliseconds)
    return {name: each[WARM_UP:] for name, each in times.items()}


def main() -> None:
    parser = command_line(__doc__)
    texts.add_options(parser)
    parts, others = ["quality", "speed"], [name for name in SYSTEMS if name not in (OURS, QUEUED)]
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--against", nargs="*", choices=others, default=others)
    parser.add_argument("--rounds", type=int, default=100, help="calls for each figure")
    parser.add_argument("--save", type=Path, help="a JSON file for `bench.chart`")
    args = parser.parse_args()
    names = [OURS, *args.against]
    with tempfile.TemporaryDirectory() as scratch:
        home = args.dir or Path(scratch)
        if "quality" in args.only and not args.data:
            print("Quality is left out, since it needs the public sets of --data.\n")
        elif "quality" in args.only:
            labelled = labelled_sets(args.data)
            asked = {name: sum(len(c.questions) for c in each) for name, each in labelled.items()}
            table(
                ["Evidence found", *(f"{name} ({asked[name]}), top {n}" for name, n in MEASURES)],
                [row for name in names for row in quality(home, name, labelled)],
            )
        if "speed" in args.only:
            given = texts.load(args.data, args.size)
            folders = {name: _filled(home, name, given, args.size) for name in [*names, QUEUED]}
            _report(speed(folders, given, args.rounds), args.size, args.save)


def _report(times: dict[str, dict[str, list[float]]], size: int, save: Path | None) -> None:
    medians = {call: {n: median(t) for n, t in each.items()} for call, each in times.items()}
    for call, by_system in times.items():
        p50 = medians[call]
        table(
            [f"A {call} among {size:,}, ms", "p50", "mean", "p95", f"p50 ÷ {OURS}"],
            (
                [name, p50[name], mean(each), percentile(each, 95), p50[name] / p50[OURS]]
                for name, each in by_system.items()
            ),
        )
    if save:
        save.write_text(json.dumps({"size": size, **medians}))


if __name__ == "__main__":
    main()
