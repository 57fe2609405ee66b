"""An object in a process of its own, whose methods are timed inside that process.

It needs only the standard library, so that the process may run in another environment.
"""

import os
import pickle
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Any, NamedTuple

CHECKOUT = Path(__file__).resolve().parent.parent


class Timed(NamedTuple):
    milliseconds: float
    result: Any


class Subject:
    """What a worker holds. It enters all that must be closed on `stack`."""

    def __init__(self, stack: ExitStack, folder: Path) -> None:
        self.stack, self.folder = stack, folder


class Worker:
    """Makes `kind(stack, folder, *args)` in a new process."""

    def __init__(
        self, kind: type[Subject], folder: Path, *args: object, python: object = sys.executable
    ) -> None:
        # Users' installations have their bytecode.
        env = {name: each for name, each in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
        self._name = kind.__name__
        self._process: Any = subprocess.Popen(
            [str(python), "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            cwd=CHECKOUT,
            env=env,
        )
        _send(self._process.stdin, (kind, (folder.absolute(), *args)))

    def call(self, method: str, *args: object) -> Timed:
        try:
            _send(self._process.stdin, (method, args))
            return Timed(*pickle.load(self._process.stdout))
        except (EOFError, BrokenPipeError):
            raise SystemExit(f"{self._name} failed in {method}; its error is above") from None

    def close(self) -> None:
        self._process.communicate()


def _send(pipe: IO[bytes], message: object) -> None:
    pickle.dump(message, pipe)
    pipe.flush()


def main() -> None:
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a library prints must not get among the replies
    kind, args = pickle.load(requests)
    with ExitStack() as stack:
        subject = kind(stack, *args)
        while requests.peek():
            method, args = pickle.load(requests)
            started = time.perf_counter()
            result = getattr(subject, method)(*args)
            _send(replies, ((time.perf_counter() - started) * 1000, result))


if __name__ == "__main__":
    main()
