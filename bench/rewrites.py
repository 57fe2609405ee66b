"""Freely worded pairs: how many repeats fold, and whether a wrong merge costs a fact.

    python -m bench.rewrites [SET ...] [--release FOLDER]

Each pair is stored in an empty namespace, and its first text is then the query. A `same` pair is
folded if one memory comes back. A `differs` pair is merged if the store holds one memory, and has
lost a fact unless the reply has both texts.
"""

from collections import Counter

from bench.contenders import DAYS, Contender, compare, share
from testkit.datasets import REWRITE_SETS, rows


def score(name: str, contender: Contender) -> list[str]:
    counts = Counter[str]()
    for number, row in enumerate(rows(name)):
        pair = row["first"], row["second"]
        run = contender(f"{name}-{number}", [{"text": text, "day": DAYS} for text in pair])
        hits = run.ask(row["first"])
        if row["label"] == "same":
            counts.update(same=1, folded=len(hits) == 1)
        else:
            reply = "\n".join(hit.text for hit in hits)
            is_lost = not all(text in reply for text in pair)
            counts.update(differs=1, merged=len(set(run.homes)) == 1, lost=is_lost)
    return [
        share(counts["lost"], counts["differs"]),
        share(counts["merged"], counts["differs"]),
        share(counts["folded"], counts["same"]),
    ]


def main() -> None:
    compare(__doc__, REWRITE_SETS, ["Lost a fact", "`differs` merged", "`same` folded"], score)


if __name__ == "__main__":
    main()
