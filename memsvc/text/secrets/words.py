"""Tells a password made of plain words from a remark about one: "the password is expired"."""

import re

from memsvc.text.analyzer import STOP_WORDS
from memsvc.text.common_words import EVERYDAY

_ADJECTIVE = re.compile(
    r".*(?:ed|ing|(?<!f)ly|ble|ive|ful|less|ous|al|[ae]nt|[ao]ry|ic|er|est|[dtk]en|wn|where|stairs)"
    r"|(?:in|un)?(?:correct|valid|secure|safe|set|clear)|unique|complex|obsolete|plaintext|random"
    r"|garbage|rubbish|gibberish|nonsense|overkill"
)
# Adjectives, participles and adverbs by their prefixes and endings: first German and Dutch, then
# French, Spanish, Portuguese and Italian. Last come irregular ones often said of passwords.
_FOREIGN_ADJECTIVE = re.compile(
    r"""
      (?: ab | an | auf | aus | ein | op | uit )? (?: ge | ver | be | er | ent | hinter )
      \w+ (?: [td] | en )
    | \w+ (?: ig | lich | lijk | ba+r | sch | lo+s | iert | eerd | ach | sicher | ekt | eim | ers )
    | \w+ (?: [ao]ire | eux | if | ique | e?ment | [ae]nte | ble | vel | al | ale | ica | [bct]ile?
            | (?: ec | re | et | r ) t [aeo]? | [aiu][dt][ao] | [ao]ri[ao] | iv[ao] | [cg]ur[aeo] )
    | (?: in | on | un | compl | compro | simpl | sempl | senci | dis | diver | anti | anci ) \w+
    | leicht | schlecht | kaputt | \w+selbe | \w+zelfde | mauvais | nouveau | requis | robuste
    | ailleurs | pequena | debole | vecchia | stessa
    """,
    re.VERBOSE,
)
_INFLECTED = re.compile(r"(\w{3,}?)(?:ed|ing|ly)")
_ADVERB = re.compile(r"\w{3,}(?:mente|[em]ment|lich|lijk)")
_NO_ANSWER = (
    "thanks",
    "continue",
    "cancel",
    "forgot",
    "forgotten",
    "unknown",
    "nevermind",
    "whatever",
)
_OF_A_SENTENCE = STOP_WORDS | {
    *("first", "next", "later", "instead", "please", "sorry", "every", "see", "ask"),
    *("not", "nicht", "keine", "niet", "non", "pas"),
}
_PHRASE = re.compile(r"[A-Za-z]{3,}+(?: [A-Za-z]{3,}+){1,6} (?:[A-Za-z]{3,}+|[0-9]++)")


def is_odd(word: str, *, is_foreign: bool = False) -> bool:
    """Whether `word` in "the password is `word`" is the password, and not a description of it."""
    if len(word) < 6 or not word.isascii() or word in EVERYDAY or _ADJECTIVE.fullmatch(word):
        return False
    return not (is_foreign and _FOREIGN_ADJECTIVE.fullmatch(word))


def is_talk(word: str) -> bool:
    """Whether a word is ordinary speech even where a password is expected: "checking", "thanks"."""
    word = word.lower()
    if inflected := _INFLECTED.fullmatch(word):
        return word.endswith("ed") or not EVERYDAY.isdisjoint([inflected[1], inflected[1] + "e"])
    return word in _NO_ANSWER or bool(_ADVERB.fullmatch(word))


def is_passphrase(text: str) -> bool:
    """Whether a text may be a passphrase: three to eight words that do not read as a sentence.

    A word such as "the" or "working" makes it a sentence.
    """
    words = text.lower().split()
    return bool(_PHRASE.fullmatch(text)) and not any(
        word in _OF_A_SENTENCE or is_talk(word) for word in words
    )
