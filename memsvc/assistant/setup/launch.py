"""How a client starts memsvc: a command line and its variables, as an MCP entry or a hook."""

import os
import re
import shlex
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from memsvc.assistant.setup import variables
from memsvc.assistant.setup.variables import PLACEHOLDER, setting_of
from memsvc.config import PREFIX, Settings, load_settings

NAME = "memsvc"  # the name of the program, its MCP entry and the plugin
GUARD = " || exit 1"  # appended to a hook's command, so that no failure blocks a prompt
_RUNNERS = ("uv", "uvx", "pipx")
_ASSIGNMENT = re.compile(r"\w+=", re.ASCII)


@dataclass(frozen=True)
class Launch:
    program: list[str]
    command: str
    flags: dict[str, list[str]] = field(default_factory=dict)  # a boolean flag has an empty list
    env: dict[str, str] = field(default_factory=dict)
    is_wrapped: bool = False  # run by the user's own script or container, so never rewritten

    @classmethod
    def of_shell(cls, flags: Mapping[str, Any], settings: Settings) -> Self:
        """Return a launch of `memsvc mcp` that reproduces this shell's settings in any
        directory."""
        given = {name: value for name, value in flags.items() if value is not None}
        env = variables.carried(settings)
        env = {name: value for name, value in env.items() if setting_of(name) not in given}
        given = {name: value for name, value in given.items() if value or name == "personal"}
        if key := given.pop("api_key", None):
            env[f"{PREFIX}API_KEY"] = key
        listed = {
            name: [] if value is True else value if isinstance(value, list) else [value]
            for name, value in given.items()
        }
        portable = {
            name: [variables.portable(name, value) for value in values]
            for name, values in listed.items()
        }
        return cls(_program(), "mcp", portable, env)

    @classmethod
    def parse(cls, entry: object, command: str) -> Self | None:
        """Parse an MCP entry or a hook's handler. Returns `None` unless it runs `memsvc
        <command>`."""
        if not isinstance(entry, dict) or not isinstance(entry.get("command"), str):
            return None
        if isinstance(entry.get("args"), list) and entry["args"]:
            words = [entry["command"], *map(str, entry["args"])]
        else:
            words = _shell_words(entry["command"].removesuffix(GUARD))
        named = entry.get("env")
        env = {name: str(value) for name, value in named.items()} if isinstance(named, dict) else {}
        while words and (_ASSIGNMENT.match(words[0]) or Path(words[0]).name == "env"):
            name, equals, value = words.pop(0).partition("=")
            if equals:
                env[name] = value
        for at in range(1, len(words)):
            program = re.split(r"[@=]|\.exe$", Path(words[at - 1]).name)[0]
            if words[at] == command and program == NAME:
                flags, is_whole = _flags(words[at + 1 :])
                is_python = re.match(r"python[\d.]*(exe)?$", Path(words[0]).name)
                is_direct = at == 1 or is_python or Path(words[0]).name in _RUNNERS
                return cls(words[:at], command, flags, env, not (is_direct and is_whole))
        return None

    def with_store(self, settings: Settings) -> Self:
        """Add `--store` if the store is the default, since that depends on the shell's
        variables."""
        if settings.server or "store" in settings.model_fields_set:
            return self
        return replace(self, flags=self.flags | {"store": [settings.store]})

    def masked(self) -> Self:
        """Return a copy with `PLACEHOLDER` for each secret, and for each unknown variable's
        value."""
        flags = {
            name: [variables.masked(name, value) for value in values]
            for name, values in self.flags.items()
        }
        env = {
            name: variables.masked(setting_of(name), value)
            if variables.is_known(name)
            else PLACEHOLDER
            for name, value in self.env.items()
        }
        return replace(self, flags=flags, env=env)

    def placeholders(self) -> list[str]:
        """Return the flags and variables that still hold `PLACEHOLDER` instead of their secret."""
        flags = [_flag(name) for name, values in self.flags.items() if PLACEHOLDER in str(values)]
        return flags + [name for name, value in self.env.items() if PLACEHOLDER in value]

    def words(self) -> list[str]:
        words = [*self.program, self.command]
        for name, values in self.flags.items():
            words += [word for value in values for word in (_flag(name), value)] or [_flag(name)]
        return words

    def entry(self) -> dict[str, Any]:
        command, *args = self.words()
        return {"command": command, "args": args} | ({"env": self.env} if self.env else {})

    def shell_line(self) -> str:
        """Return the launch as one shell command, with its variables in front: a hook has no
        `env`."""
        assignments = [f"{name}={shlex.quote(value)}" for name, value in self.env.items()]
        return " ".join([*assignments, shlex.join(self.words())])

    @contextmanager
    def applied(self, inherited: Mapping[str, str]) -> Iterator[Settings]:
        """Temporarily set this process's environment to the launch's, and yield the resulting
        settings."""
        flags: dict[str, Any] = {
            name: values if name.startswith("also_") else values[-1] if values else True
            for name, values in self.flags.items()
            if name == "config" or name in Settings.model_fields
        }
        if "store" in flags:
            flags["server"] = ""
        filled_in = {name: value for name, value in self.env.items() if PLACEHOLDER not in value}
        own, theirs = dict(os.environ), {**inherited, **filled_in}
        try:
            os.environ.clear()
            os.environ.update(theirs)
            yield load_settings(**flags)
        finally:
            os.environ.clear()
            os.environ.update(own)


def _program() -> list[str]:
    script = Path(sysconfig.get_path("scripts"), NAME)
    # Without -P, a folder named `mcp` in the client's working directory would shadow the SDK.
    return [str(script)] if script.is_file() else [sys.executable, "-P", "-m", NAME]


def _flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def _flags(words: list[str]) -> tuple[dict[str, list[str]], bool]:
    """Parse command-line words into flags. Also returns whether all the words were flags."""
    flags: dict[str, list[str]] = {}
    waiting = None
    for word in words:
        if word.startswith("-"):
            name, equals, value = re.sub("^-n$", "--namespace", word).partition("=")
            waiting = flags.setdefault(name.lstrip("-").replace("-", "_"), [])
            if not equals:
                continue
            word = value
        if waiting is None or re.fullmatch(r"[;&|<>()]+", word):
            return flags, False
        waiting.append(word)
        waiting = None
    return flags, True


def _shell_words(line: str) -> list[str]:
    lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    try:
        words = list(lexer)
    except ValueError:
        return []
    quoted = "\n".join(re.findall("'[^']*'", line))
    return [
        word if word.split("=", 1)[-1] in quoted else os.path.expanduser(os.path.expandvars(word))
        for word in words
    ]
