"""Makes the texts of memories from one turn of a conversation."""

import re
from dataclasses import dataclass

from memsvc.api import limits
from memsvc.capture.noise import is_courtesy
from memsvc.text.cues import closing_question, is_only_question, is_question, is_yes_or_no

SHORT_REPLY = 120  # characters: it may mean nothing without its question
PIECE = 800  # a longer turn is split, and its paragraphs are joined up to this
MOST_PIECES = 20  # past that the pieces grow, so that a pasted log does not flood the store
LONGEST_PIECE = limits.TEXT_BYTES // 5  # characters, with room for a name and a question

_FENCE = re.compile(r"^ {0,3}(?:```|~~~)", re.MULTILINE)
_BREAK = re.compile(r"\n[ \t\r]*\n")
_LEAD_IN = re.compile(r"(?:^#{1,6} .*|:\**)\Z", re.MULTILINE)


@dataclass(frozen=True)
class Turn:
    speaker: str  # the name, or else the role
    text: str
    is_named: bool = False

    def signed(self, text: str) -> str:
        return text if text.startswith(f"{self.speaker}:") else f"{self.speaker}: {text}"


def question_answered(turn: Turn, before: Turn | None) -> str:
    """The question that ends the turn before, if this one needs it to be understood."""
    if before is None or before.speaker == turn.speaker or not closing_question(before.text):
        return ""
    if is_only_question(before.text):
        question = before.text
    elif len(turn.text) <= SHORT_REPLY and not is_question(turn.text):
        question = closing_question(before.text)
    else:
        return ""
    is_idle = is_courtesy(turn.text) and not is_yes_or_no(turn.text)
    return "" if is_idle or is_courtesy(question.removeprefix(f"{before.speaker}:")) else question


def texts_of(turn: Turn, before: Turn | None) -> list[str]:
    """None for a courtesy, and several for a long turn."""
    question = question_answered(turn, before)
    if not question and is_courtesy(turn.text):
        return []
    first, *rest = _pieces(turn.text)
    sign = turn.signed if turn.is_named else str
    opening = f"{before.signed(question)}\n{turn.signed(first)}" if before and question else None
    return [opening or sign(first), *map(sign, rest)]


def _pieces(text: str) -> list[str]:
    if len(text) <= PIECE:
        return [text]
    size, pieces = max(PIECE, len(text) // MOST_PIECES), list[str]()
    for paragraph in _paragraphs(text):
        if pieces and len(pieces[-1]) + len(paragraph) <= size // 2:
            pieces[-1] += f"\n\n{paragraph}"
        elif not is_courtesy(paragraph):
            pieces.append(paragraph)
    cut = [p[at : at + LONGEST_PIECE] for p in pieces for at in range(0, len(p), LONGEST_PIECE)]
    return [piece for piece in cut if piece.strip()] or [text[:PIECE]]


def _paragraphs(text: str) -> list[str]:
    """A code block stays whole. A heading, or a line that ends in a colon, keeps what follows."""
    paragraphs: list[list[str]] = []
    is_fenced = goes_on = False
    for block in filter(str.strip, _BREAK.split(text)):
        if goes_on:
            paragraphs[-1].append(block)
        else:
            paragraphs.append([block])
        is_fenced ^= len(_FENCE.findall(block)) % 2 == 1
        goes_on = is_fenced or _LEAD_IN.search(block.rstrip()) is not None
    return ["\n\n".join(blocks).strip("\r\n") for blocks in paragraphs]
