import json

import pytest

from memsvc import NotFound
from memsvc.importers.files import Options, read_file
from memsvc.importers.loading import load
from tests.support import texts


def run(client, rows):
    notes = read_file(json.dumps(rows).encode(), "f.json", Options()).notes
    return load(client, notes, lambda done, total: None)


def held(client):
    return sorted((item.memory.id, item.memory.wordings[0].text) for item in client.export())


def depot(*values):
    return [
        {"key": "depot", "text": text, "occurred_at": day and f"2024-01-{day}"}
        for text, _, day in (value.partition("@") for value in values)
    ]


FILES = {
    "plain": ["Tea", "Milk", "Tea"],
    "keyed": depot("Tartu", "Parnu", "Tartu", "Narva"),
    "dated": depot("Narva@20", "Tartu@01", "Parnu@10", "Tartu@15"),
    "one day": depot("Tartu@01", "Parnu@01"),
    "more than history holds": depot(*(f"Bay {number}" for number in range(50))),
    "dated, and more": [
        {"key": "k", "text": f"In {y}", "date": f"{y}-01-01"} for y in range(1970, 2020)
    ],
    "separate": [{"text": "Tea", "keep_separate": True}] * 2 + [{"text": "Milk", "session": "s"}],
    "expired": ["Tea", {"text": "Milk", "expires_at": "2001-01-01"}],
}


@pytest.mark.parametrize("kind", FILES)
def test_a_second_run_adds_nothing_and_restores_what_was_forgotten(fake, kind):
    assert run(fake, FILES[kind]).stored
    before, live = held(fake), sorted(texts(fake.list()))
    assert run(fake, FILES[kind]).stored == 0
    assert held(fake) == before

    assert fake.forget(next(fake.list()).id).removed == 1
    run(fake, FILES[kind])
    assert sorted(texts(fake.list())) == live


def test_a_key_follows_its_file_back_to_an_old_value(fake):
    for values in ["Tartu"], ["Tartu", "Parnu"], ["Tartu"]:
        assert run(fake, depot(*values)).stored == 1
        assert fake.get(key="depot").text == values[-1]


def test_a_dated_value_that_was_overtaken_is_not_written_again(fake):
    run(fake, depot("Tartu@01"))
    fake.store("Narva", key="depot")
    assert run(fake, depot("Tartu@01")).skipped == 1
    assert run(fake, depot("Tartu@01", "Parnu@10")).stored == 1
    assert [version.text for version in fake.get(key="depot").versions] == ["Parnu", "Tartu"]


def test_supersedes_is_checked_first_and_can_be_repeated(fake):
    old = fake.store("Tea").results[0].id
    with pytest.raises(NotFound, match="line 1: supersedes"):
        run(fake, [{"text": "Milk", "session": "a"}, {"text": "Juice", "supersedes": "0" * 16}])
    for _ in range(2):
        run(fake, [{"text": "Coffee", "supersedes": old}])
        assert texts(fake.list()) == ["Coffee"]


def test_more_than_a_request_holds_goes_in_batches_and_in_order(fake):
    rows = [f"Invoice {number}" for number in range(1001)]
    rows += [f"Scan {number} {'x' * 240_000}" for number in range(18)]
    assert run(fake, rows).total_memories == len(rows)
    assert texts(fake.list()) == rows
