"""Forget across a namespace prefix."""

import pytest

import memsvc
from memsvc.api import limits
from memsvc.api.context import CallContext
from memsvc.client import Client
from memsvc.errors import Cancelled, InvalidArgument
from memsvc.v1.memory_pb2 import ForgetRequest
from tests.support import FakeEmbedder, texts

ANNS = ["u/ann", "u/ann/", "u/ann/home", "u/ann/office/2025"]
OTHERS = ["U/ann", "default", "u", "u/an", "u/ann b", "u/ann.b", "u/ann0", "u/anna", "u/anna/home"]
CHAT = [{"role": "user", "content": "My bicycle is kept in the cellar behind the boiler."}]


def fill(memory, names=(*ANNS, *OTHERS)):
    for name in names:
        memory.store("the ferry leaves early", tags="travel", namespace=name)


def test_all_that_is_under_the_prefix_goes_and_nothing_beside_it(make_fake, store_url):
    memory = make_fake(store=store_url)
    fill(memory)
    for name in ("u/ann/home", "u/anna"):
        memory.store("lives in Bergen", key="city", namespace=name)
        memory.store("lives in Oslo", key="city", namespace=name)
        memory.create_session(session_id="chat", namespace=name)
    before = list(memory.export(all_namespaces=True))
    assert memory.stats(namespace="u/ann/home").total_memories == 2

    dry = memory.forget(namespace_prefix="u/ann", all=True, dry_run=True)
    assert list(memory.export(all_namespaces=True)) == before
    reply = memory.forget(namespace_prefix="u/ann", all=True)
    for each, left in ((dry, 5), (reply, 0)):
        assert (each.removed, each.removed_from_history, each.removed_sessions) == (5, 1, 1)
        assert (each.namespaces, each.namespace_count, each.note) == (ANNS, 4, "")
        assert each.total_memories == left
    assert list(memory.list_namespaces()) == OTHERS
    for name in ANNS:
        assert not [*memory.recall("ferry", namespace=name), *memory.export(namespace=name)]
    assert memory.get(key="city", namespace="u/anna").versions
    assert len(list(memory.list_sessions(namespace="u/anna"))) == 1


def test_filters_hold_in_each_namespace(fake):
    fill(fake, ["u/ann", "u/ann/home", "u/anna"])
    fake.store("the kiln is hot", namespace="u/ann/home")
    fake.store("the kiln is cold", namespace="u/ann/office")
    reply = fake.forget(namespace_prefix="u/ann", tags="travel")
    assert (reply.removed, reply.total_memories) == (2, 2)
    assert reply.namespaces == ["u/ann", "u/ann/home"]
    assert texts(fake.list(namespace="u/ann/home")) == ["the kiln is hot"]
    assert list(fake.list_namespaces()) == ["u/ann/home", "u/ann/office", "u/anna"]


@pytest.mark.parametrize("by", [{"all": True}, {"session_id": "chat"}])
def test_a_ledger_goes_even_if_its_namespace_shows_nothing(fake, by):
    def remembered():
        fake.remember(CHAT, session_id="chat", namespace="u/ann/home")
        return fake.stats(namespace="u/ann/home").total_memories

    assert remembered() == 1
    fake.forget(captured=True, namespace="u/ann/home")
    assert (remembered(), list(fake.list_namespaces())) == (0, [])
    fake.forget(namespace_prefix="u/ann", **by)
    assert remembered() == 1


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"namespace_prefix": "", "all": True}, "empty"),
        ({"namespace_prefix": "u/", "all": True}, "ends in /"),
        ({"namespace_prefix": "/", "all": True}, "ends in /"),
        ({"namespace_prefix": "u" * 257, "all": True}, "limit"),
        ({"namespace_prefix": "u"}, "no filter"),
        ({"namespace_prefix": "u", "all": True, "tags": "travel"}, "combined with tags"),
        ({"namespace_prefix": "u", "all": True, "namespace": "u/ann"}, "combined with namespace"),
        ({"namespace_prefix": "u", "ids": "0" * 16, "etag": "1"}, "combined with etag"),
        ({"namespace_prefix": "absent", "tags": [""]}, "empty"),
    ],
)
def test_a_doubtful_request_removes_nothing(fake, fields, cause):
    fill(fake, names := ["default", "u", "u/ann"])
    with pytest.raises(InvalidArgument, match=cause):
        fake.forget(**fields)
    assert list(fake.list_namespaces()) == names


def test_a_star_is_a_letter_like_any_other(fake):
    fill(fake, ["u/*/home", "u/ann", "u/ann/home"])
    for prefix in ("*", "u/a*", "u/ann/*"):
        reply = fake.forget(namespace_prefix=prefix, all=True)
        assert (reply.removed, "no wildcard" in reply.note) == (0, True)
    assert fake.forget(namespace_prefix="u/*", all=True).namespaces == ["u/*/home"]


def test_the_clients_namespace_plays_no_part(make_engine):
    memory = Client.over(make_engine(embedder=FakeEmbedder(), require_namespace=True), "mine")
    fill(memory, ["mine", "u/ann"])
    assert memory.forget(namespace_prefix="u/ann", all=True).namespaces == ["u/ann"]
    assert list(memory.list_namespaces()) == ["mine"]


def test_a_retry_goes_on_after_an_interruption_and_a_late_one_removes_nothing(
    make_engine, store_url
):
    engine = make_engine(embedder=FakeEmbedder(), store=store_url)
    fill(memory := Client.over(engine), ANNS)

    class GivesUp(CallContext):
        def check(self):
            if not memory.stats(namespace="u/ann/home").total_memories:
                raise Cancelled("gone")

    request = ForgetRequest(namespace_prefix="u/ann", all=True, request_id="once")
    with pytest.raises(Cancelled):
        engine.call("Forget", request, GivesUp())
    assert list(memory.list_namespaces()) == ["u/ann", "u/ann/office/2025"]
    reply = engine.call("Forget", request)
    assert (reply.removed, reply.namespaces, list(memory.list_namespaces())) == (4, ANNS, [])

    fill(memory, since := ["u/ann", "u/ann/home", "u/ann/new"])
    assert engine.call("Forget", request) == reply
    assert list(memory.list_namespaces()) == since


def test_the_reply_names_the_first_namespaces_and_counts_all(fake, monkeypatch):
    monkeypatch.setattr(limits, "PAGE_SIZE", 2)
    fill(fake, ANNS)
    reply = fake.forget(namespace_prefix="u/ann", all=True)
    assert (reply.namespaces, reply.namespace_count, reply.removed) == (ANNS[:2], 4, 4)


def test_a_prefix_that_is_none_clears_nothing(fake):
    fake.store("The van is blue")
    with pytest.raises(memsvc.InvalidArgument, match="namespace_prefix: is None"):
        fake.forget(namespace_prefix=None, all=True)
    assert fake.stats().total_memories == 1
