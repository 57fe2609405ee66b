"""What a Mem0 configuration means to memsvc."""

import hashlib
import json
import os
import re
import warnings
from collections.abc import Mapping
from typing import Any, NamedTuple

DEFAULT_COLLECTION = "mem0"
REPLACED = ("vector_store", "embedder", "llm", "history_db_path")  # by memsvc's store and models
DEFAULT_PROVIDER = "qdrant"
# The settings of a vector store that may change while it stays the same store.
_INCIDENTAL = re.compile(r"(.*_)?(key|password|token|secret|dims)|user(name)?|collection_name")


class Config(NamedTuple):
    collection: str
    settings: dict[str, Any]


def read(config: Mapping[str, Any] | None) -> Config:
    """Warns of the parts that memsvc stands in for, and refuses those that it lacks."""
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
    """The collection's name, with a hash of where Mem0 would keep it: two stores share nothing."""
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
