"""What a Mem0 configuration means to memsvc."""

import warnings
from collections.abc import Mapping
from typing import Any, NamedTuple

DEFAULT_COLLECTION = "mem0"
REPLACED = ("vector_store", "embedder", "llm", "history_db_path")  # by memsvc's store and models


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
            f"config: memsvc's own store and models take the place of {', '.join(replaced)}; only "
            "collection_name is read. Choose them with memsvc's settings, as in config['memsvc']",
            stacklevel=4,
        )
    store = given.get("vector_store", {}).get("config") or {}
    return Config(store.get("collection_name", DEFAULT_COLLECTION), given.get("memsvc", {}))
