"""What was released keeps working: routes, MCP tools, commands, settings and Python names.

public-surface.txt has a line for each that the user docs show, with its arguments. More may be
added, but none may go, and none may become required. `make lint` holds the protos to the same. At a
release, renew both, the first where the agent frameworks are installed too:

    .tools/runtimes/bin/python -m tests.test_public_surface
    buf build proto --exclude-source-info -o proto/released.binpb
"""

import inspect
import pkgutil
import sys
from importlib.metadata import distributions
from pathlib import Path
from typing import get_args
from unittest.mock import Mock

import click
import pytest

import memsvc
import memsvc.patterns
from memsvc.cli import cli
from memsvc.config import Settings
from memsvc.mcp.catalog import catalog
from memsvc.mcp.connection import Namespaces
from memsvc.server.http.server import build_app

SNAPSHOT = Path(__file__).with_name("public-surface.txt")
HEADER = """\
# The released surface, which tests/test_public_surface.py writes and checks.
# x! is required, @1 is the first positional argument, --x= takes a value, and x=y is a choice.
"""

# Users get these from memsvc and never build them, so their constructors are free to change.
HANDED_OUT = ("memsvc.Client", "memsvc.AsyncClient", "memsvc.Recall")
PATTERN_METHODS = ("add", "view", "query", "record_episode", "recall_episodes")
OTHER_NAMES = (
    "memsvc.config.Settings",
    "memsvc.integrations.mem0.AsyncMemory",
    "memsvc.integrations.mem0.Memory",
    "memsvc.integrations.minilm.minilm",
    "memsvc.models.entailment.Entailment",
    "memsvc.models.entailment.Entailment.score",
    "memsvc.models.entailment.Entailment.wait",
    "memsvc.patterns.hierarchical_summary",
    "memsvc.patterns.sliding_window",
    "memsvc.patterns.structured_episodic",
    "memsvc.patterns.summary_compression",
    "memsvc.patterns.vector_retrieval",
)
# Each adapter, with the package that it needs. One is checked wherever that is installed.
ADAPTERS = {
    "memsvc.integrations.google_adk.MemsvcMemoryService": "google-adk",
    "memsvc.integrations.langgraph.MemsvcStore": "langgraph",
    "memsvc.integrations.openai_agents.MemsvcSession": "openai-agents",
    "memsvc.integrations.openai_agents.MemsvcSession.recall": "openai-agents",
    "memsvc.integrations.pydantic_ai.MemsvcMemory": "pydantic-ai-slim",
}
# Exported names, and arguments, that no user doc shows.
NOT_SHOWN = ("memsvc.AsyncRecall", "memsvc.patterns.Conversation", "memsvc.patterns.Episode")
ARGUMENTS_NOT_SHOWN = {
    "memsvc.integrations.minilm.minilm": ("model",),
    "memsvc.patterns.Message": ("original", "more_tool_call_ids"),
    "memsvc.patterns.StructuredEpisodic": ("episodes",),
    "memsvc.patterns.VectorRetrieval": ("archive",),
}


def absent_adapters():
    return [name for name, package in ADAPTERS.items() if not list(distributions(name=package))]


def marked(argument, required):
    return f"{argument}!" if required else argument


def routes():
    for route in build_app(Mock(), Mock(), Mock(), Mock()).routes:
        if not route.path.startswith("/inspector/"):  # only the page at / names these
            yield f"route {route.path}", sorted((route.methods or {"ANY"}) - {"HEAD"})


def tools():
    for kind, bulk in (("tool", False), ("tool with allow_bulk_forget", True)):
        for name, tool in catalog(Namespaces(""), allow_bulk_forget=bulk).items():
            yield from objects(f"{kind} {name}", tool.input_schema)


def objects(name, schema):
    properties = schema["properties"]
    yield name, [marked(each, each in schema.get("required", ())) for each in properties]
    for each, inner in properties.items():
        if "properties" in (inner := inner.get("items", inner)):
            yield from objects(f"{name}.{each}", inner)


def commands(command=cli, name="command memsvc"):
    context = click.Context(command, **command.context_settings)
    positional = [each for each in command.params if isinstance(each, click.Argument)]
    arguments = [marked(f"@{place}", each.required) for place, each in enumerate(positional, 1)]
    for option in command.params:
        if isinstance(option, click.Option):
            takes = "" if option.is_flag else "="
            first, *aliases = (flag + takes for flag in (*option.opts, *option.secondary_opts))
            arguments += marked(first, option.required), *aliases
            arguments += (first + choice for choice in getattr(option.type, "choices", ()))
    yield name, arguments
    if isinstance(command, click.Group):
        for child in command.list_commands(context):
            yield from commands(command.get_command(context, child), f"{name} {child}")


def settings():
    fields = Settings.model_fields
    yield "settings", [marked(name, field.is_required()) for name, field in fields.items()]
    for name, field in fields.items():
        if choices := [each for each in get_args(field.annotation) if isinstance(each, str)]:
            yield f"setting {name}", choices


def python_names():
    names = [f"memsvc.{name}" for name in memsvc.__all__]
    for owner in HANDED_OUT:
        names += (f"{owner}.{name}" for name in dir(pkgutil.resolve_name(owner)) if name[0] != "_")
    for name in memsvc.patterns.__all__:
        has = dir(getattr(memsvc.patterns, name))
        names.append(owner := f"memsvc.patterns.{name}")
        names += (f"{owner}.{method}" for method in PATTERN_METHODS if method in has)
    names += ADAPTERS.keys() - absent_adapters()
    for name in sorted([*names, *OTHER_NAMES]):
        if name.startswith(NOT_SHOWN):
            continue
        found = pkgutil.resolve_name(name)
        function = found.__init__ if inspect.isclass(found) else inspect.unwrap(found)
        is_ours = inspect.isfunction(function) or inspect.ismethod(function)
        is_described = is_ours and name not in HANDED_OUT and found is not Settings
        hidden = ARGUMENTS_NOT_SHOWN.get(name, ())
        yield f"python {name}", list(parameters(function, hidden)) if is_described else []


def parameters(function, hidden):
    given = [
        each for each in inspect.signature(function).parameters.values() if each.name != "self"
    ]
    for place, each in enumerate(given, 1):
        if each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            yield "*" if each.kind is each.VAR_POSITIONAL else "**"
        elif each.kind is each.POSITIONAL_ONLY:
            yield marked(f"@{place}", each.default is each.empty)
        elif each.name not in hidden:
            yield marked(each.name, each.default is each.empty)
            if each.kind is not each.KEYWORD_ONLY:
                yield f"{each.name}@{place}"


def surface():
    parts = routes, tools, commands, settings, python_names
    return {name: arguments for part in parts for name, arguments in part()}


def parse(text):
    lines = (line.partition(":") for line in text.splitlines() if not line.startswith("#"))
    return {name: arguments.split() for name, _, arguments in lines}


def breaks(released, present):
    for name, before in released.items():
        if name not in present:
            yield f"{name} is gone"
            continue
        offered = {each.removesuffix("!") for each in present[name]}
        for each in before:
            if (argument := each.removesuffix("!")) not in offered:
                yield f"{name} lost {argument}"
        for each in present[name]:
            if each.endswith("!") and each not in before:
                yield f"{name} now requires {each.removesuffix('!')}"


def released_here():
    """Without the adapters whose frameworks this environment lacks."""
    released = parse(SNAPSHOT.read_text("utf-8"))
    absent = [f"python {name}" for name in absent_adapters()]
    return {name: arguments for name, arguments in released.items() if name not in absent}


def test_all_that_was_released_is_still_there():
    released = released_here()
    assert {name.split()[0] for name in released} >= {"route", "tool", "command", "python"}
    assert list(breaks(released, surface())) == []


@pytest.mark.parametrize(
    ("present", "expected"),
    [
        ("f: a! b c\ng: d!", []),
        ("f: a b", []),
        ("g: a! b", ["f is gone"]),
        ("f: a!", ["f lost b"]),
        ("f: c! b", ["f lost a", "f now requires c"]),
        ("f: a! b!", ["f now requires b"]),
        ("f: a! b c!", ["f now requires c"]),
    ],
)
def test_only_additions_pass(present, expected):
    assert list(breaks(parse("f: a! b"), parse(present))) == expected


if __name__ == "__main__":
    present = parse(SNAPSHOT.read_text("utf-8")) | surface()
    if broken := list(breaks(released_here(), surface())):
        sys.exit("\n".join(broken))
    lines = (" ".join([f"{name}:", *arguments]) + "\n" for name, arguments in present.items())
    SNAPSHOT.write_text(HEADER + "".join(lines), "utf-8")
