"""Does beforehand what would slow down a client's first session."""

from collections.abc import Callable

from memsvc.config import OFF, Settings
from memsvc.models import download
from memsvc.models.graphs import graph_file
from memsvc.text.secrets import shapes


def models_of(settings: Settings) -> dict[str, str]:
    """Those that a process with these settings loads, by setting."""
    models = {"embedder": settings.embedder, "entailment": settings.entailment}
    return {} if settings.server else {role: name for role, name in models.items() if name != OFF}


def fetch(settings: Settings, report: Callable[[str], None]) -> None:
    """On a terminal, the hub's client draws a progress bar for each download."""
    for role, name in models_of(settings).items():
        report(f"Fetching the {role} model, {name}")
        with download.loading(name):
            graph_file(download.model_folder(name))
    if not settings.server:
        report("Compiling the rules of the secret detector")
        shapes.scanner()
