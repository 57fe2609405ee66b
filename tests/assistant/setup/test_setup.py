import json
import os
import shlex
import stat
import subprocess
from pathlib import Path

import pytest

from memsvc.assistant.hooks.assistants import CLAUDE_CODE
from memsvc.assistant.setup import launch
from memsvc.assistant.setup.client_file import ClientFile
from memsvc.assistant.setup.clients import HOOK_TIMEOUT_SECONDS
from memsvc.errors import Aborted

HOOK_EVENTS = tuple(CLAUDE_CODE.events)
ROOT = Path(__file__).parents[3]
OTHER = {"command": "npx", "args": ["https://example.com/*"], "env": {"TOKEN": "quokka"}}
PLAIN = json.dumps({"mcpServers": {"café 日本": OTHER}, "size": 1e3}, indent=4, ensure_ascii=False)
SAVED = {
    "plain": PLAIN.encode(),
    "BOM and CRLF": (PLAIN + "\n").replace("\n", "\r\n").encode("utf-8-sig"),
    "UTF-16": PLAIN.encode("utf-16"),
    "one line": json.dumps(json.loads(PLAIN)).encode(),
    "no servers": b'{\n\t"theme": "dark"\n}\n',
    "empty servers": b'{\n  "mcpServers": {}\n}',
    "comments": b'// mine\n{\n  "mcpServers": {\n    "a": {"url": "x"} // slow\n  }\n}\n',
    "only comments inside": b'{\n  "mcpServers": {\n    // none yet\n  },\n  "a": 1\n}\n',
    "trailing commas": b'{\n  "mcpServers": {\n    "a": {"args": [1,],},\n  },\n}\n',
}
PLUGIN = {"enabledPlugins": {"memsvc@memsvc": True}}


@pytest.mark.parametrize("saved", SAVED.values(), ids=SAVED)
def test_a_file_is_added_to_once_and_comes_back_byte_for_byte(home, saved):
    home.write(home.cursor, saved)
    before = ClientFile(home.cursor).value
    assert "quokka" not in home.setup("cursor")
    after = ClientFile(home.cursor).value
    assert after["mcpServers"].pop("memsvc")["args"] == [
        *("mcp", "--project", "--resident", "--store", str(home.store))
    ]
    assert after == {"mcpServers": {}} | before
    assert (b"\r\n" in saved) == (
        b"\n" not in home.cursor.read_bytes().replace(b"\r\n", b"") and b"\n" in saved
    )

    inode = home.cursor.stat().st_ino
    assert "Nothing to change" in home.setup("cursor")
    assert home.cursor.stat().st_ino == inode
    home.setup("cursor", "--undo")
    assert home.cursor.read_bytes() == saved


@pytest.mark.parametrize("saved", [None, "", " \n", "\ufeff", "// nothing", '{"mcpServers": null}'])
def test_a_file_with_nothing_in_it(home, saved):
    if saved is not None:
        home.write(home.desktop, saved)
    home.setup("claude-desktop")
    assert os.access(ClientFile(home.desktop).get(["mcpServers", "memsvc", "command"]), os.X_OK)


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        ('{\r\n/* a\r\nb */ "a": 1\r\n"b": 2}', "line 4, column 1: broken JSON"),
        ('{\n"a": "caf\xe9"}'.encode("latin-1"), "line 2: not UTF-8"),
        ("[]", "holds no JSON object"),
        ('{"hooks": {"Stop": {}}}', "hooks.Stop is not an array"),
    ],
)
def test_a_broken_file_is_refused_and_no_file_changes(home, saved, cause):
    home.write(home.settings, saved)
    before = home.contents()
    for undo in ([], ["--undo"]):
        said = home.setup("claude-code", *undo, status=4)
        assert cause in said
        assert str(home.settings) in said
    assert home.contents() == before


def test_a_link_and_a_mode_are_kept_and_a_new_file_is_private(home):
    home.write(real := home.path / "dotfiles/settings.json", "{}")
    real.chmod(0o640)
    home.settings.parent.mkdir()
    home.settings.symlink_to("../dotfiles/settings.json")
    home.setup("claude-code")
    assert home.settings.is_symlink()
    assert list(home.hooks()) == list(HOOK_EVENTS)
    assert [stat.S_IMODE(path.stat().st_mode) for path in (real, home.code)] == [0o640, 0o600]
    assert list(real.parent.iterdir()) == [real]


def test_a_file_that_changed_meanwhile_is_not_overwritten(home):
    file = ClientFile(home.code)
    file.set(["a"], 1)
    home.write(home.code, '{"b": 2}')
    with pytest.raises(Aborted):
        file.save()
    assert home.contents() == {home.project: False, home.code: b'{"b": 2}'}


def test_a_dry_run_and_an_undo_of_nothing_create_nothing(home):
    said = home.run("setup", "claude-code", "--dry-run").output
    assert f"Would write to {home.settings}" in said
    assert "--project" in said
    assert "Nothing to change" in home.setup("claude-code", "--undo")
    assert home.contents() == {home.project: False}


def test_the_hook_reaches_a_program_and_a_store_with_odd_paths(home, monkeypatch):
    home.write(program := home.path / "my venv/memsvc", '#!/bin/sh\nprintf "%s\\n" "$HF_HOME" "$@"')
    program.chmod(0o755)
    monkeypatch.setattr(launch, "_program", lambda: [str(program)])
    flags = ["claude-code", "--store", "a $HOME; b"]
    home.setup(*flags, HF_HOME="the models")
    [line] = home.hooks()["Stop"]
    heard = subprocess.run(line, shell=True, capture_output=True, text=True, cwd="/").stdout
    store = f"{home.project}/a $HOME; b"
    assert heard.splitlines() == [f"{home.project}/the models", "hook", "--store", store]
    assert home.entry(home.code)["args"] == ["mcp", "--project", "--resident", "--store", store]
    assert home.setup("claude-code").count("Nothing to change") == 2
    home.setup("claude-code", "--undo")
    assert home.hooks() == {}


def test_other_hooks_stay_and_older_ones_of_ours_are_renewed(home):
    theirs = {"type": "command", "command": "echo memsvc is a hook"}
    older = {"type": "command", "command": "/gone/memsvc", "args": ["hook", "--store=/data"]}
    script = {"type": "command", "command": "date >> log; memsvc hook"}
    events = {
        "Stop": [{"hooks": [theirs, older | {"timeout": 3}]}, {"hooks": [older]}],
        "SessionStart": [{"matcher": "startup", "hooks": [script]}],
        "PreToolUse": [{"matcher": "Bash", "hooks": [theirs]}],
    }
    home.write(home.settings, {"hooks": events})
    home.setup("claude-code")
    ours = shlex.join([home.entry(home.code)["command"], "hook", "--store", "/data"])
    [stop] = json.loads(home.settings.read_bytes())["hooks"]["Stop"]
    assert stop["hooks"] == [theirs, {"type": "command", "command": ours, "timeout": 3}]
    assert home.hooks()["SessionStart"] == [script["command"]]

    home.setup("claude-code", "--undo")
    events["Stop"] = [{"hooks": [theirs]}]
    assert json.loads(home.settings.read_bytes()) == {"hooks": events}


def test_an_older_entry_keeps_what_is_not_given_anew(home):
    args = ["-m", "memsvc", "mcp", "-n", "shop", "--store", "/data", "--allow-bulk-forget"]
    older = {"command": "/gone/python3", "args": args, "env": {"LLM_KEY": "quokka"}, "timeout": 5}
    home.write(home.desktop, {"mcpServers": {"memsvc": older}})
    assert "quokka" not in home.setup("claude-desktop", "--namespace", "mill")
    entry = home.entry(home.desktop)
    assert os.path.exists(entry.pop("command"))
    args = ["mcp", "--allow-bulk-forget", "--namespace", "mill", "--resident", "--store", "/data"]
    assert entry == {"args": args, "env": {"LLM_KEY": "quokka"}, "timeout": 5}
    assert "REPLACE_ME (" not in home.setup("claude-desktop", MEMSVC_SERVER="localhost:1")
    assert home.entry(home.desktop)["args"] == args[:4]


def test_the_hooks_get_the_store_that_an_entry_names_by_a_variable(home):
    entry = {"command": "memsvc", "args": ["mcp", "--store", "${HOME}/${UNSET:-data}"]}
    home.write(home.code, {"mcpServers": {"memsvc": entry}})
    home.setup("claude-code")
    assert home.entry(home.code)["args"][-1] == entry["args"][-1]
    assert shlex.split(home.hooks()["Stop"][0])[-1] == f"{home.path}/data"


def test_the_entry_and_the_hooks_get_the_same_namespaces(home):
    home.setup("claude-code", "-n", "shop", "--personal", "", "--server", "localhost:1", "--tls")
    flags = ["--namespace", "shop", "--personal", "", "--server", "localhost:1", "--tls"]
    assert shlex.split(home.hooks()["Stop"][0])[-8:] == ["hook", *flags]
    assert home.entry(home.code)["args"] == ["mcp", *flags[:4], "--project", *flags[4:]]
    assert home.setup("claude-code").count("Nothing to change") == 2


def test_a_store_in_the_settings_file_replaces_the_default_one(home):
    home.setup("claude-code")
    home.write(config := home.path / "memsvc.toml", 'store = "/data"')
    home.setup("claude-code", "--config", config)
    assert "--store" not in home.code.read_text() + home.settings.read_text()


@pytest.mark.parametrize(
    "entry",
    [{"url": "http://localhost/mcp"}, {"command": "docker", "args": ["run", "memsvc", "mcp"]}],
)
def test_an_entry_of_the_users_own_is_neither_replaced_nor_removed(home, entry):
    home.write(home.cursor, {"mcpServers": {"memsvc": entry}})
    assert "rename or remove it" in home.setup("cursor", status=4)
    assert "stays" in home.setup("cursor", "--undo")
    assert home.entry(home.cursor) == entry


def test_claude_codes_folder_can_be_elsewhere(home):
    home.setup("claude-code", CLAUDE_CONFIG_DIR=str(work := home.path / "work"))
    assert {path.name for path in work.iterdir()} == {".claude.json", "settings.json"}
    assert not home.code.exists()


def test_beside_the_plugin_there_are_no_hooks_of_ours(home):
    home.setup("claude-code")
    home.write(home.settings, json.loads(home.settings.read_bytes()) | PLUGIN)
    assert "takes no flags" in home.setup("claude-code", "--store", "other", status=4)
    assert "plugin is enabled" in home.setup("claude-code")
    assert json.loads(home.settings.read_bytes()) == PLUGIN
    assert "memsvc" not in home.code.read_text()

    home.write(home.settings, {"enabledPlugins": {"memsvc@memsvc": False}})
    home.write(local := home.project / ".claude/settings.local.json", PLUGIN)
    assert "twice" in home.setup("claude-code", status=4)
    local.unlink()
    home.setup("claude-code", "--store", "other")
    home.write(home.settings, json.loads(home.settings.read_bytes()) | PLUGIN)
    assert "earlier set-up" in home.setup("claude-code", status=4)  # its memories would be hidden


def test_the_plugin_matches_what_setup_writes():
    [listed] = json.loads((ROOT / ".claude-plugin/marketplace.json").read_bytes())["plugins"]
    plugin = ROOT / listed["source"]
    assert ClientFile(plugin / ".claude-plugin/plugin.json").get(["name"]) == launch.NAME
    entry = ClientFile(plugin / ".mcp.json").get(["mcpServers", "memsvc"])
    assert launch.Launch.parse(entry, "mcp").flags == {"resident": [], "project": []}
    events = ClientFile(plugin / "hooks/hooks.json").get(["hooks"])
    assert tuple(events) == HOOK_EVENTS
    for [group] in events.values():
        [handler] = group["hooks"]
        assert launch.Launch.parse(handler, "hook").program == ["memsvc"]
        assert handler["timeout"] == HOOK_TIMEOUT_SECONDS


def test_the_variables_that_matter_are_carried(home):
    def carried(*flags, **env):
        printed = home.run("mcp", "--print-config", *flags, **env).stdout
        return json.loads(printed)["mcpServers"]["memsvc"].get("env", {})

    plain = {"https_proxy": "http://proxy:3128", "NO_PROXY": "a,b", "HF_HUB_OFFLINE": "1"}
    database = {"PGHOST": "db", "PGSSLROOTCERT": "system"}
    paths = ["SSL_CERT_FILE", "XDG_CACHE_HOME", "KF_RULE_CACHE_DIR", "PGPASSFILE"]
    env = plain | database | dict.fromkeys(paths, "here") | {"HF_TOKEN": "t", "API_KEY": "k"}
    expected = plain | database | dict.fromkeys(paths, f"{home.project}/here")
    assert carried("--store", "postgresql:///db", **env) == expected
    assert set(carried(**env)) == {name for name in expected if not name.startswith("PG")}


@pytest.mark.parametrize(
    "env",
    [
        {"HTTPS_PROXY": "http://ada:quokka@proxy:3128"},
        {"HTTPS_PROXY": "ada:quokka@proxy:3128"},
        {"HF_ENDPOINT": "https://quokka@mirror"},
        {"MEMSVC_STORE": "postgresql:///db", "PGPASSWORD": "quokka"},
        {"MEMSVC_STORE": "redis://:quokka@localhost"},
        {"MEMSVC_EMBEDDER": "us/private", "HF_TOKEN": "quokka"},
        {"MEMSVC_SERVER": "localhost:1", "MEMSVC_API_KEY": "quokka"},
    ],
)
def test_a_secret_is_not_printed_or_written_but_one_that_was_filled_in_stays(home, env):
    said = home.run("mcp", "--print-config", **env).output
    said += home.setup("cursor", **env) + home.setup("claude-code", **env)
    assert "quokka" not in said + str(home.contents())
    assert "REPLACE_ME" not in home.code.read_text() + home.settings.read_text()  # they inherit it

    home.write(home.cursor, home.cursor.read_text().replace("REPLACE_ME", "wombat"))
    for variables in (env, {}):
        assert "Nothing to change" in home.setup("cursor", **variables)
    assert "wombat" not in home.setup("cursor", "--namespace", "shop", **env)
    assert "wombat" in home.cursor.read_text()


def test_a_model_that_cannot_be_fetched_fails_after_the_files_are_written(home):
    result = home.run("setup", "claude-desktop", status=2, MEMSVC_EMBEDDER=str(home.project))
    assert "has no config.json" in result.stderr
    assert home.entry(home.desktop)["env"] == {"MEMSVC_EMBEDDER": str(home.project)}


def test_the_memories_of_an_entry_without_a_namespace_are_still_read(home):
    servers = home.settings.parent.with_suffix(".json")
    home.write(
        servers, json.dumps({"mcpServers": {"memsvc": {"command": "memsvc", "args": ["mcp"]}}})
    )
    home.setup("claude-code", "--project")
    assert "--also-read default" in " ".join(
        ClientFile(servers).get(["mcpServers", "memsvc", "args"])
    )
    assert "MEMSVC_ALSO_READ" in home.settings.read_text()
    assert "Nothing to change" in home.setup("claude-code")
