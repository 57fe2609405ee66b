"""Mem0's `AsyncMemory`: a `Memory` whose methods run on threads, under any event loop."""

import asyncio
from collections.abc import Callable, Coroutine, Mapping
from functools import wraps
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from memsvc.client import Client
from memsvc.integrations.mem0.memory import Memory

P = ParamSpec("P")
T = TypeVar("T")


def _on_a_thread(
    method: Callable[Concatenate[Memory, P], T],
) -> Callable[Concatenate["AsyncMemory", P], Coroutine[Any, Any, T]]:
    @wraps(method)
    async def run(self: "AsyncMemory", /, *args: P.args, **kwargs: P.kwargs) -> T:
        return await asyncio.to_thread(method, self._memory, *args, **kwargs)

    return run


class AsyncMemory:
    """`Memory` with async methods. `client` is still a blocking one, and `close` is not awaited."""

    add = _on_a_thread(Memory.add)
    search = _on_a_thread(Memory.search)
    get = _on_a_thread(Memory.get)
    get_all = _on_a_thread(Memory.get_all)
    update = _on_a_thread(Memory.update)
    delete = _on_a_thread(Memory.delete)
    delete_all = _on_a_thread(Memory.delete_all)
    history = _on_a_thread(Memory.history)
    reset = _on_a_thread(Memory.reset)

    def __init__(
        self, config: Mapping[str, Any] | None = None, *, client: Client | None = None
    ) -> None:
        self._memory = Memory(config, client=client)

    @classmethod
    def from_config(cls, config_dict: Mapping[str, Any]) -> Self:
        return cls(config_dict)

    def close(self) -> None:
        self._memory.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        self.close()
