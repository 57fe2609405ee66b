"""The commands of docs/service.md that call a server, give it keys and TLS, and back it up."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import memsvc
from tests.backends import require
from tests.deploy.image import ROOT
from tests.support import serve

pytestmark = pytest.mark.clients


def commands(heading):
    """The shell commands of a section, without their prompts and their output."""
    guide = (ROOT / "docs/service.md").read_text().replace("\\\n", "")
    [section] = re.findall(rf"(?ms)^## {heading}\n(.*?)^## ", guide)
    return re.findall(r"(?m)^(?:\$ |(?=memsvc |openssl ))(.*)", section)


def test_the_guide_runs_as_it_is_written(tmp_path):
    require("curl")
    require("grpcurl")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    env = os.environ | {"PATH": path, "no_proxy": "*"}
    script = "\n".join(commands("Call it") + commands("Add a key") + commands("Back it up"))
    with serve(tmp_path / "memory") as server:
        script = script.replace("localhost:50051", server.grpc)
        script = script.replace("localhost:8080", server.http)
        output = subprocess.check_output(["sh", "-ec", script], cwd=tmp_path, env=env, text=True)
    expected = '"stored": 1.*port 8081.*"total_memories":1.*Exported 1 item.*Restored 1 item'
    assert re.search(expected, output, re.S)


def test_the_self_signed_certificate_is_one_that_a_client_accepts(tmp_path):
    require("openssl")
    [script] = [each for each in commands("Expose it") if each.startswith("openssl")]
    subprocess.run(["sh", "-ec", script], cwd=tmp_path, check=True)
    chain, key = str(tmp_path / "chain.pem"), str(tmp_path / "key.pem")
    with serve("memory://", "--entailment", "off", "--tls-cert", chain, "--tls-key", key) as server:
        address = server.grpc.replace("127.0.0.1", "localhost")
        with memsvc.connect(address, tls_ca=chain) as client:
            assert client.stats().total_memories == 0
