"""Kills memsvc at random moments, and counts what was lost. `testkit/faults.py` has the method."""

import sys

from bench.harness import command_line, table
from testkit.faults import FAULTS, run


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--memories", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    results = run(arguments.kills, arguments.memories, arguments.seed)
    table(
        ["During", "Kills", "Acknowledged calls", "Lost", "Returned", "Torn", "Not in the index"],
        (
            [kind, *(counts[name] for name in ("kills", "calls", *FAULTS))]
            for kind, counts in results.items()
        ),
    )
    sys.exit(any(counts[fault] for counts in results.values() for fault in FAULTS))


if __name__ == "__main__":
    main()
