"""The rules that a prompt lays down: says what was noted, and moves those for all projects."""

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

# "Every project" alone may mean those of a monorepo, or a class of the program. So the words must
# name the user's own projects, or say where the rule holds.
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
# As in "only here, not in all my projects".
_SETS_APART = re.compile(
    rf"\b(?:unlike|(?:except|but(?: not)?) (?:here|(?:in )?this)|(?:here|this {_PROJECT}) only)\b"
    rf"|(?<!not )\b(?:only|just) (?:here|(?:in |for )?this {_PROJECT})"
    r"|\bnot (?:(?:in|for|across) )?(?:all|every)\b",
    re.I,
)


class Prompt(NamedTuple):
    """A prompt that may have laid down a rule, until its statements have been looked at."""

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
    """The lines that say what was noted. Call it once the prompt is stored."""
    # A briefing leaves out the statements that the model doubts, and those need no correction.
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
    """Most conflicts are linked only by review, which comes too late for this."""
    return bool(memory.conflicts_with) or reports_change(memory.text)


def _move(connection: Connection, rule: pb.Memory, personal: str) -> bool:
    """Whether it went to the personal namespace. If so, `rule` has its new id."""
    if personal == connection.namespaces.home:
        return False
    words = connection.call("Get", {"id": rule.id}).memory.text  # without a briefing's brackets
    entry = pb.Entry(text=words, source=rule.source, kind=KIND_RULE)
    request = pb.StoreRequest(namespace=personal, session_id=rule.session_id, entries=[entry])
    try:
        [result] = connection.send("Store", request).results
    except PermissionDenied:
        return False
    connection.call("Forget", {"ids": [rule.id]})
    rule.id = result.id
    return True
