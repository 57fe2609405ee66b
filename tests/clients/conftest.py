import uuid

import pytest

from tests.clients.projects import (
    TYPESCRIPT,
    GoProject,
    TypeScriptProject,
    install_node_modules,
    run,
)
from tests.clients.trouble import Holds
from tests.server.harness import served


@pytest.fixture(scope="session")
def package(tmp_path_factory):
    """The packed TypeScript client."""
    install_node_modules()
    folder = tmp_path_factory.mktemp("package")
    run("npm", "pack", "--pack-destination", folder, cwd=TYPESCRIPT)
    return next(folder.glob("*.tgz"))


@pytest.fixture(scope="session")
def typescript(tmp_path_factory, package):
    return TypeScriptProject(tmp_path_factory.mktemp("typescript"), package)


@pytest.fixture(scope="session")
def go(tmp_path_factory):
    return GoProject(tmp_path_factory.mktemp("go"))


@pytest.fixture(params=["typescript", "go"])
def project(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="module")
def server(embedder, tmp_path_factory):
    """A real server that wants a key, and whose calls can be held."""
    with served(embedder, store=str(tmp_path_factory.mktemp("store"))) as running:
        running.admin = running.key("admin", "*")
        running.holds = Holds(running.engine)
        yield running


@pytest.fixture
def job(server):
    """How to reach a fresh namespace."""
    return {"address": server.grpc, "key": server.admin, "namespace": uuid.uuid4().hex}


@pytest.fixture
def memory(server, job):
    return server.client("embedded", job["namespace"])
