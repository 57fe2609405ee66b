"""Real servers, killed and side by side."""

import itertools
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import memsvc
from memsvc.errors import MemsvcError, NotFound
from tests.support import notes, serve, texts

QUICK = {"MEMSVC_ENTAILMENT": "off", "MEMSVC_SNAPSHOT_FROM": "10"}


def test_a_killed_server_keeps_what_it_acknowledged_and_what_it_forgot(tmp_path):
    written, acknowledged, enough = iter(notes(5000)), [], threading.Event()
    with serve(tmp_path, "--http", "off", env=QUICK) as server, memsvc.connect(server.grpc) as one:
        secret = one.store(["The vault code is 4417", *itertools.islice(written, 40)]).results[0]
        while not list(tmp_path.glob("*/*.index")):
            time.sleep(0.01)
        one.forget(secret.id)

        def write():
            while batch := list(itertools.islice(written, 3)):
                one.store(batch)
                acknowledged.extend(batch)
                if len(acknowledged) > 30:
                    enough.set()

        with ThreadPoolExecutor() as pool:
            writing = pool.submit(write)
            assert enough.wait(120)
            server.process.kill()
            assert isinstance(writing.exception(), MemsvcError)

    with serve(tmp_path, "--http", "off", env=QUICK) as server, memsvc.connect(server.grpc) as two:
        kept = texts(two.list())
        assert kept[40 : 40 + len(acknowledged)] == acknowledged
        assert (len(kept) - 40) % 3 == 0  # the batch in flight is whole or absent
        shown = [*kept, *texts(two.recall("vault code")), *map(str, two.export())]
        assert not any("4417" in text and "vault" in text for text in shown)
        with pytest.raises(NotFound):
            two.get(secret.id)
        assert two.store("The vault code is 4417").stored == 1
        assert next(two.recall("vault code")).text == "The vault code is 4417"


def test_clients_of_two_processes_write_one_sentence_at_once(tmp_path):
    with (
        serve(tmp_path, "--http", "off", env=QUICK) as first,
        serve(tmp_path, "--http", "off", env=QUICK) as second,
        ThreadPoolExecutor(16) as pool,
    ):
        start = threading.Barrier(16)

        def write(server):
            with memsvc.connect(server.grpc) as client:
                start.wait()
                return client.store("The kiln is in the yard")

        replies = list(pool.map(write, [first, second] * 8))
    assert (sum(r.stored for r in replies), sum(r.merged for r in replies)) == (1, 15)
