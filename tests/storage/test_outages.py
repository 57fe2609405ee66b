"""A database that goes away, and comes back."""

import pytest

from memsvc.errors import FailedPrecondition, Unavailable
from tests.backends import SERVERS, only
from tests.storage.stores import batch_of, get, increment, opened

pytestmark = only(*SERVERS)


def test_calls_fail_during_an_outage_and_the_first_one_after_it_works(store_url, database):
    def crash_before_the_write(_):
        database.kill()
        return batch_of({b"n": b"never acknowledged"})

    with opened(store_url) as storage:
        increment(storage, "a")
        try:
            with pytest.raises(Unavailable):
                storage.commit("a", crash_before_the_write)
            for call in (storage.head, lambda name: increment(storage, name)):
                with pytest.raises(Unavailable, match="cannot reach"):
                    call("a")
            with pytest.raises(Unavailable, match="cannot reach"):
                storage.namespaces("", 1)
        finally:
            database.start()
        increment(storage, "a")
        assert get(storage, "a", b"n") == b"2"
        assert storage.namespaces("", 5) == ["a"]


def test_a_restart_between_calls_goes_unnoticed_and_the_store_is_still_in_use(store_url, database):
    with opened(store_url) as storage:
        increment(storage, "a")
        database.kill()
        database.start()
        increment(storage, "a")
        with (
            opened(store_url) as other,
            pytest.raises(FailedPrecondition, match="another process"),
            other.exclusive(),
        ):
            pass
