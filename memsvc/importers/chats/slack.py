"""Reads Slack's export: a folder for each channel, with a file for each day."""

import html
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any, Self

from memsvc.errors import InvalidArgument
from memsvc.importers.chats import json_stream
from memsvc.importers.chats.conversation import (
    FIRST_RECORDS,
    Conversation,
    ExportedMessage,
    Record,
    Report,
    inner,
    keyword,
    kind,
    participant,
    text_of,
)
from memsvc.importers.chats.source import Source
from memsvc.importers.dates import read_date

_DAY = re.compile(r"\d{4}-\d\d-\d\d\.json")
_TS, _EXACT_TS = re.compile(r"\d{9,10}(?:\.\d+)?"), re.compile(r"\d{10}\.\d{6}")
_CHANNEL_LISTS = ("channels.json", "groups.json", "mpims.json", "dms.json")
# The message subtypes that people write.
_SPOKEN = ("thread_broadcast", "reply_broadcast", "file_share", "me_message")
# A mention or a link: `<@U1>`, `<#C1|general>`, `<!here>` or `<https://a.example|label>`.
_MARKUP = re.compile(r"<([@#!]?)([^<>|]*)(?:\|([^<>]*))?>")


def recognises(record: Any) -> bool:
    """True for a Slack message, or another typed record whose `ts` has Slack's exact format."""
    said = inner(record)
    time = said.get("ts")
    if "role" in said or "type" not in said:
        return False
    if _is_message(said):
        return _TS.fullmatch(keyword(time)) is not None
    return isinstance(time, str) and _EXACT_TS.fullmatch(time) is not None


def _is_message(said: Record) -> bool:
    return keyword(said.get("type")) == "message" and "ts" in said


def read(records: Iterable[Any], passed: Counter[str]) -> Iterator[Conversation]:
    """Read Slack messages that come without the rest of their export, as from a pipe."""
    days = Workspace([], []).by_day(records, passed)
    return (Conversation("", messages) for messages in days.values())


def days_among(files: Iterable[Source]) -> list[Source]:
    """Return the files named like `2025-03-09.json`, or none if they hold no Slack records."""
    days = [file for file in files if _DAY.fullmatch(file.path.name)]
    first = islice(_records(days, Report()), FIRST_RECORDS)
    return days if any(map(recognises, first)) else []


class Workspace:
    """The users and channels of a Slack export, for turning their ids into names."""

    def __init__(self, users: Sequence[Record], channels: Sequence[Record]) -> None:
        names = Counter(map(_name, users))
        self._people = {
            str(user.get("id")): _name(user)
            if names[_name(user)] == 1
            else f"{_name(user)} ({user.get('name') or user.get('id')})"
            for user in users
        }
        self._channels = {str(each.get("id")): text_of(each.get("name")) for each in channels}
        self._ids = {name: id for id, name in self._channels.items()}
        self.is_listed = bool(users or channels)

    @classmethod
    def around(cls, day: Source) -> Self:
        return cls(_listed(day, ["users.json"]), _listed(day, _CHANNEL_LISTS))

    def read(self, days: Sequence[Source], report: Report) -> Iterator[Conversation]:
        """Yield a conversation for each day of a channel."""
        channel = days[0].path.parent.name
        for day, messages in self.by_day(_records(days, report), report.passed).items():
            session_id = f"slack:{self._ids.get(channel, channel)}:{day}"
            yield Conversation(session_id, messages, (f"slack:{channel}",))

    def by_day(
        self, records: Iterable[Any], passed: Counter[str]
    ) -> dict[str, list[ExportedMessage]]:
        """Group people's messages by date. A thread's replies follow its first message, on that
        date."""
        threads: dict[str, list[ExportedMessage]] = defaultdict(list)
        for said in map(inner, records):
            subtype = said.get("subtype")
            if not _is_message(said):
                passed["unknown record"] += 1
            elif subtype and keyword(subtype) not in _SPOKEN:
                passed[kind("record", subtype)] += 1
            elif said.get("bot_id") or said.get("user") == "USLACKBOT":
                passed["record bot_message"] += 1
            else:
                words, start = self._plain(text_of(said.get("text"))), said.get("thread_ts")
                thread = threads[str(start or said["ts"])]
                thread += participant(self._speaker(said), words, said["ts"], passed)
        days: dict[str, list[ExportedMessage]] = defaultdict(list)
        for start, thread in sorted(threads.items()):
            days[_date(start)] += thread
        return days

    def _speaker(self, said: Record) -> str:
        user = str(said.get("user") or "unknown")
        return self._people.get(user) or _name(inner(said, "user_profile")) or user

    def _plain(self, text: str) -> str:
        return html.unescape(_MARKUP.sub(self._shown, text))

    def _shown(self, markup: re.Match[str]) -> str:
        """Render a mention or link as plain text: `<@U1>` gives "@Ann", `<url|label>` "label
        (url)"."""
        sign, target, label = markup.groups()
        known: Mapping[str, str] = self._channels if sign == "#" else self._people
        if sign == "!":
            return label or f"@{target}"
        if sign:
            return sign + (known.get(target) or label or target)
        if ":" not in target:
            return markup[0]
        return f"{label} ({target})" if label and label not in target else label or target


def _records(files: Iterable[Source], report: Report) -> Iterator[Record]:
    """Yield the records of the files. At an error, warn and skip the rest of that file."""
    for file in files:
        try:
            for record in json_stream.records(file, report):
                if record is not json_stream.END_OF_ARRAY:
                    yield inner(record)
        except InvalidArgument as error:
            report.warnings.append(f"{error}; the rest of that file is passed over")
        except OSError as error:
            report.warnings.append(f"cannot read {file.name}: {error.strerror}; it is passed over")


def _listed(day: Source, file_names: Iterable[str]) -> list[Record]:
    """Return the records of the named files at the root of the export that holds the file `day`."""
    files = filter(None, (day.near(day.path.parent.parent / name) for name in file_names))
    records = (record for file in files for record in json_stream.records(file, Report()))
    return list(filter(None, map(inner, records)))


def _name(user: Record) -> str:
    profile = inner(user, "profile")
    names = (
        each.get(key) for key in ("real_name", "display_name", "name") for each in (user, profile)
    )
    return next(filter(None, map(text_of, names)), "").strip()


def _date(stamp: str) -> str:
    with suppress(InvalidArgument):
        return read_date(stamp, "ts", None).date().isoformat()
    return "undated"
