"""An API key: its rights, and the namespaces that it covers."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Self

from memsvc.v1 import api_key_pb2 as pb

EVERY_NAMESPACE = "*"


class Rights(IntEnum):
    """The rights of an API key. Each level includes the ones before it."""

    READ = pb.RIGHTS_READ
    WRITE = pb.RIGHTS_WRITE
    ADMIN = pb.RIGHTS_ADMIN

    @property
    def label(self) -> str:
        return self.name.lower()


@dataclass(frozen=True)
class Key:
    """An API key's rights and namespaces. Its `id` is a prefix of the key's hash, and is not
    secret."""

    id: str
    name: str
    rights: Rights
    namespaces: tuple[str, ...]
    created_at: str
    makers: tuple[str, ...] = ()  # ids of the key that made it, of that key's maker, and so on

    def covers(self, namespace: str) -> bool:
        return namespace in self.namespaces or self.covers_prefix(namespace)

    def covers_prefix(self, prefix: str) -> bool:
        """True if the key covers every namespace that starts with `prefix`."""
        return any(own.endswith("*") and prefix.startswith(own[:-1]) for own in self.namespaces)

    def includes(self, other: Self) -> bool:
        """True if this key has all the rights and namespaces of `other`."""
        return self.rights >= other.rights and all(
            self.covers_prefix(pattern[:-1]) if pattern.endswith("*") else self.covers(pattern)
            for pattern in other.namespaces
        )

    def descends_from(self, other: Self) -> bool:
        return other.id in self.makers

    def as_dict(self) -> dict[str, object]:
        return vars(self) | {"rights": self.rights.label}

    def to_proto(self) -> pb.ApiKey:
        key = pb.ApiKey(
            id=self.id,
            name=self.name,
            rights=f"RIGHTS_{self.rights.name}",
            namespaces=self.namespaces,
            makers=self.makers,
        )
        key.created_at.FromJsonString(self.created_at)
        return key
