"""The life of the resident process, and hooks in trouble."""

import json
import os
import resource
import shutil
import socket
import stat
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import memsvc
from memsvc.assistant.paths import Place
from memsvc.assistant.resident import held
from memsvc.client import Client
from memsvc.errors import FailedPrecondition, InvalidArgument
from memsvc.setting_sources import sources_without_file
from testkit.hook_user import user_in
from testkit.waiting import eventually
from tests.support import texts

SHOP = {"namespace": "shop", "entailment": "off"}


@pytest.fixture
def user(tmp_path, embedder):
    with user_in(tmp_path, **SHOP) as user:
        yield user


@pytest.fixture
def stored(make_engine):
    """The texts in the user's store."""

    def read():
        with make_engine(entailment="off") as engine:
            return sorted(texts(Client.over(engine, "shop").list()))

    return read


def test_hooks_at_once_get_one_process_which_stores_everything_before_it_idles_out(user, stored):
    user.configure(idle_exit_seconds=0.01)
    said = ["Kiln 4 is gas-fired", "The glaze is mixed on Mondays", "Clay comes from Devon"]
    with ThreadPoolExecutor() as pool:
        list(pool.map(user.answer, "abc", said))
    eventually(lambda: not user.processes(), 120)
    status = user.status()
    assert (status["running"], status["pending"], status["last_problem"]) == (False, 0, None)
    assert Path(status["log"]).read_text().count('"started"') == 1
    assert stored() == sorted(said)
    assert user.run("stop") == "No resident process is running.\n"


def test_a_download_holds_up_nothing_and_what_is_said_meanwhile_is_kept(user, make_engine, stored):
    with make_engine(entailment="off") as engine:
        Client.over(engine, "shop").store("Kiln 4 is gas-fired")
    with socket.create_server(("127.0.0.1", 0)) as hub:  # it never answers
        env = {"HF_HUB_CACHE": str(user.home / "hub"), "HF_HUB_OFFLINE": "0", "no_proxy": "*"}
        env["HF_ENDPOINT"] = f"http://127.0.0.1:{hub.getsockname()[1]}"
        assert "Kiln 4" in user.start("one", env=env)
        assert user.prompt("two", "Kiln 4 logs to redis://kiln:x7Qp2mVt9z@db.example") == ""
        status = user.status()
        assert status["models"]["embedder"].startswith(("downloading", "unavailable"))
        assert status["pending"] == 1
        assert stat.S_IMODE(os.stat(status["socket"]).st_mode) == 0o600
        assert "1 message will be stored at its next start" in user.run("stop")
    assert not user.processes()
    assert user.files_with("Kiln 4 logs to")
    assert not user.files_with("x7Qp2mVt9z")

    user.start("three")
    assert "Compacted" in user.run("compact")  # it stops the process, which first stores the rest
    assert not user.processes()
    assert stored()[1].startswith("Kiln 4 logs to redis://kiln:[redacted")


def test_a_store_that_is_mended_or_deleted_loses_no_later_message(user, stored):
    user.store.write_text("not a directory")
    assert str(user.store) in user.warning("UserPromptSubmit", "one", prompt="Kiln 4 is gas-fired")
    eventually(lambda: str(user.store) in (user.status()["problem"] or ""))
    user.store.unlink()
    user.settle()
    assert user.status()["problem"] is None
    assert stored() == ["Kiln 4 is gas-fired"]

    shutil.rmtree(user.store)
    user.answer("one", "Clay comes from Devon")
    user.run("stop")
    assert stored() == ["Clay comes from Devon"]


def test_a_mistake_in_the_settings_file_is_shown_and_loses_no_message(user, stored):
    config, rule = user.home / "config.toml", "In all my projects, never deploy on Fridays."
    config.write_text("typo = 1")
    assert "unknown setting typo" in user.warning("UserPromptSubmit", "one", prompt=rule)
    config.write_text("store = ")
    assert "messages are kept" in user.warning("SessionStart", "two", source="startup")
    user.answer("one", "Kiln 4 logs to redis://kiln:x7Qp2mVt9z@db.example")
    assert not user.files_with("x7Qp2mVt9z")
    user.answer("one", "Clay comes from Devon", "--store", user.home / "other")

    user.configure()
    user.answer("one", "Kiln 5 takes x7Qp2mVt9z too")
    user.run("stop")
    assert [text[:11] for text in stored()] == ["Kiln 4 logs", "Kiln 5 take"]
    assert not user.files_with("x7Qp2mVt9z")
    assert rule in user.invoke("list", "-n", "personal")


@pytest.mark.models
def test_a_kept_message_with_a_secret_is_dropped_if_secrets_are_refused(user, stored):
    user.answer("one", "The wifi password is Zk29!pqLm7")
    user.run("stop")
    (user.home / "config.toml").write_text("typo = 1")
    user.answer("one", "I will connect with Zk29!pqLm7")
    assert not user.files_with("Zk29!pqLm7")
    user.configure(secrets="refuse")
    user.answer("one", "Clay comes from Devon")
    user.run("stop")
    assert [text[:8] for text in stored()] == ["Clay com", "The wifi"]


def test_kept_messages_do_not_reach_another_store_with_the_same_relative_path(user, monkeypatch):
    def folder(project):
        project.mkdir(exist_ok=True)
        monkeypatch.chdir(project)
        return held.folder_for(sources_without_file(store="memory-dir"))

    assert folder(user.project) == folder(user.project) != folder(user.home / "other")


def test_a_wrong_flag_or_variable_is_shown_too(user):
    assert "--stor" in user.warning("SessionStart", "one", "--stor", "x", source="startup")
    shown = user.warning("UserPromptSubmit", "one", prompt="quokka", env={"MEMSVC_STOR": "x"})
    assert ("MEMSVC_STOR" in shown, "kept" in shown) == (True, False)
    assert not user.files_with("quokka")


def test_stop_works_while_the_settings_file_is_broken(user):
    user.start("one")
    (user.home / "config.toml").write_text("store = ")
    # The store was named in the file alone, so "none is running" would be untrue.
    with pytest.raises(AssertionError, match=r"cannot read the settings file .* give the --store"):
        user.run("stop")
    assert user.processes()
    assert user.run("stop", "--store", user.store) == "Stopped.\n"
    eventually(lambda: not user.processes())


def test_an_upgrade_or_an_edit_of_the_settings_replaces_it_but_a_difference_does_not(user):
    def pid_after(env=None):
        user.answer("one", "", env=env)
        return user.status()["pid"]

    first = pid_after()
    assert pid_after({"MEMSVC_CACHE_MB": "1"}) == first
    assert user.status()["overridden_settings"] == ["cache_mb"]
    user.configure(cache_mb=2)
    second = pid_after()

    shutil.copytree(Path(memsvc.__file__).parent, user.home / "upgrade" / "memsvc")
    third = pid_after({"PYTHONPATH": str(user.home / "upgrade")})
    assert first != second != third
    assert pid_after() == third  # the older installation does not take it back
    eventually(lambda: [each.pid for each in user.processes()] == [third], 120)


def test_a_server_in_place_of_a_store(user, start):
    server = start()
    env = {"MEMSVC_SERVER": server.grpc, "MEMSVC_API_KEY": server.key("write", "shop")}
    user.answer("one", "Kiln 4 is gas-fired", env=env)
    eventually(lambda: texts(server.client("embedded", "shop").list()) == ["Kiln 4 is gas-fired"])
    assert "gas-fired" in user.prompt("two", "How is kiln 4 fired?", env=env)
    assert user.status(env=env)["models"]["embedder"] == "on the server"
    [process] = user.processes()
    assert env["MEMSVC_API_KEY"] not in " ".join(process.cmdline())
    assert not user.store.exists()


@pytest.mark.parametrize(
    ("args", "stdin", "env", "cause"),
    [
        (["hook", "--stor", "x"], b"", {}, "--stor"),
        (["--store", "x", "hook"], b"", {}, "--store"),
        (["hook", "redis://:quokka@localhost"], b"", {}, "no arguments"),
        (["hook"], b'{"prompt": "quokka', {}, "not the JSON of a hook"),
        (["hook"], b"[" * 100_000, {}, "not the JSON of a hook"),
        (["hook"], b'{"hook_event_name": "Stop", "cwd": 4}', {}, "cwd must be a string"),
        (["hook"], b" " * (17 << 20), {}, "over the limit"),
        (["hook"], b'{"hook_event_name": "Stop"}', {"MEMSVC_CACHE_MB": "x"}, "MEMSVC_CACHE_MB"),
        (["hook", "--config", "none.toml"], b'{"hook_event_name": "Stop"}', {}, "none.toml"),
    ],
    ids=range(9),
)
def test_a_fault_is_silent_and_status_has_its_cause(user, args, stdin, env, cause):
    assert user.run(*args, stdin=stdin, env=env) == ""
    assert cause in user.status()["last_problem"]["cause"]
    assert not user.files_with("quokka")
    assert not user.processes()


def test_a_full_disk(user):
    def fill_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))

    payload = user.payload("UserPromptSubmit", "one", prompt="Kiln 4 is gas-fired")
    assert "is full" in user.run("hook", stdin=payload, preexec_fn=fill_disk)
    eventually(lambda: "is full" in (user.status()["problem"] or ""))
    assert user.status()["pending"] == 1
    broken = {"MEMSVC_STORE": str(user.home / "other")}
    printed = user.run("status", "--json", env=broken, preexec_fn=fill_disk)
    assert "cannot write to" in json.loads(printed)["problem"]


def test_status_tells_of_bad_settings(user):
    status = user.status(env={"MEMSVC_CACHE": "1"})
    assert status["running"] is False
    assert "MEMSVC_CACHE" in status["problem"]


def test_the_sockets_folder_must_be_private_and_its_path_short(tmp_path_factory, monkeypatch):
    monkeypatch.setattr("memsvc.assistant.paths.LONGEST_SOCKET_PATH", 300)
    folder = tmp_path_factory.mktemp("s")

    def secure(name):
        Place.of({"store": "memory://", "socket_folder": folder / name}).secure()

    secure("new")
    assert stat.S_IMODE((folder / "new").stat().st_mode) == 0o700
    (folder / "link").symlink_to("new")
    (folder / "open").mkdir()
    (folder / "open").chmod(0o755)
    for name in ("link", "open"):
        with pytest.raises(FailedPrecondition, match="only you"):
            secure(name)
    with pytest.raises(InvalidArgument, match="too long"):
        secure("long/" * 60)


def test_a_store_has_one_short_socket_however_it_is_named(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "link").symlink_to("store")
    assert len({Place.of({"store": s}) for s in ("store", "link/", tmp_path / "store")}) == 1
    assert Place.of({"store": "sqlite:///a"}) == Place.of({"store": f"sqlite:///{tmp_path}/a"})
    assert Place.of({"store": "a"}) != Place.of({"store": "b"})
    assert len(str(Place.of({"store": "deep/" * 100}).socket)) < 50
    keys = [Place.of({"server": "db.example:1", "api_key": key}) for key in "ab"]
    assert keys[0].socket != keys[1].socket
