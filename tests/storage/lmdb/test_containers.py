"""Processes in PID namespaces of their own, as in containers that share a volume."""

import shutil
import subprocess
import sys
from contextlib import contextmanager

import pytest

from tests.storage.stores import ROOT, increment, opened

UNSHARE = ["unshare", "--user", "--map-root-user", "--pid", "--fork", "--kill-child"]
PROGRAM = """
import sys
from memsvc.errors import FailedPrecondition
from tests.storage.stores import *

try:
    with opened(sys.argv[1]) as storage:
        for _ in sys.stdin:
            increment(storage, "a")
            print(get(storage, "a", b"n").decode())
except FailedPrecondition as error:
    for _ in sys.stdin:
        print(error)
"""


@pytest.fixture(autouse=True)
def _namespaces():
    if not shutil.which("unshare") or subprocess.run([*UNSHARE, "true"]).returncode:
        pytest.skip("this system makes no PID namespaces")


@contextmanager
def container(store):
    """Its process has the id 1. Yields a function that makes it count one up."""
    command = [*UNSHARE, sys.executable, "-u", "-c", PROGRAM, str(store)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=ROOT, **pipes) as process:
        yield lambda: print(file=process.stdin, flush=True) or process.stdout.readline().strip()


def test_a_second_process_with_the_same_id_is_told_what_to_do(tmp_path):
    with opened(tmp_path) as host:
        with container(tmp_path) as first:
            assert first() == "1"
            with container(tmp_path) as second:
                refusal = second()
            assert "the same process id, 1" in refusal
            assert "share a PID namespace" in refusal
            increment(host, "a")
            assert first() == "3"
        with container(tmp_path) as second:
            assert second() == "4"


def test_a_sqlite_store_takes_equal_ids(tmp_path):
    url = f"sqlite:///{tmp_path}/memory.db"
    with container(url) as first, container(url) as second:
        assert [first(), second(), first()] == ["1", "2", "3"]
