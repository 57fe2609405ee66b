"""A store of format 2, whose writer kept secrets in the clear, in texts and in names."""

import tarfile
from pathlib import Path

import pytest

from memsvc.client import Client
from memsvc.v1.memory_pb2 import OUTCOME_REPLACED
from testkit.hook_user import user_in
from tests.support import texts

TOKEN = "ghp_" + "W3nd8KqZ5xLm2VbR7cTy4HsJ9fPa6GeU1oXi"
KEY = f"bucket/{TOKEN}"
SECRETS = TOKEN, "Hq72!vbTe4", "Quenby"


@pytest.fixture
def store(tmp_path):
    with tarfile.open(Path(__file__).parent / "format-2-secrets.tar.xz") as archive:
        (tmp_path / "old.db").write_bytes(archive.extractfile("sqlite.db").read())
    return f"sqlite:///{tmp_path}/old.db"


@pytest.fixture
def engine(make_engine, store, clock):
    return make_engine(store=store, clock=clock, entailment="off")


def test_briefings_and_dry_runs_mask_them(engine, entailment):
    engine.core.entailment = entailment
    client = Client.over(engine, "shop")
    list(client.consolidate())
    stored = list(client.list())
    assert all(secret in str(stored) for secret in SECRETS)
    briefed = list(client.brief())
    assert {"The wifi password is ***", "My PIN is ***.", "Noted: ***."} <= set(texts(briefed))
    matches = client.forget([memory.id for memory in stored], dry_run=True).matches
    assert len(matches) == len(stored)
    for shown in briefed, matches:
        assert not any(secret in str(shown) for secret in SECRETS)


def test_hook_output_masks_them(tmp_path, store, embedder):
    with user_in(
        tmp_path, store=store, namespace="shop", entailment="off", decay_interval_seconds=0
    ) as user:
        shown = user.start("one")
        user.settle()
        shown += user.prompt("two", "What is the wifi password?")
    assert "Deploy the website with *** from CI" in shown
    assert shown.count("The wifi password is ***") == 2
    assert not any(secret in shown for secret in SECRETS)


@pytest.mark.parametrize("namespace", ["shop", f"u/{TOKEN}"], ids=["key", "namespace"])
def test_a_name_with_one_is_found_replaced_and_forgotten(engine, namespace):
    client = Client.over(engine, namespace)
    assert texts(client.list(keys=[KEY])) == ["The bucket is blue"]
    assert client.store("The bucket is red", key=KEY).results[0].outcome == OUTCOME_REPLACED
    assert texts(client.list(keys=[KEY])) == ["The bucket is red"]
    forgotten = client.forget(keys=[KEY])
    assert (forgotten.removed, forgotten.removed_from_history) == (1, 1)
    assert "bucket" not in str(list(client.export()))


@pytest.mark.parametrize(
    "by",
    [{"source": TOKEN}, {"session_id": TOKEN}, {"tags": [TOKEN]}, {"metadata": {"token": TOKEN}}],
    ids=lambda by: next(iter(by)),
)
def test_any_other_name_finds_its_memory(engine, by):
    client = Client.over(engine, "shop")
    assert texts(client.list(**by)) == ["The lamp is tall"]
    assert client.forget(**by).removed == 1
