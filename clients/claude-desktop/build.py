"""Builds the MCP Bundle, the one file from which Claude Desktop installs memsvc.

    python clients/claude-desktop/build.py dist/memsvc.mcpb

The bundle carries memsvc as a wheel. The host's uv fetches its dependencies, at the tested pins.
"""

import json
import subprocess
import sys
import tempfile
import zipfile
from importlib.metadata import version
from pathlib import Path

from memsvc.mcp.catalog import catalog
from memsvc.mcp.connection import Namespaces

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]

PROJECT = """\
[project]
name = "memsvc-bundle"
version = "{version}"
requires-python = ">=3.11,<3.14"  # Intel Macs lack wheels for 3.14
dependencies = ["memsvc"]

[tool.uv]
no-build = true
sources.memsvc.path = "{wheel}"
constraint-dependencies = {pins}
"""


def manifest() -> str:
    tools = catalog(Namespaces(""), allow_bulk_forget=False).values()
    generated = {
        "version": version("memsvc"),
        "tools": [{"name": tool.name, "description": tool.title} for tool in tools],
    }
    return json.dumps(json.loads((HERE / "manifest.json").read_bytes()) | generated, indent=2)


def project(wheel: Path) -> str:
    pins = json.dumps((ROOT / "requirements-dev.txt").read_text().splitlines(), indent=2)
    return PROJECT.format(version=version("memsvc"), wheel=wheel.name, pins=pins)


def build(path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        pip = [sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps"]
        subprocess.run([*pip, "--wheel-dir", folder, ROOT], check=True)
        [wheel] = Path(folder).iterdir()
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as bundle:
            bundle.writestr("manifest.json", manifest())
            bundle.writestr("pyproject.toml", project(wheel))
            bundle.write(HERE / "server.py", "server.py")
            bundle.write(wheel, wheel.name)


if __name__ == "__main__":
    build(Path(sys.argv[1]))
