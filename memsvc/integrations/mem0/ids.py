"""Mem0's ids as namespaces, and a memory's id as a UUID that says where the memory is.

A memory's owner is its `user_id`, or else its `agent_id`, or else its `run_id`. Each owner has a
namespace, named by a hash so that an id of any length and any characters fits.
"""

import hashlib
import re
import uuid
from collections.abc import Mapping
from typing import NamedTuple

from memsvc.client import Client
from memsvc.integrations.service import namespace_of

NAMES = ("user_id", "agent_id", "run_id")
WILDCARD = "*"
OWN = "mem0:"  # starts the names of the metadata that this adapter keeps for itself

_VERSION = "8"  # of a custom UUID, so that no random one passes for a memory's id
_MEMORY_ID = re.compile(
    rf"[0-9a-f]{{8}}-[0-9a-f]{{4}}-{_VERSION}[0-9a-f]{{3}}-[0-9a-f]{{4}}-[0-9a-f]{{12}}"
)


class Address(NamedTuple):
    """Where a memory is: its owner's hash and its id in memsvc, of 16 hexadecimal digits each."""

    owner: str
    id: str

    @property
    def memory_id(self) -> str:
        return str(uuid.UUID(self.owner + self.id))


def address_of(memory_id: object) -> Address | None:
    """`None` for an id that this adapter cannot have given out."""
    if not _MEMORY_ID.fullmatch(text := str(memory_id)):
        return None
    digits = text.replace("-", "")
    return Address(digits[:16], digits[16:])


def checked(given: Mapping[str, object]) -> dict[str, str]:
    """The ids that are set, as Mem0 reads them: trimmed text. There must be one."""
    ids = {name: str(given[name]).strip() for name in NAMES if given.get(name) is not None}
    for name, value in ids.items():
        if len(value.split()) != 1:
            raise ValueError(f"{name}: must be one id, not empty and without whitespace")
        if value == WILDCARD:
            raise ValueError(f"{name}: * would stand for everybody; give one id")
    if not ids:
        raise ValueError(f"give at least one of {', '.join(NAMES)}")
    return ids


def owner_of(ids: Mapping[str, str]) -> str:
    name = next(name for name in NAMES if name in ids)
    digest = _digest(name, ids[name])
    return digest[:12] + _VERSION + digest[13:16]


def marks_of(ids: Mapping[str, str]) -> dict[str, str]:
    """The metadata by which memsvc filters on ids. Redaction may change an id, but not its hash."""
    return {OWN + name: _name_of(_digest(name, value)) for name, value in ids.items()}


def _digest(name: str, value: str) -> str:
    return hashlib.sha256(f"{name}={value}".encode(errors="surrogatepass")).hexdigest()[:32]


def _name_of(digest: str) -> str:
    return f"h{digest}"  # digits alone could pass for a card number, and be redacted


class Collection:
    """The namespaces of one Mem0 collection. The colon keeps them from other adapters' users."""

    def __init__(self, client: Client, name: str) -> None:
        self._client = client
        root, _, escaped = namespace_of(client.namespace, name, field="collection_name").rpartition(
            "/"
        )
        self._prefix = f"{root}/{OWN}{escaped}/{_name_of('')}"

    def namespace(self, owner: str) -> str:
        return self._prefix + owner

    def owners(self, ids: Mapping[str, str]) -> list[str]:
        """Those who may have memories with these ids. Any user may have an agent's or a run's."""
        if "user_id" in ids:
            return [owner_of(ids)]
        names = self._client.list_namespaces(self._prefix)
        endings = (each.removeprefix(self._prefix) for each in names)
        return [each for each in endings if re.fullmatch("[0-9a-f]{16}", each)]
