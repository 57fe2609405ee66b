"""Logs as JSON lines on stderr, with nothing in them that a user wrote."""

import json
import logging
import os
import queue
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime

# The loggers whose messages are safe to print. Other libraries may quote a request, so only their
# file and line are logged.
DISCREET = ("memsvc", "uvicorn", "opentelemetry", "py")
BACKLOG_LINES = 10_000
FLUSH_SECONDS = 1.0
STDERR = 2


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        discreet = record.name.partition(".")[0] in DISCREET
        fields = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage() if discreet else f"{record.filename}:{record.lineno}",
            **getattr(record, "fields", {}),
        }
        if record.exc_info and (error := record.exc_info[1]):
            # Leave out the exception's text, which often quotes its input.
            frames = traceback.extract_tb(error.__traceback__)
            fields["exception"] = type(error).__name__
            fields["stack"] = [f"{frame.filename}:{frame.lineno} {frame.name}" for frame in frames]
        return json.dumps({name: value for name, value in fields.items() if value is not None})


class _Stderr(logging.Handler):
    """Writes logs to stderr from its own thread, so that a full pipe drops lines and blocks no
    call."""

    def __init__(self) -> None:
        super().__init__()
        self._lines: queue.Queue[str | None] = queue.Queue(BACKLOG_LINES)
        self._writer = threading.Thread(target=self._write, name="memsvc-log", daemon=True)
        self._writer.start()

    def emit(self, record: logging.LogRecord) -> None:
        with suppress(queue.Full):
            self._lines.put_nowait(self.format(record))

    def finish(self) -> None:
        with suppress(queue.Full):
            self._lines.put_nowait(None)
        self._writer.join(FLUSH_SECONDS)

    def _write(self) -> None:
        while line := self._lines.get():
            with suppress(OSError):
                os.write(STDERR, f"{line}\n".encode())


@contextmanager
def json_logs(level: str) -> Iterator[None]:
    handler = _Stderr()
    handler.setFormatter(JsonFormatter())
    logging.getLogger().addHandler(handler)
    logging.getLogger().setLevel(logging.ERROR if level == "error" else logging.WARNING)
    logging.getLogger("memsvc").setLevel(level.upper())
    logging.captureWarnings(True)
    try:
        yield
    finally:
        logging.captureWarnings(False)
        logging.getLogger().removeHandler(handler)
        handler.finish()
