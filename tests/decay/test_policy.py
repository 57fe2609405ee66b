import pytest

from memsvc.api.records import DAY
from memsvc.decay.policy import Policy, effective
from memsvc.v1.record_pb2 import LEVEL_FULL, LEVEL_KEYWORDS, LEVEL_SUMMARY, DecayPolicy, Record


def due_day(settings=None, **fields):
    due = Policy.of(effective(DecayPolicy(**settings or {}))).due(
        Record(**{"level": LEVEL_FULL} | fields)
    )
    return due and due / DAY


def test_the_steps_count_from_the_last_use():
    assert due_day(referenced_us=5 * DAY) == 35
    assert due_day(level=LEVEL_SUMMARY, faded_us=30 * DAY) == 90
    assert due_day(level=LEVEL_KEYWORDS, faded_us=90 * DAY) == 365
    assert due_day(level=LEVEL_SUMMARY, faded_us=30 * DAY, referenced_us=50 * DAY) == 140


def test_a_level_reached_late_lasts_its_whole_span():
    assert due_day(level=LEVEL_SUMMARY, faded_us=730 * DAY) == 790
    assert due_day(level=LEVEL_KEYWORDS, faded_us=790 * DAY) == 1065


def test_a_step_that_is_off_is_passed_over():
    assert due_day({"summary_after_days": 0}) == 90
    assert due_day({"keywords_after_days": 0}, level=LEVEL_SUMMARY, faded_us=30 * DAY) == 365
    assert due_day({"evict_after_days": 0}, level=LEVEL_KEYWORDS) is None


def test_steps_out_of_order_still_come_one_at_a_time():
    assert due_day({"keywords_after_days": 5}, level=LEVEL_SUMMARY, faded_us=30 * DAY) > 30


def test_use_slows_decay_up_to_a_point():
    assert [round(due_day(uses=uses)) for uses in (1, 2, 8, 26, 10**6)] == [30, 30, 60, 90, 150]


@pytest.mark.parametrize("fields", [{"pinned": True}, {"key": "k"}, {"replaced_by": "1" * 16}])
def test_some_never_decay(fields):
    assert due_day(**fields) is None


def test_a_time_that_no_timestamp_holds_is_never():
    assert due_day({"summary_after_days": 1e300}) is None


def test_history_is_kept_from_when_memsvc_last_saw_it():
    policy = Policy.of(effective(DecayPolicy(history_days=10)))
    backdated = Record(replaced_by="1" * 16, replaced_us=DAY, referenced_us=100 * DAY)
    assert not policy.is_spent(backdated, 109 * DAY)
    assert policy.is_spent(backdated, 110 * DAY)
