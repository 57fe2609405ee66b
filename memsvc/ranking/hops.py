"""The second query for a question that points through one memory to another.

"The weather where my sister lives" finds "My sister lives in Porto", and then asks "weather Porto".
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from memsvc.api import records
from memsvc.ranking.ordering import OPENING, PROPER, Candidate
from memsvc.ranking.relevance import FLOOR
from memsvc.text.analyzer import identifiers, terms
from memsvc.text.common_words import EVERYDAY

MOST_ASKED = 8  # words that are terms: no two memories have all of a longer question
LONGEST_LEAD = 240  # characters: the names in a longer memory may be of anything
MOST_READ = 16  # of the best memories
MOST_LEADS = 3
MOST_NAMES = 3  # of each

# A thing that is described and not named: by a relative clause, or as somebody's.
_DESCRIBED = re.compile(
    r"\w\w+ (?:where|that|which|who|whom|whose) \w"
    r"|\b(?:my|our|the|\w+['’]s) \w+['’]s \w"
    r"|\b(?:of|in|at|for|near) (?:my|our|\w+['’]s) \w"
    r"|\bthe \w+ (?:my|our|I|we) \w"
)
_WORD = re.compile(r"\w[\w-]*")


class Hop(NamedTuple):
    rest: list[str]  # the words of the question that the first memory lacks
    names: list[str]  # the words of that memory which may name what the question describes


def hops(ranked: Sequence[Candidate]) -> Iterator[tuple[Candidate, Hop]]:
    """The memories to search on from. Each has a part of the question, and a name that it lacks.

    Of those that have the same part, only the best current one counts.
    There are none if one has it all.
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
    known = set(terms(" ".join([lead.query, *records.sources_of(lead.record)])))
    new = (word for word in _WORD.findall(lead.text) if not known.issuperset(terms(word)))
    return list(dict.fromkeys(word for word in new if _is_name(word, lead.text)))[:MOST_NAMES]


def _is_name(word: str, text: str) -> bool:
    """A capital makes an everyday word a name only in the middle of a sentence."""
    if word[0].isupper():
        return word.lower() not in EVERYDAY or word in PROPER.findall(text)
    return bool(identifiers(word))
