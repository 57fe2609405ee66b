"""A real `memsvc mcp`."""

import json
import os
import re
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import psutil
import pytest
import trustme
from click.testing import CliRunner

import memsvc
from memsvc.cli import cli
from memsvc.client import Client
from tests.server.harness import eventually
from tests.server.mcp.harness import COMMAND, TOOLS, over_stdio

QUICK = ("--entailment", "off")

# Two imports and the model's load write to stdout in both ways, then wait for a file to appear.
NOISY_AND_SLOW = """
import os, pathlib, sys, time

def hook(event, args):
    if event in ("import", "open"):
        name = os.path.basename(str(args[0]))
        if name in ("anyio", "memsvc.engine", "tokenizer.json"):
            print("noise from Python")
            os.write(1, b"noise from C\\n")
            pathlib.Path(__file__).with_name(name + ".reached").touch()
            while not pathlib.Path(__file__).with_name(name + ".go").exists():
                time.sleep(0.01)

sys.addaudithook(hook)
"""


def hooked(folder, *let_through):
    (folder / "sitecustomize.py").write_text(NOISY_AND_SLOW)
    for name in let_through:
        (folder / f"{name}.go").touch()
    return {"PYTHONPATH": str(folder)}


@contextmanager
def bare_process(*flags, env=None):
    """Without the SDK, which would pass over a line that is not JSON-RPC."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([*COMMAND, *flags], env=os.environ | (env or {}), **pipes) as process:

        def ask(method, **params):
            request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
            print(json.dumps(request), file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())["result"]

        try:
            me = {"name": "test", "version": "1"}
            ask("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=me)
            ready = {"jsonrpc": "2.0", "method": "notifications/initialized"}
            print(json.dumps(ready), file=process.stdin, flush=True)
            yield process, ask
        finally:
            process.kill()


def test_strings_lists_and_a_conflict_from_start_to_end(tmp_path, entailment):
    env = {"MEMSVC_ENTAILMENT_WAIT_SECONDS": "100"}
    with over_stdio("--store", tmp_path, "--namespace", "shop", env=env) as tools:
        id_ = tools.store("[1,2]", tags='["pottery","glaze"]')
        with memsvc.open(tmp_path, namespace="shop") as memory:
            assert (memory.get(id_).text, memory.get(id_).tags) == ("[1,2]", ["pottery", "glaze"])

        old = tools.store("Ondine eats shellfish")
        answer = tools.call("store", text="Ondine does not eat shellfish")
        new = re.match(rf"1\. stored id=(\w+) conflicts_with={old}", answer)[1]
        assert "] Ondine eats shellfish" in answer
        assert "memory_update" in answer
        first, second, advice = tools.call("recall", query="Ondine shellfish").splitlines()
        assert re.match(rf"\[{new} \S+ conflicts_with={old}]", first)
        assert re.match(rf"\[{old} \S+ conflicts_with={new}]", second)
        assert "supersedes" in advice
        assert f"only in history: {old}" in tools.call("update", id=new, supersedes=old)
        settled = tools.call("recall", query="Ondine shellfish")
        assert re.fullmatch(rf"\[{new} \S+] Ondine does not eat shellfish", settled)


def test_three_processes_share_a_directory_and_one_is_killed(tmp_path):
    def write(number):
        ids = [sessions[number].store(f"Shelf {number * 100 + n} is full") for n in range(40)]
        return ids, sessions[number].store("The workshop opens at nine")

    with ExitStack() as stack, ThreadPoolExecutor(3) as pool:
        starting = [over_stdio("--store", tmp_path, *QUICK) for _ in range(3)]
        sessions = list(pool.map(stack.enter_context, starting[:2]))
        sessions.append(stack.enter_context(starting[2]))
        written = list(pool.map(write, range(3)))
        assert len({common for _, common in written}) == 1
        mine = [each for each in psutil.Process().children() if str(tmp_path) in each.cmdline()]
        max(mine, key=psutil.Process.create_time).kill()

        one, two, _ = sessions
        assert one.total() == two.total() == 121
        theirs = written[2][0][7]
        assert theirs in two.call("recall", query="shelf 207")
        one.call("forget", ids=[theirs])
        assert theirs not in two.call("recall", query="shelf 207")
        assert two.store("The van is blue") in one.call("recall", query="blue van")


def test_the_handshake_waits_for_neither_the_engine_nor_the_model(tmp_path):
    with over_stdio("--store", tmp_path / "store", *QUICK, env=hooked(tmp_path, "anyio")) as tools:
        eventually((tmp_path / "memsvc.engine.reached").exists)
        assert list(tools.tools()) == TOOLS
        hooked(tmp_path, "memsvc.engine")
        eventually((tmp_path / "tokenizer.json.reached").exists, 120)  # with no call asking for it
        assert tools.total() == 0
        hooked(tmp_path, "tokenizer.json")
        assert tools.store("Kiln 4 is gas-fired") in tools.call("recall", query="kiln 4")


def test_stdout_is_only_json_rpc_and_a_loading_model_does_not_delay_the_end(tmp_path, capfd):
    env = hooked(tmp_path, "anyio", "memsvc.engine")  # the model never loads
    with bare_process("--store", tmp_path / "store", env=env) as (process, ask):
        eventually((tmp_path / "tokenizer.json.reached").exists, 120)
        assert not ask("tools/call", name="memory_stats")["isError"]
        process.stdin.close()
        assert process.stdout.read() == ""
        assert process.wait(60) == 0
    noise = capfd.readouterr().err
    assert noise.count("noise from Python") >= 3
    assert noise.count("noise from C") >= 3


@pytest.mark.parametrize("ending", ["stdin", "SIGTERM"])
def test_a_recall_just_before_the_end_counts_as_use(make_engine, tmp_path, ending):
    memory = Client.over(make_engine(entailment="off"))
    id_ = memory.store("Kiln 4 is gas-fired").results[0].id
    before = memory.get(id_).last_referenced.ToMicroseconds()
    with bare_process("--store", tmp_path / "store", *QUICK) as (process, ask):
        ask("tools/call", name="memory_recall", arguments={"query": "Kiln 4 is gas-fired"})
        process.stdin.close() if ending == "stdin" else process.send_signal(signal.SIGTERM)
        assert process.wait(60) == 0
    assert memory.get(id_).last_referenced.ToMicroseconds() > before


def test_a_store_that_cannot_be_opened_is_a_tool_error_until_it_is_mended(
    make_engine, clock, tmp_path
):
    Client.over(engine := make_engine(entailment="off", clock=clock)).store("Kiln 4 is gas-fired")
    engine.close()
    (path := tmp_path / "mended").write_text("not a directory")
    with over_stdio("--store", path, *QUICK) as tools:
        refusal = tools.refusal("stats")
        assert "the memory store cannot be opened" in refusal
        assert str(path) in refusal
        path.unlink()
        (tmp_path / "store").rename(path)
        assert tools.total() == 1
        # The memory was written long ago by the test's clock, so the background pass fades it.
        eventually(lambda: "full" not in tools.call("stats"))
        assert " faded] " in tools.call("recall", query="kiln 4")


def test_a_running_service_with_a_key_and_tls(start, tmp_path):
    authority, pem, roots = trustme.CA(), tmp_path / "server.pem", tmp_path / "roots.pem"
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem)
    authority.cert_pem.write_to_path(roots)
    server = start(tls_cert=str(pem), tls_key=str(pem))
    server.client("embedded", "me").store("I fire kiln 2 on Sundays")
    env = {"MEMSVC_API_KEY": server.key("write", "shop", "me")}
    flags = ["--server", server.grpc, "--tls-ca", roots, "--namespace", "shop", "--also-read", "me"]
    with over_stdio(*flags, env=env) as tools:
        tools.store("Kiln 4 is gas-fired")
        assert "namespace=me] I fire kiln 2" in tools.call("recall", query="When do I fire kilns?")
    assert server.client("embedded", "shop").stats().total_memories == 1


def printed(*flags, env=None):
    result = CliRunner().invoke(cli, ["mcp", "--print-config", *flags], env=env)
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)["mcpServers"]["memsvc"]


def test_the_printed_entry_works_from_another_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    flags = ["--store", "here", "-n", "shop", "--also-read", "me", "--allow-bulk-forget", *QUICK]
    entry = printed(*flags)
    assert os.path.isabs(entry["command"])
    monkeypatch.chdir("/")
    with over_stdio(command=[entry["command"], *entry["args"]]) as tools:
        assert "tags" in tools.tools()["memory_forget"].input_schema["properties"]
        assert {"namespace: shop", "recall also reads: me"} < {*tools.call("stats").splitlines()}
    assert (tmp_path / "here").is_dir()


def test_the_printed_entry_has_absolute_paths(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert f"sqlite:///{tmp_path}/a.db" in printed("--store", "sqlite:///a.db")["args"]
    assert f"{tmp_path}/ca.pem" in printed("--server", "localhost:1", "--tls-ca", "ca.pem")["args"]
    assert printed(env={"MEMSVC_STORE": "a"})["env"]["MEMSVC_STORE"] == f"{tmp_path}/a"
    assert printed()["args"][-2:] == ["--store", f"{os.environ['XDG_DATA_HOME']}/memsvc"]


@pytest.mark.parametrize(
    ("flags", "env"),
    [
        (["--server", "localhost:1", "--api-key", "quokka"], {}),
        (["--server", "localhost:1"], {"MEMSVC_API_KEY": "quokka"}),
        (["--store", "postgresql://ada:a@quokka@localhost/db"], {}),
        (["--store", "postgresql://localhost:5432/db?user=ada&password=quokka"], {}),
        ([], {"MEMSVC_STORE": "redis://:quokka@localhost"}),
    ],
)
def test_the_printed_entry_has_no_secret(flags, env):
    text = json.dumps(printed(*flags, env=env))
    assert "quokka" not in text
    assert "REPLACE_ME" in text
    assert "localhost" in text
