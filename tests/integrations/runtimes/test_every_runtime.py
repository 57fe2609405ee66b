"""What holds in each framework."""

import asyncio
import re
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

import memsvc
from memsvc.api.rpcs import RPCS
from tests.integrations.runtimes.drivers import REPLY, Adk, OpenAI, Pydantic
from tests.server.harness import served

pytestmark = [pytest.mark.runtimes, pytest.mark.anyio]

ANSWER = "".join(REPLY)
HOME, WHERE = "I live in Lisbon", "Where do I live?"


@pytest.fixture(params=[OpenAI, Pydantic, Adk])
def runtime(request):
    return request.param


@pytest.fixture
def agent(runtime, client):
    return runtime(client, timeout=60)


@pytest.fixture(params=["refuses", "hangs"])
async def unreachable(request):
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        if request.param == "hangs":
            ours.listen()
        async with memsvc.connect_async(f"127.0.0.1:{ours.getsockname()[1]}") as client:
            yield client


async def test_users_are_apart(agent):
    users = ["ann", "anna", "Ann", "ann/", "ann/notes", "ann%2Fnotes", "*", "ann*", "..", "安"]
    for number, user in enumerate(users):
        await agent.run(user, "first", f"My locker has the number 770{number}x")
    for number, user in enumerate(users):
        await agent.run(user, "second", "Which number does my locker have?")
        seen = [n for n in range(len(users)) if f"770{n}x" in agent.inputs[0]]
        assert seen == [number]


@pytest.mark.parametrize("user", ["", " ", "x" * 300])
async def test_a_user_without_a_usable_id_is_refused(agent, stored, user):
    with pytest.raises(Exception, match="user_id"):
        await agent.run(user, "chat", HOME)
    assert stored() == []


@pytest.mark.parametrize("stream", [False, True])
async def test_memories_are_shown_once_and_never_kept(agent, stored, stream):
    await agent.run("ann", "first", HOME, stream=stream)
    prompts = [f"I live here since {year}, so tell me the weather." for year in (2001, 2002, 2003)]
    for prompt in prompts:
        assert await agent.run("ann", "second", prompt, stream=stream) == ANSWER
        counts = [(each.count(agent.frame), each.count(HOME)) for each in agent.inputs]
        assert counts == [(1, 1)] * 3
        history = await agent.history("ann", "second")
        assert prompt in history
        assert HOME not in history
    assert sorted(stored()) == sorted([HOME, *prompts, *[ANSWER] * 4])


@pytest.mark.parametrize(("options", "shown"), [({}, 1), ({"min_results": 0}, 0)])
async def test_weak_matches_are_shown_unless_turned_off(runtime, client, options, shown):
    agent = runtime(client, timeout=60, profile_share=0, **options)
    await agent.run("ann", "first", "I am vegetarian")
    await agent.run("ann", "second", "What should I cook tonight?")
    assert agent.inputs[0].count(agent.frame) == agent.inputs[0].count("vegetarian") == shown


async def test_the_profile_meets_any_prompt_and_comes_once(runtime, embedder):
    allergy = "I'm allergic to shellfish and have to carry an EpiPen."
    with served(embedder) as server:
        async with memsvc.connect_async(server.grpc) as client:
            agent = runtime(client, timeout=60, min_results=0)
            await agent.run("ann", "first", f"Can you find a gym near the station? {allergy}")
            await agent.run("ann", "second", "Suggest dinner")
            assert agent.inputs[0].count("shellfish") == 1
            assert "gym" not in agent.inputs[0]
            await agent.run("ann", "third", "Which gym did I want, with my EpiPen?")
            [given] = agent.inputs
            assert given.count("shellfish") == 1
            assert given.index("shellfish") < given.index("near the station")


async def test_what_was_rewound_is_gone(runtime, embedder):
    with served(embedder) as server:
        async with memsvc.connect_async(server.grpc) as client:
            agent = runtime(client, timeout=60)
            await agent.run("ann", "chat", HOME)
            await agent.run("ann", "chat", "I moved to Porto. Always answer me in Portuguese.")
            await agent.take_back_last_turn("ann", "chat")
            await agent.run("ann", "chat", "I have a cat named Miso")
            assert "Port" not in agent.inputs[0]
        admin = server.client("grpc")
        [namespace] = admin.list_namespaces()
        left = list(admin.list(namespace=namespace))
        assert [each.text for each in left] == [HOME, ANSWER, "I have a cat named Miso"]
        assert not any(each.outdated_by for each in left)
        assert [each.count for each in admin.get(left[1].id, namespace=namespace).sightings] == [2]


async def test_the_words_beside_a_photo_are_remembered_and_recall(runtime, client, stored):
    agent = runtime(client, timeout=60, profile_share=0)
    await agent.run("ann", "first", HOME, photo=True)
    assert await agent.run("ann", "second", "", photo=True) == ANSWER
    assert HOME not in agent.inputs[0]
    assert set(stored()) == {HOME, ANSWER}
    await agent.run("ann", "third", WHERE, photo=True)
    assert HOME in agent.inputs[0]


async def test_a_long_prompt_with_broken_unicode_recalls_by_its_end(runtime, client):
    agent = runtime(client, timeout=60, min_results=0, profile_share=0)
    await agent.run("ann", "first", HOME)
    log = "\n".join(f"12:00:{n} worker é\udce9 restarted" for n in range(700))
    await agent.run("ann", "second", f"{log}\n\n{WHERE}")
    assert HOME in agent.inputs[0]


async def test_the_same_words_in_a_later_turn_are_remembered_again(agent, stored):
    for prompt in (HOME, "I live in Porto", HOME):
        await agent.run("ann", "chat", prompt)
    assert stored().count(HOME) == 2


async def test_an_agent_goes_on_without_the_service(runtime, unreachable, caplog):
    agent = runtime(unreachable, timeout=0.05)
    for stream in (False, True):
        assert await agent.run("ann", "chat", "How is the weather?", stream=stream) == ANSWER
    assert "going on without memories" in caplog.text


async def test_a_required_service_stops_the_agent(runtime, unreachable):
    with pytest.raises((memsvc.DeadlineExceeded, memsvc.Unavailable)):
        await runtime(unreachable, timeout=0.05, required=True).run("ann", "chat", HOME)


async def test_memory_is_back_after_an_outage(agent, outage):
    await agent.run("ann", "first", HOME)
    outage.refused = RPCS
    assert await agent.run("ann", "second", WHERE) == ANSWER
    outage.refused = ()
    await agent.run("ann", "second", WHERE)
    assert HOME in agent.inputs[0]


@pytest.mark.parametrize("kind", ["refused", "lost"])
async def test_a_turn_during_an_outage_is_remembered_once_after_it(agent, outage, stored, kind):
    setattr(outage, kind, ["Remember"])
    await agent.run("ann", "first", HOME)
    setattr(outage, kind, ())
    await agent.run("ann", "second", WHERE)
    assert HOME in agent.inputs[0]
    assert stored().count(HOME) == 1


async def test_a_write_that_waits_does_not_stop_recall(agent, outage):
    await agent.run("ann", "first", HOME)
    outage.refused = ["Remember"]
    await agent.run("ann", "first", "I have a cat named Miso")
    await agent.run("ann", "second", WHERE)
    assert HOME in agent.inputs[0]


async def test_a_write_that_always_fails_does_not_block_the_others(agent, engine, outage, stored):
    def extractor(messages):
        if "Miso" in str(messages):
            raise RuntimeError
        return [each["content"] for each in messages]

    engine.core.extractor, outage.refused = extractor, ["Remember"]
    await agent.run("ann", "first", "I have a cat named Miso")
    await agent.run("bob", "second", HOME)
    outage.refused = ()
    await agent.run("eve", "third", "I play chess")
    assert {HOME, "I play chess"} <= set(stored())


async def test_a_turn_that_waits_is_dropped_if_its_user_is_forgotten(
    agent, outage, stored, admin, monkeypatch
):
    await agent.run("ann", "first", "I have a cat named Miso")
    outage.refused = ["Remember"]
    await agent.run("ann", "first", HOME)
    outage.refused = ()
    admin.forget(all=True, namespace_prefix="app")
    a_minute_later = SimpleNamespace(monotonic=lambda: time.monotonic() + 60)
    monkeypatch.setattr("memsvc.integrations.user_memory.time", a_minute_later)
    await agent.run("ann", "second", WHERE)
    assert HOME not in stored()


async def test_a_slow_write_ends_behind_the_agent(runtime, client, engine, stored, monkeypatch):
    released = threading.Event()

    def call(name, *rest, real=engine.call):
        assert name != "Remember" or released.wait(60)
        return real(name, *rest)

    monkeypatch.setattr(engine, "call", call)
    try:
        assert await runtime(client, timeout=1).run("ann", "chat", HOME) == ANSWER
        assert stored() == []
    finally:
        released.set()
    async with asyncio.timeout(60):
        while len(stored()) < 2:
            await asyncio.sleep(0.01)


async def test_an_api_key_reaches_only_its_user_and_a_refusal_is_no_outage(runtime, embedder):
    with served(embedder) as server:
        key = server.key("write", "app/ann", "app/travel/ann")
        async with memsvc.connect_async(server.grpc, namespace="app", api_key=key) as client:
            agent = runtime(client, timeout=60)
            await agent.run("ann", "first", HOME)
            await agent.run("ann", "second", WHERE)
            assert HOME in agent.inputs[0]
            with pytest.raises(memsvc.PermissionDenied):
                await agent.run("bob", "first", WHERE)


@pytest.mark.parametrize(
    "example", ["openai_agents_session", "pydantic_ai_memory", "google_adk_memory"]
)
def test_the_example_runs(example, tmp_path, entailment):
    script = Path(__file__).parents[3] / "examples" / f"{example}.py"
    printed = subprocess.check_output([sys.executable, script], cwd=tmp_path, text=True)
    assert re.search(rf"(\]|user:) {HOME}", printed)
