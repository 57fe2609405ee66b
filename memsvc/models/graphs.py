"""Finds a model's ONNX file, converting its safetensors and caching the result if needed."""

import os
import subprocess
import sys
from pathlib import Path

from memsvc.models import download

CONVERSION = 3  # part of the cache key; raise it whenever convert.py's output changes
CONVERSION_SECONDS = 600


def graph_file(folder: Path) -> Path:
    """Return the path of the model's ONNX file. Safetensors are converted on first use."""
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
    # A subprocess does not hold our GIL, and frees the float weights' memory when it ends. It also
    # carries on if we exit first, so even short commands get the model converted eventually.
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
