"""The built-in summarizer: it picks whole sentences for a summary, and words for keywords."""

import math
from collections import Counter

import regex

from memsvc.patterns.sentences import LIST_ITEM, RETORT, Span, sentence_spans
from memsvc.text.analyzer import terms
from memsvc.text.common_words import EVERYDAY
from memsvc.text.token_estimate import estimate

SHORT_TOKENS = 100  # a note up to this length is its own summary, as cutting it would save little
SUMMARY_SHARE = 0.5  # of the original's tokens
KEYWORDS_SHARE = 0.5  # of the original's tokens; with fewer, questions about details miss the note
FEWEST_KEYWORD_TOKENS = 16

# The worth of a word: negated, a number or identifier, a name, a rare word, an everyday word.
DENIED, EXACT, NAME, RARE, COMMON = 4.0, 3.0, 2.5, 1.5, 0.5

_WORD = regex.compile(r"`[^`\n]{1,80}`|[^\s,;!?()\[\]{}\"“”，。、；：！？（）「」]{1,80}")
_EXACT = regex.compile(r"\d|^[`-]|\w[_./=@:]\w|\p{Ll}\p{Lu}")
# An ending that needs the next sentence: a colon, a comma, an initial, or a title such as "Dr.".
_UNFINISHED = regex.compile(r"(?:[:,;：；]|\b\p{Lu}\p{Ll}{0,2}\.)$")
# A start that needs the sentence before: lower case, a list item, "But", or an indented line.
_CONTINUES = regex.compile(rf"\s*(?:\p{{Ll}}|{LIST_ITEM}|{RETORT})|\s*\n[ \t]+")
_NEGATION = regex.compile(r"(?i)not?|never|without|cannot|neither|nor|\w+n['’]t")


def summarize(text: str) -> str:
    """Return the first sentence and the most informative others, verbatim and in order."""
    tokens = estimate(text)
    if tokens <= SHORT_TOKENS:
        return text
    worded = [span for span in _passages(text) if any(map(str.isalnum, text[slice(*span)]))]
    first, *others = passages = worded or [(0, len(text))]
    costs = {span: estimate(text[slice(*span)]) for span in passages}
    worth = {span: sum(_worth_of_words(text[slice(*span)]).values()) for span in others}
    kept, room = [first], tokens * SUMMARY_SHARE - costs[first]
    for span in sorted(others, key=lambda span: -worth[span] / costs[span]):
        if costs[span] <= room:
            kept.append(span)
            room -= costs[span]
    summary = "".join(
        ("\n" if text[start - 1] == "\n" else " ") + text[start:end] for start, end in sorted(kept)
    )
    return _if_shorter(summary.strip(), text)


def keywords(text: str) -> str:
    """Return the most informative words, in order: "Alice, not allergic, peanuts"."""
    worth = _worth_of_words(text)
    kept, room = set(), max(estimate(text) * KEYWORDS_SHARE, FEWEST_KEYWORD_TOKENS)
    for word in sorted(worth, key=lambda word: -worth[word]):
        if (cost := estimate(f" {word},")) <= room:
            kept.add(word)
            room -= cost
    return _if_shorter(", ".join(word for word in worth if word in kept), text)


def _if_shorter(short: str, text: str) -> str:
    return short if short and estimate(short) < estimate(text) else text


def _passages(text: str) -> list[Span]:
    """Return the spans of the sentences, joining those that cannot stand alone.

    A list stays with its lead-in, and a block of code stays whole.
    """
    passages: list[Span] = []
    is_fenced = False
    for start, end in sentence_spans(text):
        sentence, last = text[start:end], passages[-1][1] if passages else 0
        fences = sentence.count("```")
        is_unfinished = _UNFINISHED.search(text, max(last - 5, 0), last)
        if passages and (is_fenced or fences or is_unfinished or _CONTINUES.match(text, last)):
            start = passages.pop()[0]
        passages.append((start, end))
        if fences % 2 == 1:
            is_fenced = not is_fenced
    return passages


def _worth_of_words(text: str) -> dict[str, float]:
    """Map each distinct word of the text, other than stop words, to how informative it is.

    A word that recurs is worth more. A negation is joined to the next word, as in "not allergic",
    or the keywords would say the opposite of the text.
    """
    forms: dict[tuple[str, ...], tuple[str, float]] = {}
    counts: Counter[tuple[str, ...]] = Counter()
    negation = ""
    for found in _WORD.finditer(text):
        word = found[0].rstrip(".:'’*").lstrip("'‘*")
        if not negation and _NEGATION.fullmatch(word):
            negation = word
        elif key := tuple(terms(word)):
            key, form = (
                ((negation, *key), (f"{negation} {word}", DENIED))
                if negation
                else (key, (word, _worth(word)))
            )
            forms.setdefault(key, form)
            counts[key] += 1
            negation = ""
        if found[0].endswith(".") or text.startswith((",", "!", "?"), found.end()):
            negation = ""
    return {word: worth * (1 + math.log(counts[key]) / 3) for key, (word, worth) in forms.items()}


def _worth(word: str) -> float:
    if _EXACT.search(word):
        return EXACT
    bare = regex.split("['’]", word.lower())[0]
    if not EVERYDAY.isdisjoint((bare, *(bare.removesuffix(end) for end in ("s", "ed", "ing")))):
        return COMMON + len(word) / 100
    return NAME if word[0].isupper() else RARE + len(word) / 100
