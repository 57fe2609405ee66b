"""No slip on the command line makes a store, or destroys a backup."""

import json

import pytest
from click.testing import CliRunner

from memsvc.cli import cli


def run(*arguments):
    return CliRunner().invoke(cli, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture(params=["memory", "sqlite:///./memory.db"])
def store(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MEMSVC_ENTAILMENT", "off")
    assert run("store", "The kiln is in the barn", "--store", request.param).exit_code == 0
    return request.param


@pytest.fixture
def backup(store, tmp_path):
    assert run("export", "backup.jsonl", "--store", store).exit_code == 0
    return tmp_path / "backup.jsonl"


@pytest.mark.parametrize("typo", ["memroy", "sqlite:///./memroy.db"])
@pytest.mark.parametrize(
    "command",
    [
        *("recall kiln", "list", "stats", "namespaces", "forget --all", "decay", "compact"),
        *("reindex", "policy", "consolidate", "keys list"),
    ],
)
def test_a_command_that_writes_no_memory_makes_no_store(tmp_path, monkeypatch, command, typo):
    monkeypatch.chdir(tmp_path)
    result = run(*command.split(), "--store", typo)
    assert (result.exit_code, list(tmp_path.iterdir())) == (0, [])
    assert f"Warning: there is no store at {typo}" in result.stderr


@pytest.mark.parametrize("command", ["keys create -n *", "policy --evict-after-days 0"])
def test_setting_up_a_store_says_that_it_made_one(tmp_path, command):
    arguments = *command.split(), "--store", tmp_path / "new"
    assert "so a new one is made" in run(*arguments).stderr
    assert "new one" not in run(*arguments).stderr


def test_forget_names_an_id_that_the_namespace_lacks(store):
    run("store", "A note", "--store", store)
    result = run("forget", "0" * 16, "--store", store)
    assert result.stderr == f"Note: the namespace has no memory {'0' * 16}.\n"


def test_forget_shows_the_namespaces_of_a_prefix_and_takes_no_other(store, monkeypatch):
    for name in ("u/ann", "u/ann/work", "u/anna"):
        run("store", "A note", "--store", store, "-n", name)
    monkeypatch.setenv("MEMSVC_NAMESPACE", "u/anna")
    forget = "forget", "--all", "--store", store, "--namespace-prefix"
    for slip in ([""], ["u/"], ["u", "-n", "u/ann"]):
        assert run(*forget, *slip).exit_code == 2
    assert run(*forget, "u/ann", "--dry-run").stdout == (
        "Would remove 2 memories in 2 namespaces; the prefix holds 2.\n  u/ann\n  u/ann/work\n"
    )
    assert run(*forget, "u/ann").stdout.startswith("Removed 2 memories")
    assert run("namespaces", "--store", store).stdout.split() == ["default", "u/anna"]


def test_an_export_from_a_mistyped_store_fails(store, backup, tmp_path):
    before = backup.read_bytes(), sorted(tmp_path.iterdir())
    result = run("export", backup, "--store", store.replace("memory", "memroy"))
    assert result.exit_code
    assert "there is no store at" in result.stderr
    assert (backup.read_bytes(), sorted(tmp_path.iterdir())) == before


def test_an_empty_export_replaces_a_backup_only_by_force(store, backup):
    before, arguments = backup.read_bytes(), ("export", backup, "--store", store, "-n", "empty")
    refused = run(*arguments)
    assert refused.exit_code
    assert ("--force" in refused.stderr, backup.read_bytes()) == (True, before)
    assert run(*arguments, "--force").exit_code == 0
    assert b"kiln" not in backup.read_bytes()
    assert run(*arguments).exit_code == 0  # there is nothing left to lose


def test_a_policy_alone_does_not_replace_a_backup(store, backup):
    run("forget", "--all", "--store", store)
    run("policy", "--evict-after-days", "0", "--store", store)
    before, refused = (
        backup.read_bytes(),
        run("export", backup, "--store", store, "--all-namespaces"),
    )
    assert ("--force" in refused.stderr, backup.read_bytes()) == (True, before)


def test_a_restored_store_has_the_policy_of_its_backup(store, backup, tmp_path):
    run("policy", "--evict-after-days", "0", "--store", store)
    run("export", backup, "--store", store, "--all-namespaces")
    assert run("import", backup, "--store", tmp_path / "new").exit_code == 0
    old, new = (
        run("policy", "--store", each, "--json").stdout for each in (store, tmp_path / "new")
    )
    assert json.loads(new)["store"] == json.loads(old)["store"] == {"evict_after_days": 0}


def test_no_export_replaces_a_store(store, tmp_path):
    files = ["memory.db", "memory.db-wal"] if "sqlite" in store else ["memory/data.mdb"]
    (tmp_path / "link").symlink_to(files[0])
    for file in [*files, "link"]:
        result = run("export", file, "--store", store, "--force")
        assert result.exit_code
        assert "is part of a store" in result.stderr
    assert "kiln" in run("list", "--store", store).stdout


def test_a_dry_run_tries_a_setting_without_recording_it(store, monkeypatch):
    with monkeypatch.context() as changed:
        changed.setenv("MEMSVC_SUMMARY_AFTER_DAYS", "1e-9")
        assert json.loads(run("decay", "--dry-run", "--store", store, "--json").stdout)[
            "summarized"
        ]
    assert json.loads(run("policy", "--store", store, "--json").stdout)["store"] == {}


def test_policy_shows_where_each_value_comes_from(store):
    run("policy", "--store", store, "--evict-after-days", 0, "--history-days", 10)
    shown = run("policy", "--store", store, "-n", "chat", "--erase-originals").stdout
    assert {"0 (store)", "30 (default)", "false (namespace)"} <= {
        line.split(maxsplit=1)[1] for line in shown.splitlines()
    }
    reply = json.loads(run("policy", "--store", store, "--unset", "history_days", "--json").stdout)
    assert (reply["store"], reply["override"]) == ({"evict_after_days": 0}, {})
