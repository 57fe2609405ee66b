"""The version of the indexes' content. An index of another version is rebuilt."""

import zlib
from importlib import metadata

# Raise this when documents, terms, the token estimate or the layout change.
VERSION = 7
STEMMER = metadata.version("pystemmer")
_STEMMERS = 1_000_000


def full_version() -> int:
    """Return `VERSION` followed by six digits of a hash of the stemmer's version.

    Releases of the stemmer stem some words differently, so an upgrade must rebuild the indexes.
    """
    return VERSION * _STEMMERS + zlib.crc32(STEMMER.encode()) % _STEMMERS


def is_current_or_later(version: int) -> bool:
    """Whether an index's full version is this code's, or has a higher `VERSION`."""
    return version == full_version() or version // _STEMMERS > VERSION
