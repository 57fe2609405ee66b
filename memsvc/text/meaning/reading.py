"""Read a text as a row of meaningful words, each with the grammar that leads up to it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum
from functools import lru_cache

from memsvc.text.meaning import lexicon, vocabulary
from memsvc.text.meaning.lexicon import CLOSED, CLOSED_PHRASES, SENSE_PHRASES, SENSES, UNITS
from memsvc.text.meaning.tokens import PAUSE, STOP, Token, tokenize
from memsvc.text.meaning.vocabulary import ARTICLES, AUXILIARIES, BE, LINKS, Kind
from memsvc.text.sameness import canonical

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
_AFTERTHOUGHT = re.compile(rf"(?:, | \()(?:{_ASIDE})\)?\.?$", re.IGNORECASE)
_SPEAKER = re.compile(r"\[?([^\W\d][\w.'-]*(?: [\w.'-]+){0,2})(?::|\]:?)\s")
_CODE = re.compile(r"\n[ \t]+[^\s*•-]|```|\s(?:[=!<>+*/|%:-]?=+|[<>*/|%^{}]+|&&)\s|[{}]|\);")
_QUOTED = re.compile(r"`[^`\n]+`")
_NO_SENSES: frozenset[int] = frozenset()
_ADVERBS = (Kind.NEGATION, Kind.MODALITY, Kind.QUANTITY, Kind.TIME)
_HAVE = {"has": "s", "have": "", "had": "ed"}
_PAST = vocabulary.words("was were did had")
_CASE_MATTERS = frozenset(map(lexicon.stem, vocabulary.CASE_MATTERS))


class Tense(Enum):
    PRESENT = "present"
    PAST = "past"
    FUTURE = "future"
    ANY = "any"  # put, cut, quit


@dataclass(slots=True)
class Word:
    token: Token
    key: str
    kind: Kind
    lead: tuple[str, ...]  # the punctuation and joining words since the word before
    link: str  # the plain prepositions in the lead
    sentence: int
    tense: Tense = Tense.PRESENT
    passive: bool = False
    senses: frozenset[int] = _NO_SENSES
    governs: frozenset[int] = _NO_SENSES  # the senses that it has with the preposition after it

    @property
    def opens_sentence(self) -> bool:
        return STOP in self.lead

    @property
    def opens_clause(self) -> bool:
        return STOP in self.lead or PAUSE in self.lead or "and" in self.lead

    @property
    def follows_be(self) -> bool:
        return not BE.isdisjoint(self.lead)

    @property
    def is_verb(self) -> bool:
        """A guess from the ending and the auxiliaries; a plural noun passes too."""
        return bool(self.token.form) or not AUXILIARIES.isdisjoint(self.lead)

    @property
    def names_things(self) -> bool:
        """Whether a word beside it is likely an identifier, as beside "branch" or "column"."""
        return self.key in _CASE_MATTERS


@dataclass(frozen=True, slots=True)
class Reading:
    text: str
    body: str  # without framing such as "Note:"
    words: tuple[Word, ...]
    keys: frozenset[str]
    fixed: frozenset[str]  # the keys that no other word can stand for
    speaker: str  # the label before a colon, if it starts with one
    is_speech: bool  # a turn of a dialogue
    verbatim: bool  # code, another language or too long: the rules of English do not apply


def read(text: str) -> Reading:
    if len(text) > LONGEST_READ:
        return Reading(canonical(text), "", (), frozenset(), frozenset(), "", False, verbatim=True)
    return _read_short(text) if len(text) <= _SHORT else _read_long(text)


def _read(text: str) -> Reading:
    text = canonical(text)
    body = _FRAMING.sub("", text)
    if "," in body[-30:] or "(" in body[-30:]:
        body = _AFTERTHOUGHT.sub("", body)
    tokens = tokenize(body)
    words = tuple(_words(tokens))
    speaker = _SPEAKER.match(body)
    return Reading(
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
_read_short = lru_cache(maxsize=4_096)(_read)
_read_long = lru_cache(maxsize=256)(_read)


def _is_speech(label: str, text: str, words: tuple[Word, ...]) -> bool:
    is_personal = any(word.key in ("i", "you", "we") for word in words)
    return is_personal or " " not in label or label.istitle() or "!" in text or "?" in text


def _is_code(text: str) -> bool:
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
            english += token.lower in CLOSED or token.key == "user" or lexicon.is_listed(token.key)
        if english > foreign:
            return True
    return False


def _words(tokens: list[Token]) -> Iterator[Word]:
    lead = [STOP]
    helpers: list[str] = []  # auxiliaries that still wait for their verb
    previous: Word | None = None
    sentence = at = 0
    while at < len(tokens):
        token, length, governs = _next_unit(tokens, at, lead)
        at += length
        if token.kind is None:
            if token.key == STOP and STOP not in lead:
                sentence += 1
                helpers = []
            elif token.key in AUXILIARIES:
                helpers.append(token.key)
            lead.append(token.key)
            continue
        word = Word(token, token.key, token.kind, (), "", sentence, governs=governs)
        if lead:
            word.lead = tuple(lead)
            word.link = " ".join([LINKS[joiner] for joiner in lead if joiner in LINKS])
            lead = []
        _classify(word, previous)
        if word.kind not in _ADVERBS and not token.lower.endswith("ly"):
            if helpers or token.form == "ed" or token.lower in vocabulary.TENSELESS:
                _conjugate(word, helpers, previous)
                helpers = []
        elif helpers and (at == len(tokens) or tokens[at].kind is None):
            _conjugate(word, helpers, previous)
        yield word
        previous = word


def _next_unit(tokens: list[Token], at: int, lead: list[str]) -> tuple[Token, int, frozenset[int]]:
    """The word or phrase that starts here, how many tokens it takes, and what it governs."""
    token = tokens[at]
    for phrase in CLOSED_PHRASES.get(token.lower, ()):
        if phrase == tuple([t.lower for t in tokens[at : at + len(phrase)]]):
            text = " ".join(phrase)
            if text != "used to" or BE.isdisjoint(lead):
                kind, key = CLOSED[text]
                return Token(text, text, key, kind), len(phrase), _NO_SENSES
    for phrase in SENSE_PHRASES.get(token.key, ()):
        parts = tokens[at : at + len(phrase)]
        if phrase == tuple([t.lower if t.key in LINKS else t.key for t in parts]):
            governs = SENSES[" ".join(phrase)] if phrase[-1] in LINKS else _NO_SENSES
            parts = parts[:-1] if governs else parts
            if len(parts) > 1:
                text, key = " ".join([t.text for t in parts]), " ".join(phrase[: len(parts)])
                form = token.form or parts[-1].form
                token = Token(text, text.lower(), key, Kind.WORD, form, parts[-1].owns)
            return token, len(parts), governs
    if token.kind is None:
        token = _joiner_with_meaning(token, tokens[at + 1 : at + 4], lead) or token
    return token, 1, _NO_SENSES


def _joiner_with_meaning(token: Token, following: list[Token], lead: list[str]) -> Token | None:
    """A joining word that is more than that here: "has a cat", "is on", "plan A", "about 20"."""
    is_last = not following or following[0].key in (STOP, PAUSE)
    if token.key in _HAVE:
        verb = next((t for t in following if t.kind not in _ADVERBS and t.key != "also"), token)
        if verb.form != "ed" and verb.key not in ("been", "had", "done", *vocabulary.TENSELESS):
            return Token(token.text, token.lower, "have", Kind.WORD, _HAVE[token.key])
    elif token.key == "a" and (is_last or (token.text == "A" and STOP not in lead)):
        return Token(token.text, token.text, token.text, Kind.LITERAL, exact=True)
    elif token.key in LINKS and (is_last or following[0].key in LINKS or following[0].key == "and"):
        return token._replace(kind=Kind.RELATION)
    elif token.key == "about" and following[0].kind is Kind.NUMBER:
        return token._replace(key="approximately", kind=Kind.QUANTITY)
    elif token.text == "Will" or (token.key == "am" and not lead and is_last):
        return token._replace(kind=Kind.NAME)
    return None


def _classify(word: Word, previous: Word | None) -> None:
    """Settle what depends on a word's place: units follow numbers, names are capitalized."""
    token = word.token
    if previous and previous.kind is Kind.NUMBER and not word.lead:
        if token.text in UNITS or token.lower in UNITS and len(token.text) > 3:
            word.kind, word.key = Kind.UNIT, UNITS.get(token.text) or UNITS[token.lower]
            return
        if word.kind is Kind.WORD and len(token.text) <= 3 and token.text != token.lower:
            word.kind, word.key = Kind.UNIT, token.text
            return
    if word.kind is Kind.WORD:
        if token.lower in UNITS and UNITS[token.lower] in vocabulary.PERIODS:
            word.kind, word.key = Kind.TIME, UNITS[token.lower]
        elif token.text != token.lower and not (word.lead == (STOP,) and token.text.istitle()):
            word.kind = Kind.NAME
        word.senses = SENSES.get(word.key, _NO_SENSES) | word.governs
    elif token.text == "May" and word.lead != (STOP,):
        word.kind = Kind.TIME


def _conjugate(word: Word, helpers: list[str], previous: Word | None) -> None:
    tenseless = word.token.lower in vocabulary.TENSELESS
    participle = (tenseless or word.token.form == "ed") and ARTICLES.isdisjoint(word.lead)
    participle = participle and not word.link
    word.passive = participle and not BE.isdisjoint(helpers)
    if "will" in helpers:
        word.tense = Tense.FUTURE
    elif not _PAST.isdisjoint(helpers) or not _HAVE.keys().isdisjoint(helpers):
        word.tense = Tense.PAST
    elif participle and not helpers and not (previous and previous.kind is Kind.NUMBER):
        word.tense = Tense.ANY if tenseless else Tense.PAST
