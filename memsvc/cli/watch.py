"""The command that follows the changes to a namespace."""

from typing import Any

import click

from memsvc.api.filters import READ_FILTERS
from memsvc.cli import options, output
from memsvc.cli.fields import field_options
from memsvc.client import Client
from memsvc.v1.memory_pb2 import WatchEvent, WatchRequest
from memsvc.v1.record_pb2 import ChangeType


@click.command()
@field_options(WatchRequest, "start_revision", "resume_token", "change_types", *READ_FILTERS)
@click.option("--limit", type=click.IntRange(1), metavar="N", help="Stop after N events.")
@options.json_option
@options.with_client(options.IfMissing.CREATE_AND_SAY)
def watch(client: Client, limit: int | None, as_json: bool, **fields: Any) -> None:
    """Show the changes to memories as they happen, until interrupted.

    With --json each event is a line, whose resume_token goes on from there.
    """
    with client.watch(**fields) as events:
        click.echo("Watching; press Ctrl-C to stop.", err=True)
        for number, event in enumerate(events, 1):
            if as_json:
                output.print_json(event)
            else:
                _print_event(event)
            if number == limit:
                return


def _print_event(event: WatchEvent) -> None:
    name = ChangeType.Name(event.type).removeprefix("CHANGE_TYPE_").lower()
    output.say(f"{event.revision}  {name}  {event.id}".rstrip())
    if event.HasField("memory"):
        output.say(event.memory.text, indent=2)
