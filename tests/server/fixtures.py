"""Fixtures for the tests of everything that talks to a server."""

import uuid
from contextlib import ExitStack

import pytest

from tests.server.harness import served


@pytest.fixture(scope="module")
def server(embedder, tmp_path_factory):
    """A server without keys, shared by a module's tests."""
    with served(embedder, store=str(tmp_path_factory.mktemp("store"))) as running:
        yield running


@pytest.fixture
def start(embedder):
    """Starts a server of the test's own, with the given settings."""
    with ExitStack() as stack:
        yield lambda **settings: stack.enter_context(served(embedder, **settings))


@pytest.fixture
def namespace():
    return uuid.uuid4().hex


@pytest.fixture(params=["grpc", "rest"])
def protocol(request):
    return request.param
