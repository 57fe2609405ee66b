"""What `memsvc setup` writes for each client, in that client's own form."""

import json
import subprocess
import tomllib

import pytest

from memsvc.assistant.hooks.project import namespace_of
from memsvc.assistant.setup import clients, launch
from memsvc.assistant.setup.client_file import ClientFile

TOML = {
    "empty": "",
    "settings": '# mine\nmodel = "o5"  # the best\n',
    "tables": '[mcp_servers.docs]\nurl = "x" # slow\n\n# Trusted\n[projects."/a"]\ntrust = 1\n',
    "CRLF": '[mcp_servers.docs]\r\nurl = "x"\r\n# the end\r\n',
    "dotted keys": 'mcp_servers.docs.url = "x"\nmodel = "o5"\n',
    "inline table": 'mcp_servers = { docs = {url = "x"} }\nmodel = "o5"\n',
    "long string": 'notes = """\n[mcp_servers.memsvc]\n# no comment\n"""\n',
}


@pytest.mark.parametrize("saved", TOML.values(), ids=TOML)
def test_codexs_toml_is_added_to_once_and_comes_back_byte_for_byte(home, saved):
    home.write(home.codex, saved)
    said = home.setup("codex", HF_HOME="/models")
    assert "[mcp_servers.memsvc]" in said
    assert "/hooks" in said
    after = tomllib.loads(home.codex.read_text())
    entry = after["mcp_servers"].pop("memsvc")
    assert entry["args"] == ["mcp", "--project", "--resident", "--store", str(home.store)]
    assert entry["env"] == {"HF_HOME": "/models"}
    assert after == {"mcp_servers": {}} | tomllib.loads(saved)
    assert home.setup("codex").count("Nothing to change") == 2
    home.setup("codex", "--undo")
    assert home.codex.read_bytes() == saved.encode()
    assert json.loads(home.codex_hooks.read_bytes()) == {}


def test_an_entry_amid_the_toml_is_renewed_and_removed_and_the_comments_stay(home):
    rest = '# Trusted\n[projects."/a"]\ntrust = 1\n'
    entry = 'command = "/gone/memsvc"\nargs = ["mcp", "-n", "shop"]\nstartup_timeout_sec = 30\n'
    home.write(home.codex, f"[mcp_servers.memsvc]\n{entry}\n{rest}")
    home.setup("codex", MEMSVC_CACHE_MB="5")
    assert rest in home.codex.read_text()
    renewed = tomllib.loads(home.codex.read_text())["mcp_servers"]["memsvc"]
    assert "gone" not in renewed["command"]
    assert renewed["args"][1:3] == ["--namespace", "shop"]
    assert (renewed["startup_timeout_sec"], renewed["env"]) == (30, {"MEMSVC_CACHE_MB": "5"})
    home.setup("codex", "--undo")
    assert home.codex.read_text() == rest


def test_broken_toml_is_refused_and_no_file_changes(home):
    home.write(home.codex, 'model = "o5"\n[mcp_servers\n')
    before = home.contents()
    assert "line 2" in home.setup("codex", status=4)
    assert home.contents() == before


def test_geminis_one_file_gets_both_and_comes_back_byte_for_byte(home):
    theirs = '{"hooks": [{"type": "command", "command": "lint"}]}'
    hooks = f'    "disabled": ["a"],\n    "AfterTool": [{theirs}]\n'
    saved = '{\n  // mine\n  "hooks": {\n' + hooks + "  }\n}\n"
    home.write(home.gemini, saved)
    assert home.setup("gemini").count("Wrote to") == 1
    file = ClientFile(home.gemini)
    assert "--project" in file.get(["mcpServers", "memsvc", "args"])
    assert file.get(["hooks", "BeforeAgent", 0, "hooks", 0, "timeout"]) == 10_000
    assert file.get(["hooks", "AfterTool", 1, "matcher"]) == "run_shell_command"
    assert "Nothing to change" in home.setup("gemini")
    home.setup("gemini", "--undo")
    assert home.gemini.read_text() == saved


def test_a_program_that_is_gone_does_not_block_gemini(home, monkeypatch):
    monkeypatch.setattr(launch, "_program", lambda: ["/gone/memsvc"])
    home.setup("gemini")
    line = ClientFile(home.gemini).get(["hooks", "BeforeAgent", 0, "hooks", 0, "command"])
    assert subprocess.run(line, shell=True, capture_output=True).returncode == 1


def test_cursors_hooks_are_a_plain_list_beside_the_users(home):
    saved = {"version": 1, "hooks": {"sessionStart": [{"command": "./audit.sh"}]}}
    home.write(home.cursor_hooks, saved)
    home.setup("cursor")
    theirs, ours = json.loads(home.cursor_hooks.read_bytes())["hooks"]["sessionStart"]
    assert (theirs, list(ours)) == ({"command": "./audit.sh"}, ["command", "timeout"])
    assert "CURSOR_PROJECT_DIR" not in ours["command"]
    assert home.setup("cursor").count("Nothing to change") == 2
    home.setup("cursor", "--undo")
    assert json.loads(home.cursor_hooks.read_bytes()) == saved

    home.cursor_hooks.unlink()
    home.setup("cursor")
    home.setup("cursor", "--undo")
    assert json.loads(home.cursor_hooks.read_bytes()) == {"version": 1, "hooks": {}}


def test_a_cursor_entry_from_before_its_hooks_moves_to_the_projects(home):
    args = ["mcp", "--namespace", "personal", "--resident", "--store", "/data"]
    home.write(home.cursor, {"mcpServers": {"memsvc": {"command": "memsvc", "args": args}}})
    home.setup("cursor")
    assert home.entry(home.cursor)["args"] == ["mcp", "--project", *args[3:]]
    home.setup("cursor", "-n", "personal")
    assert home.setup("cursor").count("Nothing to change") == 2


def test_an_earlier_set_up_of_claude_code_gains_the_new_events(home):
    group = {"hooks": [{"type": "command", "command": "/old/memsvc hook --store /data"}]}
    events = dict.fromkeys(["SessionStart", "UserPromptSubmit", "Stop", "PostCompact"], (group,))
    home.write(home.settings, {"hooks": events})
    home.setup("claude-code")
    hooks = home.hooks()
    assert list(hooks) == [*events, "SubagentStart", "PostToolUseFailure"]
    [[line]] = set(map(tuple, hooks.values()))
    assert line.endswith("memsvc hook --store /data")


@pytest.mark.parametrize(
    ("client", "variable", "file"),
    [
        ("codex", "CODEX_HOME", "config.toml"),
        ("gemini", "GEMINI_CLI_HOME", ".gemini/settings.json"),
    ],
)
def test_a_clients_folder_can_be_elsewhere(home, client, variable, file):
    home.setup(client, **{variable: str(home.path / "work")})
    assert "memsvc" in (home.path / "work" / file).read_text()
    assert {path.name for path in home.path.iterdir()} == {"shop", "work"}


@pytest.mark.parametrize("client", ["codex", "gemini"])
def test_a_hook_inherits_a_secret_and_an_entry_waits_for_it(home, client):
    said = home.setup(client, MEMSVC_SERVER="localhost:1", MEMSVC_API_KEY="quokka")
    assert "quokka" not in said + str(home.contents())
    assert str(home.contents()).count("REPLACE_ME") == 1


def test_where_claude_desktop_reads(home, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(home.path / "xdg"))
    monkeypatch.setenv("LOCALAPPDATA", str(home.path / "Local"))
    assert clients.desktop_folder("darwin") == home.path / "Library/Application Support/Claude"
    assert "Packages" not in clients.desktop_folder("win32").parts
    (package := home.path / "Local/Packages/Claude_pzs8sxrjxfjjc").mkdir(parents=True)
    assert clients.desktop_folder("win32") == package / "LocalCache/Roaming/Claude"


def test_claude_desktop_gets_the_personal_namespace_or_one_projects(home):
    for flags, name in ([], "personal"), (["--project"], namespace_of(home.project)):
        home.setup("claude-desktop", *flags)
        assert home.entry(home.desktop)["args"][1:3] == ["--namespace", name]
