"""Secrets that a store holds: reading them masked, forgetting only them, and keeping them."""

import random

import pytest

from memsvc.client import Client
from memsvc.engine.records import erased_texts
from memsvc.errors import Aborted, InvalidArgument
from testkit.fake_secrets import fill
from tests.support import texts

TOKEN, NEW = (fill("ghp_{a36}", random.Random(seed)) for seed in (0, 1))
LEAK, CLEAN = f"Release: tag it, then push with {TOKEN}", "Release: tag it, then push"
MASKED = LEAK.replace(TOKEN, "***")


@pytest.fixture
def warned(make_fake):
    return make_fake(secrets="warn")


def exported(client):
    return str(list(client.export()))


def test_get_masks_every_secret_on_request(warned):
    names = dict.fromkeys(("key", "source", "session_id"), TOKEN)
    warned.store(LEAK, **names)
    [new] = warned.store(f"Pull with {NEW}", tags=TOKEN, metadata={"a": NEW}, **names).results
    warned.update(new.id, text=f"Fetch with {NEW}", source=TOKEN, keep_secrets=True)
    shown = warned.get(new.id, timeline=True, mask_all_secrets=True)
    assert "ghp_" not in str(shown)
    assert [shown.text, *texts(shown.versions)] == ["Fetch with ***", "Pull with ***", MASKED]
    assert {"text", "earlier version", "replaced value"} < {each.place for each in shown.secrets}
    assert NEW in warned.get(new.id).text


def test_only_the_version_with_a_secret_goes(warned):
    memory_id = warned.store(LEAK, tags="ops", pinned=True, source="ann").results[0].id
    warned.update(memory_id, text="Release: tag it")
    edited = warned.update(memory_id, text=CLEAN, undoable=True)
    assert warned.forget(memory_id, dry_run=True).erased_texts == [CLEAN, "Release: tag it", MASKED]
    assert warned.forget(memory_id, only_secrets=True, dry_run=True).erased_texts == [MASKED]
    reply = warned.forget(memory_id, only_secrets=True, etag=edited.etag)
    assert (reply.removed, reply.trimmed) == (0, 1)
    left = warned.get(memory_id)
    assert (left.text, left.tags, left.pinned) == (CLEAN, ["ops"], True)
    assert texts(left.versions) == ["Release: tag it"]
    with pytest.raises(Aborted, match="cannot be undone"):
        warned.undo(edited.undo_token)
    assert TOKEN not in exported(warned)


@pytest.mark.parametrize("written", ["edit", "edit of format 1", "later value", "earlier value"])
def test_the_words_without_a_secret_stay(warned, written):
    if written.endswith("value"):
        order = [CLEAN, LEAK] if written == "later value" else [LEAK, CLEAN]
        memory_id = warned.store(order, key="release").results[-1].id
    else:
        memory_id = warned.update(warned.store(CLEAN).results[0].id, text=LEAK).id
    if written == "edit of format 1":
        [item] = warned.export()
        item.memory.edits[0].ClearField("witnesses")
        warned.forget(all=True)
        warned.import_([item])
    assert warned.forget(memory_id, only_secrets=True, dry_run=True).erased_texts == [MASKED]
    warned.forget(memory_id, only_secrets=True)
    assert texts(warned.list()) == texts(warned.recall(CLEAN)) == [CLEAN]
    assert TOKEN not in exported(warned)


@pytest.mark.parametrize("entry", [{"text": LEAK}, {"text": CLEAN, "tags": [TOKEN]}])
def test_a_memory_with_nothing_clean_goes_whole(warned, entry):
    ids = [each.id for each in warned.store([entry, "Lunch is at noon"]).results]
    assert warned.forget(ids, only_secrets=True).removed == 1
    assert texts(warned.list()) == ["Lunch is at noon"]


@pytest.mark.parametrize("scope", [{"all": True}, {"tags": "a"}, {"ids": "0" * 16, "source": "a"}])
def test_only_secrets_takes_ids_alone(fake, scope):
    with pytest.raises(InvalidArgument, match="only_secrets: needs ids"):
        fake.forget(only_secrets=True, **scope)


def test_a_dry_run_counts_the_texts_that_it_leaves_out(fake, monkeypatch):
    monkeypatch.setattr(erased_texts, "MOST", 2)
    monkeypatch.setattr(erased_texts, "CHARACTERS", 4000)
    live = fake.store(["Tartu", "Narva", "Parnu " * 400], key="depot").results[-1]
    reply = fake.forget(live.id, dry_run=True)
    assert reply.erased_texts == [("Parnu " * 400)[:1999] + "…", "Narva"]
    assert reply.erased_texts_omitted == 1


def test_a_dry_run_gives_only_the_passage_that_a_turn_would_lose(make_engine, embedder):
    client, rule = Client.over(make_engine(embedder=embedder)), "Never push to main."
    said = client.remember([{"role": "user", "content": f"Can you look at this bug? {rule}"}])
    assert set(client.forget(said.statement_ids, dry_run=True).erased_texts) == {rule}


def superseded_by_update(client, kept_id):
    other = client.store(f"Pull with {NEW}").results[0].id
    client.update(other, supersedes=kept_id)


NEW_SECRETS = {
    "edit": lambda client, kept_id: client.update(kept_id, text=f"{LEAK}, or with {NEW}"),
    "metadata": lambda client, kept_id: client.update(kept_id, metadata={"spare": NEW}),
    "repeat": lambda client, _: client.store(LEAK, tags=NEW),
    "store supersedes": lambda client, kept_id: client.store(f"Use {NEW}", supersedes=kept_id),
    "update supersedes": superseded_by_update,
}


@pytest.mark.parametrize("write", NEW_SECRETS.values(), ids=NEW_SECRETS)
def test_keeping_a_secret_does_not_keep_the_next(warned, write):
    kept_id = warned.store(LEAK, keep_secrets=True).results[0].id
    assert TOKEN in str(list(warned.brief()))
    write(warned, kept_id)
    assert len(list(warned.list(with_secrets=True, exclude_tags="kept-secret"))) == 1
    assert NEW not in str(list(warned.brief()))


def test_a_secret_stays_kept_while_no_other_comes(warned):
    kept_id = warned.store([{"text": LEAK, "keep_secrets": True}, LEAK]).results[0].id
    warned.store(LEAK, source="bo")
    warned.update(kept_id, text=f"{LEAK} from CI", pinned=True)
    heir = warned.store(f"Only push with {TOKEN}", supersedes=kept_id).results[0].id
    assert texts(warned.brief()) == [f"Only push with {TOKEN}"]
    warned.update(heir, text=f"Only push with {NEW}", keep_secrets=True)
    assert texts(warned.brief()) == [f"Only push with {NEW}"]
