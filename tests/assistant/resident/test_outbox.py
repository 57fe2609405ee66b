"""Messages that wait in the outbox go with a Forget, and with their store."""

import shutil
import time
from contextlib import contextmanager

import pytest
from click.testing import CliRunner

from memsvc.assistant.paths import Place
from memsvc.assistant.resident.loader import Loader
from memsvc.assistant.resident.outbox import Outbox, Utterance
from memsvc.cli import cli
from memsvc.client import Client
from memsvc.config import Settings
from testkit.waiting import eventually
from tests.support import texts

KILN, CLAY, GLAZE = "Kiln 4 is gas-fired", "Clay comes from Devon", "The glaze is mixed on Mondays"


class Shop:
    """A store, and the parts of its resident process."""

    def __init__(self, folder):
        self.store = folder / "store"
        self.place = Place.of({"store": str(self.store)})
        self._no_model = str(folder / "no-model")

    @contextmanager
    def resident(self, *, can_store):
        model = {} if can_store else {"embedder": self._no_model}
        loader = Loader(Settings(store=str(self.store), entailment="off", **model), print)
        outbox = Outbox(self.place, loader, print)
        loader.start()
        outbox.start()
        try:
            yield outbox
        finally:
            outbox.close()
            loader.close()

    def say(self, outbox, session_id, role, text):
        message = Utterance("shop", session_id, role, text, [], time.time_ns())
        outbox.add(message, refuses_secrets=False)


@pytest.fixture
def shop(tmp_path, monkeypatch, embedder):
    """Two messages wait, since the process had no embedder."""
    monkeypatch.setattr("memsvc.assistant.paths.state_folder", lambda: tmp_path / "state")
    shop = Shop(tmp_path)
    with shop.resident(can_store=False) as outbox:
        shop.say(outbox, "one", "user", KILN)
        shop.say(outbox, "two", "assistant", CLAY)
        eventually(shop.place.store_mark.exists)
    assert len(shop.place.pending()) == 2
    return shop


@pytest.fixture
def stored_afterwards(shop, make_engine):
    """What the store holds once a new process has stored what waits, and one more message."""

    def read():
        with shop.resident(can_store=True) as outbox:
            shop.say(outbox, "one", "user", GLAZE)
            eventually(lambda: not len(outbox), 120)
        with make_engine(entailment="off") as engine:
            return texts(Client.over(engine, "shop").list())

    return read


def test_a_forget_by_any_client_stops_them(make_engine, stored_afterwards):
    with make_engine(entailment="off") as engine:
        Client.over(engine, "shop").forget(session_id="one")
    assert stored_afterwards() == [CLAY, GLAZE]


@pytest.mark.parametrize(
    ("flags", "counted", "left"),
    [
        ("-n shop --all", 2, 0),
        ("--namespace-prefix shop --all", 2, 0),
        ("-n shop --session one", 1, 1),
        ("-n shop --source assistant", 1, 1),
        ("-n shop --all --dry-run", 2, 2),
        ("-n shop --tag old", 0, 2),
        ("--all", 0, 2),
    ],
)
def test_the_command_deletes_their_files_at_once(shop, flags, counted, left):
    result = CliRunner().invoke(cli, ["forget", "--store", str(shop.store), *flags.split()])
    assert result.exit_code == 0, result.output
    assert f"{counted} waiting" in result.stdout if counted else "waiting" not in result.stdout
    assert len(shop.place.pending()) == left


def test_they_are_not_stored_in_a_new_store(shop, stored_afterwards):
    shutil.rmtree(shop.store)
    assert stored_afterwards() == [GLAZE]


def test_a_process_whose_store_is_deleted_drops_them(shop):
    shop.place.store_mark.unlink()
    with shop.resident(can_store=False) as outbox:
        shop.say(outbox, "one", "user", GLAZE)
        eventually(shop.place.store_mark.exists)
        shutil.rmtree(shop.store)
    assert not shop.place.pending()
