import shutil
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from memsvc.errors import InvalidArgument, Unavailable
from memsvc.models import graphs as cache
from memsvc.models.embedder import load_embedder

COMMIT = "a" * 40
LOAD = """
import os, sys
from memsvc.errors import Unavailable
from memsvc.models.embedder import load_embedder
try:
    load_embedder("acme/model")
except Unavailable as error:
    sys.exit(str(error))
print("huggingface_hub" in sys.modules, os.environ["ORT_DISABLE_TELEMETRY"])
"""


@pytest.fixture
def load_from(python, tmp_path):
    def load(port):
        return python(
            LOAD,
            HF_ENDPOINT=f"http://127.0.0.1:{port}",
            HF_HOME=tmp_path / "hf",
            NO_PROXY="127.0.0.1",
            **dict.fromkeys(["HF_HUB_CACHE", "HF_HUB_OFFLINE", "ORT_DISABLE_TELEMETRY"]),
        )

    return load


def test_the_hub_is_asked_only_once(hub, files, load_from):
    hub.push(files | {"model.safetensors": b""})
    first = load_from(hub.server_port)
    assert first.stdout == "True 1\n", first.stderr
    assert not any("safetensors" in path for path in hub.requests)
    hub.requests.clear()
    assert load_from(hub.server_port).stdout == "False 1\n"
    assert hub.requests == []


def test_without_a_network_the_error_says_what_to_do_and_a_copied_cache_serves(
    load_from, minilm_folder, tmp_path
):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        done = load_from(deaf.getsockname()[1])
        assert done.stdout == ""
        assert "cannot download the model acme/model" in done.stderr
        assert "MEMSVC_EMBEDDER" in done.stderr
        assert "Retry" not in done.stderr

        repository = tmp_path / "hf/hub/models--acme--model"
        shutil.copytree(minilm_folder, repository / "snapshots" / COMMIT)
        (repository / "refs").mkdir()
        (repository / "refs/main").write_text(COMMIT)
        assert load_from(deaf.getsockname()[1]).returncode == 0


@pytest.mark.parametrize(
    "name", ["", "/no/such/folder", "./missing", "two words", "a/b/c", "a/b@", "a@../b", "a@b@c"]
)
def test_a_bad_name_is_refused(name):
    with pytest.raises(InvalidArgument, match="neither a folder nor a hub name"):
        load_embedder(name)


@pytest.mark.parametrize("file", ["config.json", "tokenizer.json", "model.safetensors"])
def test_a_missing_or_damaged_file_is_a_clear_error(tiny_model, graphs, file):
    folder = tiny_model()
    (folder / file).write_text("{")
    with pytest.raises(Unavailable, match="cannot load the model"):
        load_embedder(str(folder))
    assert not list(graphs.glob("*.partial"))
    (folder / file).unlink()
    with pytest.raises(InvalidArgument, match=file):
        load_embedder(str(folder))


def test_an_unknown_architecture_says_what_to_do(tiny_model):
    with pytest.raises(Unavailable, match="export this mpnet model"):
        load_embedder(str(tiny_model(model_type="mpnet")))


def test_simultaneous_loads_convert_once(tiny_model, graphs, monkeypatch):
    folder, conversions, convert = tiny_model(), [], cache._convert
    monkeypatch.setattr(cache, "_convert", lambda *paths: conversions.append(convert(*paths)))
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(cache.graph_file, [folder] * 4)) == set(graphs.glob("*.onnx"))
    assert len(conversions) == 1


def test_a_damaged_conversion_is_made_again(tiny_model):
    folder = tiny_model()
    cache.graph_file(folder).write_bytes(b"damaged")
    assert load_embedder(str(folder)).dimension == 16
