"""Finds what is not worth remembering in a message: reasoning, injected text and courtesies."""

import re

from memsvc.patterns.conversation import SUMMARY_HEADING
from memsvc.patterns.sentences import sentences
from memsvc.text.analyzer import terms
from memsvc.text.cues import cues_in, is_only_question, is_question
from memsvc.text.framing import SECTION_TITLES, unframed

# Tags that hold a model's reasoning, or text added by the program that hosts it.
_TAGS = (
    r"think|thinking|reasoning|system[-_]reminder|task-notification|ide_\w+|environment_context"
    r"|local-command-(?:stdout|stderr|caveat)|user-prompt-submit-hook"
    # Tags in which other memory tools inject their memories.
    r"|(?:\w{1,20}[-_]){1,2}memor(?:y|ies)|memories|\w{0,20}-?mem(?:ory|0)?[-_]context"
)
_OPENING = re.compile(rf"(?:^[ \t]*|(?<=>))<({_TAGS})(?: [^<>\n]{{0,200}})?>", re.MULTILINE)
_CLOSING = re.compile(rf"</({_TAGS})>")
# Matches the end of reasoning whose opening tag was in the chat template and not in the message. A
# tag after a space or a quotation mark is only being mentioned, unless it ends its line.
_END_OF_REASONING = re.compile(r"(?<![ `'\"])</think(?:ing)?>|</think(?:ing)?>(?=\n)")
# A header that chat gateways put before a message: a line with "(… metadata …):", then JSON.
_METADATA = re.compile(
    r"(?:\s*+[^\n]{0,80}\([^\n()]{0,40}(?:metadata|untrusted)[^\n()]{0,40}\):\s*+"
    r"```json\n(?:(?!```).*+\n)*+```)++",
    re.I,
)
_PASTE_TAG = re.compile(r"<(/?)pasted_content\b[^<>\n]{0,200}>")
# How a user's turn starts if a machine wrote it.
_NOTICE = re.compile(
    r"<(?:(?:agent|cross-session|teammate|system)[-_]message|[a-z]{1,20}[-_]notification"
    r"|scheduled[-_]task|heartbeat|turn_aborted)[ >]"
    r"|\[(?:SYSTEM(?: NOTIFICATION| MESSAGE)?\b|System Message\]|cron:|(?i:heartbeat)\b"
    r"|Request interrupted by user)"
    r"|Read HEARTBEAT\.md\b|Stop hook feedback:|Another Claude session sent a message\b"
    # These follow a task's notification, outside its tag.
    r"|(?:(?:Read the output file to retrieve the result|Full transcript available at)"
    r": .*+\s*+)+\Z"
    r"|This session is being continued from a previous conversation"
)
_ASKS_FOR_HEARTBEAT = re.compile(
    r"\b(?:reply|respond|answer)(?: \w+){0,2}:? [`\"']?HEARTBEAT_OK", re.I
)
_NO_ANSWER = re.compile(
    r"\W*(?:HEARTBEAT_OK|NO_REPLY|No response (?:requested|needed)|\(?no content\)?"
    r"|(?:Still )?(?:waiting|running)|Standing by|Nothing (?:new|to report))\W*\Z"
    r"|Request timed out\W*\Z|Prompt is too long\W*\Z|Still waiting\b[^.\n]*\.*\Z",
    re.I,
)
_DENIAL = re.compile(
    r"\bI (?:(?:do not|don['’]t|cannot|can['’]t|couldn['’]t) (?:\w+ly |seem to )?"
    r"(?:know|recall|remember|(?:have|see|find) (?:\w+ ){0,3}"
    r"(?:information|records?|memory|memories|details|knowledge|notes?|anything|access))"
    r"|have no (?:\w+ )?(?:information|record|memory|knowledge|notes?|idea|way of knowing))\b"
    r"|\byou (?:haven['’]t|have not|never) (?:told me|mentioned|shared)\b",
    re.I,
)
_OFFER = re.compile(
    r"(?:if you|please|feel free|let me know|you can tell|tell me|once you)\b", re.I
)
_CONTRAST = re.compile(r"(?<!sorry, )(?<!apologize, )\b(?:but|however|though)\b(?! if you)|;", re.I)
# A memory as the MCP tools show it, with a briefing's heading above it or its count below.
_RECALLED = re.compile(
    rf"^(?:(?:{'|'.join(SECTION_TITLES.values())}):\n)?"
    r"\[[0-9a-f]{16} \d{4}-\d\d-\d\d\b.*(?:\n\|.*)*(?:\n\d+ more did not fit\.)?",
    re.MULTILINE,
)

# What an agent says between two tool calls.
_NARRATION = re.compile(
    r"(?:(?:now|next|first),? )?(?:let me|let's|i'll|i will)\b[^.\n]*[.:…]*", re.I
)

# Word lists are used instead of a model, so that one informative word is always enough to keep a
# turn, as in "Thanks, Oslo it is".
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
# Matches a real statement made only of courtesy words, such as "I work nights". It does not match
# "I see" or "I got it".
_TELLS = re.compile(
    r"(?<!can )\b(?:i|we|he|she|they|my \w+) (?:(?:do|also|just|only) )?"
    r"(?:work|take|care|keep|need|help|assist|feel|look|go|got (?!it))(?!\w* it\b)",
    re.I,
)
_STATES = re.compile(r"\b(?:is|are)\b|\d|\n")
_OF_THE_MOMENT = re.compile(
    r"\b(?:this|that|it|them|again)\b"
    r"|^(?:(?:re)?run|commit|push|fix|undo|revert|retry|show|check)\b",
    re.I,
)
FEW_TERMS = 3
LONGEST_COURTESY = 200
LONGEST_EMPTY_ANSWER = 400
LONGEST_HEARTBEAT = 1000


def without_asides(text: str) -> str:
    """Return the text without model reasoning and injected text.

    Pasted text loses only its tags.
    """
    return _PASTE_TAG.sub("", _spoken(text)).strip()


def pasted_in(raw_text: str) -> tuple[str, ...]:
    """The parts of `without_asides(raw_text)` that were tagged as pasted."""
    parts = _PASTE_TAG.split(_spoken(raw_text))
    tagged = zip(parts[1::2], parts[2::2], strict=True)
    return tuple(text.strip() for slash, text in tagged if not slash and text.strip())


def is_notice(raw_text: str) -> bool:
    """Whether a machine wrote the whole of a user's turn."""
    text = without_asides(raw_text)
    if not text:
        return _NOTICE.match(raw_text.lstrip()) is not None
    is_heartbeat = len(text) <= LONGEST_HEARTBEAT and _ASKS_FOR_HEARTBEAT.search(text) is not None
    return is_heartbeat or _NOTICE.match(text) is not None


def is_empty_answer(text: str) -> bool:
    """Whether an assistant's turn has no content: a heartbeat, an API error or "I don't know"."""
    if text.startswith("API Error: "):
        return True
    if len(text) > LONGEST_EMPTY_ANSWER:
        return False
    if _NO_ANSWER.match(text):
        return True
    told = [
        sentence
        for sentence in sentences(text)
        if not (is_question(sentence) or is_courtesy(sentence) or _OFFER.match(sentence))
    ]
    return bool(told) and all(_DENIAL.search(s) and not _CONTRAST.search(s) for s in told)


def _spoken(text: str) -> str:
    """Return the text without reasoning, injected memories, metadata or a session's summary."""
    if text.startswith(SUMMARY_HEADING):
        return ""
    text = _untagged(unframed(text))
    if (end := _END_OF_REASONING.search(text)) and "<think" not in text[: end.start()]:
        text = text[end.end() :]
    if metadata := _METADATA.match(text):
        text = text[metadata.end() :]
    return _RECALLED.sub("", text)


def _untagged(text: str) -> str:
    """Remove each element of `_TAGS`, with its content.

    An unclosed tag stays.

    Closing tags are found first, so that many unclosed tags cannot make the search quadratic.
    """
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
    """Whether a text mattered only at the time: a mere question, "commit this" or "It worked."."""
    if is_only_question(text):
        return True
    is_slight = len(terms(text)) <= FEW_TERMS and not cues_in(text) and not _STATES.search(text)
    return is_slight and _OF_THE_MOMENT.search(text) is not None


def is_courtesy(text: str) -> bool:
    return _has_only(_COURTESIES, text) and not _TELLS.search(text)


def is_greeting(text: str) -> bool:
    """Whether a text only greets or thanks, and so cannot be the answer to a question.

    Other courtesies, such as "Nice" or "Yes", can be answers.
    """
    return _has_only(_GREETINGS, text) and bool(terms(text))


def _has_only(words: frozenset[str], text: str) -> bool:
    if len(text) > LONGEST_COURTESY or _NAME.search(text):
        return False
    return all(term in words or not any(map(str.isalnum, term)) for term in terms(text))
