"""What is not worth remembering in a message: reasoning, injected text and courtesies."""

import re

from memsvc.patterns.conversation import SUMMARY_HEADING
from memsvc.text.analyzer import terms
from memsvc.text.framing import unframed

# Tags in which models think aloud, and in which their hosts speak.
_TAGS = "think|thinking|reasoning|system-reminder|task-notification|local-command-stdout"
_ASIDE = re.compile(rf"(?:^[ \t]*|(?<=>))<({_TAGS})>.*?(?:</\1>|\Z)", re.DOTALL | re.MULTILINE)
# A memory as the MCP tools show it.
_RECALLED = re.compile(r"^\[[0-9a-f]{16} \d{4}-\d\d-\d\d\b.*(?:\n\|.*)*", re.MULTILINE)

# A list and no model, because "Thanks, Oslo it is" must never pass for a courtesy.
_COURTESIES = frozenset(
    terms(
        """hi hello hey hiya morning afternoon evening night good bye goodbye see later soon take
        care thanks thank thx ty cheers appreciate much lot lots many welcome please sorry apologies
        ok okay alright right yes yeah yep yup no nope sure course certainly absolutely problem
        worries great perfect awesome cool nice fine excellent wonderful sounds looks got understood
        noted makes sense wow oh ah hmm haha lol well glad happy help helpful assist today day
        let know need anything else further questions feel free ask more keep mind remember
        go ahead going continue proceed done lgtm"""
    )
)
LONGEST_COURTESY = 200


def without_asides(text: str) -> str:
    if text.startswith(SUMMARY_HEADING):
        return ""
    return _RECALLED.sub("", _ASIDE.sub("", unframed(text))).strip()


def is_courtesy(text: str) -> bool:
    if len(text) > LONGEST_COURTESY:
        return False
    return all(term in _COURTESIES or not any(map(str.isalnum, term)) for term in terms(text))
