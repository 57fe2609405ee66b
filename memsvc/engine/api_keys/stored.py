"""API keys. The store holds their hashes, so every replica sees a change at its next call."""

import hashlib
import json
import secrets
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

from memsvc.api import limits, validation
from memsvc.api.keys import Key, Rights
from memsvc.errors import FailedPrecondition, InvalidArgument, NotFound
from memsvc.storage.base import SYSTEM, Batch, Head, Storage, Table
from memsvc.storage.changelog import new_batch

# A row that outlives the keys, so that revoking the last one opens nothing.
REQUIRED = b"required"
# Tells a store that was opened on purpose from one that lost its rows, as a restarted Redis may.
DISABLED = b"disabled"
ID_BYTES = 6

Rows = dict[bytes, bytes | None]


class Keys:
    """Works on the storage alone, so that revoking a key never waits for a model."""

    def __init__(self, storage: Storage) -> None:
        self._storage = storage

    def create(self, name: str, rights: Rights, namespaces: Sequence[str]) -> tuple[Key, str]:
        """A new key, with the secret that is never shown again."""
        key, secret, rows = new_key(name, rights, namespaces)
        self._commit(rows)
        return key, secret

    def all(self) -> list[Key]:
        return [key for _, key in self.within(None)]

    def revoke(self, which: str) -> Key:
        digest, key = self.find(which, None)
        self._commit({digest: None})
        return key

    def disable(self) -> None:
        """Let the store be served without keys again."""
        if self.all():
            raise FailedPrecondition("the store still has API keys; revoke them first")
        self._commit({REQUIRED: None, DISABLED: b"1"})

    def look_up(self, secret: str) -> tuple[bool | None, Key | None]:
        """Whether the store asks for keys, or `None` if it does not say; and this secret's key."""
        wanted = [REQUIRED, DISABLED, _digest(secret)]
        required, disabled, row = self._storage.read(SYSTEM, Table.API_KEYS, wanted)
        return bool(required) if required or disabled else None, _parse(row) if row else None

    def find(self, which: str, admin: Key | None) -> tuple[bytes, Key]:
        """By id or name, or by the secret, which may be all that is known of a leaked key."""
        keys, digest = list(self.within(admin)), _digest(which)
        found = [(at, key) for at, key in keys if key.id == which or at == digest]
        # Names come last, or a key could be shielded by another that is named as its id.
        found = found or [(at, key) for at, key in keys if key.name == which]
        if not found or not which:
            raise NotFound("no API key has that id or name; see `memsvc keys list`")
        if len(found) > 1:
            raise InvalidArgument(f"{len(found)} API keys have that name; give the id of one")
        return found[0]

    def within(self, admin: Key | None, after_id: str = "") -> Iterator[tuple[bytes, Key]]:
        """The keys that `admin` includes, or else all, with their hashes, in order of id."""
        after = bytes.fromhex(after_id)
        while page := self._storage.scan(SYSTEM, Table.API_KEYS, after, limits.PAGE_SIZE):
            for at, key in (
                (at, _parse(row)) for at, row in page if at not in (REQUIRED, DISABLED)
            ):
                if key.id != after_id and (admin is None or admin.includes(key)):
                    yield at, key
            after = page[-1][0]

    def _commit(self, rows: Rows) -> None:
        def build(head: Head) -> Batch:
            batch = new_batch(head, keep=1)
            batch.writes[Table.API_KEYS] = rows
            return batch

        self._storage.commit(SYSTEM, build)


def new_key(name: str, rights: Rights, namespaces: Sequence[str]) -> tuple[Key, str, Rows]:
    """A key, its secret, and the rows that put it in force."""
    _check(name, namespaces)
    secret = f"msk_{secrets.token_urlsafe(32)}"
    digest = _digest(secret)
    now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    key = Key(digest[:ID_BYTES].hex(), name, rights, tuple(namespaces), now)
    row = json.dumps(key.as_dict()).encode()
    return key, secret, {digest: row, REQUIRED: b"1", DISABLED: None}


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
    return Key(**fields)


def _digest(secret: str) -> bytes:
    # A slow hash would add nothing: the secret is 256 random bits.
    return hashlib.sha256(secret.encode(errors="replace")).digest()
