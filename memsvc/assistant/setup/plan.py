"""What `memsvc setup` changes in a client's files. Nothing here writes to a disk."""

import json
import os
import re
from dataclasses import dataclass, field, replace
from typing import Any

from memsvc.api.limits import DEFAULT_NAMESPACE
from memsvc.assistant.hooks.project import namespace_of, project_folder
from memsvc.assistant.setup import variables
from memsvc.assistant.setup.client_file import ClientFile
from memsvc.assistant.setup.clients import (
    PLUGIN_HOST,
    Client,
    Hook,
    Hooks,
    entries_in,
    has_plugin,
    hooks_in,
)
from memsvc.assistant.setup.editable import Keys
from memsvc.assistant.setup.launch import NAME, Launch
from memsvc.assistant.setup.variables import setting_of
from memsvc.config import PREFIX, Settings
from memsvc.errors import FailedPrecondition
from memsvc.locations import require_posix

PERSONAL = "personal"
_HOOK_FLAGS = ("store", "server", "tls", "tls_ca", "config", "namespace", "personal")
_MCP_ONLY = ("also_read", "also_write", "allow_bulk_forget", "project", "resident")
_REFERENCE = re.compile(r"\$\{(\w+)(?::-([^}]*))?\}")
_PLACES = {"store", "server"}  # setting either of these replaces both


@dataclass
class SetupPlan:
    client: Client
    servers: ClientFile
    settings: ClientFile | None  # the user's hook file; may be the same as `servers`
    entry: Launch | None = None
    hook: Launch | None = None
    notes: list[str] = field(default_factory=list)

    @classmethod
    def read(cls, client: Client) -> "SetupPlan":
        servers = ClientFile(client.servers)
        if not client.hooks:
            return cls(client, servers, None)
        path = client.hooks.files[0]
        return cls(client, servers, servers if path == client.servers else ClientFile(path))

    @property
    def files(self) -> list[ClientFile]:
        return list(dict.fromkeys(filter(None, (self.servers, self.settings))))

    @property
    def entry_keys(self) -> Keys:
        return self.client.servers_key, NAME

    def hooks(self) -> list[Hook]:
        """Return the hooks in the user's file that run memsvc."""
        if not (self.settings and self.client.hooks):
            return []
        return list(hooks_in(self.settings, self.client.hooks))

    def described(self, launch: Launch) -> str:
        """Return an MCP entry or a hook as it appears in the file, with secrets masked."""
        launch = launch.masked()
        if self.client.hooks and launch.command == "hook":
            line = self.client.hooks.command(launch)
            return f"a command hook on {', '.join(self.client.hooks.events)}:\n{line}"
        return self.servers.rendered({self.client.servers_key: {NAME: self.client.entry(launch)}})


def install(client: Client, asked: Launch) -> SetupPlan:
    """Plan the edits that add memsvc's MCP entry and hooks to a client.

    An existing entry keeps its flags and variables, except those that `asked` sets.
    """
    asked = _without_project(asked, client)
    plan = SetupPlan.read(client)
    entries = entries_in(plan.servers, client.servers_key)
    old_entry = entries.pop(NAME, None)
    old_hook = next((hook.launch for hook in plan.hooks() if not hook.launch.is_wrapped), None)
    old = _earlier(client, old_entry, old_hook)
    plan.notes += filter(None, map(client.format_warning, plan.files))
    plan.notes += [f"the entry {name} runs memsvc too, and stays" for name in entries]

    if plan.settings and has_plugin(plan.settings):
        _give_way_to_plugin(plan, asked, old)
        return plan
    if client.name == PLUGIN_HOST and has_plugin(*map(ClientFile, client.hook_files[1:])):
        raise FailedPrecondition(
            "this project enables the memsvc plugin, so each hook would run twice here; "
            "uninstall the plugin, or enable it for your user"
        )
    if plan.servers.get(plan.entry_keys) and (old_entry is None or old_entry.is_wrapped):
        raise FailedPrecondition(
            f"{client.servers} has an entry {NAME} of your own making, which is not a plain "
            "`memsvc mcp`; rename or remove it"
        )
    plan.notes += [
        f"in {project} an entry of that project overrides this one; to remove it, run "
        f"`claude mcp remove {NAME} --scope local` there"
        for project in plan.servers.object_at("projects")
        if plan.servers.get(["projects", project, *plan.entry_keys])
    ]

    is_new = old is None or (old_entry is None and bool(client.hooks))
    wanted = _completed(_merged(old, asked), client, is_new)
    plan.entry = _without_secrets(plan, wanted, old_entry, client.inherits_shell)
    members = plan.servers.object_at(*plan.entry_keys)
    others = {name: value for name, value in members.items() if name != "env"}
    plan.servers.set(plan.entry_keys, others | client.entry(plan.entry))
    if plan.settings and client.hooks:
        hook = _hook_for(wanted, old_hook)
        plan.hook = _without_secrets(plan, hook, old_hook, client.hooks.inherits_shell)
        _set_hooks(plan.settings, client.hooks, plan.hook)
        if plan.settings.changed and client.hooks.advice:
            plan.notes.append(client.hooks.advice)
    return plan


def undo(client: Client) -> SetupPlan:
    plan = SetupPlan.read(client)
    _remove(plan)
    if plan.settings and has_plugin(plan.settings):
        plan.notes.append("the memsvc plugin stays; remove it with /plugin uninstall memsvc")
    return plan


def _without_project(asked: Launch, client: Client) -> Launch:
    """Remove `--project`. Hooks imply it; a client without hooks gets this project's namespace."""
    flags = dict(asked.flags)
    if flags.pop("project", None) is not None and not client.hooks:
        flags.setdefault("namespace", [namespace_of(project_folder())])
    return replace(asked, flags=flags)


def _earlier(client: Client, entry: Launch | None, hook: Launch | None) -> Launch | None:
    """Return the launch that an earlier set-up wrote, from its entry and hook, or `None`."""
    if entry is None:
        return hook
    flags = dict(entry.flags)
    if hook and "personal" in hook.flags:
        flags.setdefault("personal", hook.flags["personal"])
    had_no_hooks = client.name == "cursor" and client.hooks and "project" not in flags
    if had_no_hooks and flags.get("namespace") == [PERSONAL]:
        del flags["namespace"]  # an earlier default, which every project reads anyway
        flags["project"] = []
    return replace(entry, flags=flags)


def _give_way_to_plugin(plan: SetupPlan, asked: Launch, old: Launch | None) -> None:
    """Plan to remove memsvc's own entry and hooks, since the plugin provides them.

    Claude Code would run both sets of hooks. Raises if the plugin cannot have the settings asked
    for.
    """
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
    # Just the default, so let a config file override it.
    if old.flags.get("store") == [Settings().store]:
        anew.add("store")
    flags = {name: values for name, values in old.flags.items() if name not in anew}
    env = {name: value for name, value in old.env.items() if setting_of(name) not in anew}
    return replace(asked, flags=flags | asked.flags, env=env | asked.env)


def _completed(launch: Launch, client: Client, is_new: bool) -> Launch:
    """Add the flags that this client needs, and sort them, so that every run writes the same
    text."""
    with launch.applied(os.environ) as settings:
        flags = dict(launch.with_store(settings).flags)
    flags.pop("resident", None)
    if not settings.server:
        require_posix("a store on this machine")
        flags["resident"] = []
    if client.hooks:
        require_posix(f"the hook for {client.title}")
        # Its earlier memories are in `default`.
        if not (is_new or settings.namespace or settings.project):
            flags["also_read"] = list(dict.fromkeys([*settings.also_read, DEFAULT_NAMESPACE]))
        flags["project"] = []
    elif is_new and not settings.namespace:
        flags["namespace"] = [PERSONAL]
    return replace(launch, flags=dict(sorted(flags.items())), env=dict(sorted(launch.env.items())))


def _hook_for(entry: Launch, old: Launch | None) -> Launch:
    """Return the hook that matches an MCP entry. Settings that have no hook flag become
    variables."""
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
    """Expand `${NAME}` and `${NAME:-default}`. Clients do so in an MCP entry, but not in a hook."""
    return _REFERENCE.sub(lambda found: os.environ.get(found[1]) or found[2] or found[0], value)


def _without_secrets(
    plan: SetupPlan, launch: Launch, old: Launch | None, inherits_shell: bool
) -> Launch:
    """Mask a launch's secrets, except those the user already wrote there. These files often go in
    git."""
    safe = launch.masked()
    flags, env = dict(safe.flags), dict(safe.env)
    if inherits_shell:
        remedy = f"start {plan.client.title} where it is set"
        for name in [name for name in env if env[name] != launch.env[name] == os.environ.get(name)]:
            del env[name]
            note = f"{name} holds a secret and is not copied; {remedy}"
            if note not in plan.notes:
                plan.notes.append(note)
    if old:
        hidden = old.masked()
        flags |= {name: old.flags[name] for name in flags if flags[name] == hidden.flags.get(name)}
        env |= {name: old.env[name] for name in safe.env if safe.env[name] == hidden.env.get(name)}
    return replace(launch, flags=flags, env=dict(sorted(env.items())))


def _set_hooks(file: ClientFile, hooks: Hooks, launch: Launch) -> None:
    """Give each event exactly one memsvc hook. An existing hook keeps its matcher and timeout."""
    line = hooks.command(launch)
    if not hooks.has_groups and file.get(["version"]) is None:
        file.set(["version"], 1)
    for name, event in hooks.events.items():
        found = [hook for hook in hooks_in(file, hooks) if hook.event == name]
        ours = [hook for hook in found if not hook.launch.is_wrapped]
        if not found:
            item: dict[str, Any] = {"command": line, "timeout": hooks.timeout}
            if hooks.has_groups:
                item = {"hooks": [{"type": "command"} | item]}
            if event.matcher:
                item = {"matcher": event.matcher} | item
            file.set(["hooks", name, len(file.array_at("hooks", name))], item)
        elif ours == found:
            keys = ours.pop(0).keys
            others = {key: value for key, value in file.get(keys).items() if key != "args"}
            file.set(keys, others | {"command": line})
        for hook in reversed(ours):
            _remove_hook(file, hooks, hook.keys)


def _remove(plan: SetupPlan) -> None:
    servers, key = plan.servers, plan.client.servers_key
    while (entry := entries_in(servers, key).get(NAME)) and not entry.is_wrapped:
        servers.remove(plan.entry_keys)
        if servers.is_empty([key]) and len(servers.value) > 1:
            servers.remove([key])
    if servers.get(plan.entry_keys):
        plan.notes.append(f"the entry {NAME} is of your own making, and stays")
    if plan.settings and plan.client.hooks:
        for hook in reversed(plan.hooks()):
            if hook.launch.is_wrapped:
                plan.notes.append(f"a {hook.event} hook of your own runs memsvc, and stays")
            else:
                _remove_hook(plan.settings, plan.client.hooks, hook.keys)


def _remove_hook(file: ClientFile, hooks: Hooks, keys: Keys) -> None:
    """Remove the handler, and then its group, its event and `hooks` if they have become empty."""
    file.remove(keys)
    if hooks.has_groups and file.is_empty(keys[:-1]):
        file.remove(keys[:-2])
    if file.is_empty(keys[:2]):
        file.remove(keys[:2])
    if hooks.has_groups and file.is_empty(keys[:1]):  # Cursor's file must have `hooks`
        file.remove(keys[:1])
