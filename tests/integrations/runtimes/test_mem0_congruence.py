"""One program runs against mem0ai and against memsvc's `Memory`, and sees the same."""

import asyncio
import inspect
import uuid
from datetime import date, datetime

import pytest

from memsvc.integrations import mem0 as ours

pytestmark = pytest.mark.runtimes

NOTES = {
    "I like green tea.": {"topic": "food", "rank": 1, "tags": ["a", "b"], "on": "2024-03-01"},
    "I play tennis.": {"topic": "sport", "rank": 5, "tags": ["b"], "place": {"city": "Tartu"}},
    "My cat is called Miso.": {"topic": "pets at home", "rank": 2.5, "on": "2025-01-01T10:00:00Z"},
    "I work nights.": {"done": True, "none": None, "created_at": "2020-01-01T00:00:00+00:00"},
}
FILTERS = [
    {"topic": "food"},
    {"topic": ["food", "sport"]},
    {"topic": "*"},
    {"topic": {"eq": "sport"}},
    {"topic": {"ne": "food"}},
    {"topic": {"in": ["food", "none"]}},
    {"topic": {"nin": ["food"]}},
    {"topic": {"contains": "pets"}},
    {"topic": {"icontains": "pets"}},
    {"rank": {"gt": 1, "lte": 5}},
    {"rank": {"gte": 1, "lt": 5}},
    {"rank": "1"},
    {"rank": 5},
    {"tags": "a"},
    {"tags": {"ne": "b"}},
    {"place.city": "Tartu"},
    {"done": True},
    {"on": {"gte": "2024-06-01"}},
    {"created_at": {"lt": "2021-01-01"}},
    {"role": "assistant"},
    {"agent_id": "coach"},
    {"agent_id": "*"},
    {"AND": [{"tags": "b"}, {"rank": {"gt": 2}}]},
    {"OR": [{"topic": "food"}, {"rank": {"gt": 2}, "tags": "b"}]},
    {"NOT": [{"topic": "food"}, {"done": True}]},
    {"topic": {"like": "f"}},
    {"OR": "food"},
]


def program(call):
    """Yields each step's name and what it saw. `call` runs a method, or gives its error's name."""
    ann = {"user_id": "ann"}

    def add(messages, **more):
        return call("add", messages, infer=False, **more)

    def everything():
        scopes = [ann, {"user_id": 7}, {"agent_id": "coach"}, {"run_id": "r1"}]
        return [call("get_all", filters=each, show_expired=True) for each in scopes]

    for text, metadata in NOTES.items():
        yield text, add(text, **ann, metadata=metadata)
    yield "a repeat", (tea := add("I like green tea.", user_id=" ann ", agent_id="coach"))
    yield "and again", add("I like green tea.", **ann, agent_id="coach")
    chat = [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "name": "Ann", "content": "Book a court."},
        {"role": "assistant", "content": [{"type": "text", "text": "Booked for Friday."}]},
        {"role": "assistant", "content": None},
    ]
    yield "a chat", add(chat, **ann, run_id="r1", metadata={"user_id": "bob"})
    yield "another user", add("I row.", user_id=7, agent_id="coach")
    yield "no user", add({"role": "user", "content": "Be kind."}, agent_id="coach", run_id="r1")
    yield "expired", add("The pool is shut.", **ann, expiration_date=date(2020, 1, 1))
    yield "everything", everything()
    for each in [{}, *FILTERS]:
        yield f"get_all {each}", call("get_all", filters=ann | each)
        yield f"search {each}", call("search", "tea", filters=ann | each, threshold=0)
    yield "filter first", call("search", "tea", filters=ann | {"done": True}, top_k=1)
    yield "of an agent", call("search", "tea", filters={"agent_id": "coach"})

    tea = tea["results"][0]["id"]
    for change in (
        {"text": "I like black tea."},
        {"metadata": {"mood": {"is": ["calm"]}, "agent_id": "other"}},
        {"data": "I like green tea.", "expiration_date": "2999-01-01"},
        {"expiration_date": None},
        {},
    ):
        yield f"update {change}", [call("update", tea, **change), call("get", tea)]
    yield "history", call("history", tea)
    yield "delete", [call("delete", tea), call("get", tea), call("delete", tea), everything()]
    unknown = str(uuid.uuid4())
    yield "unknown", [call(name, unknown) for name in ("get", "history", "delete")]
    yield "unknown update", call("update", unknown, "text")
    yield "top-level id", [call("search", "tea", **ann), call("get_all", **ann)]
    yield "no id", [call("search", "tea"), call("get_all", filters={"a": 1}), call("delete_all")]
    yield "bad id", [add("Hi", user_id="a b"), add("Hi", user_id="")]
    yield "bad date", add("Hi", **ann, expiration_date="soon")
    for bad in ({"top_k": -1}, {"threshold": 2}, {"reference_date": "2020-01-01"}):
        yield f"bad {bad}", call("search", "tea", filters=ann, **bad)
    for scope in (ann | {"run_id": "r1"}, {"agent_id": "coach"}, ann):
        yield f"delete_all {scope}", [call("delete_all", **scope), everything()]
    yield "reset", [add("I row.", user_id=7), call("reset"), everything()]


def shape(value, name=""):
    """The value, but for what must differ: ids, times, scores and the order of results."""
    if isinstance(value, dict):
        return {key: shape(value[key], key) for key in sorted(value)}
    if isinstance(value, list):
        return sorted(map(shape, value), key=repr) if name == "results" else list(map(shape, value))
    if name in ("id", "memory_id"):
        return type(uuid.UUID(value))
    if name in ("created_at", "updated_at"):
        return datetime.fromisoformat(value).year, datetime.fromisoformat(value).tzinfo
    return type(value) if name == "score" else value


def seen_by(memory):
    def call(name, *args, **kwargs):
        try:
            reply = getattr(memory, name)(*args, **kwargs)
            return asyncio.run(reply) if inspect.iscoroutine(reply) else reply
        except ValueError:
            return "ValueError"

    try:
        return {step: shape(saw) for step, saw in program(call)}
    finally:
        memory.close()


@pytest.fixture
def mem0(tmp_path, monkeypatch):
    """mem0ai, with no telemetry, no home of the user's, and a model that embeds all alike."""
    for name, value in {"MEM0_TELEMETRY": "False", "MEM0_DIR": str(tmp_path)}.items():
        monkeypatch.setenv(name, value)
    import mem0
    from mem0.embeddings.mock import MockEmbeddings
    from mem0.utils.factory import EmbedderFactory, LlmFactory

    monkeypatch.setattr(EmbedderFactory, "create", lambda *_: MockEmbeddings())
    monkeypatch.setattr(LlmFactory, "create", lambda *_: None)
    return mem0


@pytest.mark.parametrize("kind", ["Memory", "AsyncMemory"])
def test_a_program_sees_the_same(kind, mem0, server, namespace, tmp_path):
    qdrant = {"path": str(tmp_path / "qdrant"), "embedding_model_dims": 10}
    config = {"vector_store": {"config": qdrant}, "history_db_path": str(tmp_path / "history")}
    real = getattr(mem0, kind).from_config(config)
    expected = seen_by(real)
    real.vector_store.client.close()
    settings = {"server": server.grpc, "namespace": namespace}
    seen = seen_by(getattr(ours, kind).from_config({"memsvc": settings}))
    assert len(expected["everything"][0]["results"]) == 9
    for step, saw in seen.items():
        assert saw == expected[step], step


@pytest.mark.parametrize(
    "name", ["add", "search", "get", "get_all", "update", "delete", "delete_all", "history"]
)
def test_the_arguments_are_the_same(name, mem0):
    def arguments(method):
        _, *given = inspect.signature(method).parameters.values()
        return [(each.name, each.kind) for each in given if each.kind is not each.VAR_KEYWORD]

    assert arguments(getattr(ours.Memory, name)) == arguments(getattr(mem0.Memory, name))
