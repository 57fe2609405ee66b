import asyncio
import random
import runpy
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from pathlib import Path

import pytest
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.runtime import Runtime
from langgraph.store.base import GetOp, Item, ListNamespacesOp, PutOp, SearchOp
from langgraph.store.memory import InMemoryStore

import memsvc
from memsvc.api import limits
from memsvc.api.records import SECOND
from memsvc.client import Client
from memsvc.integrations.langgraph import MemsvcStore
from tests.server.harness import served
from tests.support import FakeEmbedder

NAMESPACES = [
    ("users", "ann"),
    ("users", "ann", "notes"),
    ("users", "anna"),
    ("users", "bob", "notes"),
    ("users/ann",),
    ("users", '"],%_\\ \n'),
    ("日本語", "😀" * 200, "notes"),
    ("users", "*"),
    tuple("deep" * 20),
    (*"deep" * 17, "other"),
]
KEYS = ["a", "b", "ann", "", "a.b/c\x00", "k" * 1000]
FILTERS = [
    None,
    {"kind": "fact"},
    {"kind": {"$ne": "fact"}, "rank": {"$gte": 2, "$lt": 4.5}},
    {"rank": {"$gt": "1"}},
    {"rank": {"$lte": 2}, "absent": None},
    {"rank": {"$eq": 3}},
    {"inner": {"flag": True}},
    {"inner": {"list": [1, {"$gt": 0}]}},
    {"inner": {"list": [1]}},
    {"kind": {"flag": True}},
]
PATTERNS = [None, ("users",), ("*", "ann"), ("notes",), ("*", "notes"), ("users", "*", "notes")]
LONG = {"text": "é\x00\ud800😀" * 5000, "rows": [{"n": n, "x": [n / 7, None]} for n in range(900)]}


@pytest.fixture
def client(make_fake, clock):
    clock.now = int(time.time() * SECOND)
    return make_fake(store="memory://")


@pytest.fixture
def store(client):
    return MemsvcStore(client)


@pytest.fixture(scope="module")
def server(embedder):
    with served(embedder) as running:
        yield running


@pytest.fixture(params=["embedded", "grpc"])
def real(request, server):
    return MemsvcStore(server.client(request.param, request.node.name))


def plain(result):
    if isinstance(result, list):
        return [plain(each) for each in result]
    if isinstance(result, Item):
        score = getattr(result, "score", "none")
        return type(result), result.namespace, result.key, result.value, score
    return result


def keys(items):
    return [item.key for item in items]


def some_value(chance):
    inner = {"flag": chance.random() < 0.5, "list": [1, chance.randrange(2)]}
    value = {"kind": chance.choice(["fact", "wish"]), "rank": chance.randrange(6), "inner": inner}
    return value | ({"padding": "x" * 20_000} if chance.random() < 0.1 else {})


def some_call(chance):
    namespace, key = chance.choice(NAMESPACES), chance.choice(KEYS)
    prefix = namespace[: chance.choice([0, 1, 2, 3, 70])]
    page = {"offset": chance.choice([0, 0, 1, 4]), "limit": chance.choice([0, 1, 3, 100])}
    pattern = {"prefix": chance.choice(PATTERNS), "suffix": chance.choice([None, *PATTERNS])}
    depth = chance.choice([None, 0, 1, 2])
    put = PutOp(namespace, key, some_value(chance))
    reads = [GetOp(namespace, key), SearchOp(namespace), ListNamespacesOp()]
    batch = [put, put._replace(value=None), put._replace(value=some_value(chance)), *reads]
    return chance.choice(
        [
            ("put", (namespace, key, put.value, chance.choice([None, False, ["kind"]])), {}),
            ("delete", (namespace, key), {}),
            ("get", (namespace, key), {}),
            ("search", (prefix,), {"filter": chance.choice(FILTERS), **page}),
            ("list_namespaces", (), {"max_depth": depth, **pattern, **page}),
            ("batch", (chance.sample(batch, len(batch)),), {}),
        ]
    )


@pytest.mark.parametrize("protocol", ["embedded", "grpc"])
def test_the_same_calls_give_what_langgraphs_own_store_gives(protocol):
    with served(FakeEmbedder()) as server:
        ours, theirs = MemsvcStore(server.client(protocol)), InMemoryStore()
        chance = random.Random(protocol)
        # These stay, since InMemoryStore goes on listing a namespace that is empty.
        calls = [("put", (each, "first", some_value(chance)), {}) for each in NAMESPACES]
        for name, args, options in calls + [some_call(chance) for _ in range(250)]:
            expected = getattr(theirs, name)(*args, **options)
            assert plain(getattr(ours, name)(*args, **options)) == plain(expected), (name, options)


@pytest.mark.parametrize("depth", [1, 2])
def test_tenants_give_the_same_items_as_one_namespace(client, depth):
    ours, theirs = MemsvcStore(client, tenant_depth=depth), InMemoryStore()
    chance = random.Random(depth)
    namespaces = [each for each in NAMESPACES if len(each[-2:][0]) < 100]
    for namespace in namespaces:
        for key in "ab":
            op = PutOp(namespace, key, some_value(chance))
            ours.batch([op]), theirs.batch([op])
    for store in (ours, theirs):
        store.delete(("users", "ann"), "a")
    assert ours.list_namespaces() == theirs.list_namespaces()
    for prefix in {namespace[:size] for namespace in namespaces for size in range(4)}:
        assert plain(ours.get(prefix or ("none",), "a")) == plain(theirs.get(prefix, "a"))
        for options in ({}, {"query": "fact"}, {"query": "fact", "filter": {"kind": "fact"}}):
            found, expected = (
                sorted((i.namespace, i.key, str(i.value)) for i in items)
                for items in (each.search(prefix, limit=99, **options) for each in (ours, theirs))
            )
            assert found == expected


def test_api_keys_part_tenants():
    users = ["ann", "anna", "ann/notes", "ann%2Fnotes", "*", "ann*"]
    with served(FakeEmbedder()) as server:
        every = MemsvcStore(server.client("embedded", "graph"), tenant_depth=2)
        for user in users:
            every.put(("users", user, "notes"), "k", {"user": user})
        key = server.key("write", "graph/users/ann", "graph/users/ann/*")
        ann = MemsvcStore(server.client("grpc", "graph", key), tenant_depth=2)
        assert len(every.search(("users",))) == len(users)
        for prefix in [(), ("users",), ("users", "ann")]:
            for query in (None, "user"):
                assert [item.value for item in ann.search(prefix, query=query)] == [{"user": "ann"}]
        assert ann.list_namespaces() == [("users", "ann", "notes")]
        for user in users[1:]:
            with pytest.raises(memsvc.PermissionDenied):
                ann.get(("users", user, "notes"), "k")


@pytest.mark.parametrize("user", ["", "x" * 300])
def test_a_tenant_without_a_usable_name_is_refused_with_its_batch(client, user):
    store = MemsvcStore(client, tenant_depth=2)
    with pytest.raises(memsvc.InvalidArgument, match=r"^namespace"):
        store.batch([PutOp(("users", "ann"), "k", {}), PutOp(("users", user), "k", {})])
    assert store.search(()) == []


@pytest.mark.parametrize("options", [{"tenant_depth": -1}, {"tenant_depth": True}, {"fold": True}])
def test_a_bad_option_is_refused(client, options):
    with pytest.raises(memsvc.InvalidArgument, match=f"^{next(iter(options))}"):
        MemsvcStore(client, **options)


@pytest.mark.parametrize("depth", [0, 1])
def test_repeats_fold_and_each_key_still_reads_and_deletes(memory, depth):
    store = MemsvcStore(memory, fold="text", tenant_depth=depth)
    first = {"text": "This project uses React with TypeScript", "kind": "fact"}
    again = first | {"text": "The project uses TypeScript and React"}
    store.put(("ann",), "first", first)
    store.put(("ann",), "again", again)
    store.put(("ann",), "wish", first | {"kind": "wish"})
    store.put(("bob",), "bobs", first)
    for query in (None, "frontend"):
        assert keys(store.search(("ann",), query=query, filter={"kind": "fact"})) == ["first"]
        assert sorted(keys(store.search(("ann",), query=query))) == ["first", "wish"]
    assert store.search(("ann",), query="React", filter={"kind": "fact"})[0].score > 0.3
    assert plain(store.get(("ann",), "again"))[1:4] == (("ann",), "again", first)
    store.delete(("ann",), "first")
    assert store.get(("ann",), "first") is None
    assert [(i.key, i.value) for i in store.search(("ann",), limit=1)] == [("again", again)]
    assert keys(store.search(("bob",), query="React")) == ["bobs"]


def test_a_put_replaces_a_folded_value_even_with_a_poorer_one(memory):
    store = MemsvcStore(memory, fold="text")
    texts = ["Ann likes green tea and coffee", "Ann likes green tea", "Ann has a dog"]
    for value in [*({"text": text} for text in [*texts, texts[-1]]), {"n": 1}, {"text": texts[0]}]:
        store.put(("a",), "k", value)
        assert store.get(("a",), "k").value == value
        assert [item.value for item in store.search(("a",))] == [value]
    assert len(list(memory.export())) == 1


def test_folded_values_fade_and_the_others_stay(client, clock):
    store = MemsvcStore(client, fold="text")
    value = {"text": "Ann has been repairing all of the old bicycles in the yard since the spring"}
    store.put(("a",), "folded", value)
    kept = {
        "no text": PutOp(("a",), "no text", {"text": 1}),
        "blank": PutOp(("a",), "blank", {"text": " "}),
        "long": PutOp(("a",), "long", value | {"more": "x" * 20_000}),
        "k" * 300: PutOp(("a",), "k" * 300, value),
        "unranked": PutOp(("a",), "unranked", value, index=False),
        "timed": PutOp(("a",), "timed", value, ttl=10**7),
    }
    store.batch(kept.values())
    for _ in range(2):
        clock.advance(days=100)
        client.decay()
    (faded,) = (item for item in store.search(("a",)) if item.key == "folded")
    assert len(faded.value["text"]) < len(value["text"])
    assert store.get(("a",), "folded").value == value
    for days in (400, 2):  # a pass evicts nothing until a jump of the clock has held
        clock.advance(days=days)
        client.decay()
    left = {item.key: item.value for item in store.search(("a",))}
    assert left == {key: op.value for key, op in kept.items()}


def test_a_folded_value_that_was_edited_in_memsvc_goes_by_its_id(client):
    store = MemsvcStore(client, fold="text")
    store.put(("a",), "k", {"text": "tea"})
    key = client.update(next(client.list()).id, text="coffee").id
    for query in (None, "coffee"):
        assert keys(store.search(("a",), query=query)) == [key]
    assert store.get(("a",), key).value == {"text": "coffee"}
    assert store.get(("b",), key) is store.get(("a",), "") is None
    store.delete(("a",), key)
    assert list(client.export()) == []


def test_items_work_with_and_without_fold_whichever_wrote_them(client):
    exact, folding = MemsvcStore(client), MemsvcStore(client, fold="text")
    for writer, other in [(exact, folding), (folding, exact)]:
        writer.put(("a",), "k", {"text": "tea"})
        assert other.get(("a",), "k").value == {"text": "tea"}
        other.put(("a",), "k", {"text": "coffee"})
        assert [item.value for item in writer.search((), query="tea")] == [{"text": "coffee"}]
        writer.delete(("a",), "k")
        assert list(client.export()) == []


def test_the_async_calls_give_the_same_too(store):
    async def play(store):
        await asyncio.gather(*(store.aput(("a", str(n)), "k", {"n": n}) for n in range(8)))
        await store.aput(("a", "1"), "gone", {"n": 3})
        await store.adelete(("a", "1"), "gone")
        return plain(
            [
                await store.aget(("a", "2"), "k"),
                await store.asearch(("a",), filter={"n": 3}),
                await store.alist_namespaces(prefix=("a",)),
            ]
        )

    assert asyncio.run(play(store)) == asyncio.run(play(InMemoryStore()))


@pytest.mark.parametrize(
    "value",
    [{}, {"": " "}, {"n": 2**80, "x": 0.1, "inf": float("inf")}, LONG, {"big": "y" * 5_000_000}],
    ids=["empty", "blank", "numbers", "long", "over a message"],
)
def test_a_value_comes_back_whole(store, value):
    store.put(("a",), "k", value)
    assert store.get(("a",), "k").value == value
    assert [item.value for item in store.search(("a",), query="anything")] == [value]


def test_a_value_of_any_size_near_the_limit_of_metadata_fits(store):
    for size in range(limits.METADATA_BYTES - 2400, limits.METADATA_BYTES, 100):
        store.put(("n" * 200,), "k", {"v": "x" * size}, index=False, ttl=1 / 3)
        assert len(store.get(("n" * 200,), "k").value["v"]) == size


def test_repeated_puts_keep_one_item_and_its_birthday(store, client):
    store.put(("a",), "k", LONG)
    first = store.get(("a",), "k")
    for value in (LONG, {"v": 1}, {"v": 1}, {"v": 2}, {"v": 1}):
        store.put(("a",), "k", value)
        assert store.get(("a",), "k").value == value
    last = store.get(("a",), "k")
    assert last.created_at == first.created_at
    assert last.updated_at > first.updated_at
    assert client.stats().total_memories == 1


def test_delete_leaves_nothing_of_the_item_and_all_of_its_neighbours(store, client):
    client.store("An ordinary memory")
    store.put(("a",), "neighbour", {"v": 1})
    for value in ({"v": 1}, LONG):
        store.put(("a", "b"), "k", value)
    assert len(list(client.export())) > 4
    store.delete(("a", "b"), "k")
    assert len(list(client.export())) == 2
    assert keys(store.search(())) == keys(store.search((), query="memory")) == ["neighbour"]
    assert store.list_namespaces() == [("a",)]


def test_readers_never_meet_half_a_write(store):
    values = [{"v": letter * 40_000} for letter in "abcd"]
    store.put(("a",), "k", values[0], index=False)

    def churn(value):
        for _ in range(10):
            store.put(("a",), "k", value, index=False)
            assert store.get(("a",), "k").value in values

    with ThreadPoolExecutor(len(values)) as pool:
        list(pool.map(churn, values))


def test_a_long_item_that_lost_a_part_is_an_error(store, client):
    store.put(("a",), "k", LONG)
    client.forget(metadata={"place": "1"})
    with pytest.raises(memsvc.FailedPrecondition, match="put or delete it"):
        store.get(("a",), "k")


def test_nothing_decays(store, client, clock):
    store.put(("a",), "k", LONG)
    client.store("An ordinary memory")
    for _ in range(4):
        clock.advance(days=400)
        client.decay()
    assert [memory for memory in client.list() if not memory.key] == []
    assert store.get(("a",), "k").value == LONG


def test_items_expire_after_their_ttl(client, clock):
    store = MemsvcStore(client, ttl={"default_ttl": 10, "refresh_on_read": False})
    store.put(("a",), "default", LONG)
    store.put(("a",), "longer", {"v": 1}, ttl=60)
    store.put(("a",), "never", {"v": 1})
    store.put(("a",), "never", {"v": 1}, ttl=None)
    assert keys(store.search(("a",))) == ["default", "longer", "never"]
    clock.advance(seconds=30 * 60)
    assert store.get(("a",), "default") is None
    assert keys(store.search(("a",))) == ["longer", "never"]
    clock.advance(days=1)
    assert client.stats().total_memories == 1


def test_an_expired_item_does_not_bring_back_the_value_before(store, clock):
    store.put(("a",), "k", {"v": 1})
    store.put(("a",), "k", {"v": 2}, ttl=1)
    clock.advance(days=1)
    assert store.get(("a",), "k") is None


def test_a_read_renews_the_ttl_unless_told_not_to(store, client):
    def expiry():
        [moment] = {memory.expires_at.ToMicroseconds() for memory in client.list()}
        return moment

    store.put(("a",), "k", LONG, ttl=10)
    written = expiry()
    store.get(("a",), "k", refresh_ttl=False)
    assert expiry() == written
    store.get(("a",), "k")
    read = expiry()
    store.search(("a",))
    assert written < read < expiry()


def test_an_ordering_passes_over_missing_values_and_compares_texts(store):
    for key, value in {
        "old": {"day": "2024-12-31"},
        "new": {"day": "2025-02-01"},
        "no": {},
    }.items():
        store.put(("a",), key, value)
    assert keys(store.search(("a",), filter={"day": {"$gt": "2025-01-01"}})) == ["new"]


@pytest.mark.parametrize(
    ("op", "field"),
    [
        (PutOp(("a",), "k", {"when": datetime(2025, 1, 1)}), "value"),
        (PutOp(("a",), "k", {"inner": [{1: "one"}]}), "value"),
        (PutOp(("a",), "k", "text"), "value"),
        (PutOp(("a",), "k" * 20_000, {}), "key"),
        (PutOp(("a",), "k", {}, ttl=0), "ttl"),
        (PutOp(("a",), "k", {}, ttl=float("inf")), "ttl"),
        (SearchOp(("a",), {"v": {"$in": [1]}}), "filter"),
        (PutOp(("a",), "k", {"text": "a"}, index="text"), "index"),
        (PutOp(("a",), "k", {"text": "a"}, index=True), "index"),
        (SearchOp(("a",), "kind"), "filter"),
        (SearchOp(("a",), offset=-1), "offset"),
        ("get", "ops"),
    ],
)
def test_a_bad_operation_is_refused_and_its_batch_writes_nothing(store, op, field):
    with pytest.raises(memsvc.InvalidArgument, match=f"^{field}"):
        store.batch([PutOp(("a",), "good", {}), op])
    assert store.search(()) == []


def test_a_bare_string_is_refused_as_the_fields_of_the_index(client):
    with pytest.raises(memsvc.InvalidArgument, match=r"^index"):
        MemsvcStore(client, index={"fields": "text"})


def test_a_query_and_a_limit_may_be_of_any_size(store):
    store.put(("a",), "k", {"text": "tea"})
    [item] = store.search(("a",), query=" " * 20_000 + "tea " * 20_000, limit=10**20)
    assert item.score is not None


def test_an_async_client_is_refused():
    with pytest.raises(memsvc.InvalidArgument, match=r"memsvc\.connect"):
        MemsvcStore(memsvc.connect_async())


def test_a_query_finds_by_meaning_and_never_merges(real):
    facts = {
        "pet": "Ann has a beagle called Max",
        "food": "Ann is allergic to peanuts",
        "again": "Ann is allergic to peanuts",
        "work": "Ann repairs bicycles for a living",
    }
    real.put(("ann",), "hidden", {"text": "Ann walks her dog"}, index=False)
    real.put(("ann",), "title", {"title": "Taxes", "text": "Ann's dog"}, index=["title"])
    real.put(("bob",), "pet", {"text": "Bob has a dog"})
    for key, text in facts.items():
        real.put(("ann", "facts"), key, {"text": text, "kind": key})

    found = real.search(("ann",), query="What dog does she own?")
    assert (found[0].key, found[-1].key, found[-1].score) == ("pet", "hidden", None)
    assert sorted(keys(found)) == sorted([*facts, "hidden", "title"])
    scores = [item.score for item in found[:-1]]
    assert scores == sorted(scores, reverse=True)
    assert keys(real.search(("ann",), query="tax return", limit=1)) == ["title"]
    others = real.search(("ann", "facts"), query="her job", filter={"kind": {"$ne": "food"}})
    assert keys(others)[0] == "work"
    assert sorted(keys(others)) == ["again", "pet", "work"]
    assert real.search(("ann",), query="dog", filter={"kind": "none"}) == []


def test_a_query_ranks_each_item_though_their_texts_are_equal(store):
    for key in "ab":
        store.put(("a",), key, {"text": "tea", "key": key}, index=["text"])
    assert [item.score is not None for item in store.search(("a",), query="tea")] == [True, True]


def test_the_fields_of_the_index_are_the_default(client):
    store = MemsvcStore(client, index={"fields": ["notes[*].text"]})
    store.put(("a",), "k", {"secret": "left out", "notes": [{"text": "one"}, {"text": "two"}]})
    store.put(("a",), "without", {"secret": "left out"})
    assert [memory.text for memory in client.list(metadata={"indexed": "true"})] == ["one\ntwo"]


@pytest.mark.parametrize("filter", [None, {"n": {"$gte": 0}}])
def test_the_pages_of_a_query_hold_each_item_once(store, filter, monkeypatch):
    store.batch(PutOp(("a",), str(n), {"n": n}, index=None if n % 9 else False) for n in range(90))
    monkeypatch.setattr(limits, "IDS", 40)  # so that a filter takes several recalls
    pages = [
        store.search(("a",), query="n 7", filter=filter, offset=offset, limit=20)
        for offset in range(0, 100, 20)
    ]
    found = [item for page in pages for item in page]
    assert found[0].key == "7"
    assert sorted(item.value["n"] for item in found) == list(range(90))
    assert [item.score is None for item in found] == [False] * 80 + [True] * 10


def test_a_graph_remembers_across_runs_sync_and_async(real):
    def learn(state: MessagesState, runtime: Runtime):
        for message in state["messages"]:
            runtime.store.put(("ann",), message.id, {"text": message.content})

    async def answer(state: MessagesState, runtime: Runtime):
        [best] = await runtime.store.asearch(("ann",), query=state["messages"][0].content, limit=1)
        return {"messages": [("ai", best.value["text"])]}

    def graph(node):
        builder = StateGraph(MessagesState).add_node(node).add_edge(START, node.__name__)
        return builder.compile(store=real)

    graph(learn).invoke({"messages": ["I live in Lisbon", "My cat is called Miso"]})
    reply = asyncio.run(graph(answer).ainvoke({"messages": ["Which city is my home?"]}))
    assert reply["messages"][-1].content == "I live in Lisbon"


def test_the_example_runs(make_engine, monkeypatch, capsys):
    monkeypatch.setattr(memsvc, "open", lambda _, namespace: Client.over(make_engine(), namespace))
    runpy.run_path(str(Path(__file__).parents[2] / "examples/langgraph_store.py"))
    assert capsys.readouterr().out == "I live in Lisbon\n"


@pytest.mark.parametrize("fold", [None, "text"])
@pytest.mark.parametrize("padding", [0, 20_000])
def test_a_value_with_secrets_comes_back_whole(client, fold, padding):
    store, secret = MemsvcStore(client, fold=fold), "password=Zk29!pqLm7"
    value = {"text": f"{secret} <private>a</private>", "pin": "4821", "more": "a " * padding}
    store.put(("a", secret), secret, value)
    assert store.get(("a", secret), secret).value == value
    assert [(item.key, item.value) for item in store.search(("a", secret))] == [(secret, value)]
    store.delete(("a", secret), secret)
    assert not list(client.list())


@pytest.mark.parametrize("fold", [None, "text"])
def test_a_values_secrets_are_masked_in_a_briefing_and_a_prompt(client, fold):
    value = {"text": "The wifi password is Zk29!pqLm7"}
    MemsvcStore(client, index={"fields": ["text"]}, fold=fold).put(("a",), "k", value)
    for shown in (client.brief(), client.recall("wifi password", mask_secrets=True)):
        [memory] = shown
        assert memory.text == "The wifi password is ***"
        assert "Zk29" not in str(memory)
