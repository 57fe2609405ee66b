"""`memsvc export`."""

import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

import click

from memsvc.atomic import replacing
from memsvc.cli import options, output
from memsvc.client import Client
from memsvc.errors import FailedPrecondition, InvalidArgument, MemsvcError
from memsvc.v1.record_pb2 import Item


@click.command()
@click.argument("file", required=False)
@click.option("--output", "-o", "named", metavar="FILE", help="The same as the argument FILE.")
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
    """Back up memories and sessions as JSON Lines.

    Only its owner can read FILE. An existing file is replaced only once the export is complete, and
    never if it is part of a store. Without FILE, or with -, the export goes to stdout. The command
    fails if the store does not exist.
    """
    from memsvc.importers.exports import write_export
    from memsvc.storage import is_store_file

    if file and named:
        raise click.UsageError("give FILE or --output, not both")
    file = file or named or "-"
    contents: set[str | None] = set()
    items = _noting(client.export(all_namespaces=all_namespaces), contents)
    if file in ("-", "/dev/stdout"):
        write_export(items, sys.stdout.buffer)
        sys.stdout.buffer.flush()
        return
    try:
        if is_store_file(path := Path(file).resolve()):
            raise InvalidArgument(f"{file} is part of a store; export to another file")
        is_stream = Path(file).exists() and not Path(file).is_file()  # a pipe or a device
        with open(file, "wb") if is_stream else replacing(path) as target:
            exported = write_export(items, target)
            is_empty = contents.isdisjoint({"memory", "session"})
            if is_empty and not force and path.is_file() and path.stat().st_size > target.tell():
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


def _noting(items: Iterable[Item], contents: set[str | None]) -> Iterator[Item]:
    """Yield the items, and add the kind of each one's content to `contents`."""
    for item in items:
        contents.add(item.WhichOneof("content"))
        yield item
