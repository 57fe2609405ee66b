"""`memsvc doctor`: checks this shell's settings, then each client with the settings it would
pass."""

import os
import shutil
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from memsvc.assistant.setup import health, variables
from memsvc.assistant.setup.client_file import ClientFile
from memsvc.assistant.setup.clients import (
    Client,
    Hooks,
    clients,
    entries_in,
    has_plugin,
    hooks_in,
)
from memsvc.assistant.setup.health import FAULT, NOTE, OK, Finding, caught
from memsvc.assistant.setup.launch import NAME, Launch
from memsvc.assistant.setup.variables import PLACEHOLDER
from memsvc.config import Settings
from memsvc.errors import FailedPrecondition

PLUGIN = "the plugin"


class _Use(NamedTuple):
    """An MCP entry or hook that starts memsvc, and the file that it is in."""

    where: str
    launch: Launch


def diagnose(settings_of_shell: Callable[[], Settings]) -> Iterator[Finding]:
    diagnosis = _Diagnosis()
    yield from diagnosis.unsaid(caught("settings", diagnosis.shell(settings_of_shell)))
    for client in clients().values():
        yield from dict.fromkeys(caught(client.name, diagnosis.client(client)))
    yield from diagnosis.sharing()


class _Diagnosis:
    """One run of the checks. A store or model that several clients share is checked only once."""

    def __init__(self) -> None:
        self._checked: set[str] = set()
        self._said: set[Finding] = set()
        self._stores: dict[str, str] = {}  # client -> its store, if it uses just one

    def unsaid(self, findings: Iterable[Finding]) -> Iterator[Finding]:
        for finding in findings:
            if finding not in self._said:
                self._said.add(finding)
                yield finding

    def shell(self, settings_of_shell: Callable[[], Settings]) -> Iterator[Finding]:
        settings = settings_of_shell()
        health.check_names(settings)
        yield Finding(OK, "settings", "valid")
        yield from self._health(settings)

    def sharing(self) -> Iterator[Finding]:
        if len(set(self._stores.values())) > 1:
            stores = ", ".join(f"{name} uses {store}" for name, store in self._stores.items())
            yield Finding(NOTE, "clients", f"they do not share their memories: {stores}")

    def _health(self, settings: Settings) -> Iterator[Finding]:
        used = settings.model_dump(exclude={"also_read", "also_write", "project", "resident"})
        if (key := repr((used, variables.carried(settings)))) not in self._checked:
            self._checked.add(key)
            yield from health.check(settings)

    def client(self, client: Client) -> Iterator[Finding]:
        files: dict[Path, ClientFile] = {}
        findings: list[Finding] = []
        paths = dict.fromkeys((client.servers, client.project_servers, *client.hook_files))
        for path in filter(None, paths):
            try:
                files[path] = ClientFile(path)
            except FailedPrecondition as error:
                findings.append(Finding(FAULT, client.name, str(error)))
        settings = [files[path] for path in client.hook_files if path in files]
        entries, hooks = _entries(client, files), _hooks(client, settings)
        if client.hooks and has_plugin(*settings):
            entries.append(_Use(PLUGIN, Launch([NAME], "mcp")))
            hooks += [(name, _Use(PLUGIN, Launch([NAME], "hook"))) for name in client.hooks.events]
        uses = [*entries, *(use for _, use in hooks)]
        if not uses:
            remedy = f"not set up; `memsvc setup {client.name}` does that"
            yield from findings or [Finding(NOTE, client.name, remedy)]
            return

        warnings = filter(None, map(client.format_warning, files.values()))
        findings += [Finding(NOTE, client.name, warning) for warning in warnings]
        findings += _switch_findings(client, files, uses)
        places: dict[str, dict[str, str]] = {"mcp": {}, "hook": {}}
        for use in uses:
            inherited = _inherited(client, use.launch, settings)
            findings += caught(client.name, self._use(client, use, inherited, places))
        if client.hooks:
            findings += _event_findings(client, client.hooks, [event for event, _ in hooks])
        if client.hooks and hooks:
            findings += _args_findings(client, client.hooks, settings)
            findings += _store_findings(client, places)
        if len(stores := {*places["mcp"], *places["hook"]}) == 1:
            self._stores[client.name] = stores.pop()
        yield from findings
        if all(finding.level != FAULT for finding in findings):
            for use in uses:
                kind = "hooks" if use.launch.command == "hook" else "MCP entry"
                yield Finding(OK, client.name, f"{kind} in {use.where}")

    def _use(
        self,
        client: Client,
        use: _Use,
        inherited: dict[str, str],
        places: dict[str, dict[str, str]],
    ) -> Iterator[Finding]:
        where, launch = use
        program = launch.program[0]
        if launch.is_wrapped or any("${" in word for word in (*launch.words(), str(launch.env))):
            yield Finding(NOTE, client.name, f"{where} has a script or variables; not checked")
            return
        if not shutil.which(program, path=launch.env.get("PATH", inherited.get("PATH"))):
            problem = f"{where} runs {program}, which is "
            if where == PLUGIN:
                problem += "not on PATH; install memsvc with pipx or `uv tool`, or add its folder"
            else:
                problem += "gone" if os.sep in program else "not on PATH"
                problem += f"; run `memsvc setup {client.name}`, or mend the command"
            yield Finding(FAULT, client.name, problem)
        if names := launch.placeholders():
            problem = f"{where} has {PLACEHOLDER} in {', '.join(names)}; write the secret there"
            yield Finding(FAULT, client.name, problem)
            return
        for finding in self.unsaid(caught("settings", self._launch(use, inherited, places))):
            if finding.level == FAULT:
                yield Finding(FAULT, client.name, f"as {where} starts it, {finding.message}")
            else:
                yield finding

    def _launch(
        self, use: _Use, inherited: dict[str, str], places: dict[str, dict[str, str]]
    ) -> Iterator[Finding]:
        with use.launch.applied(inherited) as settings:
            places[use.launch.command][variables.place(settings)] = use.where
            health.check_names(settings)
            findings = list(self._health(settings))
        yield from findings


def _entries(client: Client, files: dict[Path, ClientFile]) -> list[_Use]:
    """Return the MCP entries in effect in the working directory. For each name, the narrowest scope
    wins."""
    scopes = [
        (client.servers, ()),
        (client.project_servers, ()),
        (client.servers, ("projects", str(Path.cwd()))),  # where `claude mcp add` puts one
    ]
    named = {
        name: _Use(
            str(path), replace(launch, env=dict(launch.env.items() - client.entry_env.items()))
        )
        for path, keys in scopes
        if path in files
        for name, launch in entries_in(files[path], *keys, client.servers_key).items()
    }
    return list(named.values())


def _hooks(client: Client, settings: list[ClientFile]) -> list[tuple[str, _Use]]:
    """Return (event, use) for each memsvc hook. A hook that several files repeat counts once."""
    if not client.hooks:
        return []
    handlers = {
        (hook.event, hook.launch.shell_line()): (hook.event, _Use(str(file.path), hook.launch))
        for file in settings
        for hook in hooks_in(file, client.hooks)
    }
    return list(handlers.values())


def _inherited(client: Client, launch: Launch, settings: list[ClientFile]) -> dict[str, str]:
    """Return the environment in which the client starts memsvc.

    That is this shell's plus the client's own `env`, or, for a client that does not inherit the
    shell's, this shell's without the variables that memsvc reads.
    """
    starter = client.hooks if client.hooks and launch.command == "hook" else client
    if not starter.inherits_shell:
        return {name: value for name, value in os.environ.items() if not variables.is_known(name)}
    own = {name: str(value) for file in settings for name, value in file.object_at("env").items()}
    return dict(os.environ) | own


def _event_findings(client: Client, hooks: Hooks, events: list[str]) -> Iterator[Finding]:
    remedy = f"run `memsvc setup {client.name}`"
    if twice := [event for event, count in Counter(events).items() if count > 1]:
        problem = f"{', '.join(twice)} would run memsvc twice; {remedy}, or remove one hook"
        yield Finding(FAULT, client.name, problem)
    if missing := [event for event in hooks.events if event not in events]:
        yield Finding(NOTE, client.name, f"no hook on {', '.join(missing)}; to add it, {remedy}")


def _switch_findings(
    client: Client, files: dict[Path, ClientFile], uses: list[_Use]
) -> Iterator[Finding]:
    """Yield a fault for each setting that turns off memsvc's entry or hooks. A project's setting
    wins."""
    for keys, off, command in client.switches:
        if all(use.launch.command != command for use in uses):
            continue
        setting = (file for file in reversed(files.values()) if file.get(keys) is not None)
        if (deciding := next(setting, None)) and deciding.get(keys) == off:
            what = "all hooks" if command == "hook" else "the MCP entry"
            problem = f"{deciding.path} turns {what} off; remove {'.'.join(keys)}"
            yield Finding(FAULT, client.name, problem)


def _args_findings(client: Client, hooks: Hooks, files: list[ClientFile]) -> Iterator[Finding]:
    for file in files:
        if any(file.get([*hook.keys, "args"]) for hook in hooks_in(file, hooks)):
            problem = f"a hook in {file.path} has `args`, which other assistants may drop"
            yield Finding(NOTE, client.name, f"{problem}; put them into its `command`")


def _store_findings(client: Client, places: dict[str, dict[str, str]]) -> Iterator[Finding]:
    for place, where in places["hook"].items():
        if places["mcp"] and place not in places["mcp"]:
            other, entry = next(iter(places["mcp"].items()))
            yield Finding(
                FAULT,
                client.name,
                f"the hooks in {where} use {place}, but the MCP entry in {entry} uses {other}; "
                f"give both one store, as `memsvc setup {client.name} --store STORE` does for "
                "your user's files",
            )
