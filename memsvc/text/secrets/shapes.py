"""Finds API keys by their format alone, with the Kingfisher scanner and a few more patterns."""

import re
import threading
from collections.abc import Callable, Iterator
from functools import cache
from typing import TYPE_CHECKING

from memsvc.text.secrets.values import Secret, changes_in, is_digest, is_placeholder

if TYPE_CHECKING:
    from kingfisher_sdk import Scanner

# A word may be a whole URL or assignment, so its parts are tried too.
_WORD = re.compile(r"\w[\w.:/+=~-]{19,}", re.ASCII)
_PART = re.compile(r"[\w-]{20,}", re.ASCII)
_LONGEST = 2048  # Kingfisher scans only this much of a word, as some of its rules are superlinear
_CHANGES = 3  # a word with fewer switches of case or digits is a name, not a key
_KEY_END = re.compile(r"[\w-]*", re.ASCII)

# Keys with a known prefix. Kingfisher lacks some of these. It finds an AWS id only beside its
# secret, and the others only at their exact length, which misses truncated keys and new formats.
_PREFIXED = re.compile(
    r"""
    (?: (?<![A-Za-z0-9]) | (?<=\\[nrt]) )
    (?: (?P<memsvc_API_key> msk_ [\w-]{43,}+ )
      | (?P<AWS_access_key_id> A[KS]IA [A-Z0-9]{16} (?![A-Za-z0-9]) )
      | (?P<Google_token> ya29\. [\w.-]{20,} (?<!\.) )
      | (?P<Telegram_token> (?:bot)? \d{8,10} :AA [\w-]{33,}+ )
      | (?P<JWT> eyJ [\w-]{10,}+ (?: \. [\w-]{2,}+ ){0,4}+ )
      | (?P<API_key>
          (?: sk- | [sr]k_(?:live|test)_ | gh[pousr]_ | github_pat_ | glpat- | xox[a-z]- | hf_
            | npm_ | pypi- | AIza | GOCSPX- | whsec_ ) [\w-]{20,}+ )
    )
    """,
    re.VERBOSE | re.ASCII,
)
_loading = threading.Lock()


def known(text: str, check: Callable[[], None]) -> Iterator[Secret]:
    """Yield the keys that Kingfisher finds in the random-looking words of `text`.

    Each word is scanned alone. In running text, Kingfisher's rules miss a key before a comma or a
    bracket, and mistake a commit hash after a provider's name for a key.
    """
    for word in _WORD.finditer(text):
        parts = [part for part in _PART.finditer(text, *word.span()) if part[0] != word[0]]
        for each in [word, *parts]:
            head = each[0][:_LONGEST].rstrip(".:")
            if changes_in(head) >= _CHANGES and not is_digest(head):
                check()
                for kind, start, end in _scan(head):
                    rest = _KEY_END.match(each[0], end)
                    assert rest
                    yield Secret(kind, each.start() + start, each.start() + rest.end())


def prefixed(text: str) -> Iterator[Secret]:
    for match in _PREFIXED.finditer(text):
        key, kind = match[0], str(match.lastgroup).replace("_", " ")
        if kind == "JWT" and key.count(".") < 2:
            continue
        if not is_placeholder(key) and (kind != "API key" or changes_in(key) >= _CHANGES):
            yield Secret(kind, *match.span())


def _scan(word: str) -> Iterator[Secret]:
    with _loading:
        kingfisher = scanner()
    for finding in sorted(kingfisher.scan(word), key=lambda each: each.rule_id):
        key = finding.secret
        if finding.visible and not (is_digest(key) or is_placeholder(key)):
            start = word.index(key)
            yield Secret(kind_of(finding.rule_id, finding.rule_name), start, start + len(key))


@cache
def scanner() -> "Scanner":
    """Return the shared Kingfisher scanner.

    Compiling its rules takes seconds, so Kingfisher keeps the result in the user's cache folder.
    """
    from kingfisher_sdk import Scanner

    return Scanner(base64=False)


@cache
def kind_of(rule_id: str, description: str) -> str:
    """Return a readable name for a Kingfisher rule: "GitHub token" for `betterleaks.github-pat`."""
    family, _, name = rule_id.partition(".")
    if name.startswith("jwt"):
        return "JWT"
    if family == "betterleaks":  # its ids start with the provider, and its descriptions do not
        provider = re.split(r"\W", name)[0]
        spelled = re.search(r"\.? ?".join(provider), description, re.IGNORECASE)
        provider = spelled[0] if spelled else provider.title()
    else:
        provider = description.split()[0]
    nouns = ("webhook", "password", "key", "secret")
    return f"{provider} {next((noun for noun in nouns if noun in name), 'token')}"
