import pytest

from memsvc.mcp.brief import brief
from memsvc.mcp.connection import Connection, Namespaces
from memsvc.text.token_estimate import estimate


@pytest.mark.parametrize("source", ["the kiln's own log book", "a/b/c/d/e/f/g/h/i/j/k/l/m/n/o/p"])
def test_long_frames_cost_a_briefing_its_oldest_lines_and_never_its_newest(fake, source):
    notes = [f"Kiln {n} fires at {1100 + n} degrees" for n in range(40)]
    fake.store(notes, source=source, keep_separate=True)
    connection = Connection(fake.call, Namespaces(""))
    for budget in range(300, 900, 5):
        text = brief(connection, {"max_tokens": budget})
        assert text.endswith(notes[-1]), budget
        assert estimate(text) <= budget
