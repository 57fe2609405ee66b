"""Simultaneous writers, through the engine, on every backend."""

import json
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

from memsvc.client import Client
from tests.backends import SHARED, only
from tests.storage.stores import ROOT
from tests.support import notes

SENTENCE = "The spare key hangs behind the boiler."
# Reads a list of texts a line, stores each from a thread of its own, and prints how many were new.
WRITER = """
import json, sys, memsvc
from concurrent.futures import ThreadPoolExecutor

with memsvc.open(sys.argv[1], entailment="off") as memory, ThreadPoolExecutor(6) as threads:
    for line in sys.stdin:
        print(sum(reply.stored for reply in threads.map(memory.store, json.loads(line))))
"""


def test_sixteen_threads_write_one_sentence(store_url, make_engine):
    memory = Client.over(make_engine(store=store_url, entailment="off"))
    together = threading.Barrier(16)

    def write(_):
        together.wait()
        return memory.store(SENTENCE)

    with ThreadPoolExecutor(16) as threads:
        replies = list(threads.map(write, range(16)))
    assert sorted(reply.stored for reply in replies) == [0] * 15 + [1]
    assert len({reply.results[0].id for reply in replies}) == 1
    assert memory.stats().total_memories == 1


@only(*SHARED)
def test_three_processes_share_a_store_and_one_is_killed(store_url, make_engine):
    memory = Client.over(make_engine(store=store_url, entailment="off"))
    command = [sys.executable, "-u", "-c", WRITER, store_url]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "cwd": ROOT}
    with ExitStack() as stack:
        writers = [stack.enter_context(subprocess.Popen(command, **pipes)) for _ in range(3)]

        def new_among(*lists):
            for writer, texts in zip(writers, lists, strict=False):
                print(json.dumps(texts), file=writer.stdin, flush=True)
            return sum(int(writer.stdout.readline()) for writer in writers[: len(lists)])

        assert new_among([], [], []) == 0  # all three are ready
        assert new_among(*[[SENTENCE] * 6] * 3) == 1
        own = notes(120)
        assert new_among(own[:40], own[40:80], own[80:]) == 120
        writers[2].kill()

        assert {each.text for each in memory.list()} == {*own, SENTENCE}
        assert new_among([own[-1]], [own[0]]) == 0
        memory.forget(next(memory.recall(SENTENCE)).id)
        assert new_among([SENTENCE], [SENTENCE]) == 1
        assert memory.stats().total_memories == 121
