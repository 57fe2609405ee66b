from types import SimpleNamespace

import pytest

from memsvc import pace
from memsvc.errors import Cancelled


@pytest.fixture
def machine(monkeypatch):
    """Clocks that move only when told to, and the rests that were taken."""
    state = SimpleNamespace(own=0.0, others=0.0, rests=[])
    clocks = SimpleNamespace(
        monotonic=lambda: state.own + sum(state.rests),
        thread_time=lambda: state.own,
        process_time=lambda: state.own + state.others,
        sleep=state.rests.append,
    )
    monkeypatch.setattr(pace, "time", clocks)
    return state


def test_it_rests_only_while_other_threads_work(machine):
    work = pace.Pace()
    for own, others in ((0.002, 0), (0.002, 0.002), (0.002, 0), (pace.BUSY_FOR_SECONDS, 0)):
        machine.own += own
        machine.others += others
        work.breathe()
    assert machine.rests == pytest.approx([0, 0.002 * pace.REST, 0.002 * pace.REST, 0])


def test_it_stops_when_the_caller_has_gone(machine):
    def check():
        raise Cancelled

    work = pace.Pace(check)
    machine.own += 1
    with pytest.raises(Cancelled):
        work.breathe()
