"""Masks the secrets that a store already holds, where nobody has asked for them."""

from collections.abc import Callable

from memsvc.api import records
from memsvc.text.secrets.masks import masked
from memsvc.text.secrets.screen import KEPT
from memsvc.v1.memory_pb2 import Memory
from memsvc.v1.record_pb2 import Record


def masked_text(text: str, record: Record) -> str:
    """A record's text, or a passage or summary of it, without secrets unless it keeps them."""
    if KEPT in record.tags:
        return text
    return masked(text, records.words_of(record.wordings[0]))


def mask(memory: Memory, record: Record, count: Callable[[str], int] | None = None) -> None:
    """Mask a memory in place. With `count`, its text stays within its `tokens`."""
    if KEPT in record.tags:
        return
    if (text := masked_text(memory.text, record)) != memory.text:
        while count and count(text) > memory.tokens:
            text, memory.shortened = text[:-1], True
        memory.text = text
    for field in ("key", "source", "session_id"):
        if name := getattr(memory, field):
            setattr(memory, field, masked(name))
    memory.tags[:] = map(masked, memory.tags[:])
    if pairs := {masked(n): masked(value, label=n) for n, value in memory.metadata.items()}:
        memory.metadata.clear()
        memory.metadata.update(pairs)
