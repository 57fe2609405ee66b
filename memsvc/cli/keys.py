"""`memsvc keys`. It works on the store itself, so no call to a server can make a key."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

from memsvc.cli.options import (
    IfMissing,
    config_option,
    existing,
    json_option,
    settings_from,
    store_option,
    together,
)
from memsvc.cli.output import print_json, say
from memsvc.errors import InvalidArgument

if TYPE_CHECKING:
    from memsvc.server.auth.keys import Key, Keys

store_options = together(store_option, config_option)


@click.group()
def keys() -> None:
    """Make, list and revoke API keys."""


@keys.command()
@click.option("--name", default="", help="What the key is for.")
@click.option(
    "--namespace",
    "-n",
    "namespaces",
    multiple=True,
    required=True,
    metavar="NAME",
    help="A namespace, a prefix such as 'cust/*', or '*'. Repeatable.",
)
@click.option(
    "--rights",
    type=click.Choice(["read", "write", "admin"]),
    default="write",
    show_default=True,
    help="Each includes the ones before it.",
)
@store_options
@json_option
def create(
    name: str, namespaces: tuple[str, ...], rights: str, as_json: bool, **flags: str
) -> None:
    """Make a key and print it, this once. From then on the store's servers ask for keys."""
    from memsvc.server.auth.keys import Rights

    with _open(flags, IfMissing.CREATE_AND_SAY) as store:
        key, secret = store.create(name, Rights[rights.upper()], namespaces)
    if as_json:
        print_json(key.as_dict() | {"key": secret})
    else:
        click.echo(secret)
        click.echo(f"Made key {key.id}. Keep it now: only its hash is stored.", err=True)


@keys.command("list")
@store_options
@json_option
def list_(as_json: bool, **flags: str) -> None:
    """Show each key's id, rights, namespaces and name."""
    with _open(flags) as store:
        found = store.all()
    for key in found:
        _print(key, as_json)
    if not found:
        click.echo("The store has no API keys.", err=True)


@keys.command()
@click.argument("which", metavar="ID_OR_NAME_OR_KEY")
@store_options
@json_option
def revoke(which: str, as_json: bool, **flags: str) -> None:
    """Stop a key at once, on every server of the store."""
    with _open(flags) as store:
        key = store.revoke(which)
        was_last = not store.all()
    _print(key, as_json, "revoked ")
    if was_last:
        click.echo(
            "That was the last key: servers refuse every call until `memsvc keys create` "
            "or `memsvc keys disable`.",
            err=True,
        )


@keys.command()
@store_options
def disable(**flags: str) -> None:
    """Stop asking for keys, once all are revoked."""
    with _open(flags) as store:
        store.disable()
    say("Servers on loopback, or with --insecure, no longer ask for a key.")


@contextmanager
def _open(
    flags: dict[str, str], if_missing: IfMissing = IfMissing.ANSWER_AS_EMPTY
) -> Iterator[Keys]:
    settings = settings_from(**flags)
    if settings.server:
        raise InvalidArgument("keys are managed on the store, not through a server; give --store")
    if settings.store.startswith("memory://"):
        raise InvalidArgument("no server could see a key in memory://; give a lasting --store")

    from memsvc.engine import store_info
    from memsvc.server.auth.keys import Keys
    from memsvc.storage import open_storage

    with open_storage(existing(settings, if_missing)) as storage:
        store_info.read(storage)  # refuses a newer format
        yield Keys(storage)


def _print(key: Key, as_json: bool, prefix: str = "") -> None:
    if as_json:
        print_json(key.as_dict())
    else:
        facts = (
            key.id,
            key.created_at,
            f"{key.rights.label:5}",
            ",".join(key.namespaces),
            key.name,
        )
        say(prefix + "  ".join(facts).rstrip())
