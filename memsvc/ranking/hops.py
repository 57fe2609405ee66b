"""Two-hop search: builds a second query when a question refers to a thing without naming it.

"The weather where my sister lives" first finds "My sister lives in Porto". That memory is the lead,
and gives the second query, "weather Porto".
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from memsvc.api import records
from memsvc.ranking.ordering import OPENING, PROPER, Candidate
from memsvc.ranking.relevance import FLOOR
from memsvc.text.analyzer import identifiers, terms
from memsvc.text.common_words import EVERYDAY

MOST_ASKED = 8  # words, not counting stop words; two memories will not cover a longer question
LONGEST_LEAD = 240  # characters; the names in a longer memory may be about anything
MOST_READ = 16  # leads are sought among this many of the best memories
MOST_LEADS = 3
MOST_NAMES = 3  # taken from each lead

# Matches a thing that is described instead of named. An example for each line: "town where we met",
# "my sister's town", "near my office", "the car I rented".
_DESCRIBED = re.compile(
    r"\w\w+ (?:where|that|which|who|whom|whose) \w"
    r"|\b(?:my|our|the|\w+['’]s) \w+['’]s \w"
    r"|\b(?:of|in|at|for|near) (?:my|our|\w+['’]s) \w"
    r"|\bthe \w+ (?:my|our|I|we) \w"
)
_WORD = re.compile(r"\w[\w-]*")


class Hop(NamedTuple):
    """The words from which a second query is built."""

    rest: list[str]  # the words of the question that the lead lacks
    names: list[str]  # the words of the lead that may name what the question describes


def hops(ranked: Sequence[Candidate]) -> Iterator[tuple[Candidate, Hop]]:
    """Yield each lead with the words for its second query.

    A lead is a short, relevant memory that is not outdated, has some of the question's words, and
    has a name that the question lacks. Of memories that have the same words of the question, only
    the best is used. Nothing is yielded if one memory has all the words.
    """
    question = ranked[0].query if ranked else ""
    asked = [word for word in _WORD.findall(question) if terms(word)]
    if len(asked) > MOST_ASKED or not _DESCRIBED.search(question):
        return
    by_rest: dict[tuple[str, ...], Candidate] = {}
    for each in ranked[:MOST_READ]:
        rivals = (other for other in ranked if other.id in each.conflicts)
        if any(records.overrules(other.record, each.record) for other in rivals):
            continue
        held = set(terms(each.text[:OPENING]))
        rest = tuple(word for word in asked if held.isdisjoint(terms(word)))
        if each.relevance >= FLOOR and len(rest) < len(asked):
            by_rest.setdefault(rest, each)
    if () in by_rest:
        return
    for rest, lead in list(by_rest.items())[:MOST_LEADS]:
        if len(lead.text) <= LONGEST_LEAD and (names := _new_names(lead)):
            yield lead, Hop(list(rest), names)


def _new_names(lead: Candidate) -> list[str]:
    """Return the names in the lead, other than its sources and the names in the query."""
    known = set(terms(" ".join([lead.query, *records.sources_of(lead.record)])))
    new = (word for word in _WORD.findall(lead.text) if not known.issuperset(terms(word)))
    return list(dict.fromkeys(word for word in new if _is_name(word, lead.text)))[:MOST_NAMES]


def _is_name(word: str, text: str) -> bool:
    """Whether a word of the text is a proper name or an identifier.

    A capitalized everyday word counts as a name only in the middle of a sentence.
    """
    if word[0].isupper():
        return word.lower() not in EVERYDAY or word in PROPER.findall(text)
    return bool(identifiers(word))
