"""A real `memsvc mcp`."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import psutil
import pytest
import trustme
from click.testing import CliRunner

import memsvc
from memsvc.cli import cli
from memsvc.client import Client
from testkit.waiting import eventually
from tests.mcp.harness import TOOLS, bare_process, over_stdio
from tests.server.harness import hooked

QUICK = ("--entailment", "off")


def test_three_processes_share_a_directory_and_one_is_killed(tmp_path):
    def write(number):
        ids = [
            sessions[number].store(f"IndexManager {number * 100 + n} is full") for n in range(40)
        ]
        return ids, sessions[number].store("The workshop opens at nine")

    with ExitStack() as stack, ThreadPoolExecutor(3) as pool:
        starting = [over_stdio("--store", tmp_path, *QUICK) for _ in range(3)]
        sessions = list(pool.map(stack.enter_context, starting[:2]))
        sessions.append(stack.enter_context(starting[2]))
        written = list(pool.map(write, range(3)))
        assert len({common for _, common in written}) == 1
        mine = [each for each in psutil.Process().children() if str(tmp_path) in each.cmdline()]
        *survivors, last = sorted(mine, key=psutil.Process.create_time)
        last.kill()

        one, two, _ = sessions
        assert one.total() == two.total() == 121
        theirs = written[2][0][7]
        assert theirs in two.call("recall", query="shelf 207")
        one.call("forget", ids=[theirs])
        assert theirs not in two.call("recall", query="shelf 207")

        van = two.store("The van is blue")
        with memsvc.open(tmp_path) as memory:
            before = last_used(memory, van)
            assert van in one.call("recall", query="The van is blue")
            for each in survivors:
                each.terminate()
            eventually(lambda: not any(each.is_running() for each in survivors))
            assert last_used(memory, van) > before  # a recall just before SIGTERM counts as use


def last_used(memory, id_):
    return memory.get(id_).last_referenced.ToMicroseconds()


def test_the_handshake_waits_for_nothing_and_stdout_is_only_json_rpc(make_engine, tmp_path, capfd):
    memory = Client.over(make_engine(entailment="off"))
    id_ = memory.store("Kiln 4 is gas-fired").results[0].id
    before, env = last_used(memory, id_), hooked(tmp_path, "anyio")
    with bare_process("--store", tmp_path / "store", *QUICK, env=env) as (process, ask):
        eventually((tmp_path / "memsvc.engine.reached").exists)
        assert [tool["name"] for tool in ask("tools/list")["tools"]] == TOOLS
        hooked(tmp_path, "memsvc.engine")
        eventually((tmp_path / "tokenizer.json.reached").exists, 120)  # with no call asking for it
        assert not ask("tools/call", name="memory_stats")["isError"]
        cut = ask("tools/call", name="memory_store", arguments={"text": "Party \ud83c"})
        assert "lone surrogate" in cut["content"][0]["text"]
        hooked(tmp_path, "tokenizer.json")
        ask("tools/call", name="memory_recall", arguments={"query": "Kiln 4 is gas-fired"})
        process.stdin.close()
        assert process.stdout.read() == ""
        assert process.wait(60) == 0
    assert last_used(memory, id_) > before  # a recall just before the end counts as use
    noise = capfd.readouterr().err
    assert noise.count("noise from Python") >= 3
    assert noise.count("noise from C") >= 3


def test_a_loading_model_does_not_delay_the_end(tmp_path):
    env = hooked(tmp_path, "anyio", "memsvc.engine")  # the model never loads
    with bare_process("--store", tmp_path / "store", env=env) as (process, _):
        eventually((tmp_path / "tokenizer.json.reached").exists, 120)
        process.stdin.close()
        assert process.wait(60) == 0


LOOKS_AT_STDIN = """
import os
from memsvc.cli import main
from memsvc.mcp.backend import Backend

Backend.warm_up = lambda _: os._exit(7 if os.path.samestat(os.fstat(0), os.stat(os.devnull)) else 1)
main()
"""


def test_what_loads_in_the_background_does_not_share_stdin():
    command = [sys.executable, "-c", LOOKS_AT_STDIN, "mcp", "--store", "memory://"]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as process:
        assert process.wait(120) == 7


# A write that is still going on when the time to close has run out.
SLOW_WRITE = """
import os, threading, time
from memsvc.cli import main
from memsvc.mcp import stdio
from memsvc.storage import lmdb

apply, serve, given_up = lmdb._apply, stdio.serve_stdio, threading.Event()

def slowly(txn, namespace, *more):
    if namespace == "slow":
        open(os.environ["WRITING"], "w").close()
        given_up.wait()
        time.sleep(0.3)
    apply(txn, namespace, *more)

lmdb._apply, stdio.CLOSE_SECONDS = slowly, 0
stdio.serve_stdio = lambda *given: (serve(*given), given_up.set())
main()
"""


def test_it_does_not_exit_in_the_middle_of_a_write(make_engine, tmp_path):
    memory = Client.over(make_engine(entailment="off"), "slow")
    flags = ["--store", tmp_path / "store", "-n", "slow", *QUICK]
    command, env = [sys.executable, "-c", SLOW_WRITE, "mcp"], {"WRITING": str(tmp_path / "writing")}
    with bare_process(*flags, env=env, command=command) as (process, _):
        call = {"name": "memory_store", "arguments": {"text": "Kiln 4 is gas-fired"}}
        request = {"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": call}
        print(json.dumps(request), file=process.stdin, flush=True)
        eventually((tmp_path / "writing").exists, 120)
        process.terminate()
        assert process.wait(60) == 0
    assert memory.stats().total_memories == 1


def test_a_running_service_with_a_key_and_tls(start, tmp_path):
    authority, pem, roots = trustme.CA(), tmp_path / "server.pem", tmp_path / "roots.pem"
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem)
    authority.cert_pem.write_to_path(roots)
    server = start(tls_cert=str(pem), tls_key=str(pem))
    server.client("embedded", "me").store("I fire kiln 2 on Sundays")
    env = {"MEMSVC_API_KEY": server.key("write", "shop", "me")}
    flags = ["--server", server.grpc, "--tls-ca", roots, "--namespace", "shop", "--also-read", "me"]
    with over_stdio(*flags, env=env) as tools:
        tools.store("[1,2]", tags='["pottery","glaze"]')
        assert "namespace=me] I fire kiln 2" in tools.call("recall", query="When do I fire kilns?")
    [stored] = server.client("embedded", "shop").list()
    assert (stored.text, stored.tags) == ("[1,2]", ["pottery", "glaze"])


def printed(*flags, env=None):
    result = CliRunner().invoke(cli, ["mcp", "--print-config", *flags], env=env)
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)["mcpServers"]["memsvc"]


def test_the_printed_entry_works_from_another_directory_once_its_store_is_mended(
    make_engine, clock, tmp_path, monkeypatch
):
    with make_engine(entailment="off", clock=clock) as engine:
        Client.over(engine, "shop").store("Kiln 4 is gas-fired")
    (path := tmp_path / "here").write_text("not a directory")
    monkeypatch.chdir(tmp_path)
    flags = ["--store", "here", "-n", "shop", "--also-read", "me", "--allow-bulk-forget", *QUICK]
    entry = printed(*flags)
    assert os.path.isabs(entry["command"])
    monkeypatch.chdir("/")
    with over_stdio(command=[entry["command"], *entry["args"]]) as tools:
        assert "tags" in tools.tools()["memory_forget"].input_schema["properties"]
        refusal = tools.refusal("stats")
        assert "the memory store cannot be opened" in refusal
        assert str(path) in refusal

        path.unlink()
        (tmp_path / "store").rename(path)
        assert {"namespace: shop", "recall also reads: me"} < {*tools.call("stats").splitlines()}
        # The memory was written long ago by the test's clock, so the background pass fades it.
        eventually(lambda: "full" not in tools.call("stats"))
        assert " faded] " in tools.call("recall", query="umbrella", min_relevance=0)
        assert " faded] " not in tools.call("recall", query="kiln 4")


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
