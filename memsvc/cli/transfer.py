"""The commands that move memories in and out."""

from __future__ import annotations

import dataclasses
import os
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import click

from memsvc.cli import options, output
from memsvc.errors import FailedPrecondition, InvalidArgument, MemsvcError

if TYPE_CHECKING:
    from memsvc.client import Client
    from memsvc.importers.files import Contents, Options
    from memsvc.importers.rows import Note
    from memsvc.v1.record_pb2 import Item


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


@click.command("import")
@click.argument("files", metavar="[FILE]...", nargs=-1)
@options.list_option("--tag", "tags", "A label to add to every entry.")
@click.option("--pin", "pinned", is_flag=True, help="Never let these entries fade.")
@click.option("--source", help="For entries that name none; for notes, the file's name by default.")
@click.option("--session-id", "--session", help="For entries that name none.")
@click.option(
    "--format",
    type=click.Choice(["json", "csv", "notes"]),
    help="By default, told from the name and the content.",
)
@click.option("--encoding", help="Such as cp1252. UTF-8 and UTF-16 need no naming.")
@click.option("--date-order", type=click.Choice(["dmy", "mdy"]), help="How to read 03/09/2025.")
@click.option("--all-namespaces", is_flag=True, help="Restore an export to its own namespaces.")
@click.option("--dry-run", is_flag=True, help="Check the files, show their entries, write nothing.")
@options.json_option
@options.client_options
def import_(
    files: tuple[str, ...], all_namespaces: bool, dry_run: bool, as_json: bool, **flags: Any
) -> None:
    """Read exports, JSON, CSV, or Markdown and text notes.

    Every file is checked before anything is written, and a second run adds nothing. Without FILE,
    or with -, stdin is read.
    """
    from memsvc.importers.files import Options

    reading = Options(
        **{field.name: flags.pop(field.name) for field in dataclasses.fields(Options)}
    )
    settings = options.settings_from(**flags)
    contents = _read(files, reading)
    if all_namespaces and flags["namespace"]:
        raise click.UsageError("give --namespace or --all-namespaces, not both")
    destination = _destination(contents.items, "" if all_namespaces else settings.namespace)
    if contents.kept_as_metadata:
        names = output.printable(", ".join(sorted(contents.kept_as_metadata)))
        click.echo(f"Kept as metadata: {names}", err=True)
    if dry_run:
        _preview(contents, as_json)
        return
    with options.open_client(settings) as client:
        if contents.has_export:
            _restore(client, contents.items, destination, as_json)
        if contents.notes or not contents.has_export:
            _load(client, contents.notes, as_json)


def _destination(items: Sequence[Item], named: str) -> dict[str, Any]:
    """A namespace that the user names takes the export. Otherwise it goes where it came from."""
    origins = {item.namespace for item in items}
    if len(origins) <= 1:
        return {"namespace": named or min(origins, default="")}
    if named:
        raise InvalidArgument(
            f"the export holds {len(origins)} namespaces, which would be mixed in {named!r}; "
            "say --all-namespaces instead, to restore each under its own name"
        )
    return {"all_namespaces": True}


def _restore(client: Client, items: Sequence[Item], where: dict[str, Any], as_json: bool) -> None:
    with output.progress("Restoring", "items") as show:
        reply = client.import_(_counted(items, show), **where)
    if as_json:
        output.print_json(reply)
    else:
        imported = output.count(reply.imported, "item")
        output.say(f"Restored {imported}; {reply.skipped:,} already there.")


def _load(client: Client, notes: Sequence[Note], as_json: bool) -> None:
    from memsvc.importers.loading import load

    with output.progress("Importing", "entries") as show:
        tally = load(client, notes, show)
    if as_json:
        output.print_json(dataclasses.asdict(tally))
    else:
        output.say(
            f"Read {output.count(len(notes), 'entry', 'entries')}: {tally.stored:,} stored, "
            f"{tally.merged:,} merged, {tally.skipped:,} skipped; "
            f"the namespace holds {tally.total_memories:,}."
        )
        if queued := client.stats().review_queue:
            click.echo(
                f"{queued:,} await review: a server does it, or run `memsvc consolidate`.",
                err=True,
            )


def _read(files: Sequence[str], reading: Options) -> Contents:
    from memsvc.importers.files import STDIN, Contents, read_file

    if not files and sys.stdin.isatty():
        raise click.UsageError("give a FILE, or pipe one in")
    whole = Contents()
    for name in files or ["-"]:
        try:
            data = sys.stdin.buffer.read() if name == "-" else Path(name).read_bytes()
        except OSError as error:
            raise InvalidArgument(f"cannot read {name}: {error.strerror}") from None
        contents = read_file(data, STDIN if name == "-" else name, reading)
        whole.notes += contents.notes
        whole.items += contents.items
        whole.has_export |= contents.has_export
        whole.kept_as_metadata |= contents.kept_as_metadata
    return whole


def _preview(contents: Contents, as_json: bool) -> None:
    from memsvc.api.messages import to_json

    for note in contents.notes:
        if as_json:
            output.print_json(to_json(note.entry) | {"session_id": note.session_id})
        else:
            output.say(note.place, dim=True)
            output.say(note.entry.text, indent=2)
    if contents.has_export and as_json:
        output.print_json({"items": len(contents.items)})
    elif contents.has_export:
        output.say(f"A complete export of {output.count(len(contents.items), 'item')}.")


def _counted(items: Sequence[Item], show: Callable[[int, int], None]) -> Iterator[Item]:
    for done, item in enumerate(items):
        show(done, len(items))
        yield item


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
