"""Whether a text tells how the value of a fact came about: "we switched from HS256 to RS256"."""

from itertools import takewhile

from memsvc.dedup.english.parser import Parse
from memsvc.dedup.english.vocabulary import Kind
from memsvc.dedup.english.word import Word
from memsvc.dedup.rules import rewrites

_NAMES = (Kind.NAME, Kind.LITERAL)
_DOUBTS = (Kind.NEGATION, Kind.MODALITY, Kind.CONDITION)


def tells_origin(report: Parse, fact: Parse) -> bool:
    """True if the report changes something to the value that the fact gives it."""
    if not rewrites.reports_change(report) or rewrites.reports_change(fact):
        return False
    if report.verbatim or fact.verbatim or report.speaker or fact.speaker:
        return False
    if any(word.kind in _DOUBTS for word in (*report.words, *fact.words)):
        return False
    if rewrites.names_as_former(report, fact) or rewrites.scopes(report) != rewrites.scopes(fact):
        return False
    value = _new_value(report)
    if not value or not {word.key for word in value} <= fact.keys:
        return False
    opening = takewhile(lambda word: word.link not in ("from", "to", "with"), report.words)
    subject = {
        word.key for word in opening if word.kind is not Kind.PRONOUN and word.token.form != "ed"
    }
    return subject <= fact.keys and (bool(subject) or value[0].kind in _NAMES)


def _new_value(report: Parse) -> list[Word]:
    """The phrase after the first "to" or "with"."""
    for at, word in enumerate(report.words):
        if word.link in ("to", "with"):
            return [word, *takewhile(lambda each: not each.lead, report.words[at + 1 :])]
    return []
