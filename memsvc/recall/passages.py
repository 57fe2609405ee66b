"""Cuts a memory that is too long to its best passage: a run of whole sentences, word for word."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence

import regex

from memsvc.text.analyzer import terms
from memsvc.text.sentences import Span, sentence_spans

LONGEST_SENTENCE = 240  # bytes; a longer one is cut between words, into pieces of `PIECE`
PIECE = 60
DECISIVE = 0.6  # a sentence with this share of the query's terms needs no model to choose it
TERM_WEIGHT = 0.3  # of that share, beside a cosine
MOST_JUDGED = 32  # sentences that the model reads

# Without spaces, a piece ends with its clause, or at least not within a number or a Latin word.
_WORDS = regex.compile(
    rf"\S.{{0,{PIECE}}}(?<=\S)(?!\S)"
    rf"|\S{{{PIECE // 6},{PIECE}}}?(?:[，、]|[,;](?!\d{{3}}\b))"
    rf"|\S{{1,{PIECE // 3}}}(?:\.?[A-Za-z0-9]){{0,{PIECE // 3}}}"
)


def sentences(text: str) -> list[Span]:
    """The units that a passage is made of: sentences, and the pieces of a very long one."""
    spans = []
    for start, end in sentence_spans(text):
        if len(text[start:end].encode()) <= LONGEST_SENTENCE:
            spans.append((start, end))
        else:
            spans += [piece.span() for piece in _WORDS.finditer(text, start, end)]
    return spans


def best_sentence(
    text: str,
    spans: Sequence[Span],
    idf: Mapping[str, float],
    window: Callable[[], Span],
    cosines: Callable[[list[str]], Sequence[float]],
) -> int:
    """By the query's terms if they decide; otherwise by the model, within the nearest window."""
    held = [idf.keys() & terms(text[start:end]) for start, end in spans]
    holders = Counter(term for found in held for term in found)
    total = sum(idf.values()) or 1.0
    # A term that is all over the text says little about where to look.
    shares = [sum(idf[term] / holders[term] ** 0.5 for term in found) / total for found in held]
    literal = max(range(len(spans)), key=shares.__getitem__)
    if shares[literal] >= DECISIVE or len(spans) == 1:
        return literal
    low, high = window()
    inside = [at for at, (start, end) in enumerate(spans) if end > low and start < high]
    inside += [literal] if shares[literal] or not inside else []
    wordings = {text[slice(*spans[at])]: at for at in inside}
    judged = list(wordings)[-MOST_JUDGED:]
    scores = {wordings[each]: cosine for each, cosine in zip(judged, cosines(judged), strict=True)}
    return max(scores, key=lambda at: scores[at] + TERM_WEIGHT * shares[at])


def passage(
    text: str, spans: Sequence[Span], at: int, count: Callable[[str], int], aim: int
) -> str:
    """The sentence `at`, with as many of those around it as fit `aim` tokens."""
    low = high = at
    grew = True
    while grew:
        grew = False
        if high + 1 < len(spans) and count(text[spans[low][0] : spans[high + 1][1]]) <= aim:
            high, grew = high + 1, True
        if low and count(text[spans[low - 1][0] : spans[high][1]]) <= aim:
            low, grew = low - 1, True
    return text[spans[low][0] : spans[high][1]]
