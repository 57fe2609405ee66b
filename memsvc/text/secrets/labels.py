"""Finds secrets by the label before them: `DB_PASSWORD=…`, `"apiKey": "…"`, "my token is …"."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from memsvc.text.secrets import languages, numbers, words
from memsvc.text.secrets.values import (
    Secret,
    before,
    changes_in,
    is_digest,
    is_generated,
    is_random,
    is_variable,
    loose_words,
    may_be_secret,
)

# A word for a secret, alone or at the end of a name such as `DB_PASSWORD`. The short ones must
# start a word, so that `monkey` and `bypass` do not match.
_LABEL = re.compile(
    r"""
    (?=[AaCcEeIiKkLlPpSsTtXx])
    (?: (?P<password> (?i: pass(?:word|wd|phrase|code) | identified\ by )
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
# What joins a label to its value: an assignment ("=", ": "), words (" for the server is"), or only
# a space.
_LINK = re.compile(
    r"""
    [\\"'`*\]]{0,6}+
    (?: (?P<assigns>
            \s{1,40}+ value: | ,\s{0,40}+"value": | \ value=     # a list of names and values
          | (?: :\ ?[Ss]tr(?:ing)? )? [ \t]{0,40}+ (?: := | => | =(?!=) | [:：] ) (?:\*\*(?=\s))?
          | > (?=[^<\n]{1,200}+</) )
      | (?: \ (?: for|of|on|to|in|at|from|I|we|you|de|del|della|di|für|van )
            (?: \ [\w.@/'-]{1,40}+ ){1,6}?
          | \ \([^)\n]{1,40}+\) )?
        (?P<says> : | [是は]
                  | (?i: \ (?:is|was|to|be|[ie]st|es|[éè]) | ['’]s | \ (?:set|changed|reset)\ to )
                      (?: \ (?:now|still|just|set\ to|changed\ to) )? :? (?=\s) | \ = )
      | (?<=["']), (?=\ ?["']) | \ [-–—|] (?=\ ) | (?=[ \t])
    )
    [ \t]{0,40}+ (?P<next_line> (?:\r?\n){1,2}+ [ \t]{0,40}+ (?:```\w{0,12}\r?\n)? )?
    """,
    re.VERBOSE,
)
# The same after a label in another language: up to six words of any kind, then "is" or a colon.
_FOREIGN_LINK = re.compile(
    rf"""
    (?: \ [\w@/'’-]{{1,40}}+ ){{0,6}}? ,?
    (?P<says> \ ?[:：] | \ ?[是为為は는은] :? | \ (?: {languages.IS} | [-–—=] ) :? (?=\s) )
    [ \t]{{0,40}}+ (?P<assigns>) (?P<next_line>)
    """,
    re.VERBOSE | re.IGNORECASE,
)
_VALUE = re.compile(  # The value after a link: in straight quotes, in typographic quotes, or bare.
    r"""
      (?P<quote> \\{0,3}+["'] | ` | \*\*(?!\*) )
      (?P<quoted> (?: [^\n\\"'`*]++ | (?!(?P=quote)) (?:\\.|[^\n]) )*+ ) (?P=quote)
    | [“‘„«「] \ ?+ (?P<curly> [^\n“‘„«「”’»」]+? ) \ ? [”’“»」]
    | \\{0,3}+["'`]?
      (?P<bare>                                  # up to a space, or the next `&name=` or `,name:`
        (?: [.:)\]}]*+
            (?: [^\s"'`.:)\]}&;,<\\\u2000-\ud7ff\uff00-\uffef]++
              | [&;,] (?![\w-]{1,30}+[=:]) (?=[^\s"'\\]) | <(?!/) | \\(?![nr"\\])
              | (?<=\w)'(?=\w) )
        )++ )
    """,
    re.VERBOSE,
)
_JUDGED = 100  # only this many characters of a value are judged, to keep the search linear
NEAR = 80  # a random-looking word within this many characters of a label is taken for its value
_AMBIGUOUS = ("pass", "identified by", "clave", "parola")
_SENTENCE_END = re.compile(r"[.!?]\s|[\n。]")
_NOT_SECRET = re.compile(
    r"(?:pub(?:lic|lishable)?|cache|idempotency|primary|foreign|partition|sort|object|host|gpg|ssh"
    r"|site|page|next|continuation|sync|cancel(?:lation)?)[-_ ]?$",
    re.IGNORECASE,
)
_NAME_IN_CODE = re.compile(r"[a-z_]*(?:pass(?:word)?|_pwd?|secret|str(?:ing)?|hash)\d?", re.I)
_TYPE = re.compile(r"Password(?:[A-Z][a-z]++)++")
_HEX = re.compile(r"(?:[0-9a-f]-?){32,}")
_WORDS = re.compile(r"[^\W\d]++(?:[-/'’ ][^\W\d]++)*+[!?]*+")
_SENTENCE = re.compile(r"[Pp]assword|[.:?]\s*$|^[A-Z][a-z]+ [a-z]")
_CLAUSE_END = re.compile(r"[.,;!?)]*+(?:[ \t]*+(?:[\r\n]|\Z)|(?<=[.,;])\s| and\b)")
_LINE_END = re.compile(r"[ \t]*+(?:[\r\n#]|\Z)")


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
        return before(self.label)

    @property
    def quoted(self) -> bool:
        return self.written.lastgroup != "bare"

    @property
    def linked(self) -> bool:
        """Whether more than a space ties the value to its label, or the label is a `--flag`."""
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
    at = searched = 0
    for label in labels_in(text):
        if label.start() < at:
            continue
        secret = _value_of(label, _LINK)
        if not secret and languages.is_foreign(label):
            secret = _value_of(label, _FOREIGN_LINK)
        if secret:
            yield secret
            at = secret.end
        elif label.start() >= searched and _is_unambiguous(label):
            yield from _near(label)
            searched = label.end() + NEAR // 2


def labels_in(text: str) -> list[re.Match[str]]:
    """Return the words for a secret in a text, such as "password", in any language and in order."""
    return sorted([*_LABEL.finditer(text), *languages.labels(text)], key=re.Match.start)


def names_a_secret(name: str) -> bool:
    """Whether a field's or a column's name has a word for a secret."""
    return bool(labels_in(name) or numbers.PIN_LABEL.search(name))


def kind_of(label: re.Match[str]) -> str:
    kind = str(label.lastgroup)
    return "API key" if kind.endswith("key") else kind


def is_of_no_secret(label: re.Match[str]) -> bool:
    """Whether the word before a label makes it harmless, as in "public key" and "page token"."""
    if label[0].lower() == "clave":
        return before(label).lower().endswith(("palabra ", "palabras "))  # a keyword
    return label.lastgroup != "password" and bool(_NOT_SECRET.search(before(label)))


def _value_of(label: re.Match[str], linking: re.Pattern[str]) -> Secret | None:
    text = label.string
    link = linking.match(text, label.end())
    value = link and _VALUE.match(text, link.end(), link.end() + _JUDGED)
    if not (link and value and _is_secret(_Labelled(label, link, value))):
        return None
    whole = _VALUE.match(text, link.end()) or value
    return Secret(kind_of(label), *whole.span(str(whole.lastgroup)))


def _is_unambiguous(label: re.Match[str]) -> bool:
    """Whether a label always means a secret, as "password" does and "pass" or "token" do not."""
    is_password = label.lastgroup == "password" and label[0].lower() not in _AMBIGUOUS
    return is_password or label.lastgroup == "key"


def _near(label: re.Match[str]) -> Iterator[Secret]:
    """Yield the random-looking words near a label in its sentence, whatever the grammar."""
    text = label.string
    start, end = max(0, label.start() - NEAR), label.end() + NEAR
    for ending in _SENTENCE_END.finditer(text, start, label.start()):
        start = ending.end()
    if following := _SENTENCE_END.search(text, label.end(), end):
        end = following.start()
    for word in loose_words(text, start, end):
        # Not the label itself, nor the account in "the password for ACCOUNT is in the vault".
        is_subject = word.end() > label.start() and text.startswith((" is ", " was "), word.end())
        if is_generated(word[0]) and not (is_subject or word.start() <= label.start() < word.end()):
            yield Secret(kind_of(label), *word.span())


def _is_secret(found: _Labelled) -> bool:
    value, kind = found.value, found.label.lastgroup
    if not may_be_secret(value) or is_of_no_secret(found.label) or languages.is_label(value):
        return False
    generated = " " not in value and (is_random(value) or _HEX.fullmatch(value))
    if kind == "any_key" or found.label[0].lower() in ("auth", "pat"):  # often no secret's label
        is_of_api = languages.is_foreign(found.label) and "API" in found.before + found.link[0]
        of_a_service = found.in_environment or found.before.endswith(("?", "&")) or is_of_api
        return bool(generated) and len(value) >= 20 and (of_a_service or not is_digest(value))
    if generated and len(value) >= (8 if found.linked else 16):
        return True
    if found.link["next_line"] or is_variable(value):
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
    """Whether the value that follows a word such as "password" really is a password.

    People choose passwords, so any value could be. The more it looks like an ordinary word, the
    more explicitly it must be assigned to the label.
    """
    value, label = found.value, found.label[0]
    may_be_verb = label in ("pass", "Pass") and not found.before[-1:].strip()
    if may_be_verb and (value.isdigit() or not found.link["assigns"]):
        return False
    if label.lower() == "identified by":
        return found.quoted and (label.isupper() or not value.isalpha())
    in_quotes = found.quoted and found.written["quote"] not in ("`", "**")
    if found.in_environment or (in_quotes and (found.linked or label.isupper())):
        return " " not in value or not _SENTENCE.search(value)
    if _NAME_IN_CODE.fullmatch(value) or _TYPE.fullmatch(value):
        return False
    if found.in_yaml and not may_be_verb:
        return True
    stated = found.linked and found.ends(_CLAUSE_END)
    if _WORDS.fullmatch(value):
        return stated and _is_given_in_words(found)
    if not re.search(r"[^\W\d]", value):
        return stated and value.isdigit()
    return len(value) >= 6 and (found.linked or bool(re.search(r"\d[\d!@#$%*]", value)))


def _is_given_in_words(found: _Labelled) -> bool:
    """Whether a value made of plain words is the password itself, and not a remark about it."""
    value, says = found.value, (found.link["says"] or found.link[0]).strip()
    is_foreign = languages.is_foreign(found.label)
    if is_foreign and not languages.may_give_a_word(found.label):
        return False
    if not is_foreign and says not in (":", "is", "is:", "è"):
        return False
    if not value.isalpha():
        return value.count("-") >= 3
    if not value.islower():
        return changes_in(value) >= 3
    return words.is_odd(value, is_foreign=is_foreign or says == "è")
