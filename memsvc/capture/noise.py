"""What is not worth remembering in a message: reasoning, injected text and courtesies."""

import re

from memsvc.patterns.conversation import SUMMARY_HEADING
from memsvc.text.analyzer import terms
from memsvc.text.cues import cues_in, is_only_question
from memsvc.text.framing import unframed

# Tags in which models think aloud, and in which their hosts speak.
_TAGS = "think|thinking|reasoning|system-reminder|task-notification|local-command-stdout|ide_\\w+"
_OPENING = re.compile(rf"(?:^[ \t]*|(?<=>))<({_TAGS})>", re.MULTILINE)
_CLOSING = re.compile(rf"</({_TAGS})>")
# A memory as the MCP tools show it.
_RECALLED = re.compile(r"^\[[0-9a-f]{16} \d{4}-\d\d-\d\d\b.*(?:\n\|.*)*", re.MULTILINE)

# What an agent says between two tool calls.
_NARRATION = re.compile(
    r"(?:(?:now|next|first),? )?(?:let me|let's|i'll|i will)\b[^.\n]*[.:…]*", re.I
)

# Lists and no model, because "Thanks, Oslo it is" must never pass for a courtesy.
_GREETINGS = frozenset(
    terms("hi hello hey hiya bye goodbye thanks thank thx ty cheers much wow oh ah hmm haha lol")
)
_COURTESIES = _GREETINGS.union(
    terms(
        """morning afternoon evening night good see later soon take care appreciate lot lots many
        welcome please sorry apologies apologize confusion ok okay alright right yes yeah yep yup no
        nope sure course certainly absolutely problem worries great perfect awesome cool nice fine
        excellent wonderful sounds looks got understood noted makes sense well worked glad happy
        help helpful assist today day let know need anything else further questions feel free ask
        more keep mind remember go ahead going continue proceed try done lgtm"""
    )
)
_NAME = re.compile(r"[a-z] (?!I\b|You\b)[A-Z]")  # as in "I'm from Nice"
_STATES = re.compile(r"\b(?:is|are)\b|\d|\n")
_OF_THE_MOMENT = re.compile(
    r"\b(?:this|that|it|them|again)\b"
    r"|^(?:(?:re)?run|commit|push|fix|undo|revert|retry|show|check)\b",
    re.I,
)
FEW_TERMS = 3
LONGEST_COURTESY = 200


def without_asides(text: str) -> str:
    if text.startswith(SUMMARY_HEADING):
        return ""
    return _RECALLED.sub("", _untagged(unframed(text))).strip()


def _untagged(text: str) -> str:
    """Without each tag that is closed, and what it holds. One that is not costs no search."""
    last_closed = {tag[1]: tag.start() for tag in _CLOSING.finditer(text)}
    parts, at = [], 0
    for tag in _OPENING.finditer(text):
        if tag.start() >= at and last_closed.get(tag[1], -1) >= tag.end():
            parts.append(text[at : tag.start()])
            closing = f"</{tag[1]}>"
            at = text.index(closing, tag.end()) + len(closing)
    return "".join([*parts, text[at:]])


def is_narration(text: str) -> bool:
    return len(text) <= LONGEST_COURTESY and _NARRATION.fullmatch(text) is not None


def is_passing(text: str) -> bool:
    """Whether it mattered only in its turn: a mere question, "commit this" or "It worked."."""
    if is_only_question(text):
        return True
    is_slight = len(terms(text)) <= FEW_TERMS and not cues_in(text) and not _STATES.search(text)
    return is_slight and _OF_THE_MOMENT.search(text) is not None


def is_courtesy(text: str) -> bool:
    return _has_only(_COURTESIES, text)


def is_greeting(text: str) -> bool:
    """Or thanks: the courtesies that answer no question. "Nice" and "A" may."""
    return bool(terms(text)) and _has_only(_GREETINGS, text)


def _has_only(words: frozenset[str], text: str) -> bool:
    if len(text) > LONGEST_COURTESY or _NAME.search(text):
        return False
    return all(term in words or not any(map(str.isalnum, term)) for term in terms(text))
