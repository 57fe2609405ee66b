"""Extractive summaries and keywords.

Both keep every number, identifier and negation with the words that it belongs to, whatever that
costs, and spend what is left of their share on the most telling of the rest.
"""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

import regex

from memsvc.decay.summarizer import word_classes
from memsvc.decay.summarizer.dependencies import tied_words
from memsvc.decay.summarizer.segment import FACTS, Word, clauses, looks_like_code, sentences
from memsvc.decay.summarizer.word_classes import Role
from memsvc.text.common_words import EVERYDAY
from memsvc.text.token_estimate import estimate

# The targets are 40% and 15% of the full text. The margins are for notes that are dense in facts.
SUMMARY_SHARE = 0.38
KEYWORDS_SHARE = 0.35  # of the summary, which is all that is left to make them from
SHORT_TOKENS = 32  # a sentence or two is its own summary
MIN_SUMMARY_TOKENS = 18
MIN_KEYWORDS_TOKENS = 9
OPENING_CLAUSES = 3
PASSAGE_TOKENS = 4  # added to a passage's cost, so that scraps do not outrank statements
MAX_TIED_WORDS = 40  # a word that drags more along is passed over, which keeps the work linear

NAME_WEIGHT = 1.3
EVERYDAY_WEIGHT = 0.5
ASIDE_WEIGHT = 0.5  # of questions and exclamations, which seldom state a fact
REPEAT_WEIGHT = 0.3
LEAD_WEIGHT = 1.6  # a note's first sentence mostly says what it is about
VERB_WEIGHT = 0.7  # by its ending; things are searched for more than actions
WHOLE_SENTENCE_WEIGHT = 1.25  # it reads better than a clause

_VERB_ENDING = regex.compile(r"(?:ed|ly|ing)$")
_CLOSING = regex.compile(r"[\"'”’)\]*）」』]*[.!?。！？؟।]?[\"'”’)*]*")
_OPENING = "\"'‘“([*¿¡（「『《"


def summarize(text: str) -> str:
    """The most telling sentences and clauses, in their order; `text` if nothing can go."""
    tokens = estimate(text)
    if tokens <= SHORT_TOKENS:
        return text
    extract = _Extract(text, max(tokens * SUMMARY_SHARE, MIN_SUMMARY_TOKENS))
    for fact in extract.facts:
        extract.keep([fact, *fact.subject])
    passages = [passage for sentence in extract.sentences for passage in _passages(sentence)]
    ranked = sorted(passages, key=lambda pair: -extract.yield_of(pair[0]) * pair[1])
    for passage, _ in ranked:
        if sum(word.role is not Role.FILLER for word in passage) > 1:
            extract.offer(passage)
    with_facts = {fact.clause for fact in extract.facts}
    extract.offer_words(word for word in extract.by_worth() if word.clause in with_facts)
    if extract.spent < extract.budget / 2:  # its clauses are too long to take whole
        extract.offer_words(extract.by_worth())
    return extract.result()


def keywords(summary: str) -> str:
    """The most telling words of a summary, in their order; `summary` if nothing can go."""
    tokens = estimate(summary)
    if tokens <= MIN_KEYWORDS_TOKENS:
        return summary
    extract = _Extract(summary, max(tokens * KEYWORDS_SHARE, MIN_KEYWORDS_TOKENS))
    for fact in extract.facts:
        extract.keep([fact, *fact.subject] if fact.role is Role.NUMBER else [fact])
    extract.keep(extract.by_worth()[:1])  # facts alone may not say what the note is about
    for fact in extract.facts:
        extract.offer(fact.subject)
    extract.offer_words(extract.by_worth())
    return extract.result().removesuffix(".").removesuffix("。")


def terse(text: str) -> str:
    """Keywords for a text that was too short to summarize, in which any real word may matter."""
    extract = _Extract(text, math.inf)
    for word in extract.words:
        is_label = word.text.isupper() and word is not extract.words[0]  # as in "plan A"
        if is_label or word.text.casefold() not in word_classes.DISPENSABLE:
            extract.keep([word])
    return extract.result()


def _passages(sentence: list[Word]) -> Iterator[tuple[list[Word], float]]:
    """The parts that can stand alone, with a weight: its openings, and clauses with a fact."""
    yield sentence, WHOLE_SENTENCE_WEIGHT
    opening: list[Word] = []
    for at, clause in enumerate(clauses(sentence)):
        if at < OPENING_CLAUSES:
            opening = opening + clause
            yield opening, 1
        if any(word.role in FACTS for word in clause):
            yield clause, 1


class _Extract:
    """A growing choice among the words of a text."""

    def __init__(self, text: str, budget: float) -> None:
        self.text, self.budget, self.spent = text, budget, 0.0
        self.words = tied_words(text)
        self.sentences = sentences(self.words)
        self.kept: set[Word] = set()
        self._clauses: set[int] = set()
        self._costs = _share_out(estimate(text), self.words)
        self._repeats = Counter(map(_stem, self.words))
        self._worth = _weigh(self.words, self._repeats)
        for sentence in self.sentences:
            if text.startswith(("?", "!"), sentence[-1].end):
                self._worth |= {word: self._worth[word] * ASIDE_WEIGHT for word in sentence}
        self.facts = _distinct_facts(self.words)

    def keep(self, words: Iterable[Word]) -> None:
        self._add(self._missing(words))

    def offer(self, words: Sequence[Word]) -> bool:
        """Keep these words if they fit, with all that they need."""
        most = len(words) + MAX_TIED_WORDS
        missing = self._missing(words, most)
        fits = len(missing) <= most and self.spent + self._cost(missing) <= self.budget
        if fits:
            self._add(missing)
        return fits

    def by_worth(self) -> list[Word]:
        telling = (word for word in self.words if self._worth[word])
        return sorted(telling, key=lambda word: -self._worth[word])

    def offer_words(self, words: Iterable[Word]) -> None:
        said = {word_classes.bare(word.text) for word in self.kept}
        for word in words:
            if word_classes.bare(word.text) not in said and self.offer([word]):
                said.add(word_classes.bare(word.text))

    def yield_of(self, passage: Sequence[Word]) -> float:
        """What a passage is worth for each token that it would add."""
        added = sum(self._costs[word] for word in passage if word not in self.kept)
        worth = sum(self._worth[word] / self._repeats[_stem(word)] for word in passage)
        return worth / (added + PASSAGE_TOKENS)

    def result(self) -> str:
        if not self.kept:
            return self.text
        parts: list[str] = []
        for sentence in self.sentences:
            if kept := [word for word in sentence if word in self.kept]:
                is_listed = sentence[0].is_listed
                if parts:
                    breaks = kept[0].is_code or is_listed or parts[-1].endswith("\n")
                    parts[-1] = parts[-1].rstrip("\n")
                    parts.append("\n" if breaks else "" if parts[-1].endswith("。") else " ")
                rendered = self._render(sentence, kept)
                parts.append(f"- {rendered}\n" if is_listed else rendered)
        short = "".join(parts).strip()
        return short if estimate(short) < estimate(self.text) else self.text

    def _render(self, sentence: list[Word], kept: list[Word]) -> str:
        first, last = sentence[0], sentence[-1]
        if first.is_code:  # without its fence, it must still show as code to the next step
            return f"{first.text}\n" if looks_like_code(first.text) else f"`{first.text}`\n"
        closing = _CLOSING.match(self.text, last.end)
        end = closing[0] if closing else ""
        mark = next((sign for sign in end if sign in "!?。！？"), ":" if first.leads_list else ".")
        if len(kept) == len(sentence):
            start = first.start
            while start and self.text[start - 1] in _OPENING:
                start -= 1
            return self.text[start : last.end] + (end if mark in end else end + mark)
        parts = [kept[0].text]
        for before, word in pairwise(kept):
            if before.clause != word.clause and word.text not in word_classes.JOINTS:
                pause = "; " if ";" in self.text[before.end : word.start] else ", "
                parts.append("，" if word_classes.is_dense(word.text) else pause)
            elif before.end != word.start:
                parts.append(" ")
            parts.append(word.text)
        return "".join(parts) + mark

    def _missing(self, words: Iterable[Word], most: float = math.inf) -> set[Word]:
        """Those not yet kept, with all that they need; cut short once there are too many."""
        missing: set[Word] = set()
        waiting = list(words)
        while waiting and len(missing) <= most:
            word = waiting.pop()
            if word not in self.kept and word not in missing:
                missing.add(word)
                waiting += word.needs
        return missing

    def _cost(self, words: set[Word]) -> float:
        """Their tokens, and one for the mark after each clause that they open."""
        opened = {word.clause for word in words} - self._clauses
        return sum(self._costs[word] for word in words) + len(opened)

    def _add(self, words: set[Word]) -> None:
        self.spent += self._cost(words)
        self.kept |= words
        self._clauses.update(word.clause for word in words)


def _share_out(tokens: int, words: list[Word]) -> dict[Word, float]:
    """Each word's part of a text's tokens. Counted alone, words come to more than their text."""
    alone = {word: estimate(f" {word.text}") for word in words}
    scale = min(tokens / max(sum(alone.values()) + len(clauses(words)), 1), 1)
    return {word: count * scale for word, count in alone.items()}


def _distinct_facts(words: list[Word]) -> list[Word]:
    """An identifier counts once, and a number or negation once with the same neighbours."""
    first: dict[tuple[str, ...], Word] = {}
    for word in words:
        if word.role in FACTS:
            around = [] if word.role is Role.IDENTIFIER else [*word.needs, *word.subject]
            first.setdefault((word.text, *(other.text for other in around)), word)
    return list(first.values())


def _stem(word: Word) -> str:
    return word_classes.bare(word.text)[:6]


def _weigh(words: list[Word], repeats: Counter[str]) -> dict[Word, float]:
    """How much each word tells. Long and rare ones tell most; a repeated one is the topic."""
    worth = dict.fromkeys(words, 0.0)
    for at, word in enumerate(words):
        if word.role in (Role.FILLER, Role.BOUND, Role.HEDGE):
            continue
        length = len(word.text) * (2 if word_classes.is_dense(word.text) else 1)
        value = math.sqrt(min(length, 9)) * (
            1 + REPEAT_WEIGHT * math.log(min(repeats[_stem(word)], 4))
        )
        opens = at == 0 or words[at - 1].sentence != word.sentence
        if word.text[0].isupper() and (not opens or at == 0):
            value *= NAME_WEIGHT
        elif _VERB_ENDING.search(word.text):
            value *= VERB_WEIGHT
        if (bare := word_classes.bare(word.text)) in EVERYDAY or bare.removesuffix("s") in EVERYDAY:
            value *= EVERYDAY_WEIGHT
        worth[word] = value * (LEAD_WEIGHT if word.sentence == 0 else 1)
    return worth
