"""The classifier's features: a text's words, the words around it, and marks such as "is first"."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from memsvc.capture.turns import SUMMARY, Turn, question_answered
from memsvc.patterns.sentences import sentences
from memsvc.text.analyzer import STOP_WORDS, terms
from memsvc.text.cues import is_question

LONGEST_READ = 300  # only this many characters of a text give word features, to bound the cost
STEM = 5  # a word's first this many letters are a feature too
OPENING = 4  # the words that count as the opening of a turn
# The mark of a sentence said to another person, not to an assistant.
TO_PERSON = "is said to a person"

# Prompts often specify a task over several paragraphs, in sentences that read like lasting rules.
# This is added to the log-odds of such sentences. It is chosen, not fitted.
PRIOR_AMONG_PARAGRAPHS = -1.5

_TOKEN = re.compile(r"\w+|[?!:;,`\"@/(=%]")
_APOSTROPHE = re.compile(r"['’]")
_NUMBER = re.compile(r"\d+")
_CLAUSE_BREAK = re.compile(r"[,;:—–] ?| - ")
_OPENS_AS_QUESTION = re.compile(
    r"(?:\w+, )?(?:wh(?:at|y|ere|ich|o)|how|can|could|would|should|is|are|does|did|do you)\b", re.I
)

# Words of one class also share a feature, so that rare words benefit from what common ones teach.
_CLASSES = {
    "now": "today tonight tomorrow yesterday morning afternoon currently moment yet still again "
    "just already earlier",
    "pointing": "this that these those it them",
    "general": "always never ever every everything anything everywhere anywhere nothing any all "
    "each whenever only",
    "standing": "forward onwards henceforth future convention policy rule standard decided agreed "
    "settled remember",
    "we": "we our ours us weve",
    "i": "i im ive my me id ill",
    "past": "was had did were went got didnt wasnt been",
    "unsure": "maybe might probably could would think seems wonder if perhaps presumably",
    "negative": "no not dont cant cannot mustnt wont doesnt shouldnt isnt avoid stop",
    "otherwise": "instead rather otherwise or unless",
    "asking": "what why how where which when who",
    "the": "the",
}
_CLASS_OF = {word: name for name, words in _CLASSES.items() for word in words.split()}
_FUNCTION_WORDS = STOP_WORDS.union(_CLASS_OF, "^$?!:;,`")


class Features(NamedTuple):
    """The features of one text, which are the input of every regression."""

    text: str  # what is embedded
    words: list[str]  # features of its words, scaled together to unit length
    context: list[str]  # words of the turn before, scaled together to half of that length
    marks: list[str]  # yes-or-no features such as "is a question", each with a fixed value
    prior: float = 0  # added to the log-odds of a yes


def of_note(text: str) -> Features:
    """Return the features of a text without any context, such as a note given to Store."""
    tokens = _tokens(text)
    return Features(text, _words(tokens), [], _marks(text, tokens))


def of_sentences(own: Sequence[str], turn: Turn, before: Turn | None) -> list[Features]:
    """Return the features of each sentence in `own`, the speaker's own sentences in `turn`.

    `before` is the previous turn, which supplies the context.
    """
    if turn.is_assistant:
        problem = _tagged("asked", _tokens(before.text if before else ""))
        return [of_note(sentence)._replace(context=problem) for sentence in own]
    prior = PRIOR_AMONG_PARAGRAPHS if "\n\n" in turn.text else 0
    setting = [TO_PERSON] if _answers_person(turn, before) else []
    texts = []
    for sentence in own:
        text = of_note(told_in(sentence) or sentence)
        texts.append(text._replace(marks=text.marks + setting, prior=prior))
    if texts:
        question = _tagged("asked", _tokens(question_answered(turn, before)))
        texts[0] = texts[0]._replace(context=question, marks=[*texts[0].marks, "is first"])
    return texts


def of_reply(turn: Turn, before: Turn) -> Features:
    """Return the features of a person's whole turn, for telling whether it is a correction.

    They include how it opens, and how many terms it shares with the turn before.
    """
    text = turn.text[:LONGEST_READ]
    whole = of_note(text)
    shared = set(terms(text)).intersection(terms(before.text[:LONGEST_READ]))
    marks = [f"shares {count} terms" for count in (1, 2, 3) if len(shared) >= count]
    marks += _tagged("opens", _tokens(text)[:OPENING])
    if is_question(before.text):
        marks.append("follows a question")
    after = _tagged("after", _tokens(before.text)[:OPENING])
    return whole._replace(context=after, marks=whole.marks + marks)


def of_prompt(prompt: str) -> Features:
    """Return the features of a prompt, including how its first and last sentences open."""
    said = sentences(prompt[:LONGEST_READ])[:1] + sentences(prompt[-LONGEST_READ:])[-1:]
    whole = of_note(prompt if len(prompt) <= LONGEST_READ else " ".join(said))
    opening = _tagged("opens", [token for each in said for token in _tokens(each)[:2]])
    return whole._replace(marks=whole.marks + opening)


def told_in(sentence: str) -> str:
    """Return the part of a sentence that states something, or "" if it only asks.

    For "I'm vegan, what can I cook?" that is "I'm vegan".
    """
    if not is_question(sentence):
        return sentence
    if _OPENS_AS_QUESTION.match(sentence):
        return ""
    breaks = list(_CLAUSE_BREAK.finditer(sentence))
    asks = [each for each in breaks if _OPENS_AS_QUESTION.match(sentence, each.end())]
    if asks:
        return sentence[: asks[0].start()]
    return sentence[: breaks[-1].start()] if breaks else ""


def _answers_person(turn: Turn, before: Turn | None) -> bool:
    """Whether the turn replies to another person, and not to an assistant.

    Between people, most advice and opinions are not rules to remember.
    """
    if before is None or before.is_assistant or before.speaker == SUMMARY:
        return False
    return turn.is_named or turn.speaker != before.speaker


def _tokens(text: str) -> list[str]:
    plain = _APOSTROPHE.sub("", text[:LONGEST_READ].lower())
    return _TOKEN.findall(_NUMBER.sub("0", plain))


def _words(tokens: list[str]) -> list[str]:
    """Return the distinct word features: words, stems, word pairs, and n-grams of the outline.

    The outline keeps only function words and endings: "we keep logs in the cloud" becomes "we * *s
    in the *". It lets the classifier carry over from one subject to another.
    """
    padded = ["^", *tokens, "$"]
    outline = [token if token in _FUNCTION_WORDS else _ending(token) for token in padded]
    stems = [f"{token[:STEM]}-" for token in tokens if len(token) >= STEM]
    pairs = [f"{first} {second}" for first, second in pairwise(padded)]
    twos = [f"~{first} {second}" for first, second in pairwise(outline)]
    threes = [f"{two} {third}" for two, third in zip(twos, outline[2:], strict=False)]
    return list(dict.fromkeys([*tokens, *stems, *pairs, *twos, *threes]))


def _ending(word: str) -> str:
    if word.endswith("s"):
        return "*s"
    if word.endswith(("ed", "ly", "ng")):
        return f"*{word[-2:]}"
    return "*"


def _tagged(tag: str, tokens: list[str]) -> list[str]:
    return [f"<{tag}>{token}" for token in dict.fromkeys(tokens)]


def _marks(text: str, tokens: list[str]) -> list[str]:
    classes = Counter(_CLASS_OF[token] for token in tokens if token in _CLASS_OF)
    marks = [f"over {words} words" for words in (2, 4, 7, 12, 24) if len(tokens) > words]
    marks += [f"has a word: {name}" for name in classes]
    marks += [f"has more words: {name}" for name, count in classes.items() if count > 1]
    if is_question(text):
        marks.append("is a question")
    return marks
