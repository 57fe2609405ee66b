"""Finds secrets in stored records and in exports, and answers the secret screen's lookups."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any

from google.protobuf.message import DecodeError, Message

from memsvc.api.records import all_sightings, words_of
from memsvc.config import STRICTNESS, Settings
from memsvc.engine.txn.read_view import ReadView
from memsvc.index.documents import Facet, facet
from memsvc.index.search import Scope
from memsvc.storage.base import EMPTY
from memsvc.text import secrets
from memsvc.text.secrets.screen import refusal
from memsvc.v1.memory_pb2 import StoredSecret
from memsvc.v1.record_pb2 import Item, Record
from memsvc.v1.session_pb2 import ChatMessage, Episode
from memsvc.v1.session_record_pb2 import SessionHead

AROUND = 120  # characters quoted on each side of a secret in an excerpt
MOST_LISTED = 20  # secrets of one memory


def capture_policy(settings: Settings) -> str:
    return max(settings.secrets, settings.capture_secrets, key=STRICTNESS.index)


def holds(view: ReadView, sort: str, *name: str) -> bool:
    """True if any memory, live or not, has this name as its source, tag, key or the like.

    `sort` is the `Facet` that says which of those to look for. An empty `sort` gives False.
    """
    if not sort or view.head == EMPTY:
        return False
    kinds = [Facet.SOURCE, Facet.EDITED_SOURCE] if sort == Facet.SOURCE else [Facet(sort)]
    scope = Scope(view.now, [[facet(kind, *name) for kind in kinds]], history=True)
    return bool(view.search.select(scope, limit=1))


def texts_of(record: Record) -> Iterator[tuple[str, str]]:
    """Yield (where, text) for each text in the record that came from a caller."""
    for place, wording in enumerate(record.wordings):
        shown = "replaced value" if record.replaced_by else "text"
        yield "other wording" if place else shown, words_of(wording)
    yield from (("earlier version", edit.text) for edit in record.edits)
    yield from labels_of(record)


def labels_of(record: Record) -> Iterator[tuple[str, str]]:
    """Yield (where, text) for the record's metadata, key, tags, sources and session ids.

    `where` describes the field for a person, as "tag or key" does.
    """
    yield from (("metadata", f"{name}: {value}") for name, value in record.metadata.items())
    yield from (("tag or key", text) for text in (record.key, *record.tags))
    names = {name: None for s in all_sightings(record) for name in (s.source, s.session_id)}
    yield from (("source or session", name) for name in names)


def texts_in(item: Item) -> Iterator[tuple[str, str]]:
    """Yield (where, text) for each text in an export item, like `texts_of`."""
    if item.HasField("memory"):
        yield from texts_of(item.memory)
    elif item.HasField("session"):
        part = item.session
        kind: Any = {b"m": ChatMessage, b"e": Episode}.get(part.key[-9:-8], SessionHead)
        with suppress(DecodeError):  # Import reports that error itself
            yield from (("session", text) for text in _strings(kind.FromString(part.value)))


def refuse_item(item: Item, field: str, check: secrets.Check) -> None:
    """Raise if any string in an export item holds a secret, even a compressed or internal one."""
    for text in (*_strings(item), *(text for _, text in texts_in(item))):
        if found := secrets.find(text, check):
            raise refusal(field, [found[0].kind])


def first_secrets(view: ReadView, record: Record) -> list[StoredSecret]:
    """Return up to `MOST_LISTED` of the secrets in a record and in the records that it replaced."""
    held = (record, *view.records(record.history).values())
    return list(islice((secret for each in held for secret in secrets_in(each)), MOST_LISTED))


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


def _strings(value: object) -> Iterator[str]:
    """Every text in a proto message."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, Message):
        for _, inner in value.ListFields():
            yield from _strings(inner)
    elif isinstance(value, Mapping):
        yield from (f"{name}: {each}" for name, each in value.items())
    elif isinstance(value, Sequence) and not isinstance(value, bytes):
        for each in value:
            yield from _strings(each)
