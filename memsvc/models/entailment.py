"""The entailment model of dedup: does one text follow from another, or contradict it?"""

import atexit
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from memsvc.config import OFF
from memsvc.errors import InvalidArgument
from memsvc.models import download
from memsvc.models.background import Background
from memsvc.models.graphs import graph_file

# The process aborts if Python exits while a daemon thread is inside onnxruntime. So loading holds
# this lock, for under a second. Exit takes the lock and never releases it, so no load starts later.
_delaying_exit = threading.RLock()
atexit.register(_delaying_exit.acquire, timeout=10)
# A fork waits too, or the child would inherit the lock without the thread that frees it.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_delaying_exit.acquire,
        after_in_parent=_delaying_exit.release,
        after_in_child=_delaying_exit.release,
    )


class Scores(NamedTuple):
    """The model's probabilities for how a premise relates to a hypothesis. They add up to 1."""

    entailment: float
    neutral: float
    contradiction: float


class Entailment:
    """The entailment model, loaded in the background on `start` or `wait`. Thread-safe."""

    def __init__(self, name: str) -> None:
        self._model = (
            None
            if name == OFF
            else Background(
                lambda: _Classifier(name),
                "dedup is more cautious and finds fewer conflicts without the entailment model",
            )
        )

    @property
    def status(self) -> str:
        model = self._model
        if model is None:
            return OFF
        if model.value:
            return "ready"
        if error := model.error:
            return f"unavailable: {error}"
        return "loading" if model.started else "not loaded yet"

    def start(self) -> None:
        """Start loading the model in the background."""
        if model := self._model:
            model.start()

    def wait(self, seconds: float) -> bool:
        """Start loading if needed, wait up to `seconds`, and return whether the model is ready."""
        model = self._model
        return model is not None and model.wait(seconds) is not None

    def score(self, premise: str, hypothesis: str) -> Scores | None:
        """Return the pair's scores, or `None` if the model is not ready or the pair is too long."""
        model = self._model
        return model.value.score(premise, hypothesis) if model and model.value else None

    def both_ways(self, a: str, b: str) -> tuple[Scores, Scores] | None:
        """Return the scores with `a` as premise and with `b` as premise, computed in parallel."""
        # A new thread costs little, waits behind no other caller, and has this thread's priority.
        with ThreadPoolExecutor(1, thread_name_prefix="memsvc-entail") as helper:
            reverse = helper.submit(self.score, b, a)
            forward, backward = self.score(a, b), reverse.result()
        return (forward, backward) if forward and backward else None

    def close(self) -> None:
        self._model = None


class _Classifier:
    def __init__(self, name: str) -> None:
        with download.loading(name):
            folder = download.model_folder(name)
            labels = download.read_json(folder / download.CONFIG).get("id2label") or {}
            columns = {label.lower(): int(column) for column, label in labels.items()}
            if set(columns) != set(Scores._fields):
                raise InvalidArgument(
                    f"the model {name} lacks the labels {', '.join(Scores._fields)}"
                )
            self._columns = [columns[label] for label in Scores._fields]
            graph_file(folder)  # convert outside the lock, or exit would wait for it
            with _delaying_exit:
                from memsvc.models.onnx_session import OnnxModel  # slow to import

                self._onnx = OnnxModel(folder)
                self.score("It runs.", "It runs.")

    def score(self, premise: str, hypothesis: str) -> Scores | None:
        ids, segments = self._onnx.tokenizer.pair(premise, hypothesis)
        if len(ids) > self._onnx.max_tokens:
            return None
        logits = self._onnx.run(ids, segments)[self._columns].astype(np.float64)
        odds = np.exp(logits - logits.max())
        return Scores(*(odds / odds.sum()).tolist())
