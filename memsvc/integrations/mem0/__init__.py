"""Mem0's open-source `Memory` and `AsyncMemory`, on memsvc. It needs no mem0ai."""

from memsvc.integrations.mem0.async_memory import AsyncMemory
from memsvc.integrations.mem0.memory import Memory

__all__ = ["AsyncMemory", "Memory"]
