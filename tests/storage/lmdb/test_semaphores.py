"""Killed processes, with lmdb built to lock with POSIX semaphores as it does on macOS."""

import ctypes
import os
import re
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

import lmdb
import pytest

from tests.backends import require
from tests.storage.stores import ROOT

pytestmark = [
    pytest.mark.backends,
    pytest.mark.skipif(sys.platform != "linux", reason="the kills need Linux's loader"),
]

# Evaluates a line at a time. The alarm turns a hang into a failure.
PEER = """
import os, signal, sys, time
from memsvc.errors import MemsvcError
from tests.storage.stores import *

path = sys.argv[1]
for line in sys.stdin:
    signal.alarm(60)
    try:
        print(eval(line))
    except MemsvcError as error:
        print(f"{type(error).__name__}: {error}")
    signal.alarm(0)
"""
OPEN = "bool(storage := opened(path))"
COUNT = "int(get(storage, 'a', b'n'))"
INCREMENT = f"increment(storage, 'a') or {COUNT}"


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    """The variables of a process that has this lmdb, and that `DIE_AT` kills."""
    require("cc", "patch")
    folder = tmp_path_factory.mktemp("semaphores")
    install = [sys.executable, "-m", "pip", "install", "--quiet", "--no-cache-dir", "--no-deps"]
    install += ["--no-binary", "lmdb", "--target", folder, f"lmdb=={lmdb.__version__}"]
    subprocess.run(install, env=os.environ | {"CFLAGS": "-O0 -DMDB_USE_POSIX_SEM"}, check=True)
    source, killer = Path(__file__).with_name("die_at.c"), folder / "die_at.so"
    subprocess.run(["cc", "-shared", "-fPIC", "-o", killer, source, "-ldl"], check=True)
    return os.environ | {"PYTHONPATH": str(folder), "LD_PRELOAD": str(killer)}


class Peer(subprocess.Popen):
    def __call__(self, line):
        print(line, file=self.stdin, flush=True)
        return self.stdout.readline().strip()

    def dies_at(self, step, line):
        assert self(f"os.putenv('DIE_AT', {step!r}) or ({line})") == ""
        assert self.wait() == -signal.SIGKILL


@pytest.fixture
def peer(build, tmp_path):
    """Starts a process, which opens the store unless it is told not to."""

    def start(first=OPEN):
        command = [sys.executable, "-u", "-c", PEER, tmp_path]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        process = peers.enter_context(Peer(command, cwd=ROOT, env=build, **pipes))
        peers.callback(process.kill)
        assert process(first) == "True"
        return process

    with _semaphores_removed(tmp_path), ExitStack() as peers:
        yield start


@contextmanager
def _semaphores_removed(store):
    yield
    names = re.findall(rb"/MDB[^\0]+", (store / "lock.mdb").read_bytes()[:128])
    for name in names:
        ctypes.CDLL(None).sem_unlink(name)
    assert len(names) == 2  # so this lmdb did use them


@pytest.mark.parametrize("first", ["opening", "reading", "writing"])
@pytest.mark.parametrize(
    ("step", "doing", "count"),
    [
        pytest.param("semaphore", "storage.head('a')", 1, id="a reader"),
        pytest.param("semaphore", "put(storage, 'a', {b'n': b'2'})", 1, id="a writer at its start"),
        pytest.param("meta", "put(storage, 'a', {b'n': b'2'})", 2, id="a writer at its end"),
    ],
)
def test_the_others_go_on_after_a_kill(peer, first, step, doing, count):
    survivor = peer()
    assert survivor(INCREMENT) == "1"
    peer().dies_at(step, doing)
    if first == "opening":
        assert peer()(COUNT) == str(count)
    if first == "reading":
        assert survivor(COUNT) == "1"
    assert survivor(INCREMENT) == str(count + 1)


def test_a_process_may_be_killed_as_it_opens_the_store(peer):
    survivor = peer()
    peer("True").dies_at("semaphore", OPEN)
    assert survivor(INCREMENT) == "1"


def test_two_kills_in_a_row_do_not_damage_the_file(peer):
    """The second writer must keep off the pages of the first, whose commit is on disk."""
    first, second = peer(), peer()
    first.dies_at("meta", "put(storage, 'a', {b'n': b'1'})")
    second.dies_at("pages", "put(storage, 'b', {b'k': bytes(100_000)})")
    assert peer()(INCREMENT) == "2"


def test_writers_still_exclude_each_other_after_kills(peer):
    survivors = [peer() for _ in range(3)]
    work = "len([increment(storage, 'a') for _ in range(100)])"
    with ThreadPoolExecutor() as threads:
        counts = threads.map(lambda each: each(work), survivors)
        for doing in ("storage.head('a')", "put(storage, 'b')"):
            peer().dies_at("semaphore", doing)
        assert list(counts) == ["100"] * 3
    assert survivors[0](COUNT) == "300"


def test_a_forked_child_does_not_keep_the_lock_of_its_killed_parent(peer):
    survivor, parent = peer(), peer()
    child = int(parent("os.fork() or (os.close(1), time.sleep(120), os._exit(0))"))
    try:
        parent.dies_at("semaphore", "put(storage, 'a')")
        assert survivor(INCREMENT) == "1"
    finally:
        os.kill(child, signal.SIGKILL)


def test_the_lock_of_another_program_is_never_taken_from_it(peer):
    """Such as an earlier release, which takes no file lock."""
    ours = peer()
    ours("setattr(sys.modules['memsvc.storage.lmdb.locks'], 'PATIENCE_SECONDS', 0.1)")
    other = peer("bool(txn := __import__('lmdb').open(path).begin(write=True))")
    assert re.match("Unavailable: .* stop every process that has the store open", ours(INCREMENT))
    other.kill()
    other.wait()
    assert ours("storage.namespaces('', 1)") == "[]"
    assert ours(INCREMENT).startswith("Unavailable")
    ours.kill()
    ours.wait()
    assert peer()(INCREMENT) == "1"


def test_processes_may_open_the_store_as_the_last_one_closes_it(peer):
    peers = [peer("True") for _ in range(2)]
    work = "len([opened(path).close() for _ in range(400)])"
    with ThreadPoolExecutor() as threads:
        assert list(threads.map(lambda each: each(work), peers)) == ["400"] * 2


def test_a_kill_is_survived_after_compaction_has_made_new_semaphores(peer):
    survivor = peer()
    assert survivor("len(storage.compact())") == "2"
    peer().dies_at("semaphore", "put(storage, 'a')")
    assert survivor(INCREMENT) == "1"
