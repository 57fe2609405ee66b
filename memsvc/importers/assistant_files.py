"""The files in which coding assistants keep their rules, known by their paths."""

import re
from pathlib import PurePath

# In capitals only: Gemini.md and agents.md are notes about those.
_RULES_FILE = re.compile(
    r"(?:CLAUDE|AGENTS?|GEMINI|QWEN|WARP|CONVENTIONS)(?:\.local|\.override)?\.md"
    r"|copilot-instructions\.md|.+\.instructions\.md|.+\.mdc|\.(?:cursor|windsurf|cline|roo)?rules"
)
# The hidden folders of assistants. Beside the rules they hold settings, commands and checkouts.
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
    """Whether it is an assistant's hidden folder, or a folder of rules in one."""
    return bool(re.fullmatch(_HOMES, folder.name) or _RULES_FOLDER.search(f"{folder.as_posix()}/"))


def subject_of(folder: PurePath) -> tuple[str, ...]:
    """The parts of a folder's path that say what its files are about: `api` of `api/.claude`."""
    path = re.sub(rf"(?:^|/){_HOMES}/", "/", _RULES_FOLDER.sub("/", f"{folder.as_posix()}/"))
    return PurePath(path.lstrip("/")).parts
