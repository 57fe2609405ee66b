import numpy as np

from memsvc.ranking import ordering
from memsvc.ranking.ordering import Candidate, distinct, later_first
from memsvc.v1.record_pb2 import Record


def candidate(place, text="", conflicts=(), sighted=0, covered_by=(), **fields):
    record, links = (
        Record(
            id=str(place), wordings=[{"text": text, "witnesses": [{"last_us": sighted}]}], **fields
        ),
        (conflicts, covered_by),
    )
    return Candidate(place, record.id, text, record, *links, sighted, 5, -0.01 * place, 0.9)


def test_a_chain_of_conflicts_comes_newest_first():
    chain = [
        candidate(0, conflicts=["2"], sighted=1),
        candidate(1),
        candidate(2, conflicts=["0", "3"], sighted=2),
        candidate(3, conflicts=["2"], sighted=3),
    ]
    assert [each.place for each in later_first(chain)] == [3, 2, 0, 1]


def test_repeats_fold_across_blocks():
    many = [candidate(place, "The kiln is hot.") for place in range(3 * ordering.BLOCK)]
    [kept] = distinct(many, np.ones((len(many), 1), np.float32))
    assert (kept.place, kept.repeats) == (0, len(many) - 1)


def test_the_memory_that_says_most_takes_the_place_of_those_that_it_covers():
    chain = [
        candidate(0, "a", covered_by=["2"]),
        candidate(1, "b"),
        candidate(2, "c", covered_by=["3"]),
    ]
    kept = distinct([*chain, candidate(3, "d")], np.eye(4, dtype=np.float32))
    assert [(each.text, each.repeats) for each in kept] == [("d", 2), ("b", 0)]


def test_links_that_run_in_a_circle_hide_nothing():
    pair = [candidate(0, "a", covered_by=["1"]), candidate(1, "b", covered_by=["0"])]
    assert len(distinct(pair, np.eye(2, dtype=np.float32))) == 2


def test_one_value_under_two_keys_is_two_facts():
    pair = [candidate(0, "Tartu", key="depot"), candidate(1, "Tartu", key="office")]
    assert len(distinct(pair, np.ones((2, 1), np.float32))) == 2


def test_a_lookalike_steps_behind_something_new():
    three = [candidate(0, "Kiln 4 is hot."), candidate(1, "Kiln 5 is hot."), candidate(2, "Tea.")]
    vectors = np.array([[1, 0], [1, 0], [0, 1]], np.float32)
    assert [each.place for each in distinct(three, vectors)] == [0, 2, 1]
