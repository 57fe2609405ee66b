"""Chooses which files of a folder are imported."""

import codecs
import io
import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path, PurePosixPath

from dulwich.ignore import IgnoreFilter, IgnoreFilterManager, read_ignore_patterns

from memsvc.importers.assistant_files import is_rules_file, leads_to_rules
from memsvc.importers.chats import is_history, is_packed_chat, leads_to_history
from memsvc.importers.files import READ_IN_A_FOLDER, Contents, Options, source_name

IGNORED = "ignored by git"


def files_in(folder: Path, options: Options, contents: Contents) -> Iterator[PurePosixPath]:
    """Yield the relative paths of the files to import. Skipped ones are recorded in `contents`."""
    root = folder.resolve()
    excluded = IgnoreFilter(map(os.fsencode, _patterns(folder, options.exclude or ())))
    is_ignored = (lambda _: False) if options.no_ignore else _gitignore(root)
    waiting = _listed(root)
    while waiting:
        path = waiting.pop()
        place = PurePosixPath(path.relative_to(root))
        try:
            is_folder = path.is_dir()
            has_rules = leads_to_rules(path) if is_folder else is_rules_file(path)
            has_history = leads_to_history(path) if is_folder else is_history(path)
            is_excluded = excluded.may_prune_directory if is_folder else excluded.is_ignored
            if is_excluded(str(place)):
                contents.passed_over["excluded"] += 1
            elif kind := _unwanted(path, place, has_rules or has_history):
                contents.passed_over[kind] += 1
            elif not (has_rules or has_history) and is_ignored(path):
                contents.passed_over[IGNORED] += 1
                contents.unread.add(source_name(place))
            elif is_folder:
                waiting += _listed(path)
            elif not path.is_file():
                contents.leave_unread(place, f"{folder / place} is a broken link, or no file")
            elif not path.resolve().is_relative_to(root):
                contents.passed_over["link out of the folder"] += 1
            else:
                if has_rules and is_ignored(path):
                    contents.warnings.append(
                        f"{folder / place} is {IGNORED}, but is read for its rules; "
                        "--exclude leaves it out"
                    )
                yield place
        except OSError as error:
            contents.leave_faulty(place, folder / place, error)


def _patterns(folder: Path, excludes: Iterable[str]) -> Iterator[str]:
    """Yield the `--exclude` patterns as gitignore patterns.

    A pattern that is a path into the folder, such as `notes/old`, also gives the anchored `/old`.
    """
    for pattern in excludes:
        yield pattern
        path = Path(os.path.abspath(pattern))
        if os.path.dirname(pattern) and path.parent.is_relative_to(top := os.path.abspath(folder)):
            yield f"/{path.relative_to(top).as_posix()}"


def _listed(folder: Path) -> list[Path]:
    """List a folder as a stack: popping gives its files by name, and then its subfolders."""
    return sorted(folder.iterdir(), key=lambda path: (os.path.isdir(path), path.name), reverse=True)


def _unwanted(path: Path, place: PurePosixPath, is_wanted: bool) -> str:
    """Return why a path is skipped, such as "hidden file", or "" if it should be read."""
    is_hidden = any(part.startswith(".") for part in place.parts) and not is_wanted
    if path.is_dir():
        if is_hidden:
            return "hidden folder"
        if path.name == "logseq" and (path / "config.edn").is_file():
            return "Logseq's settings and backups"
        return "link to a folder" if path.is_symlink() else ""
    if is_hidden or path.name.startswith(("~$", "._")):
        return "hidden file"
    suffix = path.suffix.lower()
    is_read = is_wanted or suffix in READ_IN_A_FOLDER or is_packed_chat(path)
    return "" if is_read else f"{suffix or 'other'} file"


def _gitignore(folder: Path) -> Callable[[Path], bool]:
    """Return a function that says whether the folder's or its repository's `.gitignore`s match a
    path."""
    top = _repository(folder)
    # The user named this folder, so read it even if a `.gitignore` above it ignores it.
    if top != folder and _ignored_under(top)(folder):
        top = folder
    return _ignored_under(top)


class _IgnoreFiles(IgnoreFilterManager):
    """dulwich's reader of `.gitignore` files, changed to skip a byte order mark as git does."""

    def _load_path(self, path: str) -> IgnoreFilter | None:
        is_new = path not in self._path_filters
        if super()._load_path(path) and is_new:
            data = Path(self._top_path, path, ".gitignore").read_bytes()
            lines = io.BytesIO(data.removeprefix(codecs.BOM_UTF8))
            self._path_filters[path] = IgnoreFilter(read_ignore_patterns(lines))
        return self._path_filters[path]


def _ignored_under(top: Path) -> Callable[[Path], bool]:
    manager = _IgnoreFiles(str(top), [], ignorecase=False)
    return lambda path: bool(manager.is_ignored(path.relative_to(top).as_posix()))


def _repository(folder: Path) -> Path:
    """Return the root of the git checkout around a folder, or else the folder itself.

    A checkout at the home directory, as for dotfiles, does not count.
    """
    home = Path(os.path.expanduser("~")).resolve()
    top = next((each for each in (folder, *folder.parents) if (each / ".git").exists()), folder)
    return folder if top == home else top
