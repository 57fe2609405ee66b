from pathlib import Path

import pytest

from tests.support import texts

SAMPLES = Path(__file__).with_name("samples")


def test_a_folder_passes_over_what_is_no_note(run_import, folder):
    vault = folder(
        {
            "People/Ana.md": "- Likes tea",
            "facts.csv": "text\nMilk",
            "Untitled.md": "",
            "settings.json": '{"theme": "dark"}',
            "backup.jsonl": '{"memsvc_export":2}\n{"end_of_export":{"items":0}}',
            ".obsidian/app.md": "hidden",
            "People/._Ana.md": b"\0\5",
            "scan.png": b"\x89PNG",
            "damaged.md": b"\x89\xff\0\1\xfe\0\0\2\x80",
        }
    )
    (vault / "loop").symlink_to(vault)
    (vault / "gone.md").symlink_to("nowhere")
    result = run_import(None, vault, "--dry-run")
    assert [(line["source"], line["text"]) for line in result.lines] == [
        ("facts.csv", "Milk"),
        ("People/Ana.md", "People/Ana: Likes tea"),
    ]
    for told in (
        "Untitled.md is empty",
        "settings.json",
        "backup.jsonl",
        "gone.md",
        "damaged.md",
    ):
        assert told in result.said


@pytest.mark.parametrize(
    ("path", "head", "label"),
    [
        ("Acme/Terms.md", "", "Acme/Terms"),
        ("api/CLAUDE.md", "", "api"),
        ("Projects/Beta/Overview.md", "# Overview\n", "Projects/Beta > Overview"),
        ("Projects/Alpha/kickoff.md", "# Meeting\n", "Projects/Alpha/kickoff > Meeting"),
        ("People/Bo.md", "---\ntitle: Head of Sales\n---\n", "People/Bo > Head of Sales"),
        ("Daily/2025/03/09.md", "", "Daily/2025/03/09"),
    ],
)
def test_a_piece_keeps_its_path(run_import, folder, path, head, label):
    result = run_import(None, folder({path: head + "Net 30"}), "--dry-run")
    assert result.last["text"] == f"{label}: Net 30"


def test_a_link_out_of_the_folder_is_passed_over_and_counted(run_import, folder, tmp_path):
    outside = folder({"private.md": "Salary"}, name="vault-2")
    vault = folder({"kept/README.md": "Tea"})
    (vault / "absolute.md").symlink_to(outside / "private.md")
    (vault / "relative.md").symlink_to("../vault-2/private.md")
    (vault / "chained.md").symlink_to("absolute.md")
    (vault / "door").symlink_to(outside)
    (vault / "through.md").symlink_to("door/private.md")
    (vault / "inside.md").symlink_to("kept/README.md")
    (vault / "circle.md").symlink_to("circle.md")
    (tmp_path / "alias").symlink_to(vault)
    for path in vault, tmp_path / "alias":
        result = run_import(None, path, "--dry-run")
        assert [line["source"] for line in result.lines] == ["inside.md", "kept/README.md"]
        assert "link out of the folder (4), link to a folder (1)" in result.said
    assert "Salary" in run_import(None, vault / "absolute.md", "--dry-run").last["text"]


def test_a_long_path_is_no_fault(run_import, folder):
    result = run_import(None, folder({f"{'д' * 100}/{'я' * 100}/a.md": "Tea"}), "--dry-run")
    assert result.last["source"].endswith("я/a.md")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("b.csv", "text,pinned\nMilk,perhaps"),
        ("b.json", '{\n"strict": true,}'),
        ("b.md", "Milk\nZoë".encode("cp1252")),
    ],
)
def test_a_fault_in_one_file_is_named_and_stops_no_other(fake, run_import, folder, name, content):
    vault = folder({"a.md": "Tea", name: content, "c.md": "Jam"})
    assert f"{name}, line 2" in run_import(fake, vault / name, vault, status=2).said
    assert not texts(fake.list())
    assert f"{name}, line 2" in run_import(fake, vault, status=2).said
    assert texts(fake.list()) == ["a: Tea", "c: Jam"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        *(("a.md", content) for content in ("<!-- c -->", "---\ntags: a\n---", "![[a.png]]")),
        *(("a.json", content) for content in ("[]", '{"entries": []}', '[{"body": "Tea"}]')),
        ("a.csv", "text,tags\n"),
        ("a.json", '[{"role": "system", "content": "Be brief."}]'),
        (".hidden", "Tea"),
    ],
)
def test_no_entries_is_never_a_success(run_import, folder, name, content):
    vault = folder({name: content})
    for path in [vault] if name == ".hidden" else [vault, vault / name]:
        assert str(vault) in run_import(None, path, status=2).said


def test_a_second_run_adds_nothing(fake, run_import):
    paths = [SAMPLES / "vault", SAMPLES / "claude-memory", *SAMPLES.glob("m*")]
    first = run_import(fake, *paths).last
    second = run_import(fake, *paths).last
    assert (second["stored"], second["total_memories"]) == (0, first["stored"])


def test_the_session_of_an_import_gives_no_neighbours_and_undoes_it(fake, run_import, folder):
    run_import(fake, folder({"Ana.md": "- Tea\n- Milk"}))
    assert [item.memory.session_id for item in fake.export()] == ["", ""]
    assert fake.forget(session_id=next(fake.list()).session_id).removed == 2


def test_a_copy_elsewhere_adds_no_separate_entry(fake, run_import, folder):
    files = {"a.jsonl": '{"text": "Tea", "keep_separate": true}'}
    assert [run_import(fake, folder(files, name)).last["stored"] for name in "ab"] == [1, 0]
