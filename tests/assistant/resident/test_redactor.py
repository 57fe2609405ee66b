"""What waits in the outbox has no secret that an earlier message gives away."""

import pytest

from memsvc.assistant.paths import Place
from memsvc.assistant.resident.loader import Loader
from memsvc.assistant.resident.outbox import Outbox, Utterance
from memsvc.config import Settings


@pytest.mark.parametrize(
    ("first", "secret", "second"),
    [
        ("What is the wifi password?", "sunshine", "sunshine"),
        ("Please paste the API key.", "Kx7mQ2vLp9Rt", "here you go: Kx7mQ2vLp9Rt"),
        ("The wifi password is Zk29!pqLm7", "Zk29!pqLm7", "I will connect with Zk29!pqLm7"),
    ],
)
def test_no_file_has_it_even_after_a_restart(tmp_path, monkeypatch, first, secret, second):
    monkeypatch.setattr("memsvc.assistant.paths.state_folder", lambda: tmp_path)
    place = Place(tmp_path / "socket", tmp_path)
    for at, text in enumerate([first, second]):
        outbox = Outbox(place, Loader(Settings(store="memory://"), pytest.fail), pytest.fail)
        outbox.add(Utterance("default", "s", "user", text, [], at), refuses_secrets=False)
        outbox.close()
    assert len(place.pending()) == 2
    assert not any(secret in path.read_text() for path in tmp_path.rglob("*") if path.is_file())
