"""What the user names: a file, a folder or stdin."""

import hashlib
import os
import shutil
import sys
import tempfile
from collections import Counter
from contextlib import ExitStack
from pathlib import Path, PurePosixPath

from memsvc.api.records import IMPORT_SESSION
from memsvc.errors import InvalidArgument
from memsvc.importers.chats import find_chats
from memsvc.importers.files import (
    STDIN,
    SUFFIXES,
    Contents,
    NotText,
    Options,
    read_file,
    source_name,
)
from memsvc.importers.folders import IGNORED, files_in
from memsvc.importers.note_dates import day_in_name
from memsvc.importers.rows import NoEntries


def read_path(name: str, options: Options, scratch: ExitStack) -> Contents:
    """`-` is stdin. Chats are read again later, so a pipe is copied to a file in `scratch`."""
    path = Path(name)
    try:
        if not name:
            raise InvalidArgument("a path is empty; for the current folder, say .")
        if name != "-" and path.is_dir():
            return _read_folder(path, options)
        if name == "-" or not path.is_file():
            pipe = sys.stdin.buffer if name == "-" else scratch.enter_context(path.open("rb"))
            path = Path(scratch.enter_context(tempfile.TemporaryDirectory()), path.name)
            with path.open("wb") as copy:
                shutil.copyfileobj(pipe, copy)
        return _read(path, STDIN if name == "-" else name, options, None)
    except OSError as error:
        raise InvalidArgument(f"cannot read {error.filename or name}: {error.strerror}") from None


def session_of(name: str, origin: str | None) -> str:
    """The session that tells the writes of this file or folder from those of any other.

    It is empty for a pipe, which has no place to be known by.
    """
    if origin:
        return IMPORT_SESSION + origin
    path = Path(name).resolve()
    if name == "-" or not (path.is_file() or path.is_dir()):
        return ""
    place = hashlib.blake2b(os.fsencode(path), digest_size=5).hexdigest()
    return f"{IMPORT_SESSION}{source_name(path.name)[:50]}:{place}"


def _read(path: Path, name: str, options: Options, place: PurePosixPath | None) -> Contents:
    is_note = SUFFIXES.get(path.suffix.lower()) == "notes"
    if not (options.format or options.text_column or is_note):
        passed: Counter[str] = Counter()
        chats = find_chats(
            lambda: path.open("rb"), name, options.encoding, passed, options.labels_entries
        )
        if chats:
            return Contents(chats=chats, passed_over=passed)
    return read_file(path.read_bytes(), name, options, place)


def _read_folder(folder: Path, options: Options) -> Contents:
    contents = Contents()
    for place in files_in(folder, options, contents):
        path = folder / place
        try:
            contents.add(_read(path, str(path), options, place))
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
