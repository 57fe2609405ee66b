"""Whether two texts are wordings of one fact, judged without a model."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum

from memsvc.dedup.english.lexicon import stems
from memsvc.dedup.english.parser import Parse, parse
from memsvc.dedup.english.tokenizer import STOP
from memsvc.dedup.english.vocabulary import Kind
from memsvc.dedup.english.word import Word, is_instruction
from memsvc.dedup.prefilter import distance
from memsvc.dedup.rules.alignment import Alignment, pair
from memsvc.dedup.rules.guards import ROLES, veto_by_place, veto_matched, veto_tense, veto_unmatched

SPEAKER = "who is speaking"
VERBATIM = "text that has to match exactly (code, another language or a long text)"
DETAIL = "a detail that only one of them has"

_OURSELVES = stems("project codebase team")
_REQUIRING = stems("must should need require")
_IDLE_PARTICIPLES = stems("set named called")
# Verbs that can come and go with "is": "runs on", "falls on", "works as", "goes swimming".
_LIGHT_VERBS = stems("run go fall live sit work stay happen keep store") | {
    "can be find",
    "take place",
}
# "The fee is 5 euros" says what it costs.
_MEASURING = stems("cost weigh measure")
_STARTING = stems("start begin")
# Nouns that only say what sort of thing a name is: "the staging environment".
_HEADS = stems("environment feature pipeline language framework library tool system period")
_MOST_SYNONYMS = 4
_MOST_REWORDED = 2  # words in one place


class Likeness(Enum):
    IDENTICAL = "the same words"
    EQUIVALENT = "known synonyms or a harmless change of order"
    PADDED = "a word more, of those that say little"
    REWORDED = "other words, which only a model can weigh"
    DIFFERENT = "a guard found a difference"


@dataclass(frozen=True, slots=True)
class Comparison:
    likeness: Likeness
    difference: str = ""  # its kind, in words that quote neither text


def says_the_same(a: str, b: str) -> bool:
    """True for changes of punctuation, grammar, order and listed synonyms; false in doubt."""
    apart = distance(a, b)
    if apart.figures or apart.words > _MOST_SYNONYMS:
        return False
    first, second = parse(a), parse(b)
    if first.fixed != second.fixed:
        return False
    comparison = at_a_glance(first, second) or compare(pair(first, second))
    return comparison.likeness in (Likeness.IDENTICAL, Likeness.EQUIVALENT)


def at_a_glance(a: Parse, b: Parse) -> Comparison | None:
    """Settle the pairs whose words need not, or must not, be matched."""
    if a.text == b.text:
        return Comparison(Likeness.IDENTICAL)
    if a.speaker and b.speaker and a.speaker != b.speaker and (a.is_speech or b.is_speech):
        return Comparison(Likeness.DIFFERENT, SPEAKER)
    if not (a.verbatim or b.verbatim):
        if a.fixed <= b.fixed or b.fixed <= a.fixed:
            return None
        word = next(word for word in a.words if word.key in a.fixed - b.fixed)
        return Comparison(Likeness.DIFFERENT, word.kind.value)
    if _unstopped(a.text) == _unstopped(b.text):
        return Comparison(Likeness.IDENTICAL)
    return Comparison(Likeness.DIFFERENT, VERBATIM)


def _unstopped(text: str) -> str:
    return text[:-1] if text.endswith((".", "。")) and text[-2:-1].isalnum() else text


def compare(alignment: Alignment) -> Comparison:
    mirrored = alignment.mirrored()
    places_a, places_b = telling_places(alignment), telling_places(mirrored)
    only_a, only_b = [alignment.a[i] for i in places_a], [alignment.b[j] for j in places_b]
    if difference := (
        veto_unmatched(only_a, only_b)
        or veto_by_place(alignment.a, places_a)
        or veto_by_place(alignment.b, places_b)
        or veto_tense(alignment)
        or veto_matched(alignment)
    ):
        return Comparison(Likeness.DIFFERENT, difference)
    if only_a or only_b:
        return _reworded(alignment, _gaps(alignment, places_a), _gaps(mirrored, places_b))
    if not alignment.rephrased and _spelt_out(alignment.a) == _spelt_out(alignment.b):
        return Comparison(Likeness.IDENTICAL)
    return Comparison(Likeness.EQUIVALENT)


def _gaps(alignment: Alignment, places: list[int]) -> dict[int, list[int]]:
    """Unmatched places, by how many matched words come before them."""
    gaps: dict[int, list[int]] = {}
    for at in places:
        gaps.setdefault(sum(i < at for i in alignment.partners), []).append(at)
    return gaps


def _reworded(alignment: Alignment, a: dict[int, list[int]], b: dict[int, list[int]]) -> Comparison:
    """A model may weigh a word or two that stand in for each other, but not an added detail."""
    for gap in a.keys() | b.keys():
        if gap not in a or gap not in b:
            text, places = (alignment.a, a[gap]) if gap in a else (alignment.b, b[gap])
            if not all(_is_light(text, at) for at in places):
                return Comparison(Likeness.DIFFERENT, DETAIL)
        elif max(len(a[gap]), len(b[gap])) > _MOST_REWORDED:
            return Comparison(Likeness.DIFFERENT, Kind.WORD.value)
        elif not alignment.is_in_order or _is_recast(
            alignment.a[a[gap][0]], alignment.b[b[gap][0]]
        ):
            return Comparison(Likeness.DIFFERENT, ROLES)
    return Comparison(Likeness.REWORDED if a.keys() & b.keys() else Likeness.PADDED)


def _is_recast(x: Word, y: Word) -> bool:
    """ "Is afraid of dogs" and "scares dogs" give the subject opposite parts."""
    is_plain = any(word.key in _LIGHT_VERBS or word.governs for word in (x, y))
    return x.follows_be != y.follows_be and not is_plain


def _is_light(text: Sequence[Word], at: int) -> bool:
    word, before = text[at], text[at - 1]
    if word.key in _HEADS:
        return not word.lead
    if at == 0 or at + 1 == len(text):
        return False
    if word.key in _MEASURING:
        return text[at + 1].kind is Kind.NUMBER and not text[at + 1].lead
    if word.key in _STARTING:
        return text[at + 1].link == "at" and _is_clock_time(text[at + 1 : at + 3])
    if word.key not in _LIGHT_VERBS:
        return False
    link = text[at + 1].link
    if before.is_someone:
        # Of a person, "lives in" and "works in" say more than "is in".
        return link == "as" or (word.key == "go" and text[at + 1].token.form == "ing")
    return link in ("in", "on", "at") or text[at + 1].token.form == "ed"


def _is_clock_time(words: Sequence[Word]) -> bool:
    return words[0].kind is Kind.NUMBER and (":" in words[0].key or words[-1].key in ("am", "pm"))


def _spelt_out(words: Sequence[Word]) -> list[tuple[str, str, str]]:
    return [(word.key, word.token.form, word.link) for word in words]


def telling_places(alignment: Alignment) -> list[int]:
    """Where the first text has words of its own, but for those that add nothing."""
    return [i for i in alignment.only_a if not is_idle(alignment, i)]


def is_idle(alignment: Alignment, i: int) -> bool:
    word, others = alignment.a[i], [alignment.b[j] for j in alignment.only_b]
    if word.key == "we":
        return all(other.kind is Kind.WORD for other in others)
    if word.kind is Kind.PRONOUN:
        return not others and word.token.lower in ("its", "their")
    if word.key in _OURSELVES:
        is_owner = i == 0 and word.token.owns and not others and word.key != "team"
        return is_owner or any(other.key == "we" for other in others)
    if word.key in ("must", "should"):
        return not others and _gives_an_order(alignment.b)
    if word.key == "all":
        return i == 0 and not others and _is_general(alignment.b)
    if word.key == "any":
        return any(earlier.kind is Kind.NEGATION for earlier in alignment.a[:i])
    if word.key == "have":
        return _only_carries(alignment, i)
    return (
        word.key in _IDLE_PARTICIPLES and (word.passive or word.token.form == "ed") and not others
    )


def _is_general(words: Sequence[Word]) -> bool:
    """ "Visitors must sign in" speaks of all visitors, but "visitors come by bus" may not."""
    verb = next((at for at, word in enumerate(words) if word.key in _REQUIRING), 0)
    is_bare_plural = verb > 0 and words[verb - 1].token.form == "s" and words[0].lead == (STOP,)
    return is_bare_plural and not any(word.kind is Kind.NEGATION for word in words)


def _gives_an_order(words: Sequence[Word]) -> bool:
    return words[0].token.lower in ("not", "never", "always") or is_instruction(words)


def _only_carries(alignment: Alignment, have: int) -> bool:
    """ "Ana has a bike" beside "Ana's bike", or "has a fear of" beside "is afraid of"."""
    owner = alignment.partners.get(have - 1)
    if owner is None or owner + 1 == len(alignment.b):
        return False
    then = alignment.b[owner + 1]
    if alignment.b[owner].token.owns:
        return True
    nouns = [alignment.a[i] for i, j in alignment.partners.items() if j == owner + 1]
    return (
        any(noun.token.lower != then.token.lower for noun in nouns)
        and not then.is_indefinite
        and not then.passive
    )
