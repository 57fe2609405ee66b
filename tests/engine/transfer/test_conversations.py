"""An export carries what Remember knows of a conversation."""

import pytest

from memsvc.api.context import CallContext
from memsvc.api.keys import Rights
from memsvc.client import Client
from memsvc.engine.api_keys.stored import Keys
from memsvc.errors import InvalidArgument
from memsvc.v1 import memory_pb2 as pb
from memsvc.v1.record_pb2 import Item
from tests.support import FakeEmbedder, records_in, texts

SAID = ["I keep bees on the roof.", "My sister is ill again.", "The kiln is in the barn."]
CHAT = [{"role": "user", "content": text} for text in SAID]
LEFT = [SAID[0], SAID[2]]


def forget_the_second(client, **where):
    client.forget(client.remember(CHAT, **where).ids[1])
    assert texts(client.list()) == LEFT


@pytest.mark.parametrize("session_id", ["a", ""])
def test_a_history_that_is_sent_again_after_a_move_adds_nothing(make_fake, store_url, session_id):
    source, target = make_fake(store="memory://"), make_fake(store=store_url)
    forget_the_second(source, session_id=session_id)
    items = list(source.export())
    assert target.import_(items, namespace="moved").imported == len(items)
    assert target.import_(items, namespace="moved").skipped == len(items)
    assert target.remember(CHAT, session_id=session_id, namespace="moved").skipped == 3
    assert records_in(target, namespace="moved") == records_in(source)


def test_a_conversation_that_was_forgotten_turn_by_turn_stays_so(fake):
    fake.forget(fake.remember(CHAT, session_id="a").ids)
    fake.import_(fake.export(), namespace="moved")
    assert fake.remember(CHAT, session_id="a", namespace="moved").total_memories == 0


def test_an_interrupted_import_brings_no_forgotten_turn_back(fake):
    forget_the_second(fake, session_id="a")
    items = list(fake.export())
    fake.import_(items[:-1], namespace="moved")
    fake.remember(CHAT, session_id="a", namespace="moved")
    fake.import_(items, namespace="moved")
    assert texts(fake.list(namespace="moved")) == LEFT


@pytest.mark.parametrize("seconds", [-60, 60], ids=["older", "newer"])
def test_an_import_adds_to_what_is_known_of_a_conversation(fake, clock, seconds):
    own = {"role": "user", "content": "The ferry leaves at noon."}
    forget_the_second(fake, session_id="a")
    clock.advance(seconds=seconds)
    fake.forget(fake.remember(own, session_id="a", namespace="used").ids, namespace="used")
    fake.import_(fake.export(), namespace="used")
    assert fake.import_(fake.export(), namespace="used").imported == 0
    assert fake.remember([*CHAT, own], session_id="a", namespace="used").skipped == 4
    assert texts(fake.list(namespace="used")) == LEFT


def test_turns_can_be_rewound_after_each_of_two_imports(fake, clock):
    for count in (2, 3):
        fake.remember(CHAT[:count], session_id="a")
        fake.import_(fake.export(), namespace="moved")
        clock.advance(seconds=60)
    assert fake.rewind(CHAT[1:], session_id="a", namespace="moved").rewound == 2
    assert texts(fake.list(namespace="moved")) == SAID[:1]


def test_a_secret_that_is_repeated_after_a_move_is_still_redacted(fake):
    fake.remember({"role": "user", "content": "The gate PIN is 6083."}, session_id="a")
    fake.import_(fake.export(), namespace="moved")
    again = {"role": "user", "content": "I typed 6083 twice and nothing happened."}
    assert fake.remember(again, session_id="a", namespace="moved").secrets
    assert "6083" not in str(texts(fake.list(namespace="moved")))


def test_a_forgotten_session_leaves_no_hash_in_an_export(fake):
    fake.remember([*CHAT, {"role": "user", "content": "The gate PIN is 6083."}], session_id="a")
    assert sum(item.HasField("ledger") for item in fake.export()) == 3
    fake.forget(session_id="a")
    assert list(fake.export()) == []


@pytest.mark.parametrize(("rights", "gets_hashes"), [(Rights.READ, False), (Rights.WRITE, True)])
def test_a_key_that_may_only_read_gets_no_hashes(make_engine, rights, gets_hashes):
    engine = make_engine(embedder=FakeEmbedder())
    forget_the_second(Client.over(engine), session_id="a")
    keys = Keys(engine.storage)
    _, secret = keys.create("agent", rights, ["default"])

    class WithKey(CallContext):
        def api_key(self):
            return keys.look_up(secret)[1]

    (reply,) = engine.call("Export", pb.ExportRequest(), WithKey())
    assert sum(item.HasField("memory") for item in reply.items) == 2
    assert any(item.HasField("ledger") for item in reply.items) == gets_hashes


def test_messages_that_waited_during_a_forget_are_left_out_after_a_move(make_fake, clock):
    source, target = make_fake(store="memory://"), make_fake(store="memory://")
    source.forget(session_id="a")
    target.forget(session_id="b")
    assert list(source.export()) == []
    assert target.import_(source.export(all_namespaces=True)).skipped == 1
    assert target.import_(source.export(all_namespaces=True), all_namespaces=True).imported == 1
    assert target.import_(source.export(all_namespaces=True), all_namespaces=True).skipped == 1
    clock.advance(seconds=10)
    stored = [target.remember(CHAT, session_id=each, waited_seconds=11).stored for each in "abc"]
    assert stored == [0, 0, 3]


@pytest.mark.parametrize(
    "fields",
    [
        {"ledger": {"key": b"short", "value": bytes(16)}},
        {"ledger": {"key": bytes(16) + b"x", "value": bytes(16)}},
        {"ledger": {"key": bytes(16), "value": bytes(8)}},
        {"ledger": {"key": bytes(16), "value": bytes(17)}},
        {"ledger": {"key": bytes(16) + b"t", "value": bytes(24)}},
        {"ledger": {"key": bytes(16) + b"s", "value": bytes(24)}},
        {"store": {"tombstones": bytes(17)}},
        {"store": {"policy": {"evict_after_days": -1}}},
    ],
)
def test_a_damaged_item_is_refused(fake, fields):
    with pytest.raises(InvalidArgument, match=r"items\[0\]\.(ledger|store)"):
        fake.import_([Item(**fields)], all_namespaces=True)
    assert list(fake.export(all_namespaces=True)) == []
