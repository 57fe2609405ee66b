import subprocess
import sys

import numpy as np

from memsvc.config import Settings
from memsvc.models import onnx_session
from memsvc.models.embedder import load_embedder

FORKS = """
import os, sys
from memsvc.config import Settings
from memsvc.models import onnx_session
from memsvc.models.embedder import load_embedder

onnx_session.has_spare_core = lambda: True
embedder = load_embedder(Settings().embedder)
for _ in range(onnx_session.PAIRED_AFTER + 1):
    embedder.embed_query("Where is the kiln?")
assert onnx_session._paired
if child := os.fork():
    sys.exit(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
import signal
signal.alarm(60)
embedder.embed_query("Where is the kiln?")
del embedder
"""


def test_two_threads_give_the_vectors_of_one(embedder, monkeypatch):
    queries = [f"Where is kiln {n}? " * (1 + n) for n in range(onnx_session.PAIRED_AFTER + 5)]
    expected = [embedder.embed_query(each).token_vectors for each in queries]
    paired = load_embedder(Settings().embedder)
    monkeypatch.setattr(onnx_session, "has_spare_core", lambda: True)
    for query, vectors in list(zip(queries, expected, strict=True)) * 2:
        assert np.array_equal(paired.embed_query(query).token_vectors, vectors)
    assert paired._onnx in onnx_session._paired
    paired.close()


def test_a_forked_child_does_not_wait_for_its_parents_threads():
    subprocess.run([sys.executable, "-c", FORKS], check=True, timeout=120)
