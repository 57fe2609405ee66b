"""Which files of a folder are read, and what `--sync` does about the others."""

from pathlib import Path

import pytest

from tests.support import texts


@pytest.fixture
def sources(run_import):
    return lambda *arguments: [
        line["source"] for line in run_import(None, *arguments, "--dry-run").lines
    ]


def notes(*paths):
    return dict.fromkeys(paths, "Tea")


def test_what_git_ignores_is_left_out(run_import, sources, folder):
    project = folder(
        notes("a.md", "node_modules/x/README.md", "node_modules/x/CLAUDE.md", "log.txt")
        | notes(
            "docs/keep.txt", "docs/log.txt", "docs/draft.md", "draft.md", "out/a.md", "out/b.md"
        )
        | {
            "node_modules/x/broken.json": "{",
            ".gitignore": "# built\r\nnode_modules/\r\n*.txt\r\nout/*\r\n!out/b.md\r\n",
            "docs/.gitignore": "!keep.txt\n/draft.md\n",
        }
    )
    assert sources(project) == ["a.md", "draft.md", "docs/keep.txt", "out/b.md"]
    said = run_import(None, project, "--dry-run").said
    assert ("ignored by git (5)" in said, "broken" in said) == (True, False)
    assert len(sources(project, "--no-ignore", "--exclude", "broken.json")) == 10
    assert sources(project / "log.txt") == ["log.txt"]


def test_a_folder_that_is_let_in_again_keeps_the_other_patterns(sources, folder):
    project = folder(notes("d/a.md", "d/b.txt") | {".gitignore": "*\n!*/", "d/.gitignore": "!a.md"})
    assert sources(project) == ["d/a.md"]


def test_the_patterns_above_a_folder_hold_within_its_repository(sources, folder, monkeypatch):
    files = notes("repo/docs/a.md", "repo/docs/b.md", "repo/docs/c.md", "repo/own/d.md")
    top = folder(files | {".gitignore": "a.md", "repo/.gitignore": "/docs/b.md\nown/"})
    assert sources(top / "repo/docs") == ["a.md", "b.md", "c.md"]
    folder({"repo/.git": "gitdir: elsewhere"})
    assert sources(top / "repo/docs") == ["a.md", "c.md"]
    assert sources(top / "repo/own") == ["d.md"]
    monkeypatch.setenv("HOME", str(top / "repo"))
    assert sources(top / "repo/docs") == ["a.md", "b.md", "c.md"]


def test_a_folder_that_is_all_ignored_gets_advice_that_works(run_import, sources, folder):
    vault = folder({".gitignore": "*", "a.md": "Tea"})
    assert "--no-ignore" in run_import(None, vault, status=2).said
    assert sources(vault, "--no-ignore") == ["a.md"]


def test_exclude(sources, folder):
    vault = folder(notes("a.md", "a.txt", "CLAUDE.md", "old/b.md", "new/old/c.md", "new/d.txt"))
    flags = ["--exclude", "/old/", "--exclude", "*.txt", "--exclude", "CLAUDE.md"]
    assert sources(vault, *flags) == ["a.md", "new/old/c.md"]
    assert sources(vault / "a.txt", *flags) == ["a.txt"]


@pytest.mark.parametrize("pattern", ["vault/old", "./vault/old/", "vault/old/*.md", "{}/old/b.md"])
def test_exclude_takes_a_path_as_a_shell_writes_it(sources, folder, monkeypatch, pattern):
    vault = folder(notes("a.md", "old/b.md", "new/old/c.md"))
    monkeypatch.chdir(vault.parent)
    assert sources("vault", "--exclude", pattern.format(vault)) == ["a.md", "new/old/c.md"]


def test_a_byte_order_mark_hides_no_pattern(sources, folder):
    assert sources(folder(notes("a.md", "b.md") | {".gitignore": "\ufeffa.md"})) == ["b.md"]


def test_rules_are_read_where_hidden_or_ignored(run_import, sources, folder):
    rules = [".cursorrules", "CLAUDE.local.md", ".claude/CLAUDE.md", ".claude/rules/db/sql.md"]
    rules += [".github/copilot-instructions.md", "api/.cursor/rules/style.mdc"]
    others = [".claude/commands/go.md", ".claude/worktrees/x/CLAUDE.md", ".claude/settings.json"]
    others += [".github/ISSUE.md", ".venv/CLAUDE.md", "api/.cursor/rules/._style.mdc"]
    project = folder(notes(*rules, *others) | {".gitignore": "*.local.md\n.cursor/"})
    assert sources(project) == rules
    assert "CLAUDE.local.md is ignored by git" in run_import(None, project, "--dry-run").said


def test_logseqs_backups_are_left_out(sources, folder):
    graph = folder(notes("pages/a.md", "logseq/bak/pages/a/2024.md", "logseq/config.edn"))
    assert sources(graph) == ["pages/a.md"]


@pytest.mark.parametrize(("method", "name"), [("iterdir", "d"), ("read_bytes", "b.md")])
def test_what_may_not_be_read_is_named_and_keeps_its_memories(
    fake, run_import, folder, monkeypatch, method, name
):
    run_import(fake, folder(notes("a.md", "d/b.md", "e/c.md")), "--sync")
    real = getattr(Path, method)

    def refusing(path):
        if path.name == name:
            raise PermissionError(13, "Permission denied")
        return real(path)

    monkeypatch.setattr(Path, method, refusing)
    result = run_import(fake, folder({"a.md": "Jam"}), "--sync", status=2)
    assert f"{name}: Permission denied" in result.said
    assert texts(fake.list()) == ["d/b: Tea", "e/c: Tea", "a: Jam"]


def test_a_file_that_becomes_ignored_keeps_its_memories_until_excluded(fake, run_import, folder):
    run_import(fake, folder(notes("a.md", "vendor/x/b.md")), "--sync")
    project = folder({".gitignore": "vendor"})
    assert "such as vendor/x/b.md; --exclude" in run_import(fake, project, "--sync").said
    assert texts(fake.list()) == ["a: Tea", "vendor/x/b: Tea"]
    assert run_import(fake, project, "--sync", "--exclude", "vendor").last["retired"] == 1


@pytest.mark.parametrize("source", ["Ana", "minutes.md"])
def test_a_faulty_file_keeps_the_rows_that_name_their_own_source(fake, run_import, folder, source):
    table = f"text,source\nMilk,{source}"
    run_import(fake, folder(notes("a.md", "c.md") | {"b.csv": table}), "--sync")
    broken = {"a.md": "Rum", "b.csv": table.replace("Milk", '"Milk'), "c.md": None}
    run_import(fake, folder(broken), "--sync", status=2)
    assert texts(fake.list()) == ["Milk", "c: Tea", "a: Rum"]
    run_import(fake, folder({"b.csv": table.replace("Milk", "Jam")}), "--sync")
    assert texts(fake.list()) == ["a: Rum", "Jam"]


def test_a_faulty_note_fails_the_import_and_keeps_only_its_own(fake, run_import, folder):
    run_import(fake, folder(notes("a.md", "b.md", "c.md")), "--sync")
    vault = folder({"b.md": b"Zo\xeb", "c.md": None})
    for flags in ["--dry-run"], ["--sync"]:
        error = run_import(fake, vault, *flags, status=2).said.splitlines()[-1]
        assert ("b.md" in error, "--exclude" in error) == (True, True)
    assert texts(fake.list()) == ["a: Tea", "b: Tea"]
    run_import(fake, vault, "--exclude", vault / "b.md")


def test_a_chat_that_is_cut_short_stops_no_other_file(fake, run_import, folder):
    export = (Path(__file__).with_name("samples") / "chatgpt-conversations.json").read_text()
    vault = folder({"a.json": export.rstrip()[:-1], "b.md": "Tea"})
    run_import(fake, vault / "a.json", vault / "b.md", status=2)
    assert "a.json, line" in run_import(fake, vault, status=2).said
    assert texts(fake.list()) == ["b: Tea"]
