"""Kinds, statements, probable wordings and the briefing's sections in the commands."""

import json
import re
from contextlib import nullcontext

import pytest
from click.testing import CliRunner
from markdown_it import MarkdownIt

from memsvc.cli import cli, options
from memsvc.importers.files import Options, read_file
from tests.support import texts


@pytest.fixture
def run(fake, monkeypatch):
    monkeypatch.setattr(options, "open_client", lambda _: nullcontext(fake))

    def run(*arguments, stdin=None, status=0):
        result = CliRunner().invoke(cli, arguments, stdin, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.stdout

    return run


def read_back(markdown):
    return [note.entry.text for note in read_file(markdown.encode(), "AGENTS.md", Options()).notes]


def test_a_kind_is_given_shown_changed_and_filtered_by(run, fake):
    run("store", "apples", "--kind", "rule")
    run("store", "bicycles", "--kind", "fix")
    apples, _ = fake.list()
    assert re.search(r"(?m)^kind +rule$", run("get", apples.id))
    assert "Z  user\n" in run("update", apples.id, "--kind", "user")
    for command in ["list"], ["brief"], ["recall", "apples bicycles"]:
        found = run(*command, "--kind", "user")
        assert ("apples" in found, "bicycles" in found) == (True, False)
    for bad in "", "rules", "unspecified":
        run("forget", apples.id, "--kind", bad, status=2)
    run("forget", "--kind", "fix")
    assert texts(fake.list()) == ["apples"]


def test_get_tells_a_probable_wording_from_a_certain_one(run, fake):
    fact, origin = "The auth service uses RS256", "The auth service switched from HS256 to RS256"
    shown = run("get", fake.store([fact, f"Note: {fact}.", origin]).results[0].id)
    assert re.findall(r"only probably the same\n +(.*)", shown) == [origin]
    assert f"Note: {fact}." in shown


def test_an_import_of_a_chat_counts_its_statements(run):
    chat = json.dumps([{"role": "user", "content": "From now on always use pnpm, never npm."}])
    assert "Found 1 statement " in run("import", stdin=chat)
    assert json.loads(run("import", "--json", stdin=chat))["statements"] == 0


def test_a_briefing_has_headings_and_as_markdown_reads_back(run, fake):
    fake.store("eu-north-1", key="region")
    fake.store("Before a deploy:\nrun the migrations", kind="rule")
    fake.store(["The ferry is running", "The ferry is not running"], kind="fact")
    assert re.findall(r"(?m)^\w.*:$", run("brief")) == ["Pinned and keyed:", "Rules:", "Facts:"]
    markdown = run("brief", "--markdown")
    assert markdown == (
        "## Pinned and keyed\n\n- region: eu-north-1\n\n"
        "## Rules\n\n- Before a deploy:\n      run the migrations\n\n"
        "## Facts\n\n- The ferry is not running\n- The ferry is running (probably outdated)\n"
    )
    assert read_back(markdown) == [
        "Pinned and keyed: region: eu-north-1",
        "Rules: Before a deploy:\nrun the migrations",
        "Facts: The ferry is not running",
        "Facts: The ferry is running (probably outdated)",
    ]
    fake.forget(all=True)
    fake.store(read_back(markdown)[1], kind="rule")
    assert run("brief", "--markdown") in markdown
    run("brief", "--markdown", "--json", status=2)


@pytest.mark.parametrize(
    "text",
    [
        "# Title",
        "one\n\n## Rules\n- two",
        "one\n===",
        "one\r# two\u2028# three",
        "--",
        "- one\n- two",
        "12. one",
        "> one",
        "```sh\nmake <all>",
        "[one]: /two",
        "<!-- one",
        "one <h1>two</h1> `List<int>`",
        "a | b\n--|--\n1 | 2",
    ],
)
def test_stored_text_stays_the_text_of_one_bullet(run, fake, text):
    fake.store(["first", text, "last"], kind="fact", keep_separate=True)
    markdown = run("brief", "--markdown")
    html = MarkdownIt("commonmark").enable("table").render(markdown)
    assert [tag for tag in re.findall(r"<(!|\w+)", html) if tag != "code"] == [
        "h2",
        "ul",
        *["li"] * 3,
    ]
    first, middle, last = read_back(markdown)
    assert (first, last) == ("Facts: first", "Facts: last")
    assert middle.replace("\\", "").split() == ["Facts:", *text.split()]
