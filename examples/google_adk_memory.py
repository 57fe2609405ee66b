"""An agent of Google's ADK that recalls an earlier session. Needs `memsvc[google-adk]`."""

import asyncio

from google.adk import Agent, Runner
from google.adk.models import BaseLlm, LlmResponse
from google.adk.sessions import InMemorySessionService
from google.adk.tools import preload_memory
from google.genai.types import ModelContent

import memsvc
from memsvc.integrations.google_adk import MemsvcMemoryService


class Model(BaseLlm):
    """In place of a model's name: prints what it is told."""

    async def generate_content_async(self, llm_request, stream=False):
        print(*(part.text for content in llm_request.contents for part in content.parts), sep="\n")
        yield LlmResponse(content=ModelContent("Noted."))


async def remember(callback_context):
    await callback_context.add_session_to_memory()


agent = Agent(
    name="assistant",
    model=Model(model="scripted"),
    tools=[preload_memory],
    after_agent_callback=remember,
)


async def main():
    async with memsvc.open_async("memory", namespace="app") as client:  # or connect_async(...)
        runner = Runner(
            app_name="travel",
            agent=agent,
            session_service=InMemorySessionService(),
            memory_service=MemsvcMemoryService(client),
        )
        await runner.run_debug("I live in Lisbon", user_id="ann", session_id="monday", quiet=True)
        await runner.run_debug("Where do I live?", user_id="ann", session_id="friday", quiet=True)


asyncio.run(main())
