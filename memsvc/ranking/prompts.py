"""Cuts a long prompt into weighted parts, each of which is searched separately.

The vector of a whole page says little about the question at its end, and the embedder reads only
the start of a long query.
"""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

from memsvc.api import limits
from memsvc.index.documents import term_hash
from memsvc.patterns.sentences import sentences
from memsvc.ranking import passages
from memsvc.text.analyzer import terms
from memsvc.text.cues import is_question

SHORT = 160  # characters; a prompt up to this length is not split
READ_WHOLE = 600  # characters; a prompt up to this length is also searched as a whole
LEAD_UP = 2  # this many sentences before the last question are searched
TAIL = 3  # and so are this many at the end of the prompt
MOST_QUESTIONS = 2
FEW_TERMS = 2  # a question such as "How do I fix it?" needs the sentence before it

MOST_FAMILIAR = 2  # other sentences that are searched, because some memory has their terms
LEAST_SHARED = 1 / 3  # the share of such a sentence's terms that one memory must have
COMMON = 1024  # a term that more memories have is not counted

# The weights of the last question, of the sentences chosen by position, and of those chosen by
# their terms.
LAST_QUESTION, LIKELY, FAMILIAR = 1.0, 0.3, 0.1

Holders = Callable[[Sequence[int], int], list[list[int]]]

_MARKUP = re.compile(r"</?[a-z][\w-]{0,40}>|^\w{1,12}:[ \t]*$", re.MULTILINE)  # tags, a bare role
# Matches the start of a question in text that lacks full stops: the "How" of "it fails How do I fix
# it", or the "why" of "it fails, why is that".
_OPENING = re.compile(
    r"\b(?:Wh(?:at|ere|en|ich|o|y)|How|Do|Does|Did|Is|Are|Can|Could|Should)(?= [a-zI]|'s)"
    r"|(?<=[,:;] )(?:wh(?:at|ere|en|y)|how)\b"
)


class Part(NamedTuple):
    text: str
    weight: float


def both_ends(prompt: str) -> str:
    """Cut the middle out of a prompt that is too long for a query.

    Both ends are kept, because a request stands before or after the text that was pasted with it.
    """
    data, half = prompt.encode(errors="replace"), limits.QUERY_BYTES // 2 - 1
    if len(data) > limits.QUERY_BYTES:
        data = data[:half] + b"\n\n" + data[-half:]
    return data.decode(errors="ignore")


def parts_of(prompt: str, holders: Holders) -> list[Part]:
    """Return the parts of a prompt to search, the highest weight first.

    `holders` is `Search.holders` of the namespace: it gives the memories that have each term.
    """
    texts = sentences(_MARKUP.sub("\n", prompt)) if len(prompt) > SHORT else []
    texts = [text.rstrip() for text in texts]
    worded = [at for at, text in enumerate(texts) if terms(text)]
    if not worded:
        return [Part(prompt, LAST_QUESTION)]
    last = worded[-1]
    questions = [at for at in worded if is_question(texts[at])]
    asked = questions[-1] if questions else last
    # A request stands at either end of what was pasted with it, or leads up to a question.
    before = [at for at in worded if at < asked][-LEAD_UP:]
    apart = [worded[0], *questions[-MOST_QUESTIONS:], *before, *worded[-TAIL:]]
    parts = {_closing_part(texts[at]): LIKELY for at in apart} | {
        _closing_part(texts[asked]): LAST_QUESTION
    }
    parts.setdefault(texts[asked][-READ_WHOLE:], LIKELY)
    if asked and len(terms(texts[asked])) <= FEW_TERMS:
        parts[f"{_closing_part(texts[asked - 1])} {texts[asked]}"] = LIKELY
    if len(prompt) <= READ_WHOLE:
        parts.setdefault(prompt, LIKELY)

    others = (at for at in worded if at not in apart or len(texts[at]) > SHORT)
    rest = [texts[at][slice(*span)] for at in others for span in passages.sentences(texts[at])]
    for text in _familiar([each for each in rest if each not in parts], holders):
        parts[text] = FAMILIAR
    return [Part(*pair) for pair in sorted(parts.items(), key=lambda pair: -pair[1])]


def _familiar(texts: list[str], holders: Holders) -> list[str]:
    """Return the few sentences in `texts` that seem most related to some stored memory.

    A sentence is scored by the largest share of its terms that any one memory has. This needs only
    the index. Embedding every pasted sentence would cost more than the rest of the recall.
    """
    terms_of = {text: set(map(term_hash, terms(text))) for text in texts}
    if not (asked := list(set().union(*terms_of.values()))):
        return []
    holders_of = dict(zip(asked, holders(asked, COMMON), strict=True))
    shares = {}
    for text, own in terms_of.items():
        shared = Counter(memory for term in own for memory in holders_of[term])
        beyond_chance = max(shared.values(), default=0) - 1  # one shared term may be chance
        if beyond_chance >= LEAST_SHARED * len(own):
            shares[text] = beyond_chance / len(own)
    return sorted(shares, key=shares.__getitem__, reverse=True)[:MOST_FAMILIAR]


def _closing_part(sentence: str) -> str:
    """Return the question that a sentence ends with, or else its last `SHORT` characters."""
    tail = sentence[-SHORT:]
    start = max((found.start() for found in _OPENING.finditer(tail)), default=0)
    return tail[start:] if start or tail == sentence else tail.split(maxsplit=1)[-1]
