"""The namespace of a project, from its git remote or else from its folder.

Git's files are read directly, so the answer does not depend on a caller's PATH or variables.
"""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Self

from memsvc.api import limits
from memsvc.assistant.paths import digest

if TYPE_CHECKING:
    from memsvc.config import Settings

_SECTION = re.compile(r"^\s*\[", re.MULTILINE)
# A `[remote "origin"]` section of git's config. The groups are its name and its URL.
_REMOTE = re.compile(r'remote\s+"(.+?)"\].*?^\s*url\s*=\s*"?([^"\r\n]+)', re.I | re.M | re.S)
_COMMENT = re.compile(r"\s+[#;].*")
# The host and path of a remote, in URL form or scp form. Neither group can capture credentials.
_PLACE = r"(?P<host>[\w.-]+){}(?P<path>[\w.~%+ /-]+)"
_URLS = (
    re.compile(r"[\w+]+://(?:[^/]*@)?" + _PLACE.format(r"(?::\d*)?/") + r"(?:[?#][^@]*)?"),
    re.compile(r"(?:[^/]*@)?" + _PLACE.format(":(?!//)")),
)
_FOLDER_VARIABLES = ("CURSOR_PROJECT_DIR", "CLAUDE_PROJECT_DIR")
SALT = "salt"  # the name of the file that holds a repository's salt
MOST_HOPS = 4  # how far to follow remotes that are local repositories
LONGEST_NAME = limits.NAME_BYTES - 32


def project_folder(fallback: str = "") -> str:
    """Return the project folder from the assistant's variables, else `fallback`, else the cwd."""
    named = (os.environ.get(name, "") for name in _FOLDER_VARIABLES)
    # Without a workspace, Cursor leaves `${workspaceFolder}` as it is.
    folder = next((each for each in named if each and not each.startswith("${")), fallback)
    return os.path.abspath(os.path.expanduser(folder))


def with_project(settings: "Settings", folder: str) -> "Settings":
    """Return settings that default to the project's namespace and may write to the personal one."""
    namespace = settings.namespace or namespace_of(folder)
    also_write = [*settings.also_write, settings.personal]
    return settings.model_copy(update={"namespace": namespace, "also_write": also_write})


def namespace_of(folder: str | Path) -> str:
    """Return a folder's namespace: `github.com/acme/shop`, or `shop-3f9c20d1` without a remote."""
    return _project_at(Path(folder), MOST_HOPS).namespace


class Project(NamedTuple):
    namespace: str
    root: Path  # the folder or repository that the namespace is named after


class Repository(NamedTuple):
    git: Path  # the git directory, shared by all worktrees

    @classmethod
    def around(cls, folder: str | Path) -> Self | None:
        """Return the repository that contains a folder, or `None`.

        A repository at the home directory, as for dotfiles, does not count for the folders below
        it.
        """
        home, start = (Path(os.path.realpath(each)) for each in (os.path.expanduser("~"), folder))
        for each in (start, *start.parents):
            if each == home != start:
                break
            git = each / ".git"
            if pointer := _read(git).removeprefix("gitdir:").strip():
                git = each / pointer
            if os.path.isdir(git):
                return cls(Path(os.path.realpath(git / _read(git / "commondir").strip())))
        return None

    @property
    def root(self) -> Path:
        return _root_of(self.git)

    @property
    def marks(self) -> Path:
        """memsvc's folder in the git directory, which holds the repository's id and salt."""
        return self.git / "memsvc"

    @property
    def local_namespace(self) -> str:
        """The repository's namespace while it has no remote: its name and a hash of its path.

        A salt in the hash separates it from an earlier repository at the same path.
        """
        return _hashed(self.root.name, str(self.root) + _read(self.marks / SALT))

    @property
    def was_cloned(self) -> bool:
        return "\tclone: " in _read(self.git / "logs/HEAD").partition("\n")[0]

    @property
    def commit(self) -> str:
        """The id of the commit that is checked out, or "" before the first commit."""
        match _read(self.git / "logs/HEAD").rstrip().rpartition("\n")[2].split():
            case [_, commit, *_]:
                return commit
        return ""

    def project(self, hops: int = MOST_HOPS) -> Project:
        return next(self.remotes(hops), None) or Project(self.local_namespace, self.root)

    def remotes(self, hops: int = MOST_HOPS) -> Iterator[Project]:
        """Yield the project that each remote stands for, `origin` first."""
        found = filter(None, map(_REMOTE.match, _SECTION.split(_read(self.git / "config"))))
        urls = {remote[1]: _COMMENT.sub("", remote[2]).strip() for remote in found}
        for url in filter(None, [urls.pop("origin", ""), *urls.values()]):
            if ":" in url.partition("/")[0] and not url.startswith("file://"):
                yield Project(_of_url(url), self.root)
            else:
                yield _project_at(self.root / url.removeprefix("file://"), hops - 1)


def _project_at(folder: Path, hops: int) -> Project:
    root = _root_of(Path(os.path.realpath(folder)))
    if hops and (repository := Repository.around(root)):
        return repository.project(hops)
    return Project(_hashed(root.name, str(root)), root)


def _root_of(folder: Path) -> Path:
    return folder.parent if folder.name == ".git" else folder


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
