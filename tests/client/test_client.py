import asyncio
import inspect
import json
import re
import socket
import subprocess
import sys
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import UTC, date, datetime, timedelta, timezone
from pathlib import Path

import grpc
import pytest
import trustme

import memsvc
from memsvc import patterns
from memsvc.api.rpcs import RPCS
from memsvc.v1 import memory_pb2 as pb
from tests.support import FakeEmbedder, serve, texts


@pytest.fixture(scope="module")
def server():
    with serve("memory://", "--http", "off", "--entailment", "off") as running:
        yield running


@pytest.fixture(params=["embedded", "remote"])
def client(request, make_engine):
    name = uuid.uuid4().hex
    if request.param == "embedded":
        yield memsvc.Client.over(make_engine(entailment="off"), name)
        return
    with memsvc.connect(request.getfixturevalue("server").grpc, namespace=name) as remote:
        yield remote


@pytest.fixture(params=["embedded", "remote"])
def make_async(request, make_engine):
    name = uuid.uuid4().hex
    if request.param == "embedded":
        return lambda: memsvc.AsyncClient.over(make_engine(entailment="off"), name)
    address = request.getfixturevalue("server").grpc
    return lambda: memsvc.connect_async(address, namespace=name)


@contextmanager
def scripted(rpc_name, handler, credentials=None):
    """The address of a gRPC server that answers one RPC as the test says."""
    rpc = RPCS[rpc_name]
    make = grpc.unary_unary_rpc_method_handler
    make = grpc.unary_stream_rpc_method_handler if rpc.server_streams else make
    method = make(handler, rpc.request.FromString, rpc.response.SerializeToString)
    with ThreadPoolExecutor(2) as threads:
        handlers = [grpc.method_handlers_generic_handler(rpc.service, {rpc.name: method})]
        mock = grpc.server(threads, handlers)
        if credentials:
            port = mock.add_secure_port("127.0.0.1:0", credentials)
        else:
            port = mock.add_insecure_port("127.0.0.1:0")
        mock.start()
        try:
            yield f"127.0.0.1:{port}"
        finally:
            mock.stop(None).wait()


def test_the_exports():
    errors = {kind.__name__ for kind in memsvc.MemsvcError.__subclasses__()}
    assert set(memsvc.__all__) - errors == {
        *("open", "open_async", "connect", "connect_async", "Client", "AsyncClient"),
        *("Recall", "AsyncRecall", "Entry", "Memory", "Outcome", "Level", "MemsvcError"),
        *("as_written", "to_json", "Watch", "AsyncWatch", "ChangeType"),
    }
    assert all(getattr(memsvc, name) for name in {*memsvc.__all__, *errors})


def test_any_result_turns_into_plain_json(client):
    stored = memsvc.to_json(client.store("The kiln is gas-fired.", metadata={"bay": 4}))
    [found] = memsvc.to_json(client.recall("kiln"))
    assert (found["id"], found["metadata"]) == (stored["results"][0]["id"], {"bay": "4"})
    memory = client.get(found["id"])
    parts = [memory.metadata, memory.occurred_at, client.list_namespaces(client.namespace), None]
    plain = [{"bay": "4"}, found["occurred_at"], [client.namespace], None]
    assert json.loads(json.dumps(memsvc.to_json(parts))) == plain


def test_what_cannot_turn_into_json_is_refused(make_async):
    async def main():
        async with make_async() as client, client.recall("kiln") as found:
            with pytest.raises(memsvc.InvalidArgument, match="async for"):
                memsvc.to_json(found)
            with pytest.raises(memsvc.InvalidArgument, match="not AsyncClient"):
                memsvc.to_json(client)

    asyncio.run(main())


def test_remember_takes_a_string_as_the_users_message(client):
    client.remember("The kiln in bay 4 is gas-fired.")
    client.remember(
        ["Glaze is on the top shelf.", {"role": "assistant", "content": "Clay is cheap."}]
    )
    assert {each.text: each.source for each in client.list()} == {
        "The kiln in bay 4 is gas-fired.": "user",
        "Glaze is on the top shelf.": "user",
        "Clay is cheap.": "assistant",
    }


def test_forget_names_the_ids_that_the_namespace_lacks(client):
    kiln, _ = (each.id for each in client.store(["The kiln is hot.", "Clay is cheap."]).results)
    assert client.forget(kiln, tags="other").note == ""
    for _ in range(2):  # a retry gets the first reply
        reply = client.forget([kiln, "0" * 16], request_id="once")
        assert (reply.removed, reply.note) == (1, f"the namespace has no memory {'0' * 16}")
    assert client.forget(kiln).note == f"the namespace has no memory {kiln}"
    assert client.forget([f"{n:016x}" for n in range(12)]).note.endswith("09 and 2 more")
    note = client.forget("my address").note
    assert "use query" in note
    assert "address" not in note
    assert client.forget(kiln, namespace_prefix=client.namespace).note == ""


def test_importing_loads_only_the_standard_library():
    code = (
        "import sys; before = set(sys.modules); import memsvc; "
        "print(*{name.split('.')[0] for name in set(sys.modules) - before})"
    )
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert loaded - sys.stdlib_module_names == {"memsvc"}


@pytest.mark.parametrize("kind", [memsvc.Client, memsvc.AsyncClient])
def test_every_field_of_every_rpc_is_a_keyword(kind):
    for rpc in RPCS.values():
        snake_name = re.sub(r"(?<!^)(?=[A-Z])", "_", rpc.name).lower()
        method = getattr(kind, "import_" if rpc.name == "Import" else snake_name)
        fields = set(rpc.request.DESCRIPTOR.fields_by_name)
        fields -= {"request_id"} if rpc.client_streams else set()
        assert fields <= set(inspect.signature(method).parameters), rpc.name


def test_the_examples_of_the_manual_run(tmp_path, monkeypatch, capsys):
    page = (Path(__file__).parents[2] / "docs/clients.md").read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MEMSVC_ENTAILMENT", "off")
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), {})
    assert capsys.readouterr().out.startswith("The API listens on port 8080.")


def test_a_memory_from_store_to_forget(client):
    first = client.store("The kiln fires at 1180 degrees.", tags="pottery", source="ondine")
    client.store(text="The ferry leaves from pier 9.", key="ferry", expires_at="2999-01-01")
    kiln = first.results[0].id

    found = client.recall("How hot is the kiln?")
    assert next(found).id == kiln
    assert found.stats.returned == 1 + len(list(found))
    assert client.get(kiln).tags == ["pottery"]

    assert client.update(kiln, tags=[], pinned=True).tags == []
    assert client.get(kiln).source == "ondine"
    ferry = client.update(client.get(key="ferry").id, update_mask="expires_at")
    assert not ferry.HasField("expires_at")

    assert client.forget(kiln).removed == 1
    with pytest.raises(memsvc.NotFound):
        client.get(kiln)


def test_keywords_fill_what_an_entry_leaves_unset(fake):
    entries = ["one", memsvc.Entry(text="two", source="b"), {"text": "three", "tags": "c"}]
    fake.store(iter(entries), source="a", tags=iter(["t"]))
    assert [(m.text, m.source, m.tags) for m in fake.list()] == [
        ("one", "a", ["t"]),
        ("two", "b", ["t"]),
        ("three", "a", ["c"]),
    ]


@pytest.mark.parametrize(
    "midnight",
    [
        "2025-03-09",
        "2025-03-09t02:00:00+02:00",
        date(2025, 3, 9),
        datetime(2025, 3, 9),
        datetime(2025, 3, 8, 19, tzinfo=timezone(timedelta(hours=-5))),
    ],
)
def test_times(fake, midnight):
    fake.store("an event", occurred_at=midnight)
    assert next(fake.list()).occurred_at.ToDatetime(UTC) == datetime(2025, 3, 9, tzinfo=UTC)


def test_lists_page_by_themselves_and_stay_in_their_namespace(client):
    notes = [f"Invoice {number} was paid." for number in range(5)]
    client.store(notes)
    client.store("Elsewhere.", namespace=client.namespace + "/b")
    assert texts(client.list(page_size=2, level="full")) == notes
    names = client.list_namespaces(client.namespace, page_size=1)
    assert list(names) == [client.namespace, client.namespace + "/b"]


@pytest.mark.parametrize(
    "empty", [{"ids": []}, {"tags": iter([])}, {"keys": ()}, {"metadata": {}}, {"session_id": ""}]
)
def test_an_empty_filter_never_widens_a_forget(fake, empty):
    fake.store("kept", source="a")
    with pytest.raises(memsvc.InvalidArgument, match=f"^{next(iter(empty))}: "):
        fake.forget(source="a", **empty)
    assert texts(fake.list()) == ["kept"]


@pytest.mark.parametrize(
    ("call", "field"),
    [
        (lambda c: c.store(["a", 7]), "entries[1]"),
        (lambda c: c.store(b"bytes"), "entries[0]"),
        (lambda c: c.store(["a", "b\ud800"]), "entries[1].text"),
        (lambda c: c.store({"txt": "a"}), "entries[0].txt"),
        (lambda c: c.store("a", metadata={"n": [1]}), "metadata['n']"),
        (lambda c: c.store("a", tags=["b", None]), "tags[1]"),
        (lambda c: c.store("a", pinned="no"), "pinned"),
        (lambda c: c.store("a", occurred_at="yesterday"), "occurred_at"),
        (lambda c: c.store("a", occurred_at="0001-01-01T00:00+05:00"), "occurred_at"),
        (lambda c: c.store(["x" * 250_000] * 20), "request"),
        (lambda c: c.recall("a", max_tokens=1 << 40), "max_tokens"),
        (lambda c: c.recall("a", max_tokens=1.5), "max_tokens"),
        (lambda c: c.recall("a", recency_weight=10**400), "recency_weight"),
        (lambda c: c.list(level="faint"), "level"),
        (lambda c: c.list(level=1 << 40), "level"),
        (lambda c: c.call("Store", pb.GetRequest()), "request"),
    ],
)
def test_a_bad_value_is_named_before_anything_is_sent(call, field):
    with (
        scripted("Stats", lambda *_: None) as address,
        memsvc.connect(address) as client,
        pytest.raises(memsvc.InvalidArgument, match=f"^{re.escape(field)}: "),
    ):
        call(client)


def test_a_bad_request_fails_where_it_is_made(client):
    with pytest.raises(memsvc.InvalidArgument, match="query"):
        client.recall(" ")
    with pytest.raises(memsvc.InvalidArgument, match="page_size"):
        client.list(page_size=-1)
    with pytest.raises(memsvc.InvalidArgument, match=r"items\[0\]"):
        client.import_(["not an item"])


def test_an_export_can_be_piped_into_an_import(client):
    client.store(["The kiln is hot.", "The ferry is late."])
    copy = client.namespace + "-copy"
    assert client.import_(client.export(), namespace=copy).imported == 2
    assert list(client.list(namespace=copy)) == list(client.list())


def test_sessions(client):
    client.create_session("chat", "structured_episodic", options={"window": 2})
    client.append_messages("chat", {"role": "user", "content": "one"})
    client.append_messages("chat", [patterns.Message("user", word) for word in ("two", "three")])
    assert [m.content for m in client.view_session("chat").messages] == ["two", "three"]
    client.record_episode("chat", patterns.Episode({"error": "timeout"}, "retried", "fine"))
    assert client.recall_episodes("chat", {"error": "timeout"}).episodes[0].action == "retried"
    assert [session.session_id for session in client.list_sessions()] == ["chat"]
    with pytest.raises(memsvc.FailedPrecondition):
        client.query_session("chat", "one")
    assert client.delete_session("chat").deleted


def test_asyncio(make_async):
    notes = ["The kiln is hot.", "The ferry is late.", "Mara likes tea."]

    async def main():
        async with make_async() as client:
            await asyncio.gather(*map(client.store, notes))
            assert {m.text async for m in client.list(page_size=2)} == set(notes)
            found = client.recall("boat delay")
            with pytest.raises(memsvc.FailedPrecondition):
                _ = found.stats
            hits = [memory.text async for memory in found]
            assert (hits[0], len(hits)) == (notes[1], found.stats.returned)
            items = [item async for item in client.export()]
            assert (await client.import_(items)).skipped == 3
            with pytest.raises(memsvc.InvalidArgument, match="items"):
                await client.import_([*items, "not an item"])
            with pytest.raises(memsvc.NotFound):
                await client.get(key="absent")
            with pytest.raises(memsvc.InvalidArgument):
                await anext(client.recall(""))

    asyncio.run(main())


def test_a_cancelled_task_stops_an_embedded_write(make_engine):
    started, cancelled = threading.Event(), threading.Event()

    class Slow(FakeEmbedder):
        def embed(self, texts):
            started.set()
            cancelled.wait()
            return super().embed(texts)

    engine = make_engine(embedder=Slow())

    async def main():
        task = asyncio.create_task(memsvc.AsyncClient.over(engine).store("never"))
        await asyncio.to_thread(started.wait)
        task.cancel()
        await asyncio.wait([task])
        cancelled.set()

    asyncio.run(main())
    assert memsvc.Client.over(engine).stats().total_memories == 0


@pytest.mark.parametrize("leave", ["drop", "close", "async"])
def test_leaving_a_recall_cancels_it(leave):
    ended = threading.Event()

    def endless(request, context):
        context.add_callback(ended.set)
        yield pb.RecallResponse(memories=[pb.Memory(text="best")])
        ended.wait()

    async def leave_async(address):
        async with memsvc.connect_async(address) as client:
            async for _ in client.recall("a"):
                break
            assert await asyncio.to_thread(ended.wait, 30)

    with scripted("Recall", endless) as address, memsvc.connect(address) as client:
        if leave == "drop":
            assert next(client.recall("a")).text == "best"
        elif leave == "close":
            with client.recall("a") as found:
                next(found)
        else:
            asyncio.run(leave_async(address))
        assert ended.wait(30)


@pytest.mark.parametrize("size", [10, 3_000_000])
def test_a_write_is_retried_under_one_request_id(size):
    seen = []

    def flaky(request, context):
        seen.append(request.request_id)
        if len(seen) < 3:
            context.abort(grpc.StatusCode.UNAVAILABLE, "the store is away")
        return pb.StoreResponse(stored=1)

    with scripted("Store", flaky) as address, memsvc.connect(address) as client:
        assert client.store("x" * size).stored == 1
        client.store("x" * size)
    assert "" != seen[0] == seen[1] == seen[2] != seen[3]


def test_other_errors_are_not_retried():
    seen = []

    def full(request, context):
        seen.append(request)
        context.abort(grpc.StatusCode.RESOURCE_EXHAUSTED, "the store is full")

    with (
        scripted("Store", full) as address,
        memsvc.connect(address) as client,
        pytest.raises(memsvc.ResourceExhausted, match="the store is full"),
    ):
        client.store("a")
    assert len(seen) == 1


def test_a_call_has_a_deadline_and_the_key_and_takes_no_proxy(monkeypatch):
    def echo(request, context):
        key = dict(context.invocation_metadata())["authorization"]
        return pb.StatsResponse(embedder=key, revision=int(context.time_remaining()))

    with socket.socket() as closed, scripted("Stats", echo) as address:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("grpc_proxy", f"http://127.0.0.1:{closed.getsockname()[1]}")
        monkeypatch.setenv("no_grpc_proxy", "")
        with memsvc.connect(address, api_key="secret\n") as client:
            reply = client.stats()
    assert reply.embedder == "Bearer secret"
    assert reply.revision < 1000


def test_a_silent_server_and_an_absent_one():
    with socket.socket() as own:
        own.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{own.getsockname()[1]}"
        with (
            memsvc.connect(address) as client,
            pytest.raises(memsvc.Unavailable, match=f"cannot reach memsvc at {address}"),
        ):
            client.stats()
    done = threading.Event()
    with scripted("Stats", lambda *_: done.wait() and pb.StatsResponse()) as address:
        with memsvc.connect(address, timeout=0.1) as client, pytest.raises(memsvc.DeadlineExceeded):
            client.stats()
        done.set()


def test_tls_trusts_only_the_named_roots(tmp_path):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(roots := tmp_path / "ca.pem")
    issued = authority.issue_cert("127.0.0.1")
    pair = issued.private_key_pem.bytes(), issued.cert_chain_pems[0].bytes()
    credentials = grpc.ssl_server_credentials([pair])
    with scripted("Stats", lambda *_: pb.StatsResponse(revision=7), credentials) as address:
        with memsvc.connect(address, tls_ca=roots) as client:
            assert client.stats().revision == 7
        with memsvc.connect(address, tls=True) as client, pytest.raises(memsvc.Unavailable):
            client.stats()


@pytest.mark.parametrize(
    "bad",
    [{"address": "http://127.0.0.1:1"}, {"api_key": "a\nb"}, {"timeout": 0}, {"tls_ca": __file__}],
)
def test_bad_connection_options(bad):
    with pytest.raises(memsvc.InvalidArgument, match=f"^{next(iter(bad))}: "):
        memsvc.connect(**bad)


def test_open_takes_a_path_and_settings_and_closes(tmp_path):
    with pytest.raises(memsvc.InvalidArgument, match="did you mean cache_mb"):
        memsvc.open(tmp_path, cach_mb=1)
    with memsvc.open(tmp_path, require_namespace=True) as client:
        assert client.stats(namespace="a").total_memories == 0
        with pytest.raises(memsvc.InvalidArgument, match="namespace"):
            client.stats()
    with pytest.raises(memsvc.FailedPrecondition, match="closed"):
        client.stats(namespace="a")
