import json
import os
import tempfile

import platformdirs
import pytest
from click.testing import CliRunner

from memsvc.assistant.setup import variables
from memsvc.cli import cli


class Home:
    """A user's home, with a project in it as the working directory."""

    def __init__(self, path):
        self.path = path
        self.project = path / "shop"
        self.store = platformdirs.user_data_path("memsvc")
        self.code = path / ".claude.json"
        self.settings = path / ".claude/settings.json"
        self.cursor = path / ".cursor/mcp.json"
        self.cursor_hooks = path / ".cursor/hooks.json"
        self.codex = path / ".codex/config.toml"
        self.codex_hooks = path / ".codex/hooks.json"
        self.gemini = path / ".gemini/settings.json"
        self.desktop = platformdirs.user_config_path("Claude") / "claude_desktop_config.json"

    def run(self, *arguments, status=0, **env):
        result = CliRunner().invoke(cli, list(map(str, arguments)), env=env)
        assert result.exit_code == status, result.output
        return result

    def setup(self, *arguments, **options):
        return self.run("setup", *arguments, "--no-models", **options).output

    def write(self, path, content):
        path.parent.mkdir(parents=True, exist_ok=True)
        text = content if isinstance(content, str | bytes) else json.dumps(content, indent=2)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())

    def entry(self, path):
        return json.loads(path.read_bytes())["mcpServers"]["memsvc"]

    def hooks(self):
        events = json.loads(self.settings.read_bytes()).get("hooks", {})
        return {
            event: [handler["command"] for group in groups for handler in group["hooks"]]
            for event, groups in events.items()
        }

    def contents(self):
        """LMDB's table of readers changes with every read."""
        paths = [path for path in self.path.rglob("*") if path.name != "lock.mdb"]
        return {path: path.is_file() and path.read_bytes() for path in paths}


@pytest.fixture
def home(tmp_path, monkeypatch):
    path = tmp_path / "Zoë's home"
    for name in list(os.environ):
        is_setting = variables.is_known(name) or name.startswith(
            ("XDG_", "CLAUDE_", "CODEX_", "GEMINI_", "CURSOR_")
        )
        if is_setting and name != "PYTHONPATH":
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(path))
    made = Home(path)
    made.project.mkdir(parents=True)
    monkeypatch.chdir(made.project)
    return made


@pytest.fixture
def sockets():
    """A short path, as a socket needs."""
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        yield folder
