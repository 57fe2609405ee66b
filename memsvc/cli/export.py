"""`memsvc export`."""

from __future__ import annotations

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TYPE_CHECKING

import click

from memsvc.cli import options, output
from memsvc.errors import FailedPrecondition, InvalidArgument, MemsvcError

if TYPE_CHECKING:
    from memsvc.client import Client


@click.command()
@click.argument("file", required=False)
@click.option("--output", "-o", "named", metavar="FILE", help="The same as the argument.")
@click.option("--all-namespaces", is_flag=True, help="Export every namespace.")
@click.option("--force", is_flag=True, help="Replace FILE even if there is nothing to export.")
@options.json_option
@options.with_client(options.IfMissing.FAIL)
def export(
    client: Client,
    file: str | None,
    named: str | None,
    all_namespaces: bool,
    force: bool,
    as_json: bool,
) -> None:
    """Write whole records as JSON Lines: the backup.

    FILE is readable by its owner only. It is replaced only by a complete export that holds
    something, and never if it is a store. Without it, or with -, the export goes to stdout.
    """
    from memsvc.importers.exports import write_export
    from memsvc.storage import is_store_file

    if file and named:
        raise click.UsageError("give FILE or --output, not both")
    file = file or named or "-"
    items = client.export(all_namespaces=all_namespaces)
    if file in ("-", "/dev/stdout"):
        write_export(items, sys.stdout.buffer)
        sys.stdout.buffer.flush()
        return
    try:
        if is_store_file(path := Path(file).resolve()):
            raise InvalidArgument(f"{file} is part of a store; export to another file")
        with _replacing(Path(file)) as target:
            exported = write_export(items, target)
            if not (exported or force) and path.is_file() and path.stat().st_size > target.tell():
                raise FailedPrecondition(
                    f"there is nothing to export, so {file} is left as it is; check --store and "
                    "--namespace, or say --force to empty it"
                )
    except OSError as error:
        raise MemsvcError(f"cannot write {file}: {error.strerror}") from None
    if as_json:
        output.print_json({"exported": exported, "file": file})
    else:
        output.say(f"Exported {output.count(exported, 'item')} to {file}.")


@contextmanager
def _replacing(path: Path) -> Iterator[IO[bytes]]:
    """A private file that takes the place of `path` once it is whole and on the disk."""
    if path.exists() and not path.is_file():  # a pipe or a device is written to, not replaced
        with path.open("wb") as stream:
            yield stream
        return
    path = path.resolve()
    descriptor, partial = tempfile.mkstemp(".partial", ".memsvc-", path.parent)
    try:
        with open(descriptor, "wb") as file:
            yield file
            file.flush()
            os.fsync(descriptor)
        os.replace(partial, path)
    finally:
        Path(partial).unlink(missing_ok=True)
