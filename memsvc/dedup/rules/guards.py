"""Checks of single words for `small_edits.veto_edit`. Each `veto_*` returns a veto or `None`."""

from collections.abc import Sequence

from memsvc.dedup.english.lexicon import american, is_listed, stems
from memsvc.dedup.english.tokenizer import PAUSE
from memsvc.dedup.english.vocabulary import (
    CASE_MATTERS,
    HOMOGRAPHS,
    LABELLED,
    PROGRAMS,
    Kind,
)
from memsvc.dedup.english.word import Tense, Word
from memsvc.dedup.rules.alignment import Alignment
from memsvc.dedup.rules.antonyms import are_opposites, look_alike
from memsvc.dedup.rules.veto import Veto
from memsvc.dedup.rules.word_order import keeps_roles

VETO_OF = {
    kind: Veto.IDENTIFIER if kind is Kind.LITERAL else Veto[kind.name]
    for kind in Kind
    if kind not in (Kind.WORD, Kind.PRONOUN)
}
_PLACES = frozenset({"in", "on", "at"})
_ABSTRACT = ("ence", "ance", "ion", "ment", "ing")
_DOERS = ("lead", "head", "host", "cause", "coach")
_CHANGED_BY_TO = stems("stop quit remember forget try regret")


def veto_unmatched(only_a: Sequence[Word], only_b: Sequence[Word]) -> Veto | None:
    """Check the words that only one of the texts has.

    Any number, name, negation or other special kind of word is vetoed. Ordinary words are vetoed if
    a pair of them are opposites or look alike.
    """
    unmatched = (*only_a, *only_b)
    kinds = [Kind.NAME if word.is_name else word.kind for word in unmatched]
    kinds += [Kind.LITERAL for word in unmatched if word.token.exact]
    for kind, veto in VETO_OF.items():
        if kind in kinds:
            return veto
    for x in only_a:
        for y in only_b:
            if x.kind is Kind.PRONOUN and y.kind is Kind.PRONOUN:
                return Veto.PERSON
            if are_opposites(x, y):
                return Veto.OPPOSITES
            if x.token.hyphenated and y.token.hyphenated:
                return Veto.IDENTIFIER
            if look_alike(x, y):
                return Veto.LOOK_ALIKES
    return None


def veto_by_place(text: Sequence[Word], places: Sequence[int]) -> Veto | None:
    """Veto an unmatched word whose position shows that it matters.

    After a number it is a unit, before "than" a comparison, and next to a word such as "folder" an
    identifier. `places` has the indexes of the unmatched words.
    """
    for at in places:
        if at and text[at - 1].kind is Kind.NUMBER and not text[at].lead:
            return Veto.UNIT
        if any(word.key == "than" for word in text[at + 1 : at + 3]):
            return Veto.COMPARISON
        if _is_label(text, at):
            return Veto.IDENTIFIER
    return None


def veto_tense(alignment: Alignment) -> Veto | None:
    """Veto a pair in which one text has a tense, other than the present, that the other lacks."""
    alike = {
        i: j for i, j in alignment.partners.items() if _same_ed_form(alignment.a[i], alignment.b[j])
    }
    a, b = (
        {Tense.PRESENT, *(word.tense for at, word in enumerate(text) if at not in settled)}
        for text, settled in ((alignment.a, alike.keys()), (alignment.b, alike.values()))
    )
    is_met = all(any(x.agrees(y) for y in other) for one, other in ((a, b), (b, a)) for x in one)
    return None if is_met else Veto.TIME


def _same_ed_form(x: Word, y: Word) -> bool:
    """Whether both words are the same "-ed" form, with no auxiliary.

    They then have the same tense, even if the parser took one for a verb and one for an adjective.
    """
    is_bare = all(
        word.tense in (Tense.PAST, Tense.PRESENT) and not (word.follows_auxiliary or word.passive)
        for word in (x, y)
    )
    return is_bare and x.token.form == "ed" and x.token.lower == y.token.lower


def veto_matched(alignment: Alignment) -> Veto | None:
    """Veto shared words that differ in role, spelling, tense or preposition between the texts."""
    if not keeps_roles(alignment):
        return Veto.ROLES
    for i, j in alignment.partners.items():
        x, y = alignment.a[i], alignment.b[j]
        if x.token.text != y.token.text and (difference := veto_spelling(alignment, i, j)):
            return difference
        if not x.tense.agrees(y.tense) and not _same_ed_form(x, y):
            return Veto.TIME
        if difference := veto_frame(alignment, i, j):
            return difference
    return Veto.ROLES if _breaks_moved(alignment) else None


def veto_frame(alignment: Alignment, i: int, j: int) -> Veto | None:
    """Veto a shared word, `a[i]` and `b[j]`, if the function words before it change its role."""
    x, y = alignment.a[i], alignment.b[j]
    if x.link != y.link and not _links_agree(alignment, i, j):
        return Veto.RELATION
    if (x.lead != y.lead or x.passive != y.passive) and not _grammar_agrees(alignment, i, j):
        return Veto.ROLES
    return None


def veto_spelling(alignment: Alignment, i: int, j: int) -> Veto | None:
    """Veto a shared word, `a[i]` and `b[j]`, if its letter case or ending changes its meaning."""
    x, y = alignment.a[i], alignment.b[j]
    if x.token.exact or y.token.exact:
        return None if x.kind is Kind.UNIT else Veto.IDENTIFIER
    if x.token.lower == y.token.lower:
        return Veto.CASE if _case_matters(alignment, i, j) else None
    if x.kind not in (Kind.WORD, Kind.NAME) or y.kind not in (Kind.WORD, Kind.NAME):
        return None
    if i and j and alignment.a[i - 1].token.owns != alignment.b[j - 1].token.owns:
        noun = x if alignment.a[i - 1].token.owns else y
        is_recast = x.token.form != y.token.form and not noun.token.lower.endswith(_ABSTRACT)
        if is_recast and alignment.follows_on(i):
            return Veto.ROLES  # "Ana's manager" and "Ana manages"
    if _is_object_of(alignment.a, i, y) or _is_object_of(alignment.b, j, x):
        return Veto.ROLES
    if _is_label(alignment.a, i) or _is_label(alignment.b, j):
        return Veto.IDENTIFIER
    if x.key != y.key:
        return Veto.IDENTIFIER if x.token.hyphenated and y.token.hyphenated else None
    is_plural = {x.token.form, y.token.form} == {"", "s"}
    if x.is_name and y.is_name and (is_plural or not x.opens_sentence):
        return Veto.NAME
    is_counted = _is_counted(alignment.a, i) or _is_counted(alignment.b, j)
    if is_plural and is_counted and abs(len(x.token.lower) - len(y.token.lower)) <= 2:
        return Veto.PLURAL if alignment.follows_on(i) and x.follows_be == y.follows_be else None
    if not x.token.form and not y.token.form and american(x.token.lower) != american(y.token.lower):
        return Veto.LOOK_ALIKES
    return None


def _is_object_of(text: Sequence[Word], at: int, verb: Word) -> bool:
    """Whether the noun `text[at]` may name the object of `verb`, and not its subject.

    "A is a dependency of B" does not mean "A depends on B", whereas "A is the maintainer of B" does
    mean "A maintains B".
    """
    noun = text[at]
    is_role = noun.follows_be and at + 1 < len(text) and text[at + 1].link == "of"
    if not is_role or verb.follows_be or not verb.token.form or noun.key != verb.key:
        return False
    return not noun.token.lower.endswith(("er", "or")) and noun.token.lower not in _DOERS


def _is_label(text: Sequence[Word], at: int) -> bool:
    """Whether `text[at]` is used as an identifier, as "main" is in "the main branch"."""
    word = text[at]
    if word.token.lower in LABELLED:
        return False
    if at + 1 < len(text) and not text[at + 1].lead and text[at + 1].token.lower in LABELLED:
        return not text[at + 1].token.form
    if word.opens_sentence or word.link:
        return False
    before = text[at - 1]
    is_target = before.token.lower == "make" and at > 1 and text[at - 2].key == "run"
    if not word.lead and (before.token.lower in PROGRAMS or is_target):
        return not word.token.form
    is_last = at + 1 == len(text) or text[at + 1].opens_clause
    return before.token.lower in LABELLED and is_last and word.token.form not in ("ed", "ing")


def _case_matters(alignment: Alignment, i: int, j: int) -> bool:
    """Whether a difference in letter case between `a[i]` and `b[j]` may change the meaning."""
    x, y = alignment.a[i], alignment.b[j]
    if x.kind is not Kind.NAME and y.kind is not Kind.NAME:
        return False
    if _is_shouted(alignment.a) or _is_shouted(alignment.b):
        return False
    if x.token.text[1:] == y.token.text[1:] and (x.opens_sentence or y.opens_sentence):
        return False
    if x.token.text.isupper() or y.token.text.isupper():
        is_constant = x.link == "to" or x.follows_be or (is_listed(x.key) and len(x.key) > 3)
        if is_constant:
            return True
    beside = [*alignment.a[max(i - 3, 0) : i], *alignment.a[i + 1 : i + 2]]
    is_data = any(word.token.lower in CASE_MATTERS for word in beside)
    return x.token.lower in HOMOGRAPHS or (is_data and x.token.lower not in CASE_MATTERS)


def _is_shouted(text: Sequence[Word]) -> bool:
    return len(text) > 1 and all(word.token.text == word.token.text.upper() for word in text)


def _is_counted(text: Sequence[Word], at: int) -> bool:
    """Whether singular or plural matters for `text[at]`, as after "a", "a big" or "Ana's"."""
    word, before = text[at], text[at - 1]
    if word.opens_sentence or word.lead:
        return word.is_indefinite and not word.opens_sentence
    return before.token.owns or (before.is_indefinite and not before.opens_sentence)


def _links_agree(alignment: Alignment, i: int, j: int) -> bool:
    """Whether different prepositions before a shared word leave its role the same."""
    x, y = alignment.a[i], alignment.b[j]
    links = {x.link, y.link}
    before_x, before_y = alignment.a[i - 1], alignment.b[j - 1]
    follows_on = alignment.follows_on(i)
    if links == {"", "of"}:
        return True
    if links <= {"", *_PLACES}:
        is_time = x.kind is Kind.TIME or x.key == "all"
        is_label_value = any(not w.link and PAUSE in w.lead for w in (x, y))
        if is_time or is_label_value:
            return True
    if follows_on:
        if links == {"", "with"} and x.is_name and before_x.is_name:
            return "and" in x.lead + y.lead
        if links == {"on", "with"} and x.is_name and y.is_name:
            return not {"via", "using"}.isdisjoint(x.lead + y.lead)  # talks on Zulip, via Zulip
        if links == {"", "for"} and before_x.token.lower in ("lasts", "lasted"):
            return True
        if links == {"for", "of"} and before_x.key != before_y.key:
            return True  # the reason for, the cause of
        if links == {"on", "about"} and before_x.is_indefinite and x.kind is Kind.WORD:
            return True  # a thesis on glaciers
        is_infinitive = links == {"", "to"} and "ing" in (x.token.form, y.token.form)
        return is_infinitive and before_x.key not in _CHANGED_BY_TO
    if i - 1 in alignment.only_a and j - 1 in alignment.only_b:
        return not links <= {"from", "to", "by"}  # part of a replaced word; the model decides
    return "" in links and links.isdisjoint({"from", "by"})


def _grammar_agrees(alignment: Alignment, i: int, j: int) -> bool:
    """Whether a shared word keeps its voice and role, unlike in "fired" and "was fired"."""
    x, y = alignment.a[i], alignment.b[j]
    if {"this", "that"} <= {*x.lead[-1:], *y.lead[-1:]}:
        return False
    if not alignment.follows_on(i):
        return True
    before = alignment.a[i - 1]
    if before.kind is Kind.NEGATION and x.opens_clause != y.opens_clause:
        return False
    if x.passive != y.passive and before.kind is Kind.NEGATION and not alignment.is_in_order:
        return True  # the subject moved with the voice
    if x.passive != y.passive:
        is_open = Tense.ANY in (x.tense, y.tense) or x.token.lower in LABELLED
        return is_open or (x.key != y.key and not (x.token.form and y.token.form))
    if x.follows_be == y.follows_be or x.key != y.key or x.link or x.token.form == "ing":
        return True
    if before.key != alignment.b[j - 1].key or x.kind is not Kind.WORD:
        return True
    if before.token.lower.endswith(_ABSTRACT) != alignment.b[j - 1].token.lower.endswith(_ABSTRACT):
        return True  # "her preference is tea" and "she prefers tea"
    return PAUSE in x.lead + y.lead or x.token.form != y.token.form


def _breaks_moved(alignment: Alignment) -> bool:
    """Whether a comma or a full stop moved, so that words passed from one clause to another."""
    breaks = {
        (alignment.a[i].opens_clause, alignment.b[j].opens_clause)
        for i, j in alignment.partners.items()
        if alignment.follows_on(i)
    }
    return breaks >= {(True, False), (False, True)}
