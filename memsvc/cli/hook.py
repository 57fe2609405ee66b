"""`memsvc hook`. It runs before every prompt, so it imports no pydantic, protobuf or numpy."""

import codecs
import io
import os
import select
import sys
from contextlib import suppress
from typing import Any, NoReturn

import click

from memsvc.assistant.hooks.claims import claim
from memsvc.assistant.hooks.payload import Payload
from memsvc.assistant.paths import Place
from memsvc.assistant.resident import client, held, problems
from memsvc.cli import options
from memsvc.errors import DeadlineExceeded, InvalidArgument, cause_of
from memsvc.setting_sources import sources_without_file

STDOUT, STDERR = 1, 2
# How long the hook waits for an answer. After that it adds no context, but the resident process
# still stores the message.
PROMPT_SECONDS, OTHER_SECONDS = 4.0, 8.0
PAYLOAD_SECONDS = 1.0  # an assistant writes the payload as soon as it has started the hook
WARNING = "memsvc is not working: "


class _Hook(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, args)
        except click.UsageError as error:
            excuse_usage(error)


@click.command(cls=_Hook)
@options.client_options
@options.personal_option
def hook(**flags: Any) -> None:
    """Remember and recall for a coding assistant, as its hook.

    Reads the event's JSON on stdin, at most 16 MiB, and tells from it which assistant is calling.
    Prints either nothing or JSON with the memories to add to the context: at most 9,900 bytes,
    without control characters, and with *** for a stored secret. `memsvc` alone does the same if
    JSON is piped in, since Cursor and VS Code may drop a hook's arguments.

    It does not remember a subagent's messages, a `!` shell command or a slash command, though it
    recalls for a slash command's arguments. Nor does it remember a prompt whose `source` is neither
    `user` nor `sdk`, or a short answer to one. Of a message over 64,000 characters, it keeps the
    beginning and the end.

    It always exits with 0, because status 2 would make the assistant reject the prompt. What went
    wrong goes to stderr and to `memsvc status`, and is shown to the user at a session's start or a
    prompt. While the settings file has a mistake, messages are kept, redacted, until it is fixed.
    """
    payload, event, place, context = Payload({}), None, None, ""
    try:
        if sys.stdin is None or sys.stdin.isatty():
            raise InvalidArgument("stdin: pipe in the JSON of a hook")
        payload = Payload.read(sys.stdin.buffer)
        if event := payload.event():
            sources = options.sources_from(**flags)
            place = Place.of(sources.merged)
            seconds = PROMPT_SECONDS if event["name"] == "UserPromptSubmit" else OTHER_SECONDS
            if not payload.identity or claim(place.state / "claims", payload.identity):
                folder = held.folder_for(sources_without_file(**flags))
                request = {"op": "hook", "held": folder, **event}
                context = client.ask(sources, request, seconds)["context"]
    except (DeadlineExceeded, KeyboardInterrupt) as error:
        _excuse(cause_of(error), place)
    except Exception as error:
        _excuse(cause := cause_of(error), place)
        if event and isinstance(error, InvalidArgument) and _hold(payload, event, flags):
            cause += " (messages are kept, and will be stored once this is fixed)"
        _print(payload.warning(WARNING + cause))
        return
    _print(payload.output(context))


def _hold(payload: Payload, event: client.Json, flags: dict[str, Any]) -> bool:
    """Keep the event's message until the settings file is corrected. Returns False if it cannot.

    It cannot if a flag or a variable is wrong, since a corrected one may mean another store.
    """
    from memsvc.config import validated

    with suppress(InvalidArgument):
        options.settings_from(**flags)
        return False  # the settings are not the cause
    with suppress(Exception):
        validated(sources := sources_without_file(**flags))
        folder = held.folder_for(sources)
        is_first = not payload.identity or claim(folder / "claims", payload.identity)
        if is_first and event["name"] in held.EVENTS_WITH_MESSAGES:
            held.hold(folder, event)
        return True
    return False


def is_payload_waiting() -> bool:
    """True if a JSON object is being piped to stdin."""
    stdin = getattr(sys.stdin, "buffer", None)
    if not isinstance(stdin, io.BufferedReader) or stdin.isatty():
        return False
    with suppress(OSError):  # Windows cannot wait for a pipe
        if select.select([stdin], [], [], PAYLOAD_SECONDS)[0]:
            return stdin.peek().removeprefix(codecs.BOM_UTF8).lstrip().startswith(b"{")
    return False


def excuse_usage(error: click.UsageError) -> NoReturn:
    """Report a usage error and exit with 0. click's status 2 would make the assistant drop the
    prompt."""
    names_option = isinstance(error, click.NoSuchOption | click.BadOptionUsage)
    # Never quote an argument: it may be a password.
    cause = error.format_message() if names_option else "It takes no arguments."
    _excuse(cause := f"the command line of `memsvc hook` is wrong: {cause}", None)
    payload = Payload({})
    with suppress(InvalidArgument):
        if is_payload_waiting():
            payload = Payload.read(sys.stdin.buffer)
    _print(payload.warning(WARNING + cause))
    sys.exit(0)


def _excuse(cause: str, place: Place | None) -> None:
    with suppress(Exception):
        problems.note(cause, place)
    with suppress(OSError):
        os.write(STDERR, f"memsvc hook: {cause}\n".encode(errors="replace"))


def _print(text: str) -> None:
    """Write to stdout unbuffered, so that a closed pipe cannot change the exit status later."""
    data = text.encode(errors="replace")
    with suppress(OSError):
        while data:
            data = data[os.write(STDOUT, data) :]
