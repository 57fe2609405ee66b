"""The command that follows the changes to a namespace."""

import threading
from collections.abc import Callable, Generator, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from itertools import islice
from typing import TYPE_CHECKING, Any

import click

from memsvc.api.filters import READ_FILTERS
from memsvc.cli import options, output
from memsvc.cli.fields import field_options
from memsvc.v1.memory_pb2 import WatchEvent, WatchRequest
from memsvc.v1.record_pb2 import ChangeType

if TYPE_CHECKING:
    from memsvc.config import Settings

FIELDS = ("start_revision", "resume_token", "change_types", *READ_FILTERS)
LOOK_SECONDS = 0.2  # how often to check whether another process needs exclusive access


@click.command()
@field_options(WatchRequest, *FIELDS)
@click.option("--limit", type=click.IntRange(1), metavar="N", help="Stop after N events.")
@options.json_option
@options.client_options
def watch(limit: int | None, as_json: bool, **flags: Any) -> None:
    """Show the changes to memories as they happen, until interrupted.

    With --json each event is a line, whose resume_token goes on from there.
    """
    fields = {name: flags.pop(name) for name in FIELDS if name in flags}
    settings = options.existing(options.settings_here(**flags), options.IfMissing.CREATE_AND_SAY)
    with closing(_events(settings, fields)) as events:
        for event in islice(events, limit):
            if as_json:
                output.print_json(event)
            else:
                _print_event(event)


def _events(settings: "Settings", fields: dict[str, Any]) -> Generator[WatchEvent, None, None]:
    """Yield the watch's events. While another process compacts the store, close it, then resume."""
    visit = _visits(settings)
    while True:
        with (
            visit() as must_leave,
            options.open_client(settings) as client,
            client.watch(**fields) as events,
            _when(must_leave, events.close),
        ):
            click.echo("Watching; press Ctrl-C to stop.", err=True)
            yield from events
        click.echo("Paused while another process needs the store alone.", err=True)
        fields |= {"start_revision": None, "resume_token": events.resume_token}


def _visits(settings: "Settings") -> Callable[[], AbstractContextManager[Callable[[], bool]]]:
    from memsvc.storage import files, location, open_storage

    if settings.server or (path := location(settings.store)) is None:
        return lambda: nullcontext(lambda: False)
    open_storage(settings).close()  # creates the store, or raises its error
    return files.Guests(path).visit


@contextmanager
def _when(condition: Callable[[], bool], action: Callable[[], None]) -> Iterator[None]:
    """While the block runs, poll `condition` on a thread, and call `action` whenever it is true."""
    done = threading.Event()

    def look() -> None:
        while not done.wait(LOOK_SECONDS):
            if condition():
                action()

    (thread := threading.Thread(target=look, name="memsvc-guest")).start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def _print_event(event: WatchEvent) -> None:
    name = ChangeType.Name(event.type).removeprefix("CHANGE_TYPE_").lower()
    output.say(f"{event.revision}  {name}  {event.id}".rstrip())
    if event.HasField("memory"):
        output.say(event.memory.text, indent=2)
