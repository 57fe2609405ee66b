"""A key, name or id that holds a secret: it stays apart from others, and lookups find it."""

import random

import pytest

from memsvc.errors import NotFound
from testkit.fake_secrets import fill
from tests.support import texts

ANN, BOB = (fill("ghp_{a36}", random.Random(seed)) for seed in (1, 2))
# How a name is written, and how it is looked up.
NAMES = {
    "key": (lambda n: {"key": f"user/{n}/drink"}, lambda n: {"keys": [f"user/{n}/drink"]}),
    "key prefix": (lambda n: {"key": f"user/{n}/drink"}, lambda n: {"key_prefix": f"user/{n}/"}),
    "source": (lambda n: {"source": n},) * 2,
    "tag": (lambda n: {"tags": [n]},) * 2,
    "session": (lambda n: {"session_id": n},) * 2,
    "metadata value": (lambda n: {"metadata": {"user": n}},) * 2,
    "metadata name": (lambda n: {"metadata": {n: "yes"}},) * 2,
}


@pytest.mark.parametrize("policies", [("redact",) * 2, ("warn", "redact"), ("redact", "warn")])
@pytest.mark.parametrize("sort", NAMES)
def test_lookups_find_their_own_also_after_a_change_of_policy(make_fake, sort, policies):
    written, wanted = NAMES[sort]
    with make_fake(secrets=policies[0]) as client:
        client.store("apples", **written(ANN))
        client.store("bicycles", **written(BOB))
        assert (ANN in str(list(client.export()))) == (policies[0] == "warn")
        client._transport._engine.close()
    client = make_fake(secrets=policies[1])
    assert texts(client.list(**wanted(ANN))) == ["apples"]
    assert texts(client.recall("apples", **wanted(BOB))) == ["bicycles"]
    assert client.forget(**wanted(ANN)).removed == 1
    assert texts(client.list()) == ["bicycles"]


@pytest.mark.parametrize("first", [{}, {"keep_secrets": True}])
def test_a_key_goes_on_naming_its_fact(make_fake, store_url, first):
    client = make_fake(store=store_url)
    client.store("tea", key=ANN, **first)
    client.store("milk", key=BOB)
    client.store("coffee", key=ANN, keep_secrets=not first)
    assert [client.get(key=each).text for each in (ANN, BOB)] == ["coffee", "milk"]
    assert client.get(key=client.get(key=BOB).key).text == "milk"
    assert client.stats().total_memories == 2


def test_a_long_name_with_a_short_secret_still_fits(fake):
    first, second = (f"{'a' * 240} PIN {pin}" for pin in (4821, 4822))
    fake.store([{"text": "tea", "key": first}, {"text": "milk", "key": second}])
    assert [fake.get(key=each).text for each in (first, second)] == ["tea", "milk"]


def test_a_short_secret_in_metadata_leaves_no_digest_and_matches_no_filter(fake):
    fake.store("tea", metadata={"pin": "4821"})
    assert next(fake.list()).metadata == {"pin": "[redacted: PIN]"}
    assert fake.forget(metadata={"pin": "9999"}).removed == 0


def test_namespaces_sessions_and_speakers_stay_apart(fake):
    for name, text in (ANN, "I like apples"), (BOB, "I ride bicycles"):
        fake.store(text, namespace=f"user/{name}")
        fake.create_session(name)
        fake.append_messages(name, {"role": "user", "content": text})
        fake.remember({"role": "user", "name": name, "content": text})
    assert texts(fake.list(namespace=f"user/{ANN}")) == ["I like apples"]
    further = fake.recall("apples", namespace="none", also_read=f"user/{ANN}")
    assert texts(further) == ["I like apples"]
    assert fake.view_session(BOB).messages[0].content == "I ride bicycles"
    assert all("apples" in text for text in texts(fake.list(source=ANN)))
    assert fake.forget(source=ANN).removed
    assert fake.forget(namespace_prefix=f"user/{BOB}", all=True).removed == 1
    assert fake.delete_session(ANN)
    with pytest.raises(NotFound):
        fake.view_session(ANN)
    assert BOB not in str([*fake.export(all_namespaces=True)])
