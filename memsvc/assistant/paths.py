"""Where a store's resident process listens, and where it keeps its files."""

import os
import stat
from collections.abc import Mapping
from hashlib import blake2b
from pathlib import Path
from typing import Any, NamedTuple, Self

import platformdirs

from memsvc.atomic import replacing
from memsvc.errors import FailedPrecondition, InvalidArgument
from memsvc.locations import location, require_posix
from memsvc.setting_sources import default_store

LONGEST_SOCKET_PATH = 103  # bytes, on macOS


class Place(NamedTuple):
    socket: Path
    state: Path  # a folder whose files survive a reboot

    @classmethod
    def of(cls, settings: Mapping[str, Any]) -> Self:
        """Return the paths for unvalidated settings. Each API key of a server gets its own
        socket."""
        require_posix("the resident process, which hooks use too,")
        server = settings.get("server")
        target = str(server or absolute_store(settings))
        key = server and settings.get("api_key")
        # Not TMPDIR or XDG_RUNTIME_DIR: a desktop application and a shell disagree on those.
        folder = Path(str(settings.get("socket_folder") or f"/tmp/memsvc-{os.getuid()}"))
        socket = folder.expanduser().absolute() / digest(f"{target} {key or ''}")
        return cls(socket, state_folder() / digest(target))

    @property
    def pid_file(self) -> Path:
        return self.socket.with_suffix(".pid")

    @property
    def log(self) -> Path:
        return self.state / "resident.log"

    @property
    def outbox(self) -> Path:
        return self.state / "outbox"

    @property
    def store_mark(self) -> Path:
        return self.state / "store-mark"

    @property
    def sessions(self) -> Path:
        return self.state / "sessions"

    def pending(self) -> set[str]:
        """Return the file names of the messages in the outbox. The names sort by time."""
        return {path.name for path in self.outbox.glob("*.json")}

    def secure(self) -> None:
        """Create the socket's folder, and check that only this user can open it.

        Anyone else who could would be able to pose as the process or as its caller.
        """
        if len(os.fsencode(self.socket)) > LONGEST_SOCKET_PATH:
            raise InvalidArgument("setting socket_folder: is too long for a socket; shorten it")
        folder = self.socket.parent
        folder.mkdir(0o700, parents=True, exist_ok=True)
        found = folder.lstat()
        if not stat.S_ISDIR(found.st_mode) or found.st_uid != os.getuid() or found.st_mode & 0o077:
            raise FailedPrecondition(
                f"{folder} is not a folder that only you can open; remove it, "
                "or name another in the setting socket_folder"
            )


def absolute_store(settings: Mapping[str, Any]) -> str:
    """Return the `store` setting in canonical form: an absolute path with links resolved, or a
    URL."""
    store = str(settings.get("store", default_store()))
    if not store or (path := location(store)) is None:
        return store
    return f"sqlite:///{path}" if "://" in store else os.path.realpath(path)


def state_folder() -> Path:
    return platformdirs.user_state_path("memsvc") / "resident"


def digest(text: str) -> str:
    return blake2b(text.encode(errors="surrogatepass"), digest_size=8).hexdigest()


def make_private(folder: Path) -> None:
    """Create a folder within the state folder, closed to other users."""
    state_folder().mkdir(0o700, parents=True, exist_ok=True)
    folder.mkdir(0o700, parents=True, exist_ok=True)


def save(path: Path, text: str) -> None:
    """Write a file in the state folder atomically."""
    make_private(path.parent)
    with replacing(path, sync=False) as file:
        file.write(text.encode())
