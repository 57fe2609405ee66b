"""Follows deploy/Dockerfile in a folder, with no container engine.

The image's own folders move under that one, and a copy of Python 3.12 stands in for the base image.
Under root the processes take the image's user; any other user stays who it is.
"""

import json
import os
import re
import shlex
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path
from string import Template

from tests.backends import lacking

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"
IS_ROOT = os.geteuid() == 0
_FOLDERS = re.compile(r"/(opt|var/lib|var/cache)/memsvc")
# How this machine reaches its package index and the hub.
_NETWORK = re.compile(r"PIP_.*|SSL_.*|.*_CA_BUNDLE|.*_PROXY|HF_(ENDPOINT|HUB_(.*_TIMEOUT|.*_XET))")


def tool(path):
    if not (program := ROOT / ".tools" / path).exists():
        lacking(f"{program}, from .ci/install")
    return program


def instructions():
    text = re.sub(r"(?m)^#.*\n|\\\n", "", (DEPLOY / "Dockerfile").read_text())
    return [line.split(maxsplit=1) for line in text.splitlines() if line]


class Image:
    def __init__(self, root):
        self.root, self.workdir = root, root
        self.env, self.user, self.config = {}, {}, {}

    def moved(self, text):
        return _FOLDERS.sub(lambda found: f"{self.root}{found[0]}", text)

    def build(self):
        building = {key: os.environ[key] for key in os.environ if _NETWORK.fullmatch(key.upper())}
        for name, text in instructions():
            text = self.moved(text)
            match name:
                case "FROM":
                    self._start_from(text)
                case "WORKDIR":
                    self.workdir = Path(text)
                    self.workdir.mkdir(parents=True, exist_ok=True)
                case "COPY":
                    self._copy(*text.split())
                case "ARG":
                    building |= self._assigned(text, building)
                case "ENV":
                    self.env |= self._assigned(text, building | self.env)
                case "USER" if IS_ROOT:
                    user, group = map(int, text.split(":"))
                    self.user = {"user": user, "group": group, "extra_groups": []}
                case "RUN":
                    script = text if IS_ROOT else re.sub(r"-o \d+ -g \d+", "", text)
                    self.run(["sh", "-c", script], building | self.env)
                case "USER" | "VOLUME" | "EXPOSE" | "HEALTHCHECK" | "ENTRYPOINT" | "CMD":
                    self.config[name] = text
                case _:
                    raise NotImplementedError(name)
        subprocess.run(["chmod", "-R", "a-w", self.moved("/opt/memsvc")], check=True)

    def command(self, instruction):
        text = self.config[instruction]
        return json.loads(text[text.index("[") :])

    def run(self, command, env):
        done = subprocess.run(command, capture_output=True, **self._options(env))
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    @contextmanager
    def started(self, variables=None, command=None):
        """Like `docker run`, but each port is any free one on loopback."""
        env = self.env | (variables or {})
        asked = [env[name].split(":")[1] for name in ("MEMSVC_GRPC", "MEMSVC_HTTP")]
        env |= {"MEMSVC_GRPC": "127.0.0.1:0", "MEMSVC_HTTP": "127.0.0.1:0"}
        command = command or self.command("ENTRYPOINT") + self.command("CMD")
        with (
            tempfile.TemporaryFile("w+") as log,
            subprocess.Popen(
                command, stdout=subprocess.PIPE, stderr=log, **self._options(env)
            ) as process,
        ):
            try:
                given = re.findall(r":(\d+)", process.stdout.readline())
                assert given, (log.seek(0), log.read())
                ports = dict(zip(map(int, asked), map(int, given), strict=True))
                yield Container(self, env, process, ports)
                process.terminate()
                assert process.wait(120) == 0
                log.seek(0)
                assert not re.findall(r'.*"level": "error".*', log.read())
            finally:
                process.kill()

    def _options(self, env):
        return {"env": env, "cwd": self.workdir, "text": True, "umask": 0o022, **self.user}

    def _start_from(self, base):
        version = re.fullmatch(r"python:([\d.]+)-slim", base)[1]
        prefix = tool(f"deploy/bin/python{version}").parents[1]
        # A copy, since the image's user may be unable to enter the checkout.
        subprocess.run(["cp", "-R", prefix, self.root / "python"], check=True)
        self.env["PATH"] = f"{self.root}/python/bin:/usr/bin:/bin"

    def _copy(self, *paths):
        *sources, target = paths
        for source in sources:
            assert f"!{source}" in (ROOT / ".dockerignore").read_text().split()
            copy = shutil.copytree if (ROOT / source).is_dir() else shutil.copy
            copy(ROOT / source, self.workdir / target)

    @staticmethod
    def _assigned(text, known):
        pairs = (word.split("=", 1) for word in shlex.split(text))
        return {name: Template(value).substitute(known) for name, value in pairs}


class Container:
    def __init__(self, image, env, process, ports):
        self._image, self._env = image, env
        self.process, self.ports = process, ports

    def address(self, port):
        return f"127.0.0.1:{self.ports[port]}"

    def exec(self, command):
        words = (word.replace("127.0.0.1:8080", self.address(8080)) for word in command)
        return self._image.run([self._image.moved(word) for word in words], self._env)
