"""What `memsvc setup` changes in a client's files. Nothing here writes to a disk."""

import json
import os
import re
from dataclasses import dataclass, field, replace

from memsvc.api.limits import DEFAULT_NAMESPACE
from memsvc.assistant.setup import variables
from memsvc.assistant.setup.client_file import ClientFile
from memsvc.assistant.setup.clients import (
    HOOK_EVENTS,
    HOOK_TIMEOUT_SECONDS,
    SERVERS,
    Client,
    entries_in,
    has_plugin,
    hooks_in,
)
from memsvc.assistant.setup.jsonc import Keys
from memsvc.assistant.setup.launch import NAME, Launch
from memsvc.assistant.setup.variables import setting_of
from memsvc.config import PREFIX, Settings
from memsvc.errors import FailedPrecondition
from memsvc.locations import require_posix

PERSONAL = "personal"
_ENTRY = (SERVERS, NAME)
_HOOK_FLAGS = ("store", "server", "tls", "tls_ca", "config", "namespace", "personal")
_MCP_ONLY = ("also_read", "also_write", "allow_bulk_forget", "project", "resident")
_REFERENCE = re.compile(r"\$\{(\w+)(?::-([^}]*))?\}")
_PLACES = {"store", "server"}  # either one overrides both


@dataclass
class SetupPlan:
    client: Client
    servers: ClientFile
    settings: ClientFile | None  # of a client that has hooks
    entry: Launch | None = None
    hook: Launch | None = None
    notes: list[str] = field(default_factory=list)

    @classmethod
    def read(cls, client: Client) -> "SetupPlan":
        settings = ClientFile(client.settings[0]) if client.settings else None
        return cls(client, ClientFile(client.servers), settings)

    @property
    def files(self) -> list[ClientFile]:
        return [file for file in (self.servers, self.settings) if file]


def install(client: Client, asked: Launch) -> SetupPlan:
    """An earlier entry keeps its flags and variables, except those that are asked for anew."""
    plan = SetupPlan.read(client)
    entries = entries_in(plan.servers)
    old_entry = entries.pop(NAME, None)
    hooks = hooks_in(plan.settings) if plan.settings else ()
    old_hook = next((hook.launch for hook in hooks if not hook.launch.is_wrapped), None)
    old = old_entry or old_hook
    if old and old_hook and "personal" in old_hook.flags:
        old = replace(old, flags={"personal": old_hook.flags["personal"]} | old.flags)
    plan.notes += filter(None, map(client.format_warning, plan.files))
    plan.notes += [f"the entry {name} runs memsvc too, and stays" for name in entries]

    if plan.settings and has_plugin(plan.settings):
        _give_way_to_plugin(plan, asked, old)
        return plan
    if has_plugin(*map(ClientFile, client.settings[1:])):
        raise FailedPrecondition(
            "this project enables the memsvc plugin, so each hook would run twice here; "
            "uninstall the plugin, or enable it for your user"
        )
    if plan.servers.get(_ENTRY) and (old_entry is None or old_entry.is_wrapped):
        raise FailedPrecondition(
            f"{client.servers} has an entry {NAME} of your own making, which is not a plain "
            "`memsvc mcp`; rename or remove it"
        )
    plan.notes += [
        f"in {project} an entry of that project overrides this one; to remove it, run "
        f"`claude mcp remove {NAME} --scope local` there"
        for project in plan.servers.object_at("projects")
        if plan.servers.get(["projects", project, *_ENTRY])
    ]

    wanted = _completed(
        _merged(old, asked),
        client,
        is_new=old is None or (old_entry is None and bool(client.settings)),
    )
    plan.entry = _without_secrets(plan, wanted, old_entry)
    entry = plan.servers.object_at(*_ENTRY)
    others = {name: value for name, value in entry.items() if name != "env"}
    plan.servers.set(_ENTRY, others | plan.entry.entry())
    if plan.settings:
        plan.hook = _without_secrets(plan, _hook_for(wanted, old_hook), old_hook)
        _set_hooks(plan.settings, plan.hook)
    return plan


def undo(client: Client) -> SetupPlan:
    plan = SetupPlan.read(client)
    _remove(plan)
    if plan.settings and has_plugin(plan.settings):
        plan.notes.append("the memsvc plugin stays; remove it with /plugin uninstall memsvc")
    return plan


def _give_way_to_plugin(plan: SetupPlan, asked: Launch, old: Launch | None) -> None:
    """Claude Code runs a plugin's hooks beside the user's, even if they are the same."""
    if asked.flags or (old and _memories(_merged(old, asked)) != _memories(asked)):
        raise FailedPrecondition(
            "the memsvc plugin is enabled, and it takes no flags, neither yours nor those of an "
            "earlier set-up; put the settings into config.toml and run `memsvc setup claude-code "
            "--undo`, or uninstall the plugin"
        )
    _remove(plan)
    plan.notes.append("the memsvc plugin is enabled, and brings the hooks and the MCP entry")


def _memories(launch: Launch) -> tuple[str, str]:
    with launch.applied(os.environ) as settings:
        return variables.place(settings), settings.namespace


def _merged(old: Launch | None, asked: Launch) -> Launch:
    if old is None:
        return asked
    anew = {*asked.flags, *map(setting_of, asked.env)}
    if anew & _PLACES:
        anew |= _PLACES
    if old.flags.get("store") == [Settings().store]:  # nobody's choice, so a file's setting wins
        anew.add("store")
    flags = {name: values for name, values in old.flags.items() if name not in anew}
    env = {name: value for name, value in old.env.items() if setting_of(name) not in anew}
    return replace(asked, flags=flags | asked.flags, env=env | asked.env)


def _completed(launch: Launch, client: Client, is_new: bool) -> Launch:
    """Add the flags that suit the client, in an order that is the same on every run."""
    with launch.applied(os.environ) as settings:
        flags = dict(launch.with_store(settings).flags)
    flags.pop("resident", None)
    if not settings.server:
        require_posix("a store on this machine")
        flags["resident"] = []
    if client.settings:
        require_posix(f"the hook for {client.title}")
        if not (is_new or settings.namespace or settings.project):  # its memories are in `default`
            flags["also_read"] = list(dict.fromkeys([*settings.also_read, DEFAULT_NAMESPACE]))
        flags["project"] = []
    elif is_new and not settings.namespace:
        flags["namespace"] = [PERSONAL]
    return replace(launch, flags=dict(sorted(flags.items())), env=dict(sorted(launch.env.items())))


def _hook_for(entry: Launch, old: Launch | None) -> Launch:
    """The hook on the same store. Settings for which it has no flag go as variables."""
    flags = {name: values for name, values in entry.flags.items() if name in _HOOK_FLAGS}
    env = {name: value for name, value in entry.env.items() if variables.is_known(name)}
    for name, values in entry.flags.items():
        if name in Settings.model_fields and name not in (*_HOOK_FLAGS, *_MCP_ONLY):
            env[PREFIX + name.upper()] = values[-1] if values else "true"
    if also_read := entry.flags.get("also_read"):
        env[PREFIX + "ALSO_READ"] = json.dumps(also_read)
    flags = {name: list(map(_expanded, values)) for name, values in flags.items()}
    env = {name: _expanded(value) for name, value in env.items()}
    if old:
        env |= {name: value for name, value in old.env.items() if not variables.is_known(name)}
    return Launch(entry.program, "hook", flags, dict(sorted(env.items())))


def _expanded(value: str) -> str:
    """Claude Code fills in `${NAME}` and `${NAME:-default}` in an MCP entry, and not in a hook."""
    return _REFERENCE.sub(lambda found: os.environ.get(found[1]) or found[2] or found[0], value)


def _without_secrets(plan: SetupPlan, launch: Launch, old: Launch | None) -> Launch:
    """A secret stays only where the user has written it. These files often go into git."""
    safe = launch.masked()
    flags, env = dict(safe.flags), dict(safe.env)
    if plan.settings:  # Claude Code passes on the variables of the shell that started it
        for name in [name for name in env if env[name] != launch.env[name] == os.environ.get(name)]:
            del env[name]
            note = f"{name} holds a secret and is not copied; start Claude Code where it is set"
            plan.notes += [] if note in plan.notes else [note]
    if old:
        hidden = old.masked()
        flags |= {name: old.flags[name] for name in flags if flags[name] == hidden.flags.get(name)}
        env |= {name: old.env[name] for name in safe.env if safe.env[name] == hidden.env.get(name)}
    return replace(launch, flags=flags, env=dict(sorted(env.items())))


def _set_hooks(file: ClientFile, launch: Launch) -> None:
    """One for each event. One that is there keeps its matcher and its timeout."""
    line = launch.shell_line()
    for event in HOOK_EVENTS:
        found = [hook for hook in hooks_in(file) if hook.event == event]
        ours = [hook for hook in found if not hook.launch.is_wrapped]
        if not found:
            handler = {"type": "command", "command": line, "timeout": HOOK_TIMEOUT_SECONDS}
            file.set(["hooks", event, len(file.array_at("hooks", event))], {"hooks": [handler]})
        elif ours == found:
            keys = ours.pop(0).keys
            others = {name: value for name, value in file.get(keys).items() if name != "args"}
            file.set(keys, others | {"command": line})
        for hook in reversed(ours):
            _remove_hook(file, hook.keys)


def _remove(plan: SetupPlan) -> None:
    servers = plan.servers
    while (entry := entries_in(servers).get(NAME)) and not entry.is_wrapped:
        servers.remove(_ENTRY)
        if servers.is_empty([SERVERS]) and len(servers.value) > 1:
            servers.remove([SERVERS])
    if servers.get(_ENTRY):
        plan.notes.append(f"the entry {NAME} is of your own making, and stays")
    if plan.settings:
        for hook in reversed(list(hooks_in(plan.settings))):
            if hook.launch.is_wrapped:
                plan.notes.append(f"a {hook.event} hook of your own runs memsvc, and stays")
            else:
                _remove_hook(plan.settings, hook.keys)


def _remove_hook(file: ClientFile, keys: Keys) -> None:
    """Remove the handler, and then its group, its event and `hooks` if they have become empty."""
    file.remove(keys)
    if file.is_empty(keys[:-1]):
        file.remove(keys[:-2])
        for parent in (keys[:2], keys[:1]):
            if file.is_empty(parent):
                file.remove(parent)
