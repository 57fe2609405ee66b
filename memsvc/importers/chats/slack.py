"""Slack's export: a folder for each channel, with a file for each day."""

import html
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any

from memsvc.errors import InvalidArgument
from memsvc.importers.chats import json_stream
from memsvc.importers.chats.conversation import (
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
_CHANNEL_LISTS = ("channels.json", "groups.json", "mpims.json", "dms.json")
_SPOKEN = ("thread_broadcast", "reply_broadcast", "file_share", "me_message")  # of the subtypes
_MARKUP = re.compile(r"<([@#!]?)([^<>|]*)(?:\|([^<>]*))?>")


def recognises(record: Any) -> bool:
    said = inner(record)
    return keyword(said.get("type")) == "message" and "ts" in said and "role" not in said


def has_message(days: Sequence[Source]) -> bool:
    """Whether the first record that these files have is one of Slack's messages."""
    for day in days:
        with suppress(InvalidArgument):
            for record in islice(json_stream.records(day, Report()), 1):
                if record is not json_stream.END_OF_ARRAY:
                    return recognises(record)
    return False


def is_day(source: Source) -> bool:
    return _DAY.fullmatch(source.path.name) is not None


class Workspace:
    """The people and the channels of the export that a day's file belongs to."""

    def __init__(self, day: Source) -> None:
        users = _listed(day, "users.json")
        names = Counter(map(_name, users))
        self._people = {
            str(user.get("id")): _name(user)
            if names[_name(user)] == 1
            else f"{_name(user)} ({user.get('name') or user.get('id')})"
            for user in users
        }
        channels = [each for name in _CHANNEL_LISTS for each in _listed(day, name)]
        self._channels = {str(each.get("id")): text_of(each.get("name")) for each in channels}
        self.is_listed = bool(users or channels)
        self._ids = {name: id for id, name in self._channels.items()}

    def read(self, days: Sequence[Source], report: Report) -> Iterator[Conversation]:
        """A conversation for each day of a channel. A thread follows the message that starts it."""
        threads: dict[str, list[ExportedMessage]] = defaultdict(list)
        for said in (record for day in days for record in _records(day, report)):
            subtype = said.get("subtype")
            if not recognises(said):
                report.passed["unknown record"] += 1
            elif subtype and keyword(subtype) not in _SPOKEN:
                report.passed[kind("record", subtype)] += 1
            elif said.get("bot_id") or said.get("user") == "USLACKBOT":
                report.passed["record bot_message"] += 1
            else:
                words, start = self._plain(text_of(said.get("text"))), said.get("thread_ts")
                thread = threads[str(start or said["ts"])]
                thread += participant(self._speaker(said), words, said["ts"], report.passed)
        by_day: dict[str, list[ExportedMessage]] = defaultdict(list)
        for start, thread in sorted(threads.items()):
            by_day[_date(start)] += thread
        channel = days[0].path.parent.name
        for day, messages in by_day.items():
            if is_day(days[0]):
                session_id = f"slack:{self._ids.get(channel, channel)}:{day}"
                yield Conversation(session_id, messages, (f"slack:{channel}",))
            else:  # a pipe, or a file that was taken out of its export
                yield Conversation("", messages)

    def _speaker(self, said: Record) -> str:
        user = str(said.get("user") or "unknown")
        return self._people.get(user) or _name(inner(said, "user_profile")) or user

    def _plain(self, text: str) -> str:
        return html.unescape(_MARKUP.sub(self._shown, text))

    def _shown(self, markup: re.Match[str]) -> str:
        """A mention or a link as Slack shows it. A link keeps its address."""
        sign, target, label = markup.groups()
        known: Mapping[str, str] = self._channels if sign == "#" else self._people
        if sign == "!":
            return label or f"@{target}"
        if sign:
            return sign + (known.get(target) or label or target)
        return f"{label} ({target})" if label and label not in target else label or target


def _records(source: Source, report: Report) -> Iterator[Record]:
    """A damaged file costs only what follows the damage."""
    try:
        for record in json_stream.records(source, report):
            if record is not json_stream.END_OF_ARRAY:
                yield inner(record)
    except InvalidArgument as error:
        report.warnings.append(f"{error}; the rest of that file is passed over")


def _listed(day: Source, file_name: str) -> list[Record]:
    source = day.near(day.path.parent.parent / file_name)
    return list(filter(None, map(inner, json_stream.records(source, Report())))) if source else []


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
