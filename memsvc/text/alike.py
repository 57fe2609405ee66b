"""Whether two texts are wordings of one fact, judged without a model."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum

from memsvc.text.meaning.guards import veto_matched, veto_unmatched
from memsvc.text.meaning.lexicon import stems
from memsvc.text.meaning.pairing import Pairing, pair
from memsvc.text.meaning.reading import Reading, Word, read
from memsvc.text.meaning.vocabulary import Kind

SPEAKER = "who is speaking"
VERBATIM = "text that has to match exactly (code, another language or a long text)"
DETAIL = "a detail that only one of them has"

_OURSELVES = stems("project codebase team")
_IDLE_PARTICIPLES = stems("set named called")


class Likeness(Enum):
    IDENTICAL = "the same words"
    EQUIVALENT = "known synonyms or a harmless change of order"
    REWORDED = "other words, which only a model can weigh"
    DIFFERENT = "a guard found a difference"


@dataclass(frozen=True, slots=True)
class Comparison:
    likeness: Likeness
    difference: str = ""  # its kind, in words that quote neither text


def says_the_same(a: str, b: str) -> bool:
    """True for changes of punctuation, grammar, order and listed synonyms; false in doubt."""
    first, second = read(a), read(b)
    if first.fixed != second.fixed:
        return False
    comparison = at_a_glance(first, second) or compare(pair(first, second))
    return comparison.likeness in (Likeness.IDENTICAL, Likeness.EQUIVALENT)


def at_a_glance(a: Reading, b: Reading) -> Comparison | None:
    """Settle the pairs whose words need not, or must not, be matched."""
    if a.text == b.text:
        return Comparison(Likeness.IDENTICAL)
    if a.speaker and b.speaker and a.speaker != b.speaker and (a.is_speech or b.is_speech):
        return Comparison(Likeness.DIFFERENT, SPEAKER)
    if not (a.verbatim or b.verbatim):
        return None
    if _unstopped(a.text) == _unstopped(b.text):
        return Comparison(Likeness.IDENTICAL)
    return Comparison(Likeness.DIFFERENT, VERBATIM)


def _unstopped(text: str) -> str:
    return text[:-1] if text.endswith((".", "。")) and text[-2:-1].isalnum() else text


def compare(pairing: Pairing) -> Comparison:
    only_a, only_b = telling_words(pairing), telling_words(pairing.mirrored())
    if difference := veto_unmatched(pairing, only_a, only_b) or veto_matched(pairing):
        return Comparison(Likeness.DIFFERENT, difference)
    if only_a and only_b:
        return Comparison(Likeness.REWORDED)
    if only_a or only_b:
        return Comparison(Likeness.DIFFERENT, DETAIL)
    if not pairing.revoiced and _spelt_out(pairing.a) == _spelt_out(pairing.b):
        return Comparison(Likeness.IDENTICAL)
    return Comparison(Likeness.EQUIVALENT)


def _spelt_out(words: Sequence[Word]) -> list[tuple[str, str, str]]:
    return [(word.key, word.token.form, word.link) for word in words]


def telling_words(pairing: Pairing) -> list[Word]:
    """The words that only the first text has, but for those that add nothing."""
    return [pairing.a[i] for i in pairing.only_a if not is_idle(pairing, i)]


def is_idle(pairing: Pairing, i: int) -> bool:
    word, rivals = pairing.a[i], [pairing.b[j] for j in pairing.only_b]
    if word.kind is Kind.PRONOUN:
        if word.key == "we" and all(w.key in _OURSELVES or w.kind is Kind.WORD for w in rivals):
            return True
        return not rivals and word.token.lower in ("it", "its", "their")
    if word.key in _OURSELVES:
        return any(rival.key == "we" for rival in rivals)
    if word.key == "have":
        owner = pairing.partners.get(i - 1)
        return owner is not None and pairing.b[owner].token.owns
    return word.key in _IDLE_PARTICIPLES and word.passive and not rivals
