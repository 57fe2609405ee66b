import json
import os
import shutil
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from memsvc.errors import InvalidArgument, Unavailable
from memsvc.models import download
from memsvc.models.embedder import load_embedder
from memsvc.scheduling import BULK_NICENESS

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


def cosines(model, expected):
    return [model.embed_query(text).vectors[0] @ vector for text, vector in expected.items()]


def test_the_default_model_agrees_with_the_reference(embedder, reference):
    assert embedder.dimension == 384
    assert min(cosines(embedder, reference[MINILM])) > 0.98


def test_an_embedding_does_not_depend_on_its_batch_or_thread(embedder):
    texts = [f"note {number} " + "about the cellar " * number for number in range(20)]
    with ThreadPoolExecutor(8) as callers:
        queries = list(callers.map(embedder.embed_query, texts))
    for stored, query in zip(embedder.embed(texts), queries, strict=True):
        assert np.array_equal(stored.vectors, query.vectors)
        assert np.array_equal(stored.token_bits, query.token_bits)
    assert embedder.embed([]) == []


def test_only_words_get_token_rows(embedder):
    query = embedder.embed_query("Hello, getUserById! 😀")
    assert query.token_words == ["hello"] + ["getuserbyid"] * 4
    assert query.token_bits.shape == (5, 48)
    assert np.array_equal(np.unpackbits(query.token_bits, axis=1), query.token_vectors > 0)


@pytest.mark.parametrize("text", ["", " \n\t", "\0", "😀🎉", "?!...", "x" * 500])
def test_a_text_without_words_has_a_vector_and_no_bits(embedder, text):
    for embedding in (embedder.embed_query(text), *embedder.embed([text])):
        assert np.linalg.norm(embedding.vectors, axis=1) == pytest.approx([1], abs=1e-5)
        assert embedding.token_bits.shape == (0, 48)


def test_the_end_of_a_long_text_can_be_found(embedder):
    text = "The committee reviewed the quarterly budget again. " * 80
    text += "The spare key is under the blue flowerpot."
    [embedding] = embedder.embed([text])
    scores = embedding.vectors @ embedder.embed_query("where is the spare key?").vectors[0]
    assert len(scores) == len(embedder.windows(text)) > 2
    assert scores.argmax() == len(scores) - 1


def test_a_long_query_is_one_window(embedder):
    query = embedder.embed_query("word " * 3000)
    assert query.vectors.shape == (1, 384)
    assert len(query.token_bits) == 254


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has a priority for each thread")
def test_bulk_threads_yield_and_the_caller_does_not(tiny_model):
    model = load_embedder(str(tiny_model()))
    before, known = os.nice(0), set(threading.enumerate())
    model.embed(["one text"])
    assert set(threading.enumerate()) <= known

    model.embed(["many texts"] * 50)
    workers = set(threading.enumerate()) - known
    niceness = {os.getpriority(os.PRIO_PROCESS, worker.native_id) for worker in workers}
    assert min(before + BULK_NICENESS, 19) in niceness
    assert os.nice(0) == before

    model.close()
    with pytest.raises(Unavailable, match="closed"):
        model.embed(["one", "two"])


def test_identity_follows_the_weights_and_not_the_place(
    embedder, minilm_folder, tiny_model, tmp_path
):
    copy = shutil.copytree(minilm_folder, tmp_path / "copy")
    assert load_embedder(str(copy)).identity == embedder.identity
    one, other = tiny_model("one", seed=1), tiny_model("other", seed=2)
    assert download.fingerprint(download.weights_file(one)) != download.fingerprint(
        download.weights_file(other)
    )


def test_the_models_own_pooling_and_window_are_used(tiny_model):
    folder = tiny_model()
    mean = load_embedder(str(folder))
    (folder / "1_Pooling").mkdir()
    flags = {"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}
    (folder / download.POOLING).write_text(json.dumps(flags))
    (folder / download.SENTENCE_CONFIG).write_text('{"max_seq_length": 16}')
    first = load_embedder(str(folder))
    assert first.identity != mean.identity
    assert not np.allclose(first.embed_query("a cat").vectors, mean.embed_query("a cat").vectors)
    assert len(first.windows("cat " * 20)) > len(mean.windows("cat " * 20)) == 1


@pytest.mark.parametrize(
    ("file", "content", "cause"),
    [
        (download.POOLING, {"pooling_mode_weightedmean_tokens": True}, "weightedmean"),
        (download.MODULES, [{"type": "sentence_transformers.models.Dense"}], "dense layer"),
    ],
)
def test_a_model_that_would_give_wrong_vectors_is_refused(tiny_model, file, content, cause):
    folder = tiny_model()
    (folder / file).parent.mkdir(exist_ok=True)
    (folder / file).write_text(json.dumps(content))
    with pytest.raises(InvalidArgument, match=cause):
        load_embedder(str(folder))


def test_a_classifier_is_no_embedder(tiny_model):
    with pytest.raises(InvalidArgument, match="no embedder"):
        load_embedder(str(tiny_model(logits=[0, 1])))


@pytest.mark.models
@pytest.mark.parametrize("name", [MINILM, MULTILINGUAL])
def test_converted_embedders_agree_with_the_reference(name, reference):
    assert min(cosines(load_embedder(name), reference[name])) > 0.995


@pytest.mark.models
def test_german_and_chinese_queries_find_english_notes():
    model = load_embedder(MULTILINGUAL)
    notes = [
        "The user is allergic to peanuts.",
        "The database is backed up every night.",
        "The user's daughter plays the violin.",
        "Deployments are frozen on Fridays.",
    ]
    vectors = np.concatenate([embedding.vectors for embedding in model.embed(notes)])
    answers = {
        "Welche Lebensmittel verträgt er nicht?": 0,
        "Wann wird die Datenbank gesichert?": 1,
        "他的孩子演奏什么乐器？": 2,
        "星期五可以发布吗？": 3,
    }
    for query, note in answers.items():
        assert (vectors @ model.embed_query(query).vectors[0]).argmax() == note
