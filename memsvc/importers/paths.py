"""Reads a path that the user names for import: a file, a folder or stdin."""

import hashlib
import os
import shutil
import sys
import tempfile
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path, PurePosixPath

from memsvc.api.records import IMPORT_SESSION
from memsvc.errors import InvalidArgument
from memsvc.importers.block_references import Lookup, blocks_in
from memsvc.importers.chats import Finder, Source
from memsvc.importers.decoding import decode
from memsvc.importers.exports import HEADER
from memsvc.importers.files import (
    STDIN,
    SUFFIXES,
    Contents,
    NotText,
    Options,
    check_whole,
    read_file,
    source_name,
)
from memsvc.importers.folders import IGNORED, files_in
from memsvc.importers.note_dates import day_in_name
from memsvc.importers.rows import NoEntries

_HEAD_BYTES = 4096


def read_path(name: str, options: Options, scratch: ExitStack) -> Contents:
    """Read a file, a folder, or stdin if `name` is `-`.

    Chats are read again later, so a pipe is copied to a temporary file that lasts as long as
    `scratch`.
    """
    path = Path(name)
    try:
        if not name:
            raise InvalidArgument("a path is empty; for the current folder, say .")
        if name != "-" and path.is_dir():
            return _read_folder(path, options, scratch)
        if name == "-" or not path.is_file():
            pipe = sys.stdin.buffer if name == "-" else scratch.enter_context(path.open("rb"))
            path = Path(scratch.enter_context(tempfile.TemporaryDirectory()), path.name)
            with path.open("wb") as copy:
                shutil.copyfileobj(pipe, copy)
        return _read(_source(path, STDIN if name == "-" else name, options), options, None, scratch)
    except OSError as error:
        raise InvalidArgument(f"cannot read {error.filename or name}: {error.strerror}") from None


def session_of(name: str, origin: str | None) -> str:
    """Return the session id that marks the writes of this file or folder.

    It is made from `origin` if that is given, and otherwise from the absolute path. A pipe has no
    path, so without `origin` its session id is empty.
    """
    if origin:
        return IMPORT_SESSION + origin
    path = Path(name).resolve()
    if name == "-" or not (path.is_file() or path.is_dir()):
        return ""
    place = hashlib.blake2b(os.fsencode(path), digest_size=5).hexdigest()
    return f"{IMPORT_SESSION}{source_name(path.name)[:50]}:{place}"


def _source(path: Path, name: str, options: Options) -> Source:
    return Source(name, Path(os.path.abspath(path)), options.encoding)


def _finder(options: Options, contents: Contents, scratch: ExitStack) -> Finder | None:
    """Return the chat finder, or `None` if the options say that the files hold entries."""
    if options.format or options.text_column:
        return None
    return Finder(options.date_order, options.labels_entries, contents.passed_over, scratch)


def _read(
    source: Source,
    options: Options,
    place: PurePosixPath | None,
    scratch: ExitStack,
    lookup: Lookup | None = None,
) -> Contents:
    path, name, contents = Path(source.path), source.name, Contents()
    if finder := _finder(options, contents, scratch):
        is_note = SUFFIXES.get(path.suffix.lower()) == "notes"
        contents.chats = finder.in_file(source, may_be_json=not is_note)
        if contents.chats:
            return contents
    return read_file(_whole(source), name, options, place, lookup)


def _whole(source: Source) -> bytes:
    """Read a whole file. A file over the size limit is rejected, unless it is a memsvc export."""
    path = Path(source.path)
    with path.open("rb") as file:
        # So that the header is found in UTF-16 too.
        head = file.read(_HEAD_BYTES).replace(b"\0", b"")
    if HEADER.encode() not in head:
        check_whole(source.name, path.stat().st_size)
    return path.read_bytes()


def _lookup(sources: Iterable[Source]) -> Lookup:
    """Return a function that finds a Logseq block by id in these notes. It reads them on first
    use."""

    @cache
    def blocks() -> dict[str, str]:
        found: dict[str, str] = {}
        for source in (each for each in sources if Path(each.path).suffix == ".md"):
            with suppress(InvalidArgument, OSError):  # reported when the file itself is imported
                found |= blocks_in(decode(_whole(source), source.name, source.encoding))
        return found

    return lambda key: blocks().get(key)


def _read_folder(folder: Path, options: Options, scratch: ExitStack) -> Contents:
    contents = Contents()
    places = {
        _source(folder / place, str(folder / place), options): place
        for place in files_in(folder, options, contents)
    }
    sources = list(places)
    if finder := _finder(options, contents, scratch):
        contents.chats, sources = finder.across(sources)
    lookup = _lookup(sources)
    for source in sources:
        place = places[source]
        path = folder / place
        try:
            contents.add(_read(source, options, place, scratch, lookup))
            contents.read.add(source_name(place))
        except NotText as error:
            contents.leave_unread(place, str(error))
        except NoEntries as error:
            is_note = SUFFIXES.get(path.suffix.lower(), "notes") == "notes"
            if is_note and day_in_name(str(place), options.date_order):
                contents.passed_over["empty day"] += 1
            else:
                contents.warnings.append(str(error))
            if not is_note:
                contents.unread.add(source_name(place))
        except (InvalidArgument, OSError) as error:
            contents.leave_faulty(place, path, error)
    contents.chats_in_folders = {chat.name for chat in contents.chats}
    if not contents.notes and not contents.chats:
        why = contents.warnings[:3]
        if kinds := contents.passed_over.most_common(5):
            why.append("passed over: " + ", ".join(f"{kind} ({n:,})" for kind, n in kinds))
        if contents.passed_over[IGNORED]:
            why.append("--no-ignore reads what git ignores")
        raise NoEntries("; ".join([f"{folder} holds nothing to import", *why]))
    return contents
