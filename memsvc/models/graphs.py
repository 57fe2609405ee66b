"""The ONNX file of a model, and the cache of converted ones."""

import os
import subprocess
import sys
from pathlib import Path

from memsvc.models import download

CONVERSION = 3  # raise it when convert.py gives another graph
CONVERSION_SECONDS = 600


def graph_file(folder: Path) -> Path:
    """The model's own ONNX file, or else its safetensors, converted once."""
    weights = download.weights_file(folder)
    if weights.suffix == ".onnx":
        return weights
    cache = download.own_cache()
    graph = cache / f"{download.fingerprint(weights)}-{CONVERSION}.onnx"
    if not graph.exists():
        from filelock import FileLock

        cache.mkdir(parents=True, exist_ok=True)
        with FileLock(graph.with_suffix(".lock"), timeout=CONVERSION_SECONDS):
            if not graph.exists():
                _convert(folder, graph)
    return graph


def _convert(folder: Path, graph: Path) -> None:
    # Another process holds neither our GIL nor, afterwards, the float weights' memory. If we exit
    # first it carries on, so that even short commands get the model in the end.
    done = subprocess.run(
        [sys.executable, "-P", "-m", "memsvc.models.convert", folder, graph],
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},  # to find this very package
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
        timeout=CONVERSION_SECONDS,
    )
    if done.returncode:
        lines = done.stderr.strip().splitlines()
        raise ValueError(lines[-1] if lines else f"conversion ended with code {done.returncode}")
