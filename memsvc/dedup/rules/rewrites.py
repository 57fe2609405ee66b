"""Vetoes that apply however freely a text is reworded.

They make up for the entailment model's blind spots. It overlooks a changed number or identifier. It
also takes a report of a change, or a fact about one environment, to imply the plain fact.
"""

import re
from functools import lru_cache

from memsvc.dedup.english.lexicon import is_listed, stem, stems
from memsvc.dedup.english.numbers import numbers_in
from memsvc.dedup.english.parser import Parse
from memsvc.dedup.english.vocabulary import Kind
from memsvc.dedup.english.word import Word, is_past
from memsvc.dedup.rules.alignment import Alignment
from memsvc.dedup.rules.antonyms import look_alike
from memsvc.dedup.rules.veto import Veto
from memsvc.text import cues
from memsvc.text.analyzer import terms

# Places and groups that a fact can be limited to.
SCOPES = stems("""staging production prod dev development sandbox local mobile desktop linux
    macos android ios safari firefox chrome beta preview premium enterprise trial guest admin""")
_IN_FULL = {"prod": stem("production"), "dev": stem("development")}

# Signs of an identifier: "RS256", "3f2a9", "user_id", "-v", "a/b/c", "getUser", "C++".
_IDENTIFIER = re.compile(
    r"[^\W\d]\d|\d[^\W\d]\w{3}|\w[_.@=(]\w|^[-/.@#$~]\w|/\S*/|[a-z][A-Z]|\w[+#]"
)
_VERSION = re.compile(r"[v:][\d.]+")
# Captures a value that held before a change: "Tartu" in "moved from Tartu to Narva".
_FORMER = re.compile(
    r"\b(?:from|left|quit|no longer|instead of|rather than|used to|formerly|previously|was|not|old|"
    r"replac(?:e[sd]|ing)(?! by| with)|stop(?:ped)?|dropped)\s+"
    r"(.+?)(?=\s+(?:to|with|and|for|but|now)\b|[,;()]\s|\)|\.\s+[A-Z]|\.?$)",
    re.IGNORECASE,
)
_BYGONE = re.compile(
    r"\b(?:ago|originally|at first|at one time|in the past|back (?:then|in|when)|early days"
    r"|as a (?:child|kid|student)|(?:was|were) once|once \w+ed|used to be|formerly|previously)\b",
    re.IGNORECASE,
)
_PLANNED = re.compile(
    r"\b(?:will|(?:going|about|due|plan\w*|intend\w*|hop\w+|want\w*) to)\b|'ll\b", re.IGNORECASE
)
# Captures a phrase that limits a fact to some cases: "it rains" in "if it rains", or "Fridays" in a
# text that starts "On Fridays, ".
_CONDITION = re.compile(
    r"(?:\b(?:if|unless|provided(?! by| with| for)|as long as|when(?:ever)?|during|except|outside)"
    r"|^(?:on|for|in|at|with|after|before))\s+([^,;.]+?)(?=[,;.]| (?:we|I|you|use)\b|$)",
    re.IGNORECASE,
)
_ANOTHER = re.compile(r"\b(?:another|a second)\b", re.IGNORECASE)


@lru_cache(maxsize=64)
def reports_change(text: Parse) -> bool:
    return cues.reports_change(text.body)


def names_as_former(report: Parse, other: Parse) -> bool:
    """Whether `report` names as its old value something that `other` still asserts.

    "Moved from Tartu to Narva" does so for "lives in Tartu".
    """
    if not reports_change(report):
        return False
    former, kept = " ".join(_FORMER.findall(report.body)), _asserted(report)
    given_up = numbers_in(former) - kept or _values(former) - kept  # "Node 20": only the 20
    return bool(given_up & _asserted(other))


def veto_premise(premise: Parse, hypothesis: Parse) -> Veto | None:
    """Return the veto against showing the text `premise` in place of `hypothesis`, or `None`.

    For example, there is a veto if `hypothesis` has a number or a name that `premise` lacks.
    """
    if not numbers_in(hypothesis.body) <= numbers_in(premise.body) | _ones(premise):
        return Veto.NUMBER
    for word in hypothesis.words:
        if _is_identifier(word) and not _has(premise, word.token.text):
            return Veto.IDENTIFIER
        if word.kind is Kind.NAME and _is_title(word) and not _has_name(premise, word):
            return Veto.NAME
    if not _units_agree(premise, hypothesis):
        return Veto.UNIT
    if names_as_former(premise, hypothesis):
        return Veto.CHANGE
    if not scopes(premise) <= scopes(hypothesis):
        return Veto.SCOPE
    if _is_of_another_time(premise, hypothesis):
        return Veto.TIME
    if bool(_ANOTHER.search(premise.body)) != bool(_ANOTHER.search(hypothesis.body)):
        return Veto.QUANTITY
    said = _values(hypothesis.body)
    if any(said.isdisjoint(_values(clause)) for clause in _CONDITION.findall(premise.body)):
        return Veto.CONDITION
    return None


def swapped_modifiers(alignment: Alignment) -> list[tuple[Word, Word]]:
    """Return the pairs of different words that modify a shared noun.

    For "a login form" and "a signup form", that is the pair of "login" and "signup".
    """
    a, b = alignment.a, alignment.b
    return [
        (a[i - 1], b[j - 1])
        for i, j in alignment.partners.items()
        if i - 1 in alignment.only_a
        and j - 1 in alignment.only_b
        and _modifies(a[i - 1], a[i])
        and _modifies(b[j - 1], b[j])
        and not look_alike(a[i - 1], b[j - 1])
    ]


def _modifies(word: Word, noun: Word) -> bool:
    is_verb = word.is_verb and not word.opens_sentence and "the" not in word.lead
    is_plain = word.kind in (Kind.WORD, Kind.NAME) and word.key != "user" and not is_verb
    return is_plain and noun.kind is Kind.WORD and not noun.lead


def shares_values(a: Parse, b: Parse) -> bool:
    """Whether two texts have equal sets of numbers, and share a number, name or identifier."""
    numbers = numbers_in(a.body)
    named = {word.key for word in a.words if word.kind in (Kind.NAME, Kind.LITERAL)}
    named |= {word.key for word in b.words if word.kind in (Kind.NAME, Kind.LITERAL)}
    return numbers == numbers_in(b.body) and bool(numbers or named & a.keys & b.keys)


def _is_of_another_time(premise: Parse, hypothesis: Parse) -> bool:
    """Whether the premise is past, while the hypothesis is present or planned."""
    if _BYGONE.search(premise.body) and not cues.reports_change(_BYGONE.sub("", premise.body)):
        return not (_BYGONE.search(hypothesis.body) or is_past(hypothesis.words))
    is_planned = _PLANNED.search(hypothesis.body) and not _PLANNED.search(premise.body)
    return bool(is_planned) and is_past(premise.words) and not reports_change(premise)


def _ones(text: Parse) -> set[str]:
    """Return {"1"} if the text says "one", "first" or "single", or else an empty set."""
    return {"1"} if text.keys & {"1", "1th", "singl"} else set()


def _is_identifier(word: Word) -> bool:
    text = word.token.text
    if word.kind is not Kind.LITERAL:
        return False
    is_version = _VERSION.fullmatch(text)  # that counts as a number
    return not is_version and (not text.isascii() or " " in text or bool(_IDENTIFIER.search(text)))


def _has(text: Parse, identifier: str) -> bool:
    return re.search(rf"(?<![\w/-]){re.escape(identifier)}(?![\w+#/-]|\.\w)", text.body) is not None


def _is_title(word: Word) -> bool:
    """Whether a word is capitalized and not a known word.

    Acronyms do not count, because the other text may spell them out.
    """
    return word.token.text.istitle() and not is_listed(word.key)


def _has_name(text: Parse, name: Word) -> bool:
    return name.key in text.keys or name.token.lower in re.findall(r"[^\W_]+", text.body.lower())


def _units_agree(a: Parse, b: Parse) -> bool:
    """Whether each shared number has the same unit in both texts.

    "15m" agrees with "15 minutes".
    """
    theirs = _units(b)
    return all(
        any(
            x.startswith(y) or y.startswith(x)
            for x in ours
            for y in theirs[number]
            if {x, y} != {"m", "ms"}
        )
        for number, ours in _units(a).items()
        if number in theirs
    )


def _units(text: Parse) -> dict[str, set[str]]:
    units: dict[str, set[str]] = {}
    for number, unit in zip(text.words, text.words[1:], strict=False):
        if number.kind is Kind.NUMBER and unit.kind is Kind.UNIT:
            units.setdefault(number.key, set()).add(unit.key)
    return units


def scopes(text: Parse) -> set[str]:
    """Return the environments and groups that a text mentions, such as staging or Linux."""
    return {_IN_FULL.get(key, key) for key in text.keys & SCOPES}


def _asserted(text: Parse) -> set[str]:
    """Return a text's terms and numbers, without those that it reports as former values."""
    return _values(_FORMER.sub(" ", text.body) if reports_change(text) else text.body)


def _values(text: str) -> set[str]:
    return {term for term in terms(text) if not term[0].isdigit()} | numbers_in(text)
