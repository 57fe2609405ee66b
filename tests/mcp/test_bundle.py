"""The MCP Bundle, unpacked, validated and started by the official tools, as a host would."""

import json
import os
import subprocess
import sys

import pytest

import memsvc
from tests.deploy.image import ROOT, tool
from tests.mcp.harness import TOOLS, over_stdio
from tests.mcp.node import installed
from tests.support import texts

pytestmark = pytest.mark.clients

FACT = "Kiln 4 is gas-fired"


def node(*args):
    return subprocess.check_output(["node", *args], cwd=installed("official"), text=True)


def mcpb(*args):
    return node("node_modules/.bin/mcpb", *args)


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bundle")
    build = ROOT / "clients/claude-desktop/build.py"
    subprocess.run([sys.executable, build, folder / "memsvc.mcpb"], check=True)
    mcpb("unpack", folder / "memsvc.mcpb", folder / "Claude Extensions")
    return folder / "Claude Extensions"


@pytest.fixture
def launch(unpacked, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    monkeypatch.delenv("PYTHONPATH", raising=False)  # memsvc must come from the bundle
    monkeypatch.setenv("PATH", str(tool("uv/bin/uv").parent), prepend=os.pathsep)
    monkeypatch.setenv("UV_PYTHON_DOWNLOADS", "never")

    def launch(**user_config):
        config = json.loads(node("launch.js", unpacked, json.dumps(user_config)))
        return over_stdio(command=[config["command"], *config["args"]], env=config["env"])

    return launch


def test_the_official_validator_accepts_it(unpacked):
    assert "validation passes" in mcpb("validate", unpacked / "manifest.json")
    manifest = json.loads((unpacked / "manifest.json").read_bytes())
    assert [each["name"] for each in manifest["tools"]] == TOOLS
    assert (unpacked / manifest["server"]["entry_point"]).is_file()


@pytest.mark.parametrize("form", [{}, {"namespace": "", "store": [], "server": "", "api_key": ""}])
def test_with_nothing_filled_in_it_uses_personal_in_the_default_store(launch, tmp_path, form):
    with launch(**form) as tools:
        id_ = tools.store(FACT)
        assert id_ in tools.call("recall", query="How is kiln 4 heated?")
    with memsvc.open(tmp_path / "memsvc", namespace="personal", entailment="off") as memory:
        assert texts(memory.list()) == [FACT]


def test_it_takes_a_folder_and_a_namespace(launch, tmp_path):
    with launch(store=str(tmp_path / "my memories"), namespace="shop") as tools:
        tools.store(FACT)
    with memsvc.open(tmp_path / "my memories", namespace="shop", entailment="off") as memory:
        assert texts(memory.list()) == [FACT]


def test_it_takes_a_server_and_its_key(launch, start):
    server = start()
    with launch(server=server.grpc, api_key=server.key("write", "personal")) as tools:
        tools.store(FACT)
    assert texts(server.client("embedded", "personal").list()) == [FACT]
