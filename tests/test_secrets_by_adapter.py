"""Each way in says that a secret was redacted, and can keep one."""

import random
from contextlib import nullcontext

from click.testing import CliRunner

from memsvc.cli import cli, options
from memsvc.mcp.arguments import read_arguments
from memsvc.mcp.catalog import catalog
from memsvc.mcp.connection import Connection, Namespaces
from memsvc.mcp.tools import TOOLS
from testkit.fake_secrets import fill

TOKEN = fill("ghp_{a36}", random.Random(0))
TEXT = f"Deploy with {TOKEN}"
REDACTED, KEPT = "(GitHub token), which was redacted", "(GitHub token), which is stored as it is"


def test_grpc_and_rest(server, protocol, namespace):
    client = server.client(protocol, namespace)
    [result] = client.store(TEXT, key="a").results
    assert result.redacted
    assert client.update(result.id, text=TEXT, keep_secrets=True).text == TEXT
    assert not client.store(TEXT, key="b", keep_secrets=True).results[0].redacted


def test_the_commands(fake, monkeypatch):
    monkeypatch.setattr(options, "open_client", lambda _: nullcontext(fake))

    def run(*arguments):
        return CliRunner().invoke(cli, arguments, catch_exceptions=False).output

    assert REDACTED in run("store", TEXT, "--key", "a")
    assert KEPT in run("store", TEXT, "--key", "b", "--keep-secrets")
    first, second = fake.list()
    assert REDACTED in run("update", first.id, TEXT)
    assert TOKEN in run("brief")
    run("update", second.id, "--mask-secrets")
    assert TOKEN not in run("brief")
    assert KEPT in run("update", first.id, TEXT, "--keep-secrets")


def test_the_tools(fake):
    def call(name, **given):
        tool = catalog(Namespaces(""), allow_bulk_forget=False)[f"memory_{name}"]
        return TOOLS[tool.name](Connection(fake.call, Namespaces("")), read_arguments(tool, given))

    assert REDACTED in call("store", text=TEXT, key="a")
    assert KEPT in call("store", text=TEXT, key="b", keep_secrets=True)
    first, _ = fake.list()
    assert REDACTED in call("update", id=first.id, text=TEXT)
    assert KEPT in call("update", id=first.id, text=TEXT, keep_secrets=True)
