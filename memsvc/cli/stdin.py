"""Text from an argument or a pipe."""

import sys

import click

from memsvc.importers.decoding import decode


def text_or_stdin(argument: str | None, name: str) -> str:
    """The argument itself, unless it is `-` or missing."""
    if argument is not None and argument != "-":
        return argument
    if sys.stdin is None or (argument is None and sys.stdin.isatty()):
        raise click.UsageError(f"give {name} as an argument, or pipe it in")
    return decode(sys.stdin.buffer.read(), "stdin").strip("\n")
