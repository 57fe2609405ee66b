import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from memsvc.ranking.packing import pack, shortlist
from testkit.knapsack import knapsack


def packed(items, room, most=1000):
    values, costs = zip(*items, strict=True)
    return pack(np.array(values, float), np.array(costs), room, most)


items = st.lists(st.tuples(st.floats(0.001, 1), st.integers(1, 400)), min_size=1, max_size=40).map(
    lambda found: sorted(found, reverse=True)
)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(items, st.integers(0, 3000))
def test_the_choice_fits_and_is_within_two_percent_of_the_best(items, room):
    chosen = packed(items, room)
    assert chosen == sorted(set(chosen))
    assert sum(items[at][1] for at in chosen) <= room
    assert sum(items[at][0] for at in chosen) >= 0.98 * knapsack(items, room)


@settings(derandomize=True, deadline=None, max_examples=50)
@given(items, st.integers(0, 3000), st.integers(0, 5))
def test_no_more_are_chosen_than_wanted(items, room, most):
    chosen = packed(items, room, most)
    assert len(chosen) <= most
    assert sum(items[at][1] for at in chosen) <= room


def test_a_dense_crumb_does_not_shut_out_a_good_memory():
    assert packed([(1.0, 100), (0.05, 2)], 100) == [0]


def test_a_little_value_is_given_up_to_fill_the_room():
    assert packed([(1.0, 50), (0.011, 30), (0.01, 50)], 100) == [0, 2]


def test_the_shortlist_has_the_best_and_the_smallest_but_not_all():
    costs = np.array([30] * 200 + [3])
    listed = shortlist(costs, 300, 1000, reach=1).tolist()
    assert {*range(12), 200} <= set(listed)
    assert len(listed) < 80
