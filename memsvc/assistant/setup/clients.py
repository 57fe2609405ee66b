"""The supported clients, such as Codex: where their configuration is, and memsvc's entries in
it."""

import os
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import platformdirs

from memsvc.assistant.hooks import assistants
from memsvc.assistant.setup.client_file import ClientFile
from memsvc.assistant.setup.launch import GUARD, NAME, Launch
from memsvc.locations import IS_POSIX

PLUGIN_HOST = "claude-code"
HOOK_TIMEOUT_SECONDS = 10


class Switch(NamedTuple):
    """A client's setting that can turn a part of memsvc off."""

    keys: tuple[str, ...]
    off: bool
    command: str = "hook"  # the memsvc command that the switch disables


@dataclass(frozen=True)
class Hooks:
    """Where and how a client's hooks are written."""

    events: Mapping[str, assistants.Event]
    files: tuple[Path, ...]  # the user's, then the project's
    timeout: int = HOOK_TIMEOUT_SECONDS  # in the client's unit
    has_groups: bool = True  # whether an event lists groups of handlers, or the handlers
    inherits_shell: bool = True  # whether a hook gets the variables of the user's shell
    blocks_if_missing: bool = False  # whether a missing program would block the prompt
    advice: str = ""  # what the user must do after the hooks have changed

    def command(self, launch: Launch) -> str:
        return launch.shell_line() + (GUARD if self.blocks_if_missing else "")


@dataclass(frozen=True)
class Client:
    name: str
    title: str
    servers: Path  # the user's file of MCP entries
    # The project's file of MCP entries, in the working directory.
    project_servers: Path | None = None
    hooks: Hooks | None = None
    servers_key: str = "mcpServers"
    # Variables for the entry, which the client expands.
    entry_env: Mapping[str, str] = field(default_factory=dict)
    inherits_shell: bool = False  # whether an MCP server gets the variables of the user's shell
    reads_comments: bool = False
    switches: tuple[Switch, ...] = ()

    @property
    def hook_files(self) -> tuple[Path, ...]:
        """The client's hook files, without duplicates, as when the working directory is the
        home."""
        paths = self.hooks.files if self.hooks else ()
        return tuple({os.path.realpath(path): path for path in paths}.values())

    def entry(self, launch: Launch) -> dict[str, Any]:
        return replace(launch, env={**launch.env, **self.entry_env}).entry()

    def format_warning(self, file: ClientFile) -> str | None:
        if self.reads_comments or not file.is_lenient_json:
            return None
        return (
            f"{file.path} has comments, trailing commas or a byte order mark, for which "
            f"{self.title} may pass over the whole file; save it as plain JSON in UTF-8"
        )


def clients() -> dict[str, Client]:
    known = [_claude_code(), _claude_desktop(), _codex(), _cursor(), _gemini()]
    return {client.name: client for client in known}


def _claude_code() -> Client:
    here, moved = Path.cwd(), _folder_in("CLAUDE_CONFIG_DIR")
    settings = (
        (moved or Path.home() / ".claude") / "settings.json",
        here / ".claude/settings.json",
        here / ".claude/settings.local.json",
    )
    return Client(
        PLUGIN_HOST,
        "Claude Code",
        (moved or Path.home()) / ".claude.json",
        here / ".mcp.json",
        Hooks(assistants.CLAUDE_CODE.events, settings),
        inherits_shell=True,
        switches=(Switch(("disableAllHooks",), True),),
    )


def _claude_desktop() -> Client:
    folder = desktop_folder(sys.platform)
    return Client("claude-desktop", "Claude Desktop", folder / "claude_desktop_config.json")


def desktop_folder(platform: str) -> Path:
    if platform == "darwin":  # platformdirs obeys XDG_CONFIG_HOME there, and the app does not
        return Path.home() / "Library/Application Support/Claude"
    if platform == "win32" and (local := _folder_in("LOCALAPPDATA")):
        package = min(local.glob("Packages/Claude_*"), default=None)  # the MSIX build
        if package:
            return package / "LocalCache/Roaming/Claude"
    return platformdirs.user_config_path("Claude", appauthor=False, roaming=True)


def _codex() -> Client:
    own, here = _folder_in("CODEX_HOME") or Path.home() / ".codex", Path.cwd() / ".codex"
    hooks = Hooks(
        assistants.CODEX.events,
        (own / "hooks.json", here / "hooks.json"),
        advice="Codex skips new and changed hooks until you trust them; do so with /hooks",
    )
    switches = (
        Switch(("features", "hooks"), False),
        Switch(("mcp_servers", NAME, "enabled"), False, "mcp"),
    )
    servers = own / "config.toml", here / "config.toml"
    return Client("codex", "Codex", *servers, hooks, "mcp_servers", switches=switches)


def _cursor() -> Client:
    own, here = Path.home() / ".cursor", Path.cwd() / ".cursor"
    files = (own / "hooks.json", here / "hooks.json")
    hooks = Hooks(assistants.CURSOR.events, files, has_groups=False, inherits_shell=False)
    return Client(
        "cursor",
        "Cursor",
        own / "mcp.json",
        here / "mcp.json",
        hooks if IS_POSIX else None,  # on Windows it gets only MCP, with a server
        # Cursor starts MCP servers in another folder
        entry_env={"CURSOR_PROJECT_DIR": "${workspaceFolder}"},
        reads_comments=True,
    )


def _gemini() -> Client:
    home = _folder_in("GEMINI_CLI_HOME") or Path.home()
    own, here = home / ".gemini/settings.json", Path.cwd() / ".gemini/settings.json"
    hooks = Hooks(
        assistants.GEMINI.events,
        (own, here),
        timeout=HOOK_TIMEOUT_SECONDS * 1000,
        blocks_if_missing=True,
    )
    switches = (Switch(("hooksConfig", "enabled"), False),)
    return Client("gemini", "Gemini CLI", own, here, hooks, reads_comments=True, switches=switches)


def _folder_in(variable: str) -> Path | None:
    named = os.environ.get(variable)
    return Path(named).expanduser() if named else None


class Hook(NamedTuple):
    event: str
    keys: tuple[str | int, ...]  # the path to its handler in the file
    launch: Launch


def hooks_in(file: ClientFile, hooks: Hooks) -> Iterator[Hook]:
    """Yield the hooks in a file that run `memsvc hook`."""
    for event in file.object_at("hooks"):
        if event not in hooks.events and not isinstance(file.get(["hooks", event]), list):
            continue
        lists: list[tuple[str | int, ...]] = [("hooks", event)]
        if hooks.has_groups:
            groups = range(len(file.array_at("hooks", event)))
            lists = [("hooks", event, group, "hooks") for group in groups]
        for keys in lists:
            for number, handler in enumerate(file.array_at(*keys)):
                if launch := Launch.parse(handler, "hook"):
                    yield Hook(event, (*keys, number), launch)


def entries_in(file: ClientFile, *keys: str) -> dict[str, Launch]:
    """The MCP entries under these keys that run `memsvc mcp`, by name."""
    servers = file.object_at(*keys)
    return {name: found for name in servers if (found := Launch.parse(servers[name], "mcp"))}


def has_plugin(*settings: ClientFile) -> bool:
    """True if memsvc's Claude Code plugin is enabled. Later settings files override earlier
    ones."""
    plugins = {
        name: enabled
        for file in settings
        for name, enabled in file.object_at("enabledPlugins").items()
    }
    return any(enabled and name.partition("@")[0] == NAME for name, enabled in plugins.items())
