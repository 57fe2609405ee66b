"""A pytest plugin: a fresh store of every kind, on real servers that start when first needed.

`store_url` is an empty store and `new_store()` makes more. Both run a test once for each kind;
`@only("lmdb", "redis")` narrows that. `database` is the kind's server.
"""

import itertools
import os
import shutil

import pytest

from testkit.databases import Postgres, Redis, RedisCluster, Valkey, postgres_with_pgvector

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
        lacking(f"{' and '.join(missing)} on PATH")


def lacking(what):
    """Skip the test, or fail it where every test must run."""
    stop = pytest.fail if os.environ.get("REQUIRE_TOOLS") == "1" else pytest.skip
    stop(f"needs {what}; see docs/architecture.md")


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
        if backend == "postgres":
            if not postgres_with_pgvector():
                lacking("a postgres with pgvector on PATH")
            # The tests kill processes, never the machine; and compaction overwrites the whole log.
            server = Postgres("fsync=off", "max_wal_size=80MB")
        else:
            require(*SERVERS[backend].programs)
            server = SERVERS[backend]()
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
