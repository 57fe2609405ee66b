"""What a recall finds with `also_read`, against one of the namespace that has the answer."""

from dataclasses import replace

from bench import retrieval
from bench.harness import table
from testkit import datasets
from testkit.datasets import Collection


def main() -> None:
    arguments = retrieval.parser(__doc__).parse_args()
    notes = datasets.agent_notes()
    sessions = list(notes.sessions.items())
    halves = [Collection(f"half-{at}", dict(sessions[at::2]), notes.questions) for at in (0, 1)]
    history = datasets.history_collection(datasets.UNSEEN_HISTORIES[0])
    # Each case: the namespace with all the answers, and the two that are read together.
    cases = {
        "notes, in two halves": (notes, *halves),
        "notes, beside a history": (notes, notes, history),
        "a history, beside notes": (history, history, notes),
    }
    if arguments.locomo:
        chat = datasets.locomo(arguments.locomo)[0]
        cases["notes, beside a chat"] = notes, notes, chat
        cases["a chat, beside notes"] = chat, chat, notes
    cuts, rows = ["first", "top 10", "500 tokens", "2,000 tokens"], []
    collections = [each for case in cases.values() for each in case]
    with retrieval.served(arguments.store, collections) as (client, _):
        for name, (whole, one, other) in cases.items():
            alone = retrieval.found(client, [whole], cuts).mean(axis=0)
            asked = replace(other, questions=whole.questions)
            joint = retrieval.found(client, [asked], cuts, also_read=[one.namespace]).mean(axis=0)
            rows.append([name, *(f"{a:.3f} ({b:.3f})" for a, b in zip(joint, alone, strict=True))])
    table(["With also_read (and alone)", *cuts], rows)


if __name__ == "__main__":
    main()
