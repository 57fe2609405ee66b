import pytest

from memsvc.api import limits
from memsvc.errors import Aborted, FailedPrecondition, InvalidArgument, NotFound
from memsvc.v1 import memory_pb2 as pb
from tests.support import texts

PLAIN = "The deploy script runs on Fridays"
RICHER = "The deploy script runs on Fridays. It needs the VPN."


def test_new_text_is_found_and_the_old_is_only_a_version(fake):
    memory_id = fake.store("the port is 8080", tags="net", source="chat").results[0].id
    assert texts(fake.recall("port")) == ["the port is 8080"]
    shown = fake.update(memory_id, text="the port is 9090")
    assert (list(shown.tags), shown.source, shown.versions[0].source) == (["net"], "", "chat")
    assert texts(fake.list(source="chat")) == ["the port is 9090"]
    assert texts(shown.versions) == ["the port is 8080"]
    assert texts(fake.recall("port")) == ["the port is 9090"]
    assert fake.store("the port is 8080").stored == fake.store("the port is 9090").merged == 1


def test_versions_are_bounded(fake):
    memory_id = fake.store("draft").results[0].id
    for number in range(limits.EDITS + 3):
        shown = fake.update(memory_id, text=f"draft {number}")
    assert len(shown.versions) == limits.EDITS


def test_the_mask_clears_what_it_names_and_leaves_the_rest(fake):
    fields = {"tags": "a", "pinned": True, "expires_at": "2090-01-01", "metadata": {"k": "v"}}
    memory_id = fake.store(PLAIN, **fields).results[0].id
    shown = fake.update(memory_id, text="ignored", update_mask=["tags", "expires_at"])
    assert (shown.text, shown.pinned, dict(shown.metadata)) == (PLAIN, True, {"k": "v"})
    assert (list(shown.tags), shown.HasField("expires_at")) == ([], False)
    assert list(fake.list(tags="a")) == []


def test_a_stale_etag_changes_nothing_and_a_recall_keeps_it_fresh(make_engine, memory):
    memory_id = memory.store(PLAIN).results[0].id
    etag = memory.get(memory_id).etag
    with make_engine() as other:
        list(other.call("Recall", pb.RecallRequest(query=PLAIN)))
    assert memory.get(memory_id).last_referenced != memory.get(memory_id).recorded_at
    assert memory.update(memory_id, pinned=True, etag=etag).etag != etag
    with pytest.raises(Aborted):
        memory.update(memory_id, pinned=False, etag=etag)
    assert memory.get(memory_id).pinned


def test_supersedes_settles_a_conflict(memory):
    yes, no = memory.store(["Ondine eats shellfish", "Ondine does not eat shellfish"]).results
    assert list(memory.get(yes.id).conflicts_with) == [no.id]
    shown = memory.update(yes.id, supersedes=no.id)
    assert (list(shown.conflicts_with), len(shown.versions)) == ([], 1)
    assert texts(memory.recall("shellfish")) == ["Ondine eats shellfish"]
    with pytest.raises(FailedPrecondition, match=yes.id):
        memory.update(no.id, pinned=True)


def test_a_key_is_taken_over_only_by_superseding_its_holder(fake):
    holder = fake.store("depot Tartu", key="depot").results[0].id
    other = fake.store("depot Narva").results[0].id
    with pytest.raises(FailedPrecondition, match=holder):
        fake.update(other, key="depot")
    fake.update(other, key="depot", supersedes=holder)
    assert fake.get(key="depot").id == other


@pytest.mark.parametrize(
    "fields",
    [
        {},
        {"text": ""},
        {"update_mask": {"paths": ["level"]}},
        {"update_mask": {"paths": ["text"]}},
        {"update_mask": {"paths": ["occurred_at"]}},
    ],
)
def test_a_bad_update_is_refused(fake, fields):
    memory_id = fake.store(PLAIN).results[0].id
    with pytest.raises(InvalidArgument):
        fake.call("Update", pb.UpdateRequest(id=memory_id, **fields))


@pytest.mark.parametrize(("taken", "left"), [(PLAIN, RICHER), (RICHER, PLAIN)])
def test_split_undoes_a_merge_for_good(memory, taken, left):
    memory_id = memory.store(PLAIN, source=PLAIN).results[0].id
    assert memory.store(RICHER, source=RICHER).merged == 1
    reply = memory.split(memory_id, taken)
    assert (reply.memory.id, reply.memory.text, reply.memory.source) == (memory_id, left, left)
    assert (reply.split.text, reply.split.source) == (taken, taken)
    assert [r.id for r in memory.store([left, taken]).results] == [memory_id, reply.split.id]


def test_split_needs_a_second_wording(fake):
    memory_id = fake.store(PLAIN).results[0].id
    with pytest.raises(NotFound, match="wording"):
        fake.split(memory_id, "something else")
    with pytest.raises(FailedPrecondition, match="only wording"):
        fake.split(memory_id, PLAIN)


def test_new_text_keeps_the_versions_from_before_a_merge(memory):
    memory_id = memory.store([PLAIN, RICHER]).results[0].id
    assert texts(memory.update(memory_id, text="Deploys are daily").versions) == [RICHER, PLAIN]
