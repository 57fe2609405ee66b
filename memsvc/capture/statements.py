"""Picks the statements of a turn: the sentences that will still matter in a month."""

import re
from functools import lru_cache
from typing import NamedTuple

from memsvc.capture import features
from memsvc.capture.classifier import Classifier, Head, Label, chance_of_rule, estimates
from memsvc.capture.forgetting import asks_to_forget, looks_back, requests_in, subject_of
from memsvc.capture.noise import is_courtesy, is_empty_answer
from memsvc.capture.own_words import own_spans
from memsvc.capture.turns import SUMMARY, Turn, question_answered, question_quoted, texts_of
from memsvc.patterns.sentences import Span, sentences
from memsvc.text.analyzer import terms
from memsvc.text.cues import cites_memory, is_bare, is_unmarked_question, is_yes_or_no

# The least probability for each decision. The one for statements can be low, because a briefing
# prefers the statements with the highest confidence.
LEAST_FOR_STATEMENT = 0.25
LEAST_FOR_PROBLEM = 0.15
LEAST_FOR_FIX = 0.5
LEAST_FOR_FIX_ALONE = 0.75  # without the prompt that it answers, a mere report looks like a fix
LEAST_FOR_CORRECTION = 0.45
LEAST_THAT_MAY_LAST = 0.2  # estimated without the embedder
LEAST_TO_EMBED_FIX = 0.1  # estimated without the embedder, so that most answers need no embedding

MOST_STATEMENTS = 12  # of one turn
MOST_EMBEDDED = 24  # sentences of a person's turn
MOST_EMBEDDED_FOR_FIX = 3
ENDS = 1000  # characters at each end of a text whose sentences `_likeliest_part` classifies
# The size of the caches; the hooks of one turn classify the same texts repeatedly.
RECENT_TEXTS = 16
LONGEST = 500  # characters of a statement

_LEANS = re.compile(
    r"(?:(?:and|but|so|also|oh),? )?(?:it|its|that|thats|they|theyre|those|he|she|his|her|their"
    r"|same|otherwise|which|because)\b",
    re.I,
)
_PRONOUN = re.compile(r"\b(?:it|them|those|him|that one|there)\b", re.I)
FEW_TERMS = 4  # in a sentence with at most this many terms, a pronoun refers to the one before
_WITHIN_PARAGRAPH = ("", " ", "  ", "\n", " \n", "\r\n")
_INSTEAD = re.compile(r"\binstead\b(?! of)", re.I)


class Statement(NamedTuple):
    """Whole sentences of a turn that can be read alone, with any "Speaker: " prefix."""

    text: str
    label: Label


def statements_in(turn: Turn, before: Turn | None, classifier: Classifier) -> list[Statement]:
    """Return the statements of a turn, in order.

    `before` is the previous turn.

    From an assistant, only a fix is taken. From a participant, who is someone other than the user,
    nothing is taken, since their words are neither the user's rules nor facts about the user.
    """
    if turn.speaker == SUMMARY or turn.is_participant or not texts_of(turn, before):
        return []
    find = _fixes if turn.is_assistant else _lasting
    found = find(turn, before, classifier)
    return [Statement(statement_text(span, turn, before), label) for span, label in found.items()]


def is_correction(turn: Turn, before: Turn | None, classifier: Classifier) -> bool:
    """Whether a person's turn rejects or corrects the assistant's turn before it."""
    if turn.is_assistant or before is None or not before.is_assistant or is_courtesy(turn.text):
        return False
    if is_bare(turn.text) and question_answered(turn, before):
        return False  # "No, Tuesday." only answers
    [probability] = classifier.probabilities(Head.CORRECTION, [features.of_reply(turn, before)])
    return probability >= LEAST_FOR_CORRECTION


def beside_request(turn: Turn) -> str:
    """Return the sentences that may still be stored from a turn that asks to forget something.

    A sentence is kept if it may matter later, and shares no term with what is to be forgotten.
    Before the request only rules are kept, since a fact there is often the very thing that the
    speaker regrets. No embedder runs.
    """
    requests = requests_in(turn)
    if not (requests and all(map(looks_back, requests))):
        return ""
    subject, asked_at = set(terms(subject_of(turn))), turn.text.rindex(requests[-1])
    kept = []
    for start, end in own_spans(turn):
        sentence = turn.text[start:end]
        if sentence in requests or leans(sentence) or not subject.isdisjoint(terms(sentence)):
            continue
        if may_last(sentence) and (start > asked_at or chance_of_rule(sentence) > 0.5):
            kept.append(sentence)
    return "\n".join(kept)


def _lasting(turn: Turn, before: Turn | None, classifier: Classifier) -> dict[Span, Label]:
    """Return the spans of a person's lasting sentences, with their labels.

    A sentence that depends on the one before it is joined with that one.
    """
    if asks_to_forget(turn):
        return {}
    spans = own_spans(turn)
    own = [turn.text[start:end] for start, end in spans]
    texts = features.of_sentences(own, turn, before)
    places = [at for at, sentence in enumerate(own) if _can_be_statement(sentence)]
    if len(places) > MOST_EMBEDDED:
        guesses = estimates(Head.LASTING, texts)
        places = sorted(sorted(places, key=lambda at: -guesses[at])[:MOST_EMBEDDED])
    labels = classifier.labels(Head.LASTING, [texts[at] for at in places], LEAST_FOR_STATEMENT)
    found: dict[int, tuple[Span, Label]] = {}  # by the index of the span's last sentence
    for at, label in zip(places, labels, strict=True):
        if label is None or _is_error_report(own[at], label):
            continue
        start, end = spans[at]
        if at and leans(own[at]) and _gap(turn, spans, at) in _WITHIN_PARAGRAPH:
            (earlier, _), its_label = found.get(at - 1, (spans[at - 1], label))
            if end - earlier <= LONGEST:
                found.pop(at - 1, None)
                start, label = earlier, max(its_label, label, key=lambda each: each.confidence)
        found[at] = (start, end), label
    surest = sorted(found.values(), key=lambda each: -each[1].confidence)[:MOST_STATEMENTS]
    return dict(sorted(surest))


def _is_error_report(sentence: str, label: Label) -> bool:
    """Whether a sentence is more likely to describe a problem than to last."""
    [problem] = estimates(Head.PROBLEM, [features.of_note(sentence)])
    return 100 * problem > label.confidence


def _fixes(turn: Turn, before: Turn | None, classifier: Classifier) -> dict[Span, Label]:
    """Return the span and label of the fix in an assistant's turn, if it has one.

    The fix is the sentence most likely to give a cause or a remedy. An adjacent sentence is
    included if it names the symptom, may be part of the fix, or is needed to understand it.
    """
    if before is None or before.is_assistant or is_empty_answer(turn.text):
        return {}
    if cites_memory(turn.text) or not tells_of_problem(before.text):
        return {}
    spans = own_spans(turn)
    own = [turn.text[start:end] for start, end in spans]
    texts = features.of_sentences(own, turn, before)
    guesses = estimates(Head.FIX, texts)
    places = [
        at
        for at, sentence in enumerate(own)
        if guesses[at] >= LEAST_TO_EMBED_FIX and _can_be_statement(sentence)
    ]
    places = sorted(places, key=lambda at: -guesses[at])[:MOST_EMBEDDED_FOR_FIX]
    labels = classifier.labels(Head.FIX, [texts[at] for at in places], LEAST_FOR_FIX)
    found = {at: label for at, label in zip(places, labels, strict=True) if label}
    if not found:
        return {}
    best = max(found, key=lambda at: found[at].confidence)
    symptom = set(terms(before.text[: features.LONGEST_READ])) - set(terms(own[best]))
    start, end = spans[best]
    for at in (best + 1, best - 1):
        if at not in range(len(spans)) or not _can_be_statement(own[at]):
            continue
        is_leaned_on = at < best and leans(own[best])
        names_symptom = len(symptom.intersection(terms(own[at]))) > 1
        is_needed = at in places or is_leaned_on or names_symptom
        wider = min(start, spans[at][0]), max(end, spans[at][1])
        if (
            is_needed
            and not _gap(turn, spans, max(at, best)).strip()
            and wider[1] - wider[0] <= LONGEST
        ):
            start, end = wider
    return {(start, end): found[best]}


def tells_of_problem(text: str) -> bool:
    """Whether a text describes an error or a symptom near its start or end. No embedder runs."""
    return _likeliest_part(Head.PROBLEM, text) >= LEAST_FOR_PROBLEM


def tells_of_fix(answer: str, least: float = LEAST_FOR_FIX_ALONE) -> bool:
    """Whether an answer gives a cause or a remedy. No embedder runs."""
    return _likeliest_part(Head.FIX, answer) >= least


def may_last(text: str) -> bool:
    """Whether a text may contain a statement. This is a quick estimate, without the embedder."""
    return _likeliest_part(Head.LASTING, text) >= LEAST_THAT_MAY_LAST


@lru_cache(maxsize=RECENT_TEXTS)
def _likeliest_part(head: Head, text: str) -> float:
    """Return the head's highest probability over the whole text and the sentences at its ends."""
    return max(estimates(head, _parts(text)))


@lru_cache(maxsize=RECENT_TEXTS)
def _parts(text: str) -> tuple[features.Features, ...]:
    """Return the features of the whole text, and of each distinct sentence near either end."""
    parts = [text, *sentences(text[:ENDS]), *sentences(text[ENDS:][-ENDS:])]
    return tuple(map(features.of_note, dict.fromkeys(parts)))


def _can_be_statement(sentence: str) -> bool:
    if len(sentence) > LONGEST or sentence.endswith(":"):
        return False
    return bool(features.told_in(sentence)) and not is_unmarked_question(sentence)


def leans(sentence: str) -> bool:
    """Whether a sentence depends on the one before it, as "It needs a restart" does."""
    if _LEANS.match(sentence) or _INSTEAD.search(sentence):
        return True
    return len(terms(sentence)) <= FEW_TERMS and _PRONOUN.search(sentence) is not None


def _gap(turn: Turn, spans: list[Span], at: int) -> str:
    """Return the text between the sentence `spans[at]` and the one before it."""
    return turn.text[spans[at - 1][1] : spans[at][0]]


def statement_text(span: Span, turn: Turn, before: Turn | None) -> str:
    """Return the text to store for a span of a turn.

    It starts with "Speaker: " if the speaker has a name. If the span is an answer that needs its
    question, the question is quoted on a line before it.
    """
    start, end = span
    words = turn.text[start:end]
    if words == turn.text.strip():
        return texts_of(turn, before)[0]
    is_answer = start == 0 and (is_bare(words) or is_yes_or_no(words) or leans(words))
    if before and is_answer and (question := question_quoted(turn, before)):
        return f"{before.signed(question)}\n{turn.signed(words)}"
    return turn.signed(words) if turn.is_named else words
