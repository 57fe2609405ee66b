"""What the adapters put before a prompt."""

import asyncio

import pytest

from memsvc.client import AsyncClient
from memsvc.integrations.service import Service
from memsvc.integrations.user_memory import UserMemory
from memsvc.text.framing import CLOSE
from memsvc.text.token_estimate import estimate
from tests.support import FakeEmbedder

FACT, ORIGIN = "The auth service uses RS256", "The auth service switched from HS256 to RS256"


@pytest.fixture
def engine(make_engine):
    return make_engine(embedder=FakeEmbedder())


@pytest.fixture
def client(engine):
    return AsyncClient.over(engine, "ann")


@pytest.fixture
def adapter(client):
    return UserMemory(Service(client, 60, True), 1000, 5, 0)


def test_being_injected_is_no_use(engine, client, adapter, monkeypatch):
    used = []
    monkeypatch.setattr(engine.core.usage, "add", lambda _, ids: used.extend(ids))
    asyncio.run(client.store(FACT))
    assert FACT in asyncio.run(adapter.context("ann", FACT, "chat", []))
    assert used == []


def test_the_profile_leads_whatever_is_asked_and_shares_the_budget(client):
    for kind in ("rule", "user", "none"):
        notes = [f"The {kind} note has the number {n}" for n in range(30)]
        asyncio.run(client.store(notes, kind=kind, keep_separate=True))
    adapter = UserMemory(Service(client, 60, True), 600, 5, 0.6)
    profile, *others = (
        asyncio.run(adapter.context("ann", prompt, "chat", []))
        for prompt in ("", "Which none note?", "Which user note has the number 29?")
    )
    assert 0 < profile.index("Rules:") < profile.index("About the user:")
    assert estimate(profile) < 0.65 * 600
    for context in others:
        assert context.startswith(profile.removesuffix(CLOSE))
        assert estimate(profile) + 100 < estimate(context) <= 600
        assert len(lines := context.splitlines()) == len(set(lines))


def test_a_memory_is_in_view_only_with_all_its_wordings(client, adapter):
    asyncio.run(client.store(FACT, session_id="chat"))
    asyncio.run(client.store(ORIGIN, session_id="earlier"))
    assert f"{FACT} [{ORIGIN}]" in asyncio.run(adapter.context("ann", FACT, "chat", [FACT]))
    assert asyncio.run(adapter.context("ann", FACT, "chat", [FACT, ORIGIN])) == ""


def test_a_statement_is_in_view_with_its_turn(client, adapter):
    turn = "Have a look at the checkout test. From now on always use pnpm, never npm."
    reply = asyncio.run(client.remember({"role": "user", "content": turn}, session_id="chat"))
    assert set(reply.statement_ids) - set(reply.ids)
    assert asyncio.run(adapter.context("ann", "pnpm or npm?", "chat", [turn])) == ""
    assert asyncio.run(adapter.context("ann", "pnpm or npm?", "chat", [])).count("pnpm") == 1


def test_an_old_allergy_outlasts_months_of_small_talk_even_in_a_small_budget(make_engine):
    client = AsyncClient.over(make_engine(store="memory://", entailment="off"), "ann")
    asyncio.run(client.remember("I'm allergic to shellfish.", occurred_at="2024-05-01"))
    likings = [f"I love track {n} of the album" for n in range(60)]
    asyncio.run(client.store(likings, kind="user", keep_separate=True))
    for budget in (120, 300, 1000):
        adapter = UserMemory(Service(client, 60, True), budget, 0, 0.6)
        context = asyncio.run(adapter.context("ann", "Suggest dinner", "chat", []))
        assert context.count("shellfish") == context.count("About the user:") == 1
        assert estimate(context) <= budget
