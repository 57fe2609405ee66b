"""The protos compile as Java, and the example runs as its README says."""

import shutil

import pytest

from tests.backends import require
from tests.clients.projects import JAVA, ROOT, readme_session, run

pytestmark = pytest.mark.clients


def test_the_example_stores_and_recalls(server, tmp_path):
    require("mvn")
    folder = tmp_path / "clients/java"
    shutil.copytree(JAVA, folder, ignore=shutil.ignore_patterns("target"))
    shutil.copytree(ROOT / "proto", tmp_path / "proto")
    command, printed = readme_session(JAVA)
    env = {"MEMSVC_SERVER": server.grpc, "MEMSVC_API_KEY": server.key("write", "team")}
    shown = run("sh", "-ec", command, cwd=folder, **env)
    assert shown.replace("\x1b[0m", "") == printed  # Debian's Maven resets colours even in a pipe
    assert server.client("embedded", "team").stats().total_memories == 1
