"""Dependencies between words: those that a summary must keep or drop together."""

from collections.abc import Iterator, Sequence
from itertools import pairwise, takewhile

import regex

from memsvc.decay.summarizer import word_classes
from memsvc.decay.summarizer.segment import (
    FACTS,
    SENTENCE_END,
    Word,
    clauses,
    read_words,
    sentences,
)
from memsvc.decay.summarizer.word_classes import Role

NEGATED_WORDS = 5  # a negation cut shorter than this often denies more than was meant
SUBJECT_WORDS = 2
INTERRUPTED_CLAUSES = 2  # an aside, and the clause that goes on after it
REACH = 12  # how far a word looks for those it belongs to, which keeps the work linear

_ITEM = regex.compile(r"(\s*)(?:[-*+•]|\d{1,2}[.)])\s")
_ENGLISH = regex.compile(
    r"\b(?:[Tt]h(?:e|at|is|ey)|[Yy]our?|[Ii]t|[Ss]he|and|with|from|are|not|to|is|of|for|on|at|my)\b"
)


def tied_words(text: str) -> list[Word]:
    words = read_words(text)
    if not _ENGLISH.search(text):
        for clause in clauses(words):
            _tie_whole(clause)
    for sentence in sentences(words):
        _tie(sentence)
        _tie_scopes(sentence)
    for lead, item in _turned_items(text, words):
        _tie_item(lead, item)
    return words


def _tie_whole(clause: list[Word]) -> None:
    """In a language whose small words are unknown, any of them may be the one that matters."""
    if not any(word_classes.is_dense(word.text) for word in clause):
        for last, word in pairwise(clause):
            last.needs.append(word)
            word.needs.append(last)


def _tie(sentence: list[Word]) -> None:
    for at, word in enumerate(sentence):
        before, after = sentence[max(at - REACH, 0) : at], _ahead(sentence, at)
        if word.role is Role.NEGATION:
            word.needs += _negated(word, before, after)
            if _is_interrupted(sentence, at):
                aside, *rest = clauses(sentence[at + 1 : at + 1 + REACH])[:INTERRUPTED_CLAUSES]
                word.needs += aside[:NEGATED_WORDS]  # "never, commit" would say the opposite
                for clause in (aside, *rest):
                    word.needs += _denied(clause)
        elif word.role is Role.HEDGE:
            word.needs += _telling(after)[:SUBJECT_WORDS]
        elif word.role in FACTS:
            word.needs += _owners(word, before, after)
        elif any(other.role is Role.BOUND for other in before[-1:]):  # "tabs over spaces"
            word.needs += _lead(before) + _telling(before)[-1:]
        elif (
            before
            and _is_name(word)
            and _is_name(before[-1])
            and at > 1
            and before[-1].end + 1 == word.start
        ):
            word.needs.append(before[-1])
            before[-1].needs.append(word)
        if word.role in FACTS:
            word.subject = _subject(word, before)
        if word.role is Role.HEDGE and not _telling(after):  # as in "the launch was cancelled"
            for other in _telling(before):
                if other.clause == word.clause:
                    other.needs.append(word)


def _tie_scopes(sentence: list[Word]) -> None:
    """Tie words to the negation, hedge or condition that is in force, and to what ends one."""
    condition = next(
        (word for word in sentence if word.text.casefold() in word_classes.CONDITIONS), None
    )
    governor: Word | None = None
    last_clause = 0  # that the governor surely reaches
    turn: list[Word] = []  # without it, "not tea but coffee" would deny both
    for at, word in enumerate(sentence):
        if governor and word.text in word_classes.JOINTS:
            is_inside = word.clause == sentence[at - 1].clause  # "stopped tea and now takes coffee"
            turn = [word, *_ahead(sentence, at)[: SUBJECT_WORDS if is_inside else 0]]
        if governor and word.clause > last_clause:
            last_clause = word.clause
            governor = governor if _continues_list([word, *_ahead(sentence, at)]) else None
        word.needs += [o for o in (governor, condition, *turn) if o and o is not word]
        if word.role in (Role.NEGATION, Role.HEDGE):
            governor, turn = word, []
            last_clause = word.clause + INTERRUPTED_CLAUSES * _is_interrupted(sentence, at)


def _turned_items(text: str, words: list[Word]) -> Iterator[tuple[list[Word], list[Word]]]:
    """Each sentence of a list whose opening line denies or hedges it, with that line."""
    lead: list[Word] = []
    last: list[Word] = []
    depth = lead_depth = -1  # of a line's bullet; -1 without one
    for sentence in sentences(words):
        ending, *lines = text[last[-1].end if last else 0 : sentence[0].start].split("\n")
        if lines or not last:
            bullet = _ITEM.match([ending, *lines][-1])
            last_depth, depth = depth, len(bullet[1]) if bullet else -1
            if depth <= lead_depth:
                lead = []
            if not lead and depth > last_depth and not SENTENCE_END.search(f"{ending} "):
                is_turning = any(word.role in (Role.NEGATION, Role.HEDGE) for word in last)
                lead, lead_depth = last if is_turning else [], last_depth
        if lead:
            yield lead, sentence
        last = sentence


def _tie_item(lead: list[Word], item: list[Word]) -> None:
    if not lead[0].leads_list:
        lead[0].leads_list = True
        lead[0].needs += lead
    item[0].is_listed = True
    for word in item:
        word.needs.append(lead[0])
    if negation := next((word for word in lead if word.role is Role.NEGATION), None):
        negation.needs += _denied(item)


def _ahead(sentence: list[Word], at: int) -> list[Word]:
    """The words that follow this one in its clause."""
    following = sentence[at + 1 : at + 1 + REACH]
    return [word for word in following if word.clause == sentence[at].clause]


def _is_interrupted(sentence: list[Word], at: int) -> bool:
    """As in "do not, for any reason, restart it"."""
    if at + 1 == len(sentence) or word_classes.is_dense(sentence[at].text):
        return False
    return not _ahead(sentence, at) and sentence[at + 1].text not in word_classes.JOINTS


def _lead(before: list[Word]) -> list[Word]:
    """The words right in front that say how a value is meant: "from", "less than"."""
    return list(
        takewhile(
            lambda w: w.role is Role.BOUND or w.text.casefold() in word_classes.LEADS, before[::-1]
        )
    )


def _telling(words: Sequence[Word]) -> list[Word]:
    return [word for word in words if word.role not in (Role.FILLER, Role.BOUND)]


def _is_name(word: Word) -> bool:
    return word.role is Role.CONTENT and word.text.istitle()


def _continues_list(clause: list[Word]) -> bool:
    """As in "does not eat prawns, crab or mussels"."""
    texts = [word.text for word in clause]
    return "but" not in texts and (len(texts) <= 2 or "or" in texts[:3] or "nor" in texts[:3])


def _subject(word: Word, before: list[Word]) -> list[Word]:
    """The first telling words of its clause, or those that a relative clause refers to."""
    own = [other for other in before if other.clause == word.clause]
    if own and own[0].text in ("which", "who"):
        return _telling(before[: -len(own)])[-SUBJECT_WORDS:]
    run: list[Word] = []
    for other in own:
        if _telling([other]):
            run.append(other)
        elif run:
            break
    return run[:SUBJECT_WORDS]


def _negated(word: Word, before: list[Word], after: list[Word]) -> list[Word]:
    """Who or what is meant, and what is denied of it."""
    own = _telling([other for other in before if other.clause == word.clause])
    if word_classes.is_dense(word.text):
        return own[-2:] + _telling(after)[:1]
    if not own and before and before[-1].text == "but":  # "approved here but not there"
        return _telling(before)[-NEGATED_WORDS:] + before[-1:] + _negated(word, [], after)
    denied = _denied(after)
    reach = next((at for at, other in enumerate(after) if denied and other is denied[-1]), None)
    bounds = [other for other in after[:reach] if other.role is Role.BOUND]
    # The next word stays even if it is a filler: "not only", "no longer", "not to go".
    follower = [other for other in after[:2] if not word_classes.is_grammar(other.text)][:1]
    return own[-1 if denied else -NEGATED_WORDS :] + follower + denied + bounds


def _denied(words: list[Word]) -> list[Word]:
    """A short phrase keeps its fillers too: "never push" is not "never push to main"."""
    phrase = [word for word in words if not word_classes.is_grammar(word.text)]
    return phrase if len(phrase) <= NEGATED_WORDS else _telling(words)[:NEGATED_WORDS]


def _owners(word: Word, before: list[Word], after: list[Word]) -> list[Word]:
    """The word that a number or identifier is of, and a number's unit and bound."""
    telling = _telling(before)
    owners = [other for other in telling[-1:] if other.clause == word.clause]
    if word.role is Role.NUMBER:
        unit = [other for other in after[:1] if not word_classes.is_grammar(other.text)]
        rest = after[len(unit) :]
        if not owners:  # "apixaban, 5 mg at night"
            owners = telling[-1:] + _telling(rest)[:1]
        owners += _lead(before) + unit
        if not unit and len(rest) > 1 and rest[1].role is Role.NUMBER:  # "3 to 5", "2 of 7"
            owners += rest[:2]
        elif rest and rest[0].text in ("of", "for", "per"):  # "75 mg of carprofen"
            owners += [rest[0]] * (rest[0].role is Role.BOUND) + _telling(rest[:3])[:1]
    return owners or _telling(after)[:1] or telling[-1:]
