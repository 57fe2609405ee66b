"""The outbox: messages from hooks, redacted and saved on disk until `Remember` has stored them.

Each message is one file, which any resident process of the store may send. Sending it twice does no
harm, since `Remember` skips a message that it has seen. A waiting message is dropped if its
namespace, session or source is forgotten meanwhile, or if the store is deleted.
"""

import json
import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import NamedTuple

from memsvc.api.limits import DEFAULT_NAMESPACE
from memsvc.assistant.paths import Place, digest, save
from memsvc.assistant.resident import store_mark
from memsvc.assistant.resident.loader import Loader
from memsvc.assistant.resident.redactor import Redactor
from memsvc.errors import InvalidArgument, MemsvcError, ResourceExhausted, cause_of
from memsvc.v1.memory_pb2 import ForgetRequest, RememberRequest

log = logging.getLogger(__name__)

MOST_MESSAGES = 10_000
LONGEST = 64_000  # characters; a longer message, such as a pasted log, keeps its two ends
RETRY_SECONDS = 2.0  # also how often to look for messages from other processes
LONGEST_PAUSE_SECONDS = 120.0
POLL_SECONDS = 0.02


class Utterance(NamedTuple):
    namespace: str
    session_id: str
    role: str
    text: str
    tags: list[str]
    at_ns: int


class Outbox:
    def __init__(self, place: Place, loader: Loader, note: Callable[[str], None]) -> None:
        self.problem: str | None = None  # why messages cannot be sent
        self._place, self._loader, self._note = place, loader, note
        self._screening = ThreadPoolExecutor(1, "memsvc-screen")  # one thread, to keep the order
        self._redactor = Redactor(place.sessions)
        self._unscreened: set[str] = set()
        # Messages that could not be saved, as on a full disk.
        self._unsaved: dict[str, Utterance] = {}
        self._arrived = threading.Event()
        self._sending = threading.Lock()
        self._sent = threading.Condition()
        self._closed = False
        self._inherited = self._newest = max(place.pending(), default="")  # names sort by time

    def start(self) -> None:
        threading.Thread(target=self._serve, name="memsvc-outbox", daemon=True).start()

    def add(self, message: Utterance, *, refuses_secrets: bool) -> None:
        """Queue a message. It is redacted on another thread, as the detector may take seconds to
        load."""
        if len(self) >= MOST_MESSAGES:
            raise ResourceExhausted(
                f"{MOST_MESSAGES:,} messages wait to be stored; no more are kept"
            )
        self._unscreened.add(name := f"{message.at_ns:020}-{digest(message.session_id)}.json")
        self._newest = max(self._newest, name)
        self._screening.submit(self._keep, name, message, refuses_secrets)

    def __len__(self) -> int:
        return len(self._names())

    def holds(self, session_id: str) -> bool:
        """Whether a message of this session is not yet stored."""
        return any(digest(session_id) in name for name in self._names())

    def _names(self) -> set[str]:
        # Read the stages in the order that a message passes through them, so that none is missed.
        return {*self._unscreened.copy(), *self._unsaved.copy(), *self._place.pending()}

    @property
    def is_busy(self) -> bool:
        """True if exiting now would lose a message, or leave behind one that could be stored
        now."""
        return bool(self._unscreened or self._unsaved or (self._can_send and len(self)))

    def flush(self, seconds: float, session_id: str | None = None) -> None:
        """Wait up to `seconds` for messages to be stored or, if sending is not possible, saved to
        disk.

        With `session_id`, wait only for that session's messages.
        """
        deadline = time.monotonic() + seconds
        with self._sent:
            while (left := deadline - time.monotonic()) > 0:
                names = self._names() if self._can_send else self._unscreened.copy()
                if not any(session_id is None or digest(session_id) in name for name in names):
                    return
                # poll, since another process may send them
                self._sent.wait(min(left, POLL_SECONDS))

    def close(self) -> None:
        self._closed = True
        self._screening.shutdown()
        with self._sending:
            if self._loader.is_store_deleted:
                self._drop_until(self._newest)
            elif self._unsaved:
                self._note(f"{len(self._unsaved):,} messages were lost: {self.problem}")

    @property
    def _can_send(self) -> bool:
        return not (self.problem or self._loader.problem or self._loader.needs_download)

    def _keep(self, name: str, message: Utterance, refuses_secrets: bool) -> None:
        try:
            # Redact before cutting, since a cut could make a secret unrecognisable.
            text = self._redactor.redact(message.session_id, message.text)
            if text != message.text and refuses_secrets:
                return
            if len(text) > LONGEST:
                text = f"{text[: LONGEST // 2]}\n\n{text[-LONGEST // 2 :]}"
            message = message._replace(text=text)
            try:
                save(self._place.outbox / name, json.dumps(message))
            except OSError as error:
                self._unsaved[name] = message
                self._report(f"a message is held in memory only: {cause_of(error)}")
        except Exception as error:
            self._report(f"a message was dropped, unscreened for secrets: {cause_of(error)}")
        finally:
            self._unscreened.discard(name)
            self._arrived.set()

    def _drop_until(self, last: str) -> None:
        for name in self._place.pending():
            if name <= last:
                (self._place.outbox / name).unlink(missing_ok=True)

    def _drop_if_store_is_new(self) -> None:
        """Drop the messages left by earlier processes if the store was deleted and recreated
        since."""
        self._loader.opened.wait()
        with suppress(MemsvcError, OSError):  # as on a full disk
            if engine := self._loader.backend.engine:
                if store_mark.is_new(self._place, engine.storage):
                    self._drop_until(self._inherited)
                store_mark.keep(self._place, engine.storage)

    def _serve(self) -> None:
        self._drop_if_store_is_new()
        self._loader.ready.wait()
        pause = RETRY_SECONDS
        while not self._closed:
            self._arrived.clear()
            with self._sending:
                self._send_all()
            self._arrived.wait(pause)
            pause = min(2 * pause, LONGEST_PAUSE_SECONDS) if self.problem else RETRY_SECONDS

    def _send_all(self) -> None:
        """Send the waiting messages in order. A failure holds back only later ones of the same
        session."""
        failed: dict[str, str] = {}
        for name in sorted({*self._unsaved.copy(), *self._place.pending()}):
            session = name.partition("-")[2]
            if session in failed or self._closed or self._loader.has_lost_store:
                continue
            try:
                self._send(name)
            except Exception as error:
                failed[session] = cause_of(error)
        problem = next(iter(failed.values()), None)
        if problem and problem != self.problem:
            self._report(f"a message waits to be stored: {problem}")
        self.problem = problem

    def _send(self, name: str) -> None:
        path = self._place.outbox / name
        try:
            with suppress(FileNotFoundError):  # another process has sent it
                message = self._unsaved.get(name) or Utterance(*json.loads(path.read_bytes()))
                self._loader.backend.connect().send("Remember", _request(message))
        except (InvalidArgument, ValueError, TypeError) as error:  # a retry would not help
            self._report(f"a message was dropped: {cause_of(error)}")
        if not self._unsaved.pop(name, None):
            path.unlink(missing_ok=True)
        with self._sent:
            self._sent.notify_all()

    def _report(self, cause: str) -> None:
        log.warning("%s", cause)
        self._note(cause)


def forget(place: Place, request: ForgetRequest) -> int:
    """Delete the waiting messages that a Forget applies to, unless it is a dry run. Returns how
    many."""
    count = 0
    for name in place.pending():
        with suppress(FileNotFoundError, ValueError, TypeError):  # sent meanwhile, or damaged
            message = Utterance(*json.loads((path := place.outbox / name).read_bytes()))
            if _is_meant(request, message):
                count += 1
                if not request.dry_run:
                    path.unlink()
    return count


def _is_meant(request: ForgetRequest, message: Utterance) -> bool:
    namespace = message.namespace or DEFAULT_NAMESPACE
    if request.namespace_prefix:
        is_reached = f"{namespace}/".startswith(f"{request.namespace_prefix}/")
    else:
        is_reached = namespace == (request.namespace or DEFAULT_NAMESPACE)
    is_said = request.source in ("", message.role)
    return is_reached and is_said and request.session_id in ("", message.session_id)


def _request(message: Utterance) -> RememberRequest:
    request = RememberRequest(
        namespace=message.namespace, session_id=message.session_id, tags=message.tags
    )
    request.waited_seconds = max(time.time_ns() - message.at_ns, 1) / 1e9
    said = request.messages.add(role=message.role, content=message.text)
    said.occurred_at.FromNanoseconds(message.at_ns)
    return request
