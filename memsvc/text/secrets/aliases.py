"""Aliases for the secrets in keys, names and ids, which must stay apart when they are redacted."""

from functools import lru_cache
from hashlib import blake2b, scrypt

from memsvc.api.limits import NAME_BYTES
from memsvc.text import secrets
from memsvc.text.secrets.values import Secret

_SALT = b"memsvc alias"  # the same in every store, so that a lookup still works after an import


def aliased(name: str, found: list[Secret]) -> str:
    """A name with `[redacted: DIGEST]` in the place of each of these secrets."""
    digests = [each._replace(kind=_digest(name[each.start : each.end])) for each in found]
    alias = secrets.marked(name, digests)
    if len(alias.encode()) > NAME_BYTES >= len(name.encode()):
        return aliased(name, [Secret("", 0, len(name))])
    return alias


def aliased_value(value: str, found: list[Secret]) -> str:
    """The same for a value of metadata, in which a secret that could be guessed gets no digest."""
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
    if _is_guessable(secret):  # each guess then costs about 20 ms
        return scrypt(data, salt=_SALT, n=2**13, r=8, p=1, dklen=8).hex()
    return blake2b(data, salt=_SALT, digest_size=8).hexdigest()
