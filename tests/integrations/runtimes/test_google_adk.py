import pytest
from google.adk import Runner, Workflow
from google.adk.apps.app import EventsCompactionConfig
from google.adk.apps.base_events_summarizer import BaseEventsSummarizer
from google.adk.events import Event, EventActions
from google.adk.events.event_actions import EventCompaction
from google.adk.memory.memory_entry import MemoryEntry
from google.adk.tools import load_memory
from google.genai.types import ModelContent, Transcription, UserContent

import memsvc
from memsvc.api.rpcs import RPCS
from memsvc.integrations.google_adk import MemsvcMemoryService
from tests.integrations.runtimes.drivers import REPLY, Adk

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


async def test_entries_wait_out_an_outage_and_do_not_overtake_a_delete(service, outage, stored):
    outage.refused = RPCS
    await service.add_memory(memories=[entry(HOME, id="home"), entry("I play chess")], **ANN)
    outage.refused = ()
    await service.delete_memory(memory_id="home", **ANN)
    await found(service, "chess")
    assert stored() == ["I play chess"]


async def test_entries_that_wait_are_dropped_if_their_user_is_forgotten(
    service, outage, stored, admin
):
    outage.refused = RPCS
    await service.add_memory(memories=[entry(HOME)], **ANN)
    outage.refused = ()
    admin.forget(all=True, namespace="app/travel/ann")
    await service.add_memory(memories=[entry("I play chess")], **ANN)
    assert stored() == ["I play chess"]


async def test_an_entry_that_waits_does_not_replace_a_newer_one(service, outage, admin):
    outage.refused = RPCS
    await service.add_memory(memories=[entry("I live in Porto", id="home")], **ANN)
    outage.refused = ()
    admin.store(HOME, key="home", namespace="app/travel/ann")
    assert [each.content.parts[0].text for each in await found(service)] == [HOME]


async def test_an_empty_query_finds_nothing(service):
    await service.add_memory(memories=[entry(HOME)], **ANN)
    assert await found(service, " ") == []


@pytest.mark.parametrize(("options", "uses"), [({}, 0), ({"peek": False}, 1)])
async def test_a_search_is_no_use_unless_asked_to_be(client, engine, monkeypatch, options, uses):
    used = []
    monkeypatch.setattr(engine.core.usage, "add", lambda _, ids: used.extend(ids))
    await client.store("The kiln is in the shed", kind="none", namespace="app/travel/ann")
    await (agent := Adk(client, timeout=60, **options)).run("ann", "chat", "Where is the kiln?")
    assert "shed" in agent.inputs[0]
    assert len(used) == uses


async def test_a_compaction_is_not_remembered(client, stored):
    class Summarizer(BaseEventsSummarizer):
        async def maybe_summarize_events(self, *, events):
            compaction = EventCompaction(
                start_timestamp=events[0].timestamp,
                end_timestamp=events[-1].timestamp,
                compacted_content=UserContent("I am a pilot, in short"),
            )
            return Event(author="user", actions=EventActions(compaction=compaction))

    agent = Adk(client, timeout=60)
    agent.runner.app.events_compaction_config = EventsCompactionConfig(
        summarizer=Summarizer(), compaction_interval=1, overlap_size=0
    )
    for prompt in (HOME, "I have a cat"):
        await agent.run("ann", "chat", prompt)
    assert "pilot" in agent.inputs[0]
    assert not any("pilot" in text for text in stored())


async def test_what_a_workflow_hands_to_a_node_is_not_the_users(client, stored):
    def draft(node_input):
        return "I am a pilot, says the draft"

    agent = Adk(client, timeout=60)
    agent.runner = Runner(
        app_name="travel",
        node=Workflow(name="flow", edges=[("START", draft, agent.runner.agent)]),
        session_service=agent.runner.session_service,
        memory_service=agent.runner.memory_service,
        auto_create_session=True,
    )
    await agent.run("ann", "chat", HOME)
    assert "pilot" in agent.inputs[0]
    assert stored() == [HOME, "".join(REPLY)]
