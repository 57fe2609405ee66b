"""Reads tokens in context: joins phrases such as "no longer", and resolves ambiguous words."""

from typing import NamedTuple

from memsvc.dedup.english.lexicon import CLOSED, CLOSED_PHRASES
from memsvc.dedup.english.tokenizer import PAUSE, STOP, Token
from memsvc.dedup.english.vocabulary import BE, LINKS, PERIODS, Kind, words

ADVERBS = (Kind.NEGATION, Kind.MODALITY, Kind.QUANTITY, Kind.TIME)
HAVE = {"has": "s", "have": "", "had": "ed"}

_LIKE_BE = words("get gets stay stays remain remains")
_AMBIGUOUS = _LIKE_BE | HAVE.keys() | LINKS.keys()
_AMBIGUOUS |= words("but is around a an am will together along both like")
_END = Token(STOP, STOP, STOP, None)


class Unit(NamedTuple):
    token: Token
    length: int = 1  # in tokens


def next_unit(tokens: list[Token], at: int, lead: list[str]) -> Unit:
    """Return the word or phrase that starts at `tokens[at]`, as one token.

    `lead` has the function words just before it.
    """
    token = tokens[at]
    if token.lower in _LIKE_BE and at + 1 < len(tokens) and tokens[at + 1].is_participle:
        return Unit(Token(token.text, "is", "is", None))
    for phrase in CLOSED_PHRASES.get(token.lower, ()):
        if phrase == tuple([t.lower for t in tokens[at : at + len(phrase)]]):
            text = " ".join(phrase)
            if text != "used to" or BE.isdisjoint(lead):
                kind, key = CLOSED[text]
                return Unit(Token(text, text, key, kind), len(phrase))
    if token.lower in _AMBIGUOUS:
        before, after = tokens[max(at - 3, 0) : at], [*tokens[at + 1 : at + 4], _END]
        return Unit(_in_context(token, before, after, lead) or token)
    return Unit(token)


def _in_context(
    token: Token, before: list[Token], after: list[Token], lead: list[str]
) -> Token | None:
    """Return an ambiguous token as its context defines it, or `None` to leave it unchanged."""
    following = after[0]
    is_last = following.key in (STOP, PAUSE)
    match token.lower:
        case "has" | "have" | "had":  # a main verb, unless a participle follows
            verb = next(t for t in after if t.kind not in ADVERBS and t.key != "also")
            if not (verb.is_participle or verb.key in ("been", "had")):
                return Token(token.text, token.lower, "have", Kind.WORD, HAVE[token.lower])
        case "is" if following.key == "been":  # it's been
            return token._replace(key="has")
        case "but" if before and before[-1].kind not in (Kind.QUANTITY, Kind.NEGATION):
            return token._replace(kind=None)  # a conjunction, unlike in "all but one"
        case "like" if not BE.isdisjoint(lead):
            return token._replace(kind=Kind.RELATION, key="similar to")
        case "together" | "along" if following.key == "with":
            return token._replace(kind=None)
        case "both" if following.key != "of" and any(t.key == "and" for t in after[1:]):
            return token._replace(kind=None)
        case "using" if not BE.isdisjoint(lead):
            return Token(token.text, token.lower, "use", Kind.WORD, "ing")
        case "about" | "around" if following.kind is Kind.NUMBER:
            return token._replace(key="approximately", kind=Kind.QUANTITY)
        case "a" | "an" if following.lower in PERIODS:  # "5 km a day", or "for a day"
            is_rate = not lead and any(t.kind is Kind.NUMBER for t in before)
            key, kind = ("all", Kind.QUANTITY) if is_rate else ("1", Kind.NUMBER)
            return token._replace(key=key, kind=kind)
        case "a" if is_last or (token.text == "A" and STOP not in lead):  # plan A
            return Token(token.text, token.text, token.text, Kind.LITERAL, exact=True)
        case "am" if before and before[-1].kind is Kind.NUMBER:
            return token._replace(kind=Kind.UNIT)
        case "will" if token.text == "Will":
            return token._replace(kind=Kind.NAME)
        case link if link in LINKS and (is_last or following.key in (*LINKS, "and")):  # "it is on"
            return token._replace(kind=Kind.RELATION)
    return None
