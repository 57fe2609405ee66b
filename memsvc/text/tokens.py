"""The default token counter: no vocabulary, no download, and errs on the high side."""

import re

PIECES = re.compile(r" ?[A-Za-z]{1,7}|\d{1,3}|[\s\S]")


def estimate(text: str) -> int:
    return len(PIECES.findall(text))
