import copy
import json
import tracemalloc
import zipfile
from collections import Counter
from contextlib import ExitStack
from datetime import UTC, datetime
from pathlib import Path

import pytest

from memsvc import InvalidArgument
from memsvc.importers.chats import Report
from memsvc.importers.files import Options
from memsvc.importers.paths import read_path
from tests.importers.chats.support import as_lines, said, zipped

SAMPLES = Path(__file__).parents[1] / "samples"
QUESTION, ANSWER = "My celadon glaze keeps crazing.", "Add five percent silica and test again."
EXCHANGE = [("user", QUESTION), ("assistant", ANSWER)]
CHATS = {
    "chatgpt-conversations.json": "c-1",
    "claudeai-conversations.json": "c-1",
    "claude-code-session.jsonl": "s-1",
    "codex-rollout.jsonl": "s-1",
    **dict.fromkeys(("openai-array.json", "openai-array-tools.json", "openai-messages.json")),
}


def records(name):
    text = (SAMPLES / name).read_text()
    return list(map(json.loads, text.splitlines())) if name.endswith("l") else json.loads(text)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("name", CHATS)
def test_each_format_gives_the_exchange(read, name, encoding):
    [found] = read((SAMPLES / name).read_text().replace("\n", "\r\n").encode(encoding))
    assert said(found) == EXCHANGE
    if CHATS[name]:
        assert found.session_id == CHATS[name]
        asked, answered = (message["occurred_at"] for message in found.messages)
        assert datetime(2025, 3, 9, 10, tzinfo=UTC) < asked <= answered


@pytest.mark.parametrize("name", CHATS)
def test_a_dry_run_counts_and_prints_no_message(run_import, name):
    for result in (
        run_import(None, SAMPLES / name, "--dry-run"),
        run_import(None, "--dry-run", stdin=(SAMPLES / name).read_text()),
    ):
        assert (result.last["conversations"], result.last["messages"]) == (1, 2)
        assert "glaze" not in f"{result.lines}{result.said}".lower()


@pytest.mark.parametrize("name", CHATS)
def test_a_role_is_known_however_it_is_typed(read, name):
    assert said(read((SAMPLES / name).read_text().replace('"user"', '"User "'))[0]) == EXCHANGE


def test_chatgpt_follows_the_current_branch_without_its_noise(read, passed):
    [record] = records("chatgpt-conversations.json")
    nodes = record["mapping"]

    def add(name, parent, **changes):
        nodes[name] = {"parent": parent, "message": nodes["n3"]["message"] | changes}

    add("retry", "n2")
    add("call", "n2", recipient="python")
    add("thought", "call", content={"content_type": "thoughts"})
    nodes["n3"]["parent"] = "thought"
    parts = [{"content_type": "image_asset_pointer"}, ANSWER + " \ue200cite\ue202turn0\ue201"]
    nodes["n3"]["message"]["content"] = {"content_type": "multimodal_text", "parts": parts}
    nodes["root"]["parent"] = "n3"
    [found] = read(json.dumps([record | {"is_do_not_remember": True}, {"new": 1}, record]))
    assert said(found) == EXCHANGE
    kinds = ["marked do not remember", "unknown record", "on another branch", "hidden"]
    assert passed == Counter([*kinds, "tool call", "content thoughts"])


def test_claude_ai_reads_the_words_wherever_they_are(read):
    [record] = records("claudeai-conversations.json")
    _, question, answer = record["chat_messages"]
    del question["content"]
    answer["text"] = ""
    answer["content"].insert(0, {"type": "thinking", "thinking": "Hm."})
    assert said(read(json.dumps([record]))[0]) == EXCHANGE


def test_claude_code_without_its_noise(read, passed):
    *lines, answer = records("claude-code-session.jsonl")

    def user(content, **flags):
        return {"type": "user", "message": {"role": "user", "content": content}, **flags}

    more = copy.deepcopy(answer) | {"uuid": "u-5"}
    more["message"]["content"][0]["text"] = "Then wait."
    lines += [
        user("Search the repository.", isSidechain=True),
        user("Caveat: do not respond.", isMeta=True),
        user("<command-name>/model</command-name>"),
        user("<local-command-stdout>\x1b[1mSet\x1b[22m</local-command-stdout>"),
        *(answer, answer, more),
        user("<system-reminder>Be brief.</system-reminder>Is <b> a tag?"),
    ]
    [found] = read(as_lines(lines) + '{"type": "user", "mess')
    assert said(found)[1:] == [("assistant", f"{ANSWER}\n\nThen wait."), ("user", "Is <b> a tag?")]
    assert (passed["command echo or injected text"], passed["unfinished last line"]) == (2, 1)


@pytest.mark.parametrize("has_events", [True, False])
def test_codex_gives_each_turn_once(read, passed, has_events):
    meta, _, *turns = records("codex-rollout.jsonl")
    injected = copy.deepcopy(turns[0])
    context = "<environment_context>\n<cwd>/src</cwd>\n</environment_context>"
    injected["payload"]["content"][0]["text"] = context
    turns = [turn for turn in turns if has_events or turn["type"] != "event_msg"]
    [found] = read(as_lines([meta, injected, *turns, *turns]))
    assert said(found) == EXCHANGE * 2
    assert passed["injected item"] == 1


def test_a_derived_id_outlasts_growth_and_shape(read):
    messages = records("openai-array.json")
    grown = [*messages, {"role": "user", "name": "Ana", "content": "Thanks"}]
    shapes = [json.dumps(messages[:2]), as_lines(grown), json.dumps([{"messages": grown}])]
    found = [
        each for shape in [*shapes, f"```json\n{json.dumps(grown)}\n```"] for each in read(shape)
    ]
    assert [each.session_id for each in found] == [found[0].session_id] * 4
    assert found[1].messages[-1]["name"] == "Ana"

    other = [*messages[:2], {"role": "assistant", "content": "Cool it slowly."}]
    first, second, continued = read(as_lines([messages, other, grown]))
    assert first.session_id == continued.session_id != second.session_id


def test_an_entry_may_have_a_role(run_import):
    entry = '{"content": "Tea", "role": "user", "tags": "a"}'
    assert run_import(None, "--dry-run", stdin=entry).last["text"] == "Tea"
    as_entries = run_import(None, SAMPLES / "openai-array.json", "--dry-run", "--format", "json")
    assert as_entries.last["text"] == ANSWER


USER, ASSISTANT = ({"role": role, "content": words} for role, words in EXCHANGE)


@pytest.mark.parametrize("shape", [as_lines, json.dumps])
@pytest.mark.parametrize(
    ("rows", "flags"),
    [
        ([USER | {"date": "2024-01-02", "topic": "ui"}, USER | {"role": "admin"}], []),
        ([*[USER, ASSISTANT] * 40, USER | {"role": "admin"}], []),
        ([USER, ASSISTANT | {"Expires At": "2200-01-01"}], []),
        ([USER, ASSISTANT, {"text": "Tea"}], []),
        ([USER | {"timestamp": "2024-01-02"}], []),
        *(([USER, ASSISTANT], [f]) for f in ("--tag=t", "--pin", "--source=s", "--session=s")),
    ],
)
def test_rows_that_say_more_than_messages_are_entries(run_import, shape, rows, flags):
    found = run_import(None, "--dry-run", *flags, stdin=shape(rows)).lines
    assert [line["text"] for line in found] == [row.get("content", "Tea") for row in rows]


def test_what_can_only_be_a_chat_stays_one(run_import, read):
    for name in "openai-array-tools.json", "openai-messages.json":
        assert run_import(None, SAMPLES / name, "--dry-run", "--pin").last["messages"] == 2
    timed = [each | {"timestamp": "2024-01-02", "session_id": "s"} for each in (USER, ASSISTANT)]
    assert said(read(as_lines(timed))[0]) == EXCHANGE


@pytest.mark.parametrize(
    ("marked", "words"),
    [
        ('\ue200entity\ue202["restaurant","Koie Ramen","Oslo"]\ue201', "Koie Ramen"),
        ('\ue200product_entity\ue202["turn0product1","Kiln 3"]\ue201', "Kiln 3"),
        ("\ue200url\ue202the menu\ue202https://example.com\ue201", "the menu"),
        ('it \ue200image_group\ue202{"query":["ramen"]}\ue201', "it"),
        ("it \ue200entity\ue202[broken\ue201", "it"),
        ("\ue203it\ue204 【12†source】【4:0†a.pdf】", "it"),
        ("【重要】", "【重要】"),
    ],
)
def test_chatgpt_markers_leave_their_words(read, marked, words):
    [record] = records("chatgpt-conversations.json")
    record["mapping"]["n3"]["message"]["content"]["parts"] = [f"Try {marked} today."]
    assert said(read(json.dumps([record]))[0])[-1] == ("assistant", f"Try {words} today.")


def test_half_an_emoji_costs_only_itself(read):
    words = "a\ud83c b\udc00 \\ud83c " + "🍵" * 20_000
    [found] = read(json.dumps([{"role": "user", "content": words}]))
    assert said(found) == [("user", "a\ufffd b\ufffd \\ud83c " + "🍵" * 20_000)]


def test_a_zip_is_read_in_place(read):
    export = (SAMPLES / "chatgpt-conversations.json").read_text()
    files = {f"x/conversations-00{n}.json": export.replace("c-1", f"c-{n}") for n in (0, 1)}
    found = read(zipped(files | {"x/user.json": "{}", "__MACOSX/x/._conversations.json": "\0"}))
    assert [each.session_id for each in found] == ["c-0", "c-1"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda lines: f"[{lines[0]},\n{lines[1]}", "line 2: .*cut short"),
        (lambda lines: f"[{lines[0]},\n{lines[1][:-9]}\n{lines[1]}]", "line 2: not valid JSON"),
        (lambda lines: f"[{lines[0]},\n{'[' * 1000}", "line 2: .*nested"),
        (lambda lines: zipped({"conversations.json": lines[0]})[:-30], "cut short"),
        (lambda lines: zipped({"a.txt": "Tea"}), "unpack it"),
    ],
)
def test_a_damaged_chat_is_refused_without_quoting_it(read, change, message):
    lines = [json.dumps(records("openai-messages.json"))] * 2
    with pytest.raises(InvalidArgument, match=message) as raised:
        read(change(lines))
    assert "silica" not in str(raised.value)


def test_an_export_is_never_held_whole(folder):
    [record] = records("chatgpt-conversations.json")
    record["mapping"]["n3"]["message"]["content"]["parts"] = ["word " * 10_000]
    export = zipped({"conversations.json": json.dumps([record] * 400)}, zipfile.ZIP_STORED)
    with ExitStack() as scratch:
        path = folder({"export.zip": export}) / "export.zip"
        [chat] = read_path(str(path), Options(), scratch).chats
        tracemalloc.start()
        count = sum(1 for _ in chat.conversations(Report()))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert count == 400
    assert peak < 5_000_000  # of 20 MB


@pytest.mark.parametrize("name", CHATS)
def test_a_chat_is_remembered_and_a_second_run_adds_nothing(run_import, fake, name):
    assert run_import(fake, SAMPLES / name).last["stored"] >= 1
    memories, revision = list(fake.list()), fake.stats().revision
    assert all(each.captured and each.session_id for each in memories)
    assert any("glaze" in each.text.lower() for each in memories)
    assert run_import(fake, SAMPLES / name).last["skipped"] == 2
    assert fake.stats().revision == revision
