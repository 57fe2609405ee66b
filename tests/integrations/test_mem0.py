"""What Mem0's `Memory` must do on memsvc. runtimes/ compares it with mem0ai itself."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest

from memsvc.api import limits
from memsvc.integrations.mem0 import AsyncMemory, Memory

ANN = {"user_id": "ann"}
GYM = "Can you find a gym? I'm allergic to shellfish and have to carry an EpiPen."


@pytest.fixture
def client(server, namespace):
    return server.client("grpc", namespace)


@pytest.fixture
def mem(client):
    return Memory(client=client)


def said(*texts):
    return [{"role": "user", "content": text} for text in texts]


def raw(mem, *texts, **more):
    return [each["id"] for each in mem.add(said(*texts), infer=False, **more)["results"]]


def texts(reply):
    return [each["memory"] for each in reply["results"]]


def test_it_follows_the_settings(server, namespace, monkeypatch):
    monkeypatch.setenv("MEMSVC_SERVER", server.grpc)
    monkeypatch.setenv("MEMSVC_NAMESPACE", namespace)

    async def main():
        async with AsyncMemory() as mem:
            await mem.add("I am vegetarian.", **ANN)
            return await mem.search("What should I cook?", filters=ANN)

    assert texts(asyncio.run(main())) == ["I am vegetarian."]
    assert len(list(server.client("grpc").list_namespaces(namespace))) == 1


@pytest.mark.parametrize("infer", [False, True])
def test_users_stay_apart_whatever_their_ids(mem, client, infer):
    token = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"
    users = ["a", "A", "a/b", "a%2Fb", "a*", "../a", "é" * 300, "4111111111111111", token]
    added = [mem.add("I live in Tartu.", user_id=each, infer=infer)["results"] for each in users]
    mem.add("I live in Tartu.", agent_id="a", infer=infer)
    mem.delete_all(user_id="a")
    for user, [own] in zip(users[1:], added[1:], strict=True):
        scope = {"user_id": user}
        for reply in mem.get_all(filters=scope), mem.search("Where do I live?", filters=scope):
            assert [each["id"] for each in reply["results"]] == [own["id"]]
    assert [len(texts(mem.get_all(filters={n: "a"}))) for n in ("user_id", "agent_id")] == [0, 1]
    assert {
        client.stats(namespace=each).total_memories
        for each in client.list_namespaces(client.namespace)
    } == {1}


@pytest.mark.models
def test_dedup_joins_no_raw_memories_and_crosses_no_ids(memory):
    mem = Memory(client=memory)
    same = ["I live in Tartu.", "I live in Tartu.", "My home is in Tartu."]
    first, *_ = raw(mem, *same, **ANN, agent_id="a")
    [edited] = raw(mem, "I row.", **ANN, agent_id="a")
    mem.update(edited, "I live in Tartu.")
    for agent, text in [
        ("b", "I live in Tartu."),
        ("c", "I live in Tartu."),
        ("d", "I live in Oslo."),
    ]:
        mem.add(text, **ANN, agent_id=agent)
    for name in memory.list_namespaces():
        list(memory.consolidate(namespace=name))
    mem.delete(first)
    found = {a: texts(mem.search("home", filters=ANN | {"agent_id": a})) for a in "abcd"}
    assert sorted(found.pop("a")) == same
    assert found == {"b": same[:1], "c": same[:1], "d": ["I live in Oslo."]}


def test_infer_adds_what_is_new_and_each_item_can_be_deleted(mem):
    metadata = {"place": {"city": "Tartu", "floors": [1, 2]}}
    added = mem.add(GYM, **ANN, metadata=metadata)["results"]
    assert [each["memory"] for each in added] == [GYM, GYM.partition("? ")[2]]
    assert mem.add(GYM, **ANN, metadata=metadata) == {"results": []}
    found, *_ = mem.search("allergies", filters=ANN | {"place.floors": 2})["results"]
    assert (found["metadata"], found["attributed_to"]) == (metadata, "user")
    assert found["memory"] == mem.get(found["id"])["memory"]
    for each in added:
        mem.delete(each["id"])
    assert texts(mem.get_all(filters=ANN)) == []
    assert len(texts(mem.add(GYM, **ANN, metadata=metadata))) == 2


@pytest.mark.models
def test_a_search_leaves_out_an_inferred_fact_that_changed(memory):
    mem = Memory(client=memory)
    mem.add("I live in Paris. I have a cat.", **ANN, metadata={"year": [2020]})
    mem.add("I live in Berlin now.", **ANN, metadata={"year": [2024]})
    found = texts(mem.search("Where do I live?", filters=ANN))
    assert found[0] == "I live in Berlin now."
    assert "Paris" not in str(found)
    assert "Paris" in texts(mem.search("Where do I live?", filters=ANN | {"year": 2020}))[0]
    assert "I live in Paris." in texts(mem.get_all(filters=ANN))
    raw(mem, "I live in Paris.", "I live in Berlin now.", user_id="bob")
    assert len(texts(mem.search("Where do I live?", filters={"user_id": "bob"}))) == 2


@pytest.mark.parametrize("edited", ["turn", "statement"])
def test_the_old_words_of_an_update_come_back_in_no_other_item(mem, client, edited):
    turn, statement = mem.add(GYM, **ANN)["results"]
    item = turn if edited == "turn" else statement
    versions = [item["memory"].replace("shellfish", food) for food in ("shellfish", "nuts", "eggs")]
    for text in versions[1:]:
        mem.update(item["id"], text)
    shown = " ".join(texts(mem.search("allergies", filters=ANN)))
    assert [food for food in ("shellfish", "nuts", "eggs") if food in shown] == ["eggs"]
    assert (mem.get(statement["id"]) is None) == (edited == "turn")
    assert [each["new_memory"] for each in mem.history(item["id"])] == versions
    [namespace] = client.list_namespaces(client.namespace)
    recall = client.recall("allergies", namespace=namespace)
    assert (len(list(recall)), recall.stats.did_not_fit) == (1, 0)
    mem.delete(item["id"])
    assert "allergic" not in str(mem.get_all(filters=ANN))


@pytest.mark.filterwarnings("ignore:config")
def test_two_vector_stores_share_nothing(client, tmp_path, monkeypatch):
    def at(provider="qdrant", **settings):
        return Memory({"vector_store": {"provider": provider, "config": settings}}, client=client)

    first = at(path="a")
    raw(first, "I row.", **ANN)
    same = at(path="./a", api_key="rotated", on_disk=True, embedding_model_dims=384)
    others = [at(), at(path="b"), at("chroma", path="a"), at(host="localhost", port=6333)]
    monkeypatch.chdir(tmp_path)
    for other in *others, at(path="a"):
        assert texts(other.get_all(filters=ANN)) == []
        other.reset()
    assert texts(same.get_all(filters=ANN)) == ["I row."]
    with pytest.raises(ValueError, match="vector_store"):
        at(client=object())


@pytest.mark.parametrize("infer", [False, True])
def test_every_write_is_redacted(mem, infer):
    token = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"
    text = f"The deploy token is {token}. <private>Its owner is ill.</private>"
    metadata = {"seen": {"in": token}, "password": "swordfish77x", "n": 1}
    added = mem.add(text, metadata=metadata, infer=infer, **ANN)
    listed = mem.get_all(filters=ANN | {"n": 1})
    assert texts(added) == texts(listed) != []
    mem.update(memory_id := added["results"][0]["id"], f"The new token is {token}.")
    for reply in added, listed, mem.get(memory_id), mem.history(memory_id):
        assert "token is" in str(reply)
        assert not [each for each in (token, "is ill", "swordfish") if each in str(reply)]


def test_a_filter_applies_before_top_k(mem):
    raw(mem, *(f"I drink tea number {n}." for n in range(30)), **ANN)
    raw(mem, "The roof leaks.", **ANN, metadata={"Topic": "House"})
    wanted = ANN | {"Topic": {"icontains": "hOUSE"}}
    assert texts(mem.search("tea", filters=wanted, top_k=1)) == ["The roof leaks."]
    assert texts(mem.get_all(filters=wanted, top_k=1)) == ["The roof leaks."]
    assert texts(mem.search("tea", filters=wanted, threshold=0.5)) == []
    scores = [each["score"] for each in mem.search("tea", filters=ANN, top_k=10**12)["results"]]
    assert (len(scores), scores) == (31, sorted(scores, reverse=True))
    assert mem.search("tea", filters=ANN, top_k=0) == mem.get_all(filters=ANN, top_k=0)


def test_the_index_answers_an_equality_unless_other_json_would_match(mem, client, monkeypatch):
    raw(mem, "I row.", "I swim.", "I run.", **ANN, metadata={"n": 2})
    [note] = raw(mem, "I ski.", **ANN, metadata={"n": 1})
    calls, call = [], client.call
    monkeypatch.setattr(client, "call", lambda rpc, sent: calls.append(rpc) or call(rpc, sent))
    wanted = ANN | {"AND": [{"n": {"eq": 1}}]}
    assert texts(mem.search("I row.", filters=wanted, top_k=1)) == ["I ski."]
    assert calls.count("Recall") == 1
    for value in [0, 1], 1.0:
        mem.update(note, metadata={"n": value})
        assert texts(mem.get_all(filters=wanted)) == ["I ski."]


def test_results_are_whole_and_outlast_the_token_budget(mem, monkeypatch):
    notes = [f"Tea {n} is green. " + "It comes from a hill above the river. " * 9 for n in range(8)]
    raw(mem, *notes, **ANN)
    monkeypatch.setattr(limits, "BUDGET", 200)
    assert sorted(texts(mem.search("green tea", filters=ANN))) == notes
    monkeypatch.setattr(limits, "IDS", 3)
    with pytest.raises(ValueError, match="top_k"):
        mem.search("green tea", filters=ANN)


def test_raw_memories_never_fade_and_others_come_in_their_own_words(fake, clock):
    mem, talk = (
        Memory(client=fake),
        "We walked along the river. Then it rained. " * 3 + "So it goes.",
    )
    raw(mem, "The roof leaks.", **ANN)
    mem.add({"role": "assistant", "content": talk}, **ANN)
    [namespace] = fake.list_namespaces()
    for _ in range(2):
        clock.advance(days=60)
        fake.decay(namespace=namespace)
    assert talk not in [each.text for each in fake.list(namespace=namespace)]
    assert texts(mem.get_all(filters=ANN))[:2] == ["The roof leaks.", talk]
    assert not next(fake.list(namespace=namespace)).HasField("evicts_at")


def test_updates_at_once_lose_no_metadata(mem):
    [note] = raw(mem, "I row.", **ANN)
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda n: mem.update(note, metadata={f"k{n}": n}), range(8)))
    assert mem.get(note)["metadata"] == {f"k{n}": n for n in range(8)}


def test_reset_leaves_what_is_not_its_own(mem, client):
    with pytest.warns(UserWarning, match="vector_store, llm"):
        other = Memory(
            {"llm": {"provider": "openai"}, "vector_store": {"config": {"collection_name": "mem"}}},
            client=client,
        )
    [own], [others] = raw(mem, "I row.", **ANN), raw(other, "I row.", **ANN)
    names = [client.namespace + end for end in ("", "/mem0", "/mem0/ann", "/mem0:mem0/home")]
    for name in names:
        client.store("The kiln is hot.", namespace=name)
    mem.reset()
    mem.close()
    assert (mem.get(own), other.get(own), other.get(others)["memory"]) == (None, None, "I row.")
    assert [client.stats(namespace=name).total_memories for name in names] == [1] * 4
    with pytest.raises(ValueError, match="history"):
        mem.history(own)


@pytest.mark.parametrize(
    ("named", "call"),
    [
        ("prompt", lambda mem: mem.add("I row.", **ANN, prompt="Only sports")),
        ("memory_type", lambda mem: mem.add("I row.", **ANN, memory_type="procedural_memory")),
        ("metadata", lambda mem: mem.add("I row.", **ANN, metadata={"a": "x" * 20_000})),
        ("metadata", lambda mem: mem.add("I row.", **ANN, metadata={"a": {1: 2}})),
        ("metadata", lambda mem: mem.add("I row.", **ANN, metadata={"mem0:run_id": "x"})),
        ("messages", lambda mem: mem.add(["I row."], **ANN)),
        ("explain", lambda mem: mem.search("tea", filters=ANN, explain=True)),
        ("user_id", lambda mem: mem.get_all(filters={"user_id": "*", "agent_id": "a"})),
        ("user_id", lambda mem: mem.get_all(filters={"user_id": None, "agent_id": "a"})),
        ("user_id", lambda mem: mem.get_all(filters={"agent_id": "*"})),
        ("user_id", lambda mem: mem.delete_all(user_id="*")),
        ("gt", lambda mem: mem.get_all(filters=ANN | {"a": {"gt": "b"}})),
        ("reranker", lambda _: Memory.from_config({"reranker": {"provider": "cohere"}})),
        ("custom_instructions", lambda _: Memory.from_config({"custom_instructions": "Be brief"})),
    ],
)
def test_what_it_cannot_honour_is_named(mem, named, call):
    with pytest.raises(ValueError, match=named):
        call(mem)
