"""A LangGraph store over memsvc, embedded or remote. Needs the extra `memsvc[langgraph]`."""

from memsvc.integrations.langgraph.store import MemsvcStore

__all__ = ["MemsvcStore"]
