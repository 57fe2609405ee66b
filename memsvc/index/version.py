"""The version of what every index holds. An index of another version is rebuilt."""

import zlib
from importlib import metadata

# Raise this when documents, terms, the token estimate or the layout change.
VERSION = 7
STEMMER = metadata.version("pystemmer")
_STEMMERS = 1_000_000


def full_version() -> int:
    """`VERSION`, then six digits for the stemmer, whose releases stem some words differently."""
    return VERSION * _STEMMERS + zlib.crc32(STEMMER.encode()) % _STEMMERS


def is_current_or_later(version: int) -> bool:
    """Whether this full version is ours, or that of a later `VERSION` with any stemmer."""
    return version == full_version() or version // _STEMMERS > VERSION
