"""A text as sentences, clauses and words, each word tied to those it must not be parted from."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby, pairwise, takewhile

import regex

from memsvc.text import roles
from memsvc.text.roles import CHINESE_FILLERS, DENSE, Role

FACTS = (Role.NUMBER, Role.IDENTIFIER, Role.NEGATION)
NEGATED_WORDS = 5  # a negation cut shorter than this often denies more than was meant
SUBJECT_WORDS = 2
CLAUSE_WORDS = 4
INTERRUPTED_CLAUSES = 2  # an aside, and the clause that goes on after it
REACH = 12  # how far a word looks for those it belongs to, which keeps the work linear

_LINE = regex.compile(r"[^\n]+")
_FENCE = regex.compile(r"\s*(?:```|~~~)")
_CODE = regex.compile(
    r"[{}]\s*$|\);\s*$|^\s*(?:\$ |def \w+\(|class \w+[(:]|import [\w.]+$|from \S+ import )"
    r"|^\s*(?:if|elif|for|while|with|except) [^=()<>]*+.+:\s*$"
    r"|^\s*(?:(?:const|let|var|export) )?[\w.\[\]]+ [-+:]?= |^(?: {4}|\t)\s*(?![-*+] |\d+\. )\S"
)
_BULLET = regex.compile(r"\s*(?:[-*+•>]|#+|\d{1,2}[.)])\s+")
_MARKS = "，。、；：！？（）「」『』“”《》【】—…"
_SPACED = rf"`[^`]{{1,200}}`|[^\s{DENSE}{_MARKS}]+"
_CHINESE = regex.compile(rf"{_SPACED}|{CHINESE_FILLERS}|(?:(?!{CHINESE_FILLERS})[{DENSE}])+")
_JAPANESE = regex.compile(rf"{_SPACED}|[\p{{Han}}\p{{Katakana}}ー]+\p{{Hiragana}}*|\p{{Hiragana}}+")
_KANA = regex.compile(r"\p{Hiragana}")
_ENGLISH = regex.compile(
    r"\b(?:[Tt]h(?:e|at|is|ey)|[Yy]our?|[Ii]t|[Ss]he|and|with|from|are|not|to|is|of|for|on|at|my)\b"
)
_SENTENCE_END = regex.compile(r"[.!?…][\"'”’)*]*\s|[。！？؟।]")
_PAUSE = regex.compile(r"[,;.!?]\s")
_CLAUSE_END = regex.compile(r"[,;—，；、]")


@dataclass(eq=False, slots=True)
class Word:
    text: str
    start: int
    role: Role
    sentence: int = 0
    clause: int = 0
    is_code: bool = False
    needs: list["Word"] = field(default_factory=list)  # whoever keeps it keeps these too
    subject: Sequence["Word"] = ()  # of a number or identifier: what its clause is about

    @property
    def end(self) -> int:
        return self.start + len(self.text)


def outline(text: str) -> list[Word]:
    words = list(_words(text))
    _number(text, words)
    if not _ENGLISH.search(text):
        for clause in clauses(words):
            _tie_whole(clause)
    for sentence in sentences(words):
        _tie(sentence)
        _tie_scopes(sentence)
    return words


def sentences(words: Sequence[Word]) -> list[list[Word]]:
    return [list(group) for _, group in groupby(words, lambda word: word.sentence)]


def clauses(words: Sequence[Word]) -> list[list[Word]]:
    return [list(group) for _, group in groupby(words, lambda word: word.clause)]


def looks_like_code(line: str) -> bool:
    return _CODE.search(line) is not None


def _words(text: str) -> Iterator[Word]:
    """A line of code is one word: a part of it would be other code."""
    pattern = _JAPANESE if _KANA.search(text) else _CHINESE
    fenced = False
    for line in _LINE.finditer(text):
        if _FENCE.match(line[0]) and line[0].count("```") < 2:
            fenced = not fenced
        elif fenced or looks_like_code(line[0]):
            found = {roles.role_of(_trim(part)) for part in line[0].split()}
            role = Role.IDENTIFIER if found.intersection(FACTS) else Role.CONTENT
            if any(map(str.isalnum, line[0])):
                yield Word(line[0].rstrip(), line.start(), role, is_code=True)
        else:
            bullet = _BULLET.match(line[0])
            start = line.start() + (bullet.end() if bullet else 0)
            for match in pattern.finditer(text, start, line.end()):
                if word := _trim(match[0]):
                    yield Word(word, match.start() + match[0].index(word), roles.role_of(word))


def _trim(chunk: str) -> str:
    word = chunk.lstrip("\"'‘([*¿¡").rstrip("\"'’.,;:!?*؟।")
    for opening, closing in ("()", "[]"):
        if word.endswith(closing) and word.count(closing) > word.count(opening):
            word = word[:-1].rstrip("\"'’.,;:!?")
    return word


def _number(text: str, words: list[Word]) -> None:
    """Give each word its sentence and its clause."""
    length = 1  # of the clause so far
    for at, (last, word) in enumerate(pairwise(words), 1):
        gap = text[last.end : word.start]
        is_wrapped = gap.strip("\r ,") == "\n" and word.text[0].islower()
        is_short_form = last.text.casefold() in roles.TITLES or (
            last.text == "No" and word.role is Role.NUMBER
        )
        if is_short_form and "." in gap:
            last.role = Role.FILLER
        new_sentence = (
            last.is_code
            or word.is_code
            or ("\n" in gap and not is_wrapped)
            or (_SENTENCE_END.search(gap) is not None and not is_short_form)
        )
        new_clause = new_sentence or _CLAUSE_END.search(gap) is not None
        if word.text == "and":  # between short stretches it joins words, not clauses
            ahead = text[word.start : words[min(at + CLAUSE_WORDS, len(words) - 1)].start]
            is_long = length > CLAUSE_WORDS and at + CLAUSE_WORDS < len(words)
            new_clause |= is_long and _PAUSE.search(ahead) is None
        else:
            new_clause |= word.text in roles.JOINTS
        length = 1 if new_clause else length + 1
        word.sentence = last.sentence + new_sentence
        word.clause = last.clause + new_clause


def _tie_whole(clause: list[Word]) -> None:
    """In a language whose small words are unknown, any of them may be the one that matters."""
    if not any(roles.is_dense(word.text) for word in clause):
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
                    word.needs += _telling(clause)[:NEGATED_WORDS]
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
    condition = next((word for word in sentence if word.text.casefold() in roles.CONDITIONS), None)
    governor: Word | None = None
    last_clause = 0  # that the governor surely reaches
    turn: list[Word] = []  # without it, "not tea but coffee" would deny both
    for at, word in enumerate(sentence):
        if governor and word.text in roles.JOINTS:
            is_inside = word.clause == sentence[at - 1].clause  # "stopped tea and now takes coffee"
            turn = [word, *_ahead(sentence, at)[: SUBJECT_WORDS if is_inside else 0]]
        if governor and word.clause > last_clause:
            last_clause = word.clause
            governor = governor if _continues_list([word, *_ahead(sentence, at)]) else None
        word.needs += [o for o in (governor, condition, *turn) if o and o is not word]
        if word.role in (Role.NEGATION, Role.HEDGE):
            governor, turn = word, []
            last_clause = word.clause + INTERRUPTED_CLAUSES * _is_interrupted(sentence, at)


def _ahead(sentence: list[Word], at: int) -> list[Word]:
    """The words that follow this one in its clause."""
    following = sentence[at + 1 : at + 1 + REACH]
    return [word for word in following if word.clause == sentence[at].clause]


def _is_interrupted(sentence: list[Word], at: int) -> bool:
    """As in "do not, for any reason, restart it"."""
    if at + 1 == len(sentence) or roles.is_dense(sentence[at].text):
        return False
    return not _ahead(sentence, at) and sentence[at + 1].text not in roles.JOINTS


def _lead(before: list[Word]) -> list[Word]:
    """The words right in front that say how a value is meant: "from", "less than"."""
    return list(
        takewhile(lambda w: w.role is Role.BOUND or w.text.casefold() in roles.LEADS, before[::-1])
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
    if roles.is_dense(word.text):
        return own[-2:] + _telling(after)[:1]
    if not own and before and before[-1].text == "but":  # "approved here but not there"
        return _telling(before)[-NEGATED_WORDS:] + before[-1:] + _negated(word, [], after)
    denied = _telling(after)[:NEGATED_WORDS]
    reach = next((at for at, other in enumerate(after) if denied and other is denied[-1]), None)
    bounds = [other for other in after[:reach] if other.role is Role.BOUND]
    # The next word stays even if it is a filler: "not only", "no longer", "not to go".
    follower = [other for other in after[:2] if not roles.is_grammar(other.text)][:1]
    return own[-1 if denied else -NEGATED_WORDS :] + follower + denied + bounds


def _owners(word: Word, before: list[Word], after: list[Word]) -> list[Word]:
    """The word that a number or identifier is of, and a number's unit and bound."""
    telling = _telling(before)
    owners = [other for other in telling[-1:] if other.clause == word.clause]
    if word.role is Role.NUMBER:
        unit = [other for other in after[:1] if not roles.is_grammar(other.text)]
        rest = after[len(unit) :]
        if not owners:  # "apixaban, 5 mg at night"
            owners = telling[-1:] + _telling(rest)[:1]
        owners += _lead(before) + unit
        if not unit and len(rest) > 1 and rest[1].role is Role.NUMBER:  # "3 to 5", "2 of 7"
            owners += rest[:2]
        elif rest and rest[0].text in ("of", "for", "per"):  # "75 mg of carprofen"
            owners += [rest[0]] * (rest[0].role is Role.BOUND) + _telling(rest[:3])[:1]
    return owners or _telling(after)[:1] or telling[-1:]
