"""One bad message never stops the rest, and time and memory follow the input."""

import json
import threading
from itertools import product
from unittest.mock import Mock

import pytest
import zstandard

from memsvc.api import limits
from memsvc.cli import importing
from memsvc.importers.chats import Source, json_stream, slack
from tests.importers.chats.support import as_lines, words, zipped

MB = 1 << 20


def chat(content, **more):
    return {"conversation_id": "c-1", "messages": [{"role": "user", "content": content, **more}]}


def test_a_message_over_4_mib_is_cut_and_named(run_import, fake):
    export = [chat("The log says: " + "é " * (2 * MB)), chat("The kiln is cold.")]
    result = run_import(fake, stdin=json.dumps(export, ensure_ascii=False))
    assert "stdin, conversation c-1: message 1 is too long" in result.said
    texts = [each.text for each in fake.list()]
    assert "The kiln is cold." in texts
    assert any(each.startswith("The log says") for each in texts)


def test_a_name_an_id_or_a_time_that_cannot_be_stored_stops_nothing(run_import, fake):
    long = "é" * limits.NAME_BYTES
    export = [chat("The kiln is cold.", name=long, timestamp="soon") | {"conversation_id": long}]
    result = run_import(fake, stdin=json.dumps(export))
    assert result.last["stored"] == 1
    assert "unreadable time (1)" in result.said


@pytest.mark.parametrize(
    "bad", ['{"messages": [{"role": "user", "content": "silica', "[" * 1000, "\0\0{", "silica"]
)
def test_a_damaged_line_is_named_and_costs_only_itself(read, report, bad):
    assert words(*read(f"{as_lines([chat('A')])}{bad}\n{as_lines([chat('B')])}")) == ["A", "B"]
    [warning] = report.warnings
    assert "line 2: " in warning
    assert "silica" not in warning


def test_a_faulty_chat_stops_no_other_of_its_folder(run_import, folder, fake):
    files = {"_chat.txt": "03/04/24, 18:02 - Ana: Hi", "b.json": json.dumps(chat("It is cold."))}
    assert "say --date-order" in run_import(fake, folder(files), status=2).said
    assert [each.text for each in fake.list()] == ["It is cold."]


@pytest.mark.models
@pytest.mark.parametrize("shape", [json.dumps, as_lines])
def test_a_string_of_32_mb_takes_linear_time(run_capped, folder, shape):
    path = folder({"a.json": shape([chat("A"), chat("a line\n" * 4 * MB)])}) / "a.json"
    assert run_capped(path, cpu_seconds=4).last["messages"] == 2


def test_a_long_string_is_parsed_in_few_chunks(folder, report, monkeypatch):
    """The parser reads the string again with each. A cap on time is too coarse to tell."""
    monkeypatch.setattr(json_stream, "_chunk", chunk := Mock(wraps=json_stream._chunk))
    path = folder({"a.json": json.dumps(["a" * 8 * MB])}) / "a.json"
    assert len(next(json_stream.records(Source(path.name, path), report))) == 8 * MB
    assert chunk.call_count < 20


@pytest.mark.parametrize(
    ("content", "limit"),
    [
        (lambda: zipped({"conversations.json": "[" + "{}," * 4 * MB}), "100 times its size"),
        (lambda: zstandard.compress(b"{}\n" * 4 * MB), "100 times its size"),
        (lambda: '[{"mapping": [' + "0," * 3 * MB, "2,000,000 values"),
        (lambda: '[{"mapping": ' + "[" * MB, "100 levels"),
    ],
)
def test_a_chat_past_a_limit_is_refused(run_capped, folder, content, limit):
    assert limit in run_capped(folder({"a": content()}) / "a", status=2).said


@pytest.mark.models
def test_a_zip_of_many_members_is_opened_once(run_capped, folder):
    files = {f"conversations-{n}.json": json.dumps([chat("A")]) for n in range(1000)}
    path = folder({"a.zip": zipped(files)}) / "a.zip"
    assert run_capped(path, cpu_seconds=4).last["messages"] == 1000


@pytest.mark.models
def test_prompts_that_stay_in_the_queue_take_linear_time(run_capped, folder):
    lines = [{"type": "user", "message": {"content": "A"}}]
    for operation in "enqueue", "remove":
        queue = {"type": "queue-operation", "operation": operation}
        lines += (queue | {"content": f"{operation} {n}"} for n in range(40_000))
    path = folder({"a.jsonl": as_lines(lines)}) / "a.jsonl"
    assert run_capped(path, cpu_seconds=6).last["messages"] == 1


@pytest.mark.models
def test_many_unclosed_tags_take_linear_time(run_capped, folder):
    tags = "".join(f"<ide_{''.join(each)}>" for each in product("abcdefghijklm", repeat=4))
    path = folder({"a.jsonl": as_lines([{"type": "user", "message": {"content": tags}}])})
    assert run_capped(path, cpu_seconds=4).last["messages"] == 1


def test_a_long_wait_for_review_is_explained(fake, monkeypatch):
    told, stats = threading.Event(), fake.stats
    monkeypatch.setattr(importing, "_QUIET_SECONDS", 0)
    monkeypatch.setattr("click.echo", lambda text, **_: "Reviewing" in text and told.set())
    monkeypatch.setattr(fake, "stats", lambda: told.wait(30) and stats())
    assert importing._left_for_review(fake) == 0
    assert told.is_set()


def test_a_damaged_first_line_costs_only_itself(read, report):
    assert words(*read('{"messages": [\n' + as_lines([chat("A"), chat("B")]))) == ["A", "B"]
    assert "line 1: " in report.warnings[0]


def test_a_line_that_ends_in_a_brace_need_not_be_whole(read, report):
    assert words(*read(json.dumps(chat("A")).replace("]", "\n]"))) == ["A"]
    assert not report.warnings


def test_an_object_of_entries_is_no_item_of_a_chat(run_import, monkeypatch):
    monkeypatch.setattr("memsvc.importers.limits.ITEM_VALUES", 30)
    rows = [{"text": f"Shelf {n}", "source": "Ana"} for n in range(20)]
    entries = json.dumps({"entries": rows}, indent=1)
    assert len(run_import(None, "--dry-run", stdin=entries).lines) == 20


def test_a_day_that_cannot_be_opened_costs_only_itself(tmp_path, report):
    day = tmp_path / "2023-02-15.json"
    day.write_text(json.dumps([{"type": "message", "ts": "1676462400.1", "text": "A"}]))
    days = [Source(path.name, path) for path in (tmp_path / "2023-02-14.json", day)]
    assert words(*slack.Workspace([], []).read(slack.days_among(days), report)) == ["A"]
    assert report.warnings[0].startswith("cannot read 2023-02-14.json")
