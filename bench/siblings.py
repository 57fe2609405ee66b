"""True facts of one shape and other subjects: whether each is still found, briefed and current.

    python -m bench.siblings [SET ...] [--release FOLDER]

A set is stored in one namespace, in a shuffled order and over half a year.
"""

import random

from bench.contenders import DAYS, Contender, compare, share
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
    compare(__doc__, SIBLING_SETS, ["First", "Briefed", "Called outdated", "Merged"], score)


if __name__ == "__main__":
    main()
