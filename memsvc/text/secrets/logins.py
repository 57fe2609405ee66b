"""Finds credentials in URLs, HTTP headers, cookies and the arguments of known commands."""

import base64
import re
from collections.abc import Iterator

from memsvc.text.secrets.values import Secret, is_placeholder, is_random

HEADERS = ("authorization", "proxy-authorization", "cookie", "set-cookie")

# Captures the password of `://user:password@host`. It may contain an unescaped `@`, `#` or `/`.
# Digits followed by a path are a port, not a password.
_URL = re.compile(
    r"""://[^\s/:?\#\["'<>]*+:(?!\d++[/?\#,"')])"""
    r"""((?:(?!://)[^\s@"`])*+"""
    r"""(?:@(?![\w.:-]++/)(?:(?!://)[^\s@"'`,])*+(?=@))*+)@(?=[\w\[${<%/])"""
)
_BEARER = re.compile(
    r"""(?:bearer|authorization[\\"'\]]*+ ?[:=,] ?[\\"']*+(?!basic|bearer)[a-z-]{3,12}+):?[ \t]++"""
    r"""["'`]?([!#-&*-+\--:=?-Z^_a-z|~]{8,}(?<![.:]))""",
    re.IGNORECASE | re.ASCII,
)
_BASIC = re.compile(r"\bbasic[ \t]++([A-Za-z0-9+/]{8,}+)={0,2}", re.IGNORECASE | re.ASCII)
_COOKIES = re.compile(r"""cookie["']?: ?["']?([^\r\n"']++)""", re.IGNORECASE)
_COOKIE = re.compile(r"=([^\s;]{20,}+)")
# Captures the password in "the creds are admin:…" or "log in with admin / …", if it has both
# letters and digits.
_PAIR = re.compile(
    r"\b(?:creds|credentials|log ?in|sign ?in)(?::| are| is| with| as| using) "
    r"[\w.@-]{1,64}+(?::| / )"
    r"(?=\S{0,64}?[0-9])(?=\S{0,64}?[a-z])([^\s/]{6,64}(?<![.,]))[.,]?(?!\S)",
    re.IGNORECASE,
)
_COMMAND = re.compile(
    r"""
    \b (?: curl \b (?:[^\n]|(?<=\\)\n){0,200}? \s (?:-u\ ?|--user[ =]) ["']? [^\s:]{0,80}+ :
         | (?:mysql\w{0,5}|mariadb) \b [^\n]{0,100}? \ -p
         | (?:sshpass|(?:docker|podman|az)\ login|mongosh) \b [^\n]{0,100}? (?<=\ )-p\ ?
         | redis-cli \b [^\n]{0,100}? (?<=\ )-a\  )
    (?: '([^'\n]{1,200}+)' | "([^"\n]{1,200}+)" | ([^\s"'`]++) )
    """,
    re.VERBOSE,
)


def find(text: str) -> Iterator[Secret]:
    for match in _URL.finditer(text):
        if match[1] and not is_placeholder(match[1]):
            yield Secret("password in a URL", *match.span(1))
    for match in _BEARER.finditer(text):
        if is_random(match[1]) and not is_placeholder(match[1]):
            yield Secret("bearer token", *match.span(1))
    for match in _BASIC.finditer(text):
        if _is_login(match[1]):
            yield Secret("basic credentials", match.start(1), match.end())
    for header in _COOKIES.finditer(text):
        for match in _COOKIE.finditer(text, *header.span(1)):
            if is_random(match[1]) and not is_placeholder(match[1]):
                yield Secret("cookie", *match.span(1))
    for match in _PAIR.finditer(text):
        if not is_placeholder(match[1]):
            yield Secret("password", *match.span(1))
    for match in _COMMAND.finditer(text):
        group = match.lastindex or 0
        if not is_placeholder(match[group]):
            yield Secret("password", *match.span(group))


def _is_login(coded: str) -> bool:
    """Whether a base64 string decodes to `user:password`."""
    if len(coded) % 4 == 1:
        return False
    login = base64.b64decode(coded + "==").decode(errors="surrogateescape")
    return ":" in login and login.isprintable()
