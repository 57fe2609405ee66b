"""Commands on a store whose resident process runs."""

import json
import os
import signal
import subprocess
import sys
import uuid

import pytest
from click.testing import CliRunner

from memsvc.assistant.resident import client, commands
from memsvc.cli import cli, options
from memsvc.client import Client
from testkit.hook_user import MEMSVC, user_in


@pytest.fixture(scope="module")
def user(tmp_path_factory, embedder):
    with user_in(tmp_path_factory.mktemp("home"), entailment="off") as user:
        user.start("one")
        user.settle()
        yield user


class Shell:
    """Runs commands in this process, and counts those that open the store themselves."""

    def __init__(self, make_engine):
        self._make_engine, self.opened = make_engine, 0

    def open(self, settings):
        self.opened += 1
        engine = self._make_engine(**settings.model_dump(exclude_unset=True))
        client = Client.over(engine, settings.namespace)
        client.close = engine.close
        return client

    def __call__(self, *args, **env):
        result = CliRunner().invoke(cli, args, env=env, catch_exceptions=False)
        return result.exit_code, result.stdout, result.stderr

    def lines(self, *args, **env):
        status, printed, errors = self(*args, "--json", **env)
        assert status == 0, errors
        return [json.loads(line) for line in printed.splitlines()]


@pytest.fixture
def shell(user, make_engine, monkeypatch):
    for name in ("MEMSVC_CONFIG", "MEMSVC_SOCKET_FOLDER", "XDG_STATE_HOME", "CLAUDE_PROJECT_DIR"):
        monkeypatch.setenv(name, user.env[name])
    monkeypatch.setenv("MEMSVC_NAMESPACE", uuid.uuid4().hex)
    monkeypatch.chdir(user.project)
    # A busy machine may keep the process from answering at once.
    monkeypatch.setattr(client, "PULSE_SECONDS", 60)
    shell = Shell(make_engine)
    monkeypatch.setattr(options, "open_client", shell.open)
    return shell


def test_it_prints_what_the_store_itself_would(shell, tmp_path):
    [reply] = shell.lines("store", "Kiln 4 logs to redis://kiln:x7Qp2mVt9z@db.example", "--pin")
    kiln = reply["results"][0]["id"]
    reads = [("recall", "Where does the kiln log to?"), ("brief",), ("list",), ("get", kiln)]
    printed = [shell(*each) for each in reads]
    assert shell.opened == 0
    assert all("redis://kiln:[redacted" in stdout for _, stdout, _ in printed)
    alone = {"MEMSVC_SOCKET_FOLDER": str(tmp_path)}
    assert [shell(*each, **alone) for each in reversed(reads)] == printed[::-1]
    for wrong in (
        ("get", "0" * 16),
        ("recall", "kiln", "--max-tokens", "-1"),
        ("list", "-n", "x" * 999),
    ):
        assert shell(*wrong)[0] != 0
        assert shell(*wrong) == shell(*wrong, **alone)
    assert "unknown setting MEMSVC_CACHE" in shell("list", MEMSVC_CACHE="1")[2]


def test_a_watch_keeps_no_call_open_in_the_process(shell):
    shell("store", "Clay comes from Devon")
    [event] = shell.lines("watch", "--start-revision", "1", "--limit", "1")
    assert (event["memory"]["text"], shell.opened) == ("Clay comes from Devon", 1)


def test_a_project_has_the_namespace_of_its_hooks(shell, user):
    shell("store", "Clay comes from Devon", "--project", MEMSVC_NAMESPACE="")
    assert shell.opened == 0
    assert "Devon" in shell("list", "-n", user.status()["namespace"])[1]


def test_other_settings_hold_and_leave_the_process_running(shell, user):
    pid = user.status()["pid"]
    secret = "Kiln 4 logs to redis://kiln:x7Qp2mVt9z@db.example"
    assert shell("store", secret, MEMSVC_SECRETS="refuse")[0] == 2
    assert shell("store", secret, MEMSVC_SECRETS="warn")[0] == 0
    assert secret in shell("list")[1]
    assert shell.opened == 2
    # The default, but said explicitly, so it becomes the store's policy.
    shell("list", MEMSVC_HISTORY_DAYS="365")
    shell("list", MEMSVC_HISTORY_DAYS="365")
    assert shell.opened == 3
    assert (user.status()["pid"], user.status()["overridden_settings"]) == (pid, [])


@pytest.mark.parametrize("installed", [0.0, 1e12])
def test_another_installation_opens_the_store_itself(shell, monkeypatch, installed):
    monkeypatch.setattr(client, "_installed", lambda: installed)
    assert shell("store", "Clay comes from Devon")[0] == 0
    assert shell.opened == 1


def test_a_write_whose_answer_is_lost_is_done_once(shell, monkeypatch):
    def losing(sources, request):
        answer = client.ask_if_running(sources, request)
        return None if request.get("rpc") == "Store" else answer

    monkeypatch.setattr(commands, "ask_if_running", losing)
    [reply] = shell.lines("store", "Clay comes from Devon", "--keep-separate")
    assert shell.opened == 1
    assert [each["id"] for each in shell.lines("list")] == [reply["results"][0]["id"]]


def test_a_process_that_hangs_is_left_and_does_not_repeat_the_write(shell, user, monkeypatch):
    [process] = user.processes()

    def hanging(sources, request):
        if "rpc" not in request:
            return client.ask_if_running(sources, request)
        with monkeypatch.context() as patch:
            patch.setattr(client, "PULSE_SECONDS", 0.1)
            process.send_signal(signal.SIGSTOP)
            try:
                return client.ask_if_running(sources, request)
            finally:
                process.send_signal(signal.SIGCONT)

    with monkeypatch.context() as patch:
        patch.setattr(commands, "ask_if_running", hanging)
        assert shell("store", "Clay comes from Devon", "--keep-separate")[0] == 0
    assert shell.opened == 1
    assert len(shell.lines("list")) == 1


def imported(user, *args, stdin=b""):
    command = [sys.executable, "-X", "importtime", *MEMSVC[1:], *args]
    done = subprocess.run(command, input=stdin, env=user.env, capture_output=True, check=True)
    return {line.split("|")[-1].strip() for line in done.stderr.decode().splitlines()}


def test_a_recall_imports_no_large_library(user, start):
    large = {"pydantic", "numpy", "grpc", "regex", "chardet"}
    assert imported(user, "recall", "kiln") & large == set()
    remote = "--server", start().grpc, "--config", os.devnull
    assert imported(user, "recall", "kiln", *remote) & large == {"grpc"}


def test_a_warm_hook_imports_no_large_library(user):
    modules = imported(user, "hook", stdin=user.payload("Stop", "one"))
    assert "memsvc.assistant.resident.client" in modules
    assert not modules & {"pydantic", "google.protobuf", "numpy", "grpc", "subprocess", "regex"}
    assert user.status()["last_problem"] is None
