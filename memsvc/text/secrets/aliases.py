"""Aliases: redaction marks with a hash of the secret, so that redacted names stay distinct."""

from functools import lru_cache
from hashlib import blake2b, scrypt

from memsvc.api.limits import NAME_BYTES
from memsvc.text import secrets
from memsvc.text.secrets.values import Secret

_SALT = b"memsvc alias"  # the same in every store, so that a lookup still works after an import


def aliased(name: str, found: list[Secret]) -> str:
    """Return a name with `[redacted: DIGEST]` in place of each secret in `found`."""
    digests = [each._replace(kind=_digest(name[each.start : each.end])) for each in found]
    alias = secrets.marked(name, digests)
    if len(alias.encode()) > NAME_BYTES >= len(name.encode()):
        return aliased(name, [Secret("", 0, len(name))])
    return alias


def aliased_value(value: str, found: list[Secret]) -> str:
    """Like `aliased`, for a metadata value. A guessable secret gets a mark without a digest."""
    marks = [
        each if _is_guessable(secret) else each._replace(kind=_digest(secret))
        for each in found
        for secret in [value[each.start : each.end]]
    ]
    return secrets.marked(value, marks)


def _is_guessable(secret: str) -> bool:
    return len(secret) < 16 or not secret.strip("0123456789 -") or secret.startswith("<")


@lru_cache(maxsize=256)
def _digest(secret: str) -> str:
    data = secret.encode()
    if _is_guessable(secret):  # a slow hash, to make guessing expensive
        return scrypt(data, salt=_SALT, n=2**13, r=8, p=1, dklen=8).hex()
    return blake2b(data, salt=_SALT, digest_size=8).hexdigest()
