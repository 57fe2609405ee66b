"""Lets only the first of several hooks that are given the same event handle it."""

import time
from contextlib import suppress
from pathlib import Path

from memsvc.assistant.paths import digest, make_private

LIFETIME_SECONDS = 60  # the hooks of one event may run one after another


def claim(folder: Path, identity: str) -> bool:
    """Claim an event by creating a file. Returns False only if another hook has claimed it
    first."""
    for path in folder.glob("*"):
        with suppress(OSError):
            if path.stat().st_mtime < time.time() - LIFETIME_SECONDS:
                path.unlink()
    with suppress(OSError):
        make_private(folder)
        try:
            (folder / digest(identity)).touch(exist_ok=False)
        except FileExistsError:
            return False
    return True
