"""What every backend promises, in one suite."""

import random
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from memsvc.errors import FailedPrecondition, Unavailable
from memsvc.storage.base import EMPTY, SYSTEM, Head, Table
from tests.backends import SHARED, only
from tests.storage.stores import batch_of, get, increment, opened, process, put

NAMES = ["lab_7", "lab-7", "lab_70", "lab:7", "Lab_7", "lab", "lab\0", "lab\0x", "lab ", "%", "*"]
NAMES += ["{}", "{lab}", "}lab{", "lab:head", "keys:lab", "'; --", "é", "\uffff", "😀", "x" * 256]


@pytest.fixture
def storage(store_url):
    with opened(store_url) as storage:
        yield storage


def everything(storage, namespace):
    rows = {table: storage.scan(namespace, table, b"", 10_000) for table in Table}
    return storage.head(namespace), storage.log(namespace, 0), rows


NOTHING = EMPTY, [], {table: [] for table in Table}


def test_a_new_store_is_empty(storage):
    assert everything(storage, "a") == NOTHING
    assert storage.read("a", Table.RECORDS, [b"k"]) == [None]
    assert storage.read("a", Table.RECORDS, []) == []
    assert storage.namespaces("", 10) == []


def test_reads_answer_in_the_order_asked(storage):
    put(storage, "a", {b"x": b"1", b"y": b"\0\xff"})
    assert storage.read("a", Table.RECORDS, [b"y", b"no", b"x", b"y"]) == [
        b"\0\xff",
        None,
        b"1",
        b"\0\xff",
    ]


def test_the_log_is_gapless_and_trimmed(storage):
    for number in range(1, 8):
        batch = put(storage, "a", entry=b"same", keep=5)
        assert storage.head("a") == Head(number, batch.stamp)
    assert storage.log("a", 0) == [(number, b"same") for number in range(3, 8)]
    assert storage.log("a", 6) == [(7, b"same")]
    assert storage.log("a", 3, limit=2) == [(4, b"same"), (5, b"same")]
    assert storage.log("a", 7) == []
    put(storage, "a", entry=b"last", keep=1)
    assert storage.log("a", 0) == [(8, b"last")]


def test_a_build_that_declines_or_raises_writes_nothing(storage):
    assert storage.commit("a", lambda _: None) is False
    with pytest.raises(ZeroDivisionError):
        storage.commit("a", lambda _: 1 / 0)
    assert everything(storage, "a") == NOTHING
    assert storage.namespaces("", 10) == []
    put(storage, "a")


def test_build_gets_the_head_on_the_calling_thread_and_may_read(storage):
    first = put(storage, "a", {b"k": b"v"})
    seen = []

    def build(head):
        seen.extend([head, threading.current_thread(), get(storage, "a", b"k")])
        seen.extend([storage.head("b"), storage.namespaces("", 5)])

    storage.commit("a", build)
    assert seen == [(1, first.stamp), threading.current_thread(), b"v", EMPTY, ["a"]]


def test_random_batches_agree_with_a_dictionary(storage):
    rng = random.Random(1)
    keys = [b"\0", b"\0\0", b"\xff", b"\xff" * 128, b"(", b"a", b"a\0", b"a\0\0\0\1", b"ab", b"B"]
    model = {(name, table): {} for name in ("a", "ab", SYSTEM) for table in Table}
    for _ in range(80):
        name = rng.choice(("a", "ab", SYSTEM))
        batch = batch_of(clear=set(rng.sample(list(Table), rng.choice((0, 0, 2)))))
        for table in batch.clear:
            model[name, table].clear()
        for table in rng.sample(list(Table), 3):
            for key in rng.sample(keys, 4):
                value = rng.choice((None, b"\0", rng.randbytes(rng.randint(1, 5000))))
                batch.writes[table][key] = model[name, table][key] = value
        storage.commit(name, lambda _, batch=batch: batch)
    for (name, table), rows in model.items():
        kept = sorted((key, value) for key, value in rows.items() if value)
        assert storage.read(name, table, keys) == [rows.get(key) for key in keys]
        assert [row for page in storage.pages(name, table, size=2) for row in page] == kept
        after = rng.choice(keys)
        assert storage.scan(name, table, after, 3) == [row for row in kept if row[0] > after][:3]


def test_pages_keep_to_their_prefix(storage):
    put(storage, "a", dict.fromkeys([b"a9", b"b1", b"b2", b"b3", b"c"], b"v"))
    pages = storage.pages("a", Table.RECORDS, b"b", size=2)
    assert [[key for key, _ in page] for page in pages] == [[b"b1", b"b2"], [b"b3"]]


def test_large_batches_and_values(storage):
    rows = {number.to_bytes(8): b"%d" % number for number in range(9000)}
    rows[b"large"] = random.Random(0).randbytes(5 << 20)
    put(storage, "a", rows)
    assert storage.read("a", Table.RECORDS, list(rows)) == list(rows.values())
    assert storage.scan("a", Table.RECORDS, b"", 10_000) == list(rows.items())
    put(storage, "a", dict.fromkeys(rows))
    assert storage.scan("a", Table.RECORDS, b"", 10) == []


def test_namespaces_never_meet_and_list_in_byte_order(storage):
    for name in [*NAMES, SYSTEM]:
        put(storage, name, {b"k": name.encode() + b"!"})
    for name in [*NAMES, SYSTEM]:
        assert storage.scan(name, Table.RECORDS, b"", 9) == [(b"k", name.encode() + b"!")]
        assert storage.head(name).revision == 1
    ordered = sorted(NAMES, key=str.encode)
    assert list(storage.all_namespaces()) == ordered
    assert storage.namespaces("lab", 3) == ordered[ordered.index("lab") + 1 :][:3]


def test_a_dropped_namespace_leaves_no_trace_and_its_neighbours_live(storage):
    for name in ("lab", "lab_7", "lab_70"):
        for table in Table:
            put(storage, name, {b"k": b"v"}, table=table)
    before = {name: everything(storage, name) for name in ("lab", "lab_7", "lab_70")}
    assert all(before["lab_7"][2].values())

    put(storage, "lab_7", {b"ignored": b"v"}, drop=True)
    put(storage, "never written", drop=True)

    assert everything(storage, "lab_7") == NOTHING
    assert [get(storage, "lab_7", b"k", table) for table in Table] == [None] * len(Table)
    assert storage.namespaces("", 10) == ["lab", "lab_70"]
    assert all(everything(storage, name) == before[name] for name in ("lab", "lab_70"))
    put(storage, "lab_7")
    assert everything(storage, "lab_7")[1:] == ([(1, b"entry")], NOTHING[2])


def test_more_writers_than_connections_lose_no_update(store_url):
    with opened(store_url, database_connections=2) as storage, ThreadPoolExecutor(20) as threads:
        list(threads.map(lambda turn: increment(storage, f"n{turn % 4}"), range(120)))
        assert [get(storage, f"n{number}", b"n") for number in range(4)] == [b"30"] * 4


def test_a_reader_never_sees_half_a_batch(storage):
    keys = [b"%d" % number for number in range(50)]
    with ThreadPoolExecutor(1) as thread:
        writes = [
            thread.submit(put, storage, "a", dict.fromkeys(keys, b"%d" % turn))
            for turn in range(30)
        ]
        while not writes[-1].done():
            assert len(set(storage.read("a", Table.RECORDS, keys))) == 1
    assert get(storage, "a", b"0") == b"29"


def test_compaction_changes_no_answer(storage):
    put(storage, "a", {b"%d" % number: random.randbytes(2000) for number in range(300)})
    put(storage, "a", {b"%d" % number: None for number in range(10, 300)})
    before = everything(storage, "a")
    with storage.exclusive():
        size, smaller = storage.compact()
    assert 0 < smaller <= size
    assert everything(storage, "a") == before
    increment(storage, "a")
    assert storage.head("a").revision == 3


def test_a_closed_store_is_unavailable(storage):
    storage.close()
    for call in (
        lambda: storage.head("a"),
        lambda: storage.log("a", 0),
        lambda: get(storage, "a", b"k"),
        lambda: storage.scan("a", Table.META, b"", 1),
        lambda: storage.namespaces("", 1),
        lambda: put(storage, "a"),
        storage.compact,
    ):
        with pytest.raises(Unavailable):
            call()


@only(*SHARED)
class TestSharing:
    def test_a_write_is_seen_at_once_and_outlasts_its_writer(self, store_url):
        with opened(store_url) as reader:
            with opened(store_url) as writer:
                put(writer, "a", {b"k": b"v"})
                assert get(reader, "a", b"k") == b"v"
            increment(reader, "a")
            before = everything(reader, "a")
        with opened(store_url) as later:
            assert everything(later, "a") == before

    def test_processes_that_start_together_lose_no_update(self, store_url):
        code = "for _ in range(25): increment(storage, 'a')\nstorage.close()"
        with ExitStack() as stack:
            children = [stack.enter_context(process(store_url, code)) for _ in range(3)]
            assert [child.wait() for child in children] == [0, 0, 0]
        with opened(store_url) as storage:
            assert get(storage, "a", b"n") == b"75"
            assert [revision for revision, _ in storage.log("a", 0)] == list(range(1, 76))

    def test_a_writer_killed_with_the_lock_keeps_its_writes_and_blocks_nobody(self, store_url):
        code = """
            increment(storage, "a")
            storage.commit("a", lambda _: (print("locked"), time.sleep(60)))
        """
        with opened(store_url) as storage:
            with process(store_url, code) as child:
                assert child.stdout.readline() == "locked\n"
                with (
                    pytest.raises(FailedPrecondition, match="another process"),
                    storage.exclusive(),
                ):
                    pass
            increment(storage, "a")
            assert get(storage, "a", b"n") == b"2"
            with storage.exclusive():
                storage.compact()

    def test_exclusive_work_needs_the_store_alone_and_keeps_it_so(self, store_url):
        with opened(store_url) as first:
            with opened(store_url) as second:
                # The refused one must still count as present, so each refuses the other.
                for storage in (first, second):
                    with pytest.raises(FailedPrecondition, match="another"), storage.exclusive():
                        pass
            with first.exclusive():
                with first.exclusive():
                    put(first, "a")
                with pytest.raises(FailedPrecondition, match="compacted or reindexed"):
                    opened(store_url)
            with opened(store_url) as third:
                assert third.head("a").revision == 1
