"""Secrets that are all digits: PINs, by their label, and card numbers, by their check digit."""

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
_LINKED_DIGITS = re.compile(
    rf"""
    (?: ["'*]{{0,2}} \ ?[:=：是は는은] | ['’]s
      | (?: \ [^\W\d][\w'’-]{{0,30}}+ ){{0,6}}?
        (?: \ (?: {languages.IS} | was | [-–—] ) (?: \ now | \ still )? :? | : )
      | (?P<unlinked>) )
    [ \t"'`*]{{0,8}}+ (?P<digits> [0-9]{{3,8}}+ ) (?! [A-Za-z%] | [-.,/:][0-9] )
    """,
    re.VERBOSE | re.IGNORECASE,
)
_COMPOUND = re.compile(r" (?!for|of|on|to|de|is|was)[a-z]{4,} is")  # as "the pin frequency is"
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
_OTHER_NUMBER = re.compile(
    r"(?:id|order|invoice|tracking|ref(?:erence)?|serial|imei|ticket)(?: number| no| is)*\W{0,4}$",
    re.IGNORECASE,
)


def find(text: str) -> Iterator[Secret]:
    if not _DIGITS.search(text):
        return
    for label in PIN_LABEL.finditer(text):
        if (given := _LINKED_DIGITS.match(text, label.end())) and _is_pin(label, given):
            yield Secret("PIN", *given.span("digits"))
    for number in _CARD.finditer(text):
        lead, digits = before(number), re.sub(r"\D", "", number[0])
        if _CARD_LABEL.search(lead) or (_is_valid(digits) and not _OTHER_NUMBER.search(lead)):
            yield Secret("card number", *number.span())


def _is_pin(label: re.Match[str], given: re.Match[str]) -> bool:
    if len(given["digits"]) < 4:
        return bool(label["card"])
    if label[0] not in ("pin", "Pin"):
        return True
    if _COMPOUND.match(given[0]):
        return False
    # It may be the verb, as in "pin the port to 8080".
    is_noun = re.search(r"(?i:\b(?:my|our|his|her|the|new) (?:\w+ )?)$", before(label))
    return bool(is_noun) or (given["unlinked"] is None and " to " not in given[0])


def _is_valid(digits: str) -> bool:
    """Whether it starts as an issuer's numbers do, and passes the Luhn check."""
    kept, doubled = digits[::-2], "".join(str(2 * int(each)) for each in digits[-2::-2])
    return bool(_ISSUER.match(digits)) and sum(map(int, kept + doubled)) % 10 == 0
