"""The weight of each signal, by the genre of the candidates.

The weighted sum is a memory's score: one point more makes it e times as likely to hold the answer.
"""

from collections import defaultdict
from collections.abc import Mapping

from memsvc.ranking.scene import Genre, Scene
from memsvc.ranking.signals import Column

# Rounded from a softmax regression (`python -m bench.weights`).
FITTED = {
    Genre.ANY: {"speaker": 1.9, "source": 2.1, "date": 5.3, "period": 1.5, "impersonal": 1.3},
    Genre.NOTES: {"late": 6.8, "found": 3.3, "cosine": 7.8, "consensus": 5.6},
    Genre.CODE: {"contrast": 5.7, "length": 1.4},
    Genre.PEOPLE: {
        "late": 9.2,
        "found": 6.1,
        "neighbours": 8.8,
        "answer": 3.9,
        "session": 8.6,
        "echo": 0.9,
        "kind": 1.8,
    },
    Genre.ASSISTANT: {
        "found": 10.8,
        "contrast": 2.2,
        "neighbours": 5.3,
        "answer": 5.9,
        "session": 13.5,
    },
    Genre.SURVEY: {"consensus": 6.7, "session": -11.8, "echo": 1.2},
}
# These weights are chosen, not fitted. They enforce documented behaviour of which the training sets
# have too few cases, such as that an id in the query finds its memory.
SET = {
    Genre.ANY: {"tag": 1.0, "id": 50.0, "captured": 3.0, "verbosity": 1.0, "recency": 5.5},
    Genre.NOTES: {"passage": 30.0, "literal": 12.0},
}
# `recency` is multiplied by the request's `recency_weight` raised to this power. The default weight
# then decides between similar memories, and the highest still loses to a clear match.
RECENCY_POWER = 0.84


def weighted(signals: Mapping[str, Column], scene: Scene) -> dict[str, Column]:
    """Return each signal times its weight.

    Each genre has its own weights. They are blended by that genre's share in the `scene`, which
    describes the candidates as a whole.
    """
    weights: dict[str, float] = defaultdict(float)
    for genre, table in (*FITTED.items(), *SET.items()):
        for name, weight in table.items():
            weights[name] += weight * scene.genres[genre]
    return {name: weights[name] * column for name, column in signals.items()}
