"""Finds date stamps: dates that open or close a log item, as opposed to dates in its sentences."""

import re

_YEAR = r"(?:19[7-9]\d|20\d\d)"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_WEEKDAY = r"(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6}"
_DATE = (
    rf"(?:{_WEEKDAY},? )?(?:{_YEAR}[-/.年]\d\d?[-/.月]\d\d?日?|\d\d?[-/.]\d\d?[-/.]{_YEAR}"
    rf"|{_DAY}[ -]{_MONTH}[ -]{_YEAR}|{_MONTH} {_DAY},? {_YEAR})(?!\d)(?: {_WEEKDAY}(?= \d|[]>]))?"
)
# A time of day. A UTC offset must follow seconds, because 10:00-11:00 is a range.
_TIME = (
    r"(?:T|,? | at )\d\d?:\d\d(?::\d\d(?:\.\d+)?(?: ?[+-]\d\d:?\d\d)?)?(?: ?[ap]m\b)?"
    r"(?:Z| ?(?:UTC|GMT)(?:[+-][\d:]+)?)?"
)
_MOMENT = rf"(?P<stamp>{_DATE}(?P<time>{_TIME})?+)"
# A stamp at the start of a line, as in "- **2025-03-09**: ...". A bullet, a checkbox, an emoji,
# emphasis or "Date:" may come before it.
_OPENING = re.compile(
    rf"(?i)(?:\[x\]|\d+[.)] |[\W_]){{0,12}}?(?:date[*_]*:[*_ ]*)?{_MOMENT}"
    r"(?(time)|(?:[]*_`\"”)\\]*+ *+(?:[:：;|—–]|- |$)|\\?\](?![](])|[)*_\"”]))"
)
# A version in a change log, as in "v1.2 ".
_RELEASE = r"^[\W_]*(?:v|version )?\d+\.\d+\S* (?:[/|] )?"
# A stamp at the end of a line, as in "Moved to Redis (2025-03-09)" or "v1.2 2025-03-09".
_CLOSING = re.compile(rf"(?i)(?:[(\[]|[-–—] |{_RELEASE}){_MOMENT}[])*_.\\]*$")
# A date is a due date and no stamp if it is in an open task, follows a word such as "due", or
# stands under a heading such as "Deadlines".
_OPEN_TASK = re.compile(r"\W*(?:\[ \]|(?:TODO|LATER|WAITING)\b)")
_DUE = re.compile(r"(?i)\b(?:due|deadline|by|until|before|ends|expires|expiry|eta)[\W_]*$")
_PLANS = re.compile(
    r"(?i)\b(?:deadlines?|due(?: dates?)?|expiry|to.?dos?|planned|next steps|upcoming.*)[\W_]*$"
)
_LONGEST = 100  # characters at each end of a line that are searched for a stamp


def opening_stamp(line: str) -> str:
    """Return the stamp that starts a line, or "". "2025-03-09 is the deadline" has none."""
    found = _OPENING.match(_plain(line[:_LONGEST]))
    return found["stamp"] if found else ""


def is_stamp(text: str) -> bool:
    """Whether the text is a stamp and nothing else."""
    found = _OPENING.match(_plain(text[:_LONGEST]))
    return bool(found and not re.search(r"[^\W_]", text[found.end("stamp") :]))


def is_stamped_title(text: str) -> bool:
    """True if the text is only a stamp and an optional bold title: "[2025-03-09] **Use Redis**"."""
    return is_stamp(re.sub(r"(?<=\s)\*\*[^*\n]+\*\*\Z", "", text))


def has_time(stamp: str) -> bool:
    return ":" in stamp


def heads_plans(label: str) -> bool:
    """True if a heading or lead-in, such as "Deadlines", introduces due dates."""
    return bool(_PLANS.search(label[-_LONGEST:]))


def stamps_of(text: str) -> list[str]:
    """Return the stamp of a text's first line, or else the stamps of its later paragraphs and
    bullets."""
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
    """Replace special spaces, which phones and web pages put into dates, by plain ones."""
    return re.sub(r"[^\S\n]", " ", text)
