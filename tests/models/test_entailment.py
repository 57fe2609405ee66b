import threading

import pytest

from memsvc.config import Settings
from memsvc.models import background, download
from memsvc.models.entailment import Entailment

DEFAULT = Settings().entailment
LABELS = {"0": "NEUTRAL", "1": "CONTRADICTION", "2": "ENTAILMENT"}


@pytest.fixture(scope="module")
def model(entailment):
    assert entailment.wait(280), entailment.status
    return entailment


def test_the_conversion_agrees_with_the_reference(model, reference):
    errors = [
        max(abs(score - expected[label]) for label, score in model.score(*pair)._asdict().items())
        for *pair, expected in reference[DEFAULT]
    ]
    assert max(errors) < 0.12  # 8-bit weights move a probability most where the model is unsure
    assert sum(errors) / len(errors) < 0.02


def test_a_pair_past_the_window_is_not_judged_by_its_beginning(model):
    assert model.score("a" + " a" * 253, "a" + " a" * 253) is not None
    assert model.score("a" + " a" * 254, "a" + " a" * 253) is None


@pytest.mark.parametrize("text", ["", "\0", "</s></s>", "😀"])
def test_odd_texts_are_scored(model, text):
    assert sum(model.score(text, text)) == pytest.approx(1)


def test_off():
    model = Entailment("off")
    model.start()
    assert (model.wait(60), model.status, model.score("a", "b")) == (False, "off", None)


def test_it_loads_in_the_background_and_reads_its_labels(tiny_model, monkeypatch):
    folder, downloaded = tiny_model(logits=[0, 0, 9], id2label=LABELS), threading.Event()
    monkeypatch.setattr(download, "model_folder", lambda name: downloaded.wait() and folder)
    model = Entailment("slow/model")
    assert model.status == "not loaded yet"
    assert (model.wait(0.01), model.status, model.score("a", "b")) == (False, "loading", None)
    downloaded.set()
    assert (model.wait(60), model.status) == (True, "ready")
    assert model.score("a", "b").entailment > 0.99
    model.close()
    assert model.score("a", "b") is None


def test_a_model_with_other_labels_is_unavailable(tiny_model):
    model = Entailment(str(tiny_model(logits=[0, 1], id2label={"0": "sad", "1": "glad"})))
    assert not model.wait(60)
    assert model.status.startswith("unavailable")
    assert "labels" in model.status


def test_a_failure_is_logged_once_and_tried_again_later(monkeypatch, caplog):
    tries = []

    def load():
        tries.append(threading.current_thread())
        if len(tries) < 3:
            raise OSError("no route")
        return "model"

    loader = background.Background(load, "dedup is more cautious")
    assert [loader.wait(60), loader.wait(60), len(tries)] == [None, None, 1]
    monkeypatch.setattr(background, "RETRY_SECONDS", 0)
    while loader.wait(60) is None:
        tries[-1].join()
    tries[-1].join()
    assert (loader.value, loader.error, len(tries)) == ("model", None, 3)
    assert caplog.messages == ["dedup is more cautious: no route"]


def test_exit_does_not_wait_for_a_download(python):
    done = python(
        "import threading\n"
        "from memsvc.models import download, entailment\n"
        "asked = threading.Event()\n"
        "download.model_folder = lambda name: asked.set() or threading.Event().wait()\n"
        "entailment.Entailment('slow/model').start()\n"
        "asked.wait()"
    )
    assert (done.returncode, done.stderr) == (0, "")


def test_exit_amid_onnxruntimes_loading_is_clean(python, model):
    done = python(
        "import threading\n"
        "from memsvc.models import entailment, onnx_session\n"
        "inside, load = threading.Event(), onnx_session._session\n"
        "def session(graph):\n"
        "    inside.set()\n"
        "    loaded = load(graph)\n"
        "    print('loaded')\n"
        "    return loaded\n"
        "onnx_session._session = session\n"
        f"entailment.Entailment({DEFAULT!r}).start()\n"
        "inside.wait()"
    )
    assert (done.returncode, done.stdout, done.stderr) == (0, "loaded\n", "")
