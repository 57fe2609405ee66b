"""Real database servers on loopback, for the benchmarks and the tests. Each lives in a `with`."""

import itertools
import os
import pwd
import re
import select
import shutil
import signal
import socket
import socketserver
import subprocess
import tempfile
import threading
import time
from contextlib import ExitStack, suppress
from pathlib import Path

PASSWORD = "pa55-not-for-logs"
HOST = "127.0.0.1"

_ports: set[int] = set()


def wait_until(condition, what: str, seconds: float = 60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"gave up waiting until {what}")
        time.sleep(0.05)
    return result


def free_port() -> int:
    """Never the same twice, since the first taker may not be listening yet."""
    while True:
        with socket.create_server((HOST, 0)) as listener:
            if (port := listener.getsockname()[1]) not in _ports:
                _ports.add(port)
                return port


def postgres_with_pgvector() -> Path | None:
    """Its programs' folder. The first Postgres on PATH is often the system's, which lacks it."""
    for folder in os.get_exec_path():
        if program := shutil.which("postgres", path=folder):
            programs = Path(program).resolve().parent
            if config := shutil.which("pg_config", path=programs):
                share = subprocess.check_output([config, "--sharedir"], text=True).strip()
                if Path(share, "extension", "vector.control").exists():
                    return programs
    return None


def copy_postgres(programs: Path, target: Path) -> Path:
    """Copy an installation. Returns the copy's programs' folder.

    conda's Postgres looks for its files only where it was installed. That path is in the programs,
    with NULs after it as room for another, and is replaced here as conda itself does it.
    """
    old, new = bytes(programs.parent), bytes(target)

    def moved(found: re.Match[bytes]) -> bytes:
        path = new + found[1]
        return path.ljust(len(found[0]), b"\0") if len(path) < len(found[0]) else found[0]

    for part in ("lib", "share"):
        shutil.copytree(programs.parent / part, target / part, symlinks=True)
    (target / "bin").mkdir()
    for name in ("initdb", "postgres"):
        copy = target / "bin" / name
        copy.write_bytes(
            re.sub(re.escape(old) + rb"([^\0]*)\0+", moved, (programs / name).read_bytes())
        )
        copy.chmod(0o700)
    return target / "bin"


class Database:
    """A server process with a folder and a port that outlast its restarts."""

    stop_signal = signal.SIGKILL

    def __init__(self, parent: str | None = None):
        self.folder = Path(tempfile.mkdtemp(prefix="memsvc-db-", dir=parent))
        self.port = free_port()
        self.process = None
        self.account = {}

    def __enter__(self):
        try:
            self.prepare()
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.kill()
        shutil.rmtree(self.folder, ignore_errors=True)

    def prepare(self):
        pass

    def start(self):
        with open(self.folder / "log", "ab") as log:
            self.process = subprocess.Popen(
                self.command(), cwd=self.folder, stdout=log, stderr=log, **self.account
            )
        wait_until(lambda: self.process.poll() is not None or self.answers(), "the server answers")
        if self.process.poll() is not None:
            raise RuntimeError(f"the server ended:\n{(self.folder / 'log').read_text()}")

    def kill(self):
        """Stop it with no chance to save anything."""
        if self.process:
            self.process.send_signal(self.stop_signal)
            self.process.wait()


class Postgres(Database):
    stop_signal = signal.SIGQUIT  # like a crash, but it takes its children along

    def __init__(self, *settings: str, saved: Path | None = None):
        """It starts empty, or from a copy of what `save` wrote."""
        self.bin = postgres_with_pgvector()
        if not self.bin:
            raise RuntimeError("no postgres on PATH has pgvector; see docs/architecture.md")
        super().__init__("/tmp" if os.geteuid() == 0 else None)  # root's TMPDIR may be private
        self.settings, self._saved = settings, saved
        self._numbers = itertools.count()

    def prepare(self):
        (self.folder / "password").write_text(PASSWORD)
        if self._saved:
            shutil.copytree(self._saved, self.folder / "data")
        if os.geteuid() == 0:
            self._give_up_root()
        if self._saved:
            return
        options = ["-U", "memsvc", "-A", "scram-sha-256", "--pwfile=password", "--no-sync"]
        subprocess.run(
            [self.bin / "initdb", "-D", "data", "-E", "UTF8", "--locale=C", *options],
            cwd=self.folder,
            check=True,
            stdout=subprocess.DEVNULL,
            **self.account,
        )

    def command(self):
        settings = [f"listen_addresses={HOST}", "unix_socket_directories=", *self.settings]
        flags = [f"--{setting}" for setting in settings]
        return [self.bin / "postgres", "-D", "data", "-p", str(self.port), *flags]

    def answers(self) -> bool:
        import psycopg

        try:
            self.execute("SELECT 1")
        except psycopg.OperationalError:
            return False
        return True

    def url(self, database: str = "postgres") -> str:
        return f"postgresql://memsvc:{PASSWORD}@{HOST}:{self.port}/{database}"

    def execute(self, statement: str, url: str = "") -> list:
        import psycopg

        with psycopg.connect(url or self.url(), autocommit=True) as db:
            cursor = db.execute(statement)
            return cursor.fetchall() if cursor.description else []

    def new_store(self) -> str:
        """A store in a schema of its own, which is far quicker to make than a database."""
        name = f"store_{next(self._numbers)}"
        self.execute(f"CREATE EXTENSION IF NOT EXISTS vector; CREATE SCHEMA {name}")
        return f"{self.url()}?options=-csearch_path%3D{name},public"

    def new_database(self) -> str:
        name = f"store_{next(self._numbers)}"
        self.execute(f"CREATE DATABASE {name}")
        return self.url(name)

    def save(self, target: Path):
        """Shut down cleanly, and move the databases there."""
        self.process.send_signal(signal.SIGINT)
        self.process.wait()
        shutil.move(self.folder / "data", target)

    def restart_as_standby(self):
        """As a primary comes back after a failover. `SELECT pg_promote()` undoes it."""
        self.kill()
        (self.folder / "data" / "standby.signal").touch()
        self.start()

    def _give_up_root(self):
        """Postgres refuses to run as root, and `nobody` may be unable to read root's programs."""
        nobody = pwd.getpwnam("nobody")
        self.account = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        if subprocess.run(["test", "-x", self.bin / "postgres"], **self.account).returncode:
            self.bin = copy_postgres(self.bin, self.folder / "programs")
        for path in (self.folder, *self.folder.rglob("*")):
            os.lchown(path, nobody.pw_uid, nobody.pw_gid)


class Redis(Database):
    programs = ("redis-server",)

    def __init__(self, *flags: str):
        super().__init__()
        self.flags = flags
        self._numbers = itertools.cycle(range(16))

    def command(self):
        durable = ["--appendonly", "yes", "--appendfsync", "always"]
        place = ["--bind", HOST, "--port", str(self.port), "--requirepass", PASSWORD]
        return [self.programs[0], *place, *durable, *self.flags]

    def answers(self) -> bool:
        import redis

        try:
            return self.execute("PING")
        except redis.RedisError:
            return False

    def url(self, database: int = 0) -> str:
        return f"redis://:{PASSWORD}@{HOST}:{self.port}/{database}"

    def execute(self, *command, url: str = ""):
        import redis

        with redis.Redis.from_url(url or self.url(), protocol=2, retry=None) as client:
            return client.execute_command(*command)

    def new_store(self) -> str:
        url = self.url(next(self._numbers))
        self.execute("FLUSHDB", url=url)
        return url


class Valkey(Redis):
    programs = ("valkey-server",)


class RedisCluster:
    """Three primaries. It holds one store at a time."""

    programs = Redis.programs

    def __enter__(self):
        buses = [str(free_port()) for _ in range(3)]
        with ExitStack() as stack:
            self.nodes = [
                stack.enter_context(Redis("--cluster-enabled", "yes", "--cluster-port", bus))
                for bus in buses
            ]
            slots = itertools.pairwise((0, 5461, 10922, 16384))
            for node, (first, end) in zip(self.nodes, slots, strict=True):
                node.execute("CLUSTER", "ADDSLOTSRANGE", first, end - 1)
            for node in self.nodes[1:]:
                node.execute("CLUSTER", "MEET", HOST, self.nodes[0].port, buses[0])
            wait_until(self.answers, "the cluster has formed")
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_):
        self._stack.close()

    def answers(self) -> bool:
        return all(b"cluster_state:ok" in node.execute("CLUSTER", "INFO") for node in self.nodes)

    def kill(self):
        for node in self.nodes:
            node.kill()

    def start(self):
        for node in self.nodes:
            node.start()
        wait_until(self.answers, "the cluster has formed again")

    def new_store(self) -> str:
        for node in self.nodes:
            node.execute("FLUSHALL")
        return self.nodes[0].url()


class Endpoint(socketserver.ThreadingTCPServer):
    """One address for whichever server is `target`. As with a name in DNS, a change of the target
    leaves open connections where they are."""

    daemon_threads = True

    def __init__(self, target: Database):
        super().__init__((HOST, 0), None)
        self.target = target

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.05]).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def url(self) -> str:
        return self.target.url().replace(f":{self.target.port}/", f":{self.server_address[1]}/")

    def finish_request(self, client, _):
        with suppress(OSError), socket.create_connection((HOST, self.target.port)) as server:
            other = {client: server, server: client}
            while data := (ready := select.select(list(other), [], [])[0][0]).recv(65536):
                other[ready].sendall(data)
