"""Chat exports and transcripts, read a conversation at a time."""

import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import IO, Any

from memsvc.api import validation
from memsvc.errors import InvalidArgument
from memsvc.importers.chats import chatgpt, claude_ai, claude_code, codex, json_stream, openai
from memsvc.importers.chats.conversation import Conversation, ExportedMessage, Reader, SessionIds

__all__ = ["Chat", "Conversation", "ExportedMessage", "Opener", "chat_of", "find_chats"]

Opener = Callable[[], AbstractContextManager[IO[bytes]]]

_FORMATS = (chatgpt, claude_ai, claude_code, codex, openai)
_FIRST_RECORDS = 50  # a transcript may start with lines of other kinds
_EXPORTED = re.compile(r"(?:.*/)?conversations[\w-]*\.json")


@dataclass(frozen=True)
class Chat:
    """A file of conversations. It can be read more than once, and is never held whole."""

    name: str
    reader: Reader
    records: Callable[[Counter[str]], Iterable[Any]]

    def conversations(self, passed: Counter[str]) -> Iterator[Conversation]:
        """Those that have messages. What is passed over is counted in `passed`, by kind."""
        records, derived = self.records(passed), SessionIds()
        if self.reader is not openai.read:
            records = (record for record in records if record is not json_stream.END_OF_ARRAY)
        for found in self.reader(records, passed):
            if found.messages:
                validation.name(f"{self.name}: a conversation's id", found.session_id)
                yield Conversation(found.session_id or derived.of(found.messages), found.messages)


def find_chats(
    opener: Opener, name: str, encoding: str | None, passed: Counter[str], is_labelled: bool
) -> list[Chat]:
    """The chat that the file is, or those that it holds as a zip. None if it is anything else.

    With `is_labelled`, rows that can be either are entries.
    """
    with opener() as file:
        is_zip = file.read(4) == b"PK\x03\x04"
    if not is_zip:
        return _streamed(opener, name, encoding, is_labelled=is_labelled)
    with _archive(opener, name) as archive:
        members = [member.filename for member in archive.infolist() if not member.is_dir()]
    chats = []
    for member in filter(_EXPORTED.fullmatch, sorted(members)):
        open_member = partial(_member, opener, name, member)
        chats += _streamed(open_member, f"{name}/{member}", encoding, is_expected=True)
    if chats:
        passed.update(["other file in the zip"] * (len(members) - len(chats)))
    return chats


def chat_of(name: str, records: Sequence[Any], is_labelled: bool) -> Chat | None:
    """The chat that these records make, from JSON that was not fit to be streamed."""
    reader = _reader(lambda: records, is_labelled)
    return Chat(name, reader, lambda _: records) if reader else None


def _streamed(
    opener: Opener,
    name: str,
    encoding: str | None,
    *,
    is_labelled: bool = False,
    is_expected: bool = False,
) -> list[Chat]:
    def records(passed: Counter[str]) -> Iterator[Any]:
        with opener() as file:
            yield from json_stream.records(file, name, encoding, passed)

    with suppress(*() if is_expected else (InvalidArgument,)):
        if reader := _reader(lambda: records(Counter()), is_labelled):
            return [Chat(name, reader, records)]
    return []


def _reader(records: Callable[[], Iterable[Any]], is_labelled: bool) -> Reader | None:
    for record in islice(records(), _FIRST_RECORDS):
        for format in _FORMATS:
            if format.recognises(record):
                if format is openai and openai.are_entries(records(), is_labelled):
                    return None
                reader: Reader = format.read
                return reader
    return None


@contextmanager
def _archive(opener: Opener, name: str) -> Iterator[zipfile.ZipFile]:
    try:
        with opener() as file, zipfile.ZipFile(file) as archive:
            yield archive
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError):
        raise InvalidArgument(
            f"{name} is a zip archive or an Office file that is damaged, cut short or encrypted"
        ) from None


@contextmanager
def _member(opener: Opener, name: str, member: str) -> Iterator[IO[bytes]]:
    with _archive(opener, name) as archive, archive.open(member) as file:
        yield file
