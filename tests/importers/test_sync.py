import json

import pytest

from memsvc import Client, Unavailable
from memsvc.v1.record_pb2 import Kind
from tests.support import notes, texts

TOKEN = "ghp_" + "R8kq2ZxV7mWn4TbY9cLd3HsF6jPa1GeU5oXi"


@pytest.fixture
def sync(fake, run_import, folder):
    def run(files, *flags, name="vault", status=0):
        return run_import(fake, folder(files, name), "--sync", *flags, status=status)

    return run


def ids(client):
    return {memory.text: memory.id for memory in client.list()}


def held(client):
    return [item.memory for item in client.export()]


def rows(*entries):
    return {"a.json": json.dumps(entries)}


def test_what_changed_is_retired_and_the_rest_is_not_touched(fake, sync):
    sync({"Ana.md": "- Tea\n- Room 4\n- Cats", "Bo.md": "- Milk"})
    tea = held(fake)[0]
    result = sync({"Ana.md": "- Room 5\n- Tea", "Bo.md": None}).last
    assert result == {"stored": 1, "merged": 0, "skipped": 1, "retired": 3, "total_memories": 2}
    assert texts(fake.list()) == ["Ana: Tea", "Ana: Room 5"]
    assert held(fake)[0] == tea

    before = fake.stats().revision
    assert sync({}).last["skipped"] == 2
    assert fake.stats().revision == before


def test_it_follows_what_a_plain_import_wrote(fake, run_import, folder):
    run_import(fake, folder({"a.csv": "text\nTea\nMilk"}) / "a.csv")
    run_import(fake, folder({"a.csv": "text\nTea"}) / "a.csv", "--sync")
    assert texts(fake.list()) == ["Tea"]


def test_what_another_source_also_said_stays(fake, sync):
    sync({"notes.md": "- Tea\n- Milk\n- Jam"})
    fake.store("Tea", source="ana")
    fake.store("Milk", source="notes.md")
    sync({"notes.md": "- Jam"})
    assert [(m.text, m.source) for m in fake.list()][:2] == [("Tea", "ana"), ("Milk", "notes.md")]


def test_two_folders_with_equal_names_and_paths_stay_apart(fake, sync):
    sync({"notes.md": "- Tea\n- Milk"}, name="one/docs")
    assert sync({"notes.md": "- Tea\n- Jam"}, name="two/docs").last["retired"] == 0
    sync({"notes.md": "- Rye"}, name="one/docs")
    assert texts(fake.list()) == ["Tea", "Jam", "Rye"]


def test_an_origin_follows_a_folder_that_moves(fake, sync, run_import):
    sync({"notes.md": "- Tea\n- Milk"}, "--origin", "docs", name="one")
    sync({"notes.md": "- Tea"}, "--origin", "docs", name="two")
    assert texts(fake.list()) == ["Tea"]
    assert "--origin" in run_import(fake, "--sync", stdin="Jam", status=2).said


@pytest.mark.parametrize(
    ("path", "text"), [("People/Ana.md", "People/Ana: Tea"), ("Ana Ruiz.md", "Ana Ruiz: Tea")]
)
def test_a_file_that_is_moved_or_renamed_keeps_its_ids(fake, sync, path, text):
    sync({"Ana.md": "- Tea"})
    [before] = fake.list()
    assert sync({"Ana.md": None, path: "- Tea"}).last["retired"] == 0
    [after] = fake.list()
    assert (after.id, after.text, after.occurred_at) == (before.id, text, before.occurred_at)
    assert [seen.source for seen in fake.get(after.id).sightings] == [path]
    assert not fake.get(after.id).versions
    sync({path: "- Milk"})
    assert len(held(fake)) == 1


def test_a_rename_makes_no_second_memory_of_one_text(fake, sync):
    sync({"Ana.md": "- Tea", "notes.md": "- Tea"})
    sync({"Ana.md": None, "README.md": "- Tea"})
    assert texts(fake.list()) == ["Tea"]


def test_new_tags_and_dates_reach_the_same_memory(fake, sync):
    sync({"notes.md": "---\ntags: a\ndate: 2025-03-09\n---\nTea"}, "--pin")
    [before] = fake.list()
    sync({"notes.md": "---\ntags: b\ndate: 2024-01-01\n---\nTea"})
    [after] = fake.list()
    assert (after.id, after.tags, after.pinned) == (before.id, ["b"], False)
    assert after.occurred_at.ToJsonString() == "2024-01-01T00:00:00Z"


def test_a_line_that_loses_a_detail_loses_it_in_the_store(memory, run_import, folder):
    rich, plain = "The user owns a wooden canoe.", "The user owns a canoe."
    run_import(memory, folder({"notes.md": f"- {rich}\n- {plain}"}), "--sync")
    [before] = memory.list()
    run_import(memory, folder({"notes.md": f"- {plain}"}), "--sync")
    assert ids(memory) == {plain: before.id}
    for text in rich, plain:
        run_import(memory, folder({"notes.md": f"- {text}"}), "--sync")
        assert texts(memory.list()) == [text]


def test_corrections_outlast_a_line_that_has_not_changed(fake, sync):
    sync({"notes.md": "- Tea\n- Milk"})
    fake.update(ids(fake)["Tea"], text="Green tea", pinned=True)
    fake.store("Cream", supersedes=ids(fake)["Milk"])
    assert sync({}).last["skipped"] == 2
    assert texts(fake.list()) == ["Green tea", "Cream"]


@pytest.mark.parametrize("key", ["", "drink"])
def test_a_replacement_outlasts_a_file_that_is_cut_short_and_restored(fake, sync, key):
    whole = rows("Jam", {"text": "Milk", "key": key})
    sync(whole)
    milk = ids(fake)["Milk"]
    fake.store("Cream", **({"key": key} if key else {"supersedes": milk}))
    before = held(fake)
    cut = sync(rows("Jam"))
    sync(whole)
    assert (texts(fake.list()), held(fake)) == (["Jam", "Cream"], before)
    assert f"Kept {milk}" in cut.said


EDITS = {
    "corrected and pinned": {"text": "Green tea", "pinned": True},
    "corrected": {"text": "Green tea"},
    "corrected by name": {"text": "Green tea", "source": "ana"},
    "corrected and labelled": {"text": "Green tea", "metadata": {"by": "ana"}},
    "tagged": {"tags": "drinks"},
    "labelled": {"metadata": {"by": "ana"}},
    "keyed": {"key": "drink"},
    "given a kind": {"kind": "user"},
    "redated": {"occurred_at": "2020-01-01"},
    "given an end": {"expires_at": "2200-01-01"},
    "given a source": {"source": "ana"},
}
SHAPES = {"plain": {}, "keyed": {"key": "k"}, "separate": {"keep_separate": True}}


def test_a_pinned_correction_outlasts_its_line(make_fake, store_url, run_import, folder):
    client = make_fake(store=store_url)
    run_import(client, folder({"notes.md": "- Tea\n- Milk\n- Jam"}), "--sync")
    fixed = client.update(ids(client)["Tea"], text="Green tea", pinned=True)
    for flags in ["--dry-run"], []:
        result = run_import(client, folder({"notes.md": "- Jam"}), "--sync", *flags)
        assert (result.last["retired"], f"Kept {fixed.id}" in result.said) == (1, True)
    assert texts(client.list()) == ["Green tea", "Jam"]


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("edit", EDITS)
def test_an_edit_outlasts_whatever_happens_to_its_line(fake, sync, edit, shape):
    tea = {"text": "Tea", "date": "2024-01-01"} | SHAPES[shape]
    sync(rows("Jam", tea))
    fake.update(ids(fake)["Tea"], **EDITS[edit])
    before = held(fake)
    moved = {"a.json": None, "b.json": json.dumps([tea]), "c.json": '["Jam"]'}
    for files in {}, rows("Jam", tea | {"tags": "new", "kind": "fix"}), moved, {"b.json": None}:
        assert sync(files).last["stored"] == 0
        assert held(fake)[1:] == before[1:]


@pytest.mark.parametrize("shape", SHAPES)
def test_a_pin_keeps_a_memory_until_it_is_taken_off(fake, sync, shape):
    tea = {"text": "Tea"} | SHAPES[shape]
    sync(rows("Jam", tea))
    pinned = fake.update(ids(fake)["Tea"], pinned=True)
    for files in rows("Jam", tea | {"tags": "new"}), rows("Jam"):
        sync(files)
        assert [m.id for m in fake.list() if m.pinned and m.text == "Tea"] == [pinned.id]
        assert len(held(fake)) == 2
    fake.update(pinned.id, pinned=False)
    assert sync({}).last["retired"] == 1
    assert texts(fake.list()) == ["Jam"]


def test_a_pin_that_came_from_the_file_goes_with_it(fake, sync):
    sync({"notes.md": "- Tea\n- Jam"}, "--pin")
    sync({"notes.md": "- Jam"}, "--pin")
    assert texts(fake.list()) == ["Jam"]


def test_a_pinned_memory_follows_its_file_to_a_new_name(fake, sync):
    sync({"Ana.md": "- Tea"})
    pinned = fake.update(ids(fake)["Ana: Tea"], pinned=True)
    sync({"Ana.md": None, "Bo.md": "- Tea"})
    assert [(m.id, m.text, m.pinned) for m in fake.list()] == [(pinned.id, "Bo: Tea", True)]


def test_a_replaced_piece_of_a_renamed_file_is_no_newer_than_its_replacement(fake, sync):
    sync({"Ana.md": "- Tea"})
    new = fake.store("Ana: Milk", supersedes=ids(fake)["Ana: Tea"]).results[0]
    sync({"Ana.md": None, "Bo.md": "- Tea"})
    assert max(fake.list(), key=lambda each: each.occurred_at.ToMicroseconds()).id == new.id


def test_a_piece_that_another_piece_replaced_in_the_store_stays_in_history(fake, sync):
    sync({"notes.md": "- Tea\n- Milk"})
    milk = fake.update(ids(fake)["Milk"], supersedes=ids(fake)["Tea"])
    assert sync({"notes.md": "- Milk"}).last["retired"] == 0
    assert "Tea" in texts(fake.get(milk.id).versions)


def test_new_words_for_an_edited_piece_arrive_and_delete_nothing(fake, sync):
    sync(rows("Tea", {"key": "depot", "text": "Tartu"}))
    for old, new in ("Tea", "Green tea"), ("Tartu", "Tartu!"):
        fake.update(ids(fake)[old], text=new)
    sync(rows("Tea", {"key": "depot", "text": "Parnu"}, {"key": "depot", "text": "Tartu"}))
    assert texts(fake.list()) == ["Green tea", "Tartu!"]
    sync(rows("Milk", {"key": "depot", "text": "Narva"}))
    assert texts(fake.list()) == ["Green tea", "Milk", "Narva"]
    assert "Tartu!" in texts(fake.get(key="depot").versions)


def test_an_edit_stands_for_its_own_row_only(fake, sync):
    sync(rows({"text": "Open", "shop": "a"}))
    fake.update(ids(fake)["Open"], metadata={"shop": "A"})
    for _ in range(2):
        sync(rows({"text": "Open", "shop": "a"}, {"text": "Open", "shop": "b"}))
        assert [memory.metadata["shop"] for memory in fake.list()] == ["A", "b"]


@pytest.mark.parametrize("shape", ["plain", "keyed"])
def test_a_kind_follows_its_file(fake, sync, shape):
    tea = {"text": "Tea"} | SHAPES[shape]
    sync(rows(tea))
    [first] = fake.list()
    for kind in "rule", "fix", "none":
        sync(rows(tea | {"kind": kind}))
        [record] = held(fake)
        assert (record.id, Kind.Name(record.kind)) == (first.id, f"KIND_{kind.upper()}")
        assert sync({}).last["skipped"] == 1
    sync(rows(tea | {"kind": "rule"}))
    sync(rows(tea))
    assert [(memory.id, memory.kind) for memory in fake.list()] == [(first.id, first.kind)]


def test_a_column_named_synced_is_metadata(fake, run_import, folder):
    run_import(fake, folder({"a.csv": "text,synced\nTea,yes"}))
    [memory] = fake.list()
    assert (dict(memory.metadata), memory.HasField("evicts_at")) == ({"synced": "yes"}, True)


def test_what_a_file_still_has_outlasts_years_unused(
    make_fake, store_url, clock, run_import, folder
):
    client, long = make_fake(store=store_url), " ".join(notes(12))
    client.set_policy(keep_originals=False)
    oats = {"text": "Oats", "keep_separate": True}
    vault = folder(rows(long, "Tea", "Milk", "Jam", oats))
    run_import(client, vault)
    run_import(client, vault, "--sync")
    run_import(client, folder(rows("Rye"), name="once"))
    client.update(ids(client)["Tea"], text="Green tea")
    client.store("Cream", supersedes=ids(client)["Milk"], pinned=True)
    client.store("Jam", source="ana")
    run_import(client, folder(rows(long, "Tea", "Milk", oats)), "--sync")
    for _ in range(8):
        clock.advance(days=200)
        client.decay()
    assert texts(client.list()) == [long, "Green tea", "Oats", "Cream"]
    assert run_import(client, vault, "--sync").last["skipped"] == 4


def test_a_faded_memory_is_known_without_its_words(fake, clock, sync, run_import, folder):
    fake.set_policy(keep_originals=False)
    run_import(fake, folder({"notes.md": (long := " ".join(notes(12)))}))
    clock.advance(days=100)
    fake.decay()
    clock.advance(days=2)
    fake.decay()
    assert (faded := next(fake.list())).original_erased
    assert sync({}).last["skipped"] == 1
    assert [(m.id, m.text, m.occurred_at) for m in fake.list()] == [
        (faded.id, long, faded.occurred_at)
    ]


def test_keys_follow_their_file(fake, sync):
    for values in ["Tartu"], ["Tartu", "Narva"], ["Narva", "Tartu"], ["Narva"], ["Parnu"]:
        sync(rows(*({"key": "depot", "text": value} for value in values)))
        assert fake.get(key="depot").text == values[-1]
        assert sync({}).last["stored"] == 0
    sync(rows("Tea"))
    assert len(held(fake)) == 1


def test_a_key_follows_its_dates(fake, sync):
    for values in ["Tartu@2021", "Narva@2023"], ["Narva@2020"], ["Narva@2020", "Narva@2022"]:
        dated = [value.split("@") for value in values]
        sync(rows(*({"key": "k", "text": text, "date": f"{year}-01-01"} for text, year in dated)))
        live = fake.get(key="k")
        assert f"{live.text}@{live.occurred_at.ToDatetime().year}" == values[-1]
        assert sync({}).last["skipped"] == len(values)


def test_separate_entries_and_expiry_follow_their_file(fake, sync):
    for count in 2, 3, 1:
        sync(rows(*[{"text": "Tea", "keep_separate": True}] * count))
        assert texts(fake.list()) == ["Tea"] * count
    for year in 2200, 2100:
        sync(rows({"text": "Milk", "expires_at": f"{year}-01-01"}))
        assert [memory.expires_at.ToDatetime().year for memory in fake.list()] == [year]


def test_a_dry_run_shows_the_changes_and_makes_none(fake, sync):
    sync({"notes.md": "- Tea\n- Milk"})
    before = held(fake)
    new, old, counts = sync({"notes.md": "- Tea\n- Jam"}, "--dry-run").lines
    assert (new["text"], old["text"], old["retire"]) == ("Jam", "Milk", ids(fake)["Milk"])
    assert counts == {"to_write": 1, "unchanged": 1, "retired": 1}
    assert held(fake) == before


def test_a_mistake_wipes_nothing(fake, sync, run_import, tmp_path):
    sync({"Ana.md": "- Tea", "b.csv": "text\nMilk", "Bo.md": "- Jam"})
    before = held(fake)
    run_import(fake, tmp_path / "valut", "--sync", status=2)
    run_import(fake, "", "--sync", status=2)
    assert sync({"Ana.md": b"\0\0Tea\0\0\0a", "b.csv": "txet\nMilk"}).last["retired"] == 0
    sync({"Ana.md": None, "b.csv": None, "Bo.md": None}, status=2)
    assert held(fake) == before


def test_an_interrupted_run_is_finished_by_the_next(fake, sync, monkeypatch):
    def fail(*_):
        raise Unavailable("the server went away")

    sync({"Ana.md": "- Tea\n- Milk"})
    before = ids(fake)
    with monkeypatch.context() as patch:
        patch.setattr("memsvc.importers.sync.load", fail)
        sync({"Ana.md": None, "People/Ana.md": "- Tea\n- Milk"}, status=7)
    sync({"People/Ana.md": "- Tea"})
    assert ids(fake) == {"People/Ana: Tea": before["Ana: Tea"]}
    assert fake.stats().by_source == {"People/Ana.md": 1}


@pytest.mark.parametrize("calls", range(7))
def test_a_server_that_goes_away_at_any_call_loses_nothing(fake, sync, monkeypatch, calls):
    def failing(method):
        def call(*arguments, **named):
            if next(left, None) is None:
                raise Unavailable("the server went away")
            return method(*arguments, **named)

        return call

    sync({"Ana.md": "Room 4", "Bo.md": "Milk", "k.csv": "key,text\ndepot,Tartu"})
    left = iter(range(calls))
    with monkeypatch.context() as patch:
        for name in "store", "update", "forget":
            patch.setattr(fake, name, failing(getattr(fake, name)))
        files = {"Ana.md": "Room 5", "Bo.md": None, "x/Bo.md": "Milk"}
        sync(files | {"k.csv": "key,text\ndepot,Narva"}, status=7)
    kept = set(texts(fake.list()))
    for old_or_new in (
        ("Ana: Room 4", "Ana: Room 5"),
        ("Bo: Milk", "x/Bo: Milk"),
        ("Tartu", "Narva"),
    ):
        assert kept.intersection(old_or_new)
    sync({})
    assert sorted(texts(fake.list())) == ["Ana: Room 5", "Narva", "x/Bo: Milk"]
    assert not any(record.keep_separate or record.metadata for record in held(fake))


def test_an_entry_that_supersedes_nothing_changes_nothing(fake, sync):
    sync(rows("Tea"))
    before = held(fake)
    assert "line 1" in sync(rows({"text": "Milk", "supersedes": "0" * 16}), status=3).said
    assert held(fake) == before


def test_a_refused_secret_is_named_and_changes_nothing(make_fake, run_import, folder):
    client = make_fake(secrets="refuse")
    run_import(client, folder({"a.md": "Tea"}), "--sync")
    before = held(client)
    files = {"a.md": "\n\n".join(notes(250)), "b.md": f"Jam\n\nUse {TOKEN}"}
    said = run_import(client, folder(files), "--sync", status=2).said
    assert "b.md, line 3: holds a secret" in said.splitlines()[-1]
    assert TOKEN not in said
    assert held(client) == before


@pytest.mark.parametrize("policy", ["warn", "redact"])
def test_a_piece_with_a_secret_is_followed_like_any(make_fake, run_import, folder, policy):
    client, note = make_fake(secrets=policy), f"Use {TOKEN}"
    files = {"a.md": note} | rows({"text": "CI", "token": TOKEN}, {"text": note, "key": "k"})
    run_import(client, folder(files), "--sync")
    before = held(client)
    assert run_import(client, folder({}), "--sync").last["skipped"] == 3
    assert held(client) == before
    run_import(client, folder({"a.md": None, "b.md": note}), "--sync")
    assert [record.id for record in held(client)] == [record.id for record in before]


@pytest.mark.parametrize("flags", [[], ["--dry-run"], ["--sync"]])
def test_a_secret_gets_a_warning(fake, run_import, folder, flags):
    note = f"Tea\n\n```\nrun\n{TOKEN}\n```\n\n<private>\n\nI earn 40k\n\n</private>"
    token, private = run_import(fake, folder({"a.md": note}), *flags).said.splitlines()
    assert "a.md, line 5: holds a secret (GitHub" in token
    assert "a.md, line 8: holds a secret (private" in private
    assert TOKEN not in token
    assert "40k" not in private


def test_a_new_file_of_the_same_name_changes_no_other(fake, sync):
    sync({"Alpha/Plan.md": "Tea"})
    [before] = held(fake)
    assert sync({"Beta/Plan.md": "Milk"}).last["retired"] == 0
    assert held(fake)[0] == before


def test_files_that_move_together_keep_their_own_ids(fake, sync):
    files = {"Ana Ruiz.md": "# Ana Ruiz\nTea", "Bo.md": "Tea"}
    sync(files)
    before = ids(fake)
    sync(dict.fromkeys(files) | {f"x/{name}": text for name, text in files.items()})
    assert ids(fake) == {
        "x > Ana Ruiz: Tea": before["Ana Ruiz: Tea"],
        "x/Bo: Tea": before["Bo: Tea"],
    }


def test_a_changed_line_folds_into_what_another_source_said(memory, run_import, folder):
    memory.store("This project uses React with TypeScript", source="ana")
    run_import(memory, folder({"notes.md": "Tea"}), "--sync")
    run_import(memory, folder({"notes.md": "The project uses TypeScript and React"}), "--sync")
    [found] = memory.list()
    assert {seen.source for seen in memory.get(found.id).sightings} == {"ana", "notes.md"}


def test_what_cannot_be_followed_is_said(sync):
    assert "session of its own" in sync(rows({"text": "Tea", "session": "s"})).said
    assert "--session-id" in sync({}, "--session-id", "s", status=2).said


@pytest.mark.parametrize("change", [{"text": "Room 6"}, {"pinned": True}])
@pytest.mark.parametrize("during", ["update", "forget"])
@pytest.mark.parametrize("files", [{"Ana.md": "- Tea"}, {"Ana.md": None, "Bo.md": "- Room 4"}])
def test_a_change_made_while_it_runs_stays(fake, sync, monkeypatch, files, during, change):
    sync({"Ana.md": "- Room 4\n- Tea"})
    room = ids(fake)["Ana: Room 4"]
    update, calls = fake.update, []

    def intercept(name):
        real = getattr(Client, name)

        def changed_first(*arguments, **options):
            if not calls and name in (during, "forget"):
                calls.append(name)
                update(room, **change)
            return real(*arguments, **options)

        monkeypatch.setattr(Client, name, changed_first)

    intercept("update")
    intercept("forget")
    sync(files)
    sync({})
    assert calls
    assert all(getattr(fake.get(room), field) == value for field, value in change.items())


def test_a_pinned_memory_that_changes_while_its_file_is_renamed_stays(fake, sync, monkeypatch):
    sync({"Ana.md": "- Room 4"})
    room, update = ids(fake)["Ana: Room 4"], Client.update
    fake.update(room, pinned=True)

    def repeated_first(*arguments, **options):
        fake.store("Ana: Room 4", source="Ana.md", session_id=fake.get(room).session_id)
        return update(*arguments, **options)

    monkeypatch.setattr(Client, "update", repeated_first)
    sync({"Ana.md": None, "Bo.md": "- Room 4"})
    assert fake.get(room).pinned
    assert texts(fake.list()) == ["Ana: Room 4", "Bo: Room 4"]
