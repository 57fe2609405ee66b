"""Options that commands share. Each is named as its setting, and is `None` unless it is given."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from enum import Enum, auto
from typing import TYPE_CHECKING, Any, TypeVar

import click

from memsvc.api.times import parse_time
from memsvc.cli.output import printable
from memsvc.errors import InvalidArgument, MemsvcError, NotFound

if TYPE_CHECKING:
    from memsvc.client import Client
    from memsvc.config import Settings
    from memsvc.setting_sources import Sources

F = TypeVar("F", bound=Callable[..., Any])


def together(*options: Callable[[Any], Any]) -> Callable[[F], F]:
    """One decorator for several options, which the help lists in this order."""

    def decorate(command: F) -> F:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def switch(flag: str, help: str) -> Callable[[F], F]:
    return click.option(flag, is_flag=True, default=None, help=help)


def time_option(name: str, help: str) -> Callable[[F], F]:
    def parse(_: click.Context, __: click.Parameter, text: str | None) -> object:
        return None if text is None else parse_time(text, name)

    return click.option(name, metavar="TIME", callback=parse, help=help)


def list_option(flag: str, name: str, help: str, **more: Any) -> Callable[[F], F]:
    defaults: dict[str, Any] = {
        "metavar": "ID" if flag.endswith(("id", "supersedes", "true", "reinstates")) else "NAME",
        "callback": lambda _, __, values: list(values) or None,
    }
    return click.option(flag, name, multiple=True, help=f"{help} Repeatable.", **defaults | more)


def metadata_option(help: str) -> Callable[[F], F]:
    def parse(_: click.Context, __: click.Parameter, pairs: tuple[str, ...]) -> object:
        if not all("=" in pair for pair in pairs):
            raise InvalidArgument("--metadata: write each pair as NAME=VALUE")
        named = dict(pair.split("=", 1) for pair in pairs)
        if len(named) < len(set(pairs)):
            raise InvalidArgument("--metadata: a name has two values; give it one")
        return named or None

    return list_option("--metadata", "metadata", help, metavar="NAME=VALUE", callback=parse)


store_option = click.option("--store", metavar="STORE", help="A directory, or a store's URL.")
config_option = click.option("--config", metavar="FILE", help="A TOML file of settings.")
namespace_option = together(
    click.option("--namespace", "-n", metavar="NAME", help="The namespace to use."),
    switch("--project", "Use this folder's namespace, as its hooks do."),
)
personal_option = click.option(
    "--personal", metavar="NAME", help="The namespace that every project reads; default `personal`."
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON lines.")
model_options = together(
    click.option(
        "--embedder", metavar="MODEL", help="The embedding model: a hub name or a folder."
    ),
    click.option("--entailment", metavar="MODEL", help="The entailment model of dedup, or `off`."),
)
also_options = together(
    list_option("--also-read", "also_read", "Another namespace that MCP tools may read."),
    list_option("--also-write", "also_write", "Another namespace that MCP tools may write to."),
)
server_options = together(
    click.option("--server", metavar="HOST:PORT", help="Use a running service, not a store."),
    click.option("--api-key", metavar="KEY", help="The server's API key; or set MEMSVC_API_KEY."),
    switch("--tls", "Connect to the server with TLS."),
    click.option("--tls-ca", metavar="FILE", help="PEM roots to trust; implies --tls."),
)
storewide_options = together(store_option, server_options, config_option)
client_options = together(store_option, server_options, namespace_option, config_option)
_CLIENT_FLAGS = ("store", "server", "api_key", "tls", "tls_ca", "namespace", "project", "config")
# Common client settings that accept any text, and so need no validation.
_FREE_TEXTS = ("server", "api_key", "tls_ca", "namespace", "personal", "store", "socket_folder")


def settings_from(**flags: Any) -> Settings:
    from memsvc.config import validated

    return validated(sources_from(**flags))


def settings_here(*, dry_run: bool = False, **flags: Any) -> Settings:
    """Like `settings_from`, but `--project` selects the project's namespace.

    If that has changed, the project's memories are first moved there, except in a dry run.
    """
    settings = settings_from(**flags)
    if not flags.get("project") or settings.namespace:
        return settings
    from memsvc.assistant.hooks.project import project_folder, with_project
    from memsvc.assistant.resident.following import follow

    with ExitStack() as stack:
        client = functools.cache(lambda: stack.enter_context(open_client(settings)))
        may_move = not (dry_run or _is_missing(settings))
        send = (lambda rpc, request: client().call(rpc, request)) if may_move else None
        follow(settings, project_folder(), send)
    return with_project(settings, project_folder())


def refuse_namespace(flags: Mapping[str, Any], other: str) -> None:
    """Raise a usage error if `--namespace` or `--project` is given together with the flag
    `other`."""
    for name in ("namespace", "project"):
        if flags.get(name):
            raise click.UsageError(f"give --{name} or {other}, not both")


def name_project(client: Client) -> None:
    """Print the namespace of the working directory's project, if any, as a hint after an empty
    result."""
    from memsvc.assistant.hooks.project import Repository, namespace_of, project_folder

    name = namespace_of(folder := project_folder())
    with suppress(MemsvcError):
        if (
            name == client.namespace
            or Repository.around(folder)
            or name in client.list_namespaces(name)
        ):
            remedy = "" if client.namespace else "; say --project to use it"
            click.echo(f"Note: this project's namespace is {printable(name)}{remedy}.", err=True)


def sources_from(**flags: Any) -> Sources:
    """Read the unvalidated settings, with these flags. `--store` overrides a server set
    elsewhere."""
    from memsvc.setting_sources import read_sources

    # An unset shell variable must not send a command to the default store or namespace.
    for name in ("store", "server", "namespace"):
        if flags.get(name) == "":
            raise InvalidArgument(f"--{name} is empty; give a value or leave it out")
    if flags.get("store"):
        if flags.get("server"):
            raise InvalidArgument("give --store or --server, not both")
        flags["server"] = ""
    return read_sources(**flags)


class IfMissing(Enum):
    """What a command does if the store that was named does not exist."""

    CREATE = auto()
    CREATE_AND_SAY = auto()
    ANSWER_AS_EMPTY = auto()  # scripts recall before they first store
    FAIL = auto()


def existing(settings: Settings, if_missing: IfMissing = IfMissing.ANSWER_AS_EMPTY) -> Settings:
    """Return the settings to open, applying `if_missing` if the named store does not exist.

    This keeps a mistyped path from silently becoming a new store.
    """
    if if_missing is IfMissing.CREATE or not _is_missing(settings):
        return settings
    problem = f"there is no store at {printable(settings.store)}"
    if if_missing is IfMissing.FAIL:
        raise NotFound(f"{problem}; check the path")
    if if_missing is IfMissing.CREATE_AND_SAY:
        click.echo(f"Note: {problem}, so a new one is made.", err=True)
        return settings
    click.echo(f"Warning: {problem}; answering as for an empty one.", err=True)
    return settings.model_copy(update={"store": "memory://"})


def _is_missing(settings: Settings) -> bool:
    """True if the user named a store, and it does not exist."""
    from memsvc.storage import is_missing

    is_named = "store" in settings.model_fields_set and not settings.server
    return is_named and is_missing(settings.store)


def open_client(settings: Settings) -> Client:
    """A client of the server, if one is set, or else of the store."""
    from memsvc.client import open_as_set

    return open_as_set(settings)


@contextmanager
def open_for_dry_run(settings: Settings) -> Iterator[Client]:
    """Open a client without saving the decay settings as the store's policy, so they can be
    tried."""
    if settings.server:
        with open_client(settings) as client:
            yield client
        return
    from memsvc.client import Client
    from memsvc.engine import Engine

    with Engine(settings, records_policy=False) as engine:
        yield Client.over(engine, namespace=settings.namespace)


def _client(
    flags: Mapping[str, Any], if_missing: IfMissing, *, dry_run: bool
) -> AbstractContextManager[Client]:
    """Return a client by the fastest route: a server, the resident process, or else the store.

    The first two can avoid importing pydantic and the engine, which is most of the start-up time.
    """

    def open_as_set() -> AbstractContextManager[Client]:
        opener = open_for_dry_run if dry_run else open_client
        return opener(existing(settings_here(dry_run=dry_run, **flags), if_missing))

    sources = sources_from(**flags)
    if sources.merged.get("server"):
        return _connect(sources.merged) or open_as_set()
    from memsvc.assistant.hooks.project import project_folder
    from memsvc.assistant.resident.commands import resident_client

    folder = project_folder() if flags["project"] else None
    return resident_client(sources, open_as_set, folder=folder, dry_run=dry_run) or open_as_set()


def _connect(given: Mapping[str, Any]) -> Client | None:
    """Connect to the server without validating settings. Returns `None` if any needs validation."""
    from memsvc.client import SERVER_ACCESS, connect

    for name, value in given.items():
        is_text = isinstance(value, str) and value != "" and value.isprintable()
        if not (isinstance(value, bool) if name == "tls" else is_text and name in _FREE_TEXTS):
            return None
    return connect(given["server"], **{name: given[name] for name in SERVER_ACCESS & given.keys()})


def with_client(if_missing: IfMissing) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Add `client_options`, and call the command with an open client in their place."""

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @client_options
        @functools.wraps(command)
        def run(**options: Any) -> None:
            flags = {name: options.pop(name) for name in _CLIENT_FLAGS}
            with _client(flags, if_missing, dry_run=bool(options.get("dry_run"))) as client:
                try:
                    command(client, **options)
                except NotFound:
                    name_project(client)
                    raise

        return run

    return decorate


def client_sources() -> Sources:
    """Return the unvalidated settings of the running command, which must have `client_options`."""
    given = click.get_current_context().params
    return sources_from(**{name: given[name] for name in _CLIENT_FLAGS})


pass_client = with_client(IfMissing.ANSWER_AS_EMPTY)


def text_or_stdin(argument: str | None, name: str) -> str:
    """Return the argument, or all of stdin if the argument is `-` or missing."""
    if argument is not None and argument != "-":
        return argument
    from memsvc.importers.decoding import decode

    if sys.stdin is None or (argument is None and sys.stdin.isatty()):
        raise click.UsageError(f"give {name} as an argument, or pipe it in")
    return decode(sys.stdin.buffer.read(), "stdin").strip("\n")
