"""Reads WhatsApp's export of a chat, from iOS or Android."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cache, partial
from itertools import groupby

from memsvc.errors import InvalidArgument
from memsvc.importers.chats.conversation import Conversation, ExportedMessage, Report, participant
from memsvc.importers.chats.source import Source
from memsvc.importers.dates import DateOrder, infer_order, read_date
from memsvc.importers.rows import fault

_IOS_NAME = re.compile(r"(?i)_chat\b.*\.txt")
_ANDROID_NAME = re.compile(r"(?i).*whatsapp.*\.txt")  # the rest of the name is translated
_CLOCK = r"\d(?:[:.]| h )\d\d"
# A loose match for a message's first line, such as "14/03/24, 18:02 - Bo: ", in any locale.
_ANY_POST = re.compile(
    rf"^\W{{0,3}}\d.{{0,30}}?{_CLOCK}.{{0,25}}?(?:\]| [-–]) .{{1,100}}?: ", re.MULTILINE
)
_DIRECTION = "\u200e\u200f\u202a\u202b\u202c\u2066\u2067\u2068\u2069"
_UNMARKED = str.maketrans("\u202f", " ", _DIRECTION)
_PERIOD = r"[^\W\d_][^\d\[\]:–-]{0,18}?"  # the part of the day, such as "PM" or "下午"
# The timestamp of a post: "[14/03/24, 18:02:11] " on iOS, "3/14/24, 6:02 PM - " on Android.
_STAMP = re.compile(
    r"\s*(?P<ios>\[)?(?P<date>\d{1,4}(?P<mark>[./-]) ?\d{1,2}(?P=mark) ?\d{1,4})\.?(?: г\.)?[,،]? +"
    rf"(?:(?:klo|kl\.|à|às|um|a las) )?(?P<before>{_PERIOD})? ?"
    r"(?P<hour>\d{1,2})(?:[:.]| h )(?P<minute>\d\d)(?:[:.](?P<second>\d\d))?"
    rf" ?(?P<after>{_PERIOD})?(?(ios)\] *| [-–] +)"
)
_SPEAKER = re.compile(r"(?:~ )?(.{1,100}?):(?: |$)")
# How WhatsApp heads each of several messages that are copied, as "[14/03, 18:02] Bo: ".
_COPIED = re.compile(
    rf"^(?=\[(?=.{{0,15}}\d[./-] ?\d)[^\]\n]{{0,20}}{_CLOCK}[^\]\n]{{0,20}}\] .{{1,100}}?: )",
    re.MULTILINE,
)
_AFTER_SPEAKER = re.compile(rf":(?:[{_DIRECTION}]*\s|[{_DIRECTION}]*$)")
# The words of a 12-hour clock, without their dots and spaces.
_MORNING = re.compile("am|vorm|fm|öö|πμ|ص|sa|pg|上午|凌晨|清晨|早上|午前|오전")
_AFTERNOON = re.compile("pm|nachm|em|ös|μμ|م|ch|ptg|下午|中午|傍晚|晚上|午後|오후")
# Placeholders for media, calls and deleted messages, such as "<Media omitted>". Only those with a
# distinctive form are matched in other languages than English.
_PLACEHOLDER = re.compile(
    r"\A(?:<[^<>\n]+>|null|This message was deleted|You deleted this message"
    r"|(?:image|video|audio|sticker|GIF|document|Contact card) omitted|Missed (?:voice|video) call"
    r"|[A-Z]{3}-\d{8}-WA\d+\.\w+ \(.*\)|.* \(file attached\)"
    r"|Messages and calls are end-to-end encrypted\..*)$| ?<This message was edited>",
    re.MULTILINE,
)
# iOS puts a Unicode direction mark before text that WhatsApp itself inserts.
_INSERTED = re.compile(r"[\u200e\u200f]<[^<>\n]*>")
_MARKS = ("\u200e", "\u200f")
_FIRST_YEAR = 2009
_AS_NOTES = "if this is no WhatsApp chat, say --format notes"


@dataclass
class _Post:
    line: int
    stamp: re.Match[str]
    lines: list[str]  # the raw lines, the first with its timestamp


def recognises(source: Source, head: str) -> bool:
    """True if the file is a WhatsApp export, by its name or by its content.

    Logs and diaries have timestamps too. So a file with another name must be plain text, start with
    a WhatsApp timestamp, and have a speaker that is no log level.
    """
    if _is_named(source, head):
        return True
    stamps = [_STAMP.match(line.translate(_UNMARKED)) for line in head.strip().split("\n")]
    if not stamps[0] or source.path.suffix.lower() not in (".txt", ".text", ""):
        return False
    is_log = re.match(r"\[?\d{4}-\d\d-\d\d ", stamps[0][0]) and "\u200e" not in head
    speakers = (_SPEAKER.match(each.string, each.end()) for each in stamps if each)
    return not is_log and any(each and not each[1].isupper() for each in speakers)


def _is_named(source: Source, head: str) -> bool:
    """True if the file is named like an export. An Android name also needs a message in `head`."""
    is_androids = _ANDROID_NAME.fullmatch(source.path.name) and _ANY_POST.search(head)
    return bool(is_androids or _IOS_NAME.fullmatch(source.path.name))


def read(source: Source, order: DateOrder | None, report: Report) -> Iterator[Conversation]:
    """Yield a conversation for each day of the chat."""
    posts = _posts(source, report)
    if not posts:
        raise InvalidArgument(
            f"{source.name}: no line starts with a date and a time of a known form; export the "
            f"chat from a phone that is set to English, or, {_AS_NOTES}"
        )
    if not _is_named(source, source.opening()):
        report.warnings.append(f"{source.name} has the stamps of WhatsApp; {_AS_NOTES}")
    messages: list[ExportedMessage] = []
    for post, time in _dated(posts, source.name, order, report):
        if spoken := _spoken(post):
            messages += participant(*spoken, time, report.passed)
        else:
            report.passed["system line"] += 1
    for _, day in groupby(messages, lambda each: str(each["occurred_at"])[:10]):
        yield Conversation("", list(day), ("whatsapp",))


def _posts(source: Source, report: Report) -> list[_Post]:
    posts: list[_Post] = []
    for number, line in enumerate(source.text().split("\n"), 1):
        stamp = _STAMP.match(line.translate(_UNMARKED))
        if stamp and (not posts or _form(stamp) == _form(posts[0].stamp)):
            posts.append(_Post(number, stamp, [line]))
        elif stamp:
            report.warnings.append(
                f"{source.name}, line {number}: a stamp of another form, so it is read as a "
                "quotation in the message before"
            )
            posts[-1].lines.append(f"> {line}")
        elif posts:
            posts[-1].lines.append(line)
        elif line.strip():
            report.passed["line before the first message"] += 1
    return posts


def _form(stamp: re.Match[str]) -> tuple[object, ...]:
    return stamp["ios"], stamp["mark"], not stamp["second"], not (stamp["before"] or stamp["after"])


def _spoken(post: _Post) -> tuple[str, str] | None:
    """Return a post's speaker and text, or `None` if it is a system message."""
    speaker = _SPEAKER.match(post.stamp.string, post.stamp.end())
    # An unpaired quote means a system message, as in: Ana changed the subject to "Kiln: rota"
    if not speaker or len(re.findall('["“”„«»]', speaker[1])) % 2:
        return None
    first, *rest = map(str.rstrip, post.lines)
    first = _AFTER_SPEAKER.split(first, 1)[-1]
    if post.stamp["ios"] and first.startswith(_MARKS):
        return None
    if post.stamp["ios"] and post.lines[0].startswith(_MARKS):  # a caption, then the attachment
        return speaker[1], _words("\n".join([first, *rest]).rsplit(post.lines[0][0], 1)[0])
    return speaker[1], _words("\n".join([first, *rest]))


def _words(text: str) -> str:
    """Remove WhatsApp's placeholders from a text, and quote with "> " any messages pasted into
    it."""
    words = _PLACEHOLDER.sub("", _INSERTED.sub("", text).translate(_UNMARKED).strip())
    own, *copied = _COPIED.split(words, 1)
    return own + "\n".join(f"> {line}" for each in copied for line in each.split("\n"))


def _dated(
    posts: list[_Post], name: str, order: DateOrder | None, report: Report
) -> list[tuple[_Post, datetime]]:
    """Pair each post with its time.

    Posts with an invalid timestamp are skipped with a warning. If there are several, and over 1%,
    the format is probably misread and `InvalidArgument` is raised.
    """
    dates = {post.stamp["date"] for post in posts}
    if not order and _may_start_with_year(dates):
        raise InvalidArgument(
            f"{name}: its dates may start with the year; export it again from a phone that is set "
            "to a year of four digits, or, if they end with it, say --date-order dmy or mdy"
        )
    orders = {infer_order([date]) for date in dates} - {None}
    if len(orders) > 1:
        raise InvalidArgument(
            f"{name}: has dates in both orders of day and month; if it joins two exports, import "
            "each on its own"
        )
    evident = next(iter(orders), None)
    if order and evident and order != evident:
        raise InvalidArgument(
            f"{name}: its dates are in the order {evident}; leave out --date-order"
        )
    day_of = cache(partial(_day, order=order or evident))
    dated, faults = [], []
    for post in posts:
        try:
            dated.append((post, day_of(post.stamp["date"]) + _time_of_day(post.stamp)))
        except ValueError:
            faults.append(
                f"{name}, line {post.line}: the date or time is none that a chat can have"
            )
        except InvalidArgument as error:
            raise fault(name, post.line, str(error)) from None
    if not dated or len(faults) > max(1, len(posts) // 100):
        raise InvalidArgument(
            f"{faults[0]}, as in {len(faults):,} messages; export it again from a phone that is "
            f"set to the Gregorian calendar and a year of four digits, or, {_AS_NOTES}"
        )
    report.warnings.extend(f"{each}; the message is passed over" for each in faults)
    return dated


def _may_start_with_year(dates: set[str]) -> bool:
    """True if the dates may have a two-digit year first, as 24/03/14 and 24/03/15 may.

    The sign is that the first number never changes while the last does.
    """
    numbers = [re.findall(r"\d+", date) for date in dates]
    firsts, lasts = {each[0] for each in numbers}, {each[-1] for each in numbers}
    is_short = all(len(each) == 2 for each in firsts | lasts)
    return is_short and len(firsts) == 1 and len(lasts) > 1


def _day(date: str, order: DateOrder | None) -> datetime:
    """Parse a post's date. Raises `InvalidArgument` if it is ambiguous, `ValueError` if invalid."""
    numbers = [str(int(each)).zfill(len(each)) for each in re.findall(r"\d+", date)]
    if len(numbers[0]) == 4:
        day = datetime.strptime("-".join(numbers), "%Y-%m-%d").replace(tzinfo=UTC)
    else:
        day = _year_last(("." if "." in date else "/").join(numbers), order)
    if day.year < _FIRST_YEAR or day > datetime.now(UTC) + timedelta(days=366):
        raise ValueError(date)
    return day


def _year_last(date: str, order: DateOrder | None) -> datetime:
    try:
        read_date(date, "date", order or infer_order([date]) or "dmy")
    except InvalidArgument:
        raise ValueError(date) from None
    return read_date(date, "date", order)


def _time_of_day(stamp: re.Match[str]) -> timedelta:
    hour, minute, second = (int(stamp[part] or 0) for part in ("hour", "minute", "second"))
    if period := re.sub(r"[. ]", "", stamp["before"] or stamp["after"] or "").lower():
        if _MORNING.fullmatch(period):
            hour %= 12
        elif _AFTERNOON.fullmatch(period):
            hour = hour % 12 + 12
        else:
            raise InvalidArgument(
                f"{period!r} is not known as a part of the day; set the phone to a 24-hour clock, "
                "and export the chat again"
            )
    if hour > 23 or minute > 59 or second > 59:
        raise ValueError(stamp[0])
    return timedelta(hours=hour, minutes=minute, seconds=second)
