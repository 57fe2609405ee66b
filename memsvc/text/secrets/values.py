"""Tests that the rules share, to tell a secret from a placeholder, a name or a digest."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_PIECE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_RUN = re.compile(r"[A-Za-z0-9]+")
_DIGITS = re.compile(r"\d+")
_VARIABLE = re.compile(r"[A-Z]++(?:_[A-Z0-9]++)++")
_DIGEST = re.compile(r"[0-9a-f-]+|[0-9A-F-]+")
_PLACEHOLDER = re.compile(
    r"""
      ^ \$ (?: [{(] | (?:[A-Z][A-Z0-9_]*+|[a-z_]++|\d) (?![A-Za-z0-9!@\#%^&*+?]) )    # $TOKEN
    | ^ (?: <[^>]*+>? | \[[^]]*+]? | \#?\{[^}]*+}*+ | \{\{.* | %\w++% | %\(\w++\)s ) $
    | ^ [^\w%]*+ %s \W*+ $ | \$\{ | x{4} | X{4} | \*{3} | \.{3} | […•] | ^ (.)\1*+ $
    | (?<![A-Za-z0-9]) (?i: your | xxx | placeholder | redacted | dummy | change.?me | replace.?me )
      (?![a-z0-9])
    | (?i: example (?:key)? $ )
    """,
    re.VERBOSE,
)
_SELF_NAMING = re.compile(
    r"(?:my|your|the|some|new|old|db|user|api|access|pass(?:word|wd|phrase)?|pwd?|secret|token|key"
    r"|here|goes|value|test|wrong|secure|sample|fake|[-_ ])++",
    re.IGNORECASE,
)
_CODE = re.compile(
    r"""
      [A-Za-z_][\w.:?>-]*+ [(\[] (?: $ | ["'] | [\w.,=()\[\]]*+ $ )    # a call or a subscript
    | [A-Za-z_]\w*+ (?: (?:\??\.|::|->) [A-Za-z_]\w*+ )++ !? $             # an attribute
    | (?: ~ | \.\.? )? (?: /[\w.@-]++ )++ /? $ | [A-Za-z]:\\              # a path
    | [\w.-]++ (?: /[\w.-]++ )++ $
    | [\w.-]++ @ [\w-]++ \.[a-z]{2,}+ $                                     # an email address
    """,
    re.VERBOSE,
)
# Words that follow "password" without being one: "sha256", "12-character", "null", "keychain".
_TERM = re.compile(
    r"(?:(?:sha|md|aes|rsa|utf|base|argon|pbkdf|oauth|auth|ed|[hre]s|x|v)-?[\d.]++(?:id?|d)?"
    r"|\d++-?(?:char(?:acter)?|digit|bit|byte|day)s?|1password|[2m]fa|\d{4}-\d\d-\d\d"
    r"|true|false|none|null|nil|undefined|empty|required|optional|str|string|text|yes|prompt"
    r"|bitwarden|keepass(?:xc)?|lastpass|dashlane|keychain|!?vault|strong|weak|\(none\)|0x[0-9a-f]{40})"
    r"(?:-[a-z]++)*+",
    re.IGNORECASE,
)
# A word of printable ASCII, without the quotes and the punctuation around it.
_LOOSE_WORD = re.compile(r"[!#-&+\--9<-Z^_a-z|~][!#-&*+\--9<-Z^_a-z|~]*(?<![.?*])")
_LONGEST_WORD = 2048
_LOCATION = re.compile(r"[a-z][a-z0-9+]*+://|arn:|sha\d++[:-]")


class Secret(NamedTuple):
    """`text[start:end]` is a secret. `kind` is for people, such as "GitHub token"."""

    kind: str
    start: int
    end: int


def before(match: re.Match[str]) -> str:
    """Return the 30 characters before a match."""
    return match.string[max(0, match.start() - 30) : match.start()]


def changes_in(value: str) -> int:
    """Count the places inside words where a new piece starts: 3 in "get|User|2|x"."""
    return len(_PIECE.findall(value)) - len(_RUN.findall(value))


def is_random(value: str) -> bool:
    """Whether a value switches between cases and digits more often than a name in code would."""
    runs, changes = _RUN.findall(value), changes_in(value)
    if changes >= max(3, sum(map(len, runs)) / 4):
        return True
    return changes >= 4 and any(len(r) >= 12 and len(_DIGITS.findall(r)) >= 2 for r in runs)


def is_digest(value: str) -> bool:
    """Whether a value is hexadecimal, like a commit hash, a checksum or a UUID."""
    return bool(_DIGEST.fullmatch(value))


def is_variable(value: str) -> bool:
    """Whether a value is the name of an environment variable, such as `DB_PASSWORD`."""
    return bool(_VARIABLE.fullmatch(value))


def is_placeholder(value: str) -> bool:
    """Whether a value stands in for a secret: `$TOKEN`, `<your-key>`, `sk-xxxx`, `my_password`."""
    return bool(_PLACEHOLDER.search(value) or _SELF_NAMING.fullmatch(value))


def is_reference(value: str) -> bool:
    """Whether a value only points to a secret: it is code, a path or a URL."""
    return bool(_LOCATION.match(value) or (_CODE.match(value) and not is_random(value)))


def may_be_secret(value: str) -> bool:
    """Whether a value has 4 or more characters, and is no placeholder, reference or description."""
    is_other = is_placeholder(value) or is_reference(value) or _TERM.fullmatch(value)
    return len(value) >= 4 and not is_other


def is_generated(word: str) -> bool:
    """Whether a word looks machine-generated, so that any label nearby marks it as a secret."""
    is_mixed = changes_in(word) >= max(4, min(len(word) / 3, 8)) and _DIGITS.search(word)
    return len(word) >= 8 and bool(is_mixed) and not is_digest(word) and may_be_secret(word)


def loose_words(text: str, start: int, end: int) -> Iterator[re.Match[str]]:
    """Yield the whole words that start in `text[start:end]`, except the "//…" of a URL."""
    for word in _LOOSE_WORD.finditer(text, start, end + _LONGEST_WORD):
        if word.start() >= end:
            return
        is_cut = word.start() == start > 0 and _LOOSE_WORD.match(text, start - 1, start)
        if not (is_cut or word[0].startswith("//")):
            yield word
