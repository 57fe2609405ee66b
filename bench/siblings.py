"""True facts of one shape and other subjects: whether each is still found, briefed and current.

    python -m bench.siblings [SET ...] [--release FOLDER]

A set is stored in one namespace, in a shuffled order and over half a year.
"""

import argparse
import random
from pathlib import Path

from bench.contenders import DAYS, Contender, contenders, share
from bench.harness import table
from testkit.datasets import SIBLING_SETS, rows


def score(name: str, contender: Contender) -> list[str]:
    facts = rows(name)
    random.Random(0).shuffle(facts)
    notes = [{**fact, "day": place * DAYS // len(facts)} for place, fact in enumerate(facts)]
    run = contender(name, notes)
    briefing = "\n".join(run.brief())
    briefed = sum(fact["text"] in briefing for fact in facts)
    first = outdated = 0
    for fact in facts:
        hits = run.ask(fact["question"])
        first += any(fact["text"] in hit.text for hit in hits[:1])
        outdated += any(hit.is_outdated and fact["text"] in hit.text for hit in hits)
    merged = len(facts) - len(set(run.homes))
    return [share(count, len(facts)) for count in (first, briefed, outdated, merged)]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("sets", nargs="*", default=SIBLING_SETS, help="in testkit/data")
    parser.add_argument("--release", type=Path, help="another checkout of memsvc")
    arguments = parser.parse_args()
    lines = [
        [name, judge, *score(name, contender)]
        for judge, contender in contenders(arguments.release)
        for name in arguments.sets
    ]
    table(["Set", "Judge", "First", "Briefed", "Called outdated", "Merged"], lines)


if __name__ == "__main__":
    main()
