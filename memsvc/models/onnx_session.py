"""Loads a model's folder as a tokenizer and an onnxruntime session."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from memsvc.models import download
from memsvc.models.graphs import graph_file
from memsvc.models.tokenizer import Tokenizer
from memsvc.scheduling import has_spare_core

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read on import; it uploads by default

import onnxruntime

# Left alone, a session keeps for good the hundreds of megabytes that its longest input needed.
LONG_INPUT = 64  # tokens; a shorter one needs little, and would notice the time that freeing takes
_SHRINKING = onnxruntime.RunOptions()
_SHRINKING.add_run_config_entry("memory.enable_memory_arena_shrinkage", "cpu:0")

# A second session embeds a lone query on two threads. It repays its loading only in a process that
# recalls often.
PAIRED_AFTER = 20  # queries


class OnnxModel:
    """Thread-safe. Runs one unpadded text a call, since quantized output depends on its batch."""

    def __init__(self, folder: Path) -> None:
        config = download.read_json(folder / download.CONFIG)
        self._session = _open(folder)  # first, since it takes the most memory while it loads
        self._graph, self._lone_queries = graph_file(folder), 0
        self.tokenizer = Tokenizer(folder / download.TOKENIZER)
        # RoBERTa's positions start at 2.
        self.max_tokens: int = config.get("max_position_embeddings", 512) - 2
        self._inputs = [node.name for node in self._session.get_inputs()]
        self._outputs = [self._session.get_outputs()[0].name]

    def run(self, ids: Sequence[int], segments: Sequence[int] = ()) -> NDArray[np.float32]:
        """A row for each token from an encoder, or the logits from a classifier."""
        row = np.array([ids], np.int64)
        inputs = {
            "input_ids": row,
            "attention_mask": np.ones_like(row),
            "token_type_ids": np.array([segments], np.int64) if segments else np.zeros_like(row),
        }
        needed = {name: inputs[name] for name in self._inputs}
        options = _SHRINKING if len(ids) > LONG_INPUT else None
        [output] = self._session_for_now().run(self._outputs, needed, options)
        return np.asarray(output[0], np.float32)

    def _session_for_now(self) -> onnxruntime.InferenceSession:
        if not has_spare_core():
            return self._session
        self._lone_queries += 1
        if self._lone_queries % PAIRED_AFTER == 0 and self not in _paired:
            with suppress(Exception):  # its file may be gone, and one thread gives the same result
                _paired[self] = _session(self._graph, threads=2)
        return _paired.get(self, self._session)


_paired = WeakKeyDictionary[OnnxModel, onnxruntime.InferenceSession]()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_paired.clear)  # a child would wait at its exit for their threads


def _open(folder: Path) -> onnxruntime.InferenceSession:
    graph = graph_file(folder)
    try:
        return _session(graph)
    except Exception:  # onnxruntime's errors share no narrower base
        if graph.is_relative_to(folder):
            raise
        graph.unlink(missing_ok=True)  # our own conversion is damaged
        return _session(graph_file(folder))


def _session(graph: Path, threads: int = 1) -> onnxruntime.InferenceSession:
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    # With one, a call stays on its caller's thread and at that thread's priority.
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.force_spinning_stop", "1")  # no spinning when idle
    options.enable_mem_pattern = options.enable_mem_reuse = False  # both hold buffers for longer
    options.log_severity_level = 4  # faults arrive as exceptions
    return onnxruntime.InferenceSession(
        str(graph), options, providers=["CPUExecutionProvider"], enable_fallback=False
    )
