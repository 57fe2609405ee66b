import itertools
import json
import re
import subprocess
import sys
from datetime import datetime
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memsvc import Entry, InvalidArgument
from memsvc.api import limits
from memsvc.importers.files import Options, read_file
from memsvc.v1.record_pb2 import Kind

CSV = """text,tags,occurred_at,pinned
"Zoë fires at 1180, never more","kiln,glaze",2025-03-09,true
"The depot is ""Tartu""
since May",ops,2025-03-21,false
"""
ENTRIES = [
    {
        "text": "Zoë fires at 1180, never more",
        "tags": ["kiln", "glaze"],
        "occurred_at": datetime(2025, 3, 9),
        "pinned": True,
    },
    {
        "text": 'The depot is "Tartu"\nsince May',
        "tags": ["ops"],
        "occurred_at": datetime(2025, 3, 21),
    },
]
LINES = [json.dumps(entry, default=str) for entry in ENTRIES]
ARRAY = json.dumps(ENTRIES, default=str, indent=2)


def read(content, name="f.csv", **options):
    data = content if isinstance(content, bytes) else content.encode()
    return [note.entry for note in read_file(data, name, Options(**options)).notes]


def notes(content):
    return [entry.text for entry in read(content, "notes.md")]


def delimited(mark):
    return re.sub(r",(?! |glaze)", mark, CSV)


@pytest.mark.parametrize(
    "content",
    [
        CSV,
        *(CSV.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")),
        *(CSV.replace("\n", ending) for ending in ("\r\n", "\r", "\r\r\n")),
        *(delimited(mark) for mark in (";", "\t", "|", " , ")),
        "sep=;\n" + delimited(";"),
        "Notes\nExported in March, by Mara\n\n" + CSV,
        CSV.replace("true\n", "true\n\n,,,\ntext,tags,occurred_at,pinned\n") + " \n",
        CSV.replace("text,tags,occurred_at,pinned", " Text ,TAGS,Occurred At,Pinned,"),
        CSV.replace("text,tags,occurred_at", "content,labels,date"),
        CSV.replace("2025-03-09", "3/9/2025").replace("2025-03-21", "3/21/2025"),
        CSV.replace("2025-03-09", "09/03/25").replace("2025-03-21", "21/03/25"),
        CSV.replace("true", "Yes").replace("false", "NULL"),
        CSV.replace("kiln,glaze", "['kiln', 'glaze']"),
        f"```csv\n{CSV}```\n",
        "\n".join(LINES),
        ARRAY,
    ],
    ids=itertools.count(),
)
def test_a_table_however_it_was_saved(content):
    assert read(content) == [Entry(**entry) for entry in ENTRIES]


@pytest.mark.parametrize("name", ["f.json", "f.jsonl", "stdin"])
@pytest.mark.parametrize(
    "content", ["\n\n".join(LINES), ARRAY, f'{{"total": 2, "entries": {ARRAY}}}'], ids=range(3)
)
def test_json_by_any_name(content, name):
    assert read(content, name) == [Entry(**entry) for entry in ENTRIES]


def test_one_column_keeps_its_commas():
    assert read('text\nTea, not coffee\n"a, b"\n') == [
        Entry(text="Tea, not coffee"),
        Entry(text="a, b"),
    ]


def test_a_text_file_is_a_table_only_if_it_looks_like_one():
    assert read("text\tsource\nTea\tMara\n", "f.txt") == [Entry(text="Tea", source="Mara")]
    prose = "Send an email, text, or letter to the vet."
    assert read(prose, "a/notes.txt") == [Entry(text=prose, source="notes.txt")]


def test_other_columns_are_kept_and_options_apply():
    content = b'text,source,Room,metadata\nTea,,7,"{""n"": 1}"\nMilk,Mara,,\n'
    found = read_file(content, "f.csv", Options(tags=["t"], pinned=True, source="list"))
    shared = {"tags": ["t"], "pinned": True}
    assert found.kept_as_metadata == {"Room"}
    assert [note.entry for note in found.notes] == [
        Entry(text="Tea", source="list", metadata={"Room": "7", "n": "1"}, **shared),
        Entry(text="Milk", source="Mara", **shared),
    ]


@pytest.mark.parametrize(
    "content",
    [
        (Path(__file__).with_name("samples") / "no-text-column.csv").read_text(),
        "id;body;type\n1;The kiln key hangs by the sink;text\n",
        "Notes\n\nid,body,type\n1,The kiln key hangs by the sink,rule\n",
        '{"id": 1, "body": "The kiln key hangs by the sink"}',
    ],
)
def test_the_user_is_asked_which_column_is_the_text(content):
    with pytest.raises(InvalidArgument, match=r"id, body.* is the text\? .*--text-column"):
        read(content)
    assert read(content, text_column="Body")[0].text == "The kiln key hangs by the sink"


@pytest.mark.parametrize(
    ("name", "content"),
    [("f.csv", "text,source\n ,Mara\nTea,"), ("f.json", '[\n{"text": null},\n"Tea"]')],
)
def test_a_row_with_no_text_is_skipped_with_a_warning(name, content):
    found = read_file(content.encode(), name, Options())
    assert [note.entry.text for note in found.notes] == ["Tea"]
    assert found.warnings == [f"{name}, line 2: no text, so it is skipped"]


def test_a_code_page_is_named_not_guessed():
    assert read("text\nZoë\n".encode("cp1252"), encoding="cp1252") == [Entry(text="Zoë")]


@pytest.mark.parametrize(
    ("spelling", "meant"),
    [
        *(
            (spelling, "2025-03-09T00:00:00Z")
            for spelling in (
                *("20250309", "2025/3/9", "09.03.2025", "9 March 2025", "Mar 9th, 2025"),
                *("09-Mar-25", "2025年3月9日", "1741478400", "1741478400000"),
            )
        ),
        ("March 9, 2025 11:30 PM", "2025-03-09T23:30:00Z"),
        ("2025-03-09 23:30 UTC", "2025-03-09T23:30:00Z"),
        ("Sun Mar 09 2025 23:30:00 GMT+0200 (EET)", "2025-03-09T21:30:00Z"),
        ("3/3/2025 9:05", "2025-03-03T09:05:00Z"),
    ],
)
def test_dates(spelling, meant):
    assert read(f'text,date\na,"{spelling}"')[0].occurred_at.ToJsonString() == meant


def test_the_user_settles_the_order_of_a_date():
    for order, meant in ("dmy", datetime(2025, 9, 3)), ("mdy", datetime(2025, 3, 9)):
        assert (
            read("text,date\na,03/09/2025", date_order=order)[0].occurred_at.ToDatetime() == meant
        )


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("f.csv", 'text,date\n"a\nb",\nc,03/09/2025', "line 4: occurred_at: .*--date-order"),
        ("f.csv", "text,date\na,13/01/2025\nb,01/13/2025\nc,1/2/2025", "line 4: .*--date-order"),
        ("f.csv", "text,date\na,2025-13-01", "line 2: .*valid date"),
        ("f.csv", "text,date\na,March 2025", "line 2: .*valid date"),
        ("f.csv", "text,date\na,45725", "line 2: .*spreadsheet"),
        ("f.csv", "text,date\na,9 March 2025 10:00 CST", "line 2: .*zone CST"),
        ("f.csv", "text,pinned\na,perhaps", "line 2: pinned"),
        ("f.csv", 'text,source\na,b\n"c,d\ne,f', "line 3: a quoted value"),
        ("f.csv", "text,source\nTea, not coffee,Mara", "line 2: more values"),
        ("f.csv", "text,source\n,Mara", "line 2: no text"),
        ("f.csv", "text,Text\na,b", "line 1: .*both give text"),
        ("f.csv", "words,source\na,b", "line 1: no `text` column"),
        ("f.csv", f"text,key\na,{'k' * 257}", "line 2: key"),
        ("f.csv", "text\na\nZoë".encode("cp1252"), "line 3: .*--encoding"),
        ("f.csv", b"PK\x03\x04", "Office"),
        ("f.csv", " \n", "empty"),
        ("f.jsonl", '{"text": "a"}\n{"text": "b"\n{"text": "c"}', "line 2: not valid JSON"),
        ("f.jsonl", '{"text": "a"}\nwords', "line 2: not valid JSON"),
        ("f.jsonl", '{"text": "a", "text": "b"}', "line 1: .*twice"),
        ("f.jsonl", '"a"\n{"text": "\\ud800"}', "line 2: text: .*surrogate"),
        ("f.json", '{"entries": [\n"a",\n{"text": 7}]}', "line 3: text: must be a string"),
        ("f.json", "[\n\n3]", "line 3: an entry"),
        ("f.json", "[" * 100_000, "line 1: .*nested"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_fault_names_its_line(name, content, message):
    with pytest.raises(InvalidArgument, match=f"^{name}.*{message}"):
        read(content, name)


def test_notes_are_split_with_their_context():
    assert notes(
        "---\ntitle: project\n---\n# Project\n\nIt runs in Tartu,\ntwice.\n\n<!-- hidden -->\n\n"
        "## Never do\n- Push to \x1b[31mmain\x1b[0m\n- Skip tests\n  - even for docs\n\n"
        "## Build\n### Linux\nRun:\n\n```sh\nmake\n\n# - not split\n```\n\n"
        "Tools:\n\n1. ruff\n2. mypy\n\n---\n\n| Port | Use |\n|--|--|\n| 8080 | API |\n\n"
        "## Use tabs\n## Trips\n• a coat\n• cash\n"
    ) == [
        "Project: It runs in Tartu,\ntwice.",
        "Project > Never do: Push to main",
        "Project > Never do: Skip tests\n- even for docs",
        "Project > Build > Linux: Run:\n```sh\nmake\n\n# - not split\n```",
        "Project > Build > Linux > Tools: 1. ruff",
        "Project > Build > Linux > Tools: 2. mypy",
        "Project > Build > Linux: Port: 8080; Use: API",
        "Project: Use tabs",
        "Project > Trips: a coat",
        "Project > Trips: cash",
    ]


def test_a_bold_line_leads_its_bullets_as_a_heading_would():
    assert notes("**Do not**\n- Push to main\n\n__Do__\n\n- Use tabs\n\n**Be brief**\n") == [
        "**Do not**: Push to main",
        "__Do__: Use tabs",
        "**Be brief**",
    ]


def test_a_long_nested_list_is_split_behind_its_parent():
    children = [f"Rule {number} is a rather long one." for number in range(20)]
    content = "- Rules:\n" + "".join(f"  - {child}\n" for child in children)
    assert notes(content) == [f"Rules: {child}" for child in children]


@pytest.mark.parametrize("unit", ["One more sentence. ", "仓"])
def test_a_text_over_the_limit_is_cut_and_nothing_is_lost(unit):
    text = unit * (2 * limits.TEXT_BYTES // len(unit.encode()) + 9)
    pieces = [entry.text for entry in read(f"text\n{text}")]
    assert max(len(piece.encode()) for piece in pieces) <= limits.TEXT_BYTES
    assert all(piece.endswith(unit.strip()) for piece in pieces)
    assert "".join(pieces).replace(" ", "") == text.replace(" ", "")
    with pytest.raises(InvalidArgument, match="line 2: text"):
        read(f"text,key\n{text},k")


STARTS = ["", "", "\n", "# ", "## ", "- ", "  - ", "1. ", "> ", "    ", "- - ", "- # ", "| "]


@settings(derandomize=True, deadline=None, max_examples=300)
@given(
    st.lists(st.tuples(st.sampled_from(STARTS), st.sampled_from(["", ":", "\n-", " |\n|-|\n|a|"])))
)
def test_no_word_of_a_note_is_lost(shapes):
    lines = [f"{start}w{number}x{end}" for number, (start, end) in enumerate([*shapes, ("", "")])]
    kept = " ".join(notes("\n".join(["# Title", *lines])))
    assert all(f"w{number}x" in kept for number in range(len(lines)))


PIECES = ['"', ",", ";", "\n", "text", "date", "{", "}", "[", "]", ":", "1", "/", " ", '"text"']


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from(PIECES)), st.sampled_from(["f.csv", "f.json", "f.txt"]))
def test_any_file_is_read_or_refused_by_name(pieces, name):
    try:
        outcome = all(entry.text for entry in read("".join(pieces), name))
    except InvalidArgument as error:
        outcome = str(error).startswith(name)
    assert outcome


def test_reading_a_file_loads_no_index_and_no_model():
    code = (
        "import sys, memsvc.importers.loading; from memsvc.importers import files; "
        "files.read_file(b'- A note', 'notes.md', files.Options()); print(*sys.modules)"
    )
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "markdown_it" in loaded
    assert not loaded & {"faiss", "onnxruntime"}


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf_16_without_a_mark_may_start_in_any_script(encoding):
    text = "Привет, мир: это заметка"
    assert [entry.text for entry in read(text.encode(encoding), "notes.txt")] == [text]


def test_a_byte_order_mark_overrules_a_named_encoding():
    assert read("text\nZoë\n".encode("utf-8-sig"), encoding="cp1252") == [Entry(text="Zoë")]


def kinds_in(text, name):
    entries = (note.entry for note in read_file(text.encode(), name, Options()).notes)
    return [(Kind.Name(each.kind), dict(each.metadata)) for each in entries]


def test_a_column_of_kinds_gives_each_entry_its_kind():
    expected = [("KIND_RULE", {}), ("KIND_NONE", {}), ("KIND_UNSPECIFIED", {})]
    assert kinds_in("text,Kind\na,Rule\nb,none\nc,\n", "a.csv") == expected
    printed = [{"text": "a", "etag": "1", "kind": name} for name, _ in expected]
    assert kinds_in(json.dumps(printed), "a.json") == expected


@pytest.mark.parametrize("other", ["opinion", 1])
def test_a_column_named_kind_with_any_other_value_is_metadata(other):
    expected = [("KIND_UNSPECIFIED", {"kind": value}) for value in ("fact", str(other))]
    assert kinds_in(f"text,kind\na,fact\nb,{other}\n", "a.csv") == expected
    rows = [{"text": "a", "kind": "fact"}, {"text": "b", "kind": other}]
    assert kinds_in(json.dumps(rows), "a.json") == expected
