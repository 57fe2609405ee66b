"""Time and memory grow with the input and no faster."""

import json
import re

import pytest

pytestmark = pytest.mark.models


def test_the_cap_on_memory_holds(run_capped, folder):
    note = folder({"a.md": "Tea", "b.md": "Tea " * 5_000_000})
    assert run_capped(note / "a.md").last["text"] == "a: Tea"
    assert "MemoryError" in run_capped(note / "b.md", megabytes=10, status=1).said


LONG, BULLETS = "word " * 40_000, "- a\n" * 5000
EXPANDS, DEEP = "line .*: expands to over 100 times", "nested too deeply; the limit is 100"
PAST_A_LIMIT = {
    "heading.md": (f"# A\n## {LONG}\n{BULLETS}", EXPANDS),
    "lead-in.md": (f"{LONG}.\n{BULLETS}", EXPANDS),
    "header.md": (f"|{LONG}|\n|-|\n" + "|a|\n" * 5000, EXPANDS),
    "sparse.md": (("|a" * 100 + "|\n" + "|-" * 100 + "|\n" + "a|\n" * 100 + "\n") * 100, EXPANDS),
    "header.csv": (f"text,{LONG[:100_000]}\n" + "a,\n" * 5000, EXPANDS),
    "entity.json": (json.dumps({"name": LONG, "observations": ["a"] * 5000}), EXPANDS),
    "shared.json": (json.dumps({"about": LONG, "text": ["a"] * 5000}), EXPANDS),
    "brackets.md": (f"---\na: {'[' * 5000}\n---\nTea", f"front matter: {DEEP}"),
    "dashes.md": (f"---\na:\n  {'- ' * 5000}b\n---\nTea", f"front matter: {DEEP}"),
    "arrays.md": (f"+++\na = {'[' * 5000}\n+++\nTea", f"front matter: {DEEP}"),
    "dots.md": (f"+++\n{'a.' * 50_000}a = 1\n+++\nTea", f"front matter: {DEEP}"),
    "bullets.md": ("Tea\n\n" + "- " * 5000 + "a", f"line 3: {DEEP}"),
    "tags.md": ("<a>\n\n" * 500 + "</a>\n\n" * 500, f"line .*: {DEEP}"),
    "rows.csv": ("text\n" + "a\n" * 2_000_001, "one item is over .*; split the file"),
    "objects.json": (f'[{{"text": "a"}}{",{}" * 2_000_000}]', "one item is over .*; split"),
    "texts.json": (json.dumps(["a"] * 2_000_001), "one item is over .*; split the file"),
    "lines.md": ("a\n" * 2_000_001, "one item is over the limit"),
}
ALIASES = "".join(f"  - &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))
AWKWARD = {
    "aliases.md": f"---\na:\n  - &a0 [b]\n{ALIASES}---\nTea",
    "keys.md": "---\n" + "a: b\n" * 1200 + "---\nTea",
    "returns.md": "Tea" + "\r" * 100_000 + " ",
    "statuses.md": "```\n" + "| status |\n|-|\n" * 10_000 + "```\n## A\nTea",
}


@pytest.mark.parametrize("name", PAST_A_LIMIT)
def test_past_a_limit_the_refusal_is_quick_and_names_the_place(run_capped, folder, name):
    content, problem = PAST_A_LIMIT[name]
    result = run_capped(folder({name: content}) / name, status=2)
    assert re.search(f"{name}[,:] {problem}", result.said)


@pytest.mark.parametrize("name", ["a.csv", "a.md"])
def test_a_file_that_is_too_large_to_hold_is_not_read(run_capped, folder, name):
    with (file := folder({name: "text\n" + "Tea\n" * 50_000}) / name).open("r+b") as opened:
        opened.truncate(1 << 30)
    assert "limit of 128 MiB" in run_capped(file, status=2).said


@pytest.mark.parametrize("name", AWKWARD)
def test_what_is_awkward_within_the_limits_is_read(run_capped, folder, name):
    result = run_capped(folder({name: AWKWARD[name]}) / name)
    assert result.last["text"].endswith("Tea")
