"""Tells a harmless change of word order from a change in who does what.

English lets a few things move: the items of a list, whole sentences, a phrase of time or place, the
two sides of "is", and an owner. Two texts agree if such swaps of adjacent spans turn one into the
other. Any other reordering counts as a change of roles.

Each rule for a swap takes four spans: `x` and `y` in the order of one text, then the same words as
`y2` and `x2` in the order of the other.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from memsvc.dedup.english.lexicon import stems
from memsvc.dedup.english.tokenizer import PAUSE
from memsvc.dedup.english.vocabulary import Kind, words
from memsvc.dedup.english.word import Tense, Word, is_instruction
from memsvc.dedup.rules.alignment import Alignment
from memsvc.text.calendar_words import MONTHS

_RANKING = stems("""then respectively order ordered priority rank ranking sequence step steps
    top pipeline route precedence fallback 1th next after before finally""")
_OPENS_ADJUNCT = (Kind.TIME, Kind.CONDITION, Kind.RELATION)
_DEMONSTRATIVES = words("this that these those")
_OWNER_LINKS = ("of", "for", "in", "on", "at", "to")


@dataclass(frozen=True, slots=True)
class _Span:
    """A run of consecutive words in one text."""

    text: Sequence[Word]
    start: int
    end: int  # inclusive

    @property
    def words(self) -> Sequence[Word]:
        return self.text[self.start : self.end + 1]

    @property
    def first(self) -> Word:
        return self.text[self.start]

    @property
    def following(self) -> Word | None:
        return self.text[self.end + 1] if self.end + 1 < len(self.text) else None

    @property
    def ends_clause(self) -> bool:
        return self.following is None or self.following.opens_clause

    @property
    def starts_clause(self) -> bool:
        before = self.text[self.start - 1]
        return self.first.opens_clause or (before.token.lower == "our" and before.opens_clause)

    def joined(self, other: "_Span") -> "_Span":
        return _Span(self.text, min(self.start, other.start), max(self.end, other.end))


@dataclass(frozen=True, slots=True)
class _Block:
    """A run of words that both texts have, with its span in each."""

    a: _Span
    b: _Span
    low: int  # its first and last position among the matched words of `b`
    high: int
    turned: bool = False  # an owner has moved within it; a second such move could swap two roles
    moved: bool = False  # a phrase has moved in its last sentence; two phrases could trade places


def keeps_roles(alignment: Alignment) -> bool:
    """Whether the shared words are in the same order, or in one that changes no word's role."""
    if alignment.is_in_order:
        return True
    partners = alignment.partners
    ranks = {j: rank for rank, j in enumerate(sorted(partners.values()))}
    stack: list[_Block] = []
    for i, j in partners.items():
        block = _Block(_Span(alignment.a, i, i), _Span(alignment.b, j, j), ranks[j], ranks[j])
        while stack and (joined := _join(stack[-1], block)):
            block = joined
            stack.pop()
        stack.append(block)
    return len(stack) == 1


def _join(x: _Block, y: _Block) -> _Block | None:
    """Merge two blocks that are adjacent in `a`, or return `None` if they cannot be merged.

    They must be adjacent in `b` too, either in the same order or swapped harmlessly.
    """
    turned = x.turned or y.turned
    moved = y.moved or (x.moved and not y.a.first.opens_sentence)
    if y.high + 1 == x.low:
        # Try each rule with either text as the first.
        views = ((x.a, y.a, y.b, x.b), (y.b, x.b, x.a, y.a))
        if any(rule(*view) for rule in _EXCHANGES for view in views):
            pass
        elif not moved and any(_adjunct(*view) for view in views):
            moved = True
        elif not turned and any(_owner(*view) for view in views):
            turned = True
        else:
            return None
    elif x.high + 1 != y.low or (x.moved and y.moved and not y.a.first.opens_sentence):
        return None
    low, high = min(x.low, y.low), max(x.high, y.high)
    return _Block(x.a.joined(y.a), x.b.joined(y.b), low, high, turned, moved)


def _sentences(x: _Span, y: _Span, y2: _Span, x2: _Span) -> bool:
    """Whether the swapped spans are whole sentences whose order does not matter."""
    spans = (x, y, y2, x2)
    return (
        all(span.first.opens_clause and span.ends_clause for span in spans)
        and x.first.opens_sentence
        and y2.first.opens_sentence
        and all(_is_statement(span) for span in spans)
        and not any(span.first.is_command or span.first.kind in _OPENS_ADJUNCT for span in spans)
        and not any(_depends_on_place(word) for word in (*x.words, *y.words))
    )


def _is_statement(span: _Span) -> bool:
    """Whether a span has a finite verb. If not, it may be one of several ordered commands."""
    return span.first.key == "we" or any(
        word.follows_auxiliary
        or word.kind is Kind.MODALITY
        or (word.token.form == "s" and not word.lead)
        for word in span.words[1:]
    )


def _depends_on_place(word: Word) -> bool:
    """Whether a word ties its sentence to its position: "it", "then", or a past event."""
    refers_back = word.key in ("it", "they", "he", "she") or _DEMONSTRATIVES & set(word.lead)
    return bool(refers_back) or word.key in _RANKING or word.tense is Tense.PAST


def _list_items(x: _Span, y: _Span, y2: _Span, x2: _Span) -> bool:
    """Whether the swapped spans are items of a list that is no ranking or series of steps."""
    sentence = [word for word in x.text if word.sentence == x.first.sentence]
    if any(word.key in _RANKING for word in sentence) or x.first.kind is Kind.NUMBER:
        return False
    is_steps = x.first.is_command or y2.first.is_command or x.first.tense is Tense.PAST
    if is_instruction(sentence) and any(word.lead for word in (*x.words[1:], *y.words[1:])):
        is_steps = True
    return not is_steps and _is_list(x, y) and _is_list(y2, x2)


def _is_list(left: _Span, right: _Span) -> bool:
    """Whether two spans are whole items joined by "and", so that a swap moves no modifier."""
    if right.first.opens_sentence or right.first.link not in ("", left.first.link):
        return False
    if "and" not in right.first.lead:
        return False
    before, after = left.text[left.start - 1], right.following
    goes_on = after and (PAUSE in after.lead or (not after.lead and after.is_name))
    if after and goes_on and not after.opens_sentence and "and" not in after.lead:
        return False
    if any(word.link for word in (*left.words[1:], *right.words[1:])):
        return left.first.opens_clause and right.ends_clause
    are_names = left.first.kind is Kind.NAME and before.kind is Kind.WORD
    are_verbs = before.is_someone and left.first.is_verb and right.first.is_verb
    starts_afresh = are_names or are_verbs
    return bool(left.first.lead) or before.is_verb or before.kind is Kind.NEGATION or starts_afresh


def _is_adjunct(span: _Span) -> bool:
    """Whether a span starts a phrase of time, place, manner or condition."""
    first = span.first
    if first.link:
        return first.link != "of"
    counts_time = first.key == "all" and any(w.kind is Kind.TIME for w in span.words[1:3])
    leaves_out = first.key in ("without", "instead of")
    return first.kind in _OPENS_ADJUNCT or leaves_out or counts_time


def _adjunct(x: _Span, y: _Span, y2: _Span, x2: _Span) -> bool:
    """Whether the swap only moves `x`, a phrase of time, place or manner, to a later position."""
    is_schedule = x.first.key == "all" and {x.first.link, x2.first.link} <= {"", "on"}
    if not (_is_adjunct(x) and _is_adjunct(x2) and (x.first.link == x2.first.link or is_schedule)):
        return False
    if x.first.key in ("or", "than", "but", "so", "then"):
        return False
    if any(word.opens_sentence for word in (*y.words, *x2.words, *x.words[1:])):
        return False
    is_time = any(word.kind is Kind.TIME for word in x.words)
    crosses_clauses = any(word.opens_clause for word in (*y2.words[1:], *x.words[1:]))
    if "and" in x.first.lead + x2.first.lead and x.first.lead != x2.first.lead:
        return False
    if x.first.opens_clause:
        is_front_to_end = x.first.opens_sentence and x2.ends_clause
        return not crosses_clauses or (is_front_to_end and not is_time)
    are_unlike = _is_adjunct(y) and _is_adjunct(y2) and x.first.link != y.first.link
    return not crosses_clauses and not y.first.opens_clause and (is_time or are_unlike)


def _idiom(x: _Span, y: _Span, y2: _Span, x2: _Span) -> bool:
    """Whether the swap is a fixed one: "9 May" and "May 9", or "does not have" and "has no"."""
    if x.start != x.end or y.start != y.end:
        return False
    is_date = x.first.kind is Kind.NUMBER and y.first.key in MONTHS
    return is_date or (x.first.key == "not" and x2.first.token.lower == "no")


def _owner(x: _Span, y: _Span, y2: _Span, x2: _Span) -> bool:
    """Whether the swap only moves an owner, as in "the team's lead" and "the lead of the team"."""
    is_compound = x.end + 1 == y.start and not y.first.lead
    if x2.first.link == "to" and y.first.token.lower == y2.first.token.lower:
        # "A nut allergy" is "allergic to nuts", but "a Rome train" need not go to Rome.
        return False
    if not is_compound or x2.first.link not in _OWNER_LINKS or y2.end + 1 != x2.start:
        return False
    is_one_phrase = not any(w.link or w.opens_clause for w in (*x.words[1:], *y.words[1:]))
    return is_one_phrase and x.first.link == y2.first.link


def _two_sides_of_be(x: _Span, y: _Span, y2: _Span, x2: _Span) -> bool:
    """Whether the spans are two sides of an "is" that equates them, and so may be swapped.

    "Ana is the lead" can be reversed, but "dogs are pets" cannot.
    """
    is_labelled = y.first.lead == (PAUSE,) and "the" in x2.first.lead
    return (
        all(span.starts_clause and not span.first.link for span in (x, y2))
        and (x2.first.follows_be and x2.ends_clause)
        and ((y.first.follows_be or y.first.lead == (PAUSE,)) and y.ends_clause)
        and not y.first.link
        and x2.first.link in ("", "at", "on")
        and (
            x2.first.kind in (Kind.NAME, Kind.NUMBER, Kind.LITERAL)
            or "the" in y.first.lead
            or is_labelled
        )
        and not any(word.kind is Kind.RELATION for word in (*x.words, *y.words))
    )


_EXCHANGES = (_sentences, _list_items, _idiom, _two_sides_of_be)
