"""An agent of the OpenAI Agents SDK that recalls an earlier chat. Needs `memsvc[openai-agents]`."""

import asyncio

from agents import Agent, RunConfig, Runner
from agents.testing import ScriptedModel, assistant_message

import memsvc
from memsvc.integrations.openai_agents import MemsvcSession

model = ScriptedModel([[assistant_message("Noted.")]] * 2)  # in place of a model's name
agent = Agent(name="Assistant", model=model)


async def main():
    async with memsvc.open_async("memory", namespace="app") as client:  # or connect_async(...)
        for chat, prompt in [("monday", "I live in Lisbon"), ("friday", "Where do I live?")]:
            session = MemsvcSession(client, chat, user_id="ann")
            config = RunConfig(call_model_input_filter=session.recall, tracing_disabled=True)
            await Runner.run(agent, prompt, session=session, run_config=config)
    print(model.last_call.input[0]["content"])  # what the model was told on Friday


asyncio.run(main())
