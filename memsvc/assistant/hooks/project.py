"""The namespace of a project, from its git remote or else from its folder.

Git's files are read directly, so the answer does not depend on a caller's PATH or variables.
"""

import os
import re
from pathlib import Path
from typing import TYPE_CHECKING

from memsvc.api import limits
from memsvc.assistant.paths import digest

if TYPE_CHECKING:
    from memsvc.config import Settings

_SECTION = re.compile(r"^\s*\[", re.MULTILINE)
_REMOTE = re.compile(r'remote\s+"(.+?)"\].*?^\s*url\s*=\s*"?([^"\r\n]+)', re.I | re.M | re.S)
_COMMENT = re.compile(r"\s+[#;].*")
# In neither form can the host or the path have a part of the credentials.
_PLACE = r"(?P<host>[\w.-]+){}(?P<path>[\w.~%+ /-]+)"
_URLS = (
    re.compile(r"[\w+]+://(?:[^/]*@)?" + _PLACE.format(r"(?::\d*)?/") + r"(?:[?#][^@]*)?"),
    re.compile(r"(?:[^/]*@)?" + _PLACE.format(":(?!//)")),
)
MOST_HOPS = 4  # from a clone to the local repository that it was cloned from
LONGEST_NAME = limits.NAME_BYTES - 32


def project_folder(fallback: str = "") -> str:
    return os.path.abspath(os.environ.get("CLAUDE_PROJECT_DIR") or fallback or ".")


def with_project(settings: "Settings", folder: str) -> "Settings":
    """With the project's namespace unless one is set, and with the personal one beside it."""
    namespace = settings.namespace or namespace_of(folder)
    also_write = [*settings.also_write, settings.personal]
    return settings.model_copy(update={"namespace": namespace, "also_write": also_write})


def namespace_of(folder: str) -> str:
    """Such as `github.com/acme/shop`, or `shop-3f9c20d1` for a folder that has no remote."""
    root = Path(os.path.realpath(folder))
    for _ in range(MOST_HOPS):
        if not (git := _git_folder(root)):
            break
        root = git.parent if git.name == ".git" else git
        if not (url := _remote(git)):
            break
        if ":" in url.partition("/")[0] and not url.startswith("file://"):
            return _of_url(url)
        root = Path(os.path.realpath(root / url.removeprefix("file://")))
        root = root.parent if root.name == ".git" else root
    return _hashed(root.name, str(root))


def _git_folder(folder: Path) -> Path | None:
    """The one that all worktrees share. A repository of dotfiles does not own all of the home."""
    home = Path(os.path.realpath(os.path.expanduser("~")))
    for each in (folder, *folder.parents):
        if each == home != folder:
            break
        git = each / ".git"
        if pointer := _read(git).removeprefix("gitdir:").strip():
            git = each / pointer
        if os.path.isdir(git):
            return Path(os.path.realpath(git / _read(git / "commondir").strip()))
    return None


def _remote(git: Path) -> str:
    found = filter(None, map(_REMOTE.match, _SECTION.split(_read(git / "config"))))
    urls = {remote[1]: _COMMENT.sub("", remote[2]).strip() for remote in found}
    return urls.get("origin") or next(iter(urls.values()), "")


def _of_url(url: str) -> str:
    if not (found := next(filter(None, (form.fullmatch(url) for form in _URLS)), None)):
        return _hashed("remote", url)
    name = f"{found['host']}/{found['path'].strip('/').removesuffix('.git')}".lower()
    return name if len(name.encode()) <= LONGEST_NAME else _hashed(name, name)


def _hashed(name: str, identity: str) -> str:
    start = name.encode(errors="replace")[:LONGEST_NAME].decode(errors="ignore")
    return f"{start or 'root'}-{digest(identity)[:8]}"


def _read(path: Path) -> str:
    try:
        return os.fsdecode(path.read_bytes())
    except OSError:
        return ""
