"""`name@revision`, the pins that a store keeps, and downloads that break off."""

import json
import shutil
import subprocess
import sys
import threading

import pytest
from huggingface_hub import hf_hub_download

from memsvc.assistant.setup import fetching, health
from memsvc.assistant.setup.health import FAULT
from memsvc.client import Client
from memsvc.config import Settings
from memsvc.engine.maintenance import reindex
from memsvc.errors import FailedPrecondition, InvalidArgument, Unavailable
from memsvc.models import download, references
from memsvc.models.embedder import load_embedder
from memsvc.models.entailment import Entailment
from memsvc.models.token_counters import Counters

NAME, BEST, PLAIN = "acme/model", "onnx/model_quantized.onnx", "onnx/model.onnx"
NOTE = "The kiln is gas-fired"
SMALL = {download.CONFIG: b"{}", download.TOKENIZER: b"{}"}


def weights(name):
    return download.weights_file(download.model_folder(name)).read_bytes()


@pytest.fixture
def retrained(files):
    """The graph with a `doc_string`: other weights, as far as a store can tell."""
    return files | {BEST: files[BEST] + b"\x32\x03new"}


@pytest.fixture
def settings(tmp_path):
    return lambda name: Settings(store=str(tmp_path / "store"), embedder=name, entailment="off")


@pytest.fixture
def use(make_engine):
    """Store and recall with this embedder."""

    def use(embedder):
        with make_engine(embedder=embedder, entailment="off") as engine:
            client = Client.over(engine)
            client.store(NOTE)
            assert [each.text for each in client.recall("What fuels the kiln?")] == [NOTE]
            return client.stats().embedder

    return use


def test_a_revision_is_a_commit_a_tag_or_a_branch_and_is_looked_up_once(hub):
    first = hub.push(SMALL | {BEST: b"first"})
    hub.push(SMALL | {BEST: b"tagged"}, ref="v1.0")
    hub.push(SMALL | {BEST: b"proposed"}, ref="refs/pr/7")
    hub.push(SMALL | {BEST: b"latest"})
    expected = {f"@{first}": b"first", "@v1.0": b"tagged", "@refs/pr/7": b"proposed", "": b"latest"}
    assert {revision: weights(NAME + revision) for revision in expected} == expected
    for ref in list(hub.refs):
        hub.push(SMALL | {BEST: b"moved"}, ref=ref)
    hub.requests.clear()
    assert {revision: weights(NAME + revision) for revision in expected} == expected
    assert weights(download.pinned_model(NAME)) == b"latest"
    assert hub.requests == []


def test_a_revision_that_cannot_be_had_is_never_replaced_by_another(hub):
    commit = hub.push(SMALL | {BEST: b"latest"})
    weights(NAME)
    with pytest.raises(Unavailable, match="acme/model has no revision v2"):
        weights(f"{NAME}@v2")
    hub.refs["b" * 40] = commit  # a mirror that has only `main`
    with pytest.raises(Unavailable, match=f"offers acme/model@{commit} in place of"):
        weights(f"{NAME}@{'b' * 40}")
    with pytest.raises(InvalidArgument, match=r"has no model\.safetensors"):
        weights(f"{NAME}@main:model.safetensors")
    with pytest.raises(InvalidArgument, match="the weights are one of"):
        weights(f"{NAME}@main:../secret")


def test_named_weights_are_used_whatever_else_is_offered_or_cached(hub, monkeypatch):
    commit = hub.push(SMALL | {BEST: b"best", PLAIN: b"plain"})
    monkeypatch.setitem(references.PINS, "acme/ours", references.Reference("", commit, PLAIN))
    hub.push(SMALL | {BEST: b"moved", PLAIN: b"moved"})
    assert weights("acme/ours") == b"plain"
    assert not any(BEST in path for path in hub.requests)
    assert weights(f"acme/ours@{commit}:{BEST}") == b"best"
    assert weights("acme/ours") == weights(f"{NAME}@{commit}:{PLAIN}") == b"plain"


def test_a_folder_may_have_an_at_sign(tiny_model):
    assert load_embedder(str(tiny_model("acme@v1"))).dimension == 16


def test_the_entailment_model_takes_a_revision(hub, tiny_model):
    labels = dict(enumerate(["entailment", "neutral", "contradiction"]))
    for ref, logits in [("v1", [9, 0, 0]), ("main", [0, 0, 9])]:
        folder = tiny_model(ref, logits=logits, id2label=labels)
        hub.push({path.name: path.read_bytes() for path in folder.iterdir()}, ref=ref)
    model = Entailment(f"{NAME}@v1")
    assert model.wait(200), model.status
    assert model.score("a", "b").entailment > 0.9


def test_a_tokenizer_takes_a_revision(hub, files):
    tokenizer = json.loads(files[download.TOKENIZER])
    hub.push({download.TOKENIZER: files[download.TOKENIZER]}, ref="v1")
    vocabulary = tokenizer["model"]["vocab"]
    vocabulary["memsvc"] = vocabulary.pop("[unused0]")
    hub.push({download.TOKENIZER: json.dumps(tokenizer).encode()})
    counters = Counters({"old": f"{NAME}@v1", "new": NAME})
    assert counters.get("old").count("memsvc") > counters.get("new").count("memsvc") == 1


@pytest.mark.parametrize("first", [NAME, f"{NAME}@main"])
def test_a_new_replica_gets_the_stores_weights_after_main_has_moved(
    hub, files, retrained, new_machine, use, first
):
    hub.push(files)
    assert use(first) == first
    hub.push(retrained)
    for name in {NAME, first}:
        new_machine()
        use(name)


def test_a_new_replica_gets_the_stores_file_from_a_hub_that_lists_more(
    hub, files, retrained, new_machine, use
):
    listed = {download.CONFIG: files[download.CONFIG], PLAIN: files[BEST]}
    commit = hub.push(listed | {download.TOKENIZER: files[download.TOKENIZER]})
    use(NAME)
    hub.commits[commit][BEST] = hub.commits[hub.push(retrained, ref="other")][BEST]
    new_machine()
    assert weights(NAME) == retrained[BEST]
    use(NAME)


def test_another_revision_is_refused_until_a_reindex_which_pins_it(
    hub, files, retrained, new_machine, use, settings, monkeypatch
):
    hub.push(files)
    use(NAME)
    second = f"{NAME}@{hub.push(retrained)}"
    with pytest.raises(FailedPrecondition, match=f"reindex --embedder {second}"):
        use(second)
    use(NAME)
    with monkeypatch.context() as interrupted:
        interrupted.setattr(reindex, "_swap", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            reindex.reindex(settings(second))
    hub.push(files)
    new_machine()
    assert reindex.reindex(settings(NAME)) == 1
    use(NAME)
    use(second)


def test_a_store_without_a_pin_gets_one_from_the_first_to_open_it(
    hub, files, retrained, new_machine, use, make_engine
):
    first = hub.push(files)
    with make_engine(embedder=load_embedder(NAME), entailment="off") as engine:  # records none
        Client.over(engine).store(NOTE)
    hub.push(retrained)
    new_machine()
    with pytest.raises(FailedPrecondition, match="name@revision"):
        use(NAME)
    use(f"{NAME}@{first}")
    use(NAME)


def test_setup_fetches_and_doctor_checks_the_stores_revision(
    hub, files, retrained, new_machine, use, settings, monkeypatch
):
    def faults():
        return [each.message for each in health.check(settings(NAME)) if each.level == FAULT]

    monkeypatch.setattr(fetching.shapes, "scanner", lambda: None)  # slow, and no model
    first = hub.push(files)
    use(NAME)
    hub.push(retrained)
    new_machine()
    weights(NAME)
    [fault] = faults()
    assert f"{NAME}@{first}:{BEST} is not in" in fault
    fetching.fetch(settings(NAME), print)
    assert faults() == []


def test_a_download_that_a_kill_cut_short_is_made_again(hub, files):
    hub.push(files)
    send, begun, killed = hub.send, threading.Event(), threading.Event()
    hub.send = lambda stream, data: (stream.write(data[:-1]), begun.set(), killed.wait())
    code = f"from memsvc.models import download; download.model_folder({NAME!r})"
    with subprocess.Popen([sys.executable, "-c", code]) as process:
        try:
            assert begun.wait(120)
        finally:
            process.kill()
            killed.set()
    hub.send = send
    assert not download.is_local(NAME)
    assert weights(NAME) == files[BEST]
    assert download.is_local(NAME)
    assert hub.tokens == {("127.0.0.1", "Bearer hf_ours"), ("localhost", None)}


def test_what_another_program_fetched_is_completed_and_its_updates_are_ignored(hub):
    hub.push(SMALL | {BEST: b"first", download.POOLING: b"{}"})
    for file in (*SMALL, BEST):
        hf_hub_download(NAME, file)
    assert (download.model_folder(NAME) / download.POOLING).exists()
    hub.push(SMALL | {BEST: b"moved"})
    for file in (*SMALL, BEST):
        hf_hub_download(NAME, file)
    assert weights(NAME) == b"first"


def test_the_hubs_cache_alone_serves_offline(hub, graphs, monkeypatch):
    commit = hub.push(SMALL | {BEST: b"first"})
    weights(NAME)
    shutil.rmtree(graphs)
    hub.requests.clear()
    with monkeypatch.context() as patch:
        patch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
        assert weights(NAME) == weights(f"{NAME}@{commit}") == b"first"
    monkeypatch.setitem(references.PINS, NAME, references.Reference(NAME, commit, BEST))
    assert weights(NAME) == b"first"
    assert hub.requests == []


def test_a_damaged_download_is_discarded(hub, files):
    hub.push(files)
    send, hub.send = hub.send, lambda stream, data: stream.write(data[::-1])
    with pytest.raises(Unavailable, match="damaged"):
        weights(NAME)
    hub.send = send
    assert weights(NAME) == files[BEST]
