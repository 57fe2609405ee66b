"""Moves a project's memories to its new namespace when it gains or changes its remote.

A repository gets a random id in `.git/memsvc`, and the store's state folder records the id and the
namespace last seen at its path. The same id under a new namespace is taken for the same project,
unless its git history is unrelated or the new namespace belongs to another project. In those cases
nothing moves, since memories that were mixed cannot be separated again.
"""

import json
import os
import shlex
import subprocess
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from memsvc.api import limits
from memsvc.api.context import CallContext
from memsvc.api.messages import batches
from memsvc.assistant.hooks.project import SALT, Repository, namespace_of
from memsvc.assistant.paths import Place, digest, save
from memsvc.assistant.resident import problems
from memsvc.atomic import locked
from memsvc.config import Settings
from memsvc.errors import MemsvcError, PermissionDenied, cause_of
from memsvc.locations import IS_POSIX, location
from memsvc.mcp.backend import Backend
from memsvc.mcp.connection import Connection
from memsvc.v1.memory_pb2 import ExportRequest, ForgetRequest, ImportRequest, ListRequest, Memory
from memsvc.v1.record_pb2 import Item

Send = Callable[[str, Any], Any]

SETTLE_SECONDS = 60  # how long after a change writes may still reach the old namespace
_MOVED = ("memory", "ledger")  # with its ledgers, a project's forgotten turns stay forgotten


@dataclass
class _Checkout:
    """The saved state of the repository at one path, as last seen."""

    id: str
    namespace: str
    roots: list[str]  # its root, and those of any local repositories that gave it its namespace
    # Old namespaces that may still hold its memories.
    former: list[str] = field(default_factory=list)
    changed_at: float = 0.0
    came_from: str = ""  # its namespace before the change
    commit: str = ""  # its HEAD; until a change is checked, the HEAD from before
    is_checked: bool = True  # False from a change until `_check` has decided on the move
    is_guest: bool = False  # it uses another project's namespace, so moves nothing on leaving


def follow(settings: Settings, folder: str, send: Send | None) -> None:
    """Record the namespace of the folder's repository and, given `send`, move its memories there.

    A failure is saved for `memsvc status`, and the next call tries again.
    """
    repository = Repository.around(folder)
    if settings.namespace or not (repository and IS_POSIX and os.access(repository.git, os.W_OK)):
        return
    place = Place.of(settings.model_dump())
    try:
        repository.marks.mkdir(exist_ok=True)
        with locked(repository.marks):
            follower = _Follower(repository, place, settings)
            follower.note()
            if send:
                follower.gather(send)
    except (MemsvcError, OSError) as error:
        problems.note(f"the project's memories could not follow it: {cause_of(error)}", place)


class _Follower:
    def __init__(self, repository: Repository, place: Place, settings: Settings) -> None:
        self._repository, self._place = repository, place
        self._is_shared = bool(settings.server) or location(settings.store) is None
        self._file = place.state / "checkouts" / f"{digest(str(repository.root))}.json"
        self._checkout = self._identified()

    def note(self) -> None:
        checkout, project = self._checkout, self._repository.project()
        if project.namespace != checkout.namespace:
            self._change_to(project.namespace)
        if checkout.is_checked:
            checkout.commit = self._repository.commit
        checkout.roots = sorted({*checkout.roots, str(project.root)})
        self._save()

    def gather(self, send: Send) -> None:
        """Move the memories of former namespaces to the current one, unless a checkout still uses
        them.

        On a shared store they are copied instead, since clones on other machines may need them.
        """
        checkout, local = self._checkout, self._repository.local_namespace
        if checkout.namespace == local or not checkout.former:
            return  # without a remote, leave them: a new clone may want them
        if not checkout.is_checked:
            self._check(send)
        is_settled = time.time() > checkout.changed_at + SETTLE_SECONDS
        is_last_time = is_settled and not self._place.pending()
        in_use = set(self._namespaces_in_use())
        for name in checkout.former.copy():
            is_others_too = self._is_shared and name != local  # clones on other machines
            if name not in in_use:
                _transfer(send, name, checkout.namespace, keep=is_others_too)
            if name in in_use or is_others_too or is_last_time:
                checkout.former.remove(name)
                self._save()

    def _change_to(self, namespace: str) -> None:
        checkout, former = self._checkout, set(self._checkout.former)
        is_own = checkout.is_checked and not checkout.is_guest
        if is_own or checkout.namespace == self._repository.local_namespace:
            former.add(checkout.namespace)
        is_first_sight = not checkout.roots
        checkout.is_checked = is_first_sight or namespace in former or not former
        checkout.former, checkout.is_guest = sorted(former - {namespace}), False
        checkout.came_from, checkout.namespace = checkout.namespace, namespace
        checkout.changed_at = time.time()

    def _check(self, send: Send) -> None:
        """Cancel the move if the git history is unrelated, or the new namespace is another
        project's."""
        checkout = self._checkout
        brought = {name: first for name in checkout.former if (first := _first(send, name))}
        if brought and _are_unrelated(self._repository, checkout.commit):
            self._leave(brought, "the repository has another history")
        elif brought and self._was_taken(_first(send, checkout.namespace), brought):
            self._leave(brought, "that had memories already")
            checkout.is_guest = True
        checkout.is_checked, checkout.commit = True, self._repository.commit
        self._save()

    def _was_taken(self, first: Memory | None, brought: dict[str, Memory]) -> bool:
        """True if another project used the new namespace before the change.

        `first` is that namespace's oldest memory, and `brought` has the oldest of each former
        namespace.
        """
        checkout = self._checkout
        if not first or first.recorded_at.ToNanoseconds() >= checkout.changed_at * 1e9:
            return False
        # Another clone of this project may have moved first, on a shared store or on this machine.
        is_copy = any(each.id == first.id for each in brought.values())
        return not is_copy and not any(
            other.namespace == checkout.namespace and other.came_from in brought
            for other in self._others()
            if other.is_checked and not other.is_guest
        )

    def _leave(self, names: Iterable[str], reason: str) -> None:
        """Cancel the move, and leave the user a note on how to copy these namespaces by hand."""
        new, self._checkout.former = self._checkout.namespace, []
        commands = "; ".join(
            f"memsvc export -n {shlex.quote(name)} | memsvc import -n {shlex.quote(new)}"
            for name in names
        )
        cause = f"the project's memories did not follow it to {new}, since {reason}"
        problems.note(f"{cause}; if it is the same project, run `{commands}`", self._place)

    def _identified(self) -> _Checkout:
        """Return this repository's saved state, or a new one if its path has none or another's."""
        repository, known = self._repository, _read(self._file)
        if not (marker := repository.marks / "id").exists():
            marker.write_text(os.urandom(16).hex())
        own_id = marker.read_text()
        if known and known.id == own_id:
            return known
        if known or (repository.was_cloned and any(repository.remotes())):
            (repository.marks / SALT).write_text(own_id)  # avoid an earlier repository's namespace
        return _Checkout(own_id, repository.local_namespace, [])

    def _namespaces_in_use(self) -> Iterator[str]:
        """Yield the namespaces of this repository's remotes, such as an upstream, and of all
        checkouts."""
        yield from (remote.namespace for remote in self._repository.remotes())
        for checkout in (self._checkout, *self._others()):
            for repository in filter(None, map(Repository.around, checkout.roots)):
                yield repository.project().namespace

    def _others(self) -> Iterator[_Checkout]:
        files = (each for each in self._file.parent.glob("*.json") if each != self._file)
        return filter(None, map(_read, files))

    def _save(self) -> None:
        if self._checkout != _read(self._file):
            save(self._file, json.dumps(asdict(self._checkout)))


def _read(file: Path) -> _Checkout | None:
    with suppress(OSError, ValueError, TypeError):
        return _Checkout(**json.loads(file.read_bytes()))
    return None


def _are_unrelated(repository: Repository, earlier: str) -> bool:
    """True if git finds no common ancestor of the commit `earlier` and the current one."""
    if not earlier or earlier == repository.commit:
        return False
    command = ["git", "--git-dir", str(repository.git), "merge-base", earlier, repository.commit]
    with suppress(OSError):
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True)
        return done.returncode == 1
    return False


def _first(send: Send, namespace: str) -> Memory | None:
    """Return a namespace's oldest memory, or `None` if it is empty or may not be read."""
    with suppress(PermissionDenied):
        page = send("List", ListRequest(namespace=namespace, page_size=1))
        return next(iter(page.memories), None)
    return None


def _transfer(send: Send, old: str, new: str, *, keep: bool) -> None:
    """Copy all records from `old` to `new`, then forget the originals unless `keep`. Safe to
    repeat."""
    items: list[Item] = []
    with suppress(PermissionDenied):  # a key that may not read it has written nothing there
        for part in send("Export", ExportRequest(namespace=old)):
            items += (item for item in part.items if item.WhichOneof("content") in _MOVED)
    if not items:
        return
    send("Import", [ImportRequest(namespace=new, items=batch) for batch in batches(items)])
    if not keep:
        ids = [item.memory.id for item in items if item.HasField("memory")]
        for start in range(0, len(ids), limits.IDS):
            send("Forget", ForgetRequest(namespace=old, ids=ids[start : start + limits.IDS]))


class FollowingBackend(Backend):
    """The backend of `memsvc mcp --project`. It redirects calls if the project's namespace
    changes."""

    def __init__(self, backend: Backend, settings: Settings, folder: str) -> None:
        super().__init__(settings)
        self._backend, self._folder = backend, folder

    def connect(self, call: CallContext | None = None) -> Connection:
        connection = self._backend.connect(call)
        follow(self._settings, self._folder, connection.send)
        first, present = connection.namespaces.own, namespace_of(self._folder)

        def send(rpc: str, request: Any) -> Any:
            if request.namespace == first:  # the tools' schemas still name the original namespace
                request.namespace = present
            return connection.send(rpc, request)

        return replace(connection, send=send)

    def warm_up(self) -> None:
        follow(self._settings, self._folder, None)
        self._backend.warm_up()

    def flush(self) -> None:
        self._backend.flush()

    def close(self) -> None:
        self._backend.close()
