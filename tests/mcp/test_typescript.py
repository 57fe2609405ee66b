"""Both generations of the official TypeScript SDK's client, against real processes."""

import json
import subprocess

import pytest

from tests.mcp.harness import COMMAND, TOOLS
from tests.mcp.node import installed
from tests.support import serve

pytestmark = pytest.mark.clients


@pytest.fixture(scope="module", params=["stdio", "http"])
def target(request):
    if request.param == "stdio":
        yield [*COMMAND, "--store", "memory://", "--entailment", "off"]
        return
    with serve("memory://", "--entailment", "off") as server:
        yield [f"http://{server.http}/mcp?namespace=shop"]


@pytest.mark.parametrize("generation", ["1", "2"])
def test_every_tool(target, generation):
    command = ["node", "check.js", generation, *target]
    seen = json.loads(subprocess.check_output(command, cwd=installed("typescript")))
    assert seen["tools"] == TOOLS
    assert seen["update"].startswith("updated text")
    assert seen["recall"].endswith("key=depot] The depot is in Pärnu")
    assert seen["bulk"].startswith("error INVALID_ARGUMENT: all: ")
    assert seen["forget"] == "removed: 1, total_memories: 0"
    assert "total_memories: 0" in seen["stats"]
