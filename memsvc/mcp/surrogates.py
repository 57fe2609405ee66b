"""Handles lone surrogates, as JavaScript leaves them when it cuts a string inside an emoji.

The SDK's parser takes such a message for broken JSON, and its error has neither the request's id
nor a cause. So each lone surrogate is replaced by `MARK` before parsing, and the call is then
refused with an error that names the argument.
"""

import re
import secrets

MARK = f"lone-surrogate-{secrets.token_hex(8)}"

_HIGH, _LOW = r"\\u[dD][89abAB][0-9a-fA-F]{2}", r"\\u[dD][c-fC-F][0-9a-fA-F]{2}"
_ESCAPE = re.compile(rf"\\\\|{_HIGH}{_LOW}|(?P<lone>{_HIGH}|{_LOW})".encode())


def marked(message: bytes) -> bytes:
    return _ESCAPE.sub(lambda found: MARK.encode() if found["lone"] else found[0], message)
