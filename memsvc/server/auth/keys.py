"""API keys. The store holds their hashes, so every replica sees a change at its next call."""

import hashlib
import json
import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from enum import IntEnum

from memsvc.api import limits, validation
from memsvc.errors import FailedPrecondition, InvalidArgument, NotFound
from memsvc.storage.base import SYSTEM, Batch, Head, Storage, Table
from memsvc.storage.changelog import new_batch

EVERY_NAMESPACE = "*"
# A row that outlives the keys, so that revoking the last one opens nothing.
REQUIRED = b"required"
ID_BYTES = 6


class Rights(IntEnum):
    """Each includes the ones before it."""

    READ = 1
    WRITE = 2
    ADMIN = 3

    @property
    def label(self) -> str:
        return self.name.lower()


@dataclass(frozen=True)
class Key:
    """What a key may do. Its id is the start of its hash, and no secret."""

    id: str
    name: str
    rights: Rights
    namespaces: tuple[str, ...]
    created_at: str

    def covers(self, namespace: str) -> bool:
        return any(
            namespace.startswith(pattern[:-1]) if pattern.endswith("*") else namespace == pattern
            for pattern in self.namespaces
        )

    def as_dict(self) -> dict[str, object]:
        return vars(self) | {"rights": self.rights.label}

    @classmethod
    def parse(cls, row: bytes) -> "Key":
        fields = json.loads(row)
        fields["rights"] = Rights[fields["rights"].upper()]
        fields["namespaces"] = tuple(fields["namespaces"])
        return cls(**fields)


class Keys:
    """Works on the storage alone, so that revoking a key never waits for a model."""

    def __init__(self, storage: Storage) -> None:
        self._storage = storage

    def create(self, name: str, rights: Rights, namespaces: Sequence[str]) -> tuple[Key, str]:
        """A new key, with the secret that is never shown again."""
        self._check(name, namespaces)
        secret = f"msk_{secrets.token_urlsafe(32)}"
        digest = _digest(secret)
        now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
        key = Key(digest[:ID_BYTES].hex(), name, rights, tuple(namespaces), now)
        self._commit({digest: json.dumps(key.as_dict()).encode(), REQUIRED: b"1"})
        return key, secret

    def all(self) -> list[Key]:
        return sorted(self._by_digest().values(), key=lambda key: (key.created_at, key.id))

    def revoke(self, which: str) -> Key:
        """By id or name, or by the secret, which may be all that is known of a leaked key."""
        keys = self._by_digest()
        found = [
            at for at, key in keys.items() if which in (key.id, key.name) or at == _digest(which)
        ]
        if not found or not which:
            raise NotFound("no API key has that id or name; see `memsvc keys list`")
        if len(found) > 1:
            raise InvalidArgument(f"{len(found)} API keys have that name; give the id of one")
        self._commit({found[0]: None})
        return keys[found[0]]

    def disable(self) -> None:
        """Let the store be served without keys again."""
        if self._by_digest():
            raise FailedPrecondition("the store still has API keys; revoke them first")
        self._commit({REQUIRED: None})

    def look_up(self, secret: str) -> tuple[bool, Key | None]:
        """Whether the store asks for keys, and the key with this secret."""
        required, row = self._storage.read(SYSTEM, Table.API_KEYS, [REQUIRED, _digest(secret)])
        return required is not None, Key.parse(row) if row else None

    def _by_digest(self) -> dict[bytes, Key]:
        pages = self._storage.pages(SYSTEM, Table.API_KEYS)
        return {at: Key.parse(row) for page in pages for at, row in page if at != REQUIRED}

    def _commit(self, rows: dict[bytes, bytes | None]) -> None:
        def build(head: Head) -> Batch:
            batch = new_batch(head, keep=1)
            batch.writes[Table.API_KEYS] = rows
            return batch

        self._storage.commit(SYSTEM, build)

    def _check(self, name: str, namespaces: Sequence[str]) -> None:
        if not name.isprintable() or len(name.encode()) > limits.NAME_BYTES:
            raise InvalidArgument(f"name: give at most {limits.NAME_BYTES} bytes of printable text")
        if not namespaces:
            raise InvalidArgument("namespace: give at least one, or `*` for all")
        for pattern in namespaces:
            if not pattern or "*" in pattern[:-1]:
                raise InvalidArgument("namespace: give a name, a prefix such as `cust/*`, or `*`")
            validation.name("namespace", pattern)


def _digest(secret: str) -> bytes:
    # A slow hash would add nothing: the secret is 256 random bits.
    return hashlib.sha256(secret.encode(errors="replace")).digest()
