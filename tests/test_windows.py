"""Real processes in which Python lacks what it lacks on Windows.

With `WINDOWS_PYTHON` set to a program that runs Windows's Python under Wine, they use that instead.
"""

import json
import os
import subprocess
import sys

import pytest

from memsvc.assistant.setup.launch import Launch
from memsvc.cli import COMMANDS
from tests.mcp.harness import over_stdio
from tests.support import serve

WITHOUT_POSIX = """
import functools, os, select, signal, socket, sys
import {}  # these go by the system's name, which stays

socket.socketpair = functools.partial(socket.socketpair, socket.AF_UNIX)  # Windows has its own
sys.modules.update(dict.fromkeys("fcntl grp pty pwd resource termios tty".split()))
for module, names in [
    (os, "chown fchmod fork getegid geteuid getgid getuid killpg nice posix_fallocate pread"),
    (os, "pwrite register_at_fork setsid"),
    (select, "epoll poll"),
    (signal, "SIGALRM SIGCHLD SIGHUP SIGKILL SIGPIPE SIGQUIT SIGUSR1 alarm pthread_sigmask"),
    (socket, "AF_UNIX SO_REUSEPORT"),
]:
    for name in names.split():
        vars(module).pop(name, None)
"""
MAIN = "from memsvc.cli import main; main()"
# Runs several command lines in one process, which saves the imports of each.
COMMAND_LINES = """
import json, sys
from click.testing import CliRunner
from memsvc.cli import cli

results = [CliRunner().invoke(cli, line) for line in json.loads(sys.argv[1])]
print(json.dumps([(result.exit_code, result.output) for result in results]))
"""


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    store, env = tmp_path_factory.mktemp("store"), {"MEMSVC_ENTAILMENT": "off"}
    with serve(store, "--http", "off", env=env) as server:
        yield server.grpc


@pytest.fixture
def home(tmp_path):
    """The variables of a user whose files are in the test's folder, but for the models."""
    cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    own = dict.fromkeys(
        ["HOME", "USERPROFILE", "XDG_STATE_HOME", "CLAUDE_CONFIG_DIR"], str(tmp_path)
    )
    return os.environ | own | {"XDG_CACHE_HOME": cache, "MEMSVC_ENTAILMENT": "off"}


def on_windows(code, imported="asyncio, platformdirs"):
    if real := os.environ.get("WINDOWS_PYTHON"):
        return [real, "-c", code]
    return [sys.executable, "-c", WITHOUT_POSIX.format(imported) + code]


def python(code, *arguments, env):
    command = [*on_windows(code), *arguments]
    return subprocess.run(command, env=env, stdout=subprocess.PIPE, text=True, check=True).stdout


def run(*lines, env):
    return json.loads(python(COMMAND_LINES, json.dumps(lines, default=str), env=env))


def test_the_command_line_has_its_help_and_reaches_a_server(address, home, tmp_path):
    (notes := tmp_path / "notes.md").write_text("- The van is blue\n")
    remote = [
        ["store", "Kiln 4 is gas-fired"],
        ["import", notes],
        ["export", tmp_path / "all.jsonl"],
        ["setup", "cursor"],
        ["setup", "cursor", "-n", "shop"],
        *([name] for name in ("list", "brief", "stats", "scan", "decay", "compact")),
        ["recall", "Which kiln is gas-fired?"],
    ]
    helps = [["--help"], *([name, "--help"] for name in COMMANDS)]
    results = run(*helps, *([*line, "--server", address] for line in remote), env=home)
    assert [output for status, output in results if status] == []
    assert "Kiln 4 is gas-fired" in results[-1][1]
    assert "The van is blue" in (tmp_path / "all.jsonl").read_text()
    assert "shop" in (tmp_path / ".cursor/mcp.json").read_text()


@pytest.mark.parametrize("flag", ["--server", "--store"])
def test_mcp_has_a_server_or_a_store_in_memory(address, home, flag):
    place = address if flag == "--server" else "memory://"
    command = on_windows(MAIN, imported="mcp.server.stdio, platformdirs")
    with over_stdio("mcp", flag, place, "--project", env=home, command=command) as tools:
        tools.store("The glaze is 灰釉")
        assert "The glaze is 灰釉" in tools.call("recall", query="What is the glaze?")


def test_python_has_the_remote_client_and_a_store_in_memory(address, home):
    code = """
import memsvc, sys
for memory in (memsvc.connect(sys.argv[1], namespace="python"), memsvc.open("memory://")):
    with memory:
        memory.store("The wheel is electric")
        print(next(memory.recall("Is the wheel electric?")).text)
"""
    assert python(code, address, env=home).splitlines() == ["The wheel is electric"] * 2


def test_the_rest_says_to_use_wsl(home, tmp_path):
    store = tmp_path / "store"
    refused = [
        ["store", "A note", "--store", store],
        ["store", "A note", "--store", f"sqlite:///{store}"],
        ["store", "A note", "--store", "redis://127.0.0.1:1"],
        ["serve", "--store", store, "--grpc", "127.0.0.1:0", "--http", "off"],
        ["setup", "cursor", "--store", store],
        ["setup", "claude-code", "--server", "127.0.0.1:1"],
        ["stop"],
    ]
    *results, (_, status), (_, doctor) = run(*refused, ["status"], ["doctor"], env=home)
    assert [(code, "run memsvc in WSL" in output) for code, output in results] == [(4, True)] * 7
    assert "run memsvc in WSL" in status
    assert "run memsvc in WSL" in doctor
    assert not any(path.exists() for path in (store, tmp_path / ".cursor"))


def test_a_hook_says_so_and_lets_the_prompt_through(home):
    event = {"hook_event_name": "UserPromptSubmit", "session_id": "s", "prompt": "Which kiln?"}
    hook = subprocess.run(
        [*on_windows(MAIN), "hook"],
        input=json.dumps(event),
        env=home,
        capture_output=True,
        text=True,
    )
    assert hook.returncode == 0
    assert "run memsvc in WSL" in json.loads(hook.stdout)["systemMessage"]
    assert "run memsvc in WSL" in hook.stderr


@pytest.mark.parametrize("program", [["memsvc.exe"], ["python.exe", "-P", "-m", "memsvc"]])
def test_setup_knows_its_own_entry_by_the_names_that_programs_have_there(program):
    command, *args = [*program, "mcp"]
    assert not Launch.parse({"command": command, "args": args}, "mcp").is_wrapped
