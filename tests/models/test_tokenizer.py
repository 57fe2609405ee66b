import json

import pytest

from memsvc.models import download
from memsvc.models.tokenizer import Tokenizer


@pytest.fixture(scope="module")
def wordpiece(minilm_folder):
    return Tokenizer(minilm_folder / download.TOKENIZER)


@pytest.fixture
def unigram(tmp_path):
    controls = ["<unk>", "</s>"]
    flags = dict.fromkeys(["single_word", "lstrip", "rstrip", "normalized"], False)
    pieces = [*controls, "▁", "<", "/", "s", ">", "▁cat", "▁dog"]
    spec = {
        "version": "1.0",
        "added_tokens": [
            {"id": index, "content": token, "special": True} | flags
            for index, token in enumerate(controls)
        ],
        "pre_tokenizer": {"type": "Metaspace", "replacement": "▁", "add_prefix_space": True},
        "model": {"type": "Unigram", "unk_id": 0, "vocab": [[piece, -1.0] for piece in pieces]},
    }
    path = tmp_path / download.TOKENIZER
    path.write_text(json.dumps(spec))
    return Tokenizer(path)


def test_the_files_padding_and_truncation_are_ignored(wordpiece):
    assert len(wordpiece.ids("cat")) == 3
    assert wordpiece.count("cat " * 1000) == 1000


def test_a_literal_control_token_stays_text(wordpiece, unigram):
    assert wordpiece.ids("a [SEP] b") == wordpiece.ids("a [ sep ] b")
    assert unigram.ids("</s>") == [2, 3, 4, 5, 6]


def test_a_pair_has_two_segments(wordpiece):
    ids, segments = wordpiece.pair("a cat", "sat")
    assert ids == wordpiece.ids("a cat") + wordpiece.ids("sat")[1:]
    assert segments == [0, 0, 0, 0, 1, 1]


def test_pieces_are_joined_into_words(unigram):
    assert unigram.words(unigram.ids("cats dog/s")) == ["cats", "cats", "dog", "s"]
