"""The built-in summarizer: whole sentences for a summary, and a list of words for keywords."""

import math
from collections import Counter

import regex

from memsvc.patterns.sentences import LIST_ITEM, RETORT, Span, sentence_spans
from memsvc.text.analyzer import terms
from memsvc.text.common_words import EVERYDAY
from memsvc.text.token_estimate import estimate

SHORT_TOKENS = 100  # up to here a note is its own summary: cutting it saves little and costs sense
SUMMARY_SHARE = 0.5  # of the tokens
KEYWORDS_SHARE = 0.5  # with less, too few questions about a passing detail find their note
FEWEST_KEYWORD_TOKENS = 16

# How much a word tells.
DENIED, EXACT, NAME, RARE, COMMON = 4.0, 3.0, 2.5, 1.5, 0.5

_WORD = regex.compile(r"`[^`\n]{1,80}`|[^\s,;!?()\[\]{}\"“”，。、；：！？（）「」]{1,80}")
_EXACT = regex.compile(r"\d|^[`-]|\w[_./=@:]\w|\p{Ll}\p{Lu}")
# What cannot end a passage: a lead-in, a clause, an initial or a title.
_UNFINISHED = regex.compile(r"(?:[:,;：；]|\b\p{Lu}\p{Ll}{0,2}\.)$")
# What cannot start one: the rest of a sentence, a list item, a retort, or an indented line.
_CONTINUES = regex.compile(rf"\s*(?:\p{{Ll}}|{LIST_ITEM}|{RETORT})|\s*\n[ \t]+")
_NEGATION = regex.compile(r"(?i)not?|never|without|cannot|neither|nor|\w+n['’]t")


def summarize(text: str) -> str:
    """The first sentence and the most telling others, word for word and in their order."""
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
    """The most telling words, between commas and in their order."""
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
    """Sentences, joined where one cannot stand alone: a list with its lead, a block of code."""
    passages: list[Span] = []
    is_fenced = False
    for start, end in sentence_spans(text):
        sentence, last = text[start:end], passages[-1][1] if passages else 0
        fences = sentence.count("```")
        is_unfinished = _UNFINISHED.search(text, max(last - 5, 0), last)
        if passages and (is_fenced or fences or is_unfinished or _CONTINUES.match(text, last)):
            start = passages.pop()[0]
        passages.append((start, end))
        is_fenced ^= fences % 2 == 1
    return passages


def _worth_of_words(text: str) -> dict[str, float]:
    """Each word in its first form, without stop words. One that recurs is the topic.

    A negation is one with the word after it, or the list would say the opposite.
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
