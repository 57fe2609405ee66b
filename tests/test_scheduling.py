import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from memsvc import scheduling
from memsvc.errors import Cancelled


@pytest.fixture(autouse=True)
def _no_slice(monkeypatch):
    monkeypatch.setattr(scheduling, "SLICE_SECONDS", 0)


def test_bulk_work_waits_for_urgent_work_on_another_thread(monkeypatch):
    monkeypatch.setattr(scheduling, "MOST_WAIT_SECONDS", threading.TIMEOUT_MAX)
    with ThreadPoolExecutor(1) as pool:
        with scheduling.serving_recall():
            scheduling.BulkWork().yield_to_recalls()  # never for its own thread
            bulk = pool.submit(scheduling.BulkWork().yield_to_recalls)
            with pytest.raises(TimeoutError):
                bulk.result(0.05)
        bulk.result()
    assert scheduling.BulkWork().is_busy


def test_endless_urgent_work_does_not_stop_it():
    with ThreadPoolExecutor(1) as pool, scheduling.serving_recall():
        assert pool.submit(scheduling.BulkWork().yield_to_recalls).exception() is None


def test_it_stops_when_the_caller_has_gone():
    def check():
        raise Cancelled

    with pytest.raises(Cancelled):
        scheduling.BulkWork(check).yield_to_recalls()


def test_a_turn_that_never_ends_only_delays_the_next(monkeypatch):
    def take_turn():
        with scheduling.in_turn():
            return "done"

    monkeypatch.setattr(scheduling, "MOST_TURN_SECONDS", 0.001)
    with ThreadPoolExecutor(1) as pool, scheduling.in_turn():
        assert pool.submit(take_turn).result() == "done"
