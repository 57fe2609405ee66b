"""What tests share: a fake embedder and clock for unit tests, and a real server."""

import re
import zlib
from functools import cache

import numpy as np

from memsvc.api.records import DAY, SECOND
from memsvc.models.embedding import Embedding
from testkit.corpus import notes
from testkit.server import Server, serve

__all__ = ["Clock", "FakeEmbedder", "Server", "notes", "records_in", "serve", "texts"]


class Clock:
    """Moves a millisecond each time that it is read, and further when told to."""

    def __init__(self, now=1_750_000_000 * SECOND):
        self.now = now

    def __call__(self):
        self.now += SECOND // 1000
        return self.now

    def advance(self, days=0, seconds=0):
        self.now += int(days * DAY + seconds * SECOND)


class FakeEmbedder:
    """Gives each word a random direction, and a text their sum."""

    def __init__(self, name="fake", dimension=64):
        self.name, self.identity, self.dimension = name, f"{name}-{dimension}", dimension

    def embed(self, texts):
        return [self.embed_query(text) for text in texts]

    def embed_each(self, texts, check):
        for text in texts:
            check()
            yield from self.embed([text])

    def embed_query(self, text):
        words = re.findall(r"\w+", text.lower())[:256] or [text]
        tokens = np.stack([_direction(self.name + word, self.dimension) for word in words])
        vector = tokens.sum(axis=0, keepdims=True)
        return Embedding(vector / np.linalg.norm(vector), np.packbits(tokens > 0, axis=1))

    def reads(self, text):
        return True

    def windows(self, text):
        return [(0, len(text))]

    def close(self):
        pass


@cache
def _direction(word, dimension):
    return np.random.default_rng(zlib.crc32(word.encode())).standard_normal(dimension, np.float32)


def records_in(client, **where):
    """Every record of a namespace, live or replaced."""
    return [item.memory for item in client.export(**where) if item.HasField("memory")]


def texts(memories):
    return [memory.text for memory in memories]
