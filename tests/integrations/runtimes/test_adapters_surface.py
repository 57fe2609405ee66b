"""The adapters keep their released names and arguments."""

import pytest

from tests.test_public_surface import ADAPTERS, absent_adapters, breaks, python_names, released_here

pytestmark = pytest.mark.runtimes


def test_the_released_adapters_are_still_there():
    assert {ADAPTERS[name] for name in absent_adapters()} <= {"langgraph"}
    released = {name: each for name, each in released_here().items() if ".integrations." in name}
    assert list(breaks(released, dict(python_names()))) == []
