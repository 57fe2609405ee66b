"""Whether two texts that differ cannot both be true.

An entailment model calls any two sentences about different things a contradiction, "invoice 1042
was paid" and "invoice 1043 was paid" among them. So rules decide whether the texts have one subject
and differ in one place, and the model only weighs ordinary words that the rules do not know.
"""

from collections.abc import Sequence
from enum import Enum

from memsvc.text.alike import telling_words
from memsvc.text.meaning.guards import are_opposites, is_name
from memsvc.text.meaning.lexicon import is_listed, stems
from memsvc.text.meaning.order import keeps_roles
from memsvc.text.meaning.pairing import Pairing
from memsvc.text.meaning.reading import Tense, Word
from memsvc.text.meaning.vocabulary import AUXILIARIES, Kind

# A changed value is a word or a short phrase; more than that is another statement.
LONGEST_VALUE = 3

# Verbs that hold of many things at once: liking tea does not deny liking coffee.
_MANY = stems("""like love enjoy hate dislike know speak play own have need want support include
    contain visit eat drink read watch collect study learn teach allergic interested afraid attend
    meet call email buy sell import depend accept allow offer handle cover take keep avoid follow
    maintain review manage write send add check run fix test plan grow wear listen cook make""")
# Verbs whose object is one thing at a time, even in the past.
_ONE = stems("""born cost die found join marry graduate weigh measure score win winner total
    start begin end expire introduce cause""")
_ONE_WITH_LINK = stems("run listen")
# Nouns that the number after them sets, where it would otherwise tell one thing from another.
_SETTINGS = stems("""port version number size level floor room gate seat platform pier age page
    python node java postgres""")
_DENIALS = frozenset({"not", "no longer", "without", "non", "nobody", "nothing", "none"})
_IDLE = frozenset({"any", "still", "yet", "always", "all", "someone", "something", "some"})
_VALUES = (Kind.NUMBER, Kind.UNIT, Kind.LITERAL, Kind.NAME, Kind.TIME)


class Clash(Enum):
    NONE = "both can be true"
    CERTAIN = "one denies the other"
    POSSIBLE = "one has another word in the same place"


def clash(pairing: Pairing) -> Clash:
    only_a = [w for w in telling_words(pairing) if w.key not in _IDLE]
    only_b = [w for w in telling_words(pairing.mirrored()) if w.key not in _IDLE]
    if max(len(only_a), len(only_b)) > LONGEST_VALUE or not pairing.partners:
        return Clash.NONE
    if any(word.key == "?" or word.key in ("may", "could", "if") for word in pairing.a):
        return Clash.NONE
    if not only_a and not only_b:
        return _reversal(pairing)
    if not keeps_roles(pairing):
        return Clash.NONE
    denials = [word for word in only_a + only_b if word.key in _DENIALS]
    if denials or not (only_a and only_b):
        is_denial = len(denials) == 1 and len(only_a + only_b) == 1
        return Clash.CERTAIN if is_denial and _same_time(pairing) else Clash.NONE
    return _substitution(pairing, only_a, only_b)


def _same_time(pairing: Pairing) -> bool:
    tenses = [{word.tense for word in text} - {Tense.ANY} for text in (pairing.a, pairing.b)]
    return (Tense.FUTURE in tenses[0]) == (Tense.FUTURE in tenses[1])


def _reversal(pairing: Pairing) -> Clash:
    """The same words with the sides of a comparison or an order of events exchanged."""
    is_one_way = any(word.key in ("than", "before", "after", "over") for word in pairing.a)
    return Clash.CERTAIN if is_one_way and not keeps_roles(pairing) else Clash.NONE


def _substitution(pairing: Pairing, only_a: list[Word], only_b: list[Word]) -> Clash:
    text = pairing.a
    at = next(i for i in pairing.only_a if text[i] is only_a[0])
    place = next(j for j in pairing.only_b if pairing.b[j] is only_b[0])
    if not (_is_one_phrase(text, at, only_a) and _is_one_phrase(pairing.b, place, only_b)):
        return Clash.NONE
    if at == 0 or text[at].opens_sentence or _is_subject(text, at, len(only_a)):
        return Clash.NONE
    x, y = only_a[0], only_b[0]
    before = [word for word in text[:at] if word.sentence == x.sentence]
    if any(word.kind is Kind.NEGATION for word in before) or not _same_time(pairing):
        return Clash.NONE

    if any(are_opposites(p, q) for p in only_a for q in only_b):
        is_predicate = x.is_verb and not any(_holds_of_many(word, text) for word in before[1:])
        if is_predicate and (x.tense is Tense.PRESENT or x.follows_be or at + 1 == len(text)):
            return Clash.CERTAIN
        if x.is_verb and x.tense is Tense.PAST:
            return Clash.POSSIBLE
    is_event = any(word.tense is Tense.PAST and not _is_copula(word) for word in before)
    if is_event and not any(word.key in _ONE for word in before):
        return Clash.NONE

    if all(word.kind in (Kind.NUMBER, Kind.UNIT) for word in only_a + only_b):
        return Clash.CERTAIN if _is_amount(text, at) else Clash.NONE
    if any(_holds_of_many(word, text) for word in before[1:] or before):
        return Clash.NONE
    if (
        x.link == "for"
        or x.link != y.link
        or not {"a", "an"}.isdisjoint(x.lead)
        and not x.follows_be
    ):
        return Clash.NONE
    if all(word.kind in _VALUES or is_name(word) for word in only_a + only_b):
        is_same_kind = (x.kind is Kind.TIME) == (y.kind is Kind.TIME)
        return Clash.CERTAIN if is_same_kind else Clash.NONE
    if x.kind is not y.kind:
        return Clash.NONE
    if are_opposites(x, y) or {x.key, y.key} in _OPPOSED_RELATIONS:
        return Clash.CERTAIN
    is_new_verb = len(before) == 1 and not x.lead
    return Clash.NONE if is_new_verb else Clash.POSSIBLE


_OPPOSED_RELATIONS = [
    set(pair.split())
    for pair in ("before after", "above below", "over under", "inside outside", "more fewer")
]


def _is_one_phrase(text: Sequence[Word], at: int, changed: list[Word]) -> bool:
    return all(x is y for x, y in zip(text[at:], changed, strict=False))


def _is_copula(word: Word) -> bool:
    return word.follows_be and not word.passive


def _holds_of_many(word: Word, text: Sequence[Word]) -> bool:
    return (
        word.key in _MANY and not word.passive and not (word.key in _ONE_WITH_LINK and word.governs)
    )


def _is_subject(text: Sequence[Word], at: int, length: int) -> bool:
    """Whether the changed words come before the verb, where they say what the text is about."""
    sentence = text[at].sentence
    before = [word for word in text[: at + 1] if word.sentence == sentence]
    after = [word for word in text[at + length :] if word.sentence == sentence]
    if any(not AUXILIARIES.isdisjoint(word.lead) for word in before):
        return False
    for word in after:
        if not AUXILIARIES.isdisjoint(word.lead) or word.key == "have":
            return True
        if word.opens_clause:
            return not any(w.is_verb for w in before[1:-1]) and "," in word.lead
    if not after:
        return False
    has_verb = any(word.is_verb or word.key == "have" for word in before[1:-1])
    is_order = before[0].lead == (".",) and is_listed(before[0].key) and not before[0].token.form
    is_verb_itself = text[at].kind is Kind.WORD and text[at].is_verb and not after[0].is_verb
    has_pronoun = before[0].kind in (Kind.PRONOUN, Kind.PERSON) and not before[0].token.lower in (
        "our",
        "my",
        "their",
        "his",
        "her",
        "its",
        "your",
    )
    return not (
        has_verb
        or is_verb_itself
        or has_pronoun
        or (is_order and not any(w.is_verb for w in after[:2]))
    )


def _is_amount(text: Sequence[Word], at: int) -> bool:
    """Whether a number measures something, as against naming it, like the 7 of "ticket 7"."""
    word, before = text[at], text[at - 1]
    if (
        word.lead
        or word.kind is Kind.UNIT
        or before.key in _SETTINGS
        or before.kind is not Kind.WORD
    ):
        return True
    return at + 1 < len(text) and not text[at + 1].lead
