"""Secrets that only the turn before gives away: "What is the password?", "here you go: …"."""

import re
from collections.abc import Iterator
from enum import IntFlag

from memsvc.text.secrets import labels, numbers
from memsvc.text.secrets.values import (
    Secret,
    before,
    changes_in,
    is_digest,
    is_generated,
    loose_words,
    may_be_secret,
)

END = 400  # characters at the end of a turn, in which it may ask for a secret
START = 400  # characters at the start of a reply, in which it may give one
SHORT = 12  # words of a reply, within which a password need not look generated

_REQUEST = re.compile(
    r"\b(?:what(?:['’]s| is| was| are)|send|give|paste|provide|share|enter|need|tell|type|have|get"
    r"|know|confirm|choose|pick|and)\b[^.?!\n]{0,50}$"
    r"|(?:^|[.?!\n])\W*(?:\w+ ){0,2}$|\bwh(?:at|ich) $",
    re.IGNORECASE,
)
# What follows a label that is the thing asked for, and not a part of "password manager".
_AFTER = re.compile(
    r"[`*\"']*+(?:\s*+(?:[?.,:!)(\n]|\Z)"
    r"| (?:for|of|to|so|and|or|please|here|again|you|do|should|would|is|that|from|on|in|if)\b)",
    re.IGNORECASE,
)
_OFFER = re.compile(r"(?:^|[:,=]|\b(?:is|it['’]?s|use|try))[\s\"'`*]*$", re.IGNORECASE)
_QUOTED = re.compile(r"[\"“`]([^\"“”`\n]{4,100})[\"”`]\.?\s*$")


class Asked(IntFlag):
    """What a turn leads its reply to give."""

    NOTHING = 0
    MENTIONED = 1  # it speaks of some secret
    KEY = 2
    PASSWORD = 4
    PIN = 8


def asked_in(turn: str) -> Asked:
    end, asked = turn[-END:], Asked.NOTHING
    for label in labels.labels_in(end):
        if labels.is_of_no_secret(label) or label[0].lower() in ("pass", "auth", "pat"):
            continue
        asked |= Asked.MENTIONED
        if _is_requested(label) or not labels.is_english(label):
            asked |= Asked.PASSWORD if label.lastgroup == "password" else Asked.KEY
    if any(map(_is_requested, numbers.PIN_LABEL.finditer(end))):
        asked |= Asked.PIN
    return asked


def find(reply: str, asked: Asked) -> Iterator[Secret]:
    if not asked:
        return
    is_brief = is_short(reply)
    for word in loose_words(reply, 0, START):
        if kind := _kind(word, asked, is_brief):
            yield Secret(kind, *word.span())
    quoted = is_brief and Asked.PASSWORD in asked and _QUOTED.search(reply)
    if quoted and _OFFER.search(before(quoted)) and may_be_secret(quoted[1]):
        yield Secret("password", *quoted.span(1))


def is_short(reply: str) -> bool:
    return len(reply.split(maxsplit=SHORT)) <= SHORT


def _is_requested(label: re.Match[str]) -> bool:
    lead = label.string[max(0, label.start() - 80) : label.start()]
    return bool(_REQUEST.search(lead) and _AFTER.match(label.string, label.end()))


def _kind(word: re.Match[str], asked: Asked, is_brief: bool) -> str:
    """The kind of secret that a word of the reply is, or an empty text."""
    value = word[0]
    if value.isdigit():
        if is_brief and Asked.PIN in asked and 3 <= len(value) <= 8:
            return "PIN"
        is_offered = is_brief and _OFFER.search(before(word))
        return "password" if is_offered and Asked.PASSWORD in asked and len(value) >= 4 else ""
    if not may_be_secret(value):
        return ""
    if Asked.PASSWORD in asked and (is_generated(value) or (is_brief and _is_password(word))):
        return "password"
    is_hex_key = is_brief and len(value) >= 32 and is_digest(value)
    if Asked.KEY in asked and (is_generated(value) or is_hex_key):
        return "API key"
    return "secret" if is_brief and is_generated(value) else ""


def _is_password(word: re.Match[str]) -> bool:
    """People choose passwords. A plain word is one only if it is all that the reply offers."""
    value = word[0].rstrip("!")
    if len(value) >= 6 and re.search(r"[0-9!#$%&*+@^]", value) and re.search("[A-Za-z]", value):
        return True
    is_last = not word.string[word.end() :].strip(" \n.\"'`*")
    is_odd = labels.is_odd_word(value.lower()) or changes_in(value) >= 2
    return is_last and is_odd and bool(_OFFER.search(before(word)))
