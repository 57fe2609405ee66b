"""Masks the secrets in a text that is shown, and that stays stored as it is."""

import re

from memsvc.text import secrets
from memsvc.text.secrets.conversation import Conversation

MASK = "***"  # no longer than a secret, so that a text which fitted a budget still does

_WORD = re.compile(r"\w{3,}")
_MASKS = re.compile(r"\*\*\*(?:\W{0,3}\*\*\*)+")


def masked(text: str, whole: str = "", *, label: str = "", talk: Conversation | None = None) -> str:
    """`text` with `***` for each secret, also for one that it repeats from its `talk`.

    It may be a passage or a summary of `whole`.
    """
    found = _found(text, label)
    shown = _replaced(text, talk.with_repeats(text, found) if talk else found)
    if whole == text or not (found := _found(whole)):
        return shown
    # A passage may lack the label, and keywords have a secret in pieces and in lower case.
    hidden = " ".join(whole[start:end] for _, start, end in found).casefold()
    plain = set(_WORD.findall(_replaced(whole, found).casefold()))

    def word(match: re.Match[str]) -> str:
        folded = match[0].casefold()
        return MASK if folded not in plain and folded in hidden else match[0]

    return _MASKS.sub(MASK, _WORD.sub(word, shown))


def _found(text: str, label: str = "") -> list[secrets.Secret]:
    found = secrets.find_in_value(label, text)
    return found and Conversation().with_repeats(text, found)


def _replaced(text: str, found: list[secrets.Secret]) -> str:
    return secrets.marked(text, found, MASK)
