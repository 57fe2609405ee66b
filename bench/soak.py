"""A server's memory over 10,000 small namespaces, and then under mixed load for ten minutes.

It needs Linux. Each small namespace has two memories. The load stores, forgets and recalls in a
namespace of 3,000, and recalls from the small ones at random. "Process" is the server's anonymous
resident memory. "Indexes" is its own estimate, `memsvc_index_bytes`, to which the cap applies.
"""

import random
import tempfile
import time
from collections import deque
from itertools import cycle

import memsvc
from bench.harness import command_line, metrics, own_memory, settle, table
from testkit.corpus import notes, questions
from testkit.server import Server, serve

CAP_MB = 64
KEPT = 3000  # memories that the busy namespace holds at any time


def index_mb(server: Server) -> float:
    return metrics(server)["memsvc_index_bytes"] / 2**20


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("--namespaces", type=int, default=10_000)
    parser.add_argument("--minutes", type=int, default=10)
    args = parser.parse_args()
    texts, asked, rng = cycle(notes(100_000)), cycle(questions(50_000)), random.Random(0)
    with (
        tempfile.TemporaryDirectory() as store,
        serve(store, env={"MEMSVC_INDEX_MEMORY_MB": str(CAP_MB)}) as server,
        memsvc.connect(server.grpc) as client,
    ):
        settle(client)
        rows = [("at the start", own_memory(server) / 2**20, index_mb(server))]
        for number in range(args.namespaces):
            client.store([next(texts), next(texts)], namespace=f"tenant/{number}")
        rows.append(
            (f"{args.namespaces:,} namespaces", own_memory(server) / 2**20, index_mb(server))
        )

        ids, calls = deque[str](), 0
        for minute in range(1, args.minutes + 1):
            end = time.monotonic() + 60
            while time.monotonic() < end:
                ids.extend(r.id for r in client.store([next(texts) for _ in range(20)]).results)
                if len(ids) > KEPT:
                    client.forget([ids.popleft() for _ in range(20)])
                    calls += 1
                client.store(next(texts), key="changing")
                for _ in range(5):
                    list(client.recall(next(asked)))
                tenant = f"tenant/{rng.randrange(args.namespaces)}"
                list(client.recall(next(asked), namespace=tenant))
                calls += 8
            rows.append((f"minute {minute}", own_memory(server) / 2**20, index_mb(server)))
    table(["After", "process, MB", f"indexes, MB (cap {CAP_MB})"], rows)
    print(f"{calls:,} calls")


if __name__ == "__main__":
    main()
