"""Finds a secret in a reply, when only the turn before labels it: "What is the password?"."""

import re
from collections.abc import Iterator
from enum import IntFlag

from memsvc.text.analyzer import STOP_WORDS
from memsvc.text.common_words import EVERYDAY
from memsvc.text.secrets import labels, languages, numbers, words
from memsvc.text.secrets.values import (
    Secret,
    before,
    is_digest,
    is_generated,
    loose_words,
    may_be_secret,
)

END = 400  # characters at the end of a turn, in which it may ask for a secret
START = 400  # characters at the start of a reply, in which it may give one
SHORT = 12  # words; in a reply this short, a password need not look random

# The words before a label that ask for the secret: in a request ("send me the"), and in a question
# ("what is your").
_REQUEST = re.compile(
    r"\b(?:send|give|paste|provide|share|enter|need|tell|type|confirm)\b[^.?!\n]{0,50}$", re.I
)
_QUESTION = re.compile(
    r"\b(?:what(?:['’]?s| is| was| are)|have|get|know|and)\b[^.?!\n]{0,50}$|\bwh(?:at|ich) $"
    r"|(?:^|[.?!\n])\W*(?:(?!forgot)\w+ )?$",
    re.IGNORECASE,
)
_QUESTION_END = re.compile(r"[^.!\n]{0,80}(?:[?？]|:\s*\Z)")
_NEXT_WORD = re.compile(r"[`*\"']*+ ([A-Za-z]++)")
_IDENTIFIER = re.compile(r"[A-Z]++-[0-9]++|[a-z0-9.]++(?:-[a-z0-9.]++)++")  # a ticket, a host
# Captures the value that a short reply offers: the whole reply, or its end after "it's" or "use".
_OFFERED = re.compile(
    r"""
    (?: ^ | [:,]\s | \b(?:is|it['’]?s|use|try)\s ) \s*+
    (?: ["“`] (?P<quoted> [^"“”`\n]{4,100} ) ["”`] | (?P<word> \S{3,}? ) ) \.? \s*+ \Z
    """,
    re.VERBOSE | re.IGNORECASE,
)


class Asked(IntFlag):
    """The kinds of secret that a turn asks for, and that its reply may therefore contain."""

    NOTHING = 0
    MENTIONED = 1  # the turn mentions a secret, whether or not it asks for one
    KEY = 2
    PASSWORD = 4
    PIN = 8


def asked_in(turn: str) -> Asked:
    end, asked = turn[-END:], Asked.NOTHING
    for label in labels.labels_in(end):
        if labels.is_of_no_secret(label) or label[0].lower() in ("pass", "auth", "pat"):
            continue
        if _means_the_secret(label):
            asked |= Asked.MENTIONED
        if _is_requested(label):
            asked |= Asked.PASSWORD if label.lastgroup == "password" else Asked.KEY
    for label in numbers.PIN_LABEL.finditer(end):
        is_on_a_chip = label[0] == "pin" and before(label).lower().endswith(("which ", "what "))
        if _is_requested(label) and not is_on_a_chip:
            asked |= Asked.PIN
    return asked


def find(reply: str, asked: Asked) -> Iterator[Secret]:
    if not asked:
        return
    is_brief = is_short(reply)
    if is_brief and Asked.PASSWORD in asked:
        yield from _offered_password(reply)
    for word in loose_words(reply, 0, START):
        if numbers.is_of_something_else(reply, *word.span()):
            continue
        if kind := _kind(word[0], asked, is_brief, is_all=word[0] == reply.strip(" \n.`\"'")):
            yield Secret(kind, *word.span())


def is_short(reply: str) -> bool:
    return len(reply.split(maxsplit=SHORT)) <= SHORT


def _is_requested(label: re.Match[str]) -> bool:
    turn = label.string
    lead = turn[max(0, label.start() - 80) : label.start()]
    is_question = bool(_QUESTION_END.match(turn, label.end()))
    if languages.is_foreign(label):
        return is_question
    is_wanted = _REQUEST.search(lead) or (is_question and _QUESTION.search(lead))
    return bool(is_wanted) and _means_the_secret(label)


def _means_the_secret(label: re.Match[str]) -> bool:
    """Whether a label means the secret itself. In "password manager" it does not."""
    following = _NEXT_WORD.match(label.string, label.end())
    if not following or languages.is_foreign(label):
        return True
    word = following[1].lower()
    return word in STOP_WORDS or word in ("please", "here", "again") or word.endswith(("ed", "ing"))


def _offered_password(reply: str) -> Iterator[Secret]:
    """Yield the password in a short reply to a request for one.

    People choose their passwords, so even plain words count if the reply offers nothing else.
    """
    if reply.islower() and words.is_passphrase(reply):
        yield Secret("password", 0, len(reply))
    elif offered := _OFFERED.search(reply):
        value = offered[str(offered.lastgroup)]
        word = value.lower().rstrip("!?")
        is_talk = words.is_talk(word) or (offered.start() > 0 and word in EVERYDAY)
        is_plain = word.isalpha() and (is_talk or len(word) < 6)
        if may_be_secret(value) and not is_plain:
            yield Secret("password", *offered.span(str(offered.lastgroup)))


def _kind(word: str, asked: Asked, is_brief: bool, is_all: bool) -> str:
    """Return the kind of secret that a word of a reply is, or "" if it is none.

    `is_brief` says that the reply is short, and `is_all` that the word is the whole reply.
    """
    if word.isdigit():
        return "PIN" if is_brief and Asked.PIN in asked and 3 <= len(word) <= 8 else ""
    if not may_be_secret(word):
        return ""
    is_random = is_generated(word)
    is_mixed = len(word) >= 6 and bool(re.search("[0-9]", word) and re.search("[A-Za-z]", word))
    if Asked.PASSWORD in asked and (is_random or (is_brief and is_mixed)):
        return "password"
    if Asked.KEY in asked and (is_random or (is_brief and len(word) >= 32 and is_digest(word))):
        return "API key"
    is_chosen = (
        is_all
        and is_mixed
        and len(word) >= 8
        and not (is_digest(word) or _IDENTIFIER.fullmatch(word))
    )
    return "secret" if is_chosen or (is_brief and is_random) else ""
