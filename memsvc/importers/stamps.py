"""Date stamps: the date that opens or closes an item of a log, as opposed to one in its words."""

import re

_YEAR = r"(?:19[7-9]\d|20\d\d)"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_WEEKDAY = r"(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6}"
_DATE = (
    rf"(?:{_WEEKDAY},? )?(?:{_YEAR}[-/.年]\d\d?[-/.月]\d\d?日?|\d\d?[-/.]\d\d?[-/.]{_YEAR}"
    rf"|{_DAY}[ -]{_MONTH}[ -]{_YEAR}|{_MONTH} {_DAY},? {_YEAR})(?!\d)(?: {_WEEKDAY}(?= \d|[]>]))?"
)
# An offset needs the seconds before it, for 10:00-11:00 is an hour.
_TIME = (
    r"(?:T|,? | at )\d\d?:\d\d(?::\d\d(?:\.\d+)?(?: ?[+-]\d\d:?\d\d)?)?(?: ?[ap]m\b)?"
    r"(?:Z| ?(?:UTC|GMT)(?:[+-][\d:]+)?)?"
)
_MOMENT = rf"(?P<stamp>{_DATE}(?P<time>{_TIME})?+)"
# Before a stamp may stand a bullet, a box to tick, an emoji, emphasis or the word "date".
_OPENING = re.compile(
    rf"(?i)(?:\[x\]|\d+[.)] |[\W_]){{0,12}}?(?:date[*_]*:[*_ ]*)?{_MOMENT}"
    r"(?(time)|(?:[]*_`\"”)\\]*+ *+(?:[:：;|—–]|- |$)|\\?\](?![](])|[)*_\"”]))"
)
_RELEASE = r"^[\W_]*(?:v|version )?\d+\.\d+\S* (?:[/|] )?"  # in a change log
_CLOSING = re.compile(rf"(?i)(?:[(\[]|[-–—] |{_RELEASE}){_MOMENT}[])*_.\\]*$")
# A date is when a thing is due, and no stamp: in an open task, after such a word, or under one.
_OPEN_TASK = re.compile(r"\W*(?:\[ \]|(?:TODO|LATER|WAITING)\b)")
_DUE = re.compile(r"(?i)\b(?:due|deadline|by|until|before|ends|expires|expiry|eta)[\W_]*$")
_PLANS = re.compile(
    r"(?i)\b(?:deadlines?|due(?: dates?)?|expiry|to.?dos?|planned|next steps|upcoming.*)[\W_]*$"
)
_LONGEST = 100  # characters of a stamp, with the marks around it


def opening_stamp(line: str) -> str:
    """The stamp at the start of a line. "2025-03-09 is the deadline" has none."""
    found = _OPENING.match(_plain(line[:_LONGEST]))
    return found["stamp"] if found else ""


def is_stamp(text: str) -> bool:
    """Whether the text is a stamp and nothing else."""
    found = _OPENING.match(_plain(text[:_LONGEST]))
    return bool(found and not re.search(r"[^\W_]", text[found.end("stamp") :]))


def is_stamped_title(text: str) -> bool:
    """Whether the text is a stamp with at most a title in bold behind it."""
    return is_stamp(re.sub(r"(?<=\s)\*\*[^*\n]+\*\*\Z", "", text))


def has_time(stamp: str) -> bool:
    return ":" in stamp


def heads_plans(label: str) -> bool:
    """Whether the days under a heading or a lead-in are those on which things are due."""
    return bool(_PLANS.search(label[-_LONGEST:]))


def stamps_of(text: str) -> list[str]:
    """The stamp of a text's first line, or else those of its other paragraphs and bullets."""
    prose = re.split("```|~~~", text, maxsplit=1)[0]
    first, *others = (part.partition("\n")[0] for part in re.split(r"\n\n|\n(?=\s?[-*+] )", prose))
    own = _stamp(first)
    return [own] if own else list(filter(None, map(_stamp, others)))


def _stamp(line: str) -> str:
    closing = _CLOSING.search(_plain(line[-_LONGEST:]))
    if closing and _DUE.search(closing.string[: closing.start()]):
        closing = None
    stamp = opening_stamp(line) or (closing["stamp"] if closing else "")
    return "" if _OPEN_TASK.match(line[:_LONGEST]) and not has_time(stamp) else stamp


def _plain(text: str) -> str:
    """Phones and web pages put other spaces into a date."""
    return re.sub(r"[^\S\n]", " ", text)
