"""Unicode normalization that avoids quadratic time on long runs of combining marks."""

import re
import unicodedata
from itertools import groupby
from typing import Literal

Form = Literal["NFC", "NFD", "NFKC", "NFKD"]

_SHORT = 32  # runs shorter than this are quick to normalize as they are
# A long run that may be combining marks. Every character that decomposes into marks alone matches
# \W, except two halfwidth kana signs.
_LONG_RUN = re.compile(rf"[\W\uff9e\uff9f]{{{_SHORT},}}")


def normalize(form: Form, text: str) -> str:
    """Like `unicodedata.normalize`, but pre-sorts long runs of marks, on which that is
    quadratic."""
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
