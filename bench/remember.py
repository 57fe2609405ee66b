"""Conversations through Remember, beside the same conversations as one memory a turn.

A turn counts as found if a memory holds its words, or is one of the pieces that it was split into.
"""

from collections.abc import Sequence

import numpy as np

from bench import retrieval, sets
from bench.harness import table
from memsvc.capture.turns import PIECE
from memsvc.client import Client
from testkit.datasets import Collection

CAPTURED = "/captured"
CUTS = ("top 10", "500 tokens", "2,000 tokens")


def main() -> None:
    arguments = retrieval.parser(__doc__).parse_args()
    splits = sets.splits(arguments)
    chats = {
        name: [*splits[name].fitted, *splits[name].held_out]
        for name in ("LoCoMo", "REALTALK")
        if name in splits
    }
    rows = []
    with retrieval.served(arguments.store, [c for each in chats.values() for c in each]) as served:
        client, _ = served
        for name, collections in chats.items():
            for each in collections:
                _remember(client, each)
            for way, suffix in {"one memory a turn": "", "Remember": CAPTURED}.items():
                held = sum(
                    client.stats(namespace=c.namespace + suffix).total_memories for c in collections
                )
                rows.append([name, way, held, *_found(client, collections, suffix)])
    table(["Set", "Written as", "Memories", *CUTS], rows)


def _remember(client: Client, chat: Collection) -> None:
    for session, entries in chat.sessions.items():
        messages = [
            {
                "role": "user",
                "name": each["source"],
                "content": each["text"].removeprefix(f"{each['source']}: "),
                "occurred_at": each["occurred_at"],
            }
            for each in entries
        ]
        client.remember(messages, session_id=session, namespace=chat.namespace + CAPTURED)


def _found(client: Client, chats: Sequence[Collection], suffix: str) -> np.ndarray:
    rows = []
    for chat in chats:
        options = {"namespace": chat.namespace + suffix, "recency_weight": 0}
        for question in chat.questions:
            rows.append([])
            for cut in map(retrieval.CUTS.get, CUTS):
                texts = [each.text for each in client.recall(question.text, **cut, **options)]
                rows[-1].append(np.mean([_holds(texts, turn) for turn in question.evidence]))
    return np.mean(rows, axis=0)


def _holds(texts: Sequence[str], turn: str) -> bool:
    speaker = turn.partition(": ")[0] + ": "
    pieces = (text.removeprefix(speaker) for text in texts if text.startswith(speaker))
    is_split = len(turn) > PIECE
    return any(turn.strip() in text for text in texts) or (
        is_split and any(piece in turn and len(piece) > PIECE // 8 for piece in pieces)
    )


if __name__ == "__main__":
    main()
