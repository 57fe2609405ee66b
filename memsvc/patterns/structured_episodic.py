"""Structured episodic: keep recent turns, and typed records of what was done and how it went.

How it fails: it knows only what the agent records, and matches keys and values as they are spelt,
so `db` does not find `database`. Past `capacity`, the oldest episodes go.

When not to use it: when questions are free text, or when nothing tells the agent at the time that a
turn is worth recording.
"""

import heapq
import sys
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from operator import itemgetter
from pathlib import Path
from typing import Any, Protocol

if not __package__:  # run as a script, perhaps from a checkout that is not installed
    sys.path.insert(0, str(Path(__file__).resolve().parents[2]))

from memsvc.patterns.conversation import CAPACITY, WINDOW, BadValue, at_least, strings
from memsvc.patterns.sliding_window import SlidingWindow
from memsvc.patterns.words import fold

K = 5


@dataclass(frozen=True)
class Episode:
    """A record of an action taken in a situation, and its outcome."""

    situation: Mapping[str, Any]
    action: str
    outcome: str
    tags: Sequence[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        _check(self.situation)
        # Copies, because an agent tends to reuse one dictionary for every step.
        object.__setattr__(self, "situation", deepcopy(dict(self.situation)))
        object.__setattr__(self, "tags", strings("tags", self.tags))


class Episodes(Protocol):
    """The storage for episodes: anything with `append` and reverse iteration, such as a deque."""

    def append(self, episode: Episode, /) -> None: ...

    def __reversed__(self) -> Iterator[Episode]: ...


class StructuredEpisodic(SlidingWindow):
    """A sliding window plus a log of episodes: the last `capacity`, or all that `episodes`
    keeps."""

    def __init__(
        self, window: int = WINDOW, capacity: int = CAPACITY, *, episodes: Episodes | None = None
    ) -> None:
        super().__init__(window)
        at_least(1, "capacity", capacity)
        self.episodes: Episodes = deque(maxlen=capacity) if episodes is None else episodes

    def record_episode(
        self,
        situation: Episode | Mapping[str, Any],
        action: str = "",
        outcome: str = "",
        tags: Sequence[str] = (),
    ) -> Episode:
        """Keep an episode, given whole or by its fields."""
        if not isinstance(situation, Episode):
            situation = Episode(situation, action, outcome, tags)
        self.episodes.append(situation)
        return situation

    def recall_episodes(
        self,
        situation: Mapping[str, Any] | None = None,
        tags: Sequence[str] | None = None,
        k: int = K,
    ) -> list[Episode]:
        """Return up to `k` episodes that share a pair with `situation` and have one of `tags`.

        Either may be left out. The most shared pairs come first, then the most shared tags, then
        the newest. Keys and values are compared as text, case aside.
        """
        _check(situation or {})
        wanted_pairs, wanted_tags = _pairs(situation or {}), set(strings("tags", tags))

        def matches() -> Iterator[tuple[int, int, Episode]]:
            for episode in reversed(self.episodes):
                pairs = len(wanted_pairs & _pairs(episode.situation))
                labels = len(wanted_tags.intersection(episode.tags))
                if (pairs or not wanted_pairs) and (labels or not wanted_tags):
                    yield pairs, labels, episode

        best = heapq.nlargest(at_least(0, "k", k), matches(), key=itemgetter(0, 1))
        return [episode for _, _, episode in best]


def _pairs(situation: Mapping[str, Any]) -> set[tuple[str, str]]:
    return {(fold(str(key)), fold(str(value))) for key, value in situation.items()}


def _check(situation: object) -> None:
    if not isinstance(situation, Mapping):
        raise BadValue("situation must be a mapping, such as {'error': 'timeout'}")


def _demo() -> None:
    memory = StructuredEpisodic()
    memory.record_episode({"task": "book", "site": "rail"}, "paid by card", "declined", ["payment"])
    memory.record_episode({"task": "book", "site": "ferry"}, "paid by transfer", "booked")
    memory.record_episode({"task": "weather"}, "asked the forecast", "rain")
    for episode in memory.recall_episodes({"task": "book", "site": "rail"}):
        print(f"{episode.situation}: {episode.action} -> {episode.outcome}")


if __name__ == "__main__":
    _demo()
