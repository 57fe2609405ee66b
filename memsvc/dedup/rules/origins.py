"""Detects a text that tells how a fact got its value: "we switched from HS256 to RS256"."""

import re

from memsvc.dedup.english.parser import Parse, parse
from memsvc.dedup.english.vocabulary import Kind
from memsvc.dedup.rules.rewrites import reports_change, scopes

# Splits "we switched from A to B" or "we replaced A with B" into the opening words, A and B.
_SWITCH = re.compile(
    r"(?i)(.*?)\b(?:from|replaced) (.+?) (?:to|with) (.+?)"
    r"(?= (?:in|on|at|for|after|because|last|when)\b|[,;.] | \(|\.?$)"
)
_DOUBTS = (Kind.NEGATION, Kind.MODALITY, Kind.CONDITION)


def tells_origin(report: Parse, fact: Parse) -> bool:
    """Whether `report` describes a change whose new value is the one that `fact` states.

    The report must be about the fact's subject, or name no subject. "We switched from HS256 to
    RS256" tells the origin of "The auth service uses RS256".
    """
    if not reports_change(report) or reports_change(fact) or scopes(report) != scopes(fact):
        return False
    if any(text.verbatim or text.speaker for text in (report, fact)):
        return False
    switch = _SWITCH.match(report.body)
    if not switch or any(word.kind in _DOUBTS for word in (*report.words, *fact.words)):
        return False
    opening, old, new = map(parse, switch.groups())
    if not new.keys <= fact.keys or not new.keys - old.keys or (old.keys - new.keys) & fact.keys:
        return False
    if subject := _subject(opening):
        return subject <= {word.key for word in fact.words if not word.token.owns}
    return new.words[0].kind not in (Kind.NUMBER, Kind.TIME)


def _subject(opening: Parse) -> set[str]:
    """Return the keys of the words that name what was changed.

    Those are the words after the verb ("we moved the depot"), or else before it ("the depot
    moved").
    """
    words = [word for word in opening.words if word.kind not in (Kind.PRONOUN, Kind.PERSON)]
    verb = next((at for at, word in enumerate(words) if word.token.form == "ed"), len(words))
    return {word.key for word in words[verb + 1 :] or words[:verb]}
