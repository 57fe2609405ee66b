"""Watches through real servers: cuts, replicas, keys, limits and shutdown."""

import asyncio
import json
import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import islice, takewhile

import pytest

import memsvc
from memsvc import errors
from memsvc.client import watch as client_watch
from memsvc.engine import notifier
from memsvc.engine.watch import handler
from memsvc.server import admission
from memsvc.v1.memory_pb2 import WatchRequest
from testkit.waiting import eventually
from tests.clients.trouble import cutting_proxy
from tests.server.harness import served
from tests.support import FakeEmbedder
from tests.watching import told

ROUTE = "/v1/memory/watch"
WRITERS, WRITES = 3, 25


@pytest.fixture(autouse=True)
def _quick(monkeypatch):
    monkeypatch.setattr(client_watch, "RESUME_SECONDS", 0.01)


@pytest.fixture
def start():
    with ExitStack() as stack:
        yield lambda **settings: stack.enter_context(served(FakeEmbedder(), **settings))


@pytest.fixture(scope="module")
def server():
    with served(FakeEmbedder()) as running:
        yield running


def write_at_random(client, name, rng):
    """Returns the events that the replies to its writes call for, in order."""
    expected, live = [], {}  # the text of each key, and its ids with the current one last
    for step in range(WRITES):
        key, action = f"{name} {rng.randrange(6)}", rng.choice(["batch", "set", "repeat", "forget"])
        text, ids = live.get(key, (None, []))
        if action == "batch":
            entries = [{"text": "one of many", "key": f"{name} {step} {n}"} for n in range(9)]
            expected += [("stored", result.id) for result in client.store(entries).results]
        elif action == "repeat" and ids:
            client.store(text, key=key)
            expected.append(("merged", ids[-1]))
        elif action == "forget" and ids:
            client.forget(keys=key)
            expected += [("forgotten", each) for each in live.pop(key)[1]]
        else:
            [result] = client.store(text := f"value {step}", key=key).results
            expected += [*(("replaced", each) for each in ids[-1:]), ("stored", result.id)]
            live[key] = text, [*ids, result.id]
    return expected


def is_before_end(event):
    return event.memory.text != "the end"


def hop_at_random(clients, rng):
    """Reads a few events at a time, and resumes through any of the clients."""
    events, place = [], {"start_revision": 1}
    while all(map(is_before_end, events[-1:])):
        with rng.choice(clients).watch(**place) as watch:
            for event in islice(watch, rng.randint(1, 25)):
                events.append(event)
                if not is_before_end(event):
                    break
            place = {"resume_token": watch.resume_token}
    return events[:-1]


def test_a_watcher_that_is_cut_off_at_random_misses_and_repeats_nothing(backend, store_url, start):
    replicas = [start(store=store_url) for _ in range(1 if backend == "memory" else 2)]
    clients = [each.client(way) for each in replicas for way in ("grpc", "rest", "embedded")]
    addresses = [each.grpc for each in replicas]

    def blocking(address):
        with memsvc.connect(address) as client:
            return list(takewhile(is_before_end, client.watch(start_revision=1)))

    async def awaiting(address):
        events = []
        async with memsvc.connect_async(address) as client, client.watch(start_revision=1) as watch:
            while is_before_end(event := await anext(watch)):
                events.append(event)
        return events

    with ExitStack() as stack:
        (one, cuts), (other, more_cuts) = (
            stack.enter_context(cutting_proxy(addresses, random.Random(seed), 12_000))
            for seed in (1, 2)
        )
        pool = stack.enter_context(ThreadPoolExecutor(WRITERS + 3))
        watchers = [pool.submit(blocking, one), pool.submit(asyncio.run, awaiting(other))]
        eventually(lambda: sum(len(each.gateway.watchers) for each in replicas) == 2)
        watchers.append(pool.submit(hop_at_random, clients, random.Random(3)))
        writers = [
            pool.submit(write_at_random, clients[-1 - 2 * n % len(clients)], n, random.Random(n))
            for n in range(WRITERS)
        ]
        try:
            expected = [writer.result() for writer in writers]
        finally:
            clients[0].store("the end")
        first, *others = (told(watcher.result()) for watcher in watchers)

    assert min(len(cuts), len(more_cuts)) >= 1
    assert others == [first, first]
    assert len(first) == sum(map(len, expected))
    for own in expected:
        assert [event for event in first if event in own] == own


def messages(response):
    """The fields of each server-sent event."""
    lines = response.iter_lines()
    while fields := dict(line.split(": ", 1) for line in takewhile(bool, lines)):
        yield fields | {"data": json.loads(fields["data"])}


def test_server_sent_events_keep_alive_and_resume_by_their_id(server, namespace, monkeypatch):
    monkeypatch.setattr(handler, "PROGRESS_SECONDS", 0.01)
    monkeypatch.setattr(notifier, "CHECK_SECONDS", 0.01)
    client, url = server.client("embedded", namespace), f"{ROUTE}?namespace={namespace}"
    client.store("Apples")
    with server.web.stream("GET", f"{url}&start_revision=1") as response:
        assert response.headers["content-type"] == "text/event-stream"
        first, idle = islice(messages(response), 2)
    assert [event["memory"]["text"] for event in first["data"]["events"]] == ["Apples"]
    assert (idle["id"], idle["data"]["events"]) == (first["id"], [])

    client.store("Ferries")
    resumed = {"last-event-id": first["id"]}
    with server.web.stream("GET", f"{url}&start_revision=1", headers=resumed) as response:
        [event] = next(messages(response))["data"]["events"]
    assert (event["type"], event["memory"]["text"]) == ("CHANGE_TYPE_STORED", "Ferries")

    refusal = server.web.get(f"{url}&start_revision=9")
    assert (refusal.status_code, refusal.json()["error"]["code"]) == (410, "OUT_OF_RANGE")
    eventually(lambda: server.metric("memsvc_watchers") == 0)


@pytest.mark.parametrize("way", ["grpc", "embedded"])
def test_another_thread_may_close_a_watch(server, namespace, way, monkeypatch):
    monkeypatch.setattr(notifier, "CHECK_SECONDS", 0.01)
    monkeypatch.setattr(handler, "PROGRESS_SECONDS", 1000)
    watch = server.client(way, namespace).watch()
    with ThreadPoolExecutor(1) as pool:
        reader = pool.submit(list, watch)
        eventually(watch._reading.locked)
        watch.close()
        assert reader.result() == []
    eventually(lambda: not server.gateway.watchers)


@pytest.mark.parametrize("way", ["grpc", "embedded"])
def test_an_async_watch_outlasts_a_timeout_and_closes_while_it_waits(server, namespace, way):
    async def main():
        if way == "grpc":
            client = memsvc.connect_async(server.grpc, namespace=namespace)
        else:
            client = memsvc.AsyncClient.over(server.engine, namespace)
        async with client, client.watch() as watch:
            with pytest.raises(TimeoutError):
                await asyncio.wait_for(anext(watch), 0.01)
            await client.store("Apples")
            assert (await anext(watch)).memory.text == "Apples"
            reader = asyncio.create_task(anext(watch, None))
            await asyncio.sleep(0)
            await watch.aclose()
            assert await reader is None

    asyncio.run(main())


def test_a_watch_ends_with_its_key(start, protocol, monkeypatch):
    monkeypatch.setattr(handler, "PROGRESS_SECONDS", 1000)
    server = start()
    keyless = server.client(protocol).watch()
    secret = server.key("read", "default")
    with pytest.raises(errors.Unauthenticated):
        next(keyless)
    idle, busy = (server.client(protocol, api_key=secret).watch(namespace="default") for _ in "ab")
    server.keys.revoke(secret)
    with pytest.raises(errors.Unauthenticated):
        next(idle)
    server.client("embedded").store("Apples")
    with pytest.raises(errors.Unauthenticated):
        next(busy)


def test_server_sent_events_end_whole_after_an_error(start):
    server = start()
    with server.web.stream("GET", ROUTE) as response:
        server.key("read", "default")
        _, last = messages(response)
    assert (last["event"], last["data"]["error"]["code"]) == ("error", "UNAUTHENTICATED")


def test_watchers_take_no_place_of_a_call_and_are_bounded(start, protocol):
    most = 2 * admission.SPARE_THREADS
    server = start(max_calls=1, max_watchers=most)
    client = server.client(protocol)
    watches = [client.watch() for _ in range(most)]
    with pytest.raises(errors.ResourceExhausted, match="max_watchers"):
        client.watch()
    client.store("Apples")
    client.compact()
    assert {next(watch).memory.text for watch in watches} == {"Apples"}
    assert server.metric("memsvc_watchers") == most


@pytest.mark.models  # slow
def test_a_stalled_watcher_gives_way(start, protocol, monkeypatch):
    monkeypatch.setattr(admission, "PATIENCE_SECONDS", 0.2)
    server = start(max_watchers=1, secrets="warn")
    writer = server.client("embedded")
    [large] = writer.store("x" * 200_000, tags="kept-secret").results
    for number in range(100):  # each event carries the whole text: more than any buffer holds
        writer.update(large.id, metadata={"n": number})
    stalled = server.client(protocol).call("Watch", WatchRequest(start_revision=1))
    next(stalled)

    def gets_the_place():
        try:
            return bool(server.client(protocol).watch())
        except errors.ResourceExhausted:
            return False

    eventually(gets_the_place)
    eventually(lambda: server.metric("memsvc_calls_total", rpc="Watch", code="CANCELLED"))


def test_a_watch_ends_at_shutdown_and_resumes_after_the_restart(tmp_path, monkeypatch):
    monkeypatch.setattr(notifier, "CHECK_SECONDS", 1000)
    with ExitStack() as stack:
        with served(FakeEmbedder(), store=str(tmp_path)) as server:
            client = stack.enter_context(memsvc.connect(server.grpc))
            watch, bare = client.watch(), client.call("Watch", WatchRequest())
            next(bare)
        with pytest.raises(errors.Unavailable, match="stopping"):
            next(bare)
        with served(FakeEmbedder(), store=str(tmp_path), grpc=server.grpc) as server:
            server.client("embedded").store("Apples")
            assert next(watch).memory.text == "Apples"


def test_closing_the_store_ends_an_embedded_watch(make_engine, monkeypatch):
    monkeypatch.setattr(notifier, "CHECK_SECONDS", 1000)
    engine = make_engine(embedder=FakeEmbedder())
    watch = memsvc.Client.over(engine).watch()
    with ThreadPoolExecutor(1) as pool:
        reader = pool.submit(next, watch)
        engine.close()
        assert isinstance(reader.exception(), errors.Unavailable)
