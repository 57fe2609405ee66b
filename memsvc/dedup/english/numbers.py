"""Finds the numbers in a text, so that "18k", "18,000" and "eighteen thousand" are equal."""

import re
from decimal import Decimal
from functools import lru_cache

from memsvc.dedup.english.lexicon import NUMBERS

_SCALES = {"hundred": 100, "thousand": 1000, "k": 1000, "grand": 1000, "million": 10**6}
_SPELT = NUMBERS | {"half": "0.5"}
# Splits a text into numbers with their signs ("-$3.50", "7:30"), words and single symbols.
_PIECES = re.compile(r"(?:(?<![^\s(=~$€£])[-−][$€£]?)?\d+(?:[.:]\d+)*|[a-z]+|[^\s-]")
_THOUSANDS = re.compile(r"(?<=\d),(?=\d{3}\b)")
# What may be a time of day, as (hour, minutes, "a" or "p"): "22:30", "7pm", or a bare "7".
_TIME = re.compile(r"(?i)(?<![\w:.])(2[0-3]|[01]?\d)(:[0-5]\d)?(?: ?([ap])\.?m)?(?![\w:]|\.\d)")


def on_the_12_hour_clock(text: str) -> str:
    """Rewrite times such as 22:30 as 10:30pm. The entailment model cannot equate the two forms."""
    return _TIME.sub(lambda at: time if (time := _time(at)).endswith("m") else at[0], text)


def _time(match: re.Match[str]) -> str:
    """Format a match of `_TIME` on the 12-hour clock. An ambiguous "7:30" gets no "am" or "pm"."""
    hour, minutes, half = match.groups("")
    if not minutes and not half:
        return hour
    if not half and len(hour) == 2:
        half = "p" if int(hour) >= 12 else "a"
    suffix = f"{half.lower()}m" if half else ""
    return f"{int(hour) % 12 or 12}{minutes.removesuffix(':00')}{suffix}"


@lru_cache(maxsize=64)  # several rules ask about the same two texts
def numbers_in(text: str) -> frozenset[str]:
    """Return the numbers in a text as normalized strings, with their signs.

    Weeks are converted to days, so "two weeks" gives "14". The word "one" alone is taken for a
    pronoun. "4pm" gives both "4" and "4pm", so that it includes the number of "at four".
    """
    pieces = _PIECES.findall(_TIME.sub(_time, _THOUSANDS.sub("", text.lower())))
    found, at = set(), 0
    while at < len(pieces):
        start, piece = at, pieces[at].lstrip("-−$€£")
        value = _SPELT.get(piece, piece).removesuffix("th")
        at += 1
        if not value[:1].isdigit():
            continue
        if pieces[at : at + 1] in (["am"], ["pm"]):
            found.add(value + pieces[at])
        elif value.replace(".", "", 1).isdecimal() and len(value) < 20:  # not "²"
            amount = Decimal(value)
            for following in pieces[at : at + 4]:
                if following in _SCALES:
                    amount *= _SCALES[following]
                elif piece.isalpha() and amount >= 20 and NUMBERS.get(following, "").isdigit():
                    amount += int(NUMBERS[following])
                else:
                    if following in ("week", "weeks"):
                        amount *= 7
                    break
                at += 1
            value = value if amount == Decimal(value) else f"{amount.normalize():f}"
        if piece != pieces[start] or pieces[start - 1 : start] == ["minus"]:
            value = f"-{value}"
        if value != "1" or piece == "1":
            found.add(value)
    return frozenset(found)
