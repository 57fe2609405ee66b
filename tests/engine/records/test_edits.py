"""Who is credited with an edit or a pin, and what forgetting them takes away."""

import pytest

from memsvc.errors import Aborted, InvalidArgument, NotFound
from memsvc.storage.base import Table
from tests.support import texts

ALICES, CAROLS = "The kiln fires on Fridays", "The kiln fires on Mondays"


@pytest.fixture
def client(make_fake, store_url):
    return make_fake(store=store_url)


@pytest.fixture
def memory_id(client):
    for session in ("s1", "s2"):
        reply = client.store(ALICES, source="alice", session_id=session, tags="pottery")
    return reply.results[0].id


def said(memory):
    return [(each.source, each.text) for each in (*memory.sightings, *memory.versions)]


def test_an_edit_is_credited_to_its_source_and_goes_with_it(client, memory_id):
    before = client.get(memory_id)
    edited = client.update(memory_id, text=CAROLS, source="carol")
    assert said(edited) == [("carol", CAROLS), ("alice", ALICES)]
    assert edited.occurred_at == before.occurred_at

    assert client.forget(source="carol").trimmed == 1
    after = client.get(memory_id)
    assert (after.sightings, after.tags, texts(after.versions)) == (
        before.sightings,
        ["pottery"],
        [],
    )
    assert texts(client.recall("Fridays")) == [ALICES]
    assert "Mondays" not in str(list(client.export()))


def test_forgetting_the_earlier_source_leaves_the_edit(client, memory_id):
    client.update(memory_id, text=CAROLS, source="carol")
    client.forget(source="alice")
    assert (said(client.get(memory_id)), client.get(memory_id).tags) == ([("carol", CAROLS)], [])


def test_a_correction_by_nobody_goes_with_what_it_corrected(client, memory_id):
    for text in (f"{ALICES}.", f"{ALICES}!"):
        assert said(client.update(memory_id, text=text))[0] == ("", text)
    assert client.forget(session_id="s1").trimmed == 1
    assert client.forget(source="alice").removed == 1


def test_a_pin_goes_with_its_source(client, memory_id):
    client.store(ALICES, source="bo", pinned=True)
    assert client.get(memory_id).pinned
    client.forget(source="bo")
    assert not client.get(memory_id).pinned

    client.update(memory_id, pinned=True)
    client.store(ALICES, source="bo", pinned=True)
    client.forget(source="bo")
    assert client.get(memory_id).pinned


def test_forget_takes_an_etag(client, memory_id):
    stale = client.get(memory_id).etag
    fresh = client.update(memory_id, text=CAROLS).etag
    with pytest.raises(Aborted):
        client.forget(memory_id, etag=stale)
    with pytest.raises(InvalidArgument, match="etag"):
        client.forget(tags="pottery", etag=fresh)
    assert client.forget(memory_id, etag=fresh).removed == 1


def test_a_repeated_update_cannot_bring_back_what_fell_out_of_history(client):
    memory_id = client.store("The code is 0", key="code").results[0].id
    client.update(memory_id, text="The code is swordfish", request_id="edit")
    for number in range(70):
        client.store(f"The code is {number}", key="code")
    client.forget(keys="code")
    with pytest.raises(NotFound):
        client.update(memory_id, text="The code is swordfish", request_id="edit")
    storage = client._transport._engine.storage
    rows = [row for table in Table for row in storage.scan("default", table, b"", 1000)]
    assert rows
    assert not any(b"swordfish" in value for _, value in rows)


def test_a_write_under_a_future_value_says_which_is_live_and_why(client):
    future = client.store("Tartu", key="depot", occurred_at="2062-01-01").results[0].id
    [result] = client.store("Narva", key="depot").results
    assert result.live_id == client.get(key="depot").id == future
    assert f"memory {future} stays live, because it is dated in the future" in result.reason


def test_forget_says_that_a_namespace_is_not_there_and_counts_sessions(client):
    client.store(ALICES, namespace="u/ann/notes")
    assert "no namespace has that name; *" in client.forget(all=True, namespace="u/ann/*").note
    client.create_session("chat", "sliding_window")
    for fields in ({"all": True, "dry_run": True}, {"session_id": "chat"}):
        reply = client.forget(**fields)
        assert (reply.removed_sessions, reply.note) == (1, "")


def test_a_correction_by_nobody_goes_with_the_edit_that_it_corrected(client, memory_id):
    client.update(memory_id, text=f"{CAROLS}, teh code is 4471", source="carol")
    client.update(memory_id, text=f"{CAROLS}, the code is 4471")
    client.forget(source="carol")
    assert "4471" not in str(list(client.export()))
    assert client.get(memory_id).text == ALICES


@pytest.mark.parametrize(
    ("editor", "forgotten", "left"), [("", "alice", []), ("carol", "carol", [ALICES])]
)
def test_many_edits_lose_no_author(client, memory_id, editor, forgotten, left):
    for number in range(20):
        client.update(memory_id, text=f"{CAROLS} at {number}", source=editor or None)
    client.forget(source=forgotten)
    assert texts(client.list()) == left


def test_erasing_the_edits_leaves_a_correction_with_its_source(client, memory_id, clock):
    client.set_policy(keep_originals=False)
    client.update(memory_id, text=f"{ALICES}.")
    for _ in range(2):
        clock.advance(days=40)
        client.decay()
    assert not client.get(memory_id).versions
    assert client.forget(source="alice").removed == 1


def test_the_tags_and_pin_of_an_edit_go_with_it(client, memory_id):
    client.update(memory_id, text=CAROLS, source="carol", pinned=True, tags=["pottery", "hers"])
    client.forget(source="carol")
    assert (client.get(memory_id).tags, client.get(memory_id).pinned) == (["pottery"], False)
