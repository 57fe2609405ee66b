"""Vector retrieval: keep recent turns, and an embedded archive to search.

How it fails: it finds only what is asked for, and finds it without the turns around it; a
correction may rank below the statement that it corrects. The fallback embedder matches words, not
meaning, so it misses a reworded question. Past `capacity`, the oldest messages go.

When not to use it: when the agent needs the thread of the conversation, or has no query.

To match meaning, pass `embedder=minilm()` from `memsvc.integrations.minilm`.
"""

import heapq
import math
import sys
import zlib
from array import array
from collections import Counter, deque
from collections.abc import Callable, Iterable, Sequence
from operator import itemgetter, mul
from pathlib import Path
from typing import Protocol

if not __package__:  # run as a script, perhaps from a checkout that is not installed
    sys.path.insert(0, str(Path(__file__).resolve().parents[2]))

from memsvc.patterns.conversation import (
    CAPACITY,
    SYSTEM_ROLES,
    WINDOW,
    BadValue,
    Message,
    at_least,
    callback,
    log,
)
from memsvc.patterns.sliding_window import SlidingWindow
from memsvc.patterns.words import words

K = 5
BUCKETS = 1024  # quick to compare in pure Python, and the words of a sentence seldom collide
CANDIDATES = 100
WORD_SHARE = 0.2  # the weight of word overlap in a score; embeddings blur codes and names
WORD_CHARS = 4000  # the overlap reads only so much of each text, to bound a query's time

Embedder = Callable[[str], Iterable[float]]
Match = tuple[Message, float]


def hashed_bag_of_words(text: str) -> list[float]:
    """The fallback embedder: word counts hashed into buckets by CRC-32, which is stable across
    runs."""
    vector = [0.0] * BUCKETS
    for word, count in Counter(words(text)).items():
        code = zlib.crc32(word.encode())
        vector[code % BUCKETS] += (1 + math.log(count)) * (-1 if code >> 31 else 1)
    return vector


class Archive(Protocol):
    """The storage for archived messages and their vectors."""

    def append(self, msg: Message) -> None: ...

    def nearest(self, text: str, count: int) -> list[Match]:
        """Return the `count` most similar messages with their cosines, best first, then newest."""


class VectorRetrieval(SlidingWindow):
    """A sliding window plus a searchable archive of all messages with text, except system messages.

    `embedder` turns a text into a vector. To keep the messages outside memory, give an `archive`,
    which replaces `embedder` and `capacity`.
    """

    def __init__(
        self,
        window: int = WINDOW,
        embedder: Embedder | None = None,
        capacity: int = CAPACITY,
        *,
        archive: Archive | None = None,
    ) -> None:
        super().__init__(window)
        embedder = callback("embedder", embedder, hashed_bag_of_words)
        self.archive = _ArchiveInMemory(embedder, capacity) if archive is None else archive

    def add(self, msg: Message) -> None:
        super().add(msg)
        if is_archived(msg):
            self.archive.append(msg)

    def query(self, text: str, k: int = K) -> list[Message]:
        """The `k` messages that match `text` best, best first, recent ones included."""
        return [message for message, _ in self.search(text, k)]

    def search(self, text: str, k: int = K) -> list[Match]:
        """As `query`, with the score of each, which is at most 1."""
        at_least(0, "k", k)
        if not isinstance(text, str):
            raise BadValue(f"the query must be a string, not a {type(text).__name__}")
        candidates = self.archive.nearest(text, max(k, CANDIDATES))
        shares = _shares_of_words(text, [message.content for message, _ in candidates])
        scored = [
            (message, min((1 - WORD_SHARE) * cosine + WORD_SHARE * share, 1.0))
            for (message, cosine), share in zip(candidates, shares, strict=True)
        ]
        return heapq.nlargest(k, scored, key=itemgetter(1))


def is_archived(msg: Message) -> bool:
    return msg.role not in SYSTEM_ROLES and bool(msg.content.strip())


def _shares_of_words(query: str, texts: list[str]) -> list[float]:
    """Return the share of the query's words that each text has, weighting rare words more."""
    wanted = set(words(query))
    held = [wanted.intersection(words(text[:WORD_CHARS])) for text in texts]
    frequency = Counter(word for found in held for word in found)
    weight = {word: math.log(1 + len(texts) / (1 + frequency[word])) for word in wanted}
    total = math.fsum(weight.values()) or 1.0
    return [math.fsum(weight[word] for word in found) / total for found in held]


class _ArchiveInMemory:
    """The default archive. A message that the embedder fails on is retried before the next
    search."""

    def __init__(self, embedder: Embedder, capacity: int) -> None:
        self._embedder = embedder
        self._pending: deque[Message] = deque(maxlen=at_least(1, "capacity", capacity))
        self._rows: deque[tuple[Message, Sequence[float]]] = deque(maxlen=capacity)

    def append(self, msg: Message) -> None:
        try:
            self._rows.append((msg, self._unit_vector(msg.content)))
        except Exception as error:
            log.warning("the embedder failed with %s; it will be tried again", type(error).__name__)
            self._pending.append(msg)

    def nearest(self, text: str, count: int) -> list[Match]:
        query = self._unit_vector(text)
        for _ in range(len(self._pending)):
            self.append(self._pending.popleft())
        cosines = ((msg, sum(map(mul, query, vector))) for msg, vector in reversed(self._rows))
        return heapq.nlargest(count, cosines, key=itemgetter(1))

    def _unit_vector(self, text: str) -> Sequence[float]:
        vector = list(self._embedder(text))
        length = math.hypot(*vector) or 1.0
        if not math.isfinite(length) or (self._rows and len(vector) != len(self._rows[0][1])):
            raise BadValue("the embedder must give finite vectors, all of one length")
        return array("f", (value / length for value in vector))


def _demo() -> None:
    memory = VectorRetrieval(window=2)
    memory.add(Message("user", "My passport expires on 4 May."))
    for day in range(1, 20):
        memory.add(Message("user", f"What shall we do on day {day}?"))
    for message in memory.view():
        print(f"[{message.role}] {message.content}")
    print("found:", memory.query("When does my passport expire?", k=1)[0].content)


if __name__ == "__main__":
    _demo()
