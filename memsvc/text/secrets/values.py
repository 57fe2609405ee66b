"""What the rules share: their result, and telling a secret from a placeholder, name or digest."""

import re
from typing import NamedTuple

_PIECE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_RUN = re.compile(r"[A-Za-z0-9]+")
_DIGITS = re.compile(r"\d+")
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
    r"|here|goes|value|[-_ ])++",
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
_LOCATION = re.compile(r"[a-z][a-z0-9+]*+://|arn:|sha\d++[:-]")


class Secret(NamedTuple):
    """`text[start:end]` is a secret. `kind` is for people, such as "GitHub token"."""

    kind: str
    start: int
    end: int


def changes_in(value: str) -> int:
    """How often a word goes on with a capital, a digit, or a letter after a digit."""
    return len(_PIECE.findall(value)) - len(_RUN.findall(value))


def is_random(value: str) -> bool:
    """Whether case and digits change within its words more often than they do in names."""
    runs, changes = _RUN.findall(value), changes_in(value)
    if changes >= max(3, sum(map(len, runs)) / 4):
        return True
    return changes >= 4 and any(len(r) >= 12 and len(_DIGITS.findall(r)) >= 2 for r in runs)


def is_digest(value: str) -> bool:
    """Whether it could be a commit hash, a checksum or a UUID."""
    return bool(_DIGEST.fullmatch(value))


def is_placeholder(value: str) -> bool:
    """`$TOKEN`, `<your-key>`, `sk-xxxx`, `my_password` and the like."""
    return bool(_PLACEHOLDER.search(value) or _SELF_NAMING.fullmatch(value))


def is_reference(value: str) -> bool:
    """Whether it says where a secret is: code, a path or a URL."""
    return bool(_LOCATION.match(value) or (_CODE.match(value) and not is_random(value)))
