"""Recognises the rules files of coding assistants, such as CLAUDE.md, by their paths."""

import re
from pathlib import PurePath

# The names of rules files. Case matters: Gemini.md and agents.md are ordinary notes.
_RULES_FILE = re.compile(
    r"(?:CLAUDE|AGENTS?|GEMINI|QWEN|WARP|CONVENTIONS)(?:\.local|\.override)?\.md"
    r"|copilot-instructions\.md|.+\.instructions\.md|.+\.mdc|\.(?:cursor|windsurf|cline|roo)?rules"
)
# The hidden folders of assistants, such as `.claude`. Besides rules they hold settings, commands
# and checkouts.
_HOMES = r"\.(?:claude|codex|gemini|cursor|windsurf|roo|kilocode|continue|amazonq|augment|trae"
_HOMES += r"|github|kiro|junie)"
_RULES_FOLDER = re.compile(
    rf"(?:^|/)(?:{_HOMES}/(?:rules[\w-]*|instructions|steering)|\.clinerules)/"
)


def is_rules_file(path: PurePath) -> bool:
    if _RULES_FOLDER.search(path.as_posix()):
        return path.suffix in (".md", ".mdc", ".txt")
    return bool(_RULES_FILE.fullmatch(path.name)) or path.match(".junie/guidelines.md")


def leads_to_rules(folder: PurePath) -> bool:
    """True if the folder is an assistant's hidden folder, or a folder of rules inside it."""
    return bool(re.fullmatch(_HOMES, folder.name) or _RULES_FOLDER.search(f"{folder.as_posix()}/"))


def subject_of(folder: PurePath) -> tuple[str, ...]:
    """Return a folder's path parts without the assistants' folders: `api/.claude` gives `api`."""
    path = re.sub(rf"(?:^|/){_HOMES}/", "/", _RULES_FOLDER.sub("/", f"{folder.as_posix()}/"))
    return PurePath(path.lstrip("/")).parts
