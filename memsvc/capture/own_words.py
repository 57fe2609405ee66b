"""Finds the sentences of a turn that are its speaker's own, and not code, quoted or pasted."""

import re
from collections.abc import Iterator

from memsvc.capture.turns import Turn
from memsvc.patterns.sentences import Span, sentence_spans, sentences

# Characters of a turn; anything after them is assumed to be a pasted document.
LONGEST_READ = 20_000
LONGEST_LEAD_IN = 200

_LINE = re.compile(r"^.*$", re.MULTILINE)
_FENCE = re.compile(r"[ \t]*(?:```|~~~)")
# A quotation, a table, a heading, a diff, a shell's prompt, a comment, markup or indented output.
_NOT_PROSE = re.compile(r"[ \t]*(?:[>|│├┌└<{}]|#+ |[$+] |//|@@)|(?: {2}|\t)[ \t]*+(?![-*•\d])")
# A line of a program's output that reports an error, or a frame of its stack.
_DIAGNOSTIC = re.compile(
    r"[\w.$]*(?:Error|Exception)(?:\[\w+\])?: |(?:FAIL(?:ED)?|ERROR|FATAL)[: ]"
    r"|(?:error|fatal|panic): |at \S+ ?\(|\S+:\d+:\d+"
)
_QUOTATION = re.compile(r'"[^"]{1,2000}"|“[^“”]{1,2000}”')
_ABBREVIATION = re.compile(
    r"(?:\b(?:e\.g|i\.e|vs|cf|approx|incl|dr|mrs?|ms|prof|st)|^\d+)\.\Z", re.I
)
_LEAD_IN_END = re.compile(r":(?=\s)|[?.](?=[ \t]*\n[ \t]*\n)")

# Introduces someone else's text: "here is what they sent", "summarize this", "the README says".
_DOCUMENT = (
    r"(?:e-?mail|mail|message|letter|readme|docs?|document|article|post|review|feedback|comment"
    r"|ticket|issue|log|output|error|transcript|draft|text|paragraph|passage|excerpt|snippet|page"
    r"|reply|response|memo|contract|clause|thread|story|poem|essay|bio|listing|report|file)s?"
)
_ANNOUNCES = re.compile(
    r"(?<!\bi )(?<!\bwe )\b(?:sent|wrote|writes|said|says|reads|replied|posted|forwarded)"
    r"(?: (?:me|us|this|back|over|the following))*\Z"
    r"|\b(?:pasted|pasting|copied from|fwd)\b"
    r"|\b(?:translate|summari[sz]e|proofread|rewrite|rephrase|reword|paraphrase)\b"
    r"|(?<!\bfor )(?<!\bin )\b(?:this|these|here['’]?s|here is|here are|following|got|from)"
    rf"(?: [\w'’.-]+){{0,3}} {_DOCUMENT}\b"
    r"|\b(?:think of|about|make of|got|getting|reply to|respond to) this(?: one)?\Z",
    re.I,
)
_POINTS_AHEAD = re.compile(r"\b(?:following|below)\b|\b(?:this|these)\b.*\?\Z", re.I)
_OUTPUT = re.compile(r"\b(?:errors?|logs?|output|got this\Z|getting this\Z)", re.I)
_PARAGRAPH = re.compile(r"\s*+(?:.*+\n(?![ \t\r]*\n))*+.*+")
_MAIL_OPENING = re.compile(
    r"^(?:(?:From|Subject): |Dear \w|On .{5,80} wrote:|-{3,20} ?(?:Forwarded|Original) [Mm]essage)",
    re.MULTILINE,
)


def own_spans(turn: Turn) -> list[Span]:
    """Return the spans of the speaker's own sentences in `turn.text`."""
    text = turn.text[:LONGEST_READ]
    is_foreign = bytearray(len(text))
    for start, end in _foreign_spans(text, turn):
        is_foreign[start:end] = b"\1" * len(is_foreign[start:end])
    is_quoted = bytearray(len(text))
    for quotation in _QUOTATION.finditer(text):
        is_quoted[quotation.start() : quotation.end()] = b"\1" * len(quotation[0])
    spans = _sentence_spans(text)
    if len(turn.text) > LONGEST_READ:
        spans = spans[:-1]  # the last sentence may be incomplete
    return [
        (start, end)
        for start, end in spans
        if not any(is_foreign[start:end]) and sum(is_quoted[start:end]) < 0.6 * (end - start)
    ]


def _sentence_spans(text: str) -> list[Span]:
    """Return the spans of the sentences. Neither "e.g." nor a list number ends a sentence."""
    spans: list[Span] = []
    goes_on = False
    for start, end in sentence_spans(text):
        if goes_on and text[spans[-1][1] : start] == " ":
            spans[-1] = spans[-1][0], end
        else:
            spans.append((start, end))
        goes_on = _ABBREVIATION.search(text[start:end]) is not None
    return spans


def _foreign_spans(text: str, turn: Turn) -> list[Span]:
    """Return the spans that are not the speaker's own prose: code, output and pasted text."""
    spans = []
    is_fenced = False
    for line in _LINE.finditer(text):
        is_fence = _FENCE.match(line[0]) is not None
        if is_fenced or is_fence or _NOT_PROSE.match(line[0]) or _DIAGNOSTIC.match(line[0]):
            spans.append(line.span())
        if is_fence and line[0].count("```") < 2:
            is_fenced = not is_fenced
    spans += _pasted_spans(text, turn)
    if not turn.is_assistant:
        spans += _untagged_pastes(text, turn)
    return spans


def _pasted_spans(text: str, turn: Turn) -> list[Span]:
    """Return the spans of `text` that hold the sentences of `turn.pasted`.

    A pasted sentence is not found if a secret in it was redacted. Everything between the sentences
    before and after it then counts as pasted.
    """
    spans, at, is_missing = [], 0, False
    for sentence in sentences("\n".join(turn.pasted)[:LONGEST_READ]):
        start = text.find(sentence, at)
        if start >= 0:
            spans.append((at if is_missing else start, start + len(sentence)))
            at = start + len(sentence)
        is_missing = start < 0
    return [*spans, (at, len(text))] if is_missing else spans


def _untagged_pastes(text: str, turn: Turn) -> Iterator[Span]:
    """Yield the spans of pasted text that no tag marks, such as what follows "Here is the log:".

    A program's output is assumed to end with its paragraph, and a document with the turn.
    """
    if mail := _MAIL_OPENING.search(text):
        yield mail.start(), len(text)
    end = 0
    for mark in _LEAD_IN_END.finditer(text):
        at = mark.end()
        if at < end:
            continue
        lead_in = re.split(r"\n|[.!?] ", text[max(at - LONGEST_LEAD_IN, 0) : at - 1])[-1]
        points_ahead = mark[0] == ":" or _POINTS_AHEAD.search(lead_in + mark[0])
        following = text[at : at + LONGEST_LEAD_IN].lstrip()
        is_delimited = following.startswith(("```", ">", '"', "“")) or bool(turn.pasted)
        if points_ahead and not is_delimited and _ANNOUNCES.search(lead_in):
            paragraph = _PARAGRAPH.match(text, at) if _OUTPUT.search(lead_in) else None
            end = paragraph.end() if paragraph else len(text)
            yield at, end
