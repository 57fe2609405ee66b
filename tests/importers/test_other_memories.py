"""The files of Mem0 and of the reference MCP memory server."""

import json
from datetime import datetime
from pathlib import Path

from memsvc import Entry
from memsvc.importers.files import Options, read_file
from tests.support import texts

SAMPLES = Path(__file__).with_name("samples")
MEM0 = json.loads((SAMPLES / "mem0-get_all.json").read_text())


def read(content, name="f.json"):
    return read_file(content.encode(), name, Options())


def entries(name):
    return [note.entry for note in read((SAMPLES / name).read_text(), name).notes]


def test_an_observation_names_its_entity():
    expected = [
        "Northfield Ceramics (organization): Closes on Mondays",
        "Northfield Ceramics (organization): Fires stoneware to cone 10",
        "Ottilie (person): Runs the glaze lab",
        "Ottilie works at Northfield Ceramics",
    ]
    assert entries("mcp-memory.jsonl") == [Entry(text=text) for text in expected]
    *entities, relation = map(json.loads, (SAMPLES / "mcp-memory.jsonl").read_text().splitlines())
    whole = read(json.dumps({"entities": entities, "relations": [relation]}))
    assert [note.entry.text for note in whole.notes] == expected


def test_a_bare_entity_is_kept_and_an_unknown_record_is_named():
    found = read('{"name": "Bo", "entityType": "cat", "observations": []}\n{"type": "view"}')
    assert [note.entry.text for note in found.notes] == ["Bo (cat)"]
    assert found.warnings == ["f.json, line 2: no text, so it is skipped"]


def test_mem0_gives_owners_categories_sessions_and_expiry():
    sesame, narva, voucher = read(json.dumps(MEM0)).notes
    assert sesame.entry == Entry(
        text="heron: Is allergic to sesame",
        tags=["health"],
        metadata={"user_id": "heron"},
        occurred_at=datetime(2025, 3, 9, 18, 0, 0, 120_000),
    )
    assert narva.session_id == "chat-7"
    assert narva.entry.metadata == {"user_id": "wren", "app": "travel"}
    assert voucher.entry.expires_at.ToDatetime() == datetime(2025, 4, 1)


def test_mem0_ids_block_no_merge_but_users_do(fake, run_import):
    first = MEM0["results"][0]
    rows = [first, first | {"id": "2", "hash": "b"}, first | {"id": "3", "user_id": "wren"}]
    result = run_import(fake, stdin=json.dumps({"results": rows, "next": "page=2"}))
    assert texts(fake.list()) == ["heron: Is allergic to sesame", "wren: Is allergic to sesame"]
    assert "one page of several" in result.said


def test_each_block_of_a_mem0_export_is_a_memory():
    relay, celsius = entries("mem0-export.md")
    assert relay == Entry(
        text="The relay is polled every two seconds.",
        source="mem0-export.md",
        tags=["decision", "architecture"],
        metadata={"branch": "main", "files": "kiln/relay.py"},
        occurred_at=datetime(2025, 3, 9, 10),
    )
    assert celsius.text == "Temperatures are stored in Celsius."


def test_a_note_with_an_id_is_no_mem0_export():
    found = read("---\nid: 7\ncreated_at: 2025-03-09\n---\n- Tea\n", "Ana.md")
    assert found.notes[-1].entry.text == "Ana: Tea"
