"""A real `memsvc serve` on loopback."""

import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

STOP_SECONDS = 60


@dataclass
class Server:
    grpc: str  # HOST:PORT
    http: str  # HOST:PORT, or "off"
    process: subprocess.Popen[str]
    log: Path  # its standard error


@contextmanager
def serve(
    store: object, *flags: str, env: Mapping[str, str] | None = None, cwd: Path | None = None
) -> Iterator[Server]:
    """Run `memsvc serve` on free loopback ports. Later flags win over these.

    With `cwd`, it is the package in that folder that runs.
    """
    command = [sys.executable, "-m", "memsvc", "serve", "--store", str(store)]
    command += ["--grpc", "127.0.0.1:0", "--http", "127.0.0.1:0", *flags]
    with (
        tempfile.NamedTemporaryFile(suffix=".log") as log,
        subprocess.Popen(
            command,
            stdout=subprocess.PIPE,
            stderr=log,
            text=True,
            cwd=cwd,
            env={**os.environ, **(env or {})},
        ) as process,
    ):
        try:
            assert process.stdout
            ready = re.match(r"memsvc ready grpc=(\S+) http=(\S+)", process.stdout.readline())
            if not ready:
                raise RuntimeError(f"the server did not start:\n{Path(log.name).read_text()}")
            yield Server(ready[1], ready[2], process, Path(log.name))
        finally:
            process.terminate()
            try:
                process.wait(STOP_SECONDS)
            except subprocess.TimeoutExpired:
                process.kill()
