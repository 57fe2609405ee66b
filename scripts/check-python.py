"""Says so if memsvc cannot be installed on this Python, before pip fails less clearly."""

import platform
import re
import sys
from pathlib import Path

NEWEST_ON_INTEL_MACS = 13  # the last with an onnxruntime wheel

project = (Path(__file__).parent.parent / "pyproject.toml").read_text(encoding="utf-8")
bounds = re.search(r'requires-python = ">=3\.(\d+),<3\.(\d+)"', project)
oldest, newest = int(bounds[1]), int(bounds[2]) - 1
if (platform.system(), platform.machine()) == ("Darwin", "x86_64"):
    newest = NEWEST_ON_INTEL_MACS
major, minor = sys.version_info[:2]
if not (3, oldest) <= (major, minor) <= (3, newest):
    sys.exit(
        f"memsvc needs Python 3.{oldest} to 3.{newest} on this machine, not {major}.{minor}. "
        f"Install one and name it, as in `make demo PYTHON=python3.{newest}`."
    )
