"""An agent of Pydantic AI that recalls an earlier run. Needs `memsvc[pydantic-ai]`."""

import asyncio

from pydantic_ai import Agent, ModelResponse, TextPart
from pydantic_ai.models.function import FunctionModel

import memsvc
from memsvc.integrations.pydantic_ai import MemsvcMemory


def model(messages, info):
    """In place of a model's name: prints what it is told."""
    print(*(part.content for part in messages[-1].parts), sep="\n")
    return ModelResponse([TextPart("Noted.")])


async def main():
    async with memsvc.open_async("memory", namespace="app") as client:  # or connect_async(...)
        agent = Agent(FunctionModel(model), capabilities=[MemsvcMemory(client)])
        await agent.run("I live in Lisbon", user_id="ann")
        await agent.run("Where do I live?", user_id="ann")


asyncio.run(main())
