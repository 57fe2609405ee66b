"""Masks the secrets in a text for display. The stored text is not changed."""

import re

from memsvc.text import secrets
from memsvc.text.secrets.conversation import Conversation

MASK = "***"  # no longer than a secret, so that a masked text still fits its token budget

_WORD = re.compile(r"\w{3,}")
_MASKS = re.compile(r"\*\*\*(?:\W{0,3}\*\*\*)+")


def masked(text: str, whole: str = "", *, label: str = "", talk: Conversation | None = None) -> str:
    """Return `text` with `***` in place of each secret.

    If `text` is a passage or a summary of `whole`, the secrets of `whole` are masked in it too. So
    are secrets seen earlier in the conversation `talk`. `label` is the name of the text's field.
    """
    found = _found(text, label)
    shown = _replaced(text, talk.with_repeats(text, found) if talk else found)
    if whole == text or not (found := _found(whole)):
        return shown
    # The rules can miss a secret in `text`: a passage may lack the secret's label, and keywords
    # have the secret in lower-case pieces. So mask each word that `whole` has only inside a secret.
    hidden = " ".join(whole[start:end] for _, start, end in found).casefold()
    plain = set(_WORD.findall(_replaced(whole, found).casefold()))

    def word(match: re.Match[str]) -> str:
        folded = match[0].casefold()
        return MASK if folded not in plain and folded in hidden else match[0]

    return _MASKS.sub(MASK, _WORD.sub(word, shown))


def _found(text: str, label: str = "") -> list[secrets.Secret]:
    found = secrets.find_in_value(label, text)
    return Conversation().with_repeats(text, found) if found else []


def _replaced(text: str, found: list[secrets.Secret]) -> str:
    return secrets.marked(text, found, MASK)
