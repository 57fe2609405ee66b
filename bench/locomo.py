"""The share of the evidence for LoCoMo's questions that recall finds, through gRPC.

One namespace a conversation, one memory a turn, default settings, questions of categories 1 to 4.
The data is `locomo10.json` of github.com/snap-research/locomo (Maharana et al., ACL 2024).
"""

from functools import partial
from pathlib import Path

import numpy as np

from bench import retrieval
from bench.harness import table
from bench.retrieval import CUTS, found
from testkit import datasets
from testkit.datasets import CATEGORIES

# Where a change shows most. The large budget would double the time of the run.
SMALL_CUTS = {name: CUTS[name] for name in ("top 10", "500 tokens")}


def main() -> None:
    parser = retrieval.parser(__doc__)
    parser.add_argument("data", type=Path, help="the path of locomo10.json")
    parser.add_argument("--quick", action="store_true", help="skip the signals and recency")
    arguments = parser.parse_args()
    conversations = datasets.locomo(arguments.data)
    categories = np.array([q.category for each in conversations for q in each.questions])
    print(f"{len(conversations)} conversations, {len(categories):,} questions\n")

    with retrieval.served(arguments.store, conversations) as (client, _):
        scores = {}
        for name, ranker in retrieval.rankers().items():
            with ranker:
                scores[name] = found(client, conversations)
        table(["Ranking", *CUTS], ([name, *rows.mean(axis=0)] for name, rows in scores.items()))
        table(
            ["Category", "Questions", *(f"{name}, top 10" for name in scores), *list(CUTS)[1:]],
            (
                [name, int(chosen.sum())]
                + [rows[chosen, 0].mean() for rows in scores.values()]
                + list(scores["memsvc"][chosen, 1:].mean(axis=0))
                for name in CATEGORIES.values()
                if (chosen := categories == name).any()
            ),
        )
        if arguments.quick:
            return

        rows = []
        changed = partial(found, client, cuts=SMALL_CUTS)
        for name, ablation in retrieval.ablations().items():
            with ablation:
                rows.append([name, *changed(conversations).mean(axis=0)])
        rows.append(["recency 0.3", *changed(conversations, recency_weight=0.3).mean(axis=0)])
        # Seen from today all turns are old. Recency bites hardest just after the last session.
        soon = [changed([each], recency_weight=0.3, as_of=_end(each)) for each in conversations]
        rows.append(["recency 0.3, as of the last session", *np.vstack(soon).mean(axis=0)])
        table(["Change", *SMALL_CUTS], rows)


def _end(conversation: datasets.Collection) -> object:
    return max(entries[0]["occurred_at"] for entries in conversation.sessions.values())


if __name__ == "__main__":
    main()
