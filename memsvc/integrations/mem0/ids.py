"""Maps Mem0's ids to namespaces, and encodes a memory's owner and id as a UUID.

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
OWN = "mem0:"  # the prefix of this adapter's own metadata names

_VERSION = "8"  # the UUID version for custom formats, so that no random UUID matches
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
    """Decode a Mem0 memory id. Returns `None` if this adapter cannot have issued it."""
    if not _MEMORY_ID.fullmatch(text := str(memory_id)):
        return None
    digits = text.replace("-", "")
    return Address(digits[:16], digits[16:])


def checked(given: Mapping[str, object]) -> dict[str, str]:
    """Return the user, agent and run ids that are set, as trimmed text. At least one is
    required."""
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
    """Return metadata with a hash of each id, to filter on. Redaction could alter the id itself."""
    return {OWN + name: _name_of(_digest(name, value)) for name, value in ids.items()}


def _digest(name: str, value: str) -> str:
    return hashlib.sha256(f"{name}={value}".encode(errors="surrogatepass")).hexdigest()[:32]


def _name_of(digest: str) -> str:
    return f"h{digest}"  # digits alone could pass for a card number, and be redacted


class Collection:
    """The namespaces of one Mem0 collection. A colon in their names avoids other adapters'
    names."""

    def __init__(self, client: Client, name: str) -> None:
        self._client = client
        root, _, escaped = namespace_of(client.namespace, name, field="collection_name").rpartition(
            "/"
        )
        self._prefix = f"{root}/{OWN}{escaped}/{_name_of('')}"

    def namespace(self, owner: str) -> str:
        return self._prefix + owner

    def owners(self, ids: Mapping[str, str]) -> list[str]:
        """Return the owners who may have memories with these ids: all of them, without a
        `user_id`."""
        if "user_id" in ids:
            return [owner_of(ids)]
        names = self._client.list_namespaces(self._prefix)
        endings = (each.removeprefix(self._prefix) for each in names)
        return [each for each in endings if re.fullmatch("[0-9a-f]{16}", each)]
