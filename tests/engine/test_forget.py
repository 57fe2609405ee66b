import pytest

from memsvc.errors import InvalidArgument, NotFound
from memsvc.v1 import memory_pb2 as pb
from memsvc.v1.record_pb2 import Item
from tests.support import notes, texts

PLAIN = "The deploy script runs on Fridays"
RICHER = "The deploy script runs on Fridays. It needs the zebrafish VPN."


@pytest.mark.parametrize(
    "by",
    [
        {"tags": ["old", "unused"]},
        {"keys": "k"},
        {"source": "mail"},
        {"session_id": "s1"},
        {"metadata": {"team": "red"}},
        {"older_than": "2021-01-01"},
        {"tags": "old", "source": "mail"},
    ],
)
def test_what_is_forgotten_is_gone_from_every_read_and_its_neighbour_lives(make_fake, by):
    fake = make_fake()
    fields = {"key": "k", "source": "mail", "session_id": "s1", "metadata": {"team": "red"}}
    gone = fake.store("the ferry leaves early", tags="old", occurred_at="2020-01-01", **fields)
    fake.store("the ferry is blue", tags="new", source="chat", session_id="s2")
    assert len(list(fake.recall("ferry"))) == 2
    dry = fake.forget(**by, dry_run=True)
    assert (dry.removed, dry.total_memories, fake.stats().total_memories) == (1, 2, 2)

    reply = fake.forget(**by)
    assert (reply.removed, reply.total_memories) == (1, 1)
    for reader in (fake, make_fake()):
        assert texts(reader.recall("ferry")) == texts(reader.list()) == ["the ferry is blue"]
        assert len(list(reader.export())) == 1
        assert dict(reader.stats().by_tag) == {"new": 1}
        with pytest.raises(NotFound):
            reader.get(gone.results[0].id)


def test_all_filters_must_hold(fake):
    ids = [fake.store(f"note {tag}", tags=tag).results[0].id for tag in "ab"]
    assert fake.forget(ids[0], tags="b").removed == 0
    assert fake.forget([*ids, "no such id"], tags="b").removed == 1
    assert texts(fake.list()) == ["note a"]


def test_namespaces_that_look_alike_never_meet(fake):
    names = ["lab_7", "lab-7", "lab_70", "lab:7"]
    assert [fake.store(PLAIN, namespace=name).stored for name in names] == [1] * 4
    assert fake.forget(all=True, namespace="lab_7").removed == 1
    assert list(fake.list_namespaces()) == sorted(names[1:])
    assert [len(list(fake.recall("deploy", namespace=name))) for name in names] == [0, 1, 1, 1]


@pytest.mark.parametrize("request_id", ["", "once"])
def test_all_removes_the_namespace_and_no_other(make_fake, request_id):
    fake, other = make_fake(), make_fake()
    fake.store(notes(257))
    fake.store(PLAIN, namespace="other")
    assert other.stats().total_memories == 257
    assert fake.forget(all=True, request_id=request_id).removed == 257
    assert list(fake.list_namespaces()) == ["other"]
    fake.store(PLAIN)  # perhaps at the very revision that the other process knew
    assert texts(other.list()) == [PLAIN]


@pytest.mark.parametrize(
    "fields",
    [
        {},
        {"dry_run": True},
        {"source": ""},
        {"tags": ["a"], "session_id": ""},
        {"tags": [""]},
        {"ids": [""]},
        {"all": True, "tags": ["a"]},
    ],
)
def test_forget_never_widens_by_accident(fake, fields):
    fake.store(PLAIN, tags="a")
    with pytest.raises(InvalidArgument):
        fake.call("Forget", pb.ForgetRequest(**fields))
    assert fake.stats().total_memories == 1


def test_a_filter_from_a_newer_client_is_refused(fake):
    fake.store(PLAIN, tags="a")
    newer = pb.ForgetRequest(tags=["a"]).SerializeToString() + b"\xfa\x06\x01x"
    with pytest.raises(InvalidArgument, match="field 111"):
        fake.call("Forget", pb.ForgetRequest.FromString(newer))


def test_forgetting_a_session_takes_back_the_words_that_it_added(memory):
    memory_id = memory.store(PLAIN, session_id="a", tags="ops").results[0].id
    assert memory.store(RICHER, session_id="b", tags="vpn").results[0].id == memory_id
    reply = memory.forget(session_id="b")
    assert (reply.removed, reply.trimmed) == (0, 1)
    shown = memory.get(memory_id)
    assert (shown.text, list(shown.tags), list(shown.versions)) == (PLAIN, ["ops"], [])
    assert all(b"zebrafish" not in item.SerializeToString() for item in memory.export())
    assert texts(memory.recall("zebrafish VPN", min_relevance=0.5)) == []
    assert memory.forget(session_id="a").removed == 1


def test_lesser_wordings_part_when_the_one_that_held_them_goes(memory):
    both = "The office is in Leeds. The cat is called Miso."
    parts = ["The office is in Leeds.", "The cat is called Miso."]
    memory.store(both, session_id="a")
    memory.store(parts, session_id="b")
    memory.forget(session_id="a")
    assert sorted(texts(memory.list())) == sorted(parts)


def test_a_whole_memory_goes_with_its_history(fake):
    old = fake.store("depot Tartu", key="depot", occurred_at="2024-01-01").results[0].id
    new = fake.store("depot Narva", key="depot").results[0].id
    reply = fake.forget(new)
    assert (reply.removed, reply.removed_from_history) == (1, 1)
    assert texts(fake.recall("depot", as_of="2024-06-01")) == []
    with pytest.raises(NotFound):
        fake.get(old)


def test_forgetting_a_session_undoes_its_replacements(fake):
    for session, town in ["a", "Tartu"], ["b", "Parnu"], ["c", "Narva"], ["c", "Valga"]:
        fake.store(f"depot {town}", key="depot", session_id=session)
    fake.forget(session_id="c")
    shown = fake.get(key="depot")
    assert (shown.text, texts(shown.versions)) == ("depot Parnu", ["depot Tartu"])
    fake.forget(session_id="a")
    assert texts(fake.get(key="depot").versions) == []


def test_a_gap_in_a_history_brings_back_no_more_than_one_value(fake):
    ids = []
    for session in "abcd":
        reply = fake.store(f"plan {session}", session_id=session, supersedes=ids[-1:])
        ids.append(reply.results[0].id)
    fake.forget(session_id="b")
    assert fake.get(ids[0]).replaced_by == ids[2]
    fake.forget(session_id="d")
    assert texts(fake.list()) == ["plan c"]
    assert texts(fake.get(ids[2]).versions) == ["plan a"]


def test_each_memory_that_comes_back_has_its_own_history(fake):
    fake.store(["depot Tartu", "depot Narva"], key="depot")
    fake.store(["pier two", "pier nine"], key="pier")
    fake.store("All closed", session_id="s", supersedes=[each.id for each in fake.list()])
    fake.forget(session_id="s")
    assert texts(fake.get(key="depot").versions) == ["depot Tartu"]
    assert texts(fake.get(key="pier").versions) == ["pier two"]


def test_a_replaced_memory_that_loses_a_wording_still_goes_with_its_heir(fake):
    said = {"The cat is old and grey": "a", "The cat is old": "b", "The cat is grey": "b"}
    wordings = [
        {"text": text, "meaning": number, "witnesses": [{"session_id": session, "count": 1}]}
        for number, (text, session) in enumerate(said.items())
    ]
    fake.import_([Item(memory={"id": "0" * 16, "level": "LEVEL_FULL", "wordings": wordings})])
    heir = fake.store("We have a dog", supersedes="0" * 16).results[0].id
    assert fake.forget(session_id="a").trimmed == 1
    fake.forget(heir)
    assert list(fake.export()) == []


def test_a_source_and_a_session_must_meet_in_one_sighting(fake):
    fake.store(PLAIN, source="mail", session_id="a")
    fake.store(PLAIN, source="chat", session_id="b")
    reply = fake.forget(source="mail", session_id="b")
    assert (reply.removed, reply.trimmed) == (0, 0)


def test_forgetting_a_source_reaches_a_version_that_it_supplied(fake):
    memory_id = fake.store("the code is 1234", source="mail").results[0].id
    fake.update(memory_id, text="the code is in the safe", source="chat")
    assert list(fake.list(source="mail")) == []
    assert fake.forget(source="mail").trimmed == 1
    shown = fake.get(memory_id)
    assert (shown.text, list(shown.versions)) == ("the code is in the safe", [])


def test_a_kept_reply_does_not_quote_a_forgotten_version(fake):
    ids = [each.id for each in fake.store(["a", "b", "c"], key="k").results]
    fake.forget(ids[1])
    assert texts(fake.update(ids[2], pinned=True, request_id="pin").versions) == ["a"]
    fake.forget(ids[0])
    with pytest.raises(NotFound, match="forgotten"):
        fake.update(ids[2], pinned=True, request_id="pin")


def test_a_kept_reply_does_not_quote_a_wording_that_was_split_off_and_forgotten(fake):
    spaced = PLAIN.replace(" on", "  on")
    memory_id = fake.store([PLAIN, spaced]).results[0].id
    first = fake.update(memory_id, pinned=True, request_id="pin")
    split = fake.split(memory_id, spaced).split
    assert fake.update(memory_id, pinned=True, request_id="pin") == first
    fake.forget(split.id)
    with pytest.raises(NotFound, match="forgotten"):
        fake.update(memory_id, pinned=True, request_id="pin")
