"""Cues: cheap tests of what a text contains, such as a question, a time or a name."""

import re
from enum import StrEnum

from memsvc.patterns.sentences import sentences
from memsvc.text.analyzer import terms
from memsvc.text.calendar_words import UNAMBIGUOUS_MONTHS, WEEKDAYS

SHORT_ANSWER = 60  # characters
LONGEST_QUESTION = 300
LONGEST_READ = 2000
BARE_TERMS = 2  # the most terms in a bare answer, not counting its yes or no
NEGATIONS = frozenset(terms("no not never"))


class Cue(StrEnum):
    QUESTION = "question"
    TIME = "time"
    NAME = "name"
    FIRST_PERSON = "first person"
    PROSE = "prose"  # several sentences, and no code


_HELD = {
    Cue.QUESTION: re.compile(r"[?](?!\S)|[？؟]"),
    Cue.NAME: re.compile(r'[a-z] [A-Z][a-z]|["“]'),
    Cue.FIRST_PERSON: re.compile(r"\b(?:i|me|my|we|our)\b(?![./]\w)", re.I),
}
_TIME_WORDS = frozenset(
    {"ago", "recently", "yesterday", "today", "tonight", "tomorrow", "summer", "winter", "autumn"}
    | {"week", "weeks", "weekend", "month", "months", "year", "years"}
    | {*WEEKDAYS, *UNAMBIGUOUS_MONTHS}
)
_SENTENCE_END = re.compile(r"[\w)][.!?]\s+[A-Z]")
_CODE = re.compile(r"(?:[:{]|\) *\{?)\n[ \t]+\S|[;}]\n")
_WORDS = re.compile(r"[a-z]{3,}")
_TIME_PHRASE = re.compile(r"last night|other day|this morning|\b(?:(?:19|20)\d\d\b|\d\d?:\d\d)")

# "I", "me", "my", "mine" or "myself", but not inside a path or a flag such as "-i".
_SINGULAR = re.compile(r"(?<![\w./-])(?:[Ii](?=['’]\w| \w)|[Mm](?:y(?:self)?|e|ine)\b(?![./-]\w))")
CITATION = re.compile(
    r"\b(?:according to|based on|from|in|per) (?:my|our|the stored|your saved) "
    r"(?:notes|memor\w+|records|(?:earlier|previous|past|last) (?:conversation|chat|session)s?)"
    r"|\b(?:my (?:notes|memory|records) (?:say|show|indicate)|I (?:remember|recall)\b)"
    r"|\byou(?:['’]ve)? (?:previously )?(?:told me|mentioned|said)\b",
    re.I,
)
# A word of change ("now", "no longer", "moved"), or "from 3 to 5" unless it is a time of day.
_CHANGE = re.compile(
    r"\b(?:now|no longer|any ?more|instead|used to|formerly|previously|(?-i:(?<!. )N|n)ew|"
    r"(?:mov|switch|chang|replac|migrat|upgrad|downgrad|rais|increas|lower|reduc|renam|bump|updat|"
    r"reschedul|postpon|extend|shorten|push|hand|retir|remov|dropp|stopp|cancell?|swapp)ed|"
    r"replaces|left|quit|stop using|gone|t(?:ook|aken) over|went (?:up|down)|"
    r"rose (?:to|by|from)|cut)\b"
    r"|(?<!^)\bfrom \S*\d\S*(?: \w+)? to \S*\d(?![\d:]*\s?[ap]m|\d?:\d\d)",
    re.IGNORECASE,
)

# A sentence that opens like a question, and has no comma and no final full stop.
_ASKS = re.compile(
    r"(?:(?:wh(?:at|ere|en|ich|o|y)|how)"
    r"(?:'s|(?: \w+)?? (?:is|are|was|were|do|does|did|can|should))"
    r"|(?:is|are|does|did|can|could|should|would) \w+|do (?:i|we|you))\b[^,;:]*[^.!]",
    re.IGNORECASE,
)
_YES_OR_NO = re.compile(
    r"\W*(?:y(?:es|eah|ep|up)|no(?:pe)?|sure|ok(?:ay)?|of course|go ahead)(?=[,.!]|$| please| I )",
    re.I,
)
# A subject or a verb, with something after it: "I live in Porto", but not "Yes, I do".
_CLAUSE = re.compile(
    r"\b(?:i|we|he|she|they|is|are|was|were|has|never|always)\b[' ]\w+\W+\w|\b(?:is|are) \d", re.I
)

_ASKED = {
    Cue.TIME: re.compile(r"^when\b|\bhow long\b|\b(?:what|which) (?:year|month|day|date|time)\b"),
    Cue.NAME: re.compile(r"^(?:where|who|whom|which)\b|\b(?:names?|called)\b"),
}


def cues_in(text: str) -> list[Cue]:
    cues = [cue for cue, pattern in _HELD.items() if pattern.search(text)]
    if len(_SENTENCE_END.findall(text, 0, LONGEST_READ)) > 1 and not has_code(text):
        cues.append(Cue.PROSE)
    lower = text.lower()
    if not _TIME_WORDS.isdisjoint(_WORDS.findall(lower)) or _TIME_PHRASE.search(lower):
        cues.append(Cue.TIME)
    return cues


def has_code(text: str) -> bool:
    """Whether a text has an indented block of code, or a line that ends in ";" or "}"."""
    return _CODE.search(text) is not None


def is_first_person(text: str) -> bool:
    """Whether a text says "I" or "my", and so means something different for each speaker.

    "We" does not count, since two speakers may mean the same group.
    """
    return _SINGULAR.search(text) is not None


def cites_memory(text: str) -> bool:
    """Whether a text says that it repeats something known: "according to my notes", "you said"."""
    return CITATION.search(text) is not None


def reports_change(text: str) -> bool:
    """Whether a text says that something has changed, with a word such as "now" or "moved"."""
    return _CHANGE.search(text) is not None


def is_question(text: str) -> bool:
    """Whether a text ends with a question mark, ignoring closing quotes and brackets."""
    return text.rstrip().rstrip("\"'”’)*_").endswith(("?", "？", "؟"))


def is_unmarked_question(sentence: str) -> bool:
    """Whether a sentence is worded as a question, even without a question mark."""
    return _ASKS.fullmatch(sentence) is not None


def is_only_question(text: str) -> bool:
    """Whether a text is short and consists only of questions."""
    return len(text) <= LONGEST_QUESTION and all(map(is_question, sentences(text)))


def closing_question(text: str) -> str:
    """Return the last question among a text's last two sentences, or ""."""
    return next(filter(is_question, sentences(text[-LONGEST_QUESTION:])[:-3:-1]), "")


def is_short_answer(text: str) -> bool:
    """Whether a text could be a short answer: it is short, and is not itself a question."""
    return len(text) <= SHORT_ANSWER and not is_question(text)


def is_yes_or_no(answer: str) -> bool:
    return _YES_OR_NO.match(answer) is not None


def is_bare(answer: str) -> bool:
    """Whether an answer means nothing without its question: "Yes, peanuts." or "In Lisbon."."""
    if len(answer) > SHORT_ANSWER or _CLAUSE.search(answer):
        return False
    most = BARE_TERMS + 1 if is_yes_or_no(answer) else BARE_TERMS
    return len(terms(answer)) <= most


def cue_asked_for(query: str) -> Cue | None:
    """Return the cue that an answer should have: a time for "when", a name for "who" or "where"."""
    lower = query.lstrip().lower()
    return next((cue for cue, pattern in _ASKED.items() if pattern.search(lower)), None)
