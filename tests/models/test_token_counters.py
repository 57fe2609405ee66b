import os
import sys
import threading

import pytest
import tiktoken

from memsvc.config import Settings
from memsvc.errors import InvalidArgument, Unavailable
from memsvc.models import download as files
from memsvc.models import token_counters
from memsvc.models.token_counters import Counters
from memsvc.text.token_estimate import estimate


@pytest.mark.parametrize("name", ["", "estimate"])
def test_the_default(name):
    counter = Counters({}).get(name)
    assert (counter.name, counter.count("a few words")) == ("estimate", estimate("a few words"))


def test_an_unknown_name_lists_the_choices():
    with pytest.raises(InvalidArgument, match=r"^tokenizer: .*o200k_base, cl100k_base, mine"):
        Counters({"mine": "some/model"}).get("some/model")


def test_the_default_cannot_be_renamed():
    with pytest.raises(InvalidArgument, match="tokenizers"):
        Counters({"estimate": "some/model"})


def test_a_listed_tokenizer_is_a_file_a_folder_or_a_hub_name(minilm_folder):
    sources = [minilm_folder / files.TOKENIZER, minilm_folder, Settings().embedder]
    for source in sources:
        counter = Counters({"mine": str(source)}).get("mine")
        assert (counter.name, counter.count("cat " * 300)) == ("mine", 300)


def test_a_damaged_tokenizer_is_named(tmp_path):
    (tmp_path / "broken.json").write_text("{")
    with pytest.raises(Unavailable, match=r"^tokenizer: .*broken\.json"):
        Counters({"mine": str(tmp_path / "broken.json")}).get("mine")


def test_a_missing_extra_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "tiktoken", None)
    with pytest.raises(InvalidArgument, match=r"memsvc\[tiktoken\]"):
        Counters({}).get("o200k_base")


def test_a_vocabulary_is_fetched_on_demand_and_never_holds_a_request(monkeypatch):
    asked, arrived = [], threading.Event()
    each_byte = tiktoken.Encoding(
        "bytes",
        pat_str=r"(?s).",
        mergeable_ranks={bytes([byte]): byte for byte in range(256)},
        special_tokens={"<|endoftext|>": 256},
    )

    def download(name):
        asked.append(name)
        arrived.wait()
        return each_byte

    monkeypatch.setattr(tiktoken, "get_encoding", download)
    monkeypatch.setattr(token_counters, "WAIT_SECONDS", 0.01)
    known = Counters({})
    known.start()
    with pytest.raises(Unavailable, match="still loading"):
        known.get("o200k_base")
    arrived.set()
    monkeypatch.setattr(token_counters, "WAIT_SECONDS", 60)
    assert known.get("o200k_base").count("<|endoftext|>") == len("<|endoftext|>")
    assert asked == ["o200k_base"]


def test_without_a_network_the_error_says_what_to_do(monkeypatch):
    def download(name):
        raise ConnectionError

    monkeypatch.setattr(tiktoken, "get_encoding", download)
    with pytest.raises(Unavailable, match="TIKTOKEN_CACHE_DIR"):
        Counters({}).get("cl100k_base")


@pytest.mark.skipif("TIKTOKEN_CACHE_DIR" not in os.environ, reason="needs the real vocabularies")
@pytest.mark.parametrize("name", token_counters.TIKTOKEN)
def test_the_real_vocabularies(name):
    assert Counters({}).get(name).count("hello world") == 2
