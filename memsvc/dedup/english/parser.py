"""Parses a text into content words, each with the function words that come before it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

from memsvc.dedup.english import vocabulary
from memsvc.dedup.english.lexicon import CLOSED, UNITS, is_listed
from memsvc.dedup.english.normalize import as_a_list
from memsvc.dedup.english.phrases import ADVERBS, HAVE, next_unit
from memsvc.dedup.english.tokenizer import STOP, Token, tokenize
from memsvc.dedup.english.vocabulary import ARTICLES, AUXILIARIES, BE, LINKS, PERIODS, Kind
from memsvc.dedup.english.word import Tense, Word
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
# An opening that adds nothing to a fact: "Note: ", "FYI, ", "The user said that ".
_FRAMING = re.compile(
    rf"^(?:(?:{_ASIDE})(?: that |[:,] | [-–—] )"
    r"|(?:the )?user (?:said|says|mentioned|noted|confirmed)(?: that| to|:)? )+",
    re.IGNORECASE,
)
_AFTERTHOUGHT = re.compile(  # An ending that adds nothing: ", by the way", " (as discussed)".
    r"(?:, | \()(?:fyi|btw|by the way|for (?:the record|reference)|just so you know"
    r"|as (?:discussed|mentioned|noted)(?: before| earlier)?)\)?\.?$",
    re.IGNORECASE,
)
# A name that opens a turn of a dialogue: "Ana: ", "[Ana Ruiz] ".
_SPEAKER = re.compile(r"\[?([^\W\d][\w.'-]*(?: [\w.'-]+){0,2})(?::|\]:?)\s")
_ROLES = vocabulary.words("user assistant human ai")
_SPOKEN = re.compile(r"\b(?:I|[Mm]y|me|[Yy]our?|[Ww]e)\b|[!?](?!\S)")  # signs of speech
_LABEL = re.compile(r"[^.:;`\n]{1,60}(?::| =| ->| [-–—]) \S")  # "Editor: vim", "port = 80"
_BOLD = re.compile(r"\*\*(\w[^*\n]{0,80})\*\*")
_WHOLE_QUOTE = re.compile(r'["“]([^"“”]+ [^"“”]+[.!])["”]')
_NOT_LATIN = re.compile(r"[^\W\d\x00-\u024f]+")
# Signs of code: an indented line, a fence, an assignment, an operator between spaces, or braces.
_CODE = re.compile(
    r"\n[ \t]+\S|```|^[^A-Z\s]\S* = |_\w* = |\s(?:[=!<>+*/|%:-]=+|[<>*/|^{}]+|&&)\s|[{}]|\);"
)
_SECRET = re.compile(r"pass(?:word|phrase|code)(?: is|:) \S+$", re.IGNORECASE)
_QUOTED = re.compile(r"`[^`\n]+`")
_PAST = vocabulary.words("was were did had")
_NAMING = vocabulary.words("named called")


@dataclass(frozen=True, slots=True, eq=False)  # caches hash it by identity
class Parse:
    """A parsed text, as the dedup rules read it."""

    text: str
    body: str  # without framing such as "Note:"
    words: Sequence[Word]
    keys: frozenset[str]
    speaker: str  # who speaks, if the text is a turn such as "Ana: I agree"; otherwise empty
    is_label: bool  # a note of the form "Label: value"
    verbatim: bool  # code, another language or too long: the rules of English do not apply


def parse(text: str) -> Parse:
    if len(text) > LONGEST_READ:
        return Parse(canonical(text), "", (), frozenset(), "", False, verbatim=True)
    return _parse_short(text) if len(text) <= _SHORT else _parse_long(text)


def _parse(text: str) -> Parse:
    text = canonical(text)
    body = _FRAMING.sub("", plain := _BOLD.sub(r"\1", text))
    if body != plain:
        body = re.sub(r"^(never|not|always) to ", r"\1 ", body)
    if spoken := _WHOLE_QUOTE.fullmatch(body):
        body = spoken[1]
    if "," in body[-30:] or "(" in body[-30:]:
        body = _AFTERTHOUGHT.sub("", body)
    tokens = tokenize(body)
    words = as_a_list(tuple(_words(tokens))) if tokens else ()
    label = _SPEAKER.match(body)
    is_speech = label and (label[1].lower() in _ROLES or _SPOKEN.search(body))
    return Parse(
        text,
        body,
        words,
        frozenset([word.key for word in words]),
        label[1].lower() if label and is_speech else "",
        is_label=not is_speech and _LABEL.match(body) is not None,
        verbatim=not words or _is_code(body) or not _is_english(body, tokens),
    )


# Two caches, so that long texts cannot take more than a few megabytes.
_parse_short = lru_cache(maxsize=4_096)(_parse)
_parse_long = lru_cache(maxsize=256)(_parse)


def _is_code(text: str) -> bool:
    """Whether a text must match exactly: it has unquoted code, or ends "password is X"."""
    if _SECRET.search(text):
        return True
    return _CODE.search(text) is not None and (
        "```" in text or _CODE.search(_QUOTED.sub("", text)) is not None
    )


def _is_english(text: str, tokens: list[Token]) -> bool:
    """Whether the text has no signs of another language, or more English words than such signs."""
    foreign = sum(
        1 for token in tokens if token.lower in vocabulary.FOREIGN and not token.text.isupper()
    )
    foreign += len(_NOT_LATIN.findall(text))
    return not foreign or foreign < sum(1 for token in tokens if _is_english_word(token))


def _is_english_word(token: Token) -> bool:
    is_function_word = token.kind is None and (len(token.text) > 2 or token.lower in ("is", "of"))
    return is_function_word or token.lower in CLOSED or is_listed(token.key)


def _words(tokens: list[Token]) -> Iterator[Word]:
    """Yield the content words of the tokens, each with its lead, kind and tense."""
    lead = [STOP]
    helpers: list[str] = []  # auxiliaries that still wait for their verb
    previous: Word | None = None
    sentence = at = 0
    while at < len(tokens):
        token, length = next_unit(tokens, at, lead)
        at += length
        if token.kind is None:
            if token.key == STOP and STOP not in lead:
                sentence += 1
                helpers = []
            elif token.key in AUXILIARIES:
                helpers.append(token.key)
            lead += ("and", "but") if token.key == "but" else (token.key,)
            continue
        word = Word(token, token.key, token.kind, sentence)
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
    """Correct a word's kind and key from its context.

    For example, "ms" after a number is a unit, and a word with a capital in mid-sentence is a name.
    """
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
    elif token.text == "May" and word.lead != (STOP,):
        word.kind = Kind.TIME


def _conjugate(word: Word, helpers: list[str], previous: Word | None, tokens: list[Token]) -> None:
    """Set a word's tense and voice from its ending and from its auxiliaries, the `helpers`."""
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
    """Whether the tokens have a phrase such as "for two years"."""
    spans = (Kind.NUMBER, Kind.QUANTITY, Kind.TIME)
    return any(
        token.key == "for"
        and (span.kind in spans or span.key in ("a", "an") or span.lower in UNITS)
        for token, span in pairwise(tokens)
    )
