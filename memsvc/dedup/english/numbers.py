"""The numbers in a text, in one form each: "18k", "18,000" and "eighteen thousand" are one."""

import re
from decimal import Decimal
from functools import lru_cache

from memsvc.dedup.english.lexicon import NUMBERS

_SCALES = {"hundred": 100, "thousand": 1000, "k": 1000, "grand": 1000, "million": 10**6}
_SPELT = NUMBERS | {"half": "0.5"}
_PIECES = re.compile(r"\d+(?:[.:]\d+)*|[a-z]+|[^\s-]")
_THOUSANDS = re.compile(r"(?<=\d),(?=\d{3}\b)")
_AFTERNOON = re.compile(r"(?<![\w:.])(1[3-9]|2[0-3]):([0-5]\d)(?![\w:]| ?[ap]m)")


def on_the_12_hour_clock(text: str) -> str:
    """A model does not know that 22:30 is 10:30pm."""
    return _AFTERNOON.sub(lambda at: f"{int(at[1]) - 12}:{at[2]}".removesuffix(":00") + "pm", text)


@lru_cache(maxsize=64)  # several rules ask about the same two texts
def numbers_in(text: str) -> frozenset[str]:
    """A time is on the 12-hour clock, and weeks are days. "One" alone is more often a pronoun."""
    pieces = _PIECES.findall(_THOUSANDS.sub("", text.lower()))
    found, at = set(), 0
    while at < len(pieces):
        start, value = at, _SPELT.get(pieces[at], pieces[at]).removesuffix("th")
        at += 1
        if not value[:1].isdigit():
            continue
        if ":" in value:
            hour, _, rest = value.partition(":")
            is_time = hour.isdigit() and len(hour) < 3 and len(rest) == 2
            value = f"{int(hour) % 12 or 12}:{rest}".removesuffix(":00") if is_time else value
        elif value.replace(".", "", 1).isdecimal() and len(value) < 20:  # not "²"
            amount = Decimal(value)
            for piece in pieces[at : at + 4]:
                if piece in _SCALES:
                    amount *= _SCALES[piece]
                elif pieces[start].isalpha() and amount >= 20 and NUMBERS.get(piece, "").isdigit():
                    amount += int(NUMBERS[piece])
                else:
                    amount *= 7 if piece in ("week", "weeks") else 1
                    break
                at += 1
            value = value if amount == Decimal(value) else f"{amount.normalize():f}"
        if value != "1" or pieces[start] == "1":
            found.add(value)
    return frozenset(found)
