import os
from contextlib import ExitStack

import pytest

from memsvc.client import Client
from memsvc.config import Settings
from memsvc.engine import Engine
from memsvc.models.embedder import load_embedder
from memsvc.models.entailment import Entailment
from tests.support import Clock, FakeEmbedder

pytest_plugins = ["tests.backends", "tests.server.fixtures"]


@pytest.fixture(scope="session", autouse=True)
def _own_settings(tmp_path_factory):
    """Keep the developer's settings and store out of the tests."""
    empty = tmp_path_factory.mktemp("settings") / "config.toml"
    empty.touch()
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("MEMSVC_")]:
            patch.delenv(name)
        patch.setenv("MEMSVC_CONFIG", str(empty))
        patch.setenv("XDG_DATA_HOME", str(empty.parent))
        yield


@pytest.fixture(scope="session")
def embedder():
    model = load_embedder(Settings().embedder)
    yield model
    model.close()


@pytest.fixture(scope="session")
def entailment():
    model = Entailment(Settings().entailment)
    assert model.wait(280), model.status
    yield model
    model.close()


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def make_engine(tmp_path, request):
    """Opens engines, by default on one fresh LMDB store and with the real, shared models."""
    with ExitStack() as engines:

        def make(*, embedder=None, clock=None, **settings):
            if embedder is None:
                embedder = request.getfixturevalue("embedder")
            if isinstance(embedder, str):
                settings["embedder"], embedder = embedder, None
            if isinstance(embedder, FakeEmbedder):
                settings.setdefault("entailment", "off")
            settings.setdefault("entailment_seconds", 600)  # so that a busy machine decides alike
            settings.setdefault("store", str(tmp_path / "store"))
            engine = Engine(Settings(**settings), embedder=embedder, clock=clock)
            engines.enter_context(engine)
            if "entailment" not in settings:
                engine.core.entailment = request.getfixturevalue("entailment")
            return engine

        yield make


@pytest.fixture
def memory(make_engine):
    """A client with the real models and clock."""
    return Client.over(make_engine())


@pytest.fixture
def make_fake(make_engine, clock):
    """Opens clients with the fake embedder and the `clock` fixture, for unit tests."""
    return lambda **settings: Client.over(
        make_engine(embedder=FakeEmbedder(), clock=clock, **settings)
    )


@pytest.fixture
def fake(make_fake):
    return make_fake()
