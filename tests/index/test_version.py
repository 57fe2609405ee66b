"""Indexes that were built before a facet was added lack it."""

from memsvc.index.documents import Facet
from memsvc.index.version import VERSION


def test_a_new_facet_comes_with_a_new_version():
    assert (VERSION, len(Facet)) == (7, 25)
