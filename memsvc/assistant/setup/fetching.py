"""Downloads the models and compiles the secret rules ahead of a client's first session.

The container image runs it as `python -m memsvc.assistant.setup.fetching`.
"""

from collections.abc import Callable
from contextlib import suppress

from memsvc.config import OFF, Settings, load_settings
from memsvc.engine import store_info
from memsvc.errors import MemsvcError, NotFound
from memsvc.models import download
from memsvc.models.graphs import graph_file
from memsvc.storage import location, open_storage
from memsvc.storage.base import Storage
from memsvc.text.secrets import shapes


def models_of(settings: Settings) -> dict[str, str]:
    """Return the models that these settings would load, by role: "embedder" and "entailment"."""
    if settings.server:
        return {}
    models = {"embedder": settings.embedder, "entailment": settings.entailment}
    # A store that does not open is reported where it is used.
    with suppress(MemsvcError, OSError), open_existing(settings) as storage:
        info = store_info.read(storage)
        models["embedder"] = store_info.embedder_of(storage, info, settings.embedder)
    return {role: name for role, name in models.items() if name != OFF}


def open_existing(settings: Settings) -> Storage:
    """Open the store if it exists. Otherwise raise `NotFound`, and create nothing."""
    path = location(settings.store)
    if path and "://" in settings.store and path.is_file() and not path.stat().st_size:
        # Opening it would make SQLite create the tables.
        raise NotFound("the store is an empty file")
    return open_storage(settings, create=False)


def fetch(settings: Settings, report: Callable[[str], None]) -> None:
    """Download the models and compile the secret rules, announcing each step through `report`."""
    for role, name in models_of(settings).items():
        report(f"Fetching the {role} model, {name}")
        with download.loading(name):
            graph_file(download.model_folder(name))
    if not settings.server:
        report("Compiling the rules of the secret detector")
        shapes.scanner()


if __name__ == "__main__":
    fetch(load_settings(), print)
