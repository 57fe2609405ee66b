"""Cuts a memory that is too long to its best passage: a run of whole sentences, word for word.

A passage from inside a list is preceded by the list's lead-in, such as "Never do this:". Without
it, the passage could say the opposite of the text.
"""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence

import regex

from memsvc.patterns.sentences import LIST_ITEM, RETORT, Span, sentence_spans
from memsvc.text.analyzer import bare, terms

LONGEST_SENTENCE = 240  # bytes; a longer sentence is cut into pieces of about `PIECE` characters
PIECE = 60
LONGEST_UNIT = 480  # bytes; sentences that depend on each other are kept together up to this size
LONGEST_LIST = 4000  # how many characters before a list item are searched for its lead-in
GAP = "…"
DECISIVE = 0.6  # a sentence with this share of the query's terms needs no model to choose it
TERM_WEIGHT = 0.3  # a sentence scores its cosine plus this times its share of the query's terms
MOST_JUDGED = 32  # the most sentences that are embedded to choose one
MOST_SOUGHT = 8  # only this many of the query's terms are looked for, the rarest first
CHARACTERS_A_TOKEN = 10  # a generous upper bound on the characters per token of a passage

_NUMBERING = regex.compile(r"\d{1,2}\.")  # the "3." of a numbered list
_ITEM = regex.compile(rf"[ \t]*{LIST_ITEM}")
# Matches between two sentences that must stay together: before a word such as "But", after a colon
# that no list follows, and at a line break inside a sentence.
_JOINT = regex.compile(rf"\s*(?i:{RETORT})|(?<=:)(?!\s*{LIST_ITEM})|(?<=[\p{{L}},]) *\r?\n\p{{Ll}}")
# Matches one piece of a long sentence. A piece ends at a space if it can. In a script without
# spaces it ends at a comma, or else anywhere but inside a number or a Latin word.
_WORDS = regex.compile(
    rf"\S.{{0,{PIECE}}}(?<=\S)(?!\S)"
    rf"|\S{{{PIECE // 6},{PIECE}}}?(?:[，、]|[,;](?!\d{{3}}\b))"
    rf"|\S{{1,{PIECE // 3}}}(?:\.?[A-Za-z0-9]){{0,{PIECE // 3}}}"
)


def sentences(text: str, longest: int = LONGEST_SENTENCE) -> list[Span]:
    """Return the spans of the sentences. One of over `longest` bytes is cut into pieces."""
    spans: list[Span] = []
    for start, end in sentence_spans(text):
        if spans and _NUMBERING.fullmatch(text, *spans[-1]) and text[start - 1] == " ":
            start = spans.pop()[0]
        if len(text[start:end].encode()) <= longest:
            spans.append((start, end))
        else:
            spans += [piece.span() for piece in _WORDS.finditer(text, start, end)]
    return spans


def units(text: str) -> list[Span]:
    """Return the spans that a passage is built from: sentences, with dependent ones joined.

    "Use the cache. But not in CI." is one unit, since its first sentence alone would mislead.
    """
    spans: list[Span] = []
    for start, end in sentences(text, LONGEST_UNIT):
        is_joined = spans and _JOINT.match(text, spans[-1][1])
        if is_joined and len(text[spans[-1][0] : end].encode()) <= LONGEST_UNIT:
            start = spans.pop()[0]
        spans.append((start, end))
    return spans


def best_passage(
    text: str,
    windows: Sequence[Span],
    nearest: int,
    idf: Mapping[str, float],
    cosines: Callable[[list[str]], Sequence[float]],
    count: Callable[[str], int],
    aim: int,
) -> str:
    """Return the passage of about `aim` tokens that best matches the query.

    A long text is embedded in stretches, called windows. The passage grows around the best sentence
    of only two of them: `windows[nearest]`, whose vector is nearest to the query, and the window
    with most of the query's terms. `cosines` compares sentences with the query, and `count` counts
    tokens.
    """
    window = windows[min(nearest, len(windows) - 1)]
    spans = _units_in(text, *window)
    by_terms = _window_by_terms(text, windows, idf) or window
    spans = sorted({*spans, *_units_in(text, *by_terms)})
    if not spans:
        return text
    inside = [each for each in spans if each[1] > window[0] and each[0] < window[1]]
    start, end = spans[0][0], spans[-1][1]
    if spans != inside or count(text[start:end]) > aim:  # otherwise the whole window fits
        start, end = spans[best_sentence(text, spans, idf, window, cosines)]
    reach = max(aim, 0) * CHARACTERS_A_TOKEN
    before, after = _units_in(text, start - reach, start), _units_in(text, end, end + reach)
    around = [each for each in before if each[1] <= start]
    at = len(around)
    around += [(start, end), *(each for each in after if each[0] >= end)]
    return passage(text, around, at, count, aim)


def _units_in(text: str, low: int, high: int) -> list[Span]:
    """Return the units that overlap `text[low:high]`, without splitting the whole text."""
    first = max(low - 2 * LONGEST_UNIT, 0)
    spans = units(text[first : high + 2 * LONGEST_UNIT])
    return [(first + a, first + b) for a, b in spans if first + b > low and first + a < high]


def _window_by_terms(text: str, windows: Sequence[Span], idf: Mapping[str, float]) -> Span | None:
    """Return the window with most of the query's terms, or `None` if there is nothing to choose."""
    if len(windows) < 2:
        return None
    shares = _stem_shares(text, windows, idf)
    return windows[shares.index(max(shares))] if any(shares) else None


def _stem_shares(text: str, spans: Sequence[Span], idf: Mapping[str, float]) -> list[float]:
    """Return each span's share of the query's terms, weighted by idf.

    A term that several spans have counts less. Stems are sought as substrings, which is quicker
    than running the analyzer.
    """
    folded = [bare(text[start:end]) for start, end in spans]
    shares, total = [0.0] * len(spans), sum(idf.values())
    for term in sorted(idf, key=idf.__getitem__, reverse=True)[:MOST_SOUGHT]:
        stem = term.removesuffix("i") if len(term) > 3 else term  # "ferri" is the stem of "ferry"
        holders = [at for at, each in enumerate(folded) if stem in each]
        for at in holders:
            shares[at] += idf[term] / len(holders) ** 0.5 / total
    return shares


def snippet(
    text: str,
    idf: Mapping[str, float],
    matches: Callable[[list[Span]], Sequence[float]],
    characters: int,
) -> str:
    """Return the best passage of about `characters` characters, without running a model.

    `matches` scores each of the given spans against the query.
    """
    spans = units(text)
    if len(spans) < 2:
        return text
    pairs = zip(matches(spans), _stem_shares(text, spans, idf), strict=True)
    scores = [match + TERM_WEIGHT * share for match, share in pairs]
    return passage(text, spans, scores.index(max(scores)), len, characters)


def best_sentence(
    text: str,
    spans: Sequence[Span],
    idf: Mapping[str, float],
    window: Span,
    cosines: Callable[[list[str]], Sequence[float]],
) -> int:
    """Return the index of the span that best matches the query.

    A span with a `DECISIVE` share of the query's terms wins outright. Otherwise the spans in
    `window`, and the span with most terms, are embedded and scored by cosine and terms together.
    """
    held = [idf.keys() & terms(text[start:end]) for start, end in spans]
    holders = Counter(term for found in held for term in found)
    total = sum(idf.values()) or 1.0
    # A term that is all over the text says little about where to look.
    shares = [sum(idf[term] / holders[term] ** 0.5 for term in found) / total for found in held]
    literal = max(range(len(spans)), key=shares.__getitem__)
    if shares[literal] >= DECISIVE or len(spans) == 1:
        return literal
    low, high = window
    inside = [at for at, (start, end) in enumerate(spans) if end > low and start < high]
    if shares[literal] or not inside:
        inside.append(literal)
    wordings = {text[slice(*spans[at])]: at for at in inside}
    judged = list(wordings)[-MOST_JUDGED:]
    scores = {wordings[each]: cosine for each, cosine in zip(judged, cosines(judged), strict=True)}
    return max(scores, key=lambda at: scores[at] + TERM_WEIGHT * shares[at])


def passage(
    text: str, spans: Sequence[Span], at: int, count: Callable[[str], int], aim: int
) -> str:
    """Return the text of `spans[at]`, extended on both sides while its `count` fits in `aim`."""

    def quoted(low: int, high: int) -> str:
        start, end = spans[low][0], spans[high][1]
        return _lead_in(text, start) + text[start:end]

    low = high = at
    grew = True
    while grew:
        grew = False
        if high + 1 < len(spans) and count(quoted(low, high + 1)) <= aim:
            high, grew = high + 1, True
        if low and count(quoted(low - 1, high)) <= aim:
            low, grew = low - 1, True
    return quoted(low, high)


def _lead_in(text: str, start: int) -> str:
    """Return the lines that introduce the list item at `start`, such as "Never do this: …".

    The result is empty if `start` is not in a list item.
    """
    line_start = text.rfind("\n", 0, start) + 1
    if not (item := _ITEM.match(text, line_start)):
        return ""
    depth, leads = _depth(item[0]), []
    for line in reversed(text[max(line_start - LONGEST_LIST, 0) : line_start].splitlines()):
        if line.strip() and _depth(line) < depth:
            depth = _depth(line)
            leads.append(f"{line[sentences(line)[-1][0] :]} {GAP}\n")
    return "".join(reversed(leads))


def _depth(line: str) -> int:
    """Return a line's nesting depth: its indentation, plus one if it is a list item."""
    indentation = len(line) - len(line.lstrip())
    return indentation + 1 if _ITEM.match(line) else indentation
