"""The client of the resident process. A connection carries one line of JSON each way.

A caller that finds nobody listening binds the socket itself and hands it to a new process. So its
request waits in the kernel while the process starts, and a second caller finds the socket in place.
"""

import json
import os
import select
import signal
import socket
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import memsvc
from memsvc.assistant.paths import Place, absolute_store, make_private
from memsvc.assistant.resident import problems
from memsvc.atomic import locked
from memsvc.errors import (
    DeadlineExceeded,
    MemsvcError,
    Unavailable,
    cause_of,
    from_code,
    on_failure,
)
from memsvc.setting_sources import Sources

Json = dict[str, Any]
Check = Callable[[], None]

TRIES = 3  # a process may crash, or ask to be replaced
ANSWER_SECONDS = 10.0  # for `status` and `stop`, which a process answers as soon as it has started
CALL_SECONDS = 600.0  # the first call may wait for a model's download
PULSE_SECONDS = 2.0  # a process that takes longer to give its status counts as hung
EXIT_SECONDS = 60.0
CHECK_SECONDS = 0.05
LOG_BYTES = 1 << 20  # a longer log is emptied at the next start


def ask(sources: Sources, request: Json, seconds: float, check: Check = lambda: None) -> Json:
    """Send a request to the resident process, starting it if needed, and return its answer.

    The request may be sent more than once, so it must be idempotent. `check` is called while
    waiting; if it raises, the connection is closed.
    """
    deadline, place = time.monotonic() + seconds, Place.of(sources.merged)
    caller = _caller(sources, place)
    for _ in range(TRIES):
        try:
            place.secure()
            connection = _connect(place) or _start(place, sources, caller)
        except OSError as error:
            raise Unavailable(f"cannot start the resident process: {cause_of(error)}") from None
        with connection:
            answer = _exchange(connection, caller | request, deadline, check)
        if answer is not None and not answer.get("replace"):
            return answer
    raise Unavailable(f"the resident process keeps ending; see {place.log}")


def ask_if_running(sources: Sources, request: Json) -> Json | None:
    """Send a request only if the process is already running, and return its answer.

    Returns `None` if none is running, or if it fails, ends or hangs. It may have acted even so.
    """
    with suppress(MemsvcError, OSError, ValueError):
        place = Place.of(sources.merged)
        if not os.path.exists(place.socket):
            return None
        place.secure()
        if connection := _connect(place):
            with connection:
                request = _caller(sources, place) | request
                return _exchange(
                    connection, request, time.monotonic() + CALL_SECONDS, _pulse_check(place)
                )
    return None


def _pulse_check(place: Place) -> Check:
    """Return a check that raises if the process hangs. It asks for the status once a second."""
    last = time.monotonic()

    def check() -> None:
        nonlocal last
        if time.monotonic() - last < PULSE_SECONDS / 2:
            return
        if not (connection := _connect(place)):
            raise Unavailable("the resident process is leaving")
        with connection:
            _exchange(connection, {"op": "status"}, time.monotonic() + PULSE_SECONDS)
        last = time.monotonic()

    return check


def status(place: Place) -> Json | None:
    """Return the resident process's status, or `None` if none is running."""
    place.secure()
    if not (connection := _connect(place)):
        return None
    with connection:
        try:
            return _exchange(connection, {"op": "status"}, time.monotonic() + ANSWER_SECONDS)
        except DeadlineExceeded as error:
            return {"pid": _pid(place), "problem": f"{error}; run `memsvc stop`"}


def stop(place: Place, on_force: Callable[[], None] = lambda: None) -> bool:
    """Stop the resident process, killing it if it does not exit in time. Returns whether one
    ran."""
    if not os.path.exists(place.socket):
        return False
    place.secure()
    if not (connection := _connect(place)):
        return False
    with connection, suppress(ConnectionError):
        pid = _pid(place)
        try:
            _exchange(connection, {"op": "stop"}, time.monotonic() + ANSWER_SECONDS)
            connection.settimeout(EXIT_SECONDS)
            connection.recv(1)  # the process leaves its end open until it exits
        except (DeadlineExceeded, TimeoutError):
            if not pid:
                raise
            os.kill(pid, signal.SIGKILL)
            on_force()
            connection.recv(1)
    return True


def encoded(message: Json) -> bytes:
    return json.dumps(message, default=str).encode() + b"\n"


def received(connection: socket.socket) -> Json | None:
    """Read one line of JSON. Returns `None` if the other end closed before the line ended."""
    with connection.makefile("rb") as lines:
        line = lines.readline()
    return json.loads(line) if line.endswith(b"\n") else None


def is_readable(connection: socket.socket, seconds: float = 0) -> bool:
    """True if the other end has written or closed, waiting up to `seconds` for that."""
    poll = select.poll()
    poll.register(connection, select.POLLIN)
    return bool(poll.poll(seconds * 1000))


def _exchange(
    connection: socket.socket, request: Json, deadline: float, check: Check = lambda: None
) -> Json | None:
    try:
        check()
        connection.settimeout(max(deadline - time.monotonic(), 0.001))
        connection.sendall(encoded(request))
        while not is_readable(connection, CHECK_SECONDS) and time.monotonic() < deadline:
            check()
        connection.settimeout(max(deadline - time.monotonic(), 0.001))
        answer = received(connection)
    except TimeoutError:
        raise DeadlineExceeded("the resident process did not answer in time") from None
    except ConnectionError:
        return None
    if answer and "error" in answer:
        raise from_code(answer["error"], answer["message"])
    return answer


def _connect(place: Place) -> socket.socket | None:
    connection = socket.socket(socket.AF_UNIX)
    with suppress(FileNotFoundError, ConnectionRefusedError), on_failure(connection.close):
        connection.settimeout(ANSWER_SECONDS)
        connection.connect(str(place.socket))
        return connection
    return None


def _start(place: Place, sources: Sources, caller: Json) -> socket.socket:
    import subprocess
    import threading

    from memsvc.config import validated

    validated(sources)
    with locked(place.socket.parent), ExitStack() as stack:
        if connection := _connect(place):
            return connection
        if place.socket.exists():
            problems.note(f"the resident process had crashed; see {place.log}", place)
            place.socket.unlink()
        listener = stack.enter_context(socket.socket(socket.AF_UNIX))
        listener.bind(str(place.socket))
        place.socket.chmod(0o600)
        listener.listen(socket.SOMAXCONN)
        connection = _connect(place)
        assert connection
        stack.callback(os.close, log := _open_log(place))
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", "memsvc.assistant.resident"],
            stdin=subprocess.PIPE,  # for the settings, which may hold a password
            stdout=log,
            stderr=log,
            pass_fds=[listener.fileno()],
            cwd="/",
            env=os.environ | {"HF_HUB_DISABLE_PROGRESS_BARS": "1"},
            start_new_session=True,
        )
        assert process.stdin
        socket_file = {"listener": listener.fileno(), "inode": place.socket.stat().st_ino}
        with process.stdin:
            process.stdin.write(encoded(caller | socket_file))
        with suppress(OSError):
            place.pid_file.write_text(str(process.pid))
    threading.Thread(target=process.wait, daemon=True).start()  # reap it, or it would stay a zombie
    return connection


def _open_log(place: Place) -> int:
    try:
        make_private(place.state)
        is_long = place.log.exists() and place.log.stat().st_size > LOG_BYTES
        flags = os.O_WRONLY | os.O_CREAT | os.O_APPEND | (os.O_TRUNC if is_long else 0)
        return os.open(place.log, flags, 0o600)
    except OSError:
        return os.open(os.devnull, os.O_WRONLY)


def _pid(place: Place) -> int | None:
    with suppress(OSError, ValueError):
        return int(place.pid_file.read_text())
    return None


def _caller(sources: Sources, place: Place) -> Json:
    return {"sources": _portable(sources, place), "installed": _installed()}


def _portable(sources: Sources, place: Place) -> Sources:
    """Return the settings with absolute paths, since the process has another working directory."""
    settings = sources.merged
    paths = {"socket_folder": str(place.socket.parent)}
    for name in ("embedder", "entailment", "tls_ca"):
        path = os.path.expanduser(str(settings.get(name, "")))
        if path != "off" and os.path.exists(path):
            paths[name] = os.path.abspath(path)
    if isinstance(settings.get("store", ""), str):
        paths["store"] = absolute_store(settings)
    return sources._replace(flags=sources.flags | paths)


def _installed() -> float:
    """Return when memsvc's files last changed. This detects an upgrade even with the same
    version."""
    newest = 0.0
    for folder, subfolders, names in os.walk(Path(memsvc.__file__).parent):
        subfolders[:] = [name for name in subfolders if name != "__pycache__"]
        for name in names:
            if name.endswith(".py"):
                with suppress(FileNotFoundError):
                    newest = max(newest, os.stat(f"{folder}/{name}").st_ctime)
    return newest
