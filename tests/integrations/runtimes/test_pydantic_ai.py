import asyncio

import pytest
from pydantic_ai import Agent, ModelRequest, ModelResponse, TextPart, ToolCallPart, ToolReturn
from pydantic_ai.capabilities import ProcessHistory
from pydantic_ai.messages import CompactionPart, TextContent
from pydantic_ai.models.function import FunctionModel

import memsvc
from memsvc.integrations.pydantic_ai import MemsvcMemory

pytestmark = [pytest.mark.runtimes, pytest.mark.anyio]

HOME, WHERE = "I live in Lisbon", "Where do I live?"


@pytest.fixture
def inputs():
    return []


@pytest.fixture
def make(client, inputs):
    async def answer(messages, info):
        inputs.append(repr(messages))
        calls = [ToolCallPart(tool.name) for tool in info.function_tools if len(messages) == 1]
        return ModelResponse(calls or [TextPart("OK")])

    def make(before=(), after=(), tools=(), **options):
        memory = MemsvcMemory(client, timeout=60, **options)
        return Agent(FunctionModel(answer), tools=tools, capabilities=[*before, memory, *after])

    return make


async def test_a_run_without_a_user_is_refused_before_the_model_is_called(make, inputs):
    with pytest.raises(memsvc.InvalidArgument, match=r"^user_id"):
        await make().run(HOME)
    assert inputs == []


async def test_simultaneous_runs_of_users_from_deps_are_apart(make, admin, inputs):
    cities = {"ann": "Lisbon", "bob": "Oslo", "cy": "Quito"}
    for user, city in cities.items():
        admin.store(f"I live in {city}", namespace=f"app/{user}")
    agent = make(user_id=lambda ctx: ctx.deps)
    await asyncio.gather(*(agent.run(WHERE, deps=user) for user in cities))
    seen = sorted([city for city in cities.values() if city in each] for each in inputs)
    assert seen == [["Lisbon"], ["Oslo"], ["Quito"]]


async def test_what_a_tool_shows_the_model_is_not_the_users(make, stored):
    def browse() -> ToolReturn:
        return ToolReturn("A page", content="The user loves spam")

    await make(tools=[browse]).run([TextContent(HOME)], user_id="ann")
    assert stored() == [HOME]


async def test_a_prompt_that_comes_in_the_history_is_remembered_alone(make, stored):
    history = [
        ModelRequest.user_text_prompt("Bob lives in Oslo"),
        ModelResponse([TextPart("OK")]),
        ModelRequest.user_text_prompt(HOME),
    ]
    await make().run(message_history=history, user_id="ann")
    assert stored() == [HOME]


@pytest.mark.parametrize("place", ["before", "after"])
async def test_a_history_processor_does_not_keep_the_memories(make, admin, inputs, place):
    admin.store(HOME, namespace="app/ann")
    agent = make(**{place: [ProcessHistory(lambda messages: messages[-5:])]})
    result = await agent.run(WHERE, user_id="ann")
    assert HOME in inputs[0]
    assert HOME not in repr(result.all_messages())


async def test_a_turn_that_was_trimmed_from_the_history_is_recalled(make, inputs):
    history = (await make().run(HOME, user_id="ann")).all_messages()
    await make(remember=False).run(WHERE, user_id="ann", message_history=history)
    assert "memsvc-memories" not in inputs[-1]
    trimming = make(before=[ProcessHistory(lambda messages: messages[-1:])])
    await trimming.run(WHERE, user_id="ann", message_history=history)
    assert f"] {HOME}" in inputs[-1]


async def test_it_can_only_recall(make, stored):
    await make(remember=False).run(HOME, user_id="ann")
    assert stored() == []


@pytest.mark.parametrize("kept", [0, 1])
async def test_a_processors_summary_is_not_the_users(make, stored, kept):
    def summarize(messages):
        summary = ModelRequest.user_text_prompt("I am a pilot, in short")
        return [summary, *messages[len(messages) - kept :]]

    await make(after=[ProcessHistory(summarize)]).run(HOME, user_id="ann")
    assert stored() == [HOME]


async def test_a_regenerated_answer_takes_the_place_of_the_first(client, stored):
    answers = iter(["Its river is the Douro", "Its river is the Tagus"])
    model = FunctionModel(lambda *_: ModelResponse([TextPart(next(answers))]))
    agent = Agent(model, capabilities=[MemsvcMemory(client, timeout=60, rewind=True)])
    history = (await agent.run(HOME, user_id="ann")).all_messages()
    await agent.run(message_history=history[:-1], user_id="ann")
    assert stored() == [HOME, "Its river is the Tagus"]


async def test_what_a_compaction_stands_for_is_not_rewound(make, stored):
    history = []
    for prompt in (HOME, "I have a cat"):
        history = (await make().run(prompt, message_history=history, user_id="ann")).all_messages()
    compacted = [*history[:2], ModelRequest([CompactionPart("I am a pilot, in short")])]
    await make(rewind=True).run("I play chess", message_history=compacted, user_id="ann")
    assert stored() == [HOME, "I have a cat", "I play chess"]


async def test_branches_of_one_history_keep_each_others_memories(make, stored):
    history = (await make().run(HOME, user_id="ann")).all_messages()
    for prompt in ("I have a cat", "I play chess"):
        await make().run(prompt, message_history=history, user_id="ann")
    assert stored() == [HOME, "I have a cat", "I play chess"]
