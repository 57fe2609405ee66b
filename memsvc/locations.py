"""Parses the setting `store` into a local path or a public name, and checks for POSIX."""

import os
import re
from importlib.util import find_spec
from pathlib import Path

from memsvc.errors import FailedPrecondition, InvalidArgument

IS_POSIX = find_spec("fcntl") is not None
# A URL's scheme. It also matches mistyped URLs, such as `redis:/host` and `redis:user@host`, which
# must not be taken for directories.
SCHEME = re.compile(r"\s*([A-Za-z][A-Za-z0-9+.-]+):(?:/|.*@|$)")


def require_posix(what: str) -> None:
    """Raise `FailedPrecondition` on Windows, which lacks the file locks or sockets that `what`
    needs."""
    if not IS_POSIX:
        raise FailedPrecondition(
            f"{what} needs Linux or macOS; on Windows, run memsvc in WSL, "
            "or reach a running service with --server HOST:PORT"
        )


def location(store: str) -> Path | None:
    """Return the directory or file of an LMDB or SQLite store, or `None` for any other kind."""
    scheme, slashes, rest = store.strip().partition("://")
    if slashes and scheme.lower() == "sqlite":
        return file_of(rest)
    return None if slashes or SCHEME.match(store) else Path(os.path.expanduser(store))


def file_of(rest: str) -> Path:
    """Return the file that `sqlite://` + `rest` names.

    By convention three slashes start a relative path and four an absolute one, but people write
    `sqlite:///var/lib/x.db` too. So the reading with fewer missing path parts wins, and in a tie
    the relative one.
    """
    name = rest.removeprefix("/")
    if name in ("", "/", ":memory:") or "\0" in name:
        raise InvalidArgument("store: name the file, as in sqlite:///memory.db, or use memory://")
    relative, absolute = Path(os.path.expanduser(name)).absolute(), Path("/", name)
    if not rest.startswith("/") or name.startswith(("~", ".")):
        return relative.resolve()
    return min(relative, absolute, key=_missing_parts).resolve()


def _missing_parts(path: Path) -> int:
    return sum(1 for part in (path, *path.parents) if not os.path.exists(part))


def public_name(store: str) -> str:
    """Return a store's name without the URL's user, password and options, which may be secret."""
    scheme, slashes, rest = store.strip().partition("://")
    if path := location(store):
        return f"sqlite:///{path}" if slashes else str(path.absolute())
    user, _, place = rest.rpartition("@")
    if "?" in user:  # the @ may be inside an option, followed by part of a password
        return ""
    return f"{scheme}://{re.split('[?#]', place)[0]}"
