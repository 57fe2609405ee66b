"""The engine: synchronous and thread-safe, proto in and proto out."""

from memsvc.engine.engine import Engine

__all__ = ["Engine"]
