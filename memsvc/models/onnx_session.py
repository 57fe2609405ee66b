"""Loads a model's folder as a tokenizer and an onnxruntime session."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from memsvc.models import download
from memsvc.models.graphs import graph_file
from memsvc.models.tokenizer import Tokenizer

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read on import; it uploads by default

import onnxruntime

# By default a session never frees the memory that its longest input needed, hundreds of megabytes.
LONG_INPUT = 64  # memory is freed after an input of more tokens; for fewer it is not worth the time
_SHRINKING = onnxruntime.RunOptions()
_SHRINKING.add_run_config_entry("memory.enable_memory_arena_shrinkage", "cpu:0")


class OnnxModel:
    """A model with its tokenizer.

    Thread-safe.

    Each call runs one unpadded text, because a quantized model's output would depend on its batch.
    """

    def __init__(self, folder: Path) -> None:
        config = download.read_json(folder / download.CONFIG)
        self._session = _open(folder)  # first, since it takes the most memory while it loads
        self.tokenizer = Tokenizer(folder / download.TOKENIZER)
        # RoBERTa's positions start at 2.
        self.max_tokens: int = config.get("max_position_embeddings", 512) - 2
        self._inputs = [node.name for node in self._session.get_inputs()]
        self._outputs = [self._session.get_outputs()[0].name]

    def run(self, ids: Sequence[int], segments: Sequence[int] = ()) -> NDArray[np.float32]:
        """Run the model on token ids.

        Return an encoder's token vectors, or a classifier's logits.
        """
        row = np.array([ids], np.int64)
        inputs = {
            "input_ids": row,
            "attention_mask": np.ones_like(row),
            "token_type_ids": np.array([segments], np.int64) if segments else np.zeros_like(row),
        }
        needed = {name: inputs[name] for name in self._inputs}
        options = _SHRINKING if len(ids) > LONG_INPUT else None
        [output] = self._session.run(self._outputs, needed, options)
        return np.asarray(output[0], np.float32)


def _open(folder: Path) -> onnxruntime.InferenceSession:
    graph = graph_file(folder)
    try:
        return _session(graph)
    except Exception:  # onnxruntime's errors share no narrower base
        if graph.is_relative_to(folder):
            raise
        graph.unlink(missing_ok=True)  # our own conversion is damaged
        return _session(graph_file(folder))


def _session(graph: Path) -> onnxruntime.InferenceSession:
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    # A call stays on its caller's thread, at that thread's priority, and no pool spins when idle.
    options.intra_op_num_threads = 1
    options.enable_mem_pattern = options.enable_mem_reuse = False  # both hold buffers for longer
    options.log_severity_level = 4  # faults arrive as exceptions
    return onnxruntime.InferenceSession(
        str(graph), options, providers=["CPUExecutionProvider"], enable_fallback=False
    )
