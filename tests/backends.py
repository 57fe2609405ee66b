"""A pytest plugin: a fresh store of every kind, on real servers that start when first needed.

`store_url` is an empty store and `new_store()` makes more. Both run a test once for each kind;
`@only("lmdb", "redis")` narrows that. `database` is the kind's server.
"""

import itertools
import os
import shutil

import pytest

from bench.databases import Postgres, Redis, RedisCluster, Valkey

SERVERS = {"postgres": Postgres, "redis": Redis, "valkey": Valkey, "cluster": RedisCluster}
FILES = ("lmdb", "sqlite")
SHARED = (*FILES, *SERVERS)  # those that several processes can open
KINDS = ("memory", *SHARED)


def _marked(kinds):
    return [pytest.param(k, marks=pytest.mark.backends if k in SERVERS else ()) for k in kinds]


def only(*kinds):
    return pytest.mark.parametrize("backend", _marked(kinds), indirect=True)


def require(*programs):
    if missing := [program for program in programs if not shutil.which(program)]:
        reason = f"needs {' and '.join(missing)} on PATH; see docs/backends.md"
        if os.environ.get("REQUIRE_TOOLS") == "1":
            pytest.fail(reason)
        pytest.skip(reason)


@pytest.fixture(scope="session")
def running_servers():
    running = {}
    yield running
    for server in running.values():
        server.__exit__()


@pytest.fixture(params=_marked(KINDS))
def backend(request):
    return request.param


@pytest.fixture
def database(backend, running_servers):
    if backend in SERVERS and backend not in running_servers:
        require(*SERVERS[backend].programs)
        # The tests kill processes, never the machine, so Postgres need not wait for the disk.
        server = Postgres("fsync=off") if backend == "postgres" else SERVERS[backend]()
        running_servers[backend] = server.__enter__()
    return running_servers.get(backend)


@pytest.fixture
def new_store(backend, database, tmp_path):
    if database:
        return database.new_store
    pattern = {"memory": "memory://", "lmdb": "{}", "sqlite": "sqlite:///{}.db"}[backend]
    numbers = itertools.count()
    return lambda: pattern.format(tmp_path / f"store-{next(numbers)}")


@pytest.fixture
def store_url(new_store):
    return new_store()
