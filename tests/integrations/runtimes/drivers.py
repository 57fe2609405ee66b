"""Each framework's real agent behind one interface, with a scripted model and one tool.

The model calls the tool twice if the prompt says "weather", and then gives `REPLY`.
"""

import base64
import json
from itertools import count

import agents
import pydantic_ai
from agents.testing import ScriptedModel, assistant_message, function_call
from google import adk
from google.adk.agents.run_config import RunConfig, StreamingMode
from google.adk.models import BaseLlm, LlmResponse
from google.adk.sessions import InMemorySessionService
from google.adk.tools import preload_memory
from google.genai import types
from pydantic_ai.messages import ModelMessagesTypeAdapter
from pydantic_ai.models.function import DeltaToolCall, FunctionModel

from memsvc.integrations.google_adk import MemsvcMemoryService
from memsvc.integrations.openai_agents import MemsvcSession
from memsvc.integrations.pydantic_ai import MemsvcMemory

REPLY = ("Bring an ", "umbrella along.")
PHOTO = b"\x89PNG" + bytes(range(256)) * 400


def forecast() -> str:
    """The weather."""
    return "Drizzle until noon"


class Driver:
    frame = "<memsvc-memories>"

    def __init__(self, client, **options):
        self.client, self.options = client, options
        self.inputs = []  # of each call of the model in the latest run, as text
        self.chats = {}

    async def run(self, user, chat, prompt, *, stream=False, photo=False):
        self.inputs, self.calls_left = [], 2 * ("weather" in prompt)
        return await self._run(user, chat, prompt, stream, photo)

    def calls_tool(self, given):
        self.inputs.append(given)
        self.calls_left -= 1
        return self.calls_left >= 0


class OpenAI(Driver):
    ids = count()

    async def _run(self, user, chat, prompt, stream, photo):
        calls = [function_call("forecast", {}, call_id=f"c{next(self.ids)}") for _ in range(2)]
        reply = assistant_message("".join(REPLY), item_id=f"m{next(self.ids)}")
        model = ScriptedModel([[each] for each in [*calls[: self.calls_left], reply]])
        agent = agents.Agent("helper", model=model, tools=[agents.function_tool(forecast)])
        if (user, chat) not in self.chats:
            self.chats[user, chat] = MemsvcSession(self.client, chat, user_id=user, **self.options)
        session = self.chats[user, chat]
        config = agents.RunConfig(call_model_input_filter=session.recall, tracing_disabled=True)
        if photo:
            url = f"data:image/png;base64,{base64.b64encode(PHOTO).decode()}"
            words = [{"type": "input_text", "text": prompt}] if prompt else []
            image = {"type": "input_image", "image_url": url, "detail": "auto"}
            prompt = [{"role": "user", "content": [image, *words]}]
        if stream:
            result = agents.Runner.run_streamed(agent, prompt, session=session, run_config=config)
            async for _ in result.stream_events():
                pass
        else:
            result = await agents.Runner.run(agent, prompt, session=session, run_config=config)
        self.inputs, self.result = [json.dumps(call.input) for call in model.calls], result
        return result.final_output

    async def take_back_last_turn(self, user, chat):
        for _ in range(2):
            await self.chats[user, chat].pop_item()

    async def history(self, user, chat):
        return json.dumps([await self.chats[user, chat].get_items(), self.result.to_input_list()])


class Pydantic(Driver):
    def __init__(self, client, **options):
        super().__init__(client, **options)
        model = FunctionModel(self._answer, stream_function=self._stream)
        memory = MemsvcMemory(client, rewind=True, **options)
        self.agent = pydantic_ai.Agent(model, tools=[forecast], capabilities=[memory])

    async def _answer(self, messages, info):
        if self.calls_tool(repr(messages)):
            return pydantic_ai.ModelResponse([pydantic_ai.ToolCallPart("forecast")])
        parts = [pydantic_ai.ThinkingPart("Pondering clouds"), pydantic_ai.TextPart("".join(REPLY))]
        return pydantic_ai.ModelResponse(parts)

    async def _stream(self, messages, info):
        calling = [{0: DeltaToolCall("forecast", "{}")}]
        for chunk in calling if self.calls_tool(repr(messages)) else REPLY:
            yield chunk

    async def _run(self, user, chat, prompt, stream, photo):
        if photo:
            image = pydantic_ai.BinaryContent(PHOTO, media_type="image/png")
            prompt = [image, prompt] if prompt else [image]
        options = {"user_id": user, "message_history": self.chats.get((user, chat))}
        if stream:
            async with self.agent.run_stream(prompt, **options) as result:
                output = await result.get_output()
        else:
            output = (result := await self.agent.run(prompt, **options)).output
        self.chats[user, chat] = result.all_messages()
        return output

    async def take_back_last_turn(self, user, chat):
        del self.chats[user, chat][-2:]

    async def history(self, user, chat):
        return ModelMessagesTypeAdapter.dump_json(self.chats[user, chat]).decode()


class Adk(Driver):
    frame = "<PAST_CONVERSATIONS>"

    def __init__(self, client, tools=(preload_memory, forecast), call=("forecast", {}), **options):
        super().__init__(client, **options)
        driver = self

        class Model(BaseLlm):
            async def generate_content_async(self, llm_request, stream=False):
                if driver.calls_tool(str([each.model_dump() for each in llm_request.contents])):
                    part = types.Part.from_function_call(name=call[0], args=call[1])
                    yield LlmResponse(content=types.ModelContent(part))
                    return
                for chunk in REPLY if stream else ():
                    yield LlmResponse(content=types.ModelContent(chunk), partial=True)
                thought = types.Part(text="Pondering clouds", thought=True)
                yield LlmResponse(content=types.ModelContent([thought, "".join(REPLY)]))

        async def remember(callback_context):
            await callback_context.add_session_to_memory()

        model = Model(model="scripted")
        self.runner = adk.Runner(
            app_name="travel",
            agent=adk.Agent(name="a", model=model, tools=[*tools], after_agent_callback=remember),
            session_service=InMemorySessionService(),
            memory_service=MemsvcMemoryService(client, **options),
            auto_create_session=True,
        )

    async def _run(self, user, chat, prompt, stream, photo):
        parts = [types.Part.from_bytes(data=PHOTO, mime_type="image/png")] if photo else []
        events = self.runner.run_async(
            user_id=user,
            session_id=chat,
            new_message=types.UserContent([*parts, prompt] if prompt else parts),
            run_config=RunConfig(streaming_mode=StreamingMode("sse" if stream else None)),
        )
        return [event async for event in events if event.content][-1].content.parts[-1].text

    async def take_back_last_turn(self, user, chat):
        last = (await self.session(user, chat)).events[-1].invocation_id
        await self.runner.rewind_async(
            user_id=user, session_id=chat, rewind_before_invocation_id=last
        )
        await self.runner.memory_service.add_session_to_memory(await self.session(user, chat))

    async def history(self, user, chat):
        return (await self.session(user, chat)).model_dump_json()

    async def session(self, user, chat):
        sessions = self.runner.session_service
        return await sessions.get_session(app_name="travel", user_id=user, session_id=chat)
