"""Shorthands for the storage tests."""

import secrets
import subprocess
import sys
import textwrap
from contextlib import contextmanager, suppress
from pathlib import Path

from memsvc.config import Settings
from memsvc.storage import open_storage
from memsvc.storage.base import Batch, Table

ROOT = Path(__file__).parents[2]


def opened(url, **settings):
    return open_storage(Settings(store=str(url), **settings))


def batch_of(rows=(), table=Table.RECORDS, entry=b"entry", keep=100, **more):
    batch = Batch(secrets.randbits(63), entry, keep, **more)
    batch.writes[table].update(rows)
    return batch


def put(storage, namespace, rows=(), **more):
    batch = batch_of(rows, **more)
    assert storage.commit(namespace, lambda _: batch)
    return batch


def get(storage, namespace, key, table=Table.RECORDS):
    return storage.read(namespace, table, [key])[0]


def increment(storage, namespace):
    def build(_):
        return batch_of({b"n": b"%d" % (int(get(storage, namespace, b"n") or 0) + 1)})

    storage.commit(namespace, build)


@contextmanager
def process(url, code):
    """Run `code` in another process, where `storage` is open. Killed at the end of the block."""
    head = "import sys, time\nfrom tests.storage.stores import *\n"
    script = f"{head}storage = open_storage(Settings(store=sys.argv[1]))\n{textwrap.dedent(code)}"
    command = [sys.executable, "-u", "-c", script, str(url)]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True) as child:
        try:
            yield child
        finally:
            child.kill()


def files_holding(folder, needle):
    def holds(path):
        with suppress(FileNotFoundError):  # a running server may remove it
            return path.is_file() and needle in path.read_bytes()

    return [path.name for path in Path(folder).rglob("*") if holds(path)]
