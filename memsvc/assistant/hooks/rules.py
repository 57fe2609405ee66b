"""Reports the rules that a prompt stated, and moves those for all projects to the personal
namespace."""

import re
from typing import NamedTuple, Self

from memsvc.assistant.hooks.context import timestamp
from memsvc.assistant.hooks.output import note_on
from memsvc.capture.classifier import KINDS
from memsvc.capture.statements import leans
from memsvc.errors import PermissionDenied
from memsvc.mcp.connection import Connection
from memsvc.patterns.sentences import sentences
from memsvc.text.cues import reports_change
from memsvc.v1 import memory_pb2 as pb
from memsvc.v1.record_pb2 import KIND_RULE

MOST_NOTED = 4

# Phrases that extend a rule to all projects, such as "in all my repos". "Every project" alone may
# mean those of a monorepo, or a class in the code, so the phrase must name the user's own projects
# or say where the rule applies.
_PROJECT = r"(?:projects?|repos?|repositor(?:y|ies)|code ?bases?)\b"
_ALL = r"\b(?:all|every|each|any)(?: one| the| other| future| single)*"
_ALL_PROJECTS = re.compile(
    rf"(?:{_ALL}(?: of)?|\bacross) (?:my|our)(?: other| future)? {_PROJECT}"
    rf"|{_ALL} {_PROJECT} (?:of mine|(?:that )?(?:I|we) (?:work|touch|own|have))\b"
    rf"|^(?:for|in|across) {_ALL} {_PROJECT}(?=[,:]| (?:always|never|use|please)\b)"
    rf"|\b(?:goes|holds|valid|rule|order|appl(?:y|ies)|carry|extend)(?: it| that| this)? (?:for|to)"
    rf" {_ALL} {_PROJECT}(?! (?:in|of|under|inside|within|class)\b)"
    rf"|\b(?:whatever|whichever|no matter|(?:regardless|irrespective) of)"
    rf"(?: the| which| what)? {_PROJECT}(?! (?:in|of|is|the|they)\b)"
    rf"|\bnot (?:just|only) (?:in |for )?this {_PROJECT}"
    rf"|\bthis {_PROJECT} (?:or|and) (?:any|every|all) others?\b"
    r"|\b(?:in|for) all my (?:work|code)\b|^globally[,:]|\bglobal (?:rule|preference):",
    re.I,
)
# Phrases that limit a rule's scope, as in "only here, not in all my projects".
_SETS_APART = re.compile(
    rf"\b(?:unlike|(?:except|but(?: not)?) (?:here|(?:in )?this)|(?:here|this {_PROJECT}) only)\b"
    rf"|(?<!not )\b(?:only|just) (?:here|(?:in |for )?this {_PROJECT})"
    r"|\bnot (?:(?:in|for|across) )?(?:all|every)\b",
    re.I,
)


class Prompt(NamedTuple):
    """A prompt that may state a rule, kept until it is stored and its statements can be read."""

    session_id: str
    at_ns: int
    general: tuple[str, ...]  # its sentences that are about all of the user's projects

    @classmethod
    def of(cls, session_id: str, at_ns: int, text: str) -> Self:
        said = sentences(text)
        places = [at for at, each in enumerate(said) if _is_general(each)]
        places += [at - 1 for at in places if at and leans(said[at])]
        return cls(session_id, at_ns, tuple(said[at] for at in places))


def _is_general(sentence: str) -> bool:
    return bool(_ALL_PROJECTS.search(sentence)) and not _SETS_APART.search(sentence)


def notes_on(connection: Connection, prompt: Prompt, personal: str) -> list[str]:
    """Return notes on the rules that a prompt stated, after moving general ones to `personal`.

    Call it once the prompt is stored.
    """
    # Use Brief, which leaves out doubtful statements. Those are not briefed later either, so they
    # need no correction.
    request = pb.BriefRequest(
        namespace=connection.namespaces.own,
        session_id=prompt.session_id,
        after=timestamp(prompt.at_ns // 1000 * 1000),  # the store keeps microseconds
        source="user",
        captured=True,
        kinds=KINDS,
    )
    noted, moved = [], []
    for memory in (each for reply in connection.send("Brief", request) for each in reply.memories):
        is_general = personal and any(each in memory.text for each in prompt.general)
        if is_general and _move(connection, memory, personal):
            moved.append(memory)
        elif (memory.kind == KIND_RULE or _is_a_change(memory)) and not memory.outdated_by:
            noted.append(memory)
    groups = (noted, ""), (moved, personal)
    return [note_on(rules[:MOST_NOTED], namespace) for rules, namespace in groups if rules]


def _is_a_change(memory: pb.Memory) -> bool:
    """True if a statement changes an earlier one: it has a conflict, or its wording says so.

    The wording is checked because most conflicts are linked only later, by review.
    """
    return bool(memory.conflicts_with) or reports_change(memory.text)


def _move(connection: Connection, rule: pb.Memory, personal: str) -> bool:
    """Move a rule to the personal namespace and update `rule.id`. Returns False if it cannot."""
    if personal == connection.namespaces.home:
        return False
    # The text without a briefing's bracketed wordings.
    words = connection.call("Get", {"id": rule.id}).memory.text
    entry = pb.Entry(text=words, source=rule.source, kind=KIND_RULE)
    request = pb.StoreRequest(namespace=personal, session_id=rule.session_id, entries=[entry])
    try:
        [result] = connection.send("Store", request).results
    except PermissionDenied:
        return False
    connection.call("Forget", {"ids": [rule.id]})
    rule.id = result.id
    return True
