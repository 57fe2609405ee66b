"""Secrets that only their label gives away: `DB_PASSWORD=…`, `"apiKey": "…"`, "my token is …"."""

import re
from collections.abc import Iterator

from memsvc.text.common_words import EVERYDAY
from memsvc.text.secrets.secret import Secret
from memsvc.text.secrets.values import (
    changes_in,
    is_digest,
    is_placeholder,
    is_random,
    is_reference,
)

# The last word of a name. The short ones must start a word, as `monkey` and `bypass` do not.
_LABEL = re.compile(
    r"""
    (?=[AaCcKkPpSsTtIi])
    (?: (?P<password> (?i: pass(?:word|wd|phrase|code) | identified\ by )
                    | (?:(?<![A-Za-z])(?i:pass|pwd?) | (?<=[a-z])P(?:ass|wd)) )
      | (?P<secret> (?i: secret (?:[-_\ ]?key)? ) )
      | (?P<token> (?i: token | credentials? ) | (?<![A-Za-z])(?i:auth|pat) )
      | (?P<key> (?i: (?:api|access|account|private|auth|signing|encryption|licen[sc]e|subscription)
                      [-_\ ]?key ) )
      | (?P<any_key> (?<![A-Za-z])(?i:key) | (?<=[a-z])Key )
    )
    (?i: [-_]? (?: \d{1,2} | prod(?:uction)? | dev | staging | test | live | base | value ) )?
    (?![A-Za-z0-9_])
    """,
    re.VERBOSE,
)
_LINK = re.compile(
    r"""
    [\\"'`*\]]{0,6}+
    (?: (?P<assigns>
            \s{1,40}+ value: | ,\s{0,40}+"value": | \ value=     # a list of names and values
          | (?: :\ ?[Ss]tr(?:ing)? )? [ \t]{0,40}+ (?: := | => | =(?!=) | [:：] ) (?:\*\*(?=\s))?
          | > (?=[^<\n]{1,200}+</) )
      | (?: \ (?: for|of|on|to|in|at|from|I|we|you ) (?: \ [\w.@/'-]{1,40}+ ){1,6}? | \ \([^)\n]{1,40}+\) )?
        (?P<says> : | (?: \ (?:is|was|to|be) | ['’]s | \ (?:set|changed|reset)\ to )
                      (?: \ (?:now|still|just|set\ to|changed\ to) )? :? (?=\s) | \ = )
      | (?<=["']), | \ [-–—|] (?=\ ) | (?=[ \t])
    )
    [ \t]{0,40}+ (?P<next_line> (?:\r?\n){1,2}+ [ \t]{0,40}+ (?:```\w{0,12}\r?\n)? )?
    """,
    re.VERBOSE,
)
_VALUE = re.compile(
    r"""
      (?P<quote> \\{0,3}+["'] | ` | \*\*(?!\*) ) (?P<quoted> (?: (?!(?P=quote)) (?:\\.|[^\n]) )*+ ) (?P=quote)
    | [“‘] (?P<curly> [^\n“‘”’]++ ) [”’]
    | \\{0,3}+["'`]? (?P<bare>
        (?: (?! [&;,][\w-]{1,30}+[=:] | </ | \\[nr"] ) [^\s"'`\u2000-\u9fff\uff00-\uffef] )+ (?<![.,;:)\]}\\]) )
    """,
    re.VERBOSE,
)
_JUDGED = 256  # characters of a value; reading all after every label would not be linear
_NOT_SECRET = re.compile(
    r"(?:pub(?:lic|lishable)?|cache|idempotency|primary|foreign|partition|sort|object|host|gpg|ssh"
    r"|site|page|next|continuation|sync|cancel(?:lation)?)[-_ ]?$",
    re.IGNORECASE,
)
# What people say of a password, and what programs have in the place of one.
_TERM = re.compile(
    r"(?:(?:sha|md|aes|rsa|utf|base|argon|pbkdf|oauth|auth|ed|[hre]s|x|v)-?\d++(?:id?|d)?|1password"
    r"|\d++(?=-?[a-z]{2})-?(?:char(?:acter)?|digit|bit|byte|day)s?|[2m]fa|\d{4}-\d\d-\d\d"
    r"|true|false|none|null|nil|undefined|empty|required|optional|str|string|text|yes|prompt)"
    r"(?:-[a-z]++)*+",
    re.IGNORECASE,
)
_WORDS = re.compile(r"[^\W\d]++(?:[-/'’ ][^\W\d]++)*+[!?]*+")
_CLAUSE_END = re.compile(r"[.,;!?)]*+(?:[ \t]*+(?:[\r\n]|\Z)|(?<=[.,;])\s| and\b)")
_ADJECTIVE = re.compile(
    r".*(?:ed|ing|ly|ble|ive|ful|less|ous|al|[ae]nt|[ao]ry|ic|er|est|[dtk]en|wn)"
    r"|(?:in|un)?(?:correct|valid|secure|safe|set|clear)|unique|complex|obsolete|plaintext|random"
)
_KINDS = {"password": "password", "secret": "secret", "token": "token"}


def find(text: str) -> Iterator[Secret]:
    at = 0
    while label := _LABEL.search(text, at):
        at = label.end()
        link = _LINK.match(text, at)
        value = link and _VALUE.match(text, link.end(), link.end() + _JUDGED)
        if link and value and _is_secret(text, label, link, value):
            whole = _VALUE.match(text, link.end()) if value.end() - at > _JUDGED - 8 else value
            assert whole
            start, at = whole.span(str(whole.lastgroup))
            yield Secret(_KINDS.get(str(label.lastgroup), "API key"), start, at)


def _is_secret(text: str, label: re.Match[str], link: re.Match[str], match: re.Match[str]) -> bool:
    value, kind = match[str(match.lastgroup)], label.lastgroup
    if len(value) < 4 or is_placeholder(value) or is_reference(value) or _TERM.fullmatch(value):
        return False
    before = text[max(0, label.start() - 20) : label.start()]
    if kind != "password" and _NOT_SECRET.search(before):
        return False
    linked = bool(link["assigns"] or link["says"] or re.search(r"(?<!\S)--[\w-]*$", before))
    variable = label[0].isupper() and link[0] == "="  # as in a shell or a `.env` file
    quoted = match.lastgroup != "bare"
    if is_random(value) and " " not in value and len(value) >= (8 if linked else 16):
        if kind == "any_key":
            in_url = before.endswith(("?", "&"))
            return len(value) >= 20 and (variable or in_url or not is_digest(value))
        return True
    if link["next_line"]:
        return False
    if kind == "password":
        if label[0].lower() == "pass" and not before.endswith(("_", ".")) and not link["assigns"]:
            return False  # the verb
        if label[0].lower() == "identified by" and not quoted:
            return False
        literal = variable or (quoted and "`" not in match[0] and (linked or label[0].isupper()))
        stated = link[0].strip() in (":", "is", "is:") or "value" in link[0] or value.isdigit()
        stated = linked and stated and bool(_CLAUSE_END.match(text, match.end()))
        return _is_password(value, literal=literal, linked=linked, stated=stated)
    if kind == "any_key" or not link["assigns"] or " " in value or len(value) < 8:
        return False
    if kind == "secret" and variable:
        return not re.fullmatch(r"[A-Z_]+", value)
    return (variable or quoted) and bool(re.search(r"[A-Za-z]\d{3}|\d{3}[A-Za-z]", value))


def _is_password(value: str, *, literal: bool, linked: bool, stated: bool) -> bool:
    """People choose passwords, so any value can be one. The plainer it is, the more proof it needs."""
    if re.fullmatch(r"[A-Z]+(?:_[A-Z0-9]+)+", value):
        return False  # a variable's name
    if literal:
        return " " not in value or not re.search(
            r"(?i)password|[.:?]\s*$|^[A-Z][a-z]+ [a-z]", value
        )
    if _WORDS.fullmatch(value):
        return stated and _is_odd_word(value)
    if not re.search(r"[^\W\d]", value):
        return stated and value.isdigit()
    return len(value) >= 6 and (linked or bool(re.search(r"\d\d|\d[!@#$%*]", value)))


def _is_odd_word(value: str) -> bool:
    """Whether "the password is `value`" gives the password, and does not describe it."""
    if not value.isalpha():
        return value.count("-") >= 3
    if not value.islower():
        return changes_in(value) >= 3
    return len(value) >= 6 and value not in EVERYDAY and not _ADJECTIVE.fullmatch(value)
