"""Finds secrets that are all digits: PINs by their label, and card numbers by their checksum."""

import re
from collections.abc import Iterator

from memsvc.text.secrets import languages
from memsvc.text.secrets.values import Secret, before

PIN_LABEL = re.compile(
    r"""
    (?<![a-zа-я])
    (?: (?: pin | пин | puk ) (?: [-_ ]? (?: code | number | kod | код ) )? | geheimzahl | 暗証番号
      | code\ (?: secret | confidentiel ) | (?P<card> cv[vc]2? | security\ code ) )
    (?![a-z])
    """,
    re.VERBOSE | re.IGNORECASE,
)
_WORD = r"\ [^\W\d][\w'’-]{0,30}+"
# Matches from the end of a PIN's label to its digits: ": 1234", " for my card is 1234". Other words
# in between must start with one such as "for", so "the PIN timeout is 3000" is no match.
_LINKED_DIGITS = re.compile(
    rf"""
    (?: \ \( [^)\n]{{1,40}}+ \) )?
    (?: ["'*]{{0,2}} \ ?[:=：是は는은] | ['’]s
      | (?: \ (?: {languages.OF} | the | my | is | was | has | should | will | must | [^\W\d_a-z]+ )
            (?:{_WORD}){{0,5}}? )??
        (?: \ (?: {languages.IS} | was | be | [-–—] ) (?: \ now | \ still | \ \w+ly )? :? | : )
      | (?: \ (?:for|of|от) (?:{_WORD}){{1,2}}? (?=\ [0-9]+\.?$) )? (?P<unlinked>) )
    [ \t"'`*]{{0,8}}+ (?P<digits> [0-9]{{3,8}}+ ) (?! [A-Za-z%] | [-.,/:][0-9] )
    """,
    re.VERBOSE | re.IGNORECASE,
)
_DIGITS_FIRST = re.compile(r"(?<![\w.,/:-])([0-9]{4,8}) is (?:my|our|his|her|the) (?:\w+ )?$")
_LAST_WORD = re.compile(r"[.,;!\n]| (?:for|and)\b|$")
# In India, a postal code is a PIN.
_ADDRESS = re.compile(r"\b(?:address|postal|road|street|nagar|city|district)\b", re.IGNORECASE)
_DIGITS = re.compile(r"[0-9]{3}")
_CARD = re.compile(
    r"""
    [2-6] (?<! [A-Za-z0-9_.+#-]. ) (?<! [0-9]\ . ) [0-9]{3}
    (?: (?P<gap>[ -]) (?: [0-9]{4} (?P=gap) [0-9]{4} (?P=gap) [0-9]{4}
                        | [0-9]{6} (?P=gap) [0-9]{4,5} )
      | [0-9]{11,12} )
    (?! [A-Za-z0-9_] | [.-][0-9] | (?P=gap)[0-9]{4} )
    """,
    re.VERBOSE,
)
_ISSUER = re.compile(r"4|5[1-5]|2[2-7]|3[04-8]|6[0245]")
_CARD_LABEL = re.compile(r"(?:card|visa|amex)(?:[_ ]?number| no| is)*\W{0,4}$", re.IGNORECASE)
_OTHER_CARD = re.compile(
    r"(?:library|loyalty|member\w*|club|student|insurance|health|\bid|sim) card", re.I
)
_NAMED = re.compile(
    r"(?:(?<![a-z])(?:id|ref|port|room|line|page|year|issue|pr)|order|invoice|tracking|reference"
    r"|serial|imei|ticket|build|version|flight|localhost)s?(?: number| no| is)*\W{0,4}$|[$€£¥#]$",
    re.IGNORECASE,
)
_YEAR = re.compile(r"\b(?:in|since|until|from|by|of|year|[A-Z][a-z]+ \d\d?,) (?:19|20)\d\d$", re.I)
_UNIT = re.compile(
    r" ?[%€]| (?:ms|s|[kMG]?Hz|[kMG]i?B|[kcm]?m|k?g|px|per|yen|rupees|euros?|dollars"
    r"|pounds|USD|EUR|met(?:re|er)s|miles|seconds|minutes|hours|days|times"
    r"|bytes|tokens|rows|lines|words|users|people)\b"
)


def find(text: str) -> Iterator[Secret]:
    if not _DIGITS.search(text):
        return
    for label in PIN_LABEL.finditer(text):
        if (given := _LINKED_DIGITS.match(text, label.end())) and _is_pin(label, given):
            yield Secret("PIN", *given.span("digits"))
        elif _LAST_WORD.match(text, label.end()) and (
            given := _DIGITS_FIRST.search(text, max(0, label.start() - 40), label.start())
        ):
            yield Secret("PIN", *given.span(1))
    for number in _CARD.finditer(text):
        lead, digits = before(number), re.sub(r"\D", "", number[0])
        is_called_a_card = _CARD_LABEL.search(lead) and not _OTHER_CARD.search(lead)
        if is_called_a_card or (_is_valid(digits) and not _NAMED.search(lead)):
            yield Secret("card number", *number.span())


def is_of_something_else(text: str, start: int, end: int) -> bool:
    """Whether `text[start:end]` is a number that its context shows to be a port, year or amount."""
    lead = max(0, start - 30)
    return text[start:end].isdigit() and bool(
        _NAMED.search(text, lead, start) or _YEAR.search(text, lead, end) or _UNIT.match(text, end)
    )


def is_postal(digits: str, around: str) -> bool:
    return len(digits) == 6 and bool(_ADDRESS.search(around))


def _is_pin(label: re.Match[str], given: re.Match[str]) -> bool:
    digits = given["digits"]
    if _UNIT.match(given.string, given.end()) or is_postal(digits, before(label) + given[0]):
        return False
    if len(digits) < 4:
        return bool(label["card"])
    if label[0] not in ("pin", "Pin"):
        return True
    # It may be the verb, as in "pin the port to 8080".
    is_noun = re.search(r"(?i:\b(?:my|our|his|her|the|new) (?:\w+ )?)$", before(label))
    return bool(is_noun) or (given["unlinked"] is None and " to " not in given[0])


def _is_valid(digits: str) -> bool:
    """Whether a card number starts with a known issuer's prefix and passes the Luhn check."""
    kept, doubled = digits[::-2], "".join(str(2 * int(each)) for each in digits[-2::-2])
    return bool(_ISSUER.match(digits)) and sum(map(int, kept + doubled)) % 10 == 0
