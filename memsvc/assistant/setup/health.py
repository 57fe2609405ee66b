"""Checks whether memsvc would work with given settings: its models, store and resident process."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from importlib.machinery import PathFinder
from importlib.util import find_spec
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from memsvc.api import validation
from memsvc.assistant.paths import LONGEST_SOCKET_PATH, Place
from memsvc.assistant.resident import client, problems
from memsvc.assistant.setup import variables
from memsvc.assistant.setup.fetching import models_of, open_existing
from memsvc.client import connect_as_set
from memsvc.config import Settings
from memsvc.engine import readability, store_info
from memsvc.errors import (
    FailedPrecondition,
    InvalidArgument,
    MemsvcError,
    NotFound,
    Unavailable,
    cause_of,
)
from memsvc.mcp.connection import Namespaces
from memsvc.mcp.format import label
from memsvc.models import download
from memsvc.models.embedder import identity_of
from memsvc.models.references import name_of
from memsvc.storage import location
from memsvc.storage.base import SYSTEM, Storage, Table
from memsvc.v1.record_pb2 import Record

SERVER_SECONDS = 5
# The language check reads this many namespaces, and samples from this many records of each.
MOST_NAMESPACES, SAMPLED_FROM = 100, 1000
RESIDENT = "resident process"
OK, NOTE, FAULT = "ok", "note", "FAULT"


class Finding(NamedTuple):
    level: str
    subject: str
    message: str  # for a fault, its cause and then its remedy


def caught(subject: str, findings: Iterable[Finding]) -> Iterator[Finding]:
    """Yield a check's findings. If it raises, yield the error as a fault, so other checks go on."""
    try:
        yield from findings
    except MemsvcError as error:
        yield Finding(FAULT, subject, str(error))
    except OSError as error:
        yield Finding(FAULT, subject, f"{cause_of(error)}; mend the path")


def check(settings: Settings) -> Iterator[Finding]:
    if settings.server:
        yield from caught("server", _server(settings))
    else:
        for role, name in models_of(settings).items():
            yield from caught(role, _model(role, name))
        yield from caught("store", _store(settings))
    yield from caught(RESIDENT, _resident(settings))


def check_names(settings: Settings) -> None:
    """Validate the namespaces, and check that the extractor's and summarizer's modules exist.

    The modules are located, but not imported.
    """
    for namespace in (
        settings.namespace,
        settings.personal,
        *settings.also_read,
        *settings.also_write,
    ):
        validation.name("namespace", namespace)
    folders = list(filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep)))
    for setting in () if settings.server else ("extractor", "summarizer"):
        module = re.split("[.:]", settings.function_name(setting))[0]
        if module and not (find_spec(module) or PathFinder.find_spec(module, folders)):
            raise InvalidArgument(
                f"setting {setting}: there is no module {module}; install it, or set PYTHONPATH"
            )


def _server(settings: Settings) -> Iterator[Finding]:
    with connect_as_set(settings, SERVER_SECONDS) as remote:
        next(remote.list_namespaces(page_size=1), None)  # a call that every API key may make
        yield Finding(OK, "server", f"{settings.server} answers")
        for namespace in Namespaces.of(settings).readable:
            with suppress(MemsvcError):  # the API key may not cover this namespace
                yield from _advised(namespace, remote.stats(namespace=namespace).embedder_advice)


def _model(role: str, name: str) -> Iterator[Finding]:
    try:
        download.model_folder(name, offline=True)
    except Unavailable as error:
        yield Finding(FAULT, role, f"{error}; fetch it with `memsvc setup CLIENT`")
    else:
        yield Finding(OK, role, f"{name} is on this machine")


def _store(settings: Settings) -> Iterator[Finding]:
    place = variables.place(settings)
    if path := location(settings.store):
        _check_writable(path)
    try:
        with open_existing(settings) as storage:
            storage.commit(SYSTEM, lambda _: None)  # takes the write lock, and writes nothing
            info = store_info.read(storage)
            embedder = store_info.embedder_of(storage, info, settings.embedder)
            notes = list(_languages(storage, settings.embedder))
    except NotFound:
        yield Finding(NOTE, "store", f"{place} does not exist yet; the first write makes it")
        return
    if info and (identity := _identity(embedder)):
        store_info.check_embedder(info, settings.embedder, identity)
    elif info and name_of(info.embedder) != name_of(settings.embedder):
        raise FailedPrecondition(
            f"{place} was embedded with {info.embedder}, not {settings.embedder}; set `embedder` "
            "to the first, or move the store with `memsvc reindex`"
        )
    yield Finding(OK, "store", f"{place} opens for writing")
    yield from notes


def _languages(storage: Storage, embedder: str) -> Iterator[Finding]:
    """Yield advice for each namespace in a language that the embedder cannot read.

    It samples the records directly, since loading an index may take long.
    """
    reads = readability.tokenizer_reads(storage, embedder)
    for namespace in islice(storage.all_namespaces(), MOST_NAMESPACES):
        rows = readability.sample_of(storage.scan(namespace, Table.RECORDS, b"", SAMPLED_FROM))
        share = readability.unreadable_share((Record.FromString(row) for _, row in rows), reads)
        yield from _advised(namespace, readability.advice(share))


def _advised(namespace: str, advice: str) -> Iterator[Finding]:
    if advice:
        yield Finding(NOTE, "embedder", f"in the namespace {label(namespace)}, {advice}")


def _resident(settings: Settings) -> Iterator[Finding]:
    place, store = Place.of(settings.model_dump()), variables.place(settings)
    _check_writable(place.state)
    _check_writable(place.socket)
    if place.socket.parent.exists() or len(bytes(place.socket)) > LONGEST_SOCKET_PATH:
        place.secure()  # guarded, since this creates a missing folder
    process = client.status(place) if place.socket.exists() else None
    if process is None:
        yield Finding(OK, RESIDENT, f"none runs for {store}; it starts on demand")
        if pending := len(place.pending()):
            yield Finding(NOTE, RESIDENT, f"messages that wait for its next start: {pending}")
    elif problem := process.get("problem") or _failed_model(process["models"]):
        yield Finding(FAULT, RESIDENT, f"{problem} (`memsvc stop` ends it; see {place.log})")
    else:
        yield Finding(OK, RESIDENT, f"pid {process['pid']} serves {store}")
        if overridden := ", ".join(process["overridden_settings"]):
            yield Finding(
                NOTE, RESIDENT, f"it started with another {overridden}; `memsvc stop` ends it"
            )
    if last := problems.last(place):
        yield Finding(NOTE, RESIDENT, f"a hook last failed at {last['time']}: {last['cause']}")


def _failed_model(models: dict[str, str]) -> str | None:
    failed = (f"{role} {state}" for role, state in models.items() if state.startswith("unavail"))
    return next(failed, None)


def _check_writable(path: Path) -> None:
    nearest = next(each for each in (path, *path.absolute().parents) if os.path.exists(each))
    if not os.access(nearest, os.W_OK):
        raise FailedPrecondition(
            f"cannot write to {nearest}; mend its permissions or choose another place"
        )


def _identity(name: str) -> str | None:
    with suppress(MemsvcError), download.loading(name):
        return identity_of(name, download.model_folder(name, offline=True))
    return None
