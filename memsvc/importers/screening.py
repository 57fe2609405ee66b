"""The secrets in an entry, as the service will find them. Only it knows what it does with them."""

from collections.abc import Iterator

from memsvc.text import secrets
from memsvc.v1.memory_pb2 import Entry


def secrets_in(entry: Entry) -> Iterator[tuple[str, str]]:
    """The kind and the characters of each."""
    for text in entry.text, *(f"{name}: {value}" for name, value in entry.metadata.items()):
        yield from ((each.kind, text[each.start : each.end]) for each in secrets.find(text))


def redacted(entry: Entry) -> Entry:
    """What a service that redacts stores of it."""
    copy = Entry()
    copy.CopyFrom(entry)
    copy.text = secrets.redact(entry.text)
    for name, value in entry.metadata.items():
        copy.metadata[name] = secrets.redact_value(name, value)
    return copy
