"""Parses a text into content words, each with the function words that lead up to it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

from memsvc.dedup.english import lexicon, vocabulary
from memsvc.dedup.english.lexicon import CLOSED, SENSES, UNITS
from memsvc.dedup.english.normalize import plainly
from memsvc.dedup.english.phrases import ADVERBS, HAVE, next_unit
from memsvc.dedup.english.tokenizer import STOP, Token, tokenize
from memsvc.dedup.english.vocabulary import ARTICLES, AUXILIARIES, BE, LINKS, PERIODS, Kind
from memsvc.dedup.english.word import NO_SENSES, Tense, Word
from memsvc.text.calendar_words import MONTHS
from memsvc.text.content_hash import canonical

# Past this many characters the models see only a part of a text, so only a copy is a duplicate.
LONGEST_READ = 2_000
_SHORT = 300

_ASIDE = """note|notes|nb|fyi|reminder|remember|recall|memo|fact|learned|observation|context
    |important|heads[ -]up|(?:just )?(?:as )?a (?:quick )?(?:reminder|note)|quick (?:note|reminder)
    |note to self|noted|noting|please note|(?:keep|bear) in mind|worth noting|do(?: not|n't) forget
    |for (?:the record|(?:future )?reference|context|your information)|by the way|btw|once again
    |just so you know|as (?:discussed|mentioned|noted|you know)(?: before| earlier)?|again
    |to (?:recap|repeat|reiterate|be clear)|in short|confirmed""".replace("\n    ", "")
_FRAMING = re.compile(
    rf"^(?:(?:{_ASIDE})(?: that |[:,] | [-–—] )"
    r"|(?:the )?user (?:mentioned|noted|confirmed) that )+",
    re.IGNORECASE,
)
_AFTERTHOUGHT = re.compile(
    r"(?:, | \()(?:fyi|btw|by the way|for (?:the record|reference)|just so you know"
    r"|as (?:discussed|mentioned|noted)(?: before| earlier)?)\)?\.?$",
    re.IGNORECASE,
)
_SPEAKER = re.compile(r"\[?([^\W\d][\w.'-]*(?: [\w.'-]+){0,2})(?::|\]:?)\s")
_CODE = re.compile(r"\n[ \t]+\S|```|\s(?:[=!<>+*/|%:-]?=+|[<>*/|^{}]+|&&)\s|[{}]|\);")
_SECRET = re.compile(r"pass(?:word|phrase|code)(?: is|:) \S+$", re.IGNORECASE)
_QUOTED = re.compile(r"`[^`\n]+`")
_PAST = vocabulary.words("was were did had")
_NAMING = vocabulary.words("named called")


@dataclass(frozen=True, slots=True)
class Parse:
    text: str
    body: str  # without framing such as "Note:"
    words: Sequence[Word]
    keys: frozenset[str]
    fixed: frozenset[str]  # the keys that no other word can stand for
    speaker: str  # the label before a colon, if it starts with one
    is_speech: bool  # a turn of a dialogue
    verbatim: bool  # code, another language or too long: the rules of English do not apply


def parse(text: str) -> Parse:
    if len(text) > LONGEST_READ:
        return Parse(canonical(text), "", (), frozenset(), frozenset(), "", False, verbatim=True)
    return _parse_short(text) if len(text) <= _SHORT else _parse_long(text)


def _parse(text: str) -> Parse:
    text = canonical(text)
    body = _FRAMING.sub("", text)
    if "," in body[-30:] or "(" in body[-30:]:
        body = _AFTERTHOUGHT.sub("", body)
    tokens = tokenize(body)
    words = plainly(tuple(_words(tokens)))
    speaker = _SPEAKER.match(body)
    return Parse(
        text,
        body,
        words,
        frozenset([word.key for word in words]),
        frozenset([w.key for w in words if w.kind is Kind.NUMBER or w.kind is Kind.LITERAL]),
        speaker[1].lower() if speaker else "",
        is_speech=speaker is not None and _is_speech(speaker[1], body, words),
        verbatim=not words or _is_code(body) or not _is_english(tokens),
    )


# Two caches, so that long texts cannot take more than a few megabytes.
_parse_short = lru_cache(maxsize=4_096)(_parse)
_parse_long = lru_cache(maxsize=256)(_parse)


def _is_speech(label: str, text: str, words: Sequence[Word]) -> bool:
    is_personal = any(word.key in ("i", "you", "we") for word in words)
    return is_personal or " " not in label or label.istitle() or "!" in text or "?" in text


def _is_code(text: str) -> bool:
    if _SECRET.search(text):
        return True
    return _CODE.search(text) is not None and (
        "```" in text or _CODE.search(_QUOTED.sub("", text)) is not None
    )


def _is_english(tokens: list[Token]) -> bool:
    foreign = sum([token.lower in vocabulary.FOREIGN for token in tokens])
    english = 0
    for token in tokens:
        if token.kind is None:
            english += len(token.text) > 2 or token.lower in ("is", "of")
        elif token.kind is not Kind.LITERAL:
            english += (
                token.lower in CLOSED
                or token.key == "user"
                or lexicon.is_listed(token.key)
                or token.lower in vocabulary.CASE_MATTERS
                or token.form == "ed"
            )
        if english > foreign:
            return True
    return False


def _words(tokens: list[Token]) -> Iterator[Word]:
    lead = [STOP]
    helpers: list[str] = []  # auxiliaries that still wait for their verb
    previous: Word | None = None
    sentence = at = 0
    while at < len(tokens):
        token, length, governs = next_unit(tokens, at, lead)
        at += length
        if token.kind is None:
            if token.key == STOP and STOP not in lead:
                sentence += 1
                helpers = []
            elif token.key in AUXILIARIES:
                helpers.append(token.key)
            lead += ("and", "but") if token.key == "but" else (token.key,)
            continue
        word = Word(token, token.key, token.kind, sentence, governs=governs)
        if lead:
            word.lead = tuple(lead)
            word.link = " ".join([LINKS[joiner] for joiner in lead if joiner in LINKS])
            lead = []
        _classify(word, previous)
        if word.kind not in ADVERBS and not token.lower.endswith("ly"):
            if helpers or token.form == "ed" or token.is_tenseless:
                _conjugate(word, helpers, previous, tokens)
                helpers = []
        elif helpers and (at == len(tokens) or tokens[at].kind is None):
            _conjugate(word, helpers, previous, tokens)
        yield word
        previous = word


def _classify(word: Word, previous: Word | None) -> None:
    """Settle what depends on a word's place: units follow numbers, names are capitalized."""
    token = word.token
    if previous and word.link in ("", "of"):
        for day, month in ((previous, word), (word, previous)):
            if day.kind is Kind.NUMBER and month.key in MONTHS:
                day.key = day.key.removesuffix("th")
    if previous and previous.kind is Kind.NUMBER and not word.lead:
        if token.text in UNITS or (token.lower in UNITS and len(token.text) > 3):
            word.kind, word.key = Kind.UNIT, UNITS.get(token.text) or UNITS[token.lower]
            return
        if word.kind is Kind.WORD and len(token.text) <= 3 and token.text != token.lower:
            word.kind, word.key = Kind.UNIT, token.text
            return
    if word.kind is Kind.WORD:
        if token.lower in UNITS and UNITS[token.lower] in PERIODS:
            word.kind, word.key = Kind.TIME, UNITS[token.lower]
        elif token.text != token.lower and not (word.lead == (STOP,) and token.text.istitle()):
            word.kind = Kind.NAME
        word.senses = SENSES.get(word.key, NO_SENSES) | word.governs
    elif token.text == "May" and word.lead != (STOP,):
        word.kind = Kind.TIME


def _conjugate(word: Word, helpers: list[str], previous: Word | None, tokens: list[Token]) -> None:
    is_adjective = bool(word.link) or not ARTICLES.isdisjoint(word.lead)
    if previous and not word.lead:
        is_adjective = previous.token.owns or previous.kind is Kind.NUMBER
        if word.token.lower in _NAMING and not previous.opens_sentence:
            is_adjective = True
    is_participle = word.token.is_participle and not is_adjective
    word.passive = is_participle and not BE.isdisjoint(helpers)
    if "will" in helpers:
        word.tense = Tense.FUTURE
    elif not _PAST.isdisjoint(helpers):
        word.tense = Tense.PAST
    elif not HAVE.keys().isdisjoint(helpers):
        word.tense = Tense.ONGOING if _has_duration(tokens) else Tense.PAST
    elif is_participle and not helpers:
        word.tense = Tense.ANY if word.token.is_tenseless else Tense.PAST


def _has_duration(tokens: list[Token]) -> bool:
    spans = (Kind.NUMBER, Kind.QUANTITY, Kind.TIME)
    return any(
        token.key == "for"
        and (span.kind in spans or span.key in ("a", "an") or span.lower in UNITS)
        for token, span in pairwise(tokens)
    )
