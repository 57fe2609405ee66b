"""Finds the secrets that a stored record holds."""

from collections.abc import Iterator

from memsvc.api.records import words_of
from memsvc.text import secrets
from memsvc.v1.memory_pb2 import StoredSecret
from memsvc.v1.record_pb2 import Record

AROUND = 120  # characters on each side of a secret


def texts_of(record: Record) -> Iterator[tuple[str, str]]:
    """Every text that a caller has put into it, after the name of its place."""
    shown, *others = map(words_of, record.wordings)
    yield "replaced value" if record.replaced_by else "text", shown
    yield from (("other wording", text) for text in others)
    yield from (("earlier version", edit.text) for edit in record.edits)
    yield from (("metadata", f"{name}: {value}") for name, value in record.metadata.items())
    yield from (("tag or key", text) for text in (record.key, *record.tags))


def secrets_in(record: Record) -> Iterator[StoredSecret]:
    for place, text in texts_of(record):
        if not (found := secrets.find(text)):
            continue
        redacted, end = secrets.marked(text, found), 0
        for secret in found:
            start = redacted.index(mark := f"[redacted: {secret.kind}]", end)
            end = start + len(mark)
            before, after = redacted[:start], redacted[end:]
            before = f"…{before[-AROUND:]}" if len(before) > AROUND else before
            after = f"{after[:AROUND]}…" if len(after) > AROUND else after
            yield StoredSecret(
                id=record.id, kind=secret.kind, place=place, excerpt=before + mark + after
            )
