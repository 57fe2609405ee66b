import json
import os
import subprocess
import sys
from pathlib import Path

import huggingface_hub
import numpy as np
import pytest
from safetensors.numpy import save_file

from memsvc.config import Settings
from memsvc.models import download
from tests.models.hub import Hub


@pytest.fixture(scope="session")
def reference():
    """What transformers computes; scripts/make-model-reference writes it."""
    return json.loads(Path(__file__).with_name("reference.json").read_bytes())


@pytest.fixture(scope="session")
def minilm_folder():
    return download.model_folder(Settings().embedder)


@pytest.fixture(scope="session")
def files(minilm_folder):
    """The default embedder's, for a hub to offer."""
    names = [download.CONFIG, download.TOKENIZER, "onnx/model_quantized.onnx"]
    return {name: (minilm_folder / name).read_bytes() for name in names}


@pytest.fixture
def new_machine(tmp_path_factory, monkeypatch, files, graphs):
    """Go on with an empty cache of downloads."""

    def move():
        monkeypatch.setenv("HF_HUB_CACHE", str(cache := tmp_path_factory.mktemp("hub")))
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(cache))
        return cache

    return move


@pytest.fixture
def hub(new_machine, monkeypatch):
    """An empty hub, which this process and its children use."""
    new_machine()
    with Hub() as server:
        monkeypatch.setenv("HF_ENDPOINT", server.url)
        monkeypatch.setenv("HF_TOKEN", "hf_ours")
        monkeypatch.setenv("no_proxy", "127.0.0.1,localhost")
        monkeypatch.delenv("HF_HUB_OFFLINE", raising=False)
        # What the library has read from these variables on import.
        monkeypatch.setattr("huggingface_hub.hf_api.api.endpoint", server.url)
        monkeypatch.setattr("huggingface_hub.constants.ENDPOINT", server.url)
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", False)
        monkeypatch.setattr(
            "huggingface_hub.constants.HUGGINGFACE_CO_URL_TEMPLATE",
            server.url + "/{repo_id}/resolve/{revision}/{filename}",
        )
        huggingface_hub.close_session()
        yield server
        huggingface_hub.close_session()


@pytest.fixture
def graphs(tmp_path, monkeypatch):
    """An empty cache of converted models."""
    monkeypatch.setattr("platformdirs.user_cache_path", lambda name: tmp_path / "cache")
    return tmp_path / "cache/models"


@pytest.fixture
def tiny_model(tmp_path, minilm_folder, graphs):
    """Make a folder with a one-layer BERT of random weights; `logits` makes it a classifier."""

    def make(name="tiny", *, seed=0, logits=None, **config):
        rng, width = np.random.default_rng(seed), 16
        layer = "encoder.layer.0"
        dense = [f"{layer}.attention.self.{part}" for part in ("query", "key", "value")]
        dense += [
            f"{layer}.{part}.dense" for part in ("attention.output", "intermediate", "output")
        ]
        shapes = {
            "embeddings.word_embeddings.weight": (30522, width),
            "embeddings.position_embeddings.weight": (64, width),
            "embeddings.token_type_embeddings.weight": (2, width),
        }
        for part in [*dense, "pooler.dense"]:
            shapes |= {f"{part}.weight": (width, width), f"{part}.bias": (width,)}
        for part in ("embeddings", f"{layer}.attention.output", f"{layer}.output"):
            shapes |= {f"{part}.LayerNorm.{kind}": (width,) for kind in ("weight", "bias")}
        tensors = {key: rng.standard_normal(shape, np.float32) for key, shape in shapes.items()}
        if logits:
            tensors["classifier.weight"] = np.zeros((len(logits), width), np.float32)
            tensors["classifier.bias"] = np.array(logits, np.float32)

        folder = tmp_path / name
        folder.mkdir()
        save_file(tensors, folder / "model.safetensors")
        (folder / download.TOKENIZER).write_bytes((minilm_folder / download.TOKENIZER).read_bytes())
        shape = {"num_hidden_layers": 1, "num_attention_heads": 2, "max_position_embeddings": 64}
        (folder / download.CONFIG).write_text(json.dumps({"model_type": "bert"} | shape | config))
        return folder

    return make


@pytest.fixture
def python():
    """Run code in a new interpreter; a variable that is None is unset."""

    def run(code, **variables):
        env = {key: str(value) for key, value in (os.environ | variables).items() if value}
        command = [sys.executable, "-c", code]
        return subprocess.run(command, env=env, capture_output=True, text=True, timeout=120)

    return run
