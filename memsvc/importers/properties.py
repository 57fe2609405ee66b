"""Interprets a note's front matter: its title, tags, dates and scope."""

import re

from memsvc.errors import InvalidArgument
from memsvc.importers.dates import DateOrder, read_date
from memsvc.importers.front_matter import Properties, flat
from memsvc.importers.rows import Notice, plain_name

_GLOBS = ("globs", "paths", "applyto")
_EVERY_FILE = {"*", "**", "**/*", "*.*", "**/*.*"}
_BOOKKEEPING = ("permalink", "cssclass", "cssclasses", "alwaysapply", "nodetype", "originsessionid")
_BOOKKEEPING_TIMES = ("updated", "modified", "datemodified", "lastmod")  # maintained by editors


class Front:
    """A note's front matter, from which callers take properties by name.

    Taking a property removes it. Whatever is left (`rest`) is imported as facts of the note.
    """

    def __init__(self, properties: Properties) -> None:
        nested = properties.get("metadata")
        if isinstance(nested, dict):
            properties = nested | {n: v for n, v in properties.items() if n != "metadata"}
        self._left = properties
        self.notices: list[Notice] = []

    def peek(self, *meanings: str) -> str:
        return ", ".join(flat([self._left[name] for name in self._names(meanings)]))

    def text(self, meaning: str, most: int | None = None) -> str:
        words = self.peek(meaning)
        return "" if most and len(words) > most else ", ".join(self._take(meaning))

    def tags(self) -> list[str]:
        tags = []
        for words in self._take("tags", "tag"):
            tags += re.split(r"[,;]|\s(?=#)", words)
        return [bare for tag in tags if (bare := tag.strip(" #[]\"'"))]

    def date(self, order: DateOrder | None, *meanings: str) -> str | None:
        for name in self._names(meanings):
            if words := ", ".join(flat(self._left[name])):
                try:
                    moment = read_date(words, name, order)
                except InvalidArgument as error:
                    self.notices.append(Notice(1, f"{error}; it is kept as text"))
                else:
                    del self._left[name]
                    return moment.isoformat()
        return None

    def is_agent_memory(self) -> bool:
        """True if the properties are those of a file in Claude Code's memory folder."""
        return all(map(self.peek, ("name", "description", "type")))

    def is_scoped_rule(self) -> bool:
        """True for a rules file that applies only to certain files or tasks, not always."""
        return bool(self._names((*_GLOBS, "alwaysapply"))) and not self._always_applies()

    def scope(self) -> str:
        is_scoped, globs = self.is_scoped_rule(), ", ".join(self._take(*_GLOBS))
        is_narrow = not _EVERY_FILE & {glob.strip(" \"'[]") for glob in globs.split(",")}
        return f"for files {globs}" if is_scoped and globs and is_narrow else ""

    def has_globs(self) -> bool:
        return bool(self.peek(*_GLOBS))

    def rest(self) -> Properties:
        self._take(*_BOOKKEEPING, *_BOOKKEEPING_TIMES)
        if self.peek("type") == "note":
            self._take("type")
        return self._left

    def _always_applies(self) -> bool:
        return self.peek("alwaysapply").lower() == "true"

    def _names(self, meanings: tuple[str, ...]) -> list[str]:
        return [name for name in self._left if plain_name(name) in meanings]

    def _take(self, *meanings: str) -> list[str]:
        return list(flat([self._left.pop(name) for name in self._names(meanings)]))
