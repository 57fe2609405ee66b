"""A file that may hold chats: on disk, in a zip, or compressed."""

import io
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path, PurePath, PurePosixPath
from typing import IO

import zstandard

from memsvc.errors import InvalidArgument
from memsvc.importers import limits
from memsvc.importers.decoding import COLOUR, decode, encoding_of

_HEAD_BYTES = 1 << 16
_ZIP, _ZSTD = b"PK\x03\x04", b"\x28\xb5\x2f\xfd"


@contextmanager
def _on_disk(path: PurePath) -> Iterator[IO[bytes]]:
    with Path(path).open("rb") as file:
        yield file


@dataclass(frozen=True)
class Source:
    """An input file that can be opened repeatedly. `opener` also opens its neighbours, by path."""

    name: str  # the name shown in errors and warnings
    path: PurePath
    encoding: str | None = None
    opener: Callable[[PurePath], AbstractContextManager[IO[bytes]]] = _on_disk

    def open(self) -> AbstractContextManager[IO[bytes]]:
        return self.opener(self.path)

    def head(self) -> bytes:
        with self.open() as file:
            return file.read(_HEAD_BYTES)

    def opening(self) -> str:
        """Return the start of the file as text, for detecting its format."""
        head = self.head()
        text = head.decode(encoding_of(head, self.encoding), "replace")
        return _plain("\n".join(text.lstrip("\ufeff").splitlines()))

    def text(self) -> str:
        with self.open() as file:
            data = bytearray()
            while chunk := file.read(limits.MIB):
                data += chunk
                limits.check_item(self.name, len(data))
        text = decode(bytes(data), self.name, self.encoding)
        limits.check_item(self.name, len(data), text.count("\n"))
        return _plain(text)

    def near(self, path: PurePath) -> "Source | None":
        """Return another file of the same folder tree or zip, or `None` if it does not exist."""
        try:
            with self.opener(path):
                return replace(self, name=str(path), path=path)
        except (OSError, KeyError):
            return None

    def members(self, scratch: ExitStack) -> "list[Source]":
        """Return the files inside if this is a zip, else []. The zip stays open until `scratch`
        closes."""
        if not self.head().startswith(_ZIP):
            return []
        with _unpacking(self.name, "a zip archive or an Office file"):
            archive = scratch.enter_context(zipfile.ZipFile(scratch.enter_context(self.open())))
        files = {
            PurePosixPath(each.filename.replace("\\", "/")): each
            for each in archive.infolist()
            if not each.is_dir()
        }
        size, sizes = Path(self.path).stat().st_size, (each.file_size for each in files.values())
        limits.check_expansion(self.name, size, sum(sizes))

        @contextmanager
        def opener(path: PurePath) -> Iterator[IO[bytes]]:
            member = files[PurePosixPath(path)]
            with _unpacking(self.name, "a zip archive"), archive.open(member) as file:
                yield file

        return [
            Source(f"{self.name}/{each}", each, self.encoding, opener) for each in sorted(files)
        ]

    def uncompressed(self) -> "Source":
        """Return a source that decompresses this file if it is Zstandard, otherwise this source."""
        if not self.head().startswith(_ZSTD):
            return self

        @contextmanager
        def opener(path: PurePath) -> Iterator[IO[bytes]]:
            with _unpacking(self.name, "a Zstandard file"), self.opener(path) as file:
                reader = zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True)
                yield io.BufferedReader(reader)

        source = replace(self, opener=opener)
        size, expanded = Path(self.path).stat().st_size, 0
        with source.open() as file:
            while chunk := file.read(limits.MIB):
                expanded += len(chunk)
                limits.check_expansion(self.name, size, expanded)
        return source


def _plain(text: str) -> str:
    """Remove colour codes and NULs and normalise no-break spaces, which would hide a turn's
    start."""
    return COLOUR.sub("", text).replace("\u00a0", " ").replace("\0", "")


@contextmanager
def _unpacking(name: str, what: str) -> Iterator[None]:
    try:
        yield
    except (zipfile.BadZipFile, zlib.error, zstandard.ZstdError, EOFError, RuntimeError):
        raise InvalidArgument(f"{name} is {what} that is damaged, cut short or encrypted") from None
