"""Write the reference pages from the program. With --check, fail if one is out of date."""

import ast
import inspect
import json
import pkgutil
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import click
from google.protobuf.descriptor_pb2 import (
    DescriptorProto,
    FieldDescriptorProto,
    FileDescriptorProto,
    FileDescriptorSet,
)

from memsvc.api.rpcs import RPCS
from memsvc.cli import BROKEN_PIPE, INTERRUPTED, cli
from memsvc.config import PREFIX, Settings
from memsvc.errors import MemsvcError

ROOT = Path(__file__).resolve().parent.parent
NOTICE = "<!-- Made by scripts/generate-docs.py. Edit the source, then run `make generate`. -->"
ERRORS = (MemsvcError, *MemsvcError.__subclasses__())
# The names on the Python page, each with the methods that are shown. "*" is every public one, and
# "__init__" marks a class that users construct.
PYTHON_NAMES = {
    "memsvc.open": "",
    "memsvc.open_async": "",
    "memsvc.connect": "",
    "memsvc.connect_async": "",
    "memsvc.Client": "*",
    "memsvc.AsyncClient": "",
    "memsvc.Recall": "",
    "memsvc.AsyncRecall": "",
    "memsvc.Watch": "",
    "memsvc.AsyncWatch": "",
    "memsvc.to_json": "",
    "memsvc.as_written": "",
    "memsvc.patterns.Message": "__init__",
    "memsvc.patterns.SlidingWindow": "__init__ add view",
    "memsvc.patterns.SummaryCompression": "__init__",
    "memsvc.patterns.HierarchicalSummary": "__init__",
    "memsvc.patterns.VectorRetrieval": "__init__ query",
    "memsvc.patterns.StructuredEpisodic": "__init__ record_episode recall_episodes",
    "memsvc.patterns.ExtractiveSummarizer": "__init__",
    "memsvc.integrations.minilm.minilm": "",
    "memsvc.config.Settings": "",
    "memsvc.models.entailment.Entailment": "__init__ wait score",
}
# Each adapter, with its file in memsvc/integrations.
ADAPTERS = {
    "openai_agents.MemsvcSession": "openai_agents/session.py",
    "google_adk.MemsvcMemoryService": "google_adk.py",
    "pydantic_ai.MemsvcMemory": "pydantic_ai.py",
    "langgraph.MemsvcStore": "langgraph/store.py",
    "mem0.Memory": "mem0/memory.py",
    "mem0.AsyncMemory": "mem0/async_memory.py",
}


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    def line(cells: Iterable[object]) -> str:
        escaped = (" ".join(str(cell).split()).replace("|", "\\|") for cell in cells)
        return f"| {' | '.join(escaped)} |"

    return "\n".join([line(header), "|---" * len(header) + "|", *map(line, rows)])


def cli_page() -> Iterator[str]:
    yield "# Command line"
    yield (
        "Options come after the command's name. A command works on `--store`, or through a running "
        "service with `--server`; [settings](settings.md) supply either. `--json` prints one JSON "
        "object a line, with the [API's](api.md) field names. A TIME is ISO 8601: a bare date is "
        "midnight UTC, and a time without a zone is UTC."
    )
    meanings = {status: [] for status in sorted({error.exit_code for error in ERRORS})}
    for error in ERRORS:
        meanings[error.exit_code].append(f"`{error.code}`")
    statuses = [(status, ", ".join(codes)) for status, codes in meanings.items()]
    others = [(INTERRUPTED, "interrupted with Ctrl-C"), (BROKEN_PIPE, "the pipe's reader left")]
    yield table(["Exit status", "[Error](api.md#errors)"], [(0, "none"), *statuses, *others])
    yield from command_help(cli, "memsvc", None)


def command_help(command: click.Command, name: str, parent: click.Context | None) -> Iterator[str]:
    settings = {**command.context_settings, "terminal_width": 100}
    context = click.Context(command, parent, name, **settings)
    yield f"## {context.command_path}"
    yield f"```text\n{command.get_help(context)}\n```"
    if isinstance(command, click.Group):
        for child in command.list_commands(context):
            yield from command_help(command.get_command(context, child), child, context)


def settings_page() -> Iterator[str]:
    yield "# Settings"
    yield (
        f"A flag, or a keyword of `memsvc.open`, wins over a variable such as `{PREFIX}STORE`, "
        f"which wins over the TOML file. The file is the one named by `--config` or "
        f"`{PREFIX}CONFIG`, or else `config.toml` in the user's configuration directory "
        "(`~/.config/memsvc` on Linux). An unknown setting is an error, except the variables that "
        f"Kubernetes sets for a Service named `memsvc` or `memsvc-…`, such as `{PREFIX}PORT`. "
        "A variable gives a list with commas, and a table as JSON."
    )
    yield '```toml\nstore = "/var/lib/memsvc"\nevict_after_days = 0\n```'
    rows = []
    for name, field in Settings.model_fields.items():
        # A default that is computed depends on the machine, and its description says what it is.
        shown = "" if field.default_factory else f"`{json.dumps(field.default)}`"
        rows.append((f"`{name}`", shown, field.description))
    yield table(["Setting", "Default", "Meaning"], rows)


def python_page() -> Iterator[str]:
    yield "# Python"
    yield (
        "The public names, from their docstrings. [Clients](clients.md), [Conversation patterns]"
        "(patterns.md) and [Adapters](adapters.md) introduce them. The [API](api.md) explains the "
        "keywords, the errors, and the messages and enums, of which `memsvc` exports `Entry`, "
        "`Memory`, `Outcome`, `Level` and `ChangeType`, as in `memsvc.Outcome.OUTCOME_STORED`."
    )
    for name, methods in PYTHON_NAMES.items():
        yield f"## {name}"
        yield from described(name, methods.split())
    for name, file in ADAPTERS.items():
        yield f"## memsvc.integrations.{name}"
        yield adapter_docstring(name.partition(".")[2], ROOT / "memsvc/integrations" / file)


def described(name: str, methods: Sequence[str]) -> Iterator[str]:
    subject = pkgutil.resolve_name(name)
    if "__init__" in methods or not inspect.isclass(subject):
        yield signature(short(name), subject)
    yield inspect.getdoc(subject) or ""
    for method in dir(subject) if methods == ["*"] else methods:
        if not method.startswith("_"):
            yield f"### {short(name)}.{method}"
            yield signature(method, getattr(subject, method))
            yield inspect.getdoc(getattr(subject, method)) or ""


def signature(name: str, function: Any) -> str:
    """A function's parameters and their defaults, without `self` and the annotations."""
    parameters = inspect.signature(function).parameters.values()
    plain = [each.replace(annotation=each.empty) for each in parameters if each.name != "self"]
    return f"`{name}{inspect.Signature(plain)}`".replace("=Ellipsis", "=...")


def adapter_docstring(name: str, file: Path) -> str:
    """The docstring of a class, read from its source because its framework may not be installed."""
    body = ast.parse(file.read_text(encoding="utf-8")).body
    [found] = (each for each in body if isinstance(each, ast.ClassDef) and each.name == name)
    return ast.get_docstring(found) or ""


def api_page() -> Iterator[str]:
    yield "# API"
    yield "The contract of package `memsvc.v1`, from the comments in `proto/memsvc/v1/`."
    described = FileDescriptorSet.FromString((ROOT / "memsvc/v1/descriptors.binpb").read_bytes())
    files = [file for file in described.file if file.package == "memsvc.v1"]
    files.sort(key=lambda file: not file.service)
    public = reachable_types(files)
    for file in files:
        yield from services(file)
    yield "## Errors"
    yield table(
        ["gRPC status", "HTTP", "Python", "Meaning"],
        ((f"`{e.code}`", e.http_status, f"`{e.__name__}`", e.__doc__) for e in ERRORS),
    )
    yield "## Types"
    for file in files:
        yield from types(file, public)


def comments(file: FileDescriptorProto) -> dict[tuple[int, ...], str]:
    """Each comment under its path: field numbers of descriptor.proto, and positions."""
    return {
        tuple(location.path): location.leading_comments.replace("\n ", "\n").strip()
        for location in file.source_code_info.location
    }


def services(file: FileDescriptorProto) -> Iterator[str]:
    said = comments(file)
    for s, service in enumerate(file.service):
        at = (file.SERVICE_FIELD_NUMBER, s)
        yield f"## {service.name}"
        yield said[at]
        rows = [
            (
                f"`{method.name}`",
                route(method.name),
                "stream of " * method.client_streaming + link(method.input_type),
                "stream of " * method.server_streaming + link(method.output_type),
                said[*at, service.METHOD_FIELD_NUMBER, m],
            )
            for m, method in enumerate(service.method)
        ]
        yield table(["RPC", "[REST](rest.md)", "Request", "Reply", "Effect"], rows)


def route(rpc_name: str) -> str:
    rpc = RPCS[rpc_name]
    return f"{' or '.join(rpc.verbs)} `{rpc.route}`"


def types(file: FileDescriptorProto, public: set[str]) -> Iterator[str]:
    said = comments(file)
    for m, message in enumerate(file.message_type):
        if message.name in public:
            at = (file.MESSAGE_TYPE_FIELD_NUMBER, m)
            rows = [
                (f"`{f.name}`", type_of(f, message), said[*at, message.FIELD_FIELD_NUMBER, n])
                for n, f in enumerate(message.field)
            ]
            yield from (f"### {message.name}", said[at], table(["Field", "Type", "Meaning"], rows))
    for e, enum in enumerate(file.enum_type):
        at = (file.ENUM_TYPE_FIELD_NUMBER, e)
        rows = [
            (f"`{value.name}`", said[*at, enum.VALUE_FIELD_NUMBER, n])
            for n, value in enumerate(enum.value)
        ]
        yield from (f"### {enum.name}", said[at], table(["Value", "Meaning"], rows))


def reachable_types(files: Sequence[FileDescriptorProto]) -> set[str]:
    """The messages that an RPC can carry, as against those that only the store holds."""
    messages = {message.name: message for file in files for message in file.message_type}
    methods = [method for file in files for service in file.service for method in service.method]
    waiting = [name for method in methods for name in (method.input_type, method.output_type)]
    found = set()
    while waiting:
        name = short(waiting.pop())
        if name in messages and name not in found:
            found.add(name)
            holders = (messages[name], *messages[name].nested_type)  # a map's entry is nested
            waiting += [field.type_name for each in holders for field in each.field]
    return found


def type_of(field: FieldDescriptorProto, message: DescriptorProto) -> str:
    for nested in message.nested_type:
        if nested.options.map_entry and short(field.type_name) == nested.name:
            return (
                f"map of {type_of(nested.field[0], nested)} to {type_of(nested.field[1], nested)}"
            )
    scalar = field.Type.Name(field.type).removeprefix("TYPE_").lower()
    name = link(field.type_name) if field.type_name else scalar
    if field.label == field.LABEL_REPEATED:
        return f"list of {name}"
    return f"optional {name}" if field.proto3_optional else name


def link(full_name: str) -> str:
    name = short(full_name)
    return f"[{name}](#{name.lower()})" if full_name.startswith(".memsvc.") else name


def short(full_name: str) -> str:
    return full_name.rpartition(".")[2]


@click.command(help=__doc__)
@click.option("--check", is_flag=True)
def main(check: bool) -> None:
    pages = {"cli": cli_page, "settings": settings_page, "api": api_page, "python": python_page}
    for name, page in pages.items():
        path = ROOT / "docs" / f"{name}.md"
        content = ("\n\n".join(filter(None, [NOTICE, *page()])) + "\n").encode()
        if not check:
            path.write_bytes(content)
        elif not path.exists() or path.read_bytes() != content:
            sys.exit(f"docs/{name}.md is out of date; run `make generate`")


if __name__ == "__main__":
    main()
