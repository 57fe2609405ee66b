"""Five ways to keep a running conversation, on the standard library alone.

All have `add(msg)` and `view()`, so one can take another's place with no change to the agent.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from memsvc.patterns.conversation import Conversation, Message
from memsvc.patterns.extractive import ExtractiveSummarizer

if TYPE_CHECKING:
    from memsvc.patterns.hierarchical_summary import HierarchicalSummary
    from memsvc.patterns.sliding_window import SlidingWindow
    from memsvc.patterns.structured_episodic import Episode, StructuredEpisodic
    from memsvc.patterns.summary_compression import SummaryCompression
    from memsvc.patterns.vector_retrieval import VectorRetrieval

__all__ = [
    "Conversation",
    "Episode",
    "ExtractiveSummarizer",
    "HierarchicalSummary",
    "Message",
    "SlidingWindow",
    "StructuredEpisodic",
    "SummaryCompression",
    "VectorRetrieval",
]

# Loaded on first use, because `python -m` warns about a module that its package has imported.
_MODULES = {
    "Episode": "structured_episodic",
    "HierarchicalSummary": "hierarchical_summary",
    "SlidingWindow": "sliding_window",
    "StructuredEpisodic": "structured_episodic",
    "SummaryCompression": "summary_compression",
    "VectorRetrieval": "vector_retrieval",
}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
