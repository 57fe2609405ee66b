"""The local index, against plain arithmetic on the same documents."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memsvc.api.records import NEVER
from memsvc.index import bm25
from memsvc.index.documents import IndexDocument
from memsvc.index.local import index as local
from memsvc.index.local import vectors
from memsvc.index.local.index import LocalIndex
from memsvc.index.search import Probe, Scope
from memsvc.models.embedding import pack_vectors

DIMENSION = 32
BAKING = 77


def unit(rows):
    return (rows / np.linalg.norm(rows, axis=-1, keepdims=True)).astype(np.float32)


def document(number, vector, terms=(), facets=(), session=0):
    return IndexDocument(
        id=number,
        vectors=pack_vectors(np.atleast_2d(vector)),
        terms=dict(terms),
        length=sum(dict(terms).values()),
        facets=set(facets),
        sources=[],
        tags=[],
        session=session,
        first=number,
        last=number,
        expires=NEVER,
        replaced=NEVER,
        level=1,
        tokens=1,
        size=1,
        folded=0,
    )


def index_of(documents):
    index = LocalIndex(DIMENSION)
    index.apply(documents, (), (), 1)
    return index


@pytest.fixture(scope="module")
def sailing():
    """50,000 vectors on one side of the sphere."""
    rows = np.random.default_rng(0).standard_normal((50_000, DIMENSION))
    rows[:, 0] = abs(rows[:, 0]) + 2
    return unit(rows)


@pytest.fixture(scope="module", params=["exact", "ivf"])
def crowded(request, sailing):
    """The sailing notes, and 3 and 2,000 more with tags of their own on the far side."""
    documents = [document(number, row) for number, row in enumerate(sailing)]
    documents += [document(50_000 + n, -sailing[n], facets=[BAKING + (n > 2)]) for n in range(2003)]
    index = index_of(documents)
    if request.param == "ivf":
        index.train(lambda: False)
    assert index.kind == request.param
    return index


def test_a_narrow_filter_loses_nothing(crowded, sailing):
    pool = crowded.pool(Probe(sailing[9], [], depth=10), Scope(0, [[BAKING]]))
    assert sorted(pool.ids) == [50_000, 50_001, 50_002]


def test_a_filter_that_lies_outside_the_probed_lists_loses_nothing(crowded, sailing, monkeypatch):
    monkeypatch.setattr(local, "THOROUGH", 20)
    pool = crowded.pool(Probe(sailing[9], [], depth=5), Scope(0, [[BAKING + 1]]))
    assert len(pool.ids) == 5


def test_search_finds_the_nearest(crowded, sailing):
    for query in sailing[:5]:
        found = crowded.pool(Probe(query, [], depth=50), Scope(0)).ids
        assert len(set(found) & set(np.argsort(-sailing @ query)[:50])) >= 47
    assert [near[0][0] for near in crowded.nearest(sailing[:40], 3, 0)] == list(range(40))


def test_a_long_text_does_not_crowd_out_the_rest(sailing):
    index = index_of(
        [document(0, sailing[[1] + [0] * 99]), document(1, sailing[2]), document(2, sailing[3])]
    )
    pool = index.pool(Probe(sailing[0], [], depth=3), Scope(0))
    assert (list(pool.ids), pool.windows[0]) == ([0, 1, 2], 1)


def test_common_terms_still_decide_among_the_holders_of_a_rare_one(sailing, monkeypatch):
    monkeypatch.setattr(local, "SEED_POSTINGS", 20)
    documents = [document(n, sailing[n], {1: 1}) for n in range(100)]
    documents += [document(100 + n, -sailing[n], {2: 1, 1 if n == 3 else 3: 1}) for n in range(6)]
    assert 103 in index_of(documents).pool(Probe(sailing[0], [1, 2], depth=1), Scope(0)).ids


def test_adding_and_training_go_on_during_searches(sailing, monkeypatch):
    monkeypatch.setattr(local, "THOROUGH", 100)
    monkeypatch.setattr(local, "FILL_STEP", 100)
    index, done = index_of([document(n, sailing[n]) for n in range(1000)]), threading.Event()

    def search():
        while not done.is_set():
            assert 7 in index.pool(Probe(sailing[7], [], depth=5), Scope(0)).ids

    with ThreadPoolExecutor() as pool:
        jobs = [pool.submit(search), pool.submit(search), pool.submit(index.train, lambda: False)]
        for start in range(1000, 3000, 50):
            index.apply([document(n, sailing[n]) for n in range(start, start + 50)], (), (), start)
        jobs[-1].result()
        done.set()
    assert [job.result() for job in jobs] == [None] * 3
    assert index.vectors.ivf.ntotal == 3000
    assert not index.vectors.wants_training(1000)
    assert vectors.lists_for(3000) * vectors.TRAINING_POINTS_PER_LIST <= 3000


written = st.tuples(st.dictionaries(st.integers(1, 4), st.integers(1, 3)), st.integers(0, 2))
commits = st.lists(
    st.dictionaries(st.integers(0, 11), st.none() | written, max_size=5), max_size=12
)


@given(commits)
@settings(max_examples=150, derandomize=True, deadline=None)
def test_any_run_of_commits_gives_what_the_final_cards_give(run):
    vector = unit(np.ones(DIMENSION))
    index, model = LocalIndex(DIMENSION), {}
    for commit in run:
        documents = {n: document(n, vector, w[0], session=w[1]) for n, w in commit.items() if w}
        index.apply(list(documents.values()), commit.keys() - documents.keys(), (), 1)
        model = {n: c for n, c in model.items() if n not in commit} | documents
    assert index.select(Scope(0)) == sorted(model)

    pool = index.pool(Probe(vector, [1, 2], depth=20), Scope(0))
    assert sorted(pool.ids) == sorted(model)
    idf = bm25.idf([sum(term in c.terms for c in model.values()) for term in (1, 2)], len(model))
    for place, number in enumerate(pool.ids):
        this, mean = model[number], np.mean([c.length for c in model.values()])
        counts = [this.terms.get(term, 0) for term in (1, 2)]
        assert pool.bm25[place] == pytest.approx(
            idf @ bm25.saturate(counts, this.length, mean), 1e-4
        )
        mates = [n for n in sorted(model) if model[n].session == this.session]
        chain = [None, None, *(mates if this.session else [number]), None, None]
        at = chain.index(number)
        around = [pool.ids[other] if other >= 0 else None for other in pool.around[place]]
        assert around == chain[at - 2 : at] + chain[at + 1 : at + 3]
