from memsvc.api.records import DAY
from memsvc.decay.policy import TrustedTime


def trusted_days(*days):
    time, seen = TrustedTime(0), []
    for day in days:
        time = time.at(int(day * DAY))
        seen.append(time.trusted / DAY)
    return seen


def test_small_steps_are_believed_at_once():
    assert trusted_days(1, 7, 6, 13) == [1, 7, 6, 13]


def test_a_jump_is_believed_once_it_has_held_for_a_day():
    assert trusted_days(700, 700.5, 701) == [0, 0, 701]


def test_a_jump_that_was_set_right_confirms_no_later_one():
    assert trusted_days(700, 1, 702) == [0, 1, 1]


def test_monthly_passes_lag_by_one():
    assert trusted_days(30, 60, 90) == [0, 30, 60]
