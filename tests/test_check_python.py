"""make refuses a Python for which there are no wheels, and says what to do."""

import runpy
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parent.parent / "scripts/check-python.py"


@pytest.mark.parametrize(
    ("system", "machine", "newest"),
    [("Linux", "x86_64", 14), ("Darwin", "arm64", 14), ("Darwin", "x86_64", 13)],
)
def test_only_a_python_with_wheels_passes(monkeypatch, system, machine, newest):
    def check(minor):
        with monkeypatch.context() as patch:
            patch.setattr("platform.system", lambda: system)
            patch.setattr("platform.machine", lambda: machine)
            patch.setattr("sys.version_info", (3, minor, 0))
            runpy.run_path(str(SCRIPT))

    check(11)
    check(newest)
    for minor in (10, newest + 1):
        with pytest.raises(SystemExit, match=f"3.11 to 3.{newest} .* not 3.{minor}.*PYTHON="):
            check(minor)
