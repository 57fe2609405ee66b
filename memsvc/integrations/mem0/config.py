"""Translates a Mem0 configuration into a collection name and memsvc settings."""

import hashlib
import json
import os
import re
import warnings
from collections.abc import Mapping
from typing import Any, NamedTuple

DEFAULT_COLLECTION = "mem0"
# memsvc's store and models replace these
REPLACED = ("vector_store", "embedder", "llm", "history_db_path")
DEFAULT_PROVIDER = "qdrant"
# Settings that do not identify a vector store, such as its credentials.
_INCIDENTAL = re.compile(r"(.*_)?(key|password|token|secret|dims)|user(name)?|collection_name")


class Config(NamedTuple):
    collection: str
    settings: dict[str, Any]


def read(config: Mapping[str, Any] | None) -> Config:
    """Parse a Mem0 config. Warns of the parts that memsvc replaces, and rejects unsupported
    ones."""
    if not isinstance(config, Mapping | None):
        raise ValueError("config: must be a dict, as from_config takes")
    given = {name: part for name, part in (config or {}).items() if part}
    if unknown := given.keys() - {*REPLACED, "version", "memsvc"}:
        raise ValueError(f"config: memsvc cannot honour {', '.join(sorted(unknown))}; remove it")
    if replaced := [name for name in REPLACED if name in given]:
        warnings.warn(
            f"config: memsvc's own store and models take the place of {', '.join(replaced)}, so "
            "what Mem0 stored is not seen. Choose them with settings, as in config['memsvc']",
            stacklevel=4,
        )
    return Config(_collection(given.get("vector_store", {})), given.get("memsvc", {}))


def _collection(store: Mapping[str, Any]) -> str:
    """Return the collection's name, with a hash of the vector store's settings unless they are
    default.

    So two configurations that name different stores share no memories.
    """
    settings = store.get("config") or {}
    name = settings.get("collection_name", DEFAULT_COLLECTION)
    place = {
        setting: os.path.abspath(value) if setting == "path" else value
        for setting, value in settings.items()
        if not _INCIDENTAL.fullmatch(setting) and not isinstance(value, bool | None)
    }
    provider = store.get("provider", DEFAULT_PROVIDER)
    if provider == DEFAULT_PROVIDER and not place:
        return str(name)
    try:
        spelt = json.dumps([provider, place], sort_keys=True)
    except TypeError as error:
        raise ValueError(
            f"vector_store: memsvc cannot tell which store an object stands for ({error}); "
            "give a collection_name in its place"
        ) from None
    return f"{name}@{hashlib.sha256(spelt.encode()).hexdigest()[:12]}"
