"""The Node packages beside these tests, installed from their lock files at first use."""

import subprocess
from pathlib import Path

from tests.backends import require


def installed(name):
    """The package's folder."""
    require("node", "npm")
    package = Path(__file__).with_name(name)
    if not (package / "node_modules").is_dir():
        subprocess.run(["npm", "ci", "--ignore-scripts", "--no-audit"], cwd=package, check=True)
    return package
