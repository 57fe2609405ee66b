"""Recall's latency through gRPC while the background works off the review queue.

The histories are stored in one batch, which queues them. One client then asks without a pause.
"""

import tempfile
import time

import memsvc
from bench import stores
from bench.decay_latency import WARM_UP_SECONDS, after, ask, report
from bench.harness import command_line, settle
from testkit.corpus import questions, tagged_notes
from testkit.datasets import TUNED_HISTORIES, history
from testkit.server import serve


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("--memories", type=int, default=2000)
    parser.add_argument("--seconds", type=float, default=20, help="of each measurement")
    arguments = parser.parse_args()
    queries = iter(questions(200_000))
    notes = [note["text"] for name in TUNED_HISTORIES for note in history(name).notes]
    with tempfile.TemporaryDirectory() as store:
        with memsvc.open(store, entailment="off") as client:
            stores.write(client, tagged_notes(arguments.memories))
        with (
            serve(store, env={"MEMSVC_CACHE_MB": "0"}) as server,
            memsvc.connect(server.grpc) as client,
        ):
            settle(client)
            ask(client, queries, after(WARM_UP_SECONDS))
            idle = ask(client, queries, after(arguments.seconds))
            client.store(notes, namespace="queued")
            time.sleep(WARM_UP_SECONDS)  # the review waits for writes to pause
            queued = client.stats(namespace="queued").review_queue
            busy = ask(client, queries, after(arguments.seconds))
            left = client.stats(namespace="queued").review_queue

    report(idle, busy, "during the review")
    print(f"The queue went from {queued:,} to {left:,} in {arguments.seconds:.0f} s.")


if __name__ == "__main__":
    main()
