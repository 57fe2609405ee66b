from memsvc.engine.read.params import SECOND_BATCH
from tests.support import texts


def test_memories_are_chosen_by_rank_and_sent_in_order_of_time(fake):
    trips = {
        "2024-05-01": "Trip to Rome",
        "2022-01-01": "Trip to Oslo",
        "2023-03-01": "Trip to Riga",
    }
    for place, (day, text) in enumerate(trips.items()):
        fake.store(text, occurred_at=day, namespace="ab"[place % 2])
    fake.store("The boiler was serviced", occurred_at="2020-01-01", namespace="a")
    asked = {"namespace": "a", "also_read": ["b"], "max_results": 3}
    ranked = fake.recall("trip to Rome", **asked)
    timed = fake.recall("trip to Rome", oldest_first=True, **asked)
    assert texts(ranked)[0] == "Trip to Rome"
    assert texts(timed) == ["Trip to Oslo", "Trip to Riga", "Trip to Rome"]
    assert timed.stats == ranked.stats


def test_what_occurred_at_once_comes_as_it_was_written_over_all_batches(fake):
    steps = [f"Step {n} of the firing" for n in range(2 * SECOND_BATCH)]
    fake.store(steps, occurred_at="2024-05-01", keep_separate=True)
    assert texts(fake.recall("step 77", max_tokens=10_000, oldest_first=True)) == steps
