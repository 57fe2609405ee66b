"""Decides between the settings of the resident process and those of a caller."""

from dataclasses import dataclass
from typing import Self

from memsvc.assistant.resident.client import Json
from memsvc.config import STRICTNESS, Settings, validated
from memsvc.setting_sources import Sources

# These are read from each caller. For the rest, the caller that started the process decides.
OF_EACH_CALLER = {
    *("namespace", "also_read", "also_write", "personal", "project", "allow_bulk_forget"),
    *("resident", "socket_folder", "store"),
}
OF_THE_CONNECTION = {"tls", "tls_ca"}


@dataclass(frozen=True)
class CallerSettings:
    sources: Sources
    settings: Settings

    @classmethod
    def of(cls, request: Json) -> Self:
        sources = Sources(*request["sources"])
        return cls(sources, validated(sources))

    def differences(self, starter: Self) -> set[str]:
        """The settings in which it does not get its way."""
        theirs = dict(starter.settings)
        return {name for name, value in self.settings if value != theirs[name]} - OF_EACH_CALLER

    def overrules(self, starter: Self, *, is_broken: bool) -> bool:
        """Whether it gets a new process. Mere differences do not, or two callers would feud."""
        differences, mine, theirs = self.differences(starter), self.sources, starter.sources
        is_edited = mine.path == theirs.path and mine.file != theirs.file
        asked, given = (STRICTNESS.index(each.settings.secrets) for each in (self, starter))
        is_less_safe = given < asked or bool(differences & OF_THE_CONNECTION)
        return bool(differences) and (is_edited or is_broken or is_less_safe)
