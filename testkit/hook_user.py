"""A user in a temporary home, who runs the real `memsvc hook` with Claude Code's payloads."""

import json
import os
import subprocess
import sys
import tempfile
from contextlib import chdir, contextmanager, suppress
from pathlib import Path

import platformdirs
import psutil
from click.testing import CliRunner
from huggingface_hub.constants import HF_HUB_CACHE

import memsvc
from memsvc.assistant.paths import Place
from memsvc.assistant.resident import client
from memsvc.cli import cli
from testkit.waiting import eventually

MEMSVC = [sys.executable, "-P", "-m", "memsvc"]


class User:
    def __init__(self, home, sockets, settings):
        self.home, self.store = home, home / "store"
        self.project = home / "shop"
        self.project.mkdir()
        # What takes seconds to make is shared with the real home.
        rules = platformdirs.user_cache_path("kingfisher") / "rule-cache"
        (home / "CACHE" / "memsvc").mkdir(parents=True)
        (home / "CACHE/memsvc/models").symlink_to(platformdirs.user_cache_path("memsvc") / "models")
        self.env = {
            **os.environ,
            **{
                f"XDG_{kind}_HOME": str(home / kind)
                for kind in ("CONFIG", "DATA", "STATE", "CACHE")
            },
            "HOME": str(home),
            "PYTHONPATH": str(Path(memsvc.__file__).parent.parent),
            "HF_HUB_CACHE": HF_HUB_CACHE,
            "KF_RULE_CACHE_DIR": os.environ.get("KF_RULE_CACHE_DIR", str(rules)),
            **{f"{name}_PROJECT_DIR": "" for name in ("CLAUDE", "CURSOR", "GEMINI")},
            **dict.fromkeys(("CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME"), ""),
            "MEMSVC_CONFIG": str(home / "config.toml"),
            "MEMSVC_SOCKET_FOLDER": sockets,
        }
        self.configure(**{"store": str(self.store), **settings})

    def configure(self, **settings):
        self.settings = getattr(self, "settings", {}) | settings
        lines = (f"{name} = {json.dumps(value)}\n" for name, value in self.settings.items())
        (self.home / "config.toml").write_text("".join(lines))

    def run(self, *args, stdin=b"", env=None, **options):
        done = subprocess.run(
            [*MEMSVC, *map(str, args)],
            input=stdin,
            capture_output=True,
            cwd=self.project,
            env=self.env | (env or {}),
            **options,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.decode()

    def hook(self, event, session, *flags, env=None, **fields):
        """The context that it adds."""
        printed = self.run("hook", *flags, stdin=self.payload(event, session, **fields), env=env)
        if not printed:
            return ""
        assert len(printed.encode("utf-16-le")) // 2 <= 10_000
        [(name, specific)] = json.loads(printed).items()
        assert (name, specific.pop("hookEventName")) == ("hookSpecificOutput", event)
        assert list(specific) == ["additionalContext"]
        return specific["additionalContext"]

    def warning(self, event, session, *flags, env=None, **fields):
        """What it shows to the user, when it adds no context."""
        printed = self.run("hook", *flags, stdin=self.payload(event, session, **fields), env=env)
        [(name, text)] = json.loads(printed).items()
        assert name == "systemMessage"
        return text

    def payload(self, event, session, **fields):
        common = {"session_id": session, "transcript_path": str(self.home / f"{session}.jsonl")}
        common |= {"cwd": str(self.project), "permission_mode": "default"}
        return json.dumps(common | {"hook_event_name": event} | fields).encode()

    def start(self, session, source="startup", *flags, **more):
        return self.hook("SessionStart", session, *flags, source=source, **more)

    def prompt(self, session, text, *flags, **more):
        return self.hook("UserPromptSubmit", session, *flags, prompt=text, **more)

    def answer(self, session, text, *flags, **more):
        fields = {"last_assistant_message": text, "stop_hook_active": False}
        return self.hook("Stop", session, *flags, **fields, **more)

    def invoke(self, *args, env=None):
        """As `run`, but in this process, for a command that only prepares or looks."""
        only_own = dict.fromkeys(os.environ) | self.env | (env or {})
        with chdir(self.project):
            result = CliRunner().invoke(cli, list(map(str, args)), env=only_own)
        assert result.exit_code == 0, result.output
        return result.stdout

    def status(self, *flags, env=None):
        return json.loads(self.invoke("status", "--json", *flags, env=env))

    def settle(self):
        """Wait until the models are loaded and every message is stored."""
        place = Place.of(self.settings | {"socket_folder": self.env["MEMSVC_SOCKET_FOLDER"]})

        def is_settled():
            status = client.status(place) or {}
            assert "models" in status, self.status()
            return not (status["pending"] or "loading" in status["models"].values())

        eventually(is_settled, 120)

    def processes(self):
        """The resident processes that this user's commands have started."""
        found = []
        for process in psutil.process_iter(["cmdline"]):
            if "memsvc.assistant.resident" in (process.info["cmdline"] or ()):
                with suppress(psutil.Error):
                    found += [process] * (process.environ().get("HOME") == str(self.home))
        return found

    def files_with(self, text):
        folders = (self.home, Path(self.env["MEMSVC_SOCKET_FOLDER"]))
        files = (path for folder in folders for path in folder.rglob("*") if path.is_file())
        return [path for path in files if text.encode() in path.read_bytes()]


@contextmanager
def user_in(home, **settings):
    with tempfile.TemporaryDirectory() as sockets:  # pytest's folders are too long for a socket
        user = User(home, sockets, settings)
        try:
            yield user
        finally:
            for process in user.processes():
                with suppress(psutil.NoSuchProcess):
                    process.kill()
