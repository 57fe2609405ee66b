"""Secrets that only their label gives away: `DB_PASSWORD=…`, `"apiKey": "…"`, "my token is …"."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from memsvc.text.common_words import EVERYDAY
from memsvc.text.secrets.values import (
    Secret,
    changes_in,
    is_digest,
    is_placeholder,
    is_random,
    is_reference,
)

# The last word of a name. The short ones must start a word, as `monkey` and `bypass` do not.
_LABEL = re.compile(
    r"""
    (?=[AaCcEeIiKkLlMmPpSsTtXxПп密パ비])
    (?: (?P<password> (?i: pass(?:wor[dt]|wd|phrase|code) | identified\ by | mot\ de\ passe
                         | contraseña | senha | пароль | 密码 | パスワード | 비밀번호 )
                    | (?:(?<![A-Za-z])(?i:pass|pwd?) | (?<=[a-z])P(?:ass|wd)) )
      | (?P<secret> (?i: secret (?:[-_\ ]?key)? ) )
      | (?P<token> (?i: token | credentials? ) | (?<![A-Za-z])(?i:auth|pat)
                 | (?<=[?&])(?:sig|X-Amz-Signature) )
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
      | (?: \ (?: for|of|on|to|in|at|from|I|we|you ) (?: \ [\w.@/'-]{1,40}+ ){1,6}?
          | \ \([^)\n]{1,40}+\) )?
        (?P<says> : | [是は]
                  | (?i: \ (?:is|was|to|be|[ie]st|es|é) | ['’]s | \ (?:set|changed|reset)\ to )
                      (?: \ (?:now|still|just|set\ to|changed\ to) )? :? (?=\s) | \ = )
      | (?<=["']), (?=\ ?["']) | \ [-–—|] (?=\ ) | (?=[ \t])
    )
    [ \t]{0,40}+ (?P<next_line> (?:\r?\n){1,2}+ [ \t]{0,40}+ (?:```\w{0,12}\r?\n)? )?
    """,
    re.VERBOSE,
)
_VALUE = re.compile(
    r"""
      (?P<quote> \\{0,3}+["'] | ` | \*\*(?!\*) )
      (?P<quoted> (?: [^\n\\"'`*]++ | (?!(?P=quote)) (?:\\.|[^\n]) )*+ ) (?P=quote)
    | [“‘] (?P<curly> [^\n“‘”’]++ ) [”’]
    | \\{0,3}+["'`]?
      (?P<bare>                                  # up to a space, or the next `&name=` or `,name:`
        (?: [.:)\]}]*+
            (?: [^\s"'`.:)\]}&;,<\\\u2000-\u9fff\uff00-\uffef]++
              | [&;,] (?![\w-]{1,30}+[=:]) (?=[^\s"'\\]) | <(?!/) | \\(?![nr"\\])
              | (?<=\w)'(?=\w) )
        )++ )
    """,
    re.VERBOSE,
)
_JUDGED = 100  # characters of a value; reading all of it after every label would not be linear
_NOT_SECRET = re.compile(
    r"(?:pub(?:lic|lishable)?|cache|idempotency|primary|foreign|partition|sort|object|host|gpg|ssh"
    r"|site|page|next|continuation|sync|cancel(?:lation)?)[-_ ]?$",
    re.IGNORECASE,
)
# What people say of a password, and what programs have in the place of one.
_TERM = re.compile(
    r"(?:(?:sha|md|aes|rsa|utf|base|argon|pbkdf|oauth|auth|ed|[hre]s|x|v)-?[\d.]++(?:id?|d)?"
    r"|\d++-?(?:char(?:acter)?|digit|bit|byte|day)s?|1password|[2m]fa|\d{4}-\d\d-\d\d"
    r"|true|false|none|null|nil|undefined|empty|required|optional|str|string|text|yes|prompt)"
    r"(?:-[a-z]++)*+",
    re.IGNORECASE,
)
_NAME = re.compile(r"[A-Z]++(?:_[A-Z0-9]++)++")
_NAME_IN_CODE = re.compile(r"[a-z_]*(?:pass(?:word)?|secret|str(?:ing)?|hash)\d?", re.IGNORECASE)
_HEX = re.compile(r"(?:[0-9a-f]-?){32,}")
_WORDS = re.compile(r"[^\W\d]++(?:[-/'’ ][^\W\d]++)*+[!?]*+")
_SENTENCE = re.compile(r"[Pp]assword|[.:?]\s*$|^[A-Z][a-z]+ [a-z]")
_CLAUSE_END = re.compile(r"[.,;!?)]*+(?:[ \t]*+(?:[\r\n]|\Z)|(?<=[.,;])\s| and\b)")
_LINE_END = re.compile(r"[ \t]*+(?:[\r\n#]|\Z)")
_ADJECTIVE = re.compile(
    r".*(?:ed|ing|ly|ble|ive|ful|less|ous|al|[ae]nt|[ao]ry|ic|er|est|[dtk]en|wn)"
    r"|(?:in|un)?(?:correct|valid|secure|safe|set|clear)|unique|complex|obsolete|plaintext|random"
)


@dataclass(frozen=True)
class _Labelled:
    """A label, what links it to a value, and the value: `password`, `: ` and `"…"`."""

    label: re.Match[str]
    link: re.Match[str]
    written: re.Match[str]

    @property
    def value(self) -> str:
        return self.written[str(self.written.lastgroup)]

    @property
    def before(self) -> str:
        return self.label.string[max(0, self.label.start() - 30) : self.label.start()]

    @property
    def quoted(self) -> bool:
        return self.written.lastgroup != "bare"

    @property
    def linked(self) -> bool:
        """Whether more than a space says that the value is the label's."""
        flag = self.before.rpartition(" ")[2].startswith("--")
        return bool(self.link["assigns"] or self.link["says"] or flag)

    @property
    def in_environment(self) -> bool:
        return self.label[0].isupper() and self.link[0] == "="

    @property
    def in_yaml(self) -> bool:
        key = not self.label[0].istitle()  # "Password: forgotten" is prose
        starts_line = " " not in self.before.rpartition("\n")[2].lstrip(" -")
        entry = "value:" in self.link[0] or (key and starts_line and self.link[0] == ": ")
        return entry and self.ends(_LINE_END)

    def ends(self, ending: re.Pattern[str]) -> bool:
        return bool(ending.match(self.written.string, self.written.end()))


def find(text: str) -> Iterator[Secret]:
    at = 0
    while label := _LABEL.search(text, at):
        at = label.end()
        link = _LINK.match(text, at)
        value = link and _VALUE.match(text, link.end(), link.end() + _JUDGED)
        if link and value and _is_secret(_Labelled(label, link, value)):
            whole = _VALUE.match(text, link.end()) or value
            start, at = whole.span(str(whole.lastgroup))
            kind = str(label.lastgroup)
            yield Secret("API key" if kind.endswith("key") else kind, start, at)


def _is_secret(found: _Labelled) -> bool:
    value, kind = found.value, found.label.lastgroup
    if len(value) < 4 or is_placeholder(value) or is_reference(value) or _TERM.fullmatch(value):
        return False
    if kind != "password" and _NOT_SECRET.search(found.before):
        return False
    generated = " " not in value and (is_random(value) or _HEX.fullmatch(value))
    if kind == "any_key" or found.label[0].lower() in ("auth", "pat"):  # often no secret's label
        of_a_service = found.in_environment or found.before.endswith(("?", "&"))
        return bool(generated) and len(value) >= 20 and (of_a_service or not is_digest(value))
    if generated and len(value) >= (8 if found.linked else 16):
        return True
    if found.link["next_line"] or _NAME.fullmatch(value):
        return False
    if kind == "password":
        return _is_password(found)
    if not found.link["assigns"] or " " in value or len(value) < 8:
        return False
    if kind == "secret" and found.in_environment:
        return True
    numbered = bool(re.search(r"[A-Za-z]\d{3}|\d{3}[A-Za-z]", value))
    return (numbered or changes_in(value) >= 5) and (found.in_environment or found.quoted)


def _is_password(found: _Labelled) -> bool:
    """People choose passwords, so any value can be one. A plainer one needs a plainer link."""
    value, label = found.value, found.label[0]
    may_be_verb = label in ("pass", "Pass") and not found.before[-1:].strip()
    if may_be_verb and (value.isdigit() or not found.link["assigns"]):
        return False
    if label.lower() == "identified by":
        return found.quoted and (label.isupper() or not value.isalpha())
    in_quotes = found.quoted and found.written["quote"] not in ("`", "**")
    if found.in_environment or (in_quotes and (found.linked or label.isupper())):
        return " " not in value or not _SENTENCE.search(value)
    if _NAME_IN_CODE.fullmatch(value):
        return False
    if found.in_yaml and not may_be_verb:
        return True
    stated = found.linked and found.ends(_CLAUSE_END)
    if _WORDS.fullmatch(value):
        return stated and found.link[0].strip() in (":", "is", "is:") and _is_odd_word(value)
    if not re.search(r"[^\W\d]", value):
        return stated and value.isdigit()
    return len(value) >= 6 and (found.linked or bool(re.search(r"\d[\d!@#$%*]", value)))


def _is_odd_word(value: str) -> bool:
    """Whether "the password is `value`" gives the password, and does not describe it."""
    if not value.isalpha():
        return value.count("-") >= 3
    if not value.islower():
        return changes_in(value) >= 3
    return len(value) >= 6 and value not in EVERYDAY and not _ADJECTIVE.fullmatch(value)
