import hashlib
import json
import shutil
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest

from memsvc.errors import InvalidArgument, Unavailable
from memsvc.models import download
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
def hub(minilm_folder):
    """A hub on loopback that offers the default model under any name."""
    names = ["config.json", "tokenizer.json", "onnx/model_quantized.onnx"]

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.requests.append(self.path)
            if self.path.startswith("/api/"):
                siblings = [{"rfilename": name} for name in [*names, "model.safetensors"]]
                body = json.dumps(
                    {"id": "acme/model", "sha": COMMIT, "siblings": siblings}
                ).encode()
            else:
                body = (minilm_folder / self.path.partition(f"{COMMIT}/")[2]).read_bytes()
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.send_header("ETag", hashlib.sha256(body).hexdigest())
            self.send_header("X-Repo-Commit", COMMIT)
            self.end_headers()
            if self.command == "GET":
                self.wfile.write(body)

        do_HEAD = do_GET

        def log_message(self, *arguments):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests = []
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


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


def test_the_hub_is_asked_only_once(hub, load_from):
    first = load_from(hub.server_port)
    assert first.stdout == "True 1\n", first.stderr
    assert not any("safetensors" in path for path in hub.requests)
    hub.requests.clear()
    assert load_from(hub.server_port).stdout == "False 1\n"
    assert hub.requests == []


def test_a_pinned_model_gets_its_pinned_file_whatever_else_there_is(tmp_path, monkeypatch):
    name = "cross-encoder/nli-MiniLM2-L6-H768"
    revision, fetched = download.PINS[name].revision, []
    snapshot = tmp_path / f"models--{name.replace('/', '--')}/snapshots/{revision}"
    (snapshot / "onnx").mkdir(parents=True)
    (snapshot / "onnx/model.onnx").touch()  # another program's

    def model_info(name, revision, timeout):
        offered = [download.CONFIG, download.TOKENIZER, *download.WEIGHTS]
        siblings = [SimpleNamespace(rfilename=file) for file in offered]
        return SimpleNamespace(sha=revision, siblings=siblings)

    def fetch(name, file, revision, cache_dir):
        fetched.append(file)
        (snapshot / file).touch()

    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.model_info", model_info)
    monkeypatch.setattr("huggingface_hub.hf_hub_download", fetch)
    assert download.weights_file(download.model_folder(name)) == snapshot / "model.safetensors"
    assert fetched == [download.CONFIG, download.TOKENIZER, "model.safetensors"]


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


@pytest.mark.parametrize("name", ["", "/no/such/folder", "./missing", "two words", "a/b/c"])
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
