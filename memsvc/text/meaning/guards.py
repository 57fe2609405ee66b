"""Vetoes: the kinds of difference that make two texts two facts, whatever a model thinks."""

from os.path import commonprefix

from memsvc.text.meaning.lexicon import CONTRASTS, american, is_listed, stems
from memsvc.text.meaning.order import keeps_roles
from memsvc.text.meaning.pairing import Pairing
from memsvc.text.meaning.reading import Tense, Word
from memsvc.text.meaning.tokens import PAUSE
from memsvc.text.meaning.vocabulary import HOMOGRAPHS, Kind

ROLES = "which word has which role"
CASE = "letter case"
OPPOSITES = "words that exclude each other"
COUNT = "singular and plural"
COMPARISON = "a comparison"

_PLACES = frozenset({"in", "on", "at"})
_NAMING = stems("named called")
_CHANGED_BY_TO = stems("stop quit remember forget try regret")
_REVERSING = "un in im il ir dis non de anti mis a".split()  # noqa: SIM905
_OPPOSED_STARTS = [
    set(group.split())
    for group in (
        "in im ex out de en",
        "up down",
        "over under",
        "on off",
        "pre post",
        "hyper hypo",
        "a de",
        "inter intra",
        "min max",
    )
]
_SHARED_LETTERS = 4  # words that share this much are forms of one root, and differ on purpose


def veto_matched(pairing: Pairing) -> str | None:
    """The difference, if any, in how two texts use the words that they share."""
    if not keeps_roles(pairing):
        return ROLES
    for i, j in pairing.partners.items():
        x, y = pairing.a[i], pairing.b[j]
        if x.token.text != y.token.text and (difference := _spelling(pairing, i, j)):
            return difference
        if x.tense is not y.tense and Tense.ANY not in (x.tense, y.tense):
            return Kind.TIME.value
        if x.link != y.link and not _links_agree(pairing, i, j):
            return Kind.RELATION.value
        if (x.lead != y.lead or x.passive != y.passive) and not _grammar_agrees(pairing, i, j):
            return ROLES
    return ROLES if _breaks_moved(pairing) else None


def veto_unmatched(pairing: Pairing, only_a: list[Word], only_b: list[Word]) -> str | None:
    """The difference, if any, in words that only one of the texts has."""
    kinds = {Kind.NAME if is_name(word) else word.kind for word in only_a + only_b}
    for kind in Kind:
        if kind in kinds and kind not in (Kind.WORD, Kind.PRONOUN):
            return kind.value
    if any(word.token.exact for word in only_a + only_b):
        return Kind.LITERAL.value
    for x in only_a:
        for y in only_b:
            if difference := _substitution(x, y):
                return difference
    for text, places in ((pairing.a, pairing.only_a), (pairing.b, pairing.only_b)):
        for at in places:
            if at and text[at - 1].kind is Kind.NUMBER and not text[at].lead:
                return Kind.UNIT.value
            if any(word.key == "than" for word in text[at + 1 : at + 3]):
                return COMPARISON
            if only_a and only_b and _is_identifier(text[max(at - 1, 0) : at + 2], text[at]):
                return Kind.LITERAL.value
    return Kind.TIME.value if _tenses_differ(pairing) else None


def is_name(word: Word) -> bool:
    """A capital at the start of a sentence may be a name's, unless the word is known."""
    if word.kind is Kind.WORD and word.token.text[0].isupper():
        return not is_listed(word.key) and word.key != "user"
    return word.kind is Kind.NAME


def are_opposites(x: Word, y: Word) -> bool:
    if CONTRASTS.get(x.key, frozenset()) & CONTRASTS.get(y.key, frozenset()):
        return True
    short, long = sorted((x.token.lower, y.token.lower), key=len)
    root = commonprefix([short[::-1], long[::-1]])[::-1]
    if len(root) < _SHARED_LETTERS:
        return False
    if root == short and long.removesuffix(root) in _REVERSING:
        return True
    return any(
        short.startswith(p) and long.startswith(q) and short[len(p) :] == long[len(q) :]
        for starts in _OPPOSED_STARTS
        for p in starts
        for q in starts - {p}
    )


def _substitution(x: Word, y: Word) -> str | None:
    if x.kind is Kind.PRONOUN and y.kind is Kind.PRONOUN:
        return Kind.PERSON.value
    if are_opposites(x, y):
        return OPPOSITES
    if x.token.hyphenated and y.token.hyphenated:
        return Kind.LITERAL.value
    if x.kind is Kind.WORD and y.kind is Kind.WORD:
        same_start = len(commonprefix([x.key, y.key])) >= _SHARED_LETTERS
        same_end = len(commonprefix([x.key[::-1], y.key[::-1]])) >= _SHARED_LETTERS
        if same_start or same_end or x.key in y.key or y.key in x.key:
            return "words that look alike"
    return None


def _is_identifier(around: "list[Word] | tuple[Word, ...] | object", word: Word) -> bool:
    assert isinstance(around, (list, tuple))
    return any(w is not word and (w.names_things or w.key in _NAMING) for w in around)


def _tenses_differ(pairing: Pairing) -> bool:
    a, b = ({word.tense for word in text} - {Tense.PRESENT} for text in (pairing.a, pairing.b))
    return a != b and Tense.ANY not in a | b


def _spelling(pairing: Pairing, i: int, j: int) -> str | None:
    """Matched words that are written differently: by case, by ending, or as synonyms."""
    x, y = pairing.a[i], pairing.b[j]
    if x.token.exact or y.token.exact:
        return None if x.kind is Kind.UNIT else Kind.LITERAL.value
    if x.token.lower == y.token.lower:
        return CASE if _case_matters(pairing, x, y) else None
    if x.kind not in (Kind.WORD, Kind.NAME) or y.kind not in (Kind.WORD, Kind.NAME):
        return None
    if x.key != y.key:
        beside = pairing.a[max(i - 1, 0) : i + 2]
        is_label = not x.is_verb and not x.names_things and _is_identifier(beside, x)
        if is_label or (x.token.hyphenated and y.token.hyphenated):
            return Kind.LITERAL.value
    elif is_name(x) and is_name(y):
        return Kind.NAME.value
    if {x.token.form, y.token.form} == {"", "s"} and _is_counted(pairing, i, j):
        return COUNT
    if x.key == y.key and not x.token.form and not y.token.form:
        return None if american(x.token.lower) == american(y.token.lower) else Kind.WORD.value
    return None


def _case_matters(pairing: Pairing, x: Word, y: Word) -> bool:
    if x.kind is not Kind.NAME and y.kind is not Kind.NAME:
        return False
    if any(
        all(w.token.text.isupper() or not w.token.text.isalpha() for w in text)
        for text in (pairing.a, pairing.b)
    ):
        return False
    if x.token.text[1:] == y.token.text[1:] and (x.opens_sentence or y.opens_sentence):
        return False
    is_shouted = x.token.text.isupper() or y.token.text.isupper()
    return (
        (is_shouted and is_listed(x.key) and len(x.key) > 3)
        or (
            x.token.lower in HOMOGRAPHS
            and any(w.token.text[0].isupper() for w in (x, y))
            and _both_use_capitals(pairing)
        )
        or any(word.names_things or word.key in _NAMING for word in pairing.a)
    )


def _both_use_capitals(pairing: Pairing) -> bool:
    return True


def _is_counted(pairing: Pairing, i: int, j: int) -> bool:
    """Whether an -s is a plural that says how many, as in "a cat" or "her sons"."""
    for text, at in ((pairing.a, i), (pairing.b, j)):
        for place in (at, at - 1):
            if place > 0 and not text[place].opens_sentence:
                before = text[place - 1]
                is_owned = before.token.owns and place == at and not text[at].lead
                if is_owned or (
                    not {"a", "an"}.isdisjoint(text[place].lead)
                    and (place == at or not text[at].lead and not text[at].token.form)
                ):
                    return True
    return False


def _links_agree(pairing: Pairing, i: int, j: int) -> bool:
    """Whether different prepositions before a shared word leave its role the same."""
    x, y = pairing.a[i], pairing.b[j]
    links = {x.link, y.link}
    before_x, before_y = pairing.a[i - 1], pairing.b[j - 1]
    if i and j and (before_x.governs or before_y.governs) and pairing.follows_on(i):
        return before_x.key != before_y.key or bool(before_x.governs & before_y.governs)
    if links == {"", "of"}:
        return True
    if links <= _PLACES | {""} and x.kind is Kind.TIME:
        return True
    if links <= _PLACES and x.kind is Kind.NAME:
        return True
    if pairing.follows_on(i):
        if links == {"", "with"} and x.kind is before_x.kind is Kind.NAME:
            return "and" in x.lead + y.lead
        is_infinitive = links == {"", "to"} and "ing" in (x.token.form, y.token.form)
        return is_infinitive and before_x.key not in _CHANGED_BY_TO
    if "" not in links:
        return links <= _PLACES | {"of", "for"} and _is_reworded(pairing, i, j)
    return links.isdisjoint({"from", "by"})


def _is_reworded(pairing: Pairing, i: int, j: int) -> bool:
    return i - 1 in pairing.only_a and j - 1 in pairing.only_b


def _grammar_agrees(pairing: Pairing, i: int, j: int) -> bool:
    """Catch "was fired" for "fired", "is a doctor" for "'s doctor", "no, stop" for "no stop"."""
    x, y = pairing.a[i], pairing.b[j]
    if not pairing.follows_on(i) or x.governs or y.governs:
        return True
    before = pairing.a[i - 1]
    if before.kind is Kind.NEGATION and x.opens_clause != y.opens_clause:
        return False
    if x.passive != y.passive:
        return x.key != y.key and not (x.token.form and y.token.form)
    if x.follows_be == y.follows_be or x.key != y.key or x.link or x.token.form == "ing":
        return True
    if before.key != pairing.b[j - 1].key or x.kind is not Kind.WORD:
        return True
    return PAUSE in x.lead + y.lead or x.token.form != y.token.form


def _breaks_moved(pairing: Pairing) -> bool:
    """Whether a comma or a full stop moved, handing words from one clause to another."""
    pairs = [
        (pairing.a[i], pairing.b[j]) for i, j in pairing.partners.items() if pairing.follows_on(i)
    ]
    return {(x.opens_clause, y.opens_clause) for x, y in pairs} >= {(True, False), (False, True)}
