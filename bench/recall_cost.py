"""What a briefing, a long prompt and long memories cost, each beside an ordinary recall.

All go through gRPC on LMDB with the cache off, and take turns.
"""

import argparse
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path

import memsvc
from bench import stores
from bench.harness import percentile, table, timed
from testkit.corpus import notes, questions
from testkit.datasets import SYSTEM_PROMPT
from testkit.server import serve

KIB = 1024
REAL = 2000  # memories, from which the others are derived


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=100_000, help="memories to brief on")
    parser.add_argument("--rounds", type=int, default=60)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        real, folder = Path(scratch, "real"), Path(scratch, "derived")
        stores.store_through_grpc(real, REAL)
        stores.load_directly(folder, arguments.size, real)
        with (
            serve(str(folder), env={"MEMSVC_CACHE_MB": "0", "MEMSVC_ENTAILMENT": "off"}) as server,
            memsvc.connect(server.grpc) as client,
        ):
            sample = list(notes(200))
            client.store([{"text": text, "key": f"key.{n}"} for n, text in enumerate(sample[20:])])
            client.store(sample[:20], pinned=True)
            for size in (20, 100):
                text = " ".join(notes(4 * 10 * size))
                pieces = [text[n * size * KIB :][: size * KIB] for n in range(4)]
                client.store(pieces, namespace=f"{size}", keep_separate=True)
            calls: dict[str, Callable[[str], Iterable[object]]] = {
                "recall": client.recall,
                "brief": lambda _: client.brief(),
                "recall after 2,000 characters": lambda q: client.recall(f"{SYSTEM_PROMPT}{q}"),
                "recall of four notes of 20 KiB": lambda q: client.recall(
                    q, namespace="20", max_tokens=500
                ),
                "recall of four notes of 100 KiB": lambda q: client.recall(
                    q, namespace="100", max_tokens=500
                ),
            }
            times: dict[str, list[float]] = {name: [] for name in calls}
            for question in questions(arguments.rounds):
                for name, call in calls.items():
                    times[name].append(1000 * timed(lambda c=call, q=question: list(c(q))))
    p50 = {name: percentile(each, 50) for name, each in times.items()}
    rows = ([name, each, each / p50["recall"]] for name, each in p50.items())
    table([f"At {arguments.size:,}", "p50, ms", "÷ recall"], rows)


if __name__ == "__main__":
    main()
