import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from memsvc.config import Settings
from memsvc.models import background, download
from memsvc.models.deberta import bucket_table
from memsvc.models.entailment import Entailment
from memsvc.models.graphs import graph_file
from memsvc.models.tokenizer import Tokenizer

DEFAULT = Settings().entailment
SMALL = "cross-encoder/nli-MiniLM2-L6-H768"
LABELS = {"0": "NEUTRAL", "1": "CONTRADICTION", "2": "ENTAILMENT"}


@pytest.fixture(scope="module")
def model(entailment):
    assert entailment.wait(280), entailment.status
    return entailment


def errors(model, cases):
    for case in cases:
        scores = model.score(*case["pair"])._asdict()
        yield max(abs(scores[label] - expected) for label, expected in case["scores"].items())


@pytest.mark.parametrize(("name", "mean", "worst"), [(DEFAULT, 0.01, 0.08), (SMALL, 0.03, 0.12)])
def test_the_conversion_agrees_with_the_reference(reference, name, mean, worst):
    model = Entailment(name)
    assert model.wait(280), model.status
    found = list(errors(model, reference[name]))
    assert max(found) < worst  # rounding moves a probability most where the model is unsure
    assert sum(found) / len(found) < mean


@pytest.mark.parametrize("name", [DEFAULT, SMALL])
def test_the_tokens_agree_with_the_reference(reference, name):
    tokenizer = Tokenizer(download.model_folder(name) / download.TOKENIZER)
    for case in reference[name]:
        assert tokenizer.pair(*case["pair"])[0] == case["ids"]


def test_distances_fall_into_the_references_buckets(reference):
    table = bucket_table(512, 256) - 256
    assert table[:, 0].tolist() == (-table[0]).tolist() == reference["buckets"]


def test_a_model_with_other_attention_says_what_to_do(tmp_path, graphs):
    folder = download.model_folder(DEFAULT)
    copy = tmp_path / "model"
    copy.mkdir()
    for file in (download.TOKENIZER, "model.safetensors"):
        (copy / file).symlink_to(folder / file)
    config = download.read_json(folder / download.CONFIG) | {"share_att_key": False}
    (copy / download.CONFIG).write_text(json.dumps(config))
    model = Entailment(str(copy))
    assert not model.wait(60)
    assert "export this deberta-v2 model" in model.status


def test_the_default_fits_450_mb_and_returns_what_a_long_pair_needed(python, model):
    assert graph_file(download.model_folder(DEFAULT)).stat().st_size < 450e6
    done = python(
        "import psutil\n"
        "from memsvc.models import entailment, onnx_session\n"
        "resident = lambda: psutil.Process().memory_info().rss\n"
        f"before, model = resident(), entailment.Entailment({DEFAULT!r})\n"
        "assert model.wait(100)\n"
        "loaded = resident()\n"
        "assert all(model.both_ways('a ' * 250, 'b ' * 250) for _ in range(2))\n"
        "print(loaded - before, resident() - loaded)"
    )
    assert done.returncode == 0, done.stderr
    loading, kept = map(int, done.stdout.split())
    assert loading < 450e6
    assert kept < 120e6


def test_both_ways_gives_each_direction_also_to_many_threads(model):
    more, less = "Mara has a brown dog called Pip.", "Mara has a dog."
    expected = model.score(more, less), model.score(less, more)
    assert expected[0].entailment > 0.9 > expected[1].entailment
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(model.both_ways, [more] * 8, [less] * 8)) == {expected}
    assert model.both_ways("a " * 600, less) is None


def test_both_ways_runs_the_directions_at_once(monkeypatch):
    model, meeting = Entailment("off"), threading.Barrier(2, timeout=30)
    monkeypatch.setattr(model, "score", lambda *pair: (meeting.wait(), pair)[1])
    assert model.both_ways("a", "b") == (("a", "b"), ("b", "a"))


def test_a_pair_past_the_window_is_not_judged_by_its_beginning(model):
    assert model.score("a " * 254, "a " * 253) is not None
    assert model.score("a " * 254, "a " * 254) is None


@pytest.mark.parametrize("text", ["", "\0", "[SEP][CLS]", "😀"])
def test_odd_texts_are_scored(model, text):
    assert sum(model.score(text, text)) == pytest.approx(1)


def test_off():
    model = Entailment("off")
    model.start()
    assert (model.wait(60), model.status, model.score("a", "b")) == (False, "off", None)
    assert model.both_ways("a", "b") is None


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


def test_a_child_that_was_forked_during_the_load_loads_for_itself(python):
    done = python(
        "import os, threading\n"
        "from memsvc.models.background import Background\n"
        "parent = os.getpid()\n"
        "loader = Background(lambda: os.getpid() != parent or threading.Event().wait(), '')\n"
        "loader.start()\n"
        "os.wait() if os.fork() else print(loader.wait(60))"
    )
    assert done.stdout == "True\n"


def test_a_child_that_was_forked_amid_onnxruntimes_loading_gets_the_model(python, model):
    done = python(
        "import os, threading, time\n"
        "from memsvc.models import entailment, onnx_session\n"
        "inside = threading.Event()\n"
        "onnx_session.OnnxModel = lambda folder: inside.set() or time.sleep(0.2)\n"
        "entailment._Classifier.score = lambda *_: None\n"
        f"model = entailment.Entailment({DEFAULT!r})\n"
        "model.start()\n"
        "inside.wait()\n"
        "os.wait() if os.fork() else print(model.wait(20))"
    )
    assert done.stdout == "True\n"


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
