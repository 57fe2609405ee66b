"""The one loader: a model's folder to a tokenizer and an onnxruntime session."""

import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import platformdirs
from filelock import FileLock
from numpy.typing import NDArray

from memsvc.models import files
from memsvc.models.tokenizer import Tokenizer

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read on import; it uploads by default

import onnxruntime

CONVERSION = 2  # raise it when convert.py gives another graph
CONVERSION_SECONDS = 600


class Network:
    """Thread-safe. Runs one unpadded text a call, since quantized output depends on its batch."""

    def __init__(self, folder: Path, graph: Path) -> None:
        self.config = files.read_json(folder / files.CONFIG)
        self.tokenizer = Tokenizer(folder / files.TOKENIZER)
        # RoBERTa's positions start at 2.
        self.max_tokens: int = self.config.get("max_position_embeddings", 512) - 2
        self._session = open_session(graph)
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
        [output] = self._session.run(self._outputs, {name: inputs[name] for name in self._inputs})
        return np.asarray(output[0], np.float32)


def open_session(graph: Path) -> onnxruntime.InferenceSession:
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    # A call stays on its caller's thread, at that thread's priority, and no pool spins when idle.
    options.intra_op_num_threads = 1
    options.log_severity_level = 4  # faults arrive as exceptions
    return onnxruntime.InferenceSession(
        str(graph), options, providers=["CPUExecutionProvider"], enable_fallback=False
    )


def graph_file(folder: Path) -> Path:
    """The model's own ONNX file, or else its safetensors, converted once."""
    weights = files.weights_file(folder)
    if weights.suffix == ".onnx":
        return weights
    cache = platformdirs.user_cache_path("memsvc") / "models"
    graph = cache / f"{files.fingerprint(weights)}-{CONVERSION}.onnx"
    if not graph.exists():
        cache.mkdir(parents=True, exist_ok=True)
        with FileLock(graph.with_suffix(".lock"), timeout=CONVERSION_SECONDS):
            if not graph.exists():
                _convert(folder, graph)
    return graph


def _convert(folder: Path, graph: Path) -> None:
    # Another process holds neither our GIL nor, afterwards, the float weights' memory. If we exit
    # first it carries on, so that even short commands get the model in the end.
    script = Path(__file__).with_name("convert.py")
    done = subprocess.run(
        [sys.executable, "-P", script, folder, graph],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
        timeout=CONVERSION_SECONDS,
    )
    if done.returncode:
        lines = done.stderr.strip().splitlines()
        raise ValueError(lines[-1] if lines else f"conversion ended with code {done.returncode}")
