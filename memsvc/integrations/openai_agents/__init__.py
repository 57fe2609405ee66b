"""A session of the OpenAI Agents SDK over memsvc. Needs the extra `memsvc[openai-agents]`."""

from memsvc.integrations.openai_agents.session import MemsvcSession

__all__ = ["MemsvcSession"]
