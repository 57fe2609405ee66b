"""Storage backends. `open_storage` picks one by the URL in the `store` setting."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from memsvc.config import Settings
from memsvc.errors import FailedPrecondition, InvalidArgument, NotFound
from memsvc.locations import SCHEME, file_of, require_posix
from memsvc.locations import location as location
from memsvc.storage.base import Storage

_SQLITE_HEADER = b"SQLite format 3\0"
LMDB_DATA = "data.mdb"
_KINDS = "a directory, memory://, sqlite:///FILE, redis://HOST or postgresql://HOST/DATABASE"


def open_storage(settings: Settings, *, create: bool = True) -> Storage:
    """Open the store. Only the chosen backend is imported.

    Without `create`, a store that would have to be made raises `NotFound`.
    """
    found = SCHEME.match(settings.store)
    if not found or found[1].lower() != "memory":
        require_posix("every store but memory://")
    if not create and is_missing(settings.store):
        raise NotFound(f"there is no store at {settings.store}")
    if not found:
        if "://" in settings.store:  # e.g. an environment file left quotes around the URL
            raise InvalidArgument(f"store: something stands before the URL's scheme; use {_KINDS}")
        from memsvc.storage.lmdb import LmdbStorage

        return LmdbStorage(settings.store, settings.map_size_mb)
    scheme = found[1].lower()
    _, slashes, rest = settings.store.strip().partition("://")
    if not slashes:
        raise InvalidArgument(f"store: {scheme}: lacks its two slashes; use {_KINDS}")
    match scheme:
        case "memory":
            from memsvc.storage.memory import MemoryStorage

            return MemoryStorage()
        case "sqlite":
            from memsvc.storage.sqlite import SqliteStorage

            return SqliteStorage(file_of(rest))
        case "redis" | "rediss" | "valkey" | "valkeys":
            with _extra("redis"):
                from memsvc.storage.redis import RedisStorage

            return RedisStorage(f"{scheme.replace('valkey', 'redis')}://{_address(rest)}")
        case "postgresql" | "postgres":
            with _extra("postgres"):
                from memsvc.storage.postgres import PostgresStorage

            url = f"postgresql://{_address(rest)}"
            return PostgresStorage(url, settings.database_connections, create=create)
    raise InvalidArgument(f"store: unknown scheme {scheme}://; use {_KINDS}")


def is_missing(store: str) -> bool:
    """True if the store is an LMDB directory or SQLite file that does not exist yet.

    Other faults, such as a bad path, give False: opening the store reports those.
    """
    if (path := location(store)) is None:
        return False
    is_folder = not store.strip().lower().startswith("sqlite://")
    try:
        (path / LMDB_DATA if is_folder else path).stat()
    except (OSError, ValueError) as error:
        return isinstance(error, FileNotFoundError)
    return False


def is_store_file(path: Path) -> bool:
    """Whether the path belongs to any LMDB or SQLite store, by its place or its first bytes."""
    if path.suffix in (".mdb", ".lock") and (path.parent / LMDB_DATA).exists():
        return True
    database = path.with_name(re.sub(r"-(wal|shm|journal)$", "", path.name))
    if not database.is_file():
        return False
    with database.open("rb") as file:
        return file.read(len(_SQLITE_HEADER)) == _SQLITE_HEADER


def _address(rest: str) -> str:
    """Return what follows a URL's `://`, with any `@` in the credentials percent-encoded.

    Ambiguous credentials are rejected. A driver could otherwise take part of the password for the
    host, and show it in an error.
    """
    user, at, place = rest.rpartition("@")
    if set(user) & set("/?#"):
        raise InvalidArgument(
            "store: the URL is ambiguous; percent-encode any / ? # or @ in its user name, "
            "password and options"
        )
    return user.replace("@", "%40") + at + place


@contextmanager
def _extra(name: str) -> Iterator[None]:
    try:
        yield
    except ImportError:
        raise FailedPrecondition(
            f"this store needs the {name} extra: pip install 'memsvc[{name}]'"
        ) from None
