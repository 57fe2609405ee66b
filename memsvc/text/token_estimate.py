"""The default token counter: it needs no download, and errs on the high side of `o200k_base`.

The text is split roughly where that tokenizer splits it, and each piece gets an estimated number of
tokens, its price. `python -m bench.tokens` measures the prices.
"""

import bisect
import math
import re
from functools import lru_cache
from typing import NamedTuple

from memsvc.text.common_words import EVERYDAY

# Every piece has a bounded length, which bounds the cache.
PIECES = re.compile(
    r"""
      [ ]?[A-Z]?[a-z]{1,40}+(?:'(?:s|t|re|ve|m|ll|d)\b)? | [ ]?I'(?:m|ve|ll|d)\b
    | [ ]?[A-Z]{1,40}(?![a-z])
    | [._(][a-z]{1,40}
    | [0-9]{1,3}
    | [ ]?[!-/:-@\[-`{-~]{1,16}
    | [ ]?[^\x00-\x7f]{1,16}
    | [ ]{1,32}(?=[ ]) | \n{1,4} | \t{1,8}(?=\t)
    | .
    """,
    re.VERBOSE | re.DOTALL,
)
ENDINGS = re.compile(r"(?:s|es|d|ed|ing|ly|er)$")
DERIVED = re.compile(
    r"(?:ing|ed|ly|ion|ment|ness|ity|[ae]nce|ive|ful|ous|[ai]ble|al|ure|ies|er)s?$"
)
UNSPEAKABLE = re.compile(r"[^aeiouy]{5}|[aeiou]{4}|q[^u]|[jvxz][^aeiouypctz]|^[^aeiouy]{3,}$")

# A text counts as English when this share of its words are everyday ones.
ENGLISH_SHARE = 0.45

# Tokens per character, for the range from each code point up to the next. None means one token per
# UTF-8 byte, which is the worst case.
SCRIPTS: dict[int, float | None] = {
    0x0080: None,
    0x00A0: 1.0,  # Latin-1
    0x0100: 1.3,  # more Latin
    0x0180: None,
    0x0386: 0.6,  # Greek
    0x03CF: None,
    0x0410: 0.47,  # Russian
    0x0450: 1.2,  # more Cyrillic
    0x0460: None,
    0x0561: 0.6,  # Armenian
    0x0587: None,
    0x05D0: 0.65,  # Hebrew
    0x05EB: None,
    0x0621: 0.6,  # Arabic
    0x064B: 1.3,  # its vowel marks, and Persian and Urdu letters
    0x06D6: None,
    0x0900: 0.7,  # Devanagari and Bengali
    0x0A00: 0.9,  # Gurmukhi and Gujarati
    0x0B00: 1.5,  # Odia
    0x0B80: 0.9,  # Tamil to Sinhala
    0x0E00: 0.7,  # Thai
    0x0E80: None,
    0x1000: 1.0,  # Myanmar
    0x1040: None,
    0x10D0: 0.6,  # Georgian
    0x10F1: None,
    0x1780: 1.0,  # Khmer
    0x17E0: None,
    0x1EA0: 1.0,  # Vietnamese
    0x1EFA: None,
    0x2013: 1.0,  # dashes and quotation marks
    0x2027: None,
    0x3000: 1.0,  # CJK punctuation
    0x3003: None,
    0x3041: 0.95,  # kana
    0x30FF: None,
    0xFF01: 1.2,  # full-width punctuation
    0xFF20: None,
    0x1F300: 3.0,  # emoji
    0x1FB00: None,
}
STARTS = list(SCRIPTS)
# Frequent Han and Hangul characters cost fewer tokens. National character sets keep those in one
# range, given here as (encoding, first code, last code, tokens).
FREQUENT = (
    ("gb2312", b"\xb0\xa1", b"\xd7\xf9", 1.15),
    ("big5", b"\xa4\x40", b"\xc6\x7e", 1.7),
    ("shift_jis", b"\x88\x9f", b"\x98\x72", 1.7),
    ("euc_kr", b"\xb0\xa1", b"\xc8\xfe", 1.1),
)


class Price(NamedTuple):
    """A piece's estimated tokens in English text and in other text.

    `englishness` is the piece's vote: a text is priced as English if the sum of votes is positive.
    """

    english: float
    foreign: float
    englishness: float = 0.0

    def plus(self, tokens: float) -> "Price":
        return Price(self.english + tokens, self.foreign + tokens, self.englishness)


def estimate(text: str) -> int:
    """Estimate a text's tokens.

    Summed over a few texts, the estimate is seldom below the `o200k_base` count. It is no upper
    bound for a single text.
    """
    if not text:
        return 0
    prices = map(_price, PIECES.findall(text))
    english, foreign, englishness = map(sum, zip(*prices, strict=True))
    tokens = math.ceil(english if englishness > 0 else foreign)
    return int(min(tokens, len(text.encode(errors="surrogatepass"))))


@lru_cache(maxsize=1 << 13)
def _price(piece: str) -> Price:
    body = piece.removeprefix(" ")
    if not body.isascii():
        space = 0.3 if body != piece else 0
        tokens = max(1.0, sum(map(_character, body)) + space)
    elif body[:1].isalpha():
        word, apostrophe, _ = body.partition("'")
        return _word(word, spaced=body != piece).plus(0.2 if apostrophe else 0)
    elif body[1:2].isalpha():  # `.name` and `_id` are often one token
        return _word(body[1:], spaced=False).plus(0.4)
    elif body.isdigit() or not body.strip():
        tokens = 1.0
    else:
        tokens = max(1.0, 0.75 * len(body))  # punctuation
    return Price(tokens, tokens)


def _word(word: str, *, spaced: bool) -> Price:
    lower, size = word.lower(), len(word)
    capital = word[0].isupper()
    if size <= 2:
        tokens = 1.25 if size == 2 and (word.isupper() or not spaced) else 1.0
        return Price(tokens, tokens + 0.15 * (size - 1))
    if word.isupper():
        return Price(0.5 * size, 0.65 * size)
    if _is_everyday(lower):
        # A word is less likely to be one token if it has an ending, a capital, or no space before
        # it.
        rarity = [lower not in EVERYDAY, capital, not spaced].count(True)
        tokens = 1 + 0.025 * rarity**2 * max(0, size - 4)
        return Price(tokens, tokens, 1 - ENGLISH_SHARE)
    if UNSPEAKABLE.search(lower):
        return Price(0.55 * size, 0.7 * size, -ENGLISH_SHARE)
    if capital or not spaced:
        english = max(1.3, 0.36 * (size - 1))
    elif DERIVED.search(lower):
        english = max(1.1, 0.17 * size)
    else:
        english = max(1.15, 0.42 * (size - 2.5))  # a long unknown word is probably jargon
    return Price(english, 0.4 + 0.32 * size, -ENGLISH_SHARE)


def _is_everyday(word: str) -> bool:
    stem = ENDINGS.sub("", word)
    return word in EVERYDAY or stem in EVERYDAY or f"{stem}e" in EVERYDAY


@lru_cache(maxsize=1 << 13)
def _character(character: str) -> float:
    if tokens := SCRIPTS[STARTS[bisect.bisect(STARTS, ord(character)) - 1]]:
        return tokens
    for charset, first, last, tokens in FREQUENT:
        code = character.encode(charset, errors="ignore")
        if len(code) == 2 and first <= code <= last:
            return tokens
    return len(character.encode(errors="surrogatepass"))
