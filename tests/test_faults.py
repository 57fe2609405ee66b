import random

from testkit import faults


def test_a_kill_at_any_moment_loses_nothing_and_brings_nothing_back():
    results = faults.run(kills=len(faults.KINDS), memories=300)
    assert [counts["kills"] for counts in results.values()] == [1] * len(faults.KINDS)
    assert [(k, f) for k, counts in results.items() for f in faults.FAULTS if counts[f]] == []


def test_the_ledger_sees_each_kind_of_fault():
    writer = faults.Writer(0, random.Random(0), size=1)
    writer.held, writer.gone = {"kept": "", "lost": ""}, {"back", "away"}
    writer.in_flight = {"half": "", "other half": ""}
    assert writer.settle({"kept", "back", "half"}) == {"lost": 1, "returned": 1, "torn": 1}
