"""A capability of Pydantic AI that recalls and remembers. Needs the extra `memsvc[pydantic-ai]`."""

import copy
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, Self

from pydantic_ai import AgentRunResult, RunContext
from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.messages import (
    CompactionPart,
    ModelMessage,
    ModelRequest,
    ModelResponse,
    RetryPromptPart,
    TextContent,
    TextPart,
    ToolReturnPart,
    UserPromptPart,
)
from pydantic_ai.models import ModelRequestContext

from memsvc.client import AsyncClient
from memsvc.integrations.service import TIMEOUT, Service, namespace_of
from memsvc.integrations.user_memory import MAX_TOKENS, MIN_RESULTS, PROFILE_SHARE, Said, UserMemory


class MemsvcMemory(AbstractCapability[Any]):
    """A Pydantic AI capability that recalls for each prompt and remembers each finished run.

    The user is the run's `user_id`, unless a function of the run's context names one. When a run
    ends with a result, its prompt and its text replies are remembered, with its `conversation_id`
    as the session.
    """

    def __init__(
        self,
        client: AsyncClient,
        *,
        user_id: Callable[[RunContext[Any]], str | None] = lambda ctx: ctx.user_id,
        remember: bool = True,
        rewind: bool = False,
        max_tokens: int = MAX_TOKENS,
        min_results: int = MIN_RESULTS,
        profile_share: float = PROFILE_SHARE,
        timeout: float = TIMEOUT,
        required: bool = False,
    ) -> None:
        """With `rewind`, turns that a run's history drops are forgotten, as after an edit.

        Without it they stay, since the shorter history may only be a branch.
        """
        service = Service(client, timeout, required)
        self._memory = UserMemory(service, max_tokens, min_results, profile_share)
        self._root, self._user_id, self._remembers = client.namespace, user_id, remember
        self._rewinds = rewind
        self._recalled = "", ""  # this run's latest prompt, and the memories recalled for it
        self._opening: list[Said] = []  # this run's prompt, and any answers to it in its history

    @classmethod
    def get_serialization_name(cls) -> None:
        """Return `None`: this capability holds a client, so it cannot be part of an agent spec."""

    async def for_run(self, ctx: RunContext[Any]) -> Self:
        return copy.copy(self)

    async def before_run(self, ctx: RunContext[Any]) -> None:
        """Save the run's prompt before a history processor can replace it with a summary."""
        if not self._remembers:
            return
        messages = list(ctx.messages)
        if ctx.prompt is not None:
            messages.append(ModelRequest([UserPromptPart(ctx.prompt)]))
        # A run may take its prompt from the history, as those of the UI adapters do.
        if (at := _latest_prompt(ctx, messages)) is None:
            return
        self._opening = list(_said(ctx, messages[at:]))
        if self._rewinds and at == len(messages) - 1:
            # Start at the last compaction: the messages that it replaced were not rewound.
            start = max((n for n, each in enumerate(messages) if _compacts(each)), default=0)
            history = list(_said(ctx, messages[start:]))
            await self._memory.rewind_to(self._namespace(ctx), _session_id(ctx), history)

    async def prepare_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        """Insert memories before the latest prompt, for this request only.

        In the hook `before_model_request`, a later capability's history processor could save them
        into the history.
        """
        namespace, messages = self._namespace(ctx), list(request_context.messages)
        if (at := _latest_prompt(ctx, messages)) is None:
            return request_context
        request = messages[at]
        assert isinstance(request, ModelRequest)
        prompts = _prompts(ctx, request)
        prompt = "\n\n".join(map(_words, prompts))
        if prompt != self._recalled[0]:
            history = [each.text for each in _said(ctx, messages)]
            found = await self._memory.context(namespace, prompt, _session_id(ctx), history)
            self._recalled = prompt, found
        if memories := self._recalled[1]:
            parts = list(request.parts)
            parts.insert(parts.index(prompts[0]), UserPromptPart(memories))
            messages[at] = replace(request, parts=parts)
            request_context.messages = messages
        return request_context

    async def after_run(
        self, ctx: RunContext[Any], *, result: AgentRunResult[Any]
    ) -> AgentRunResult[Any]:
        if self._remembers:
            messages = result.all_messages()
            answers = (at for at, each in enumerate(messages) if _is_own_answer(ctx, each))
            start = next(answers, len(messages))
            # Use the history's timestamps, so that a run that resumes this one stores nothing
            # twice.
            timed = {(each.role, each.text): each for each in _said(ctx, messages[:start])}
            said = [timed.get((each.role, each.text), each) for each in self._opening]
            said += _said(ctx, messages[start:])
            await self._memory.remember(self._namespace(ctx), _session_id(ctx), said)
        return result

    def _namespace(self, ctx: RunContext[Any]) -> str:
        return namespace_of(self._root, self._user_id(ctx) or "")


def _session_id(ctx: RunContext[Any]) -> str:
    return ctx.conversation_id or ""


def _compacts(message: ModelMessage) -> bool:
    return any(isinstance(part, CompactionPart) for part in message.parts)


def _is_own_answer(ctx: RunContext[Any], message: ModelMessage) -> bool:
    return isinstance(message, ModelResponse) and message.run_id == ctx.run_id


def _latest_prompt(ctx: RunContext[Any], messages: Sequence[ModelMessage]) -> int | None:
    return max((at for at, each in enumerate(messages) if _prompts(ctx, each)), default=None)


def _prompts(ctx: RunContext[Any], message: ModelMessage) -> list[UserPromptPart]:
    """Return the parts of a message that are the user's prompts.

    Next to a tool's result, a `UserPromptPart` is more tool output, unless it is the run's own
    prompt.
    """
    has_output = any(isinstance(part, ToolReturnPart | RetryPromptPart) for part in message.parts)
    prompts = [part for part in message.parts if isinstance(part, UserPromptPart)]
    return [part for part in prompts if not has_output or part.content == ctx.prompt]


def _said(ctx: RunContext[Any], messages: Sequence[ModelMessage]) -> Iterator[Said]:
    for message in messages:
        if isinstance(message, ModelRequest):
            yield from (Said("user", _words(p), p.timestamp) for p in _prompts(ctx, message))
        else:
            texts = (part.content for part in message.parts if isinstance(part, TextPart))
            yield Said("assistant", "\n\n".join(texts), message.timestamp)


def _words(prompt: UserPromptPart) -> str:
    content = [prompt.content] if isinstance(prompt.content, str) else prompt.content
    texts = (each.content if isinstance(each, TextContent) else each for each in content)
    return "\n\n".join(text for text in texts if isinstance(text, str))
