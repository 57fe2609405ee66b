"""The policy is the store's, and a wrong clock destroys nothing."""

from datetime import UTC, datetime, timedelta

import pytest

from memsvc.api.records import SECOND
from memsvc.engine.maintenance.decay import Decayer
from memsvc.errors import InvalidArgument
from memsvc.v1.record_pb2 import DecayPolicy
from tests.backends import SHARED, only
from tests.support import FakeEmbedder

OFF = {"summary_after_days": 0, "keywords_after_days": 0, "evict_after_days": 0}


@only(*SHARED)
def test_a_process_with_defaults_follows_the_store(
    make_fake, make_engine, store_url, clock, caplog
):
    server = make_fake(store=store_url, **OFF)
    assert "decay policy now has summary_after_days=0" in caplog.text
    memory_id = server.store("The kiln is in the barn").results[0].id
    clock.advance(days=40)
    caplog.clear()
    make_fake(store=store_url, **OFF)
    other = make_engine(embedder=FakeEmbedder(), clock=clock, store=store_url)
    assert not caplog.text
    assert Decayer(other.core).run_if_due()
    assert server.stats().by_level == {"LEVEL_FULL": 1}
    assert not make_fake(store=store_url).get(memory_id).HasField("fades_at")


def test_a_namespace_overrides_the_store_and_can_inherit_again(make_fake, store_url, clock):
    client = make_fake(store=store_url)
    for namespace in ("quick", "slow"):
        client.store("The kiln is in the barn", namespace=namespace)
    client.set_policy(summary_after_days=100, all_namespaces=True)
    reply = client.set_policy(summary_after_days=2, namespace="quick")
    assert (reply.effective.summary_after_days, reply.effective.evict_after_days) == (2, 365)
    clock.advance(days=40)
    assert [client.decay(namespace=name).summarized for name in ("quick", "slow")] == [1, 0]

    shown = client.get_policy(namespace="quick")
    assert (shown.store.summary_after_days, shown.override.summary_after_days) == (100, 2)
    assert not shown.store.HasField("evict_after_days")
    reply = client.set_policy(unset="summary_after_days", namespace="quick")
    assert reply.effective.summary_after_days == 100


def test_an_override_outlasts_a_pass_over_its_empty_namespace(fake):
    fake.set_policy(evict_after_days=0)
    fake.decay()
    assert fake.get_policy().effective.evict_after_days == 0


def test_a_change_during_a_pass_wins(make_fake, clock, monkeypatch):
    def summarize(text):
        client.set_policy(**OFF)
        return text

    monkeypatch.setattr("memsvc.decay.meddling", summarize, raising=False)
    client = make_fake(summarizer="memsvc.decay:meddling")
    client.store("The kiln is in the barn")
    clock.advance(days=40)
    assert client.decay().summarized == 0


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({}, "nothing to change"),
        ({"evict_after_days": -1}, "policy.evict_after_days"),
        ({"summary_after_days": float("nan")}, "policy.summary_after_days"),
        ({"history_days": 0}, "policy.history_days"),
        ({"unset": "evict"}, "unset"),
        ({"unset": "history_days", "history_days": 3}, "unset"),
    ],
)
def test_a_bad_policy_is_refused(fake, fields, named):
    with pytest.raises(InvalidArgument, match=named):
        fake.set_policy(**fields)


def test_a_jump_of_the_clock_alone_destroys_nothing(make_fake, store_url, clock):
    client = make_fake(store=store_url, summary_after_days=0, keywords_after_days=0)
    next_year = datetime.fromtimestamp(clock.now / SECOND, UTC) + timedelta(days=300)
    client.store(["Tartu", "Narva"], key="depot")
    client.store("The lease runs out next year", expires_at=next_year, pinned=True)
    client.store("The kiln is in the barn")
    client.create_session("chat", "sliding_window", ttl_seconds=86_400)
    before = list(client.export())

    clock.advance(days=730)
    reply = client.decay()
    assert (reply.purged, reply.evicted, reply.postponed) == (0, 0, 3)
    clock.advance(days=-730)
    assert list(client.export()) == before

    client.decay()
    clock.advance(days=732)  # this time the clock is right, and it goes on
    assert client.decay().postponed == 3
    clock.advance(days=1)
    reply = client.decay()
    assert (reply.purged, reply.evicted, reply.postponed) == (2, 1, 0)


def test_a_jump_of_the_clock_spares_request_ids(fake, clock):
    fake.forget(fake.store("The kiln is in the barn", request_id="once").results[0].id)
    clock.advance(days=730)
    fake.decay()
    clock.advance(days=-730)
    fake.store("The kiln is in the barn", request_id="once")
    assert not list(fake.list())


@only(*SHARED)
def test_passes_that_were_turned_off_stay_off(make_fake, make_engine, store_url, clock):
    server = make_fake(store=store_url, decay_interval_seconds=0)
    other = make_engine(embedder=FakeEmbedder(), clock=clock, store=store_url)
    assert not Decayer(other.core).run_if_due()
    server.set_policy(unset="decay_interval_seconds", all_namespaces=True)
    assert Decayer(other.core).run_if_due()


def test_an_override_outlasts_forgetting_everything(make_fake, store_url):
    client = make_fake(store=store_url)
    client.set_policy(**OFF)
    client.store("The kiln is in the barn")
    assert client.forget(all=True).removed == 1
    assert client.get_policy().effective.evict_after_days == 0


def test_a_backup_restores_its_policy_but_changes_none_in_use(make_fake):
    client = make_fake(store="memory://", evict_after_days=0, history_days=365)
    client.set_policy(summary_after_days=0)
    client.store("The kiln is in the barn")
    other = make_fake(store="memory://")
    other.store("The ferry is late", namespace="used")
    for name in ("empty", "used"):
        other.import_(client.export(), namespace=name)
    assert other.get_policy(namespace="empty").override == DecayPolicy(
        summary_after_days=0, evict_after_days=0
    )
    assert other.get_policy(namespace="used").override == DecayPolicy()


def test_a_backup_of_all_namespaces_restores_every_policy_in_an_empty_store(make_fake):
    client = make_fake(store="memory://", evict_after_days=0, decay_interval_seconds=0)
    client.store("The kiln is in the barn")
    client.set_policy(summary_after_days=0, namespace="unused")
    other = make_fake(store="memory://")
    other.import_(client.export(all_namespaces=True), all_namespaces=True)
    for name in ("default", "unused", "later"):
        assert other.get_policy(namespace=name) == client.get_policy(namespace=name)


def test_a_backup_changes_no_policy_that_a_store_has_set_or_uses(make_fake):
    client = make_fake(store="memory://", evict_after_days=200, history_days=9)
    client.store("The kiln is in the barn")
    used, chosen = make_fake(store="memory://"), make_fake(store="memory://", evict_after_days=0)
    used.store("The ferry is late", namespace="used")
    for each in (used, chosen):
        each.import_(client.export(all_namespaces=True), all_namespaces=True)
    assert used.get_policy().store == DecayPolicy()
    assert chosen.get_policy().store == DecayPolicy(evict_after_days=0, history_days=9)
