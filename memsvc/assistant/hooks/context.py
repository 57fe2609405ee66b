"""Chooses the memories that a hook adds to a session's context, and words its output."""

import json
import re
from contextlib import suppress
from typing import Any

from memsvc.api import limits
from memsvc.assistant.hooks.seen import Seen
from memsvc.capture.noise import is_passing
from memsvc.errors import PermissionDenied
from memsvc.mcp.brief import briefing
from memsvc.mcp.connection import Connection
from memsvc.mcp.fitting import Match, fitting, joined, with_corrections
from memsvc.mcp.format import is_statement
from memsvc.mcp.recall import merged, search
from memsvc.ranking.prompts import both_ends
from memsvc.ranking.relevance import USED
from memsvc.text.analyzer import terms
from memsvc.text.cues import LONGEST_QUESTION, is_question, is_unmarked_question
from memsvc.text.framing import framed
from memsvc.text.wordings import sentences_of
from memsvc.v1.memory_pb2 import BriefRequest, ListRequest, Memory, RecallRequest

BRIEFING_TOKENS = 1500
PROMPT_TOKENS, PROMPT_MEMORIES = 600, 5
# Recall is asked for more, and is not told what has been shown. Otherwise it would offer a repeat
# of a shown memory, and weaker matches at each prompt on one topic.
CANDIDATE_TOKENS, CANDIDATES = 2000, 12
# In bytes of JSON. Claude Code takes 10,000 characters, and Codex 2,500 tokens of 4 bytes each.
LONGEST_OUTPUT = 9_900
SUMMARY_TAG = "compaction-summary"

_WORD = re.compile(r"\w+")


def for_start(connection: Connection, seen: Seen) -> list[Match]:
    request = BriefRequest(namespace=connection.namespaces.own, **_not_own(connection, seen))
    matches = briefing(connection, request, BRIEFING_TOKENS).matches
    return [each for each in matches if not (seen.has(each.memory) or _tells_nothing(each.memory))]


def for_prompt(connection: Connection, seen: Seen, prompt: str) -> list[Match]:
    request = RecallRequest(
        namespace=connection.namespaces.own,
        query=(query := both_ends(prompt)),
        min_relevance=USED,  # a task matches what bears on it less well than a question does
        max_tokens=CANDIDATE_TOKENS,
        max_results=CANDIDATES,
        peek=True,  # being injected is no sign that a memory is of use
        **_not_own(connection, seen),
    )
    found = [search(connection, request)]
    for namespace in connection.others:
        with suppress(PermissionDenied):
            found.append(search(connection, request, namespace))
    said, asked, matches = _stated(query), set(terms(query)), merged(found)

    def is_news(memory: Memory) -> bool:
        rest = seen.beyond_statements(memory)
        if rest is not None and not is_statement(memory) and asked.isdisjoint(terms(rest)):
            return False  # it was found for its statement
        is_echo = memory.captured and _stated(memory.text) <= said
        return not (seen.has(memory) or is_echo or _tells_nothing(memory))

    news = [each for each in matches if is_news(each.memory)][:PROMPT_MEMORIES]
    return news[:1] + fitting(news[1:], PROMPT_TOKENS)


def output(matches: list[Match]) -> tuple[str, list[Match]]:
    """The text to add to the context, and the memories that fit into it."""

    def text(shown: list[Match]) -> str:
        return framed(joined(shown))

    shown: list[Match] = []
    for each in matches:
        if len(json.dumps(text([*shown, each]), ensure_ascii=False).encode()) <= LONGEST_OUTPUT:
            shown.append(each)
    shown = with_corrections(shown)
    return text(shown) if shown else "", shown


def _not_own(connection: Connection, seen: Seen) -> dict[str, Any]:
    """The filter that leaves out what the session has said and still has in its context."""
    if not seen.cleared_ns:
        return {"exclude_session_id": seen.session_id}
    since, summaries = ListRequest(), ListRequest(tags=[SUMMARY_TAG])
    since.after.FromNanoseconds(seen.cleared_ns)
    own = ListRequest(
        namespace=connection.namespaces.own,
        session_id=seen.session_id,
        page_size=limits.PAGE_SIZE,
        newest_first=True,
    )
    ids: list[str] = []
    for request in (since, summaries):
        request.MergeFrom(own)
        ids += (memory.id for memory in connection.send("List", request).memories)
    return {"exclude_ids": ids}


def _tells_nothing(memory: Memory) -> bool:
    if not memory.captured or is_statement(memory) or len(memory.text) > LONGEST_QUESTION:
        return False
    asks = all(
        is_question(each) or is_unmarked_question(each) for each in sentences_of(memory.text)
    )
    return asks or is_passing(memory.text)


def _stated(text: str) -> set[tuple[str, ...]]:
    """The words of each sentence that is no question."""
    stated = (each.casefold() for each in sentences_of(text) if not is_question(each))
    return {tuple(word for word in _WORD.findall(each) if word != "please") for each in stated}
