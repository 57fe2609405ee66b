"""Unicode normalization whose time does not grow with the square of a run of combining marks."""

import re
import unicodedata
from itertools import groupby
from typing import Literal

Form = Literal["NFC", "NFD", "NFKC", "NFKD"]

_SHORT = 32  # characters, which are quick to order in any way
# Whatever decomposes into marks alone is no letter or digit, but for two halfwidth kana signs.
_LONG_RUN = re.compile(rf"[\W\uff9e\uff9f]{{{_SHORT},}}")


def normalize(form: Form, text: str) -> str:
    """As `unicodedata.normalize`, which orders marks by insertion sort: so sort long runs first."""
    if text.isascii():
        return text
    apart: Form = "NFKD" if "K" in form else "NFD"
    return unicodedata.normalize(form, _LONG_RUN.sub(lambda run: _sorted(apart, run[0]), text))


def _sorted(form: Form, run: str) -> str:
    pieces = (run[start : start + _SHORT] for start in range(0, len(run), _SHORT))
    decomposed = "".join(unicodedata.normalize(form, piece) for piece in pieces)
    if unicodedata.is_normalized(form, decomposed):
        return decomposed
    groups = groupby(decomposed, key=lambda character: unicodedata.combining(character) > 0)
    return "".join("".join(sorted(group, key=unicodedata.combining)) for _, group in groups)
