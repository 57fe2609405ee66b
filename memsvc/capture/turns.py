"""Makes the texts of memories from one turn of a conversation."""

import re
from dataclasses import dataclass

from memsvc.api import limits
from memsvc.capture.noise import is_courtesy, is_greeting
from memsvc.patterns.sentences import sentences
from memsvc.text.cues import closing_question, is_bare, is_only_question, is_question, is_yes_or_no
from memsvc.text.excerpts import LONGEST_QUOTE

SUMMARY = "summary"  # the role of a conversation's summary, which is no reply to the turn before
PARTICIPANT = "participant"  # the role of a person other than the user, as in a group chat

SHORT_REPLY = 120  # characters; a reply this short may mean nothing without its question
PIECE = 800  # characters; a longer turn is split at its paragraphs
# Pieces grow to keep near this number, so that a pasted log cannot flood the store.
MOST_PIECES = 20
LONGEST_PIECE = limits.TEXT_BYTES // 5  # characters, with room for a name and a question

_FENCE = re.compile(r"^ {0,3}(?:```|~~~)", re.MULTILINE)
_HEADING = re.compile(r"#{1,6} .{1,120}|\*\*[^*\n]{1,120}\*\*:?(?=\n)")
_REQUEST = re.compile(r"\b(?:(?:tell|give|send) me|let me know|please)\b", re.I)
_OWN = re.compile(r"\b(?:my|our|I'm|I am)\b", re.I)
_BREAK = re.compile(r"\n[ \t\r]*\n")
_LEAD_IN = re.compile(r"(?:^#{1,6} .*|:\**)\Z", re.MULTILINE)


@dataclass(frozen=True)
class Turn:
    speaker: str  # the name, or else the role
    text: str
    is_named: bool = False
    is_assistant: bool = False
    pasted: tuple[str, ...] = ()  # the parts of the text that are not the speaker's own
    is_participant: bool = False

    def signed(self, text: str) -> str:
        """Return the text with the prefix "Speaker: ", which is called its signature."""
        return text if text.startswith(f"{self.speaker}:") else f"{self.speaker}: {text}"


def question_answered(turn: Turn, before: Turn | None) -> str:
    """Return the part of the previous turn that is needed to understand this one, or "".

    That is usually the question that a short reply answers.
    """
    if before is None or turn.speaker in (before.speaker, SUMMARY) or is_greeting(turn.text):
        return ""
    last, question = sentences(before.text[-LONGEST_QUOTE:]), closing_question(before.text)
    asks = [at for at, sentence in enumerate(last) if is_question(sentence)]
    if is_courtesy(last[asks[-1] if asks else -1].removeprefix(f"{before.speaker}:")):
        return ""
    if is_only_question(before.text):
        return before.text
    if len(turn.text) > SHORT_REPLY or is_question(turn.text):
        return ""
    is_requested = _REQUEST.search(last[-1]) and not is_courtesy(turn.text)
    if not (is_bare(turn.text) and (asks or is_requested)):
        return question
    # "Yes" and "2" need what led up to the question, and the choices after it.
    start = last[max(asks[-1] - 1, 0) if asks else -1]
    return before.text[before.text.rindex(start) :]


def question_quoted(turn: Turn, before: Turn | None) -> str:
    """Return the question to copy into the turn's memory, or "".

    This is `question_answered`, except between two people. There the next turn is often about
    something else, so the question is copied only for a bare yes or no.
    """
    is_among_people = before and not (before.is_assistant or turn.is_assistant)
    if is_among_people and not (is_bare(turn.text) and is_yes_or_no(turn.text)):
        return ""
    return question_answered(turn, before)


def tells_nothing(question: Turn) -> bool:
    """Whether a turn is a mere question, which need not be stored if its answer quotes it."""
    return is_only_question(question.text) and not _OWN.search(question.text)


def texts_of(turn: Turn, before: Turn | None) -> list[str]:
    """Return the texts to store for a turn: none for a courtesy, and several for a long turn."""
    if is_courtesy(turn.text) and not question_answered(turn, before):
        return []
    question = question_quoted(turn, before)
    first, *rest = _pieces(turn.text)
    sign = turn.signed if turn.is_named else str
    # Indent any line of the question that starts with this speaker's name, or `split_quote` would
    # take it for the start of the answer.
    question = question.replace(f"\n{turn.speaker}:", f"\n {turn.speaker}:")
    opening = f"{before.signed(question)}\n{turn.signed(first)}" if before and question else None
    return [opening or sign(first), *map(sign, rest)]


def _pieces(text: str) -> list[str]:
    """Split a long text into pieces of one or a few paragraphs, each under its heading."""
    if len(text) <= PIECE:
        return [text]
    size, pieces, heading = max(PIECE, len(text) // MOST_PIECES), list[str](), ""
    for paragraph in _paragraphs(text):
        if opening := _HEADING.match(paragraph):
            heading = opening[0]
        is_small = bool(pieces) and len(pieces[-1]) + len(paragraph) <= size // 2
        if is_small and (not opening or len(pieces) >= MOST_PIECES):
            pieces[-1] += f"\n\n{paragraph}"
        elif not is_courtesy(paragraph):
            pieces.append(paragraph if opening or not heading else f"{heading}\n\n{paragraph}")
    cut = [p[at : at + LONGEST_PIECE] for p in pieces for at in range(0, len(p), LONGEST_PIECE)]
    return [piece for piece in cut if piece.strip()] or [text[:PIECE]]


def _paragraphs(text: str) -> list[str]:
    """Split a text at its blank lines.

    A code block is not split. A heading, or a line that ends in a colon, stays with what follows.
    """
    paragraphs: list[list[str]] = []
    is_fenced = goes_on = False
    for block in filter(str.strip, _BREAK.split(text)):
        if goes_on:
            paragraphs[-1].append(block)
        else:
            paragraphs.append([block])
        if len(_FENCE.findall(block)) % 2 == 1:
            is_fenced = not is_fenced
        goes_on = is_fenced or _LEAD_IN.search(block.rstrip()) is not None
    return ["\n\n".join(blocks).strip("\r\n") for blocks in paragraphs]
