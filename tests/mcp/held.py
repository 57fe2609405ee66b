"""A Store that waits until it is cancelled or let go, in this process or in others."""

import time
from contextlib import suppress
from pathlib import Path

from memsvc.engine.engine import HANDLERS
from memsvc.errors import Cancelled
from testkit.waiting import eventually

STARTUP = """
from memsvc.mcp import stdio
from tests.mcp import held

held.HANDLERS["Store"] = held.Held({folder!r}).store
stdio.CLOSE_SECONDS = 120
"""


class Held:
    """It tells of its progress by files in `folder`."""

    def __init__(self, folder):
        self._folder, self._store = Path(folder), HANDLERS["Store"]

    def store(self, core, request, call):
        (self._folder / "begun").touch()
        with suppress(Cancelled):  # the real handler must notice it too
            while not (self._folder / "go").exists():
                call.check()
                time.sleep(0.01)
        try:
            return self._store(core, request, call)
        finally:
            (self._folder / "ended").touch()

    def env(self):
        """The variables under which a new process holds its Stores."""
        (self._folder / "sitecustomize.py").write_text(STARTUP.format(folder=str(self._folder)))
        return {"PYTHONPATH": f"{self._folder}:{Path(__file__).parents[2]}"}

    def wait_until(self, step):
        eventually((self._folder / step).exists, 60)

    def let_go(self):
        (self._folder / "go").touch()
