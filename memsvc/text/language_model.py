"""Loads py3langid's model, which tells languages apart.

It comes compressed, and unpacking it takes a third of a second and 76 MB. So the first process
saves its arrays in the cache, and later ones map those files and read only the pages that they use.
"""

from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs
from py3langid import __version__ as version
from py3langid.langid import MODEL_FILE, LanguageIdentifier

from memsvc.atomic import replacing

# The arguments of `LanguageIdentifier`, which it keeps under the same names.
ARRAYS = ("nb_ptc", "nb_pc", "nb_classes", "tk_nextmove", "tk_output", "tk_row")


def load_identifier() -> Any:
    folder = platformdirs.user_cache_path("memsvc") / "models" / f"py3langid-{version}"
    # The cache is only a shortcut. Its files may be missing or damaged, its disk full or read-only,
    # and a later py3langid may keep other arrays.
    with suppress(Exception):
        return _mapped(folder)
    identifier = LanguageIdentifier.from_model_file(MODEL_FILE)
    with suppress(Exception):
        _save(identifier, folder)
    return identifier


def _mapped(folder: Path) -> Any:
    arrays: dict[str, Any] = {
        name: np.asarray(np.load(folder / f"{name}.npy", mmap_mode="r")) for name in ARRAYS
    }
    # py3langid reads these one item at a time, and a memoryview gives it plain Python numbers.
    views = {name: arrays[name].data for name in ("tk_nextmove", "tk_output", "tk_row")}
    return LanguageIdentifier(**arrays | views | {"nb_classes": arrays["nb_classes"].tolist()})


def _save(identifier: Any, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name in ARRAYS:
        with replacing(folder / f"{name}.npy", mode=0o644) as file:
            np.save(file, getattr(identifier, name))
