"""The clients: where each keeps its configuration, and what of memsvc is in it."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import platformdirs

from memsvc.assistant.setup.client_file import ClientFile
from memsvc.assistant.setup.launch import NAME, Launch

SERVERS = "mcpServers"
HOOK_EVENTS = ("SessionStart", "UserPromptSubmit", "Stop", "PostCompact")
HOOK_TIMEOUT_SECONDS = 10


@dataclass(frozen=True)
class Client:
    name: str
    title: str
    servers: Path  # the user's file of MCP entries
    project_servers: Path | None = None  # that of the working directory
    settings: tuple[Path, ...] = ()  # files of hooks and plugins: the user's, then the project's
    reads_comments: bool = False

    def format_warning(self, file: ClientFile) -> str | None:
        if self.reads_comments or file.is_plain_json:
            return None
        return (
            f"{file.path} has comments, trailing commas or a byte order mark, for which "
            f"{self.title} may pass over the whole file; save it as plain JSON in UTF-8"
        )


def clients() -> dict[str, Client]:
    home, here = Path.home(), Path.cwd()
    moved = os.environ.get("CLAUDE_CONFIG_DIR")
    claude = Path(moved).expanduser() if moved else home / ".claude"
    settings = [
        claude / "settings.json",
        here / ".claude/settings.json",
        here / ".claude/settings.local.json",
    ]
    desktop = platformdirs.user_config_path("Claude", appauthor=False, roaming=True)
    known = [
        Client(
            "claude-code",
            "Claude Code",
            (claude if moved else home) / ".claude.json",
            here / ".mcp.json",
            tuple({os.path.realpath(path): path for path in settings}.values()),  # here may be home
        ),
        Client("claude-desktop", "Claude Desktop", desktop / "claude_desktop_config.json"),
        Client(
            "cursor",
            "Cursor",
            home / ".cursor/mcp.json",
            here / ".cursor/mcp.json",
            reads_comments=True,
        ),
    ]
    return {client.name: client for client in known}


class Hook(NamedTuple):
    event: str
    keys: tuple[str | int, ...]  # of its handler in the file
    launch: Launch


def hooks_in(file: ClientFile) -> Iterator[Hook]:
    """Those that run `memsvc hook`."""
    for event in file.object_at("hooks"):
        if event not in HOOK_EVENTS and not isinstance(file.get(["hooks", event]), list):
            continue
        for group in range(len(file.array_at("hooks", event))):
            keys = ("hooks", event, group, "hooks")
            for number, handler in enumerate(file.array_at(*keys)):
                if launch := Launch.parse(handler, "hook"):
                    yield Hook(event, (*keys, number), launch)


def entries_in(file: ClientFile, *keys: str) -> dict[str, Launch]:
    """The MCP entries that run `memsvc mcp`, by name."""
    servers = file.object_at(*keys, SERVERS)
    return {name: found for name in servers if (found := Launch.parse(servers[name], "mcp"))}


def has_plugin(*settings: ClientFile) -> bool:
    """Whether the plugin is enabled, from any marketplace. A later file overrides an earlier."""
    plugins = {
        name: enabled
        for file in settings
        for name, enabled in file.object_at("enabledPlugins").items()
    }
    return any(enabled and name.partition("@")[0] == NAME for name, enabled in plugins.items())
