import pytest

from memsvc.api import limits
from memsvc.client import Client
from memsvc.errors import Aborted, InvalidArgument
from memsvc.storage.base import Table
from testkit.waiting import eventually
from tests.backends import SHARED, only
from tests.support import FakeEmbedder, texts

YES, NO = "Ondine eats shellfish", "Ondine does not eat shellfish"
NEVER = "Ondine never eats shellfish"
PLAIN = "The deploy script runs on Fridays"
RICHER = "The deploy script runs on Fridays. It needs the VPN."
TERSE, RICH = "Home address: 14 Alder Row", "The user lives at 14 Alder Row, next to the bakery."
LONG = " ".join(
    f"Bed {number} was dug over and raked before the frost came." for number in range(9)
)


def state(engine):
    """Every record but for its count of changes, and all that is derived from it."""
    records = [item.memory for item in Client.over(engine).export()]
    for record in records:
        record.changes = 0
    tables = Table.TOKEN_BITS, Table.REVIEW_QUEUE
    return records, [engine.storage.scan("default", table, b"", 100) for table in tables]


@pytest.fixture(scope="module")
def tangle():
    return []


@pytest.fixture
def engine(make_engine, tangle):
    """With a conflict, a merge, a link and a key that has a history, which are judged once."""
    if not tangle:
        client = Client.over(make_engine(store="memory://", entailment_seconds=0))
        client.store([YES, NO, NEVER, TERSE, RICH])
        client.store(["The depot is in Tartu", "The depot is in Narva"], key="depot")
        list(client.consolidate())
        merging = Client.over(make_engine(store="memory://"))
        merging.store([PLAIN, RICHER])
        tangle.extend([*client.export(), *merging.export()])
    Client.over(engine := make_engine()).import_(tangle)
    return engine


CHANGES = {
    "holds": lambda c, ids: c.update(ids[NO], supersedes=ids[YES], undoable=True),
    "holds over a cover": lambda c, ids: c.update(ids[NO], supersedes=ids[RICH], undoable=True),
    "takes a key": lambda c, ids: c.update(
        ids[NO], supersedes=ids["The depot is in Narva"], key="depot", undoable=True
    ),
    "both true": lambda c, ids: c.update(
        ids[YES], both_true=c.get(ids[YES]).conflicts_with, undoable=True
    ),
    "edit": lambda c, ids: c.update(ids[YES], text="Tea at four", tags="a", undoable=True),
    "confirm": lambda c, ids: c.update(ids[RICHER], confirms_merge=True, undoable=True),
    "split": lambda c, ids: c.split(ids[RICHER], PLAIN, undoable=True).memory,
    "split the front": lambda c, ids: c.split(ids[RICHER], RICHER, undoable=True).memory,
    "unlink": lambda c, ids: c.split(ids[TERSE], linked_id=ids[RICH], undoable=True).memory,
}


def ids_of(client):
    return {memory.text: memory.id for memory in client.list()}


@pytest.mark.parametrize("change", CHANGES)
def test_an_undo_puts_everything_back_once(engine, change):
    client, before = Client.over(engine), state(engine)
    token = CHANGES[change](client, ids_of(client)).undo_token
    assert state(engine) != before
    assert client.undo(token).ids
    assert state(engine) == before
    with pytest.raises(Aborted):
        client.undo(token)


def test_changes_are_undone_in_reverse(engine):
    client, before = Client.over(engine), state(engine)
    ids = ids_of(client)
    tokens = [CHANGES[name](client, ids).undo_token for name in ("both true", "edit", "holds")]
    with pytest.raises(Aborted, match="changed again"):
        client.undo(tokens[0])
    for token in reversed(tokens):
        client.undo(token)
    assert state(engine) == before


def test_undoing_a_pin_leaves_a_faded_memory_as_near_its_end_as_it_was(fake, clock):
    memory_id = fake.store(LONG).results[0].id
    clock.advance(days=31)
    fake.decay()
    before, size = fake.get(memory_id), fake.stats().total_bytes
    pinned = fake.update(memory_id, pinned=True, undoable=True)
    assert (pinned.text, pinned.HasField("evicts_at")) == (LONG, False)
    fake.undo(pinned.undo_token)
    after = fake.get(memory_id)
    after.etag = before.etag
    assert after == before
    assert abs(fake.stats().total_bytes - size) < 8


def test_a_repeat_or_a_use_does_not_stand_in_the_way_and_still_counts(memory):
    memory_id = memory.store(PLAIN).results[0].id
    pinned = memory.update(memory_id, pinned=True, undoable=True)
    memory.store(PLAIN)
    list(memory.recall(PLAIN))
    eventually(lambda: next(memory.export()).memory.uses == 2)
    used = memory.get(memory_id).last_referenced
    memory.undo(pinned.undo_token)
    after = memory.get(memory_id)
    assert (after.pinned, after.sightings[0].count, after.last_referenced) == (False, 2, used)


@pytest.mark.parametrize("forgotten", [{"source": "ana"}, {"all": True}])
def test_an_undo_brings_back_nothing_that_was_forgotten(fake, forgotten):
    memory_id = fake.store(PLAIN, source="ana").results[0].id
    token = fake.update(memory_id, text="Tea at four", source="bo", undoable=True).undo_token
    fake.forget(**forgotten)
    with pytest.raises(Aborted):
        fake.undo(token)
    assert PLAIN not in str(list(fake.export()))


def test_no_kept_reply_quotes_words_that_were_undone(make_engine, store_url):
    def kept():
        rows = engine.storage.scan("default", Table.TEXT_RECEIPTS, b"", 10)
        return [row for _, row in rows if b"Tea" in row]

    client = Client.over(engine := make_engine(store=store_url, embedder=FakeEmbedder()))
    memory_id = client.store(PLAIN).results[0].id
    edited = client.update(memory_id, text="Tea at four", undoable=True, request_id="edit")
    assert kept()
    client.undo(edited.undo_token)
    assert (kept(), texts(client.list(words="deploy"))) == ([], [PLAIN])


def test_an_undo_loses_no_write_that_came_after_a_split(engine):
    client = Client.over(engine)
    reply = client.split(ids_of(client)[RICHER], PLAIN, undoable=True)
    client.store(PLAIN, source="later")
    with pytest.raises(Aborted, match=reply.split.id):
        client.undo(reply.memory.undo_token)


def test_an_undo_never_gives_a_key_two_values(fake):
    old, other = (r.id for r in fake.store([{"text": "Tartu", "key": "depot"}, "Narva"]).results)
    token = fake.update(other, supersedes=old, undoable=True).undo_token
    fake.store("Parnu", key="depot")
    with pytest.raises(Aborted, match="another value"):
        fake.undo(token)
    assert texts(fake.list()) == ["Narva", "Parnu"]


def test_a_token_is_made_on_request_and_checked(fake):
    memory_id = fake.store(PLAIN).results[0].id
    assert not fake.update(memory_id, tags="a").undo_token
    token = fake.update(memory_id, text="Tea at four", undoable=True).undo_token
    edited = token.replace(b"Fridays", b"Mondays")
    assert edited != token
    for bad in (b"", b"\xff", edited, token[32:], token[:-1], token + token[32:]):
        with pytest.raises(InvalidArgument, match="undo_token"):
            fake.undo(bad)
    assert fake.undo(token, request_id="again") == fake.undo(token, request_id="again")


def test_a_change_too_large_to_undo_is_still_made(fake):
    memory_id = fake.store("a" * 250_000).results[0].id
    for letter in "bcd":
        changed = fake.update(memory_id, text=letter * 250_000, undoable=True)
    assert (changed.text[0], changed.undo_token) == ("d", b"")


def test_both_true_stays_settled_through_reviews_and_a_richer_repeat(make_engine):
    client = Client.over(make_engine(entailment_seconds=0))
    moved = "The user moved from 14 Alder Row to 62 Quarry Lane."
    terse, other = (result.id for result in client.store([TERSE, moved]).results)
    assert list(client.consolidate())[-1].conflict_links == 1
    client.update(terse, both_true=other)
    client.store(RICH, occurred_at="2020-01-01")
    assert list(client.consolidate())[-1].same_links == 1
    assert client.stats().open_conflicts == 0


@pytest.mark.parametrize("editor", ["ana", "bo"])
def test_a_version_that_an_edit_dropped_does_not_come_back(fake, editor):
    """No Forget could find its words, so none could keep the token from bringing them back."""
    memory_id = fake.store(PLAIN, source="ana").results[0].id
    for n in range(limits.EDITS + 1):
        source = editor if editor == "ana" else f"{editor} {n}"
        token = fake.update(memory_id, text=f"Tea at {n}", source=source, undoable=True).undo_token
    fake.undo(token)
    assert fake.get(memory_id).text == f"Tea at {limits.EDITS - 1}"
    assert PLAIN not in str(list(fake.export()))


def test_an_edit_that_drops_a_wording_cannot_be_undone(fake):
    fake.store([PLAIN.replace(" ", " " * (n + 1), 1) for n in range(limits.EDITS + 1)])
    [memory] = fake.list()
    assert not fake.update(memory.id, text="Tea", undoable=True).undo_token


def test_a_token_holds_only_in_its_namespace_and_store(make_engine, store_url):
    here, elsewhere = (
        Client.over(make_engine(store=url, embedder=FakeEmbedder()))
        for url in (store_url, "memory://")
    )
    memory_id = here.store(PLAIN).results[0].id
    token = here.update(memory_id, text="Tea at four", undoable=True).undo_token
    items = list(here.export())
    for client, namespace in (here, "copy"), (elsewhere, "default"):
        client.import_(items, namespace=namespace)
        with pytest.raises(InvalidArgument, match="undo_token"):
            client.undo(token, namespace=namespace)
    with pytest.raises(InvalidArgument, match="undo_token"):
        here.undo(token.replace(b"Fridays", b"Mondays"))
    assert here.undo(token).ids == [memory_id]


@only(*SHARED)
def test_a_token_outlasts_a_restart_and_holds_on_a_replica(make_engine, store_url):
    def open_engine():
        return make_engine(store=store_url, embedder=FakeEmbedder())

    first = Client.over(engine := open_engine())
    memory_id = first.store(PLAIN).results[0].id
    early = first.update(memory_id, text="Tea at four", undoable=True).undo_token
    engine.close()
    restarted, replica = Client.over(open_engine()), Client.over(open_engine())
    replica.undo(restarted.update(memory_id, text="Tea at five", undoable=True).undo_token)
    restarted.undo(early)
    assert texts(replica.list()) == [PLAIN]
