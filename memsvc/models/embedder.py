"""The embedder: a sentence-transformers model on onnxruntime."""

import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from memsvc.errors import InvalidArgument, Unavailable
from memsvc.models import download
from memsvc.models.embedding import Embedding
from memsvc.models.onnx_session import OnnxModel
from memsvc.models.windows import windows
from memsvc.scheduling import lower_priority

DEFAULT_WINDOW = 256  # MiniLM's; ONNX exports leave out the file that says so
MAX_WINDOW = 512  # attention's cost is square, and one vector holds only so much

MAX_THREADS = 8  # a container may see many more cores than it is allowed to use

POOLINGS: dict[str, Callable[[NDArray[np.float32]], NDArray[np.float32]]] = {
    "mean": lambda tokens: tokens.sum(axis=0),  # the length is normalized afterwards
    "cls": lambda tokens: tokens[0],
    "max": lambda tokens: tokens.max(axis=0),
    "lasttoken": lambda tokens: tokens[-1],
}


def load_embedder(name: str) -> "OnnxEmbedder":
    """Load a hub name or a folder, downloading and converting on the first use."""
    with download.loading(name):
        return OnnxEmbedder(name, download.model_folder(name))


def identity_of(name: str, folder: Path) -> str:
    """What a store knows its embedder by."""
    return f"{download.fingerprint(download.weights_file(folder))}-{_pooling(name, folder)}"


class OnnxEmbedder:
    """An `Embedder`."""

    def __init__(self, name: str, folder: Path) -> None:
        pooling = _pooling(name, folder)
        self.name = name
        self.identity = identity_of(name, folder)
        self._pool_tokens = POOLINGS[pooling]
        self._onnx = OnnxModel(folder)
        self._tokenizer = self._onnx.tokenizer

        stated = download.read_json(folder / download.SENTENCE_CONFIG, {}).get("max_seq_length")
        self._window: int = min(stated or DEFAULT_WINDOW, self._onnx.max_tokens, MAX_WINDOW)
        self._capacity = self._window - len(self._tokenizer.ids(""))

        probe = self._onnx.run(self._tokenizer.ids("memory"))
        if probe.ndim != 2:
            raise InvalidArgument(f"the model {name} is no embedder: it gives no token vectors")
        self.dimension: int = probe.shape[1]

        self._threads = min(_cores(), MAX_THREADS)
        self._pool = ThreadPoolExecutor(self._threads, "memsvc-embed", initializer=lower_priority)

    def windows(self, text: str) -> list[tuple[int, int]]:
        """The character span behind each of the vectors that `embed` gives."""
        return windows(text, self._capacity, self._tokenizer.count)

    def embed(self, texts: Sequence[str]) -> list[Embedding]:
        spans = list(map(self.windows, texts))
        if len(spans) == 1 and len(spans[0]) == 1:
            return [self._embed_passage(texts[0])]
        pairs = zip(texts, spans, strict=True)
        parts = self._spread(text[start:end] for text, group in pairs for start, end in group)
        return [_joined(list(islice(parts, len(group))), group) for group in spans]

    def embed_query(self, text: str) -> Embedding:
        ids = self._tokenizer.ids(text)
        del ids[self._window - 1 : -1]
        vector, tokens = self._encode(ids)
        return Embedding(vector, _signs(tokens), tokens, self._tokenizer.words(ids))

    def close(self) -> None:
        self._pool.shutdown()

    def _embed_passage(self, passage: str) -> Embedding:
        vector, tokens = self._encode(self._tokenizer.ids(passage))
        return Embedding(vector, _signs(tokens))

    def _encode(self, ids: list[int]) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """One unit row for the whole, and a row for each token worth matching."""
        tokens = self._onnx.run(ids)
        vector = self._pool_tokens(tokens)
        vector = vector / max(float(vector @ vector) ** 0.5, 1e-12)
        return vector[None], tokens[list(map(self._tokenizer.is_word, ids))]

    def _spread(self, passages: Iterable[str]) -> Iterator[Embedding]:
        """Queue only a few at a time, so that a small write never waits for a whole import."""
        queued: deque[Future[Embedding]] = deque()
        for passage in passages:
            try:
                queued.append(self._pool.submit(self._embed_passage, passage))
            except RuntimeError:
                raise Unavailable("the embedder is closed") from None
            if len(queued) >= 4 * self._threads:
                yield queued.popleft().result()
        while queued:
            yield queued.popleft().result()


def _signs(tokens: NDArray[np.float32]) -> NDArray[np.uint8]:
    return np.packbits(tokens > 0, axis=1)


def _joined(parts: list[Embedding], spans: list[tuple[int, int]]) -> Embedding:
    return Embedding(
        np.concatenate([part.vectors for part in parts]),
        np.concatenate([part.token_bits for part in parts]),
        window_starts=[start for start, _ in spans] if len(spans) > 1 else (),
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
