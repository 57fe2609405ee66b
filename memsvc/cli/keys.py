"""`memsvc keys`, on a store or through a server."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import click

from memsvc.api.keys import Key, Rights
from memsvc.cli import options
from memsvc.cli.output import print_json, say
from memsvc.client import Client
from memsvc.errors import InvalidArgument
from memsvc.v1.api_key_pb2 import ApiKey

if TYPE_CHECKING:
    from memsvc.config import Settings
    from memsvc.engine.api_keys.stored import Keys


@click.group()
def keys() -> None:
    """Make, list and revoke API keys.

    With --server this needs an admin key, and reaches the keys within its namespaces. The first
    key is made on the store.
    """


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
@options.storewide_options
@options.json_option
def create(
    name: str, namespaces: tuple[str, ...], rights: str, as_json: bool, **flags: Any
) -> None:
    """Make a key and print it, this once.

    The store keeps only its SHA-256 hash. From then on all servers of the store ask for a key.
    """
    with _open(options.settings_from(**flags), options.IfMissing.CREATE_AND_SAY) as store:
        key, secret = store.create(name, Rights[rights.upper()], namespaces)
    if as_json:
        print_json(key.as_dict() | {"key": secret})
    else:
        click.echo(secret)
        click.echo(f"Made key {key.id}. Keep it now: only its hash is stored.", err=True)


@keys.command("list")
@options.storewide_options
@options.json_option
def list_(as_json: bool, **flags: Any) -> None:
    """Show each key's id, rights, namespaces, name and maker."""
    with _open(options.settings_from(**flags)) as store:
        found = store.all()
    for key in sorted(found, key=lambda key: (key.created_at, key.id)):
        if as_json:
            print_json(key.as_dict())
        else:
            say(_line(key))
    if not found:
        click.echo("The store has no API keys.", err=True)


@keys.command()
@click.argument("which", metavar="ID_OR_NAME_OR_KEY")
@click.option(
    "--keep-descendants", is_flag=True, help="Keep the keys that it made, as in a rotation."
)
@options.storewide_options
@options.json_option
def revoke(which: str, keep_descendants: bool, as_json: bool, **flags: Any) -> None:
    """Stop a key at once, on every server of the store.

    Its descendants are revoked with it: the keys that it made through a server, those that they
    made, and so on. The caller's own key and its descendants stay, so that a successor cannot lock
    itself out. A key that --keep-descendants has spared is still revoked with an earlier maker. A
    key that was made with --store has no maker.
    """
    settings = options.settings_from(**flags)
    with _open(settings) as store:
        key, descendants = store.revoke(which, keep_descendants=keep_descendants)
        was_last = not settings.server and not store.all()
    if as_json:
        print_json(key.as_dict() | {"revoked_descendants": descendants})
    else:
        say(f"revoked {_line(key)}")
        for each in descendants:
            say(f"revoked {each}  its descendant")
    if was_last:
        click.echo(
            "That was the last key: servers refuse every call until `memsvc keys create` "
            "or `memsvc keys disable`.",
            err=True,
        )


@keys.command()
@options.store_option
@options.config_option
def disable(**flags: Any) -> None:
    """Stop asking for keys, once all are revoked."""
    settings = options.settings_from(**flags)
    if settings.server:
        raise InvalidArgument("keys are disabled on the store, not through a server; give --store")
    with _open_store(settings) as store:
        store.disable()
    say("Servers on loopback no longer ask their own user for a key, nor anyone with --insecure.")


class _ServerKeys:
    """Manages a server's API keys through a client, with the same methods as `Keys`."""

    def __init__(self, client: Client) -> None:
        self._client = client

    def create(self, name: str, rights: Rights, namespaces: Sequence[str]) -> tuple[Key, str]:
        reply = self._client.create_api_key(namespaces, rights=rights.label, name=name)
        return _key(reply.api_key), reply.secret

    def all(self) -> list[Key]:
        return [_key(key) for key in self._client.list_api_keys()]

    def revoke(self, which: str, *, keep_descendants: bool) -> tuple[Key, list[str]]:
        revoked = self._client.revoke_api_key(which, keep_descendants=keep_descendants)
        return _key(revoked), list(revoked.revoked_descendants)


def _key(sent: ApiKey) -> Key:
    rights, created_at = Rights(sent.rights), sent.created_at.ToJsonString()
    return Key(sent.id, sent.name, rights, tuple(sent.namespaces), created_at, tuple(sent.makers))


@contextmanager
def _open(
    settings: Settings, if_missing: options.IfMissing = options.IfMissing.ANSWER_AS_EMPTY
) -> Iterator[Keys | _ServerKeys]:
    if settings.server:
        with options.open_client(settings) as client:
            yield _ServerKeys(client)
    else:
        with _open_store(settings, if_missing) as store:
            yield store


@contextmanager
def _open_store(
    settings: Settings, if_missing: options.IfMissing = options.IfMissing.ANSWER_AS_EMPTY
) -> Iterator[Keys]:
    if settings.store.startswith("memory://"):
        raise InvalidArgument("no server could see a key in memory://; give a lasting --store")

    from memsvc.engine import store_info
    from memsvc.engine.api_keys.stored import Keys
    from memsvc.storage import open_storage

    with open_storage(options.existing(settings, if_missing)) as storage:
        store_info.read(storage)  # refuses a newer format
        yield Keys(storage)


def _line(key: Key) -> str:
    facts = [key.id, key.created_at, f"{key.rights.label:5}", ",".join(key.namespaces), key.name]
    if key.makers:
        facts.append(f"(made by {key.makers[0]})")
    return "  ".join(filter(None, facts))
