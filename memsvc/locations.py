"""Reads the setting `store` as a place on this machine, and tells what this machine lacks."""

import os
import re
from importlib.util import find_spec
from pathlib import Path

from memsvc.errors import FailedPrecondition, InvalidArgument

IS_POSIX = find_spec("fcntl") is not None
# One slash, or none before user information, is a mistyped URL and must not become a directory.
SCHEME = re.compile(r"\s*([A-Za-z][A-Za-z0-9+.-]+):(?:/|.*@|$)")


def require_posix(what: str) -> None:
    """Call before using file locks or Unix sockets, which Windows lacks."""
    if not IS_POSIX:
        raise FailedPrecondition(
            f"{what} needs Linux or macOS; on Windows, run memsvc in WSL, "
            "or reach a running service with --server HOST:PORT"
        )


def location(store: str) -> Path | None:
    """The directory or the file of a store on this machine; `None` for any other kind."""
    scheme, slashes, rest = store.strip().partition("://")
    if slashes and scheme.lower() == "sqlite":
        return file_of(rest)
    return None if slashes or SCHEME.match(store) else Path(os.path.expanduser(store))


def file_of(rest: str) -> Path:
    """The file that `sqlite://` + `rest` names.

    By convention three slashes start a relative path and four an absolute one, but people write
    `sqlite:///var/lib/x.db` too. The reading of which more exists wins; in a tie, the relative.
    """
    name = rest.removeprefix("/")
    if name in ("", "/", ":memory:") or "\0" in name:
        raise InvalidArgument("store: name the file, as in sqlite:///memory.db, or use memory://")
    relative, absolute = Path(os.path.expanduser(name)).absolute(), Path("/", name)
    if not rest.startswith("/") or name.startswith(("~", ".")):
        return relative.resolve()
    return min(relative, absolute, key=_missing_parts).resolve()


def _missing_parts(path: Path) -> int:
    return sum(not os.path.exists(part) for part in (path, *path.parents))


def public_name(store: str) -> str:
    """A URL loses its user and all its options, since any of them may be a credential."""
    scheme, slashes, rest = store.strip().partition("://")
    if path := location(store):
        return f"sqlite:///{path}" if slashes else str(path.absolute())
    user, _, place = rest.rpartition("@")
    if "?" in user:  # the @ may be in an option, and what follows it the end of a password
        return ""
    return f"{scheme}://{re.split('[?#]', place)[0]}"
