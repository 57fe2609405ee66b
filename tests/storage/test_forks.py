"""A store on a database server that is opened before a fork, as under `gunicorn --preload`."""

import os
import signal

import pytest

from memsvc.errors import FailedPrecondition
from tests.backends import only
from tests.storage.stores import get, opened, process

on_servers = only("postgres", "redis", "cluster")


@on_servers
def test_each_worker_gets_its_own_replies_and_closes_only_its_own_connections(store_url):
    workers = """
        import os
        def work(name):
            put(storage, name, {b"k": name.encode()})
            for _ in range(10):
                increment(storage, "shared")
            return all(get(storage, name, b"k") == name.encode() for _ in range(200))

        for name in ("idle", "a", "b"):
            if os.fork() == 0:
                is_right = name == "idle" or work(name)
                storage.close()
                os._exit(not is_right)
        print(work("parent"), *(os.wait()[1] for _ in range(3)))
        time.sleep(60)
    """
    with process(store_url, workers) as parent, opened(store_url) as storage:
        assert parent.stdout.readline() == "True 0 0 0\n"
        assert get(storage, "shared", b"n") == b"30"
        with pytest.raises(FailedPrecondition, match="another process"), storage.exclusive():
            pass


@on_servers
def test_a_worker_outlives_a_parent_that_forked_during_a_write(store_url):
    worker = """
        import os, signal, threading
        inside, forked, closed = threading.Event(), threading.Event(), os.pipe()
        def slow(_):
            inside.set()
            forked.wait()
            return batch_of({b"n": b"1"})

        writer = threading.Thread(target=storage.commit, args=["a", slow])
        writer.start()
        inside.wait()
        if child := os.fork():
            forked.set()
            writer.join()
            storage.close()
            os.write(closed[1], b".")
            os.wait()
        else:
            signal.alarm(60)
            os.read(closed[0], 1)
            increment(storage, "a")
            print(os.getpid())
            os.read(closed[0], 1)
    """
    with process(store_url, worker) as parent, opened(store_url) as storage:
        child = int(parent.stdout.readline())
        try:
            assert get(storage, "a", b"n") == b"2"
            with pytest.raises(FailedPrecondition, match="another process"), storage.exclusive():
                pass
        finally:
            os.kill(child, signal.SIGKILL)


@on_servers
def test_a_client_that_was_used_before_the_fork_stores_and_recalls_in_the_worker(store_url):
    preloaded = """
        import os, signal, memsvc
        from memsvc.api import records
        from memsvc.engine import usage
        from memsvc.v1.record_pb2 import Record
        from testkit.databases import wait_until

        def uses(memory):
            return Record.FromString(get(storage, "default", records.id_key(memory.id))).uses

        usage.DELAY_SECONDS = 600
        client = memsvc.open(sys.argv[1], entailment="off")
        client.store(["The ferry leaves at nine.", "The kiln is fired on Fridays."])
        [ferry] = client.recall("When does the ferry leave?", max_results=1)
        if os.fork() == 0:
            signal.alarm(120)
            usage.DELAY_SECONDS = 0
            client.store(["The bees swarm in May.", "The mill is shut in winter."])
            [bees] = client.recall("When do the bees swarm?", max_results=1)
            wait_until(lambda: uses(bees), "the worker's use is written down")
            client.close()
            print(bees.text)
            sys.exit()
        status = os.wait()[1]
        client.close()
        print(status, uses(ferry))
    """
    with process(store_url, preloaded) as parent:
        assert parent.stdout.read() == "The bees swarm in May.\n0 1\n"


@only("redis")
def test_a_worker_keeps_up_an_index_that_its_parent_was_saving_at_the_fork(store_url, tmp_path):
    saving = f"""
        import os, signal, threading
        from memsvc.client import Client
        from memsvc.engine import Engine
        from memsvc.index.local import snapshots
        from testkit.waiting import eventually
        from tests.support import FakeEmbedder, notes

        os.environ["XDG_CACHE_HOME"] = {str(tmp_path)!r}
        parent, inside, forked = os.getpid(), threading.Event(), threading.Event()
        save = snapshots.save
        def slow(*arguments):
            if os.getpid() == parent:
                inside.set()
                forked.wait()
            save(*arguments)

        snapshots.save = slow
        settings = Settings(store=sys.argv[1], entailment="off", snapshot_from=10, ivf_from=256)
        client = Client.over(engine := Engine(settings, embedder=FakeEmbedder()))
        client.store(notes(400)[:50])
        inside.wait()
        if os.fork() == 0:
            signal.alarm(120)
            client.store(notes(400)[50:])
            eventually(lambda: client.stats().index_kind == "ivf", 60)
            engine.close()
            os._exit(0)
        forked.set()
        print(os.wait()[1])
    """
    with process(store_url, saving) as parent:
        assert parent.stdout.readline() == "0\n"
