"""API keys. The store holds their hashes, so every replica sees a change at its next call."""

import hashlib
import json
import secrets
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from memsvc.api import limits, validation
from memsvc.api.keys import Key, Rights
from memsvc.errors import FailedPrecondition, InvalidArgument, NotFound
from memsvc.storage.base import SYSTEM, Batch, Head, Storage, Table
from memsvc.storage.changelog import new_batch

# This row says that the store requires keys. It outlives the keys, so that revoking the last one
# does not open the store to everyone.
REQUIRED = b"required"
# This row says that keys were turned off on purpose. A store with neither row may have lost its
# data, as a restarted Redis can.
DISABLED = b"disabled"
ID_BYTES = 6

Rows = dict[bytes, bytes | None]


class Revocation(NamedTuple):
    """A key to revoke, the ids of the keys descended from it, and the rows to delete."""

    key: Key
    descendants: list[str]
    rows: Rows


class Keys:
    """Manages API keys directly in storage, without an engine, so nothing waits for a model."""

    def __init__(self, storage: Storage) -> None:
        self._storage = storage

    def create(self, name: str, rights: Rights, namespaces: Sequence[str]) -> tuple[Key, str]:
        """Create and store a key. Returns it with its secret, which cannot be read again."""
        key, secret, rows = new_key(name, rights, namespaces)
        self._commit(lambda: rows)
        return key, secret

    def all(self) -> list[Key]:
        return [key for _, key in self.within(None)]

    def revoke(self, which: str, *, keep_descendants: bool = False) -> tuple[Key, list[str]]:
        """Revoke a key by id, name or secret. Returns it and its revoked descendants' ids."""
        revoked: Revocation

        def decide() -> Rows:  # runs under the lock, so no new descendant is missed
            nonlocal revoked
            revoked = self.revocation(which, None, keep_descendants=keep_descendants)
            return revoked.rows

        self._commit(decide)
        return revoked.key, revoked.descendants

    def revocation(self, which: str, admin: Key | None, *, keep_descendants: bool) -> Revocation:
        """Work out what revoking the key `which` removes, without writing anything.

        `admin` is the caller's key. If it descends from the revoked key, it and its own descendants
        are spared.
        """
        keys = dict(self.within(admin))
        digest = _find(keys, which)
        key = keys[digest]
        going = {at: each for at, each in keys.items() if each.descends_from(key)}
        if keep_descendants:
            going = {}
        elif admin and admin.descends_from(key):
            going = {at: k for at, k in going.items() if k != admin and not k.descends_from(admin)}
        return Revocation(key, [k.id for k in going.values()], dict.fromkeys([digest, *going]))

    def disable(self) -> None:
        """Let the store be served without keys again."""
        if self.all():
            raise FailedPrecondition("the store still has API keys; revoke them first")
        self._commit(lambda: {REQUIRED: None, DISABLED: b"1"})

    def look_up(self, secret: str) -> tuple[bool | None, Key | None]:
        """Return (whether the store requires API keys, the key that has this secret or None).

        The first is None if keys were never created or disabled in this store.
        """
        wanted = [REQUIRED, DISABLED, _digest(secret)]
        required, disabled, row = self._storage.read(SYSTEM, Table.API_KEYS, wanted)
        is_required = bool(required) if required or disabled else None
        return is_required, _parse(row) if row else None

    def within(self, admin: Key | None, after_id: str = "") -> Iterator[tuple[bytes, Key]]:
        """Yield (hash, key) in order of id for the keys that `admin` may manage, or for all."""
        after = bytes.fromhex(after_id)
        while page := self._storage.scan(SYSTEM, Table.API_KEYS, after, limits.PAGE_SIZE):
            for at, key in (
                (at, _parse(row)) for at, row in page if at not in (REQUIRED, DISABLED)
            ):
                if key.id != after_id and (admin is None or admin.includes(key)):
                    yield at, key
            after = page[-1][0]

    def _commit(self, decide: Callable[[], Rows]) -> None:
        def build(head: Head) -> Batch:
            batch = new_batch(head, keep=1)
            batch.writes[Table.API_KEYS] = decide()
            return batch

        self._storage.commit(SYSTEM, build)


def new_key(
    name: str, rights: Rights, namespaces: Sequence[str], maker: Key | None = None
) -> tuple[Key, str, Rows]:
    """Generate a key. Returns it, its secret, and the rows to write to make it valid."""
    _check(name, namespaces)
    secret = f"msk_{secrets.token_urlsafe(32)}"
    digest = _digest(secret)
    now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    # List every ancestor, so that a key's descendants can be found even after a key between them
    # was revoked.
    makers = (maker.id, *maker.makers) if maker else ()
    key = Key(digest[:ID_BYTES].hex(), name, rights, tuple(namespaces), now, makers)
    row = json.dumps(key.as_dict()).encode()
    return key, secret, {digest: row, REQUIRED: b"1", DISABLED: None}


def _find(keys: dict[bytes, Key], which: str) -> bytes:
    """The hash of the key that `which` names: by its id, its secret or its name."""
    digest = _digest(which)
    found = [at for at, key in keys.items() if key.id == which or at == digest]
    # Try names last, or a key named after another's id could block that key's revocation.
    found = found or [at for at, key in keys.items() if key.name == which]
    if not found or not which:
        raise NotFound("no API key has that id or name; see `memsvc keys list`")
    if len(found) > 1:
        raise InvalidArgument(f"{len(found)} API keys have that name; give the id of one")
    return found[0]


def _check(name: str, namespaces: Sequence[str]) -> None:
    if not name.isprintable() or len(name.encode()) > limits.NAME_BYTES:
        raise InvalidArgument(f"name: give at most {limits.NAME_BYTES} bytes of printable text")
    if not namespaces:
        raise InvalidArgument("namespaces: give at least one, or `*` for all")
    for pattern in namespaces:
        if not pattern or "*" in pattern[:-1]:
            raise InvalidArgument("namespaces: give a name, a prefix such as `cust/*`, or `*`")
        validation.name("namespaces", pattern)


def _parse(row: bytes) -> Key:
    fields = json.loads(row)
    fields["rights"] = Rights[fields["rights"].upper()]
    fields["namespaces"] = tuple(fields["namespaces"])
    fields["makers"] = tuple(fields.get("makers", ()))
    return Key(**fields)


def _digest(secret: str) -> bytes:
    # A slow hash would add nothing: the secret is 256 random bits.
    return hashlib.sha256(secret.encode(errors="replace")).digest()
