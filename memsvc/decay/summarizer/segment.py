"""A text as sentences, clauses and words."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby, pairwise

import regex

from memsvc.decay.summarizer import word_classes
from memsvc.decay.summarizer.word_classes import CHINESE_FILLERS, DENSE, Role

FACTS = (Role.NUMBER, Role.IDENTIFIER, Role.NEGATION)
CLAUSE_WORDS = 4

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
SENTENCE_END = regex.compile(r"[.!?…][\"'”’)*]*\s|[。！？؟।]")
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
    leads_list: bool = False  # it opens a line such as "Never do these:"
    is_listed: bool = False  # it opens a sentence under such a line
    needs: list["Word"] = field(default_factory=list)  # whoever keeps it keeps these too
    subject: Sequence["Word"] = ()  # of a number or identifier: what its clause is about

    @property
    def end(self) -> int:
        return self.start + len(self.text)


def read_words(text: str) -> list[Word]:
    words = list(_words(text))
    _number(text, words)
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
            found = {word_classes.role_of(_trim(part)) for part in line[0].split()}
            role = Role.IDENTIFIER if found.intersection(FACTS) else Role.CONTENT
            if any(map(str.isalnum, line[0])):
                yield Word(line[0].rstrip(), line.start(), role, is_code=True)
        else:
            bullet = _BULLET.match(line[0])
            start = line.start() + (bullet.end() if bullet else 0)
            for match in pattern.finditer(text, start, line.end()):
                if word := _trim(match[0]):
                    yield Word(
                        word, match.start() + match[0].index(word), word_classes.role_of(word)
                    )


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
        is_short_form = last.text.casefold() in word_classes.TITLES or (
            last.text == "No" and word.role is Role.NUMBER
        )
        if is_short_form and "." in gap:
            last.role = Role.FILLER
        new_sentence = (
            last.is_code
            or word.is_code
            or ("\n" in gap and not is_wrapped)
            or (SENTENCE_END.search(gap) is not None and not is_short_form)
        )
        new_clause = new_sentence or _CLAUSE_END.search(gap) is not None
        if word.text == "and":  # between short stretches it joins words, not clauses
            ahead = text[word.start : words[min(at + CLAUSE_WORDS, len(words) - 1)].start]
            is_long = length > CLAUSE_WORDS and at + CLAUSE_WORDS < len(words)
            new_clause |= is_long and _PAUSE.search(ahead) is None
        else:
            new_clause |= word.text in word_classes.JOINTS
        length = 1 if new_clause else length + 1
        word.sentence = last.sentence + new_sentence
        word.clause = last.clause + new_clause
