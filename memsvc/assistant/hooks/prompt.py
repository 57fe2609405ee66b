"""Chooses the memories to add for a prompt. `python -m bench.sessions` measures the thresholds."""

import re
from collections.abc import Iterator, Sequence

from memsvc.api.records import ASSISTANTS
from memsvc.assistant.hooks import fixes
from memsvc.assistant.hooks.context import Context
from memsvc.capture.classifier import KINDS
from memsvc.capture.intents import Intent, intent_of
from memsvc.capture.noise import is_courtesy, is_passing
from memsvc.capture.statements import may_last
from memsvc.mcp.fitting import Match
from memsvc.mcp.format import is_statement
from memsvc.ranking.prompts import both_ends
from memsvc.text.analyzer import terms
from memsvc.text.cues import LONGEST_QUESTION, is_question, is_unmarked_question
from memsvc.text.wordings import sentences_of
from memsvc.v1.memory_pb2 import Memory

# The minimum relevance for adding each sort of memory.
STATEMENT = 0.5  # a statement, or a note that was stored on purpose
REJECTED = 0.5  # work that the user rejected; the user's correction is added
TALK = 0.65
ON_TOPIC = 0.4  # unless the first recall has a match this relevant, skip the second

MOST_MEMORIES, MOST_TALK = 5, 2
BEST = 3  # a correction must rank this high in the recall

_WORD = re.compile(r"\w+")


def for_prompt(context: Context, prompt: str, tokens: int) -> list[Match]:
    """Return the memories to add for a prompt, most needed first.

    The order is: a known fix, the user's corrections, statements and notes, earlier turns, and the
    end of the last session if the prompt asks to resume.
    """
    intent, query = intent_of(prompt), both_ends(prompt)
    handoff = context.handoff(tokens) if intent is Intent.RESUME else []
    if is_courtesy(prompt):  # e.g. "where were we?" has no word to search for
        return handoff
    found = context.recall(query)
    fix = fixes.for_problem(context, query, found)
    lasting = _lasting(context, query, tokens, found)
    talk = [each for each in found if _is_asked_for(each.memory, intent, context, query)]
    said = _stated(query)
    chosen = [
        each
        for each in (*fix, *_corrections(found), *lasting, *talk[:MOST_TALK])
        if not (each.memory.captured and _stated(each.memory.text) <= said)
    ]
    return context.seen.news(chosen, beside=handoff)[:MOST_MEMORIES] + handoff


def _lasting(context: Context, query: str, tokens: int, found: Sequence[Match]) -> list[Match]:
    """Recall only statements and stored notes, which plain turns may have crowded out of
    `found`."""
    if all(each.memory.relevance < ON_TOPIC for each in found):
        return []
    lasting = context.recall(query, tokens, kinds=KINDS, min_relevance=STATEMENT)
    # Also recall stored notes that have no kind.
    if not all(each.memory.captured for each in found):
        lasting += context.recall(query, tokens, captured=False, min_relevance=STATEMENT)
    return lasting


def _corrections(found: Sequence[Match]) -> Iterator[Match]:
    """Yield the top matches in which the user rejected earlier work similar to this prompt's."""
    rejecting = {each.memory.rejected_by for each in found if each.memory.relevance >= REJECTED}
    return (each for each in found[:BEST] if each.memory.id in rejecting)


def _is_asked_for(memory: Memory, intent: Intent, context: Context, query: str) -> bool:
    """True for a relevant plain turn, if the prompt is a question or asks about the past."""
    if not memory.captured or is_statement(memory) or memory.relevance < TALK:
        return False
    rest = context.seen.beyond_statements(memory)
    if _tells_nothing(memory) or (rest is not None and set(terms(query)).isdisjoint(terms(rest))):
        return False
    if intent is Intent.QUESTION:  # a user's one-off instruction answers no question
        return not memory.rejected_by and (memory.source in ASSISTANTS or may_last(memory.text))
    return intent is Intent.PAST


def _tells_nothing(turn: Memory) -> bool:
    if len(turn.text) > LONGEST_QUESTION:
        return False
    asks = all(is_question(each) or is_unmarked_question(each) for each in sentences_of(turn.text))
    return asks or is_passing(turn.text)


def _stated(text: str) -> set[tuple[str, ...]]:
    """Return each sentence that is not a question as a tuple of its words, for comparing texts."""
    stated = (each.casefold() for each in sentences_of(text) if not is_question(each))
    return {tuple(word for word in _WORD.findall(each) if word != "please") for each in stated}
