"""`memsvc scan`."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import click
from google.protobuf.message import Message

from memsvc.cli import options, output
from memsvc.client import Client
from memsvc.v1.record_pb2 import Item
from memsvc.v1.session_pb2 import ChatMessage, Episode
from memsvc.v1.session_record_pb2 import SessionHead

FOUND = 1  # the exit status, so that a script can tell


@click.command()
@click.option("--all-namespaces", is_flag=True, help="Scan every namespace.")
@options.json_option
@options.with_client(options.IfMissing.FAIL)
def scan(client: Client, all_namespaces: bool, as_json: bool) -> None:
    """Find secrets in what is stored: memories, their earlier versions, and sessions.

    It prints where each is and its kind, never the secret, and exits with 1 if it found any.
    """
    from memsvc.text import secrets

    findings: dict[tuple[str, ...], None] = {}
    for item in client.export(all_namespaces=all_namespaces):
        holder = item.session.session_id if item.HasField("session") else item.memory.id
        for place, text in _texts(item):
            for secret in secrets.find(text):
                finding = item.namespace, holder, place, secret.kind
                if finding not in findings:
                    findings[finding] = None
                    _print(finding, as_json)
    if not findings:
        click.echo("No secrets found.", err=True)
        return
    click.echo(
        f"Found {output.count(len(findings), 'secret')}. Revoke each. Then remove it with `memsvc "
        "forget ID` (`--session ID` for a session), and run `memsvc compact`.",
        err=True,
    )
    sys.exit(FOUND)


def _print(finding: tuple[str, ...], as_json: bool) -> None:
    if as_json:
        output.print_json(dict(zip(("namespace", "id", "place", "kind"), finding, strict=True)))
    else:
        output.say("  ".join(finding))


def _texts(item: Item) -> Iterator[tuple[str, str]]:
    from memsvc.engine.screening import texts_of

    if item.HasField("memory"):
        yield from texts_of(item.memory)
    elif item.HasField("session"):
        part = item.session
        kind: Any = {b"m": ChatMessage, b"e": Episode}.get(part.key[-9:-8], SessionHead)
        yield from (("session", text) for text in _strings(kind.FromString(part.value)))


def _strings(value: object) -> Iterator[str]:
    """Every text in a proto message."""

    if isinstance(value, str):
        yield value
    elif isinstance(value, Message):
        for _, inner in value.ListFields():
            yield from _strings(inner)
    elif isinstance(value, Mapping):
        yield from (f"{name}: {each}" for name, each in value.items())
    elif isinstance(value, Sequence) and not isinstance(value, bytes):
        for each in value:
            yield from _strings(each)
