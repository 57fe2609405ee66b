"""Saves indexes to files, so that a restart need not read every record or train IVF again.

An index keeps the vectors and tags of removed memories until it is rebuilt, and compaction must
erase those. So compaction starts a new generation of the store, and no process saves or loads an
index that was built in an earlier generation.
"""

import json
import logging
import secrets
from collections.abc import Callable
from hashlib import blake2b
from pathlib import Path
from typing import Any

import faiss
import numpy as np
from numpy.typing import NDArray

from memsvc.atomic import locked, replacing
from memsvc.index.documents import Facet
from memsvc.index.local.columns import COLUMNS, Columns, Numbers
from memsvc.index.local.index import LocalIndex
from memsvc.index.local.postings import Postings, Segment
from memsvc.index.local.vectors import Vectors
from memsvc.index.version import full_version
from memsvc.storage import meta
from memsvc.storage.base import Head, Storage
from memsvc.storage.files import make_private

log = logging.getLogger(__name__)

_GENERATION = b"generation"


def generation(storage: Storage) -> int:
    return int.from_bytes(meta.read(storage, _GENERATION))


def start_generation(storage: Storage) -> None:
    if storage.snapshots:
        meta.update(storage, _GENERATION, lambda _: secrets.token_bytes(8))


def path_of(folder: Path, namespace: str) -> Path:
    return folder / f"{blake2b(namespace.encode(), digest_size=16).hexdigest()}.index"


def capture(index: LocalIndex, head: Head) -> dict[str, NDArray[Any]]:
    """Return a copy of the index as named arrays, for `save`. The caller must lock out writers."""
    about = {
        "version": full_version(),
        "generation": index.generation,
        "head": head,
        "segments": len(index.postings.segments),
        "labels": {kind: list(labels) for kind, labels in index.labels.items()},
    }
    arrays = {name: index.rows[name].copy() for name in COLUMNS}
    arrays["about"] = np.frombuffer(json.dumps(about).encode(), np.uint8)
    arrays["numbers"] = index.numbers.entries.copy()
    arrays["flat"] = faiss.serialize_index(index.vectors.flat)
    if (ivf := index.vectors.ivf) is not None:
        arrays["ivf"] = faiss.serialize_index(ivf)
    for number, segment in enumerate(index.postings.segments):
        arrays |= {f"{name}{number}": array for name, array in segment._asdict().items()}
    return arrays


def save(path: Path, arrays: dict[str, Any], outdated: Callable[[], bool] = lambda: False) -> None:
    """Write the arrays from `capture` to a file, unless `outdated()` is true.

    There is no fsync, and errors are only logged: a lost or torn file costs only a rebuild.
    `outdated` is called under the lock that compaction holds while it empties the folder.
    """
    partial = path.with_name("partial")  # a fixed name, so crashes leave at most one such file
    try:
        with locked(make_private(path.parent)):
            if outdated():
                return
            with replacing(path, sync=False, draft=partial) as file:
                np.savez(file, **arrays)
    except OSError as error:
        log.warning("could not save an index: %s", error.strerror)


def load(path: Path, generation: int) -> tuple[LocalIndex, Head] | None:
    """Read a saved index and the log head that it reflects.

    Returns `None` if the file is missing, damaged, or of another version or generation.
    """
    try:
        with path.open("rb") as file, np.load(file) as arrays:
            about = json.loads(arrays["about"].tobytes())
            if (about["version"], about.get("generation", 0)) != (full_version(), generation):
                return None
            flat = faiss.deserialize_index(arrays["flat"])
            ivf = faiss.deserialize_index(arrays["ivf"]) if "ivf" in arrays.files else None
            index = LocalIndex(flat.d, generation)
            index.vectors = Vectors(flat.d, flat, ivf)
            index.rows = Columns({name: arrays[name] for name in COLUMNS})
            index.numbers = Numbers(arrays["numbers"])
            index.postings = Postings(
                [
                    Segment(*(arrays[f"{name}{number}"] for name in Segment._fields))
                    for number in range(about["segments"])
                ]
            )
            index.labels = {Facet(kind): set(labels) for kind, labels in about["labels"].items()}
            index.find_owners()
            return index, Head(*about["head"])
    except FileNotFoundError:
        return None
    except Exception:  # damage shows as an error of zipfile, numpy, json or FAISS
        log.warning("a saved index is damaged; rebuilding it from the store")
        return None
