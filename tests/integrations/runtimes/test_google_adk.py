import pytest
from google.adk.events import Event
from google.adk.memory.memory_entry import MemoryEntry
from google.adk.tools import load_memory
from google.genai.types import ModelContent, Transcription, UserContent

import memsvc
from memsvc.api.rpcs import RPCS
from memsvc.integrations.google_adk import MemsvcMemoryService
from tests.integrations.runtimes.drivers import Adk

pytestmark = [pytest.mark.runtimes, pytest.mark.anyio]

ANN = {"app_name": "travel", "user_id": "ann"}
HOME, WHERE = "I live in Lisbon", "Where do I live?"


@pytest.fixture
def service(client):
    return MemsvcMemoryService(client, timeout=60)


def entry(text, **fields):
    return MemoryEntry(content=UserContent(text), **fields)


async def found(service, query=WHERE, **scope):
    return (await service.search_memory(query=query, **ANN | scope)).memories


async def test_what_load_memory_returns_is_not_stored_again(client, stored):
    agent = Adk(client, tools=[load_memory], call=("load_memory", {"query": WHERE}), timeout=60)
    await agent.run("ann", "first", HOME)
    await agent.run("ann", "second", "Tell me the weather at home")
    assert HOME in agent.inputs[-1]
    assert [text for text in stored() if "Lisbon" in text] == [HOME]


async def test_apps_are_apart_though_their_names_run_into_the_users(service):
    await service.add_memory(app_name="a/b", user_id="c", memories=[entry(HOME)])
    assert len(await found(service, app_name="a/b", user_id="c")) == 1
    assert await found(service, app_name="a", user_id="b/c") == []
    assert await found(service, app_name="other", user_id="c") == []


async def test_events_keep_their_time_and_metadata_and_only_whole_words_count(service, stored):
    events = [
        Event(author="user", input_transcription=Transcription(text=HOME), timestamp=1_700_000_000),
        Event(author="guide", content=ModelContent("Lisbon has se"), partial=True),
        Event(author="guide", content=ModelContent("Lisbon has seven hills")),
        Event(author="guide"),
    ]
    for _ in range(2):
        await service.add_events_to_memory(events=events, custom_metadata={"n": [1]}, **ANN)
    assert stored() == [HOME, "Lisbon has seven hills"]
    best = (await found(service))[0]
    assert (best.author, best.timestamp) == ("user", "2023-11-14T22:13:20+00:00")
    assert best.custom_metadata == {"n": "[1]"}


async def test_an_entry_is_replaced_and_deleted_by_its_id(service, stored):
    await service.add_memory(memories=[entry("I live in Porto", id="home")], **ANN)
    await service.add_memory(memories=[entry(HOME, id="home"), entry("I live alone")], **ANN)
    memories = await found(service)
    assert sorted(each.content.parts[0].text for each in memories) == ["I live alone", HOME]
    for left, memory in zip((1, 0), memories, strict=True):
        await service.delete_memory(memory_id=memory.id, **ANN | {"user_id": "bob"})
        assert len(stored()) == left + 1
        await service.delete_memory(memory_id=memory.id, **ANN)
        assert len(stored()) == left


async def test_a_delete_never_widens_or_fails_silently(service, outage):
    with pytest.raises(memsvc.InvalidArgument, match=r"^memory_id"):
        await service.delete_memory(**ANN)
    outage.refused = RPCS
    with pytest.raises(memsvc.Unavailable):
        await service.delete_memory(memory_id="home", **ANN)


@pytest.mark.parametrize("bad", [entry(" "), entry("A fact", timestamp="last week")])
async def test_a_bad_entry_is_refused_with_its_batch(service, stored, bad):
    with pytest.raises(memsvc.InvalidArgument, match=r"\[1\]"):
        await service.add_memory(memories=[entry(HOME), bad], **ANN)
    assert stored() == []


async def test_an_empty_query_finds_nothing(service):
    await service.add_memory(memories=[entry(HOME)], **ANN)
    assert await found(service, " ") == []
