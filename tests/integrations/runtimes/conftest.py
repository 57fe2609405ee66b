import os

import pytest

from memsvc.client import AsyncClient, Client
from memsvc.errors import Unavailable

# Before the frameworks are imported, and for the examples' processes too.
os.environ |= {"OPENAI_AGENTS_DISABLE_TRACING": "1", "OTEL_SDK_DISABLED": "true"}


@pytest.fixture(scope="session")
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="session", autouse=True)
async def _one_event_loop(anyio_backend):
    """gRPC would deliver the end of a cancelled call to the closed loop of an earlier test."""
    yield  # noqa: PT022


@pytest.fixture
def engine(make_engine):
    return make_engine(store="memory://", entailment="off")


@pytest.fixture
def client(engine):
    return AsyncClient.over(engine, "app")


@pytest.fixture
def admin(engine):
    return Client.over(engine)


@pytest.fixture
def stored(admin):
    """The text of every sighting in the store, once for each write."""

    def texts():
        memories = (
            admin.get(each.id, namespace=name)
            for name in admin.list_namespaces()
            for each in admin.list(namespace=name)
        )
        return [s.text for each in memories for s in each.sightings for _ in range(s.count)]

    return texts


@pytest.fixture
def outage(engine, monkeypatch):
    """While these hold an RPC's name, it is `refused`, or is done and its reply is `lost`."""

    class Outage:
        refused = lost = ()

    def call(name, *rest, real=engine.call):
        reply = None if name in Outage.refused else real(name, *rest)
        if name in (*Outage.refused, *Outage.lost):
            raise Unavailable("the store is down")
        return reply

    monkeypatch.setattr(engine, "call", call)
    return Outage
