import json
import os
import shutil
import subprocess

import platformdirs
import pytest
from huggingface_hub import constants

from memsvc.assistant.setup.clients import clients
from memsvc.assistant.setup.launch import Launch
from memsvc.client import Client
from memsvc.config import Settings
from memsvc.errors import NotFound
from memsvc.models import download
from memsvc.storage import open_storage
from testkit import datasets
from testkit.waiting import eventually
from tests.backends import only
from tests.mcp.harness import over_stdio
from tests.support import FakeEmbedder


@pytest.fixture(scope="module")
def model():
    return download.model_folder(Settings().embedder)


@pytest.fixture(scope="module")
def rules(tmp_path_factory):
    """A copy of the secret detector's cache, which takes seconds to make anew."""
    default = platformdirs.user_cache_path("kingfisher") / "rule-cache"
    copy = tmp_path_factory.mktemp("rules")
    if os.path.isdir(cache := os.environ.get("KF_RULE_CACHE_DIR", default)):
        shutil.copytree(cache, copy, dirs_exist_ok=True)
    return str(copy)


@pytest.fixture
def ready(model, home, sockets):
    """A home whose settings name a model that is there."""
    config = f'embedder = "{model}"\nentailment = "off"\nsocket_folder = "{sockets}"\n'
    home.write(home.desktop.parents[1] / "memsvc/config.toml", config)
    return home


def faults(home, *flags, count=1, **env):
    """Also checks that the home stays as it is."""
    before = home.contents()
    result = home.run("doctor", "--json", *flags, status=int(count > 0), **env)
    assert home.contents() == before
    findings = map(json.loads, result.stdout.splitlines())
    found = [
        f"{each['subject']}: {each['message']}" for each in findings if each["level"] == "FAULT"
    ]
    assert len(found) == count, found
    return "\n".join(found)


def test_a_namespace_that_needs_the_multilingual_model_is_named(ready, make_engine, start):
    server = start()
    with make_engine(store=str(ready.store), entailment="off") as engine:
        for client in (Client.over(engine), server.client("embedded")):
            client.store(datasets.languages("fit")["pl"].texts, namespace="dom")
            client.store("The kiln is gas-fired", namespace="shop")
    for flags in ([], ["--server", server.grpc]):
        said = ready.run("doctor", *flags, MEMSVC_ALSO_READ="dom,shop").stdout
        [note] = [line for line in said.splitlines() if "multilingual" in line]
        assert note.startswith("note  embedder: in the namespace dom,")


def test_a_sound_set_up_has_no_fault(ready, make_engine):
    for client in clients():
        ready.setup(client)
    faults(ready, count=0)
    with make_engine(store=str(ready.store), entailment="off") as engine:
        Client.over(engine).store("The kiln is gas-fired")
    faults(ready, count=0)
    said = ready.run("doctor").stdout
    assert f"ok    claude-code: hooks in {ready.settings}" in said
    assert f"ok    codex: MCP entry in {ready.codex}" in said
    for client in ("codex", "cursor", "gemini"):
        assert f"ok    {client}: hooks in" in said
    assert "not checked" not in said
    assert "do not share" not in said
    assert said.count("opens for writing") == 1


def test_models_that_are_not_fetched(home, sockets, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(home.path / "hub"))  # read on import
    found = faults(home, count=2, MEMSVC_SOCKET_FOLDER=sockets)
    assert Settings().embedder in found
    assert Settings().entailment in found
    assert "memsvc setup" in found


def test_bad_settings_do_not_hide_other_faults(ready):
    ready.write(ready.cursor, '{\n"mcpServers": {\n')
    found = faults(ready, count=2, MEMSVC_STROE="a")
    assert "did you mean store?" in found
    assert f"cursor: {ready.cursor}, line 3" in found


def test_settings_that_would_fail_only_in_use(ready):
    assert "shorten it" in faults(ready, "--namespace", "a" * 300)
    ready.write(ready.project / "our_facts.py", "raise SystemExit")
    assert "no module our_facts" in faults(ready, MEMSVC_EXTRACTOR="our_facts:extract")
    faults(ready, count=0, MEMSVC_EXTRACTOR="our_facts:extract", PYTHONPATH=str(ready.project))


def test_stores_that_cannot_be_used(ready, make_engine):
    ready.write(file := ready.project / "file", "text")
    assert "is a file or lies below one" in faults(ready, "--store", file / "store")
    assert "unknown scheme" in faults(ready, "--store", "mysql://ada:quokka@localhost")
    with make_engine(store=str(ready.store), embedder=FakeEmbedder()) as engine:
        Client.over(engine).store("The kiln is gas-fired")
    assert "memsvc reindex" in faults(ready)
    ready.write(ready.project / "empty.db", "")
    faults(ready, "--store", "sqlite:///empty.db", count=0)


@pytest.mark.skipif(os.getuid() == 0, reason="root may write everywhere")
def test_a_store_and_a_file_that_cannot_be_written(ready):
    (folder := ready.project / "locked").mkdir(0o500)
    assert "permissions" in faults(ready, "--store", folder / "store")
    ready.write(ready.settings, "{}")
    ready.settings.chmod(0o400)
    assert "read-only" in ready.setup("claude-code", status=4)
    assert not ready.code.exists()


@only("lmdb", "sqlite", "postgres")
def test_a_store_is_not_made_by_looking_at_it(store_url):
    settings = Settings(store=store_url)
    for _ in range(2):
        with pytest.raises(NotFound):
            open_storage(settings, create=False)
    open_storage(settings).close()
    open_storage(settings, create=False).close()


def test_a_command_that_is_gone_is_mended_by_setup(ready):
    ready.write(
        ready.cursor, {"mcpServers": {"memsvc": {"command": "/gone/memsvc", "args": ["mcp"]}}}
    )
    assert "/gone/memsvc, which is gone; run `memsvc setup cursor`" in faults(ready)
    ready.setup("cursor")
    faults(ready, count=0)


def test_a_placeholder(ready):
    ready.setup("claude-desktop", HTTPS_PROXY="http://ada:quokka@localhost:1")
    assert "REPLACE_ME in HTTPS_PROXY" in faults(ready)


def test_a_client_is_checked_with_its_own_variables_and_not_the_shells(ready):
    ready.setup("cursor", MEMSVC_ENTAILMENT="us/unfetched")
    assert f"as {ready.cursor} starts it, the model us/unfetched" in faults(ready)
    ready.setup("cursor", "--undo")
    ready.setup("cursor")
    assert faults(ready, MEMSVC_IVF_FROM="1").startswith("settings:")


def test_hooks_and_an_entry_on_different_stores(ready):
    ready.setup("claude-code", "--store", "one")
    entry = ready.entry(ready.code)
    entry["args"][-1] += "/../two"
    ready.write(ready.project / ".mcp.json", {"mcpServers": {"memsvc": entry}})
    found = faults(ready)
    assert f"use {ready.project}/one, but" in found
    assert f".mcp.json uses {ready.project}/two" in found


def test_the_plugin_needs_the_command_on_path_and_no_second_hooks(ready):
    ready.setup("claude-code")
    folder = os.path.dirname(ready.entry(ready.code)["command"])
    plugin = {"enabledPlugins": {"memsvc@memsvc": True}}
    ready.write(ready.settings, json.loads(ready.settings.read_bytes()) | plugin)
    assert "twice" in faults(ready, PATH=folder)
    ready.setup("claude-code")
    faults(ready, count=0, PATH=folder)
    assert "not on PATH" in faults(ready, PATH=str(ready.project))


@pytest.mark.parametrize("client", ["codex", "cursor", "gemini"])
def test_each_assistants_hooks_are_checked(ready, client):
    ready.setup(client)
    program = Launch.of_shell({}, Settings()).program[0]
    file = clients()[client].hook_files[0]
    before, _, after = file.read_text().rpartition(program)
    file.write_text(f"{before}/gone/memsvc{after}")
    assert f"{file} runs /gone/memsvc, which is gone; run `memsvc setup {client}`" in faults(ready)
    ready.setup(client)
    faults(ready, count=0)


def test_the_narrowest_setting_decides_whether_hooks_are_off(ready):
    ready.setup("claude-code")
    ready.write(ready.settings, json.loads(ready.settings.read_bytes()) | {"disableAllHooks": True})
    assert f"{ready.settings} turns all hooks off" in faults(ready)
    ready.write(ready.project / ".claude/settings.json", {"disableAllHooks": False})
    faults(ready, count=0)
    ready.write(local := ready.project / ".claude/settings.local.json", {"disableAllHooks": True})
    assert f"{local} turns all hooks off" in faults(ready)
    local.unlink()
    ready.write(ready.gemini, {"hooksConfig": {"enabled": False}})
    ready.setup("gemini")
    assert "remove hooksConfig.enabled" in faults(ready)


@pytest.mark.parametrize(
    ("table", "key"), [("features", "hooks"), ("mcp_servers.memsvc", "enabled")]
)
def test_hooks_or_an_entry_that_codex_has_turned_off(ready, table, key):
    ready.setup("codex")
    (folder := ready.project / ".codex").mkdir()
    (folder / "config.toml").write_text(f"[{table}]\n{key} = false\n")
    assert f"remove {table}.{key}" in faults(ready)


def test_notes_on_missing_hooks_on_args_and_on_stores_that_differ(ready):
    handler = {"type": "command", "command": Launch.of_shell({}, Settings()).program[0]}
    ready.write(ready.settings, {"hooks": {"Stop": [{"hooks": [handler | {"args": ["hook"]}]}]}})
    ready.setup("codex", "--store", "other")
    said = ready.run("doctor").stdout
    assert "no hook on SessionStart, UserPromptSubmit, PostCompact, SubagentStart" in said
    assert "has `args`" in said
    assert f"claude-code uses {ready.store}, codex uses {ready.project}/other" in said


def test_a_socket_folder_that_others_can_open(ready, sockets):
    os.chmod(sockets, 0o755)
    assert "only you can open" in faults(ready)
    faults(ready, count=0, MEMSVC_SOCKET_FOLDER=f"{sockets}/new")
    assert not os.listdir(sockets)


def test_the_written_hooks_and_entry_share_a_resident_process(rules, ready):
    ready.setup("claude-code", KF_RULE_CACHE_DIR=rules)
    said = {"hook_event_name": "UserPromptSubmit", "prompt": "We fire the kiln at 1180 degrees."}
    [line], entry = ready.hooks()["UserPromptSubmit"], ready.entry(ready.code)
    try:
        subprocess.run(line, shell=True, input=json.dumps(said), text=True, check=True)
        with over_stdio(command=[entry["command"], *entry["args"]], env=entry["env"]) as tools:
            eventually(lambda: "1180" in tools.call("recall", query="How hot is the kiln?"))
        assert "ok    resident process: pid" in ready.run("doctor").stdout
    finally:
        ready.run("stop")
