"""The embedder: a sentence-transformers model on onnxruntime."""

import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from memsvc.errors import InvalidArgument, Unavailable
from memsvc.models import download
from memsvc.models.embedding import Embedding
from memsvc.models.literacy import Literacy
from memsvc.models.onnx_session import OnnxModel
from memsvc.scheduling import lower_priority
from memsvc.storage.per_process import PerProcess

DEFAULT_WINDOW = 256  # tokens, as for MiniLM; ONNX exports omit the file that states the window
MAX_WINDOW = 512  # attention's cost is quadratic, and one vector cannot represent much more text

MAX_THREADS = 8  # a container may see many more cores than it is allowed to use
QUEUED_TOKENS = 300  # the most that one call queues per thread: about ten notes, or one window

POOLINGS: dict[str, Callable[[NDArray[np.float32]], NDArray[np.float32]]] = {
    "mean": lambda tokens: tokens.sum(axis=0),  # the length is normalized afterwards
    "cls": lambda tokens: tokens[0],
    "max": lambda tokens: tokens.max(axis=0),
    "lasttoken": lambda tokens: tokens[-1],
}

# A generous guess, for the first cut of a window. A window with too many tokens is then shortened.
CHARACTERS_PER_TOKEN = 8
# Windows overlap by this share, about two sentences, so a fact at a boundary is whole in one
# window.
OVERLAP = 1 / 8
# A window is shortened by at most this share in order to end between sentences or words.
SLACK = 1 / 6
BREAKS = ("\n", ". ", "。", " ")  # best first


def load_embedder(name: str) -> "OnnxEmbedder":
    """Load a hub name or a folder, downloading and converting on the first use."""
    with download.loading(name):
        return OnnxEmbedder(name, download.model_folder(name))


def identity_of(name: str, folder: Path) -> str:
    """Return the id under which a store records its embedder: a hash of weights, plus pooling."""
    return f"{download.fingerprint(download.weights_file(folder))}-{_pooling(name, folder)}"


class OnnxEmbedder:
    """The `Embedder` that runs an ONNX model, and embeds long texts in overlapping windows."""

    def __init__(self, name: str, folder: Path) -> None:
        pooling = _pooling(name, folder)
        self.name = name
        self.identity = identity_of(name, folder)
        self._pool_tokens = POOLINGS[pooling]
        self._onnx = OnnxModel(folder)
        self._tokenizer = self._onnx.tokenizer
        self._literacy = Literacy(self._tokenizer)

        stated = download.read_json(folder / download.SENTENCE_CONFIG, {}).get("max_seq_length")
        self._window: int = min(stated or DEFAULT_WINDOW, self._onnx.max_tokens, MAX_WINDOW)
        self._capacity = self._window - len(self._tokenizer.ids(""))

        probe = self._onnx.run(self._tokenizer.ids("memory"))
        if probe.ndim != 2:
            raise InvalidArgument(f"the model {name} is no embedder: it gives no token vectors")
        self.dimension: int = probe.shape[1]

        self._threads = min(_cores(), MAX_THREADS)
        self._pool = PerProcess(self._new_pool, ThreadPoolExecutor.shutdown)

    def _new_pool(self) -> ThreadPoolExecutor:
        return ThreadPoolExecutor(self._threads, "memsvc-embed", initializer=lower_priority)

    def windows(self, text: str) -> list[tuple[int, int]]:
        """Return the character span of the text for each vector that `embed` gives."""
        return windows(text, self._capacity, self._tokenizer.count)

    def embed(self, texts: Sequence[str]) -> list[Embedding]:
        return list(self.embed_each(texts, lambda: None))

    def embed_each(self, texts: Sequence[str], check: Callable[[], None]) -> Iterator[Embedding]:
        if len(texts) == 1 and len(texts[0]) <= self._capacity * CHARACTERS_PER_TOKEN:
            ids = self._tokenizer.ids(texts[0])
            if len(ids) <= self._window:
                yield self._stored(ids, self._onnx.run(ids))
                return
        begun: deque[dict[int, str]] = deque()  # the windows of each text, by where they start

        def count(part: str) -> int:
            check()
            return self._tokenizer.count(part)

        def passages() -> Iterator[str]:
            for text in texts:
                spans = windows(text, self._capacity, count)
                begun.append({start: text[start:end] for start, end in spans})
                for passage in dict.fromkeys(begun[-1].values()):  # a log may repeat itself
                    check()
                    yield passage

        parts = self._embed_in_pool(passages())
        for first in parts:
            cut = begun.popleft()
            made = dict(zip(dict.fromkeys(cut.values()), chain([first], parts), strict=False))
            yield _joined([made[each] for each in cut.values()], [*cut]) if len(cut) > 1 else first

    def embed_query(self, text: str) -> Embedding:
        ids = self._tokenizer.ids(text)
        del ids[self._window - 1 : -1]
        vector, tokens = self._pooled(ids, self._onnx.run(ids))
        return Embedding(vector, _signs(tokens), tokens, self._tokenizer.words(ids))

    def reads(self, text: str) -> bool:
        return self._literacy.reads(text)

    def close(self) -> None:
        self._pool.close()

    def _stored(self, ids: list[int], output: NDArray[np.float32]) -> Embedding:
        vector, tokens = self._pooled(ids, output)
        return Embedding(vector, _signs(tokens))

    def _pooled(
        self, ids: list[int], output: NDArray[np.float32]
    ) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """Return the text's unit vector as one row, and the vectors of its word tokens."""
        vector = self._pool_tokens(output)
        vector = vector / max(float(vector @ vector) ** 0.5, 1e-12)
        return vector[None], output[list(map(self._tokenizer.is_word, ids))]

    def _embed_in_pool(self, passages: Iterable[str]) -> Iterator[Embedding]:
        """Embed passages on the thread pool, and yield the results in order.

        Only a few are queued at a time, so that a small write never waits for a whole import. The
        pool runs only the model, which releases the GIL, so it keeps working while the caller does.
        """
        queued: deque[tuple[list[int], Future[NDArray[np.float32]]]] = deque()
        tokens = 0

        def oldest() -> Embedding:
            nonlocal tokens
            ids, output = queued.popleft()
            tokens -= len(ids)
            return self._stored(ids, output.result())

        for ids in map(self._tokenizer.ids, passages):
            try:
                queued.append((ids, self._pool.get().submit(self._onnx.run, ids)))
            except RuntimeError:
                raise Unavailable("the embedder is closed") from None
            tokens += len(ids)
            while tokens > QUEUED_TOKENS * self._threads and len(queued) > self._threads:
                yield oldest()
        while queued:
            yield oldest()


def _signs(tokens: NDArray[np.float32]) -> NDArray[np.uint8]:
    return np.packbits(tokens > 0, axis=1)


def _joined(parts: list[Embedding], starts: list[int]) -> Embedding:
    return Embedding(
        np.concatenate([part.vectors for part in parts]),
        np.concatenate([part.token_bits for part in parts]),
        window_starts=starts,
    )


def _pooling(name: str, folder: Path) -> str:
    if any(
        "Dense" in module["type"] for module in download.read_json(folder / download.MODULES, [])
    ):
        raise InvalidArgument(f"the model {name} has a dense layer after pooling; choose another")
    config = download.read_json(folder / download.POOLING, {})
    flags = [key for key, on in config.items() if key.startswith("pooling_mode_") and on]
    # sentence-transformers writes either a flag for each mode or the mode's name.
    mode = config.get("pooling_mode") or "+".join(flag.split("_")[2] for flag in flags) or "mean"
    if str(mode) not in POOLINGS:
        raise InvalidArgument(f"the model {name} pools by {mode}, not by {', '.join(POOLINGS)}")
    return str(mode)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def windows(text: str, capacity: int, count: Callable[[str], int]) -> list[tuple[int, int]]:
    """Return overlapping character spans that cover the text, each of at most `capacity` tokens.

    `count` counts tokens. Even an empty text has one span.
    """
    spans = []
    start = 0
    while True:
        end = min(len(text), start + capacity * CHARACTERS_PER_TOKEN)
        if end < len(text):
            end = _cut(text, start, end)
        while (tokens := count(text[start:end])) > capacity and end > start + 1:
            end = _cut(text, start, start + max(1, (end - start) * capacity // tokens))
        spans.append((start, end))
        if end == len(text):
            return spans
        overlap = end - int((end - start) * OVERLAP)
        space = text.find(" ", overlap, (overlap + end) // 2)
        start = space + 1 if space >= 0 else overlap


def _cut(text: str, start: int, end: int) -> int:
    earliest = end - int((end - start) * SLACK)
    for mark in BREAKS:
        if (found := text.rfind(mark, earliest, end)) >= 0:
            return found + len(mark)
    return end
