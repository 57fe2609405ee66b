"""Detects which files are chats, and which program wrote them."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import PurePath
from typing import Any

from memsvc.errors import InvalidArgument
from memsvc.importers.chats import (
    aider,
    chatgpt,
    claude_ai,
    claude_code,
    codex,
    json_stream,
    openai,
    slack,
    specstory,
    whatsapp,
)
from memsvc.importers.chats.chat import Chat
from memsvc.importers.chats.conversation import FIRST_RECORDS, Conversation, Report
from memsvc.importers.chats.source import Source
from memsvc.importers.dates import DateOrder
from memsvc.importers.limits import OverLimit
from memsvc.importers.rows import NoEntries

Records = Callable[[Report], Iterable[Any]]

_FORMATS = (chatgpt, claude_ai, claude_code, codex, slack, openai)
_EXPORTED = re.compile(r"conversations[\w-]*\.json")
_PACKED = re.compile(r"(?i).*(?:whatsapp|slack|conversations).*\.zip|.*\.jsonl\.zst")
_SPECSTORY = (".specstory", "history")


def is_history(path: PurePath) -> bool:
    """True for an Aider or SpecStory history, which is imported even if hidden or git-ignored."""
    is_specstory = path.parts[-3:-1] == _SPECSTORY and path.suffix == ".md"
    return is_specstory or path.name == aider.FILE_NAME


def is_packed_chat(path: PurePath) -> bool:
    """True if the file name suggests a zip of chats or a compressed transcript."""
    return _PACKED.fullmatch(path.name) is not None


def leads_to_history(folder: PurePath) -> bool:
    return _SPECSTORY in (folder.parts[-2:], (folder.name, "history"))


@dataclass(frozen=True)
class Finder:
    """Finds the chats among the files of an import. Files that it skips are counted in `passed`."""

    order: DateOrder | None
    is_labelled: bool  # options such as --tag were given, so read ambiguous rows as entries
    passed: Counter[str]
    scratch: ExitStack

    def in_file(self, source: Source, *, may_be_json: bool = True) -> list[Chat]:
        """Return the chats in a file: one, several if it is a zip, or none if it is not a chat."""
        if members := source.members(self.scratch):
            return self._in_zip(members)
        source = source.uncompressed()
        head = source.opening()
        if aider.recognises(source, head):
            return [Chat(source.name, partial(aider.read, source))]
        if specstory.recognises(head):
            return [Chat(source.name, partial(specstory.read, source))]
        if whatsapp.recognises(source, head):
            return [Chat(source.name, partial(whatsapp.read, source, self.order))]
        if claude_ai.is_manifest(source.path.name, head):
            raise NoEntries(f"{source.name} {claude_ai.MANIFEST_ADVICE}")
        if may_be_json:
            try:
                return self._in_json(source)
            except OverLimit:
                # A large object may just be a wrapper of many entries.
                if not head.lstrip().startswith("{"):
                    raise
            except InvalidArgument:
                pass  # the entry reader will report the error
        return []

    def across(self, files: Sequence[Source]) -> tuple[list[Chat], list[Source]]:
        """Find the chats that span several files, which are Slack channels.

        Returns them, and the files still to be read singly. Slack's other files and the tool output
        of Claude Code transcripts are skipped.
        """
        folders: dict[PurePath, list[Source]] = defaultdict(list)
        for file in files:
            folders[file.path.parent].append(file)
        chats, workspaces = [], dict[PurePath, slack.Workspace]()
        for folder, inside in folders.items():
            if days := slack.days_among(inside):
                if folder.parent not in workspaces:
                    workspaces[folder.parent] = slack.Workspace.around(days[0])
                read = partial(workspaces[folder.parent].read, days)
                chats.append(Chat(str(PurePath(days[0].name).parent), read))
                folders[folder] = []
                self.passed.update(["other file of Slack's"] * (len(inside) - len(days)))
        exports = {root for root, workspace in workspaces.items() if workspace.is_listed}
        paths, rest = {file.path for file in files}, []
        for file in (each for each in files if folders[each.path.parent]):
            if file.path.parent in exports and file.path.suffix == ".json":
                self.passed["other file of Slack's"] += 1
            elif claude_code.is_by_product(file.path, paths):
                self.passed["tool output or subagent of a transcript"] += 1
            else:
                rest.append(file)
        return chats, rest

    def _in_zip(self, members: Sequence[Source]) -> list[Chat]:
        chats, rest = self.across(members)
        others = 0
        for member in rest:
            if _EXPORTED.fullmatch(member.path.name):
                found = self._in_json(member)
            elif member.path.suffix == ".txt" and whatsapp.recognises(member, member.opening()):
                found = [Chat(member.name, partial(whatsapp.read, member, self.order))]
            else:
                found = []
            chats += found
            if not found:
                others += 1
        if chats:
            self.passed.update(["other file in the zip"] * others)
        return chats

    def _in_json(self, source: Source) -> list[Chat]:
        if slack.days_among([source]):
            return [Chat(source.name, partial(slack.Workspace.around(source).read, [source]))]
        chat = _chat(source.name, partial(json_stream.records, source), self.is_labelled)
        return [chat] if chat else []


def chat_of(name: str, records: Sequence[Any], is_labelled: bool) -> Chat | None:
    """Return the chat in records that are already parsed, or `None` if they are not a chat."""
    return _chat(name, lambda _: records, is_labelled)


def _chat(name: str, records: Records, is_labelled: bool) -> Chat | None:
    first = islice(records(Report()), FIRST_RECORDS)
    formats = (each for record in first for each in _FORMATS if each.recognises(record))
    format = next(formats, None)
    if not format or (format is openai and openai.are_entries(records(Report()), is_labelled)):
        return None

    def read(report: Report) -> Iterator[Conversation]:
        wanted = (
            record
            for record in records(report)
            if format is openai or record is not json_stream.END_OF_ARRAY
        )
        yield from format.read(wanted, report.passed)

    return Chat(name, read)
