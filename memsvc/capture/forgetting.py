"""Tells whether a turn asks to forget something, or not to remember it.

A regression classifies each sentence that has a verb such as "forget" or "keep". It has to tell
"forget my address" from "forget mysql, we use Postgres". It needs no embedder.
"""

import re
from collections.abc import Iterator
from itertools import pairwise

from memsvc.capture import features
from memsvc.capture.classifier import Head, estimates
from memsvc.capture.features import Features
from memsvc.capture.noise import is_courtesy
from memsvc.capture.own_words import own_spans
from memsvc.capture.turns import Turn
from memsvc.text.analyzer import STOP_WORDS, terms
from memsvc.text.cues import closing_question

REQUEST = "Please forget this."  # kept in place of a request, whose own words must not be stored
QUESTION = "Which memory do you mean?"  # kept in place of an answer that asks what to forget
LEAST_FOR_REQUEST = 0.5
RUNS = (1, 2, 3)  # the lengths of the n-grams before and after a verb that are features

# Word classes. The words of a class share their features.
_VERBS = {
    "FORGET": "forget forgetting unlearn unremember unsave",
    "FORGOT": "forgot forgotten",
    "ERASE": "delete deleted remove removed erase erased wipe wiped clear purge purged scrub "
    "scratch strike drop discard expunge rid reset throw lose take gone",
    "REMEMBER": "remember remembering remembered memorize memorise",
    "KEEP": "save saving saved store storing stored keep keeping kept retain retained record "
    "recorded log hold hang note write put add commit leave",
    "MEMORY": "memory memories notes records",
    "PRETEND": "pretend act",
}
_FRAME = {
    "TOLD": "said say told tell mentioned shared gave pasted typed sent showed heard",
    "NOT": "not dont never no stop avoid without refrain shouldnt didnt wasnt isnt doesnt none "
    "nothing",
    "PRIVATE": "private personal secret confidential sensitive embarrassing privacy",
    "PART": "bit part thing stuff detail details fact information",
    "FILLER": "please pls kindly just actually also oh ok okay now hey btw really ever thanks",
}
_OTHERS = {"INSTEAD": "instead use focus try go make start first", "IS": "is are am was were im"}
_CLASS_OF = {
    word: name for name, words in (_VERBS | _FRAME | _OTHERS).items() for word in words.split()
}
_VAGUE = {"everything", "anything", "anywhere", "whatever", "know", "want"}
_AS_WRITTEN = STOP_WORDS | _VAGUE
_ASKING = _VAGUE.union(*map(str.split, (_VERBS | _FRAME).values()), ["can", "could", "you", "your"])
_BREAKS = frozenset([",", ";", ":", "!", "?", "and", "but", "so", "then"])
_TOKEN = re.compile(r"\w+|[,;:!?]")
_WORD = re.compile(r"\w[\w'’]*")


def asks_to_forget(turn: Turn) -> bool:
    """Whether a person's turn asks to forget something, outside of any code or quotation."""
    return bool(requests_in(turn))


def asks_back(answer: str) -> bool:
    """Whether an assistant's reply to a request to forget ends by asking something in return.

    "Which one do you mean?" counts, but a courtesy such as "Anything else?" does not.
    """
    question = closing_question(answer)
    return bool(question) and not is_courtesy(question)


def subject_of(turn: Turn) -> str:
    """Return the words that say what to forget: "my address" for "Please forget my address".

    If the request names nothing, as in "forget that", the rest of the turn supplies the words.
    """
    subjects = map(_without_asking, (" ".join(requests_in(turn)), turn.text))
    return next(filter(terms, subjects), "")


def looks_back(request: str) -> bool:
    """Whether a request names something that was said before, as "forget my address" does.

    "Forget that" and "don't save the money stuff" may mean the rest of their own turn.
    """
    tokens = _tokens(request)
    is_of_past = any(_CLASS_OF.get(token) in ("FORGET", "ERASE", "TOLD") for token in tokens)
    return is_of_past and "this" not in tokens and bool(terms(_without_asking(request)))


def features_of(sentence: str) -> Features | None:
    """Return a sentence's features, or `None` if it has no verb of forgetting or keeping."""
    clauses: list[list[str]] = [[]]
    for token in _tokens(sentence):
        if token in _BREAKS:
            clauses.append([])
        elif _CLASS_OF.get(token) != "FILLER":
            clauses[-1].append(token)
    if not (marks := list(dict.fromkeys(_around_verbs(list(filter(None, clauses)))))):
        return None
    text = features.of_note(sentence)
    return text._replace(marks=text.marks + marks)


def requests_in(turn: Turn) -> list[str]:
    """Return the sentences of a person's turn that ask to forget something."""
    own = [] if turn.is_assistant else [turn.text[start:end] for start, end in own_spans(turn)]
    texts = {sentence: text for sentence in own if (text := features_of(sentence))}
    chances = zip(texts, estimates(Head.FORGET, list(texts.values())), strict=True)
    return [sentence for sentence, chance in chances if chance >= LEAST_FOR_REQUEST]


def _without_asking(text: str) -> str:
    def kept(word: re.Match[str]) -> str:
        return "" if "".join(_tokens(word[0])) in _ASKING else word[0]

    return " ".join(_WORD.sub(kept, text[: features.LONGEST_READ]).split())


def _around_verbs(clauses: list[list[str]]) -> Iterator[str]:
    """Yield features that pair each verb of forgetting or keeping with the words around it.

    Words are reduced to their classes, so "forget my address" gives "FORGET > my *", among others.
    """
    outlines = [list(map(_outline, clause)) for clause in clauses]
    for place, outline in enumerate(outlines):
        for at in (at for at, word in enumerate(outline) if word in _VERBS):
            before, after = ["^", *outline[:at]], [*outline[at + 1 :], "$"]
            verb = f"NOT {outline[at]}" if "NOT" in before else outline[at]
            yield from (verb, f"{verb} is {clauses[place][at]}")
            for count in RUNS:
                yield f"{' '.join(before[-count:])} < {verb}"
                yield f"{verb} > {' '.join(after[:count])}"
            yield from (f"{word} … {verb}" for word in before)
            yield from (f"{verb} … {word}" for word in after)
            yield from (f"{verb} … {first} {second}" for first, second in pairwise(after))
            for other in outlines[:place] + outlines[place + 1 :]:
                yield from (f"{verb} & {word}" for word in other if word.isupper())
            for following in outlines[place + 1 : place + 2]:
                yield from (f"{verb} goes on", f"{verb} then {following[0]}")


def _tokens(text: str) -> list[str]:
    return _TOKEN.findall(re.sub("['’]", "", text[: features.LONGEST_READ].lower()))


def _outline(token: str) -> str:
    return _CLASS_OF.get(token) or (token if token in _AS_WRITTEN else "*")
