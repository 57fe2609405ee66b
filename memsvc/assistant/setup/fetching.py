"""Does beforehand what would slow down a client's first session.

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
    """Those that a process with these settings loads, by setting."""
    if settings.server:
        return {}
    models = {"embedder": settings.embedder, "entailment": settings.entailment}
    # A store that does not open is reported where it is used.
    with suppress(MemsvcError, OSError), open_existing(settings) as storage:
        info = store_info.read(storage)
        models["embedder"] = store_info.embedder_of(storage, info, settings.embedder)
    return {role: name for role, name in models.items() if name != OFF}


def open_existing(settings: Settings) -> Storage:
    """Raises `NotFound` rather than make a store."""
    path = location(settings.store)
    if path and "://" in settings.store and path.is_file() and not path.stat().st_size:
        raise NotFound("the store is an empty file")  # in which SQLite would make its tables
    return open_storage(settings, create=False)


def fetch(settings: Settings, report: Callable[[str], None]) -> None:
    """On a terminal, the hub's client draws a progress bar for each download."""
    for role, name in models_of(settings).items():
        report(f"Fetching the {role} model, {name}")
        with download.loading(name):
            graph_file(download.model_folder(name))
    if not settings.server:
        report("Compiling the rules of the secret detector")
        shapes.scanner()


if __name__ == "__main__":
    fetch(load_settings(), print)
