"""The search in Postgres answers as the local index does, over the same store."""

import random
from contextlib import closing
from dataclasses import fields, replace

import numpy as np
import pytest

from memsvc.api import records
from memsvc.config import Settings
from memsvc.index import version as index_version
from memsvc.index.documents import Facet, facet, term_hash
from memsvc.index.local.manager import IndexManager
from memsvc.index.postgres import search
from memsvc.index.postgres.search import PostgresSearches
from memsvc.index.search import CandidatePool, Probe, Scope
from memsvc.models.embedding import pack_vectors
from memsvc.storage.base import Table
from memsvc.storage.changelog import new_batch
from memsvc.storage.postgres.migrations import BY_NAMESPACE, BY_SPACE
from memsvc.text.analyzer import terms
from memsvc.v1.record_pb2 import Record, Witness, Wording
from tests.backends import only
from tests.storage.stores import opened

pytestmark = only("postgres")

DIMENSION, NOW = 64, 1000
WORDS = ["kiln", "ferry", "depot", "glaze", "anchor", "orchard", "ledger", "violin", "钥匙"]
TAGS = ["red", "blue", "nul\0tag", "it's"]
QUERY = np.eye(DIMENSION, dtype=np.float32)[0]


def unit(vectors):
    return (vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)).astype(np.float32)


def record_of(number, text, session="", first=0, last=0, source="", **more):
    sighting = Witness(source=source, session_id=session, first_us=first, last_us=last, count=2)
    wording = Wording(text=text, witnesses=[sighting])
    return Record(id=records.id_text(number), wordings=[wording], session_id=session, **more)


def random_record(rng, number):
    first = rng.randrange(900)
    record = record_of(
        number,
        " ".join(rng.choices(WORDS, k=rng.randint(1, 9))),
        rng.choice(["", "s1", "s2", "s3"]),
        first,
        first + rng.randrange(100),
        rng.choice(["", "ann", "b\0b"]),
        tags=rng.sample(TAGS, rng.randrange(3)),
        level=rng.randint(1, 3),
    )
    if rng.random() < 0.2:
        record.expires_us = rng.choice([NOW - 1, NOW, NOW + 1])
    if rng.random() < 0.2:
        record.replaced_by, record.replaced_us = records.id_text(1), rng.randrange(1000)
    return record


class Both:
    """One Postgres store, with its own search and a local index that follows its log."""

    def __init__(self, storage):
        self.storage, self.dimension = storage, DIMENSION
        self.searches = PostgresSearches(storage, lambda: self.dimension)
        self.manager = IndexManager(storage, lambda: self.dimension, Settings(store="memory://"))

    def write(self, rows=(), vectors=(), *, touched=(), clear=(), namespace="n", storage=None):
        rows, vectors = dict(rows), dict(vectors)

        def build(head):
            changed = (rows.keys() | vectors.keys()) - set(touched)
            batch = new_batch(head, 100, changed=changed, touched=touched, reset=bool(clear))
            batch.clear.update(clear)
            for number, record in rows.items():
                batch.writes[Table.RECORDS][number.to_bytes(8)] = (
                    record and record.SerializeToString()
                )
            for number, windows in vectors.items():
                batch.writes[Table.VECTORS][number.to_bytes(8)] = pack_vectors(unit(windows))
                batch.writes[Table.TOKEN_BITS][number.to_bytes(8)] = b"bits" * len(windows)
            return batch

        (storage or self.storage).commit(namespace, build)

    def pair(self, namespace="n"):
        head = self.storage.head(namespace)
        return self.searches.search(namespace, head), self.manager.search(namespace, head)

    def fill(self, count, namespace="n", seed=0):
        rng, numbers = random.Random(seed), range(1, count + 1)
        normal = np.random.default_rng(seed).standard_normal
        self.write(
            {number: random_record(rng, number) for number in numbers},
            {number: normal((rng.choice([1, 1, 3]), self.dimension)) for number in numbers},
            namespace=namespace,
        )

    def close(self):
        self.manager.close()
        self.searches.close()


@pytest.fixture
def both(store_url):
    with opened(store_url) as storage, closing(Both(storage)) as both:
        yield both


def hashes(text):
    return [term_hash(term) for term in terms(text)]


def by_id(pool):
    """The columns in the order of ids, with neighbours as ids."""
    order = pool.ids.argsort()
    columns = {field.name: getattr(pool, field.name) for field in fields(CandidatePool)}
    columns["around"] = np.append(pool.ids, -1)[pool.around]
    across = {name: columns.pop(name)[:, order] for name in ("matched", "marked")}
    return {"idf": columns.pop("idf"), **across, **{n: c[order] for n, c in columns.items()}}


def assert_same_pool(ours, local):
    ours, local = by_id(ours), by_id(local)
    for name in ours.keys() - {"stamps"}:
        assert (ours[name].dtype, ours[name].shape) == (local[name].dtype, local[name].shape), name
    # The two choose between close windows at different roundings.
    np.testing.assert_allclose(ours["cosine"], local["cosine"], atol=0.02)
    alike = ours["windows"] == local["windows"]
    assert (~alike).sum() <= len(alike) // 20
    np.testing.assert_allclose(ours["vectors"][alike], local["vectors"][alike], atol=1e-6)
    for name in ("bm25", "idf"):
        np.testing.assert_allclose(ours[name], local[name], rtol=1e-5, err_msg=name)
    for name in ("ids", "matched", "marked", "sessions", "around", "first", "last", "tokens"):
        np.testing.assert_array_equal(ours[name], local[name], err_msg=name)


RED, NUL = facet(Facet.TAG, "red"), facet(Facet.TAG, "nul\0tag")
SESSION, ANN = facet(Facet.SESSION, "s1"), facet(Facet.SOURCE, "ann")
SCOPES = [
    Scope(NOW),
    Scope(NOW, history=True),
    Scope(NOW, as_of=400),
    Scope(NOW, facets=[[RED, NUL], [ANN]]),
    Scope(NOW, facets=[[]]),
    Scope(NOW, without=[SESSION], exclude_ids=[2, 3, 5, 10**12]),
    Scope(NOW, after=300, before=600),
    Scope(NOW, older_than=500, level=2),
]


def assert_congruent(both, namespace="n"):
    ours, local = both.pair(namespace)
    vector = unit(np.random.default_rng(9).standard_normal(both.dimension))
    probe = Probe(vector, hashes("kiln ferry 钥匙 unheard"), 500, 5, marks=[[RED, ANN], [], [NUL]])
    for scope in SCOPES:
        assert_same_pool(ours.pool(probe, scope), local.pool(probe, scope))
        for page in ({}, {"past": 20, "limit": 7}, {"past": 20, "limit": 7, "reverse": True}):
            assert ours.select(scope, **page) == local.select(scope, **page)
    bare = Probe(vector, [], 500)
    assert_same_pool(ours.pool(bare, SCOPES[0]), local.pool(bare, SCOPES[0]))
    assert ours.count(NOW) == local.count(NOW)
    assert ours.totals(NOW) == local.totals(NOW)
    for facets in ([RED, 7, SESSION, RED], []):
        assert ours.having(facets, NOW) == local.having(facets, NOW)


def test_it_agrees_with_the_local_index_through_every_kind_of_batch(both):
    rng, normal = random.Random(1), np.random.default_rng(1).standard_normal
    assert_congruent(both)
    both.fill(120)
    both.fill(30, "neighbour", seed=5)
    assert both.pair()[0].count(NOW) > 60
    for step in (
        lambda: both.write({number: random_record(rng, number) for number in range(1, 120, 3)}),
        lambda: both.write(vectors={7: normal((2, DIMENSION)), 500: normal((1, DIMENSION))}),
        lambda: both.write({500: random_record(rng, 500), 501: random_record(rng, 501)}),
        lambda: both.write(dict.fromkeys(range(1, 120, 4))),
        lambda: both.write(vectors={8: normal((1, DIMENSION))}, clear=[Table.VECTORS]),
        lambda: both.write(clear=[Table.RECORDS]),
    ):
        step()
        assert_congruent(both)
    assert_congruent(both, "neighbour")


def test_the_cut_takes_the_same_seeds_spans_and_neighbours(both):
    # Cosines and text lengths lie far enough apart that no tie decides a cut.
    rng = np.random.default_rng(2)
    cosines, lengths = rng.permutation(np.linspace(-0.6, 0.6, 40)), rng.permutation(40)
    noise = unit(rng.standard_normal((40, DIMENSION)) * (1 - QUERY))
    both.write(
        {
            n + 1: record_of(n + 1, "kiln " + "glaze " * lengths[n], f"s{n % 3}", n, n)
            for n in range(40)
        },
        {n + 1: (c * QUERY + (1 - c * c) ** 0.5 * noise[n])[None] for n, c in enumerate(cosines)},
    )
    ours, local = both.pair()
    probe = Probe(QUERY, hashes("kiln"), depth=4)
    more = {
        "expand": 1,
        "crowding": [SESSION],
        "spans": [(0, 4), (30, 33)],
        "favoured": [SESSION],
        "newest": True,
    }
    for each in (probe, *(replace(probe, **{name: value}) for name, value in more.items())):
        for scope in (Scope(NOW), Scope(NOW, without=[SESSION]), Scope(NOW, after=34)):
            assert_same_pool(pool := ours.pool(each, scope), local.pool(each, scope))
            assert 4 <= len(pool.ids) < 20


def test_a_pool_with_every_kind_of_seed_takes_three_round_trips(both, monkeypatch):
    both.fill(60)
    ours, local = both.pair()
    seeds = {"spans": [(0, 99)], "favoured": [RED], "ids": [7], "newest": True}
    probe, scope = Probe(QUERY, hashes("kiln"), 100, 2, **seeds), Scope(NOW)
    asked, query = [], both.storage.query
    monkeypatch.setattr(both.storage, "query", lambda *a: asked.append(a) or query(*a))
    assert_same_pool(ours.pool(probe, scope), local.pool(probe, scope))
    assert len(asked) == 3


def test_a_stamp_moves_only_when_its_record_does(both):
    both.fill(3)

    def stamps():
        pool = both.pair()[0].pool(Probe(QUERY, [], 9), Scope(NOW, history=True))
        return pool.stamps.tolist()

    before = stamps()
    both.write({1: record_of(1, "kiln"), 2: record_of(2, "kiln")}, touched=[2])
    assert stamps() == [both.storage.head("n").stamp] * 2 + before[2:]


@pytest.mark.parametrize("inputs", [0, 1, 1000])
def test_nearest_finds_the_memory_behind_each_vector(both, inputs):
    rng = np.random.default_rng(3)
    stored = unit(rng.standard_normal((1200, 2, DIMENSION)))
    wanted = unit(stored[:inputs, 1] + 0.03 * rng.standard_normal((inputs, DIMENSION)))
    assert both.pair()[0].nearest(wanted, 3, NOW) == [[]] * inputs
    rows = {number: record_of(number, "kiln") for number in range(1200)}
    rows[5000] = record_of(5000, "kiln", expires_us=NOW)
    both.write(rows, {**dict(enumerate(stored)), 5000: stored[0]})

    found = both.pair()[0].nearest(wanted, 3, NOW)

    assert [best[0][0] for best in found] == list(range(inputs))
    for best in found:
        ids, cosines = zip(*best, strict=True)
        assert len(set(ids) - {5000}) == 3
        assert cosines[0] > 0.9 > cosines[1] >= cosines[2]


@pytest.mark.parametrize("writes_first", [False, True])
@pytest.mark.parametrize(
    ("name", "ours", "rebuilt"),
    [
        ("STEMMER", index_version.STEMMER, False),
        ("STEMMER", "0.1.0", True),
        ("STEMMER", "99.0.0", True),
        ("VERSION", index_version.VERSION + 1, True),
        ("VERSION", index_version.VERSION - 1, False),
    ],
)
def test_another_stemmer_or_a_later_version_derives_the_tables_again(
    both, monkeypatch, name, ours, rebuilt, writes_first
):
    both.fill(5)
    both.storage.query("UPDATE memsvc_cards SET tokens = -1 RETURNING id", [])
    monkeypatch.setattr(index_version, name, ours)
    if writes_first:
        both.fill(1)
    else:
        both.pair()
    old = both.storage.query("SELECT id FROM memsvc_cards WHERE tokens = -1", [])
    assert (not old) == rebuilt


def test_neither_a_large_neighbour_nor_a_filter_costs_results(both, monkeypatch):
    monkeypatch.setattr(search, "SHORTLIST", 100)
    near = QUERY + 0.05 * np.random.default_rng(4).standard_normal((3000, 1, DIMENSION))
    rows = {n: record_of(n, "kiln", tags=["red"] if n < 3 else []) for n in range(3000)}
    both.write(rows, {n: -vector if n < 3 else vector for n, vector in enumerate(near)})
    both.write(
        {n: record_of(n, "ferry") for n in range(20)}, enumerate(-near[:20]), namespace="small"
    )
    probe = Probe(QUERY, hashes("anchor"), depth=20)
    for analyzed in (False, True):
        if analyzed:
            both.storage.compact()
        assert len(both.pair("small")[0].pool(probe, Scope(NOW)).ids) == 20
        assert both.pair()[0].pool(probe, Scope(NOW, facets=[[RED]])).ids.tolist() == [0, 1, 2]


def test_a_text_with_more_terms_than_one_tsvector_holds(both):
    text = " ".join(f"w{number}" for number in range(70_000))
    both.write({1: record_of(1, text)}, {1: QUERY[None]})
    pool = both.pair()[0].pool(Probe(QUERY, hashes("w69999"), 5), Scope(NOW))
    assert pool.matched.all()
    assert pool.bm25[0] > 0


def test_writes_that_bypassed_the_hook_are_caught_up(both, store_url):
    both.fill(40)
    with opened(store_url) as plain:
        both.write(dict.fromkeys(range(1, 10)), storage=plain)
        assert_congruent(both)
        both.write(dict.fromkeys(range(10, 20)), storage=plain)
    both.write({20: None})
    assert_congruent(both)
    assert min(both.pair()[0].select(Scope(NOW, history=True))) == 21


def test_catching_up_works_inside_a_commit(both, store_url):
    both.fill(10)
    with opened(store_url) as plain:
        both.write({1: None}, storage=plain)
    both.storage.commit("n", lambda _: assert_congruent(both))


@pytest.mark.parametrize("dimension", [32, 44])
def test_vectors_may_be_rewritten_with_another_dimension(both, dimension):
    both.fill(40)
    normal = np.random.default_rng(5).standard_normal
    both.write(vectors={number: normal((1, dimension)) for number in range(1, 20)})
    both.dimension = dimension
    both.write(vectors={number: normal((1, dimension)) for number in range(20, 41)})
    assert_congruent(both)


def test_a_failing_hook_undoes_the_commit_and_a_drop_leaves_no_row(both):
    both.fill(10)
    head = both.storage.head("n")
    broken = record_of(11, "kiln")
    broken.ClearField("wordings")
    with pytest.raises(IndexError):
        both.write({11: broken, 1: None}, {11: QUERY[None]})
    assert both.storage.head("n") == head
    assert_congruent(both)

    def sizes():
        tables = (*BY_NAMESPACE, *BY_SPACE)
        return [len(both.storage.query(f"SELECT FROM {table}", [])) for table in tables]

    assert all(sizes())
    both.storage.commit("n", lambda head: replace(new_batch(head, 1), drop=True))
    assert not any(sizes())
