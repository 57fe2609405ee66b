"""No test runs the benchmarks, so a rename could break one unnoticed."""

import pkgutil
from importlib import import_module

import pytest

import bench

NEED_EXTRAS = {"chart"}  # of the environment that `make bench` builds


@pytest.mark.parametrize(
    "name", sorted({m.name for m in pkgutil.iter_modules(bench.__path__)} - NEED_EXTRAS)
)
def test_a_benchmark_imports_and_says_what_it_measures(name):
    assert import_module(f"bench.{name}").__doc__
