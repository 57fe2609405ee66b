import random

import pytest

from memsvc.engine.read import listing
from memsvc.errors import InvalidArgument
from memsvc.v1.memory_pb2 import ListRequest
from testkit.fake_secrets import fill
from tests.support import notes, texts

TOKEN = fill("ghp_{a36}", random.Random(0))
PLAIN = "The deploy script runs on Fridays"
RICHER = "The deploy script runs on Fridays. It needs the VPN."


@pytest.fixture
def stored(make_fake, store_url):
    return make_fake(store=store_url)


def test_words_must_all_be_there_in_any_form(stored):
    repo, path, cafe = "The repos are on github", "See app/src/auth.py in the repo", "Café 仓库 IT"
    stored.store([repo, path, cafe])
    stored.store(["An old repo", "Narva"], key="depot", tags="keyed")
    for words, expected in {
        "REPO": [repo, path],
        "the GitHub repo?": [repo],
        "src/auth.py": [path],
        "cafe 仓库": [cafe],
        "IT": [cafe],
        "depot": ["Narva"],
        "repo cafe": [],
    }.items():
        assert texts(stored.list(words=words, page_size=1)) == expected, words
    assert texts(stored.list(words="repo", tags="keyed")) == []
    with pytest.raises(InvalidArgument, match="words: are all too common"):
        stored.list(words="the of")


def test_latest_first_pages_through_ties(stored):
    days = ["2021-01-02", "1960-01-01", "2021-01-02", "2023-01-01", "2021-01-02", "1960-01-01"]
    stored.store([{"text": f"note {n}", "occurred_at": day} for n, day in enumerate(days)])
    expected = [f"note {n}" for n in (3, 4, 2, 0, 5, 1)]
    for size in (1, 2, 4):
        assert texts(stored.list(latest_first=True, page_size=size)) == expected
    assert texts(stored.list(latest_first=True, page_size=1, after="2000-01-01")) == expected[:4]


def test_a_page_token_belongs_to_its_order(fake):
    fake.store(notes(2))
    for latest_first in (True, False):
        page = fake.call("List", ListRequest(page_size=1, latest_first=latest_first))
        with pytest.raises(InvalidArgument, match="page_token"):
            fake.list(page_token=page.next_page_token, latest_first=not latest_first)
    with pytest.raises(InvalidArgument, match="give one"):
        fake.list(latest_first=True, newest_first=True)


def test_secrets_are_found_wherever_a_memory_holds_them_and_never_quoted(make_fake):
    fake = make_fake(secrets="warn")
    fake.store(["Nothing here", f"{'word ' * 50}push with {TOKEN} today"])
    fake.store("In metadata", metadata={"token": TOKEN})
    fake.store([f"It was {TOKEN}", "It is in the vault"], key="token")
    fake.update(fake.store(f"Use {TOKEN}").results[0].id, text="Use the vault")
    found = [secret for memory in fake.list(with_secrets=True) for secret in memory.secrets]
    places = ["text", "metadata", "replaced value", "earlier version"]
    assert [(each.place, each.kind) for each in found] == [(p, "GitHub token") for p in places]
    assert found[0].excerpt == f"…{'word ' * 22}push with [redacted: GitHub token] today"
    assert TOKEN not in str(found)
    assert fake.get(found[2].id).replaced_by


@pytest.mark.parametrize("latest_first", [False, True])
def test_a_call_reads_a_bounded_number_of_records(fake, monkeypatch, latest_first):
    monkeypatch.setattr(listing, "MOST_READ", 4)
    fake.store(
        [f"{TOKEN} {n}" if n in (5, 6, 7, 12) else f"note {n}" for n in range(18)],
        keep_secrets=True,
    )
    first = fake.call("List", ListRequest(with_secrets=True, latest_first=latest_first))
    assert (len(first.memories), bool(first.next_page_token)) == (0, True)
    found = fake.list(with_secrets=True, page_size=2, latest_first=latest_first)
    expected = sorted([5, 6, 7, 12], reverse=latest_first)
    assert [int(text.split()[1]) for text in texts(found)] == expected


def test_a_memory_is_evicted_when_its_listing_says(fake, clock):
    fake.set_policy(summary_after_days=1, keywords_after_days=3, evict_after_days=6)
    fake.store([PLAIN, {"text": "Pinned", "pinned": True}, {"text": "Keyed", "key": "k"}])
    clock.advance(days=10)  # long overdue, but each level still lasts its span
    [memory] = fake.list(evicted_before="2100-01-01")
    end = memory.evicts_at.ToMicroseconds()
    assert round((end - clock.now) / 86_400e6) == 5
    assert not list(fake.list(evicted_before=memory.evicts_at))
    evictions = []
    for _ in range(6):
        evictions.append(fake.decay().evicted)
        clock.advance(days=1, seconds=1)
    assert evictions == [0, 0, 0, 0, 0, 1]


def test_a_merge_is_listed_until_it_is_confirmed(memory):
    def merged(since="2000-01-01"):
        return texts(memory.list(merged_after=since))

    memory_id = memory.store([PLAIN, PLAIN, f"{PLAIN} "]).results[0].id
    assert merged() == []
    memory.store(RICHER, occurred_at="1990-01-01")
    assert (merged(), merged("2999-01-01")) == ([RICHER], [])
    memory.update(memory_id, confirms_merge=True)
    memory.store([PLAIN, RICHER])
    assert merged() == []
    memory.store(f"Note: {PLAIN.lower()}.")
    assert merged() == [RICHER]
    memory.update(memory_id, text="Tea at four")
    assert merged() == []


def test_probable_merges_are_listed_apart_from_certain_ones(fake):
    fake.store(notes(6), keep_separate=True)
    items = list(fake.export())
    certain, probable, covered, guessed, cover, _ = (item.memory for item in items)
    for record in (certain, probable):
        seen = record.wordings[0].witnesses
        record.wordings.add(text="Other words", witnesses=seen, meaning=1)
    probable.wordings[1].probable = True
    for record in (covered, guessed):
        record.covered_by.append(cover.id)
        cover.covers.append(record.id)
    cover.probably_covers.append(guessed.id)
    fake.forget(all=True)
    fake.import_(items)
    assert [each.id for each in fake.list(probable_merge=True)] == [probable.id, guessed.id]
    assert len(list(fake.list(probable_merge=False))) == 4
